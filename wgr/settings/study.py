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
from wgr.settings.grid import SCORE, SETS, Grid, Validation
from wgr.settings.inputs import GenotypeFiles, Job, TraitFiles
from wgr.settings.priors import Priors
from wgr.settings.qc import Qc
from wgr.settings.select import Ld
from wgr.settings.split import Split


class Study(Settings):
    """Each field is a section of the study file."""

    genotypes: GenotypeFiles = GenotypeFiles()
    phenotypes: TraitFiles = TraitFiles()
    records: Records = Records()
    qc: Qc = Qc()
    split: Split = Split()
    ld: Ld = Ld()
    grid: Grid = Grid()
    model: Hyperpriors = Hyperpriors()
    sampling: Sampling = Sampling()
    validation: Validation = Validation()
    cluster: Cluster = Cluster()
    job: Job = Job()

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
        if mistakes:
            raise InputError("\n".join(mistakes))
        return study

    def options(self) -> dict[str, Any]:
        """The settings that were given, without their sections."""
        return {name: getattr(own, name) for _, own in self for name in own.model_fields_set}

    def priors(self) -> dict[str, Priors]:
        """The priors of each model, and of BayesB, which estimates heritability."""
        names = [name for name in dict.fromkeys([*self.grid.models, "bayesb"]) if name != SCORE]
        priors = self.model.for_models([name.removesuffix(SETS) for name in names])
        return dict(zip(names, priors, strict=True))

    def columns(self) -> dict[str, Any]:
        """The arguments with which `load_trait` reads the columns that this study names."""
        return self.records.columns(*self.split.columns, *filter(None, [self.validation.by]))

    def to_toml(self) -> str:
        """Every setting that has a value."""
        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))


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
