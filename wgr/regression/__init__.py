"""Covariate encoding and classical fits, for GWAS and evaluation alike."""
