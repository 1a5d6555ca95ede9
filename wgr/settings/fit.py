"""Settings of a fit: its terms, its priors and the length of its chains."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from cyclopts import Parameter
from pydantic import Field, model_validator

from wgr.runtime.errors import InputError
from wgr.settings.base import CommaSeparated, Count, Flag, Names, Settings, Share, heading
from wgr.settings.priors import PRIORS, Priors, Variance

_FEWEST_KEPT = 10


@Parameter(group=heading("Chains"))
class Sampling(Settings):
    chains: Count = 2
    """Chains, which start far apart."""
    iterations: Count | None = None
    """Sweeps of each chain, burn-in included. Default: until converged."""
    burn_in: Annotated[int, Field(ge=0)] | None = None
    """Sweeps to discard. Default: a fifth."""
    max_iterations: Count = 50_000
    """Stop here even if the chains have not converged."""
    draws: Annotated[int, Field(ge=0)] = 0
    """Keep this many draws of the effects in the model, to give predictions an interval."""

    @model_validator(mode="after")
    def _leaves_sweeps_to_keep(self) -> Self:
        most = self.iterations or self.max_iterations
        if most - (self.burn_in or 0) < _FEWEST_KEPT:
            raise InputError(
                f"{most:,} iterations with a burn-in of {self.burn_in or 0:,} leave fewer than "
                f"{_FEWEST_KEPT} to keep. Iterations include the burn-in."
            )
        return self


@Parameter(group=heading("Records"))
class Records(Settings):
    random: Names = ()
    """Columns whose levels get random effects, such as cage,family."""
    repeated: Flag = False
    """People have several records; each person gets a random effect."""
    weights: str | None = None
    """Column of record weights, inversely proportional to the residual variance."""
    prevalence: Share | None = None
    """A binary trait's prevalence in the population, if cases were over-sampled."""

    @property
    def factors(self) -> tuple[str, ...]:
        """The random effects but the person's, which repeated records bring anyway."""
        return tuple(name for name in dict.fromkeys(self.random) if name.upper() != "IID")

    def columns(self, *others: str) -> dict[str, Any]:
        """The arguments with which `load_trait` reads these columns, and `others` as labels."""
        return {
            "factors": list(dict.fromkeys([*self.factors, *others])),
            "weights": self.weights,
            "repeated": self.repeated or "IID" in map(str.upper, self.random),
        }


@Parameter(group=heading("Model"))
class Hyperpriors(Settings):
    priors: Literal["weak", "bglr"] = "weak"
    """Default hyperpriors: weak ones, or exactly BGLR's."""
    hyper: tuple[str, ...] = ()
    """Fix a hyperparameter or set its prior, as in pi=0.01, 'pi=beta(1,99)' or residual.df=10."""

    def for_models(self, models: Sequence[str]) -> list[Priors]:
        """Each model's priors. A hyperparameter goes to the models that have it."""
        given: dict[str, dict[str, Any]] = {"": {}, "residual": {}, "random": {}}
        of_markers = {name for model in models for name in PRIORS[model].model_fields}
        known = sorted(of_markers) + [f"{t}.{n}" for t in given if t for n in Variance.model_fields]
        for item in self.hyper:
            key, equals, value = (part.strip() for part in item.partition("="))
            if not equals or key not in known:
                raise InputError(
                    f"hyper = {item!r} is not NAME=VALUE with one of these: {', '.join(known)}."
                )
            term, _, name = key.rpartition(".")
            given[term][name] = value
        own = given.pop("")
        others = {term: Variance(**values) for term, values in given.items()}
        kinds = [PRIORS[model] for model in models]
        markers = [kind(**{k: own[k] for k in own if k in kind.model_fields}) for kind in kinds]
        return [Priors(markers=prior, defaults=self.priors, **others) for prior in markers]


@Parameter(group=heading("Model"))
class Sets(Settings):
    sets: Path | None = None
    """Table with the columns id and set: each set of variants gets its own hyperparameters."""
    rank_sets: Annotated[tuple[Count, ...], CommaSeparated] = ()
    """Make sets by GWAS rank, cut at these ranks, such as 500,2000."""
    maf_sets: Annotated[tuple[Annotated[float, Field(gt=0, lt=0.5)], ...], CommaSeparated] = ()
    """Make sets by minor allele frequency, cut at these, such as 0.01,0.05."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.sets, self.rank_sets, self.maf_sets))) > 1:
            raise InputError("Give only one of --sets, --rank-sets and --maf-sets.")
        return self
