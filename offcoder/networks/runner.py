"""Running a network over several streams of tokens, on several threads."""

import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import numpy as np

from offcoder.kernels.arguments import Packed
from offcoder.kernels.memory import aligned_zeros
from offcoder.networks import tasks
from offcoder.networks.phases import TASK, body, output_layer, tasks_of
from offcoder.networks.seen import new_seen
from offcoder.networks.state import Architecture, Weights, new_batch, new_cache, new_scratch
from offcoder.system import parallel

MOST_THREADS = 32
KEPT_PLANS = 4
Phases = Callable[..., Iterator[Any]]
"""Given the architecture, as in `phases.py`."""


class Runner:
    """Fill the first rows of `batch`, then `run`. Rows of one stream must lie in one page.

    Between passes the helpers spin, since waking them would take a fiftieth of a step. So `close`
    it soon.
    """

    def __init__(
        self, weights: Weights, streams: int, pages: int, threads: int, pieces: Sequence[bytes] = ()
    ) -> None:
        """With the symbols' `pieces`, it has a head of seen tokens too."""
        shape, self._threads = weights.shape, min(threads, MOST_THREADS)
        self._shape, self.batch = shape, new_batch(shape)
        longest = len([*body(shape), *output_layer(shape)])
        self._tasks = aligned_zeros(KEPT_PLANS * longest * self._threads, TASK)
        self._tasks = self._tasks.reshape(-1, self._threads)
        self._plans: dict[tuple[Phases, range, tuple[int, ...]], np.ndarray] = {}
        """Where the phases of each start in `_tasks`. There they stay in the threads' caches."""
        self._starts = np.zeros(longest + 1, np.int64)
        self._counters = aligned_zeros(tasks.CLAIMS + self._threads * tasks.COUNTER_STEP, np.int64)
        cache, self.seen = new_cache(shape, streams, pages), new_seen(weights, self.batch, pieces)
        state: Any = Packed(tasks.State(weights, cache, self.batch, self.seen))
        shared: Any = Packed(tasks.Shared(self._tasks, self._starts, self._counters))
        work: Any = partial(tasks.work, state, shared)
        self._lead = partial(work, Packed(new_scratch(shape, pages)), 0)
        self.close = weakref.finalize(self, self._counters.__setitem__, tasks.CLOSED, 1)
        self.close.atexit = False  # another thread may be finishing a file then
        self._unstarted = [
            partial(work, Packed(new_scratch(shape, pages)), thread, 0)
            for thread in range(1, self._threads)
        ]

    def _start_helpers(self) -> None:
        """Each once it has a core. Until then, the others take its tasks."""
        while len(self._unstarted) > parallel.borrowed_threads():
            helper = threading.Thread(target=self._unstarted.pop(), name="offcoder-lm", daemon=True)
            with suppress(RuntimeError):  # no new threads, as when a file is finished at exit
                helper.start()

    def run(self, phases: Phases, rows: range, *more: int) -> None:
        """The first row is a multiple of 4. `more` goes to `phases`."""
        assert self.close.alive, "a closed runner would leave its rows as they are"
        if self._unstarted:
            self._start_helpers()
        starts = self._plans.get((phases, rows, more))
        if starts is None:
            starts = self._plans[phases, rows, more] = self._planned(phases, rows, more)
        self._starts[: len(starts)] = starts
        self._counters[tasks.FIRST] = self._counters[tasks.PUBLISHED]
        self._lead(len(starts) - 1)

    def _planned(self, phases: Phases, rows: range, more: tuple[int, ...]) -> np.ndarray:
        planned, starts = _tasks_of(phases, self._shape, rows, more, self._threads)
        first = max((each[-1] for each in self._plans.values()), default=0)
        if first + len(planned) > len(self._tasks):
            self._plans.clear()
            first = 0
        self._tasks[first : first + len(planned)] = planned
        return first + starts


@lru_cache(128)
def _tasks_of(
    phases: Phases, shape: Architecture, rows: range, more: tuple[int, ...], threads: int
) -> tuple[np.ndarray, np.ndarray]:
    return tasks_of(shape, phases(shape, *more), rows, threads)
