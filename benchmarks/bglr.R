# Time BGLR. Arguments: bed prefix, phenotype table, trait, model, iterations, folder for draws.
# It prints a time for each sweep and, given a folder, writes each draw's heritability there.
arguments <- commandArgs(trailingOnly = TRUE)
library(BGLR)
prefix <- arguments[1]
iterations <- as.integer(arguments[5])
y <- read.delim(arguments[2], check.names = FALSE)[[arguments[3]]]

X <- read_bed(paste0(prefix, ".bed"), paste0(prefix, ".bim"), paste0(prefix, ".fam"))$x
X <- matrix(c(2, 1, NA, 0)[X + 1], nrow = length(y))[!is.na(y), ]
y <- y[!is.na(y)]
for (j in seq_len(ncol(X))) {
  centred <- X[, j] - mean(X[, j], na.rm = TRUE)
  centred[is.na(centred)] <- 0
  X[, j] <- centred / sd(centred)
}

if (startsWith(arguments[4], "cross:")) {
  prior <- list(list(model = sub("cross:", "", arguments[4])))
  fit <- BLRCross(y = y, XX = crossprod(X), Xy = crossprod(X, y - mean(y)), priors = prior,
                  idPriors = rep(1, ncol(X)), nIter = iterations, burnIn = 0,
                  saveAt = file.path(tempdir(), ""))
  quit()
}

keep <- !is.na(arguments[6])
stem <- file.path(if (keep) arguments[6] else tempdir(), "")
term <- list(X = X, model = arguments[4], saveEffects = keep)
fit <- BGLR(y, ETA = list(term), nIter = iterations, burnIn = 0, thin = 1, saveAt = stem)
if (keep) {
  genetic <- apply(tcrossprod(X, readBinMat(paste0(stem, "ETA_1_b.bin"))), 2, var)
  write(genetic / (genetic + scan(paste0(stem, "varE.dat"))), paste0(stem, "h2.txt"), 1)
}
