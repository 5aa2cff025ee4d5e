"""Long work in short slices, so that it can be watched and stopped."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from datetime import timedelta
from time import monotonic

Watcher = Callable[[str, int, int], None]
"""Called with (activity, done, total). It may raise to stop the work."""

CODING = "coding"
SLICE_SECONDS = 0.05
SLOW_SECONDS = 5

log = logging.getLogger("offcoder")
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher | None) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def current_watcher() -> Watcher | None:
    return _watcher.get()


def quietly() -> AbstractContextManager[None]:
    """For a side job: it can still be stopped, but does not count as progress."""
    watcher = _watcher.get()
    return watching(watcher and (lambda _, done, total: watcher("preparing", done, total)))


def report(activity: str, done: int, total: int) -> None:
    if watcher := _watcher.get():
        watcher(activity, done, total)


def even_slices(activity: str, total: int, size: int) -> Iterator[slice]:
    for start in range(0, total, size):
        yield slice(start, min(start + size, total))
        report(activity, min(start + size, total), total)


def slices(
    activity: str, total: int, largest: int, slow: "Forecast | None" = None
) -> Iterator[slice]:
    """Cut `range(total)` into slices that each take the caller about SLICE_SECONDS."""
    start, size = 0, 1 if slow else min(256, largest)
    while start < total:
        stop, began = min(start + size, total), monotonic()
        yield slice(start, stop)
        seconds = monotonic() - began
        if slow:
            slow.note(stop - start, seconds)
        report(activity, stop, total)
        size = max(1, min(int(size * SLICE_SECONDS / (seconds + 1e-9)), 8 * size, largest))
        start = stop


class Forecast:
    """Says once, near the start, how long a user's code will take, if that is long."""

    def __init__(self, subject: str, total: int) -> None:
        self._subject, self._left = subject, total
        self._seconds = 0.0
        self._said = False

    def note(self, done: int, seconds: float) -> None:
        self._left -= done
        # A slice counts for little, so that compiling in the first is not taken for slowness.
        self._seconds += min(seconds, 2 * SLICE_SECONDS)
        expected = self._left * seconds / done
        if not self._said and self._seconds > 6 * SLICE_SECONDS and expected > SLOW_SECONDS:
            self._said = True
            wait = timedelta(seconds=round(expected))
            log.warning("%s is slow: expected time about %s", self._subject, wait)
