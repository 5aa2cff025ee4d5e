"""Running a network over several streams of tokens, on several threads."""

import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import numpy as np

from offcoder.kernels.arguments import Packed
from offcoder.kernels.memory import aligned_zeros
from offcoder.networks import tasks
from offcoder.networks.state import (
    MOST_ROWS,
    Architecture,
    Weights,
    new_batch,
    new_cache,
    new_scratch,
)

MOST_THREADS = 32
Phases = Callable[[Architecture, int], Iterator[tasks.Phase]]


class Runner:
    """Fill the first rows of `batch`, then `run`. Rows of one stream must lie in one page.

    Between passes the helpers spin, since waking them would take a fiftieth of a step. So `close`
    it soon.
    """

    def __init__(self, weights: Weights, streams: int, pages: int, threads: int) -> None:
        shape, self._threads = weights.shape, min(threads, MOST_THREADS)
        self._shape, self.batch = shape, new_batch(shape)
        longest = [*tasks.body(shape, MOST_ROWS), *tasks.head(shape, MOST_ROWS)]
        self._tasks = tasks.tasks_of(iter(longest), self._threads)
        self._counters = aligned_zeros(tasks.CLAIMS + self._threads * tasks.COUNTER_STEP, np.int64)
        state: tuple[Any, Any, Any] = (
            Packed(weights),
            Packed(new_cache(shape, streams, pages)),
            Packed(self.batch),
        )
        work: Any = partial(tasks.work, *state, self._tasks, self._counters)
        self._lead = partial(work, Packed(new_scratch(shape, pages)), 0)
        self._count = 0
        self._plan: tuple[Phases, int] | None = None
        self.close = weakref.finalize(self, self._counters.__setitem__, tasks.CLOSED, 1)
        self.close.atexit = False  # another thread may be finishing a file then
        with suppress(RuntimeError):  # no new threads, as when a file is finished at exit
            for thread in range(1, self._threads):
                arguments = Packed(new_scratch(shape, pages)), thread, 0
                threading.Thread(
                    target=work, args=arguments, name="offcoder-lm", daemon=True
                ).start()

    def run(self, phases: Phases, rows: int) -> None:
        assert self.close.alive, "a closed runner would leave its rows as they are"
        if self._plan != (phases, rows):
            planned = _tasks_of(phases, self._shape, rows, self._threads)
            self._tasks[: len(planned)], self._counters[tasks.ROWS] = planned, rows
            self._plan, self._count = (phases, rows), len(planned)
        self._counters[tasks.FIRST] = self._counters[tasks.PUBLISHED]
        self._lead(self._count)


@lru_cache(16)
def _tasks_of(phases: Phases, shape: Architecture, rows: int, threads: int) -> np.ndarray:
    return tasks.tasks_of(phases(shape, rows), threads)
