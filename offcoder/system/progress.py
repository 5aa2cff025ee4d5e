"""Long work in short slices, so that it can be watched and stopped."""

import logging
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from datetime import timedelta
from math import log2
from time import perf_counter

Watcher = Callable[[str, int, int], None]
"""Called with (activity, done, total). It may raise to stop the work."""

CODING = "coding"
SLICE_SECONDS = 0.05
SLOW_SECONDS, WATCHED_SECONDS, FEWEST_SLICES = 5, 1, 5
HIGHEST_POWER = 2
"""A function of the whole string takes time in the square of the length."""

log = logging.getLogger("offcoder")
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher | None) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def watch(watcher: Watcher) -> None:
    """For as long as the current context lasts."""
    _watcher.set(watcher)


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
        stop, began = min(start + size, total), perf_counter()
        yield slice(start, stop)
        seconds = perf_counter() - began
        if slow:
            slow.note(stop - start, seconds)
        report(activity, stop, total)
        size = max(1, min(int(size * SLICE_SECONDS / (seconds + 1e-9)), 8 * size, largest))
        start = stop


class Forecast:
    """Says near the start how long a user's code will take, if that is long.

    A step often costs more the later it is. So the time so far is taken as a power of the steps
    so far, and that power is measured. It says so again if it finds that it was far too low.
    """

    def __init__(self, subject: str, total: int) -> None:
        self._subject, self._total = subject, total
        self._marks: list[tuple[int, float]] = []
        """The steps and the seconds, after each slice."""
        self._said = 0.0

    def note(self, steps: int, seconds: float) -> None:
        done, spent = self._marks[-1] if self._marks else (0, 0.0)
        if len(self._marks) == 1:  # the first slice may have compiled, which is not slowness
            self._marks[0] = done, (spent := min(spent, seconds * done / steps))
        self._marks.append((done := done + steps, spent := spent + seconds))
        if spent < WATCHED_SECONDS or len(self._marks) < FEWEST_SLICES:
            return
        third = bisect_left(self._marks, (done // 3, 0.0), hi=len(self._marks) - 2)
        earlier, spent_then = self._marks[third]
        power = min(max(log2(spent / spent_then) / log2(done / earlier), 1), HIGHEST_POWER)
        whole = spent * (self._total / done) ** power
        if whole - spent > SLOW_SECONDS and whole > 2 * self._said:
            self._said, wait = whole, timedelta(seconds=round(whole - spent))
            log.warning("%s is slow: expected time about %s", self._subject, wait)
