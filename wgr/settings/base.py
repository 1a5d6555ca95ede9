"""The base of all settings, and the kinds of value that several share."""

from functools import cache
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from wgr.runtime.errors import InputError
from wgr.runtime.memory import parse_size


def _split_commas(value: Any) -> Any:
    items = value if isinstance(value, list | tuple) else [value]
    parts = [item.split(",") if isinstance(item, str) else [item] for item in items]
    return [p.strip() if isinstance(p, str) else p for own in parts for p in own if p != ""]


def _check_size(text: str) -> str:
    parse_size(text)
    return text


CommaSeparated = BeforeValidator(_split_commas)
"""Lets a list be written `a,b`, as well as by repeating its option or as a TOML array."""
Names = Annotated[tuple[str, ...], CommaSeparated]
Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(gt=0, lt=1)]
Portion = Annotated[float, Field(gt=0, le=1)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Flag = Annotated[bool, Parameter(negative=())]
"""Off unless it is given, so it has no `--no-` form."""
MinusNine = Literal["missing", "value"] | None
MemorySize = Annotated[str, AfterValidator(_check_size)]


_FIRST_GROUPS, _LAST_GROUPS = (
    ("Genotypes", "Trait", "Model", "Grid", "Split"),
    ("Cluster", "Running"),
)


@cache
def heading(title: str) -> Group:
    """A heading in a command's help. The data come first there, and how to run it last."""
    order = [*_FIRST_GROUPS, None, *_LAST_GROUPS]
    return Group(title, sort_key=order.index(title if title in order else None))


def _as_typed(default: Any) -> str | None:
    if isinstance(default, tuple):
        return ",".join(map(str, default)) or None
    return None if default is None or default is False else str(default)


@Parameter(name="*", negative_iterable=(), negative_none=(), show_default=_as_typed)
class Settings(BaseModel):
    """Each field is an option, a study-file key and a keyword; its docstring is its help."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(describe_mistakes(error)) from None


def describe_mistakes(error: ValidationError) -> str:
    """One plain line for each setting that is wrong."""
    return "\n".join(map(_describe, error.errors()))


def _describe(mistake: Any) -> str:
    name = ".".join(part for part in mistake["loc"] if isinstance(part, str))
    if mistake["type"] == "value_error":
        lines = str(mistake["ctx"]["error"]).splitlines()
        return "\n".join(f"{name}: {line}" if name else line for line in lines)
    if mistake["type"] == "missing":
        return f"{name} is required."
    if mistake["type"] == "extra_forbidden":
        return f"{name} is not a setting."
    return f"{name} = {mistake['input']!r}: {mistake['msg'].lower()}."
