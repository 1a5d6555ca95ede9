"""`wgr demo`."""

from pathlib import Path

from wgr.cli.run import execute
from wgr.cli.simulate import simulate
from wgr.settings.inputs import Job
from wgr.settings.simulate import SAMPLE_DATA


def demo(*, job: Job = Job()) -> None:
    """Simulate the sample cohort into the output folder, and run a small study of it."""
    data = Path(job.out) / "data"
    simulate(scenario=SAMPLE_DATA, job=job.model_copy(update={"out": data, "seed": 0}))
    options = {
        "bfile": [str(data / "cohort")],
        "pheno": data / "pheno.tsv",
        "trait": "trait",
        "covar_names": "sex,age",
        "test_size": 0.2,
        "top": "100,500,all",
        "replicates": 2,
    }
    execute("run", options | dict(job))
