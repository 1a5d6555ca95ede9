"""A study's settings, from a TOML file, options or keywords. Each has one name in all three."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

import tomli_w

from wgr.runtime.errors import InputError
from wgr.settings.base import Settings
from wgr.settings.cluster import Cluster
from wgr.settings.fit import Hyperpriors, Records, Sampling
from wgr.settings.grid import OUTSIDE, PLAIN, SETS, Grid, Preparation, Validation
from wgr.settings.inputs import DeviceJob, GenotypeFiles, TraitFiles
from wgr.settings.priors import Priors
from wgr.settings.qc import Qc
from wgr.settings.select import Ld
from wgr.settings.split import Split

SPLITS = ("folds", "fold_column", "leave_one_out", "test_size", "test_ids")
_NEEDS = (
    ("priority", "prune"),
    ("adjust_for", "published"),
    ("windows", "by"),
    ("windows", "window_width"),
    ("window_width", "windows"),
)


class Study(Settings):
    """Each field is a section of the study file."""

    genotypes: GenotypeFiles = GenotypeFiles()
    phenotypes: TraitFiles = TraitFiles()
    records: Records = Records()
    qc: Qc = Qc()
    split: Split = Split()
    ld: Ld = Ld()
    preparation: Preparation = Preparation()
    grid: Grid = Grid()
    model: Hyperpriors = Hyperpriors()
    sampling: Sampling = Sampling()
    validation: Validation = Validation()
    cluster: Cluster = Cluster()
    job: DeviceJob = DeviceJob()

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Sort `options` into their sections, reporting every mistake at once."""
        kinds = {section: type(own.default) for section, own in cls.model_fields.items()}
        known = [name for kind in kinds.values() for name in kind.model_fields]
        mistakes = [
            f"{name} is not a setting."
            + "".join(f" Did you mean {close}?" for close in get_close_matches(name, known, 1))
            for name in options
            if name not in known
        ]
        sections = {}
        for section, kind in kinds.items():
            try:
                sections[section] = kind(
                    **{k: options[k] for k in kind.model_fields if k in options}
                )
            except InputError as mistake:
                mistakes.append(str(mistake))
        study = cls(**sections)
        try:
            study.priors()
        except InputError as mistake:
            mistakes.append(str(mistake))
        if len(sections) == len(kinds):
            mistakes += study._unmet_needs()
        if mistakes:
            raise InputError("\n".join(mistakes))
        return study

    def _unmet_needs(self) -> list[str]:
        """Checked only here, where a study file and the options that add to it have been joined."""
        given = {name for name, value in self.options().items() if value}
        outside = [name for name in self.grid.models if name in OUTSIDE]
        mistakes = [
            f"{name} needs {needed}."
            for name, needed in _NEEDS
            if name in given and needed not in given
        ]
        if outside and not self.grid.published:
            mistakes.append(f"The model {outside[0]} needs a file of weights: set published.")
        if self.grid.published and bool(outside) == bool(self.preparation.adjust_for):
            mistakes.append(
                "Use the published weights in one way: put published or published-count either "
                "in models or in adjust_for."
            )
        if self.job.device == "cuda" and given & {"scheduler", "slurm_jobs"}:
            mistakes.append("A cluster's workers use no GPU. Leave out device, or the cluster.")
        return mistakes

    def options(self) -> dict[str, Any]:
        """The settings that were given, without their sections."""
        return {name: getattr(own, name) for _, own in self for name in own.model_fields_set}

    def priors(self) -> dict[str, Priors]:
        """The priors of each model, and of BayesB, which estimates heritability."""
        names = [name for name in dict.fromkeys([*self.grid.models, "bayesb"]) if name not in PLAIN]
        priors = self.model.for_models([name.removesuffix(SETS) for name in names])
        return dict(zip(names, priors, strict=True))

    def columns(self) -> dict[str, Any]:
        """The arguments with which `load_trait` reads the columns that this study names."""
        windowed = [self.validation.by] if self.validation.by and self.validation.windows else []
        required = self.records.columns(*self.split.columns, *windowed)
        return required | {"subgroups": self.validation.subgroups}

    def to_toml(self) -> str:
        """Every setting that has a value."""
        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))


def overridden(options: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`options` with `changes`. A new kind of split replaces the old one, with its details."""
    if set(SPLITS) & set(changes) - set(options):
        old = set(Split.model_fields) - {"group"}
        options = {name: value for name, value in options.items() if name not in old}
    return options | changes


def read_options(path: Path) -> dict[str, Any]:
    """The settings in a study file. Sections only group them, and `a-b` means `a_b`."""
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as mistake:
        raise InputError(
            f"{path} is not valid TOML: {mistake}. Put text in straight quotes, and write a path "
            "with / or in single quotes."
        ) from None
    options: dict[str, Any] = {}
    for title, value in content.items():
        section = title.lower() in Study.model_fields and isinstance(value, dict)
        for key, own in value.items() if section else [(title, value)]:
            name = key.lower().replace("-", "_")
            if name in options:
                raise InputError(f"{path} sets {name} twice.")
            options[name] = own
    return options
