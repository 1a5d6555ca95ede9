"""The part of a chain that changes, as flat arrays: all that a checkpoint has to keep."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from wgr.runtime.arrays import Array


class Stateful:
    """Lists in `changing` its attributes that are numbers, arrays, or other stateful objects."""

    changing: ClassVar[tuple[str, ...]] = ()

    def state(self, prefix: str = "") -> dict[str, Array]:
        state: dict[str, Array] = {}
        for name, value in self._members():
            if isinstance(value, Stateful):
                state |= value.state(f"{prefix}{name}.")
            else:
                state[prefix + name] = np.asarray(value)
        return state

    def restore(self, state: Mapping[str, Array], prefix: str = "") -> None:
        for name, value in self._members():
            if isinstance(value, Stateful):
                value.restore(state, f"{prefix}{name}.")
            else:
                saved = state[prefix + name]
                setattr(self, name, np.array(saved) if saved.ndim else saved.item())

    def _members(self) -> Iterator[tuple[str, Any]]:
        for name in self.changing:
            value = getattr(self, name)
            if isinstance(value, list):
                yield from ((f"{name}.{i}", item) for i, item in enumerate(value))
            else:
                yield name, value
