"""Running a network over several streams of tokens, on several threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from offcoder.kernels.arguments import Packed
from offcoder.models.lm import forward
from offcoder.models.lm.state import Shape, Weights, new_batch, new_past, new_scratch

MOST_THREADS = 32
Stages = Callable[[Shape, int], Iterator[forward.Stage]]


class Runner:
    """Fill the first rows of `batch`, then `run`. Rows of one stream must lie in one page."""

    def __init__(self, weights: Weights, streams: int, pages: int, threads: int) -> None:
        self._shape, self.batch = weights.shape, new_batch(weights.shape)
        past, threads = new_past(weights.shape, streams, pages), min(threads, MOST_THREADS)
        self._state: tuple[Any, Any, Any] = Packed(weights), Packed(past), Packed(self.batch)
        self._scratches: Any = [Packed(new_scratch(self._shape, pages)) for _ in range(threads)]
        self._helpers = [ThreadPoolExecutor(1, "offcoder-lm") for _ in range(threads - 1)]
        self._tasks: dict[tuple[Stages, int], np.ndarray] = {}

    def run(self, stages: Stages, rows: int) -> None:
        if (stages, rows) not in self._tasks:
            self._tasks[stages, rows] = forward.tasks_of(
                stages(self._shape, rows), len(self._scratches)
            )
        tasks, counters = self._tasks[stages, rows], np.zeros(2 * forward.DONE, np.int64)
        own, *others = (
            partial(forward.work, *self._state, rows, scratch, tasks, counters)
            for scratch in self._scratches
        )
        with suppress(RuntimeError):  # no new threads, as when a file is finished at exit
            for helper, work in zip(self._helpers, others, strict=True):
                helper.submit(work)
        own()

    def close(self) -> None:
        for helper in self._helpers:
            helper.shutdown(wait=False, cancel_futures=True)
