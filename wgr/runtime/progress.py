"""Long steps report here; the command line decides how that looks, and the library is silent."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[..., None]
"""`advance(amount)` marks work done; `advance(amount, total)` also revises the total."""
Display = Callable[[str, float], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def unseen(amount: float, total: float | None = None) -> None:
    """Progress that nobody watches."""


@contextmanager
def shown_by(display: Display | None) -> Iterator[None]:
    """Send the steps inside this block to `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def step(description: str, total: float) -> Iterator[Advance]:
    """A step of `total` units of work. Steps nested inside it are not shown."""
    display = _display.get()
    if display is None:
        yield unseen
        return
    with display(description, total) as advance, shown_by(None):
        yield advance
