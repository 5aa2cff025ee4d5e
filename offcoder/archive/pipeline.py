"""Jobs that run in parallel and come back in order, with a bounded number in flight."""

import contextlib
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from offcoder import progress
from offcoder.spec import whole_number

T = TypeVar("T")
MAX_THREADS = 1024
BYTES = "bytes"
"""The activity under which a pipeline reports the sizes of its jobs. Its total is not known."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def available_memory() -> int:
    import psutil

    available: int = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError):  # a container's limit, which psutil leaves out
        available = min(available, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return available


@dataclass
class _Job:
    future: Future[Any]
    call: Callable[[], Any] | None
    memory: int
    unreported: int


class Pipeline(Generic[T]):
    """With no `executor` it runs threads of its own: `threads`, or as cores and memory allow."""

    def __init__(
        self, threads: int | None, executor: Executor | None, memory_limit: int | None = None
    ) -> None:
        self._chosen = whole_number("threads", threads or 0, 0, MAX_THREADS)
        self._workers = self._chosen or usable_cores()
        self._executor, self._memory_limit = executor, memory_limit
        self._threads: ThreadPoolExecutor | None = None
        self._available: int | None = None
        self._jobs: deque[_Job] = deque()
        self._process = os.getpid()
        self._stopped = threading.Event()
        self._meter = _Meter()

    def __len__(self) -> int:
        return len(self._jobs)

    def has_room(self, memory: int) -> bool:
        """Whether a job that takes `memory` bytes may start before the oldest is collected."""
        if not self._jobs:
            return True
        # One job more than the workers keeps them busy while the oldest finishes.
        if len(self._jobs) > self._workers:
            return False
        if self._executor:
            return True
        running = min(len(self._jobs) + 1, self._workers)
        needed = running * max(memory, *(job.memory for job in self._jobs))
        if self._available is None and not self._chosen:
            self._available = available_memory()
        return all(
            limit is None or needed <= limit for limit in (self._memory_limit, self._available)
        )

    def submit(self, function: Callable[..., T], *args: Any, size: int, memory: int) -> None:
        self._adopt()
        if self._executor:
            self._jobs.append(_Job(self._executor.submit(function, *args), None, memory, size))
        else:
            call = partial(_watched, self._meter, self._stopped, size, function, *args)
            self._jobs.append(_Job(self._start(call), call, memory, 0))

    def _start(self, call: Callable[[], T]) -> Future[T]:
        self._threads = self._threads or ThreadPoolExecutor(self._workers, "offcoder")
        try:
            return self._threads.submit(call)
        except RuntimeError:  # no new threads, as when a file is finished at interpreter exit
            future: Future[T] = Future()
            future.set_result(call())
            return future

    def _adopt(self) -> None:
        """After a fork the threads are gone, so their jobs start again."""
        if self._process != os.getpid():
            self._process, self._threads = os.getpid(), None
            for job in self._jobs:
                if job.call and not job.future.done():
                    job.future = self._start(job.call)

    def oldest_is_done(self) -> bool:
        return bool(self._jobs) and self._jobs[0].future.done()

    def collect(self) -> T:
        """The oldest job's result. A job that has failed stays, and fails each time."""
        self._adopt()
        result: T = self._jobs[0].future.result()
        self._meter.add(self._jobs.popleft().unreported)
        return result

    def close(self) -> None:
        self._stopped.set()
        while self._jobs:
            self._jobs.pop().future.cancel()
        if self._threads:
            self._threads.shutdown(wait=False)


class _Meter:
    def __init__(self) -> None:
        self._watcher, self._done, self._lock = progress.current_watcher(), 0, threading.Lock()

    def add(self, size: int) -> None:
        if self._watcher and size:
            with self._lock:
                self._done += size
                self._watcher(BYTES, self._done, 0)


def _watched(
    meter: _Meter, stopped: threading.Event, size: int, function: Callable[..., T], *args: Any
) -> T:
    reported = 0

    def watch(activity: str, done: int, total: int) -> None:
        nonlocal reported
        if stopped.is_set():
            raise CancelledError
        if activity == progress.CODING and (now := size * done // total) > reported:
            meter.add(now - reported)
            reported = now

    with progress.watching(watch):
        result = function(*args)
    meter.add(size - reported)
    return result
