"""`wgr curve`: learning curves through a table of points."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from wgr.cli.job import running
from wgr.settings.base import heading
from wgr.settings.curve import CurveSettings
from wgr.settings.inputs import Job


def curve(
    *,
    points: Annotated[Path, Parameter(group=heading("Learning curve"))],
    settings: CurveSettings = CurveSettings(),
    job: Job = Job(),
) -> None:
    """Fit learning curves to a table of sample sizes and accuracies.

    Parameters
    ----------
    points
        A table with columns n and r2, from any source, or the points.tsv of wgr run.
    """
    from wgr.api.curve import curve as fit_curves
    from wgr.io.tables import read_text_table

    with running("curve", job, points, settings) as output:
        table = read_text_table(points, marks={"n", "r2", "r²"})
        result = fit_curves(table, seed=job.seed, **dict(settings))
        result.write(output.staging)
    print(result)
