"""`wgr run`, and the options that `wgr cv` shares with it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from wgr.settings.base import heading
from wgr.settings.cluster import Cluster
from wgr.settings.fit import Hyperpriors, Records, Sampling
from wgr.settings.grid import Grid, Preparation, Validation
from wgr.settings.inputs import DeviceJob, GenotypeFiles, TraitFiles
from wgr.settings.qc import Qc
from wgr.settings.select import Ld
from wgr.settings.split import Split
from wgr.settings.study import Study, overridden, read_options

if TYPE_CHECKING:
    from wgr.genotypes.cohort import Cohort
    from wgr.io.trait import Trait

_STUDY_FILE = Parameter(name="STUDY", help="A TOML file of settings. Options override it.")
_DRY_RUN = Parameter(
    group=heading("Running"), negative=(), help="List the tasks and their memory, and stop."
)


def study_command(name: str) -> Callable[..., None]:
    """The command `run`, or `cv`, which stops once the predictors are compared."""

    def command(
        study: Annotated[Path | None, _STUDY_FILE] = None,
        /,
        *,
        genotypes: GenotypeFiles = GenotypeFiles(),
        phenotypes: TraitFiles = TraitFiles(),
        records: Records = Records(),
        qc: Qc = Qc(),
        split: Split = Split(),
        ld: Ld = Ld(),
        preparation: Preparation = Preparation(),
        grid: Grid = Grid(),
        model: Hyperpriors = Hyperpriors(),
        sampling: Sampling = Sampling(),
        validation: Validation = Validation(),
        cluster: Cluster = Cluster(),
        job: DeviceJob = DeviceJob(),
        dry_run: Annotated[bool, _DRY_RUN] = False,
    ) -> None:
        sections = {key: own for key, own in locals().items() if key in Study.model_fields}
        options = overridden(read_options(study) if study else {}, Study(**sections).options())
        execute(name, options, dry_run)

    return command


def execute(name: str, options: dict[str, Any], dry_run: bool = False) -> None:
    from wgr.api import study as api
    from wgr.cli.job import running
    from wgr.study.outline import outline

    whole = name == "run"
    settings = Study.of(options if whole else api.with_cv_defaults(options))
    job = settings.job
    if dry_run:
        with job.resources():
            planned = api.plan(*_load(settings), settings, curves=whole)
            print(outline(*planned, whole=whole).to_string(index=False))
        return
    with running(name, job, settings) as output:
        cohort, trait = _load(settings)
        result = (
            api.conduct(cohort, trait, settings, _load_outside(settings), output.work)
            if whole
            else api.cross_validate(cohort, trait, settings, output.work)
        )
        result.write(output.staging)
    print(f"{result}\nOpen {job.out / 'report.html'}.")


def _load(settings: Study) -> tuple["Cohort", "Trait"]:
    from wgr.io.inputs import load_cohort, load_trait

    cohort = load_cohort(settings.genotypes)
    return cohort, load_trait(cohort.samples, settings.phenotypes, **settings.columns())


def _load_outside(settings: Study) -> tuple["Cohort", "Trait"] | None:
    from wgr.io.inputs import load_cohort, load_trait

    own, files = settings.validation, settings.phenotypes
    if not own.validation_bfile:
        return None
    cohort = load_cohort(GenotypeFiles(bfile=own.validation_bfile, keep=own.validation_keep))
    if own.validation_pheno:
        files = files.model_copy(update={"pheno": own.validation_pheno, "covar": None})
    repeated = settings.columns()["repeated"]
    return cohort, load_trait(cohort.samples, files, subgroups=own.subgroups, repeated=repeated)


run = study_command("run")
