"""Notes and progress on standard error: bars on a terminal, plain timed lines in a batch log."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from threading import Lock

from wgr.runtime.progress import Advance, shown_by

_FIRST_LINE_SECONDS, _LINE_SECONDS = 5, 30
log = logging.getLogger("wgr")


class _Notes(logging.Handler):
    """Prints each distinct note once: the fits of a study tend to find the same things."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if text not in self.said:
            self.said.add(text)
            clock = "" if sys.stderr.isatty() else time.strftime("%H:%M:%S ")
            label = "Warning: " if record.levelno >= logging.WARNING else ""
            print(f"{clock}{label}{text}", file=sys.stderr, flush=True)


@contextmanager
def talking() -> Iterator[None]:
    """Show the library's notes and progress while the block runs."""
    handler, level = _Notes(), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with shown_by(_bar if sys.stderr.isatty() else _lines):
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


@contextmanager
def _bar(description: str, total: float) -> Iterator[Advance]:
    from rich import console, progress

    columns = [
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    ]
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount, total=None: bar.update(task, advance=amount, total=total)


@contextmanager
def _lines(description: str, total: float) -> Iterator[Advance]:
    started = time.monotonic()
    done, goal, due, lock = 0.0, total, started + _FIRST_LINE_SECONDS, Lock()

    def advance(amount: float, total: float | None = None) -> None:
        nonlocal done, goal, due
        with lock:
            done, goal, now = done + amount, total or goal, time.monotonic()
            if now >= due and 0 < done < goal:
                left = timedelta(seconds=round((now - started) * (goal - done) / done))
                log.info("%s: %.0f%%, about %s left", description, 100 * done / goal, left)
                due = now + _LINE_SECONDS

    yield advance
    if (elapsed := time.monotonic() - started) >= 1:
        log.info("%s: done in %s", description, timedelta(seconds=round(elapsed)))
