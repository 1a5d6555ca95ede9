"""The report of one fit: heritability, effects, inclusion and the chains."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wgr.prediction.model import Model
from wgr.report.genome import draw_along_genome
from wgr.report.page import Block, Caution, Plot, Section, Table
from wgr.report.style import literal, new_figure
from wgr.runtime.arrays import Floats

_MOST_TRACE_POINTS = 1000
_N_LARGEST = 10
_LABELS = {"h2": "Heritability", "residual_variance": "Residual variance", "pi": "pi"}


def fit_sections(
    summary: Mapping[str, Any],
    parameters: pd.DataFrame,
    trace: pd.DataFrame,
    model: Model | None,
    windows: pd.DataFrame | None,
) -> list[Section]:
    """The sections of a fit's report. Without a `model`, it is about heritability alone."""
    headings = {"low": "2.5%", "high": "97.5%", "ess": "Effective samples", "rhat": "R-hat"}
    table = parameters.assign(rhat=parameters["rhat"].map("{:.3f}".format).replace("nan", ""))
    chains: list[Block] = [
        Plot("trace", "Each chain after burn-in. They should overlap.", trace_figure(trace)),
        Table("The posterior", table.rename(columns=headings).reset_index(names="Parameter")),
    ]
    return [
        Section("Summary", [*map(Caution, summary["cautions"]), _sentences(summary)]),
        Section("Effects", effect_blocks(model, windows) if model else []),
        Section("Sets", _set_blocks(summary["sets"])),
        Section("Chains", chains),
    ]


def _sentences(summary: Mapping[str, Any]) -> list[str]:
    h2, scale = summary["h2"], " on the liability scale" * (summary["scale"] == "liability")
    sentences = [
        f"The variants explain {h2['mean']:.1%} of the variance of {summary['trait']}{scale}, "
        f"after any covariates (95% interval {h2['low']:.1%} to {h2['high']:.1%}).",
        f"{summary['prior']} was fitted to {summary['n_samples']:,} samples and "
        f"{summary['n_variants']:,} variants, with {summary['chains']} chain(s) of "
        f"{summary['iterations']:,} sweeps{', which converged' * summary['converged']}.",
    ]
    if reml := summary.get("reml"):
        sentences.append(
            f"REML gives {reml['h2']:.1%} (standard error {reml['standard_error']:.1%})."
        )
    if pi := summary["hyperparameters"].get("pi"):
        sentences.append(
            f"About {pi['mean']:.1%} of the variants have an effect "
            f"(95% interval {pi['low']:.1%} to {pi['high']:.1%})."
        )
    return [*sentences, "How well a model predicts new people is for wgr run or wgr cv to measure."]


def effect_blocks(model: Model, windows: pd.DataFrame | None) -> list[Block]:
    """The effects along the genome, their inclusion if the prior has a spike, and the largest."""
    effects = model.effects
    columns = ["id", "chromosome", "position", "effect_allele", "frequency", "effect", "sd", "pip"]
    largest = effects.iloc[np.argsort(-_sizes(effects))[:_N_LARGEST]]
    kind = "posterior mean effect" if "sd" in effects else "weight"
    caption = f"Each variant's {kind}, per standard deviation of its genotype."
    blocks: list[Block] = [Plot("effects", caption, effects_figure(effects))]
    if windows is not None:
        caption = "The probability of an effect at each variant, and anywhere in each 1 Mb window."
        blocks.append(Plot("inclusion", caption, inclusion_figure(effects, windows)))
        if not model.provenance["pip_reliable"]:
            blocks.append(Caution("These are unreliable: the chains disagree about pi."))
    shown = largest[[name for name in columns if name in largest]]
    return [*blocks, Table("The largest effects, per copy of the allele", shown)]


def _set_blocks(sets: Mapping[str, Mapping[str, Any]]) -> list[Block]:
    means = {name: {key: own["mean"] for key, own in row.items()} for name, row in sets.items()}
    table = pd.DataFrame(means).T.reset_index(names="Set")
    caption = "Posterior means. The shares of the genetic variance add up to one."
    return [Table(caption, table)] if sets else []


def _sizes(effects: pd.DataFrame) -> Floats:
    spread = np.sqrt(2 * effects["frequency"] * (1 - effects["frequency"]))
    return (effects["effect"].abs() * spread).to_numpy()


def effects_figure(effects: pd.DataFrame) -> Figure:
    figure, (axes,) = new_figure(height=2.8)
    sizes = _sizes(effects)
    axes.set(ylim=(0, 1.05 * sizes.max() or 1), ylabel="|Effect| per SD")
    draw_along_genome(axes, effects["chromosome"], effects["position"], sizes)
    return figure


def inclusion_figure(effects: pd.DataFrame, windows: pd.DataFrame | None) -> Figure:
    panels = {"Variant": effects}
    if windows is not None and len(windows) < np.count_nonzero(effects["pip"]):
        panels["Window"] = windows.rename(columns={"start": "position"})
    figure, axes = new_figure(len(panels), columns=1, height=2.3)
    for own, (label, table) in zip(axes, panels.items(), strict=True):
        own.set(ylim=(0, 1.05), ylabel=f"{label} inclusion")
        draw_along_genome(own, table["chromosome"], table["position"], table["pip"].to_numpy())
    return figure


def trace_figure(trace: pd.DataFrame) -> Figure:
    names = [name for name in _LABELS if name in trace and trace[name].nunique() > 1] or ["h2"]
    figure, axes = new_figure(len(names), height=2.6)
    for own, name in zip(axes, names, strict=True):
        _draw_chains(own, trace, name)
    return figure


def _draw_chains(axes: Axes, trace: pd.DataFrame, name: str) -> None:
    for _, chain in trace.groupby("chain"):
        shown = chain.iloc[:: -(-len(chain) // _MOST_TRACE_POINTS)]
        axes.plot(shown["iteration"], shown[name], linewidth=0.5, alpha=0.8)
    axes.set(xlabel="Sweep", ylabel=literal(_LABELS[name]))
