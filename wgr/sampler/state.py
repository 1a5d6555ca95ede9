"""The part of a chain that changes, as flat arrays: all that a checkpoint has to keep."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np

from wgr.runtime.arrays import Array


class Stateful:
    """Lists in `changing` its attributes that are numbers, arrays, or other stateful objects."""

    changing: ClassVar[tuple[str, ...]] = ()

    def state(self, prefix: str = "") -> dict[str, Array]:
        return {key: np.asarray(getattr(owner, name)) for key, owner, name in self._leaves(prefix)}

    def restore(self, state: Mapping[str, Array], prefix: str = "") -> None:
        for key, owner, name in self._leaves(prefix):
            value = state[key]
            setattr(owner, name, np.array(value) if value.ndim else value.item())

    def _leaves(self, prefix: str) -> Iterator[tuple[str, "Stateful", str]]:
        for name in self.changing:
            value = getattr(self, name)
            if isinstance(value, Stateful):
                yield from value._leaves(f"{prefix}{name}.")
            elif isinstance(value, list):
                for i, item in enumerate(value):
                    yield from item._leaves(f"{prefix}{name}.{i}.")
            elif value is not None:
                yield prefix + name, self, name
