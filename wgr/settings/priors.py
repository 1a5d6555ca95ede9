"""The priors to choose from. A number fixes a hyperparameter; a distribution sets its prior.

Variances are in squared trait units, and those of effects are for a standardised genotype.
"""

import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from wgr.runtime.errors import InputError
from wgr.settings.base import CommaSeparated, Positive, Settings, Share


class Gamma(Settings):
    """A gamma distribution, written `gamma(shape, rate)` on the command line."""

    shape: Positive
    rate: Positive


class Beta(Settings):
    """A beta distribution, written `beta(a, b)` on the command line."""

    a: Positive
    b: Positive


def _number_or(kind: type[Settings]) -> BeforeValidator:
    name, fields = kind.__name__.lower(), list(kind.model_fields)

    def parse(value: Any) -> Any:
        if not isinstance(value, str) or re.fullmatch(r"[\d.eE+-]+", value):
            return value
        if match := re.fullmatch(rf"{name}\((.+),(.+)\)", value.lower().replace(" ", "")):
            return kind(**dict(zip(fields, match.groups(), strict=True)))
        raise InputError(f"{value!r} is neither a number nor {name}({', '.join(fields)}).")

    return BeforeValidator(parse)


class Term(Settings):
    """What the prior of every term of the model has."""

    share: Share | None = None
    """The share of the trait's variance that the default hyperpriors expect of this term."""


class _ScaledChiSquare(Term):
    df: Positive = 5.0
    """Degrees of freedom of the variances, each of which is `scale` over a chi-square."""
    scale: Annotated[Positive | Gamma | None, _number_or(Gamma)] = None


class _Spike(Term):
    pi: Annotated[Share | Beta | None, _number_or(Beta)] = None
    """The probability that a variant has an effect."""


class Variance(_ScaledChiSquare):
    """The prior of one variance: the residual's, or a random effect's."""

    variance: Positive | None = None
    """Hold the variance at this value."""


class BRR(Variance):
    """Bayesian ridge regression: every effect is normal, with one variance."""

    label: ClassVar[str] = "BRR"


class BayesA(_ScaledChiSquare):
    """Every effect is normal with a variance of its own, which makes it Student's t."""

    label: ClassVar[str] = "BayesA"


class BayesB(_ScaledChiSquare, _Spike):
    """An effect is Student's t with probability `pi`, and otherwise zero."""

    label: ClassVar[str] = "BayesB"


class BayesC(Variance, _Spike):
    """An effect is normal with probability `pi`, and otherwise zero."""

    label: ClassVar[str] = "BayesC"


class BayesR(Variance, _Spike):
    """An effect is from a mixture of normals with probability `pi`, and otherwise zero."""

    label: ClassVar[str] = "BayesR"
    multipliers: Annotated[tuple[Positive, ...], CommaSeparated, Field(min_length=1)] = (
        0.01,
        0.1,
        1.0,
    )
    """Each normal's variance, as a multiple of `variance`, in increasing order."""
    proportions: Annotated[tuple[Positive, ...], CommaSeparated] = ()
    """Hold the normals' relative weights at these values."""
    concentration: Positive = 1.0
    """Otherwise the weights have a symmetric Dirichlet prior with this parameter."""

    @model_validator(mode="after")
    def _components_agree(self) -> Self:
        if list(self.multipliers) != sorted(self.multipliers):
            raise InputError("The multipliers must be in increasing order.")
        if len(self.proportions) not in (0, len(self.multipliers)):
            raise InputError(f"Give {len(self.multipliers)} proportions, one for each multiplier.")
        return self


class Lasso(Term):
    """The Bayesian lasso: every effect is double-exponential."""

    label: ClassVar[str] = "Lasso"
    lambda2: Annotated[Positive | Gamma | None, _number_or(Gamma)] = None
    """The squared penalty. An effect's expected variance is 2 / lambda2 times the residual's."""


Prior = BRR | BayesA | BayesB | BayesC | BayesR | Lasso
PriorName = Literal["brr", "bayesa", "bayesb", "bayesc", "bayesr", "lasso"]
PRIORS: dict[str, type[Prior]] = {
    kind.label.lower(): kind for kind in (BRR, BayesA, BayesB, BayesC, BayesR, Lasso)
}


class Priors(Settings):
    """The priors of a whole model."""

    markers: Prior = BayesB()
    residual: Variance = Variance()
    random: Variance = Variance()
    defaults: Literal["weak", "bglr"] = "weak"
    """Where hyperparameters that are not set come from."""
