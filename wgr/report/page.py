"""One self-contained HTML page of sentences, tables and figures."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib as mpl
import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from wgr import __version__
from wgr.io.write import write_table


@dataclass(frozen=True)
class Caution:
    """A sentence the reader must not miss."""

    text: str


@dataclass(frozen=True)
class Table:
    caption: str
    rows: pd.DataFrame


@dataclass(frozen=True)
class Plot:
    name: str
    """The stem of its files in `figures/`."""
    caption: str
    figure: Figure
    data: pd.DataFrame | None = None
    """The numbers drawn, unless they are already a file of the results."""


Block = str | list[str] | Caution | Table | Plot
"""A string is a paragraph, and a list of strings a bulleted list."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def write_report(folder: Path, title: str, sections: Sequence[Section]) -> None:
    """Write `report.html`, and each figure as PNG and PDF in `figures/`."""
    environment = Environment(loader=PackageLoader("wgr.report", "."), autoescape=True)
    environment.filters.update(
        kind=lambda block: type(block).__name__,
        cell=_cell,
        png=lambda plot: base64.b64encode(save_plot(plot, folder / "figures")).decode(),
    )
    page = environment.get_template("page.html").render(
        title=title, sections=[own for own in sections if own.blocks], version=__version__
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def save_plot(plot: Plot, folder: Path) -> bytes:
    """Save a figure and its numbers in `folder`, and return the PNG."""
    folder.mkdir(exist_ok=True)
    # With a layout engine, even a placeholder, `savefig` draws everything twice.
    FigureCanvasAgg(plot.figure)
    plot.figure.set_dpi(150)
    if engine := plot.figure.get_layout_engine():
        engine.execute(plot.figure)
    with mpl.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
        plot.figure.set_layout_engine(None)
    plot.figure.savefig(folder / f"{plot.name}.png", dpi=150)
    plot.figure.savefig(folder / f"{plot.name}.pdf", dpi=150, metadata={"CreationDate": None})
    if plot.data is not None:
        write_table(plot.data, folder / f"{plot.name}.tsv")
    return (folder / f"{plot.name}.png").read_bytes()


def _cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int) or (isinstance(value, float) and 1000 <= abs(value) < 1e12):
        return f"{value:,.0f}"
    return f"{value:.3g}" if isinstance(value, float) else str(value)
