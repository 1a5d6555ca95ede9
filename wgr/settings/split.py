"""How samples are divided into training, tuning and test sets."""

from pathlib import Path
from typing import Annotated, Self

from cyclopts import Parameter
from pydantic import Field, model_validator

from wgr.settings.base import Flag, Positive, Settings, heading


@Parameter(group=heading("Split"))
class Split(Settings):
    group: str | None = None
    """Column of groups, such as families, that a random split keeps whole."""
    folds: Annotated[int, Field(ge=2)] | None = None
    """Number of folds. Default: 5, or one 80/10/10 split from 10,000 samples on."""
    fold_column: str | None = None
    """Column that gives each sample's fold."""
    leave_one_out: Flag = False
    """Hold out each person, or each --group, in turn."""
    test_size: Positive | None = None
    """Make one split with this many test samples; below 1, this share of them."""
    tune_size: Annotated[float, Field(ge=0)] | None = None
    """Tuning samples in that split, as a number or share. Default: 0.1."""
    train_ids: Path | None = None
    """File of training samples. Default: all those in neither other list."""
    tune_ids: Path | None = None
    """File of tuning samples. Default: a tenth of the rest, or none with --train-ids."""
    test_ids: Path | None = None
    """File of test samples."""

    @property
    def columns(self) -> tuple[str, ...]:
        """The phenotype file's columns that the split reads from `Trait.factors`."""
        return tuple(dict.fromkeys(name for name in (self.group, self.fold_column) if name))

    @model_validator(mode="after")
    def _one_design(self) -> Self:
        designs = ("folds", "fold_column", "leave_one_out", "test_size", "test_ids")
        chosen = [name for name in designs if getattr(self, name)]
        if len(chosen) > 1:
            raise ValueError(f"{' and '.join(chosen)} each define the split. Give only one.")
        if (self.train_ids or self.tune_ids) and not self.test_ids:
            raise ValueError("train_ids and tune_ids need test_ids.")
        if self.tune_size is not None and (self.train_ids or self.tune_ids):
            raise ValueError("tune_size cannot be combined with train_ids or tune_ids.")
        if self.tune_size is not None and not (self.test_size or self.test_ids):
            raise ValueError("tune_size needs test_size or test_ids.")
        return self
