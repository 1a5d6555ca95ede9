"""The look that every figure shares."""

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
"""Okabe and Ito's palette, which readers with any common colour blindness can tell apart."""
GREY = "#666666"


def new_figure(
    panels: int = 1, *, columns: int = 3, height: float = 3.4, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    """A page-wide figure of `panels` axes, each `height` inches high. It does not use pyplot."""
    columns = min(columns, panels)
    rows = -(-panels // columns)
    figure = Figure(figsize=(9, height * rows), layout="constrained")
    with mpl.rc_context({"axes.spines.top": False, "axes.spines.right": False}):
        axes = list(figure.subplots(rows, columns, squeeze=False, sharey=sharey).flat)
    for unused in axes[panels:]:
        unused.remove()
    for own in axes[:panels]:
        own.set_prop_cycle(color=COLOURS)
    return figure, axes[:panels]


def literal(text: object) -> str:
    """Users' text as a label: matplotlib would read `$...$` as a formula."""
    return str(text).replace("$", r"\$")
