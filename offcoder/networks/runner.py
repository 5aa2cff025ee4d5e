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
from offcoder.networks.seen import new_seen
from offcoder.networks.state import Architecture, Weights, new_batch, new_cache, new_scratch
from offcoder.system import parallel

MOST_THREADS = 32
Phases = Callable[..., Iterator[Any]]
"""Given the architecture, as in `tasks.py`."""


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
        longest = len([*tasks.body(shape), *tasks.output_layer(shape)])
        self._tasks = np.zeros((longest, self._threads), tasks.TASK)
        self._starts = np.zeros(longest + 1, np.int64)
        self._counters = aligned_zeros(tasks.CLAIMS + self._threads * tasks.COUNTER_STEP, np.int64)
        cache, self.seen = new_cache(shape, streams, pages), new_seen(weights, self.batch, pieces)
        state: Any = Packed(tasks.State(weights, cache, self.batch, self.seen))
        shared: Any = Packed(tasks.Shared(self._tasks, self._starts, self._counters))
        work: Any = partial(tasks.work, state, shared)
        self._lead = partial(work, Packed(new_scratch(shape, pages)), 0)
        self._task_bytes = self._tasks.reshape(-1).view(np.uint8).data
        self._start_bytes = self._starts.view(np.uint8).data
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
        planned, starts, count = _planned(phases, self._shape, rows, more, self._threads)
        self._task_bytes[: len(planned)], self._start_bytes[: len(starts)] = planned, starts
        self._counters[tasks.FIRST] = self._counters[tasks.PUBLISHED]
        self._lead(count)


@lru_cache(128)
def _planned(
    phases: Phases, shape: Architecture, rows: range, more: tuple[int, ...], threads: int
) -> tuple[bytes, bytes, int]:
    planned, starts = tasks.tasks_of(shape, phases(shape, *more), rows, threads)
    return planned.tobytes(), starts.astype(np.int64).tobytes(), len(starts) - 1
