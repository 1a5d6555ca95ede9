"""`wgr select`."""

import logging
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wgr.settings.base import heading
from wgr.settings.inputs import GenotypeFiles, Job
from wgr.settings.select import Ld, Select

log = logging.getLogger(__name__)


def select(
    *,
    genotypes: GenotypeFiles = GenotypeFiles(),
    gwas: Annotated[Path | None, Parameter(alias="--sumstats", group=heading("Selection"))] = None,
    settings: Select = Select(),
    ld: Ld = Ld(),
    job: Job = Job(),
) -> None:
    """Choose variants by p-value and linkage disequilibrium. Give the result to --extract.

    Parameters
    ----------
    gwas
        The gwas.tsv of `wgr gwas`, or outside summary statistics.
    """
    from wgr.api import select as api
    from wgr.cli.job import running
    from wgr.io.inputs import load_cohort

    with running("select", job, genotypes, gwas, settings, ld) as output:
        result = api.select(load_cohort(genotypes), gwas, **dict(settings), **dict(ld))
        result.write(output.staging)
        log.info("%s variants selected.", f"{len(result.variants):,}")
