"""`wgr convert`."""

import logging
import shlex
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wgr.settings.convert import Conversion
from wgr.settings.inputs import Job

log = logging.getLogger(__name__)


def convert(
    files: Annotated[list[Path], Parameter(help="pgen, BGEN, VCF or BCF files of one cohort.")],
    /,
    *,
    settings: Conversion = Conversion(),
    job: Job = Job(),
) -> None:
    """Turn pgen, BGEN or VCF into a bed fileset, with dosages as hard calls."""
    from wgr.api.convert import PREFIX, write_converted
    from wgr.cli.job import running
    from wgr.io.foreign.convert import find_source

    sources = [find_source(file) for file in files]
    with running("convert", job, sources, settings) as output:
        write_converted([source[0] for source in sources], output.staging, settings)
    log.info("Use it with --bfile %s", shlex.quote(str(job.out / PREFIX)))
