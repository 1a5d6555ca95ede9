"""`wgr simulate`."""

import logging

from wgr.settings.inputs import Job
from wgr.settings.simulate import Scenario

log = logging.getLogger(__name__)


def simulate(*, scenario: Scenario = Scenario(), job: Job = Job()) -> None:
    """Make a cohort with linkage disequilibrium, missing calls and a known truth."""
    from wgr.api import simulate as api
    from wgr.cli.job import running

    with running("simulate", job, scenario) as output:
        simulation = api.simulate(seed=job.seed, **scenario.model_dump())
        simulation.write(output.staging)
        log.info(
            "Simulated %s people at %s variants.",
            *(f"{n:,}" for n in (scenario.samples, scenario.variants)),
        )
