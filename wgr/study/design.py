"""The grid of a study, with its defaults adapted to the size of the data."""

import logging
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from wgr.runtime.errors import InputError
from wgr.runtime.memory import memory_limit, require_memory
from wgr.sampler.plan import Plan
from wgr.settings.fit import Sampling
from wgr.settings.grid import OUTSIDE, PLAIN, PUBLISHED, STRATEGIES
from wgr.settings.select import Strategy
from wgr.study.loading import check_gpu_room, fit_memory
from wgr.study.setup import FEWEST_TRAINING, Setup

_LADDER = [digit * 10**power for power in range(1, 5) for digit in (1, 2, 5)] + [100_000]
_FEWEST_IN_A_PART, _FEWEST_CASES_IN_A_PART = 50, 10
_MOST_FITS = 100_000
_PRECISE_ALONE = 20_000
"""Parts that add up to this many samples give a steady R2 without more replicates."""
log = logging.getLogger(__name__)


class Cell(NamedTuple):
    """A way to build a predictor from any training set."""

    model: str
    strategy: str = "top-p"
    """A way to pick the top variants, or the name of a list."""
    top: int | None = None
    """None for every variant."""

    @property
    def listed(self) -> bool:
        return self.strategy not in STRATEGIES


class Slot(NamedTuple):
    """A cell trained on one part of each fold's training set."""

    cell: Cell
    level: int = 0
    """How many times the training set was halved."""
    replicate: int = 0
    reselected: bool = False
    """Whether the variants were ranked in the part, not in the whole training set."""


PANEL = Cell("bayesb")
"""The fit that gives the whole panel's heritability and effect distribution."""


@dataclass(frozen=True)
class Design:
    tops: list[int | None]
    compared: list[Cell]
    """Fitted to the whole training set. The first is the choice if no data can make one."""
    curved: list[Cell]
    """Also fitted to its parts."""
    designs: tuple[str, ...]
    replicates: list[int]
    """How many parts are fitted at each level, from level 0."""
    has_panel: bool

    @classmethod
    def of(cls, setup: Setup, *, curves: bool = True) -> Self:
        grid, tops = setup.settings.grid, _tops(setup)
        models = sorted(
            dict.fromkeys(grid.models), key=lambda name: (name != "bayesb", name in PLAIN)
        )
        variants = setup.everyone.cohort.variants
        mapped = ((variants["position"] > 0) & (variants["chromosome"] != "0")).any()
        default: list[Strategy] = ["top-p", "top-p-LD1", "top-p-LD2"]
        strategies = list(grid.strategies) or default[: 3 if mapped and curves else 1]
        cells = [
            Cell(model, strategy if top else "top-p", top)
            for model, strategy, top in product(models, strategies, reversed(tops))
            if model not in OUTSIDE
            and (grid.full_grid or strategy == strategies[0] or model == models[0])
        ]
        ranked = list(dict.fromkeys(cells))
        compared = [*ranked, *_listed_cells(setup, models)]
        drawn = grid.curve_models or [name for name in models if name in ("brr", "bayesb")]
        curved = [
            cell
            for cell in ranked
            if grid.full_grid
            or (
                cell.model in (drawn or models[:1])
                and (cell.strategy == strategies[0] or not cell.top)
            )
        ]
        replicates = _replicates(setup) if curves else [1]
        has_panel = curves and _memory(setup, None) <= memory_limit()
        return cls(tops, compared, curved, grid.designs, replicates, has_panel)

    def rank_cuts(self, size: int) -> list[int]:
        """Where a model with sets cuts this many ranked variants: at the grid's smaller counts."""
        cuts = [top for top in self.tops if top and top < size]
        return cuts or (_ladder(size) if len(self.tops) == 1 else [])

    def parts(self) -> list[tuple[int, int]]:
        """Each level and replicate."""
        return [(level, i) for level, count in enumerate(self.replicates) for i in range(count)]

    def slot(self, cell: Cell, level: int, replicate: int, design: str) -> Slot:
        return Slot(cell, level, replicate, design == "reselect" and level > 0)

    def slots(self) -> list[Slot]:
        slots = [Slot(cell) for cell in self.compared]
        for design, cell, part in product(self.designs, self.curved, self.parts()):
            slots.append(self.slot(cell, *part, design))
        if self.has_panel:
            slots += [Slot(PANEL, level) for level in range(min(2, len(self.replicates)))]
        return list(dict.fromkeys(slots))

    def check_size(self, setup: Setup) -> None:
        """Refuse a grid that would never finish, or whose predictions would not fit in memory."""
        n_slots, n_folds = len(self.slots()), len(setup.folds)
        if n_slots * n_folds > _MOST_FITS:
            raise InputError(
                f"{n_slots:,} fits in each of {n_folds:,} folds exceed the limit of "
                f"{_MOST_FITS:,} in all. Use fewer folds, models, counts or halvings."
            )
        held_out = sum(fold.tune.size + fold.test.size for fold in setup.folds)
        weights = sum(slot.cell.top or setup.n_variants for slot in self.slots())
        require_memory(
            16 * n_slots * held_out + 8 * weights * n_folds, "Keeping the grid's results"
        )

    @staticmethod
    def scanned(slots: list[Slot]) -> list[tuple[int, int]]:
        """The parts in which these slots need a GWAS."""
        own = [slot for slot in slots if slot.reselected or slot.cell.model in PLAIN]
        return sorted({(0, 0), *((slot.level, slot.replicate) for slot in own)})

    @staticmethod
    def needs_blocks(slots: list[Slot]) -> bool:
        return any(slot.cell.strategy in STRATEGIES[1:] for slot in slots)


