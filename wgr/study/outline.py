"""What a study would do, for a dry run."""

from collections import Counter

import pandas as pd

from wgr.runtime.memory import format_size
from wgr.sampler.plan import Plan
from wgr.settings.grid import PLAIN
from wgr.study.design import Design
from wgr.study.executor import Task
from wgr.study.loading import fit_memory
from wgr.study.setup import Setup


def outline(setup: Setup, design: Design, *, whole: bool) -> pd.DataFrame:
    """The tasks by kind and size, with the memory each needs. Fits that coincide run only once."""
    slots, n_folds, total = design.slots(), len(setup.folds), setup.n_variants
    tasks: Counter[tuple[str, int, int]] = Counter()
    tasks["variant QC", setup.n_train, total] += n_folds
    for level, _ in design.scanned(slots):
        tasks["GWAS", setup.n_train >> level, total] += n_folds
    if design.needs_blocks(slots):
        tasks["LD blocks", setup.n_train, total] += n_folds
    for cell, level, *_ in slots:
        name = cell.model if cell.model in PLAIN else f"fit {cell.model}"
        tasks[name, setup.n_train >> level, cell.top or total] += n_folds
    if whole:
        held_out = setup.folds[0].tune.size + setup.folds[0].test.size
        for _, top in dict.fromkeys(cell[1:] for cell in design.compared if cell.top):
            tasks["fit held-out heritability", held_out, top or total] += n_folds
        tasks["fit the choice (at most)", setup.everyone.samples.size, design.tops[-1] or total] = 1

    def memory(name: str, n: int, p: int) -> int:
        plan = Plan(setup.settings.sampling, quick="choice" not in name)
        return fit_memory(n, p, plan) if name.startswith("fit") else Task.memory

    rows = [(*kind, count, format_size(memory(*kind))) for kind, count in tasks.items()]
    return pd.DataFrame(rows, columns=["task", "samples", "variants", "count", "memory"])
