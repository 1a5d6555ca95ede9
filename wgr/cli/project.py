"""`wgr project`: accuracy from theory, without data."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from wgr.settings.base import heading
from wgr.settings.inputs import Job
from wgr.settings.project import JointSettings, MixtureSettings, Printing, ScoreSettings

if TYPE_CHECKING:
    from wgr.api.project import Projection

project = App(name="project", help="Project accuracy from theory, without data.")


@project.command
def score(
    *,
    settings: ScoreSettings,
    observed: Annotated[Path | None, Parameter(group=heading("Score"))] = None,
    printing: Printing = Printing(),
) -> None:
    """A thresholded polygenic score, alone or with an environmental score (Dudbridge).

    Parameters
    ----------
    observed
        Fit h2 and pi0 to this table of tested scores, with columns p_threshold and r2 or auc.
    """
    from wgr.api.project import project_score
    from wgr.io.tables import read_text_table

    table = read_text_table(observed) if observed else None
    _present("score", project_score(table, **dict(settings)), printing, observed)


@project.command
def mixture(
    *,
    settings: MixtureSettings | None = None,
    discoveries: Annotated[Path | None, Parameter(group=heading("Mixture"))] = None,
    printing: Printing = Printing(),
) -> None:
    """A score under effect sizes fitted to known discoveries (Chatterjee).

    Parameters
    ----------
    discoveries
        Table of independent significant markers, with columns beta and effect_allele_frequency.
    """
    from wgr.api.project import project_mixture
    from wgr.io.tables import read_text_table

    table = read_text_table(discoveries) if discoveries else None
    _present("mixture", project_mixture(table, **dict(settings or {})), printing, discoveries)


@project.command
def joint(
    *,
    settings: JointSettings,
    spectrum: Annotated[Path | None, Parameter(group=heading("Joint"))] = None,
    printing: Printing = Printing(),
) -> None:
    """Whole-genome regression: the best joint fit, ridge, Daetwyler and Goddard.

    Parameters
    ----------
    spectrum
        Table with a column, eigenvalue, for the markers' correlation matrix or its blocks.
    """
    from wgr.api.columns import as_text, numbers_within
    from wgr.api.project import project_joint
    from wgr.io.tables import read_text_table

    values = numbers_within(as_text(read_text_table(spectrum)), "eigenvalue") if spectrum else None
    _present("joint", project_joint(values, **dict(settings)), printing, spectrum)


def _present(kind: str, result: "Projection", printing: Printing, source: Path | None) -> None:
    from wgr.cli.job import running
    from wgr.io.write import plain

    if printing.out:
        job = Job(out=printing.out, overwrite=printing.overwrite)
        with running(f"project {kind}", job, result.settings, source) as output:
            result.write(output.staging)
    ranged = bool(result.settings.n_range)
    if printing.as_json:
        print(json.dumps(plain(result.values | ({"table": result.table} if ranged else {}))))
        return
    print(result)
    if ranged:
        shown = result.table.filter(regex="^(n$|r2|auc|p_threshold)")
        formats = {"n": "{:,.0f}".format}
        print(f"\n{shown.to_string(index=False, formatters=formats, float_format='{:.4g}'.format)}")