def _listed_cells(setup: Setup, models: list[str]) -> list[Cell]:
    """The published scores on their own variants, and the other models on each list."""
    cells = []
    for name, rows in setup.known.lists.items():
        own = [model for model in models if (model in OUTSIDE) == (name == PUBLISHED)]
        size = int(np.isin(rows, setup.variants.rows).sum())
        if own and not size:
            raise InputError(
                f"None of the {rows.size:,} variants of the list {name} is left after QC, pruning "
                "and adjust_for. Relax them, or leave out the list."
            )
        cells += [Cell(model, name, size) for model in own]
    return cells


def _memory(setup: Setup, top: int | None) -> int:
    """Of the largest fit with this many variants: the last one, on everyone."""
    plan = Plan(Sampling(chains=setup.settings.sampling.chains))
    return fit_memory(setup.everyone.samples.size, top or setup.n_variants, plan)


def _ladder(total: int) -> list[int]:
    """Up to four round numbers of variants that suit a panel of this size."""
    ladder = [top for top in _LADDER if min(500, total / 30) <= top <= 0.7 * total]
    return ladder[:: 2 if len(ladder) > 4 else 1]


def _tops(setup: Setup) -> list[int | None]:
    """Increasing numbers of variants. None, for all of them, comes last."""
    total = setup.n_variants
    if given := setup.settings.grid.top:
        counts = sorted({total if top == "all" else min(top, total) for top in given})
    else:
        wanted = [*_ladder(total), total]
        counts = [top for top in wanted if _memory(setup, top) <= memory_limit()] or wanted[:1]
        if counts != wanted:
            log.warning("Fits of over %s variants would not fit in memory.", f"{counts[-1]:,}")
    require_memory(_memory(setup, counts[-1]), f"Fitting {counts[-1]:,} variants")
    check_gpu_room(setup.everyone.samples.size, counts[-1])
    return [None if top == total else top for top in counts]


def _replicates(setup: Setup) -> list[int]:
    grid, trait = setup.settings.grid, setup.trait
    n_train = min(fold.train.size for fold in setup.folds)
    fewest = _FEWEST_IN_A_PART if grid.halvings is None else FEWEST_TRAINING
    room = n_train / max(fewest, 3 * setup.n_fixed)
    if trait.binary:
        rarer = min(trait.values.mean(), 1 - trait.values.mean())
        room = min(room, n_train * rarer / _FEWEST_CASES_IN_A_PART)
    possible = int(np.log2(max(room, 1)))
    if (grid.halvings or 0) > possible:
        log.warning("The training set is too small to halve more than %d times.", possible)
    halvings = min(4 if grid.halvings is None else grid.halvings, possible)

    def enough(level: int) -> int:
        """Each fold is a replicate already."""
        wanted = min(4, _PRECISE_ALONE * 2**level / n_train)
        return grid.replicates or int(np.ceil(wanted / len(setup.folds)))

    return [min(2**level, enough(level)) for level in range(halvings + 1)]
