"""`wgr predict`."""

from wgr.settings.inputs import DeviceJob, GenotypeFiles, TraitFiles
from wgr.settings.predict import ScoreFiles, Scoring


def predict(
    *,
    genotypes: GenotypeFiles = GenotypeFiles(),
    files: ScoreFiles = ScoreFiles(),
    scoring: Scoring = Scoring(),
    job: DeviceJob = DeviceJob(),
) -> None:
    """Score a cohort with saved models or published weights."""
    from wgr.api import predict as api
    from wgr.cli.job import running
    from wgr.io.inputs import load_cohort, load_covariates
    from wgr.io.scores import read_frequencies
    from wgr.prediction.model import Model

    with running("predict", job, genotypes, files, scoring) as output:
        models = [Model.load(folder) for folder in files.model]
        predictors = api.load_predictors([*models, *files.score])
        cohort = load_cohort(genotypes)
        names = list(dict.fromkeys(name for model in models for name in model.encoding.columns))
        covariates = None
        if names and (files.covar or files.pheno):
            labels = tuple(name for model in models for name in model.encoding.shares)
            tables = TraitFiles(
                pheno=files.pheno,
                covar=files.covar,
                categorical=labels,
                minus_nine=files.minus_nine,
            )
            covariates = load_covariates(cohort.samples, tables, names)
        frequencies = read_frequencies(files.read_freq) if files.read_freq else None
        api.predict(
            cohort, predictors, covariates=covariates, frequencies=frequencies, **dict(scoring)
        ).write(output.staging)
