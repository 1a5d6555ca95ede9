"""The files of a saved model: text and plain arrays, so that loading one runs no code."""

import json
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, ValidationError

from wgr import __version__
from wgr.genotypes.cohort import VARIANT_COLUMNS
from wgr.io.write import write_json, write_table
from wgr.regression.covariates import Encoding
from wgr.runtime.arrays import Floats
from wgr.runtime.errors import InputError
from wgr.settings.base import Positive, describe_mistakes

FORMAT_VERSION = 1
NOT_CONVERGED = "This model's fit did not converge; its effects may be unreliable."
REQUIRED_COLUMNS = [*VARIANT_COLUMNS, "frequency", "effect"]
_FLOATS = ["frequency", "effect", "sd", "pip"]
_CATALOG_NAMES = {
    "id": "rsID",
    "chromosome": "chr_name",
    "position": "chr_position",
    "effect_allele": "effect_allele",
    "other_allele": "other_allele",
    "effect": "effect_weight",
    "frequency": "allelefrequency_effect",
}


class Description(BaseModel):
    """The content of `model.json`."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    format_version: int = FORMAT_VERSION
    wgr_version: str = __version__
    trait: str
    n_variants: int
    n_draws: int
    converged: bool
    encoding: Encoding
    coefficients: list[float]
    levels: tuple[str, str] | None
    probit_scale: Positive
    odds_ratio: Positive | None
    provenance: dict[str, Any]


def write_model(
    folder: Path, description: Description, effects: pd.DataFrame, draws: Floats | None
) -> None:
    """Write a model's files. Only known columns are kept, so no stray one can leak."""
    folder.mkdir(parents=True, exist_ok=True)
    write_json(description.model_dump(), folder / "model.json")
    extras = [name for name in ("set", "occurrence") if name in effects]
    table = effects.reindex(columns=[*VARIANT_COLUMNS, *_FLOATS, *extras])
    table = table.astype(dict.fromkeys(_FLOATS, float))
    for name in table.columns.difference(_FLOATS):
        if (blank := table[name].isna()).any():
            table[name] = table[name].astype(object).mask(blank, "")
    write_table(table, folder / "effects.tsv", missing="nan")
    catalog = table[list(_CATALOG_NAMES)].rename(columns=_CATALOG_NAMES)
    write_table(catalog, folder / "score.txt.gz", preamble=_catalog_header(description))
    if draws is not None:
        np.save(folder / "draws.npy", np.asarray(draws, np.float32))


def _catalog_header(description: Description) -> str:
    trait = " ".join(description.trait.split())  # A line break would start a row of its own.
    lines = [
        "###PGS CATALOG SCORING FILE - see "
        "https://www.pgscatalog.org/downloads/#dl_ftp_scoring for additional information",
        "#format_version=2.0",
        "##POLYGENIC SCORE (PGS) INFORMATION",
        f"#pgs_name={trait}",
        f"#trait_reported={trait}",
        "#genome_build=NR",
        f"#variants_number={description.n_variants}",
        "#weight_type=beta",
        "##SOURCE INFORMATION",
        f"#citation=wgr {description.wgr_version}",
        *([] if description.converged else [f"#warning={NOT_CONVERGED}"]),
    ]
    return "\n".join(lines) + "\n"


def read_model(folder: Path) -> tuple[Description, pd.DataFrame, Floats | None]:
    """Read a model's files and check that they fit each other."""
    if (folder / "model" / "model.json").is_file():
        folder = folder / "model"
    if not (folder / "model.json").is_file():
        raise InputError(
            f"{folder} holds no model.json. Give the model/ folder of a fit, "
            "or use --score for a file of weights."
        )
    path = folder / "model.json"
    try:
        description = _read_description(path)
        effects = _read_effects(path := folder / "effects.tsv", description.n_variants)
        draws = _read_draws(path := folder / "draws.npy", description.n_draws)
    except InputError:
        raise
    except (ValueError, TypeError, EOFError, TokenError, SyntaxError, FileNotFoundError) as error:
        cause = describe_mistakes(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{path} is damaged: {cause}\nCopy or fit the model again.") from None
    return description, effects, draws


def _read_description(path: Path) -> Description:
    data = json.loads(path.read_text(encoding="utf-8"))
    version = data.get("format_version") if isinstance(data, dict) else None
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format_version {version}, but wgr {__version__} reads {FORMAT_VERSION}. "
            "Upgrade wgr, or fit the model again."
        )
    return Description.model_validate(data)


def _read_effects(path: Path, n_variants: int) -> pd.DataFrame:
    """NumPy's parser, unlike that of pandas 2, reads every float back exactly."""
    numeric = dict.fromkeys(_FLOATS, "f8") | {"position": "i8", "occurrence": "i8"}
    with path.open(encoding="utf-8-sig", newline="") as file:
        types = [(name, numeric.get(name, "O")) for name in file.readline().split()]
        effects = pd.DataFrame(
            np.loadtxt(file, types, comments=None, delimiter="\t", quotechar='"', ndmin=1)
        )
    if len(effects) != n_variants:
        raise ValueError(f"it has {len(effects):,} variants, and model.json says {n_variants:,}.")
    return effects


def _read_draws(path: Path, n_draws: int) -> Floats | None:
    if not n_draws:
        return None
    draws = np.load(path, allow_pickle=False)
    if draws.dtype != np.float32 or draws.shape[:1] != (n_draws,) or not np.isfinite(draws).all():
        raise ValueError(f"it must hold {n_draws:,} rows of finite float32 numbers.")
    return draws
