"""`wgr qc`."""

import logging
from typing import Annotated

from cyclopts import Parameter

from wgr.settings.base import Flag, heading
from wgr.settings.inputs import GenotypeFiles, Job, TraitFiles
from wgr.settings.qc import Qc

log = logging.getLogger(__name__)


def qc(
    *,
    genotypes: GenotypeFiles = GenotypeFiles(),
    phenotypes: TraitFiles = TraitFiles(),
    settings: Qc = Qc(),
    check_relatives: Annotated[Flag, Parameter(group=heading("Quality control"))] = False,
    job: Job = Job(),
) -> None:
    """Filter samples and variants. Give the results to --keep, --extract and --covar.

    Parameters
    ----------
    check_relatives
        Also find duplicate samples, and test whether the cohort is related or structured.
    """
    from wgr.api import qc as api
    from wgr.cli.job import running
    from wgr.io.inputs import load_cohort, load_trait

    with running("qc", job, genotypes, phenotypes, settings) as output:
        cohort = load_cohort(genotypes)
        wanted = phenotypes.pheno or phenotypes.trait or settings.needs_trait
        trait = load_trait(cohort.samples, phenotypes, repeated=True) if wanted else None
        result = api.qc(
            cohort, trait, check_relatives=check_relatives, seed=job.seed, **dict(settings)
        )
        result.write(output.staging)
        log.info("%s", result)
