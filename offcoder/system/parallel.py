"""Jobs that run in parallel and come back in order, with a bounded number in flight."""

import contextvars
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from offcoder.spec import whole_number
from offcoder.system import progress, resources

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future, ThreadPoolExecutor

T = TypeVar("T")
MAX_THREADS = 1024
BYTES = "bytes"
"""The activity under which a pipeline reports the sizes of its jobs. Its total is not known."""
WAKE_SECONDS = 0.1
"""A signal that another thread receives is answered only when the main thread wakes."""


_threads: contextvars.ContextVar[int | None] = contextvars.ContextVar("threads", default=None)


def threads_for_one_job() -> int:
    """How many threads the code that asks may keep busy: all, unless other jobs run beside it."""
    return min(_threads.get() or MAX_THREADS, resources.usable_cores())


def _with_threads(threads: int, function: Callable[..., Any], *arguments: Any) -> Any:
    token = _threads.set(threads)
    try:
        return function(*arguments)
    finally:
        _threads.reset(token)


class Threads(Enum):
    """How many one job can keep busy."""

    ONE = 1
    SEVERAL = 2
    ALL = 3
    """Also for Python code, beside which other threads gain nothing."""


class Job(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    size: int = 0
    """The bytes that it counts for in the progress."""
    memory: int = 0
    threads: Threads = Threads.ONE
    awaited: bool = False
    """Whether the caller wants its result, and so all before it, before going on."""
    is_light: bool = False
    """Whether it holds next to no memory of its own before it starts, and once it is done."""


class Stopped(Exception):
    """Ends a job whose pipeline has been closed."""


class _Running:
    def __init__(self, job: Job, future: "Future[Any]") -> None:
        self.job, self.future = job, future


class Pipeline(Generic[T]):
    """With no `executor` it runs threads of its own: `threads`, or as cores and memory allow."""

    def __init__(
        self,
        threads: int | None = None,
        executor: "Executor | None" = None,
        memory_limit: int | None = None,
    ) -> None:
        self._chosen = whole_number("threads", 0 if threads is None else threads, 0, MAX_THREADS)
        self._executor, self._memory_limit = executor, memory_limit
        self._threads: ThreadPoolExecutor | None = None
        self._available: int | None = None
        self._running: deque[_Running] = deque()
        self._process, self._closed, self._has_begun = os.getpid(), False, False
        self._watcher, self._done, self._lock = progress.current_watcher(), 0, threading.Lock()

    def run(self, jobs: Iterable[Job]) -> Iterator[T]:
        """The result of each job. The pipeline is closed afterwards."""
        try:
            for job in jobs:
                yield from self.feed(job)
            yield from self.drain()
        finally:
            self.close()

    def feed(self, job: Job) -> Iterator[T]:
        """Start `job`, and give the results that make room for it and those that are ready."""
        job = job._replace(awaited=job.awaited or self._runs_alone(job))
        self._has_begun = True
        while not self._has_room(job):
            yield self._collect()
        if job.awaited and job.is_light:  # it may want every thread
            yield from self.drain()
        if not (self._executor or self._running) and (job.awaited or self._chosen == 1):
            yield self._watched(job, self._workers())
            return
        self._adopt()
        self._running.append(_Running(job, self._start(job)))
        yield from self.drain() if job.awaited else self.ready()

    def _runs_alone(self, job: Job) -> bool:
        """Whether it gets all the threads, as an awaited one does. A first may be the only one."""
        is_wide = job.threads is Threads.ALL or (
            job.threads is Threads.SEVERAL and not self._has_begun
        )
        return is_wide and not self._executor

    def ready(self) -> Iterator[T]:
        while self.has_result():
            yield self._collect()

    def has_result(self) -> bool:
        return bool(self._running) and self._running[0].future.done()

    def drain(self) -> Iterator[T]:
        while self._running:
            yield self._collect()

    def close(self) -> None:
        self._closed = True
        while self._running:
            self._running.pop().future.cancel()
        if self._threads and self._process == os.getpid():
            self._threads.shutdown(wait=False)

    def _workers(self) -> int:
        return self._chosen or resources.usable_cores()

    def _has_room(self, job: Job) -> bool:
        """Whether `job` may start before the oldest is collected."""
        if not self._running:
            return True
        # One job more than the workers keeps them busy while the oldest finishes.
        if len(self._running) > self._workers() and (self._executor or not job.is_light):
            return False
        if self._executor:
            return True
        at_once = min(len(self._running) + 1, self._workers())
        needed = at_once * max(job.memory, *(running.job.memory for running in self._running))
        if self._available is None and not self._chosen:
            self._available = resources.available_memory()
        return all(most is None or needed <= most for most in (self._memory_limit, self._available))

    def _start(self, job: Job) -> "Future[T]":
        if self._executor:
            return self._executor.submit(_with_threads, 1, job.function, *job.arguments)
        from concurrent.futures import Future

        try:
            from concurrent.futures import ThreadPoolExecutor

            self._threads = self._threads or ThreadPoolExecutor(self._workers(), "offcoder")
            return self._threads.submit(partial(contextvars.copy_context().run, self._watched, job))
        except RuntimeError:  # no new threads, as when a file is finished at interpreter exit
            future: Future[T] = Future()
            future.set_result(self._watched(job))
            return future

    def _adopt(self) -> None:
        """After a fork the threads are gone, so their jobs start again."""
        if self._process != os.getpid():
            self._process, self._threads, self._lock = os.getpid(), None, threading.Lock()
            if not self._executor:
                for running in self._running:
                    running.future = self._start(running.job)

    def _collect(self) -> T:
        self._adopt()
        oldest = self._running[0]
        (finished := threading.Lock()).acquire()
        oldest.future.add_done_callback(lambda _: finished.release())
        while not finished.acquire(timeout=WAKE_SECONDS):
            pass
        result: T = oldest.future.result()
        self._running.popleft()
        if self._executor:
            self._report(oldest.job.size)
        return result

    def _report(self, size: int) -> None:
        if self._watcher and size:
            with self._lock:
                self._done += size
                self._watcher(BYTES, self._done, 0)

    def _watched(self, job: Job, threads: int = 1) -> T:
        reported = 0

        def watch(activity: str, done: int, total: int) -> None:
            nonlocal reported
            if self._closed:
                raise Stopped
            if activity == progress.CODING and (now := job.size * done // total) > reported:
                self._report(now - reported)
                reported = now

        with progress.watching(watch):
            result: T = _with_threads(threads, job.function, *job.arguments)
        self._report(job.size - reported)
        return result


def run_within_job(jobs: list[Job], memory_limit: int) -> list[Any]:
    """The results of the pieces of one job, from as many threads as it and its memory may take."""
    threads = min(threads_for_one_job(), len(jobs)) if len(jobs) > 1 else 1
    each = max((job.memory for job in jobs), default=1)
    if threads > 1 and threads * each > resources.SURELY_THERE:
        memory_limit = min(memory_limit, resources.available_memory())
    threads = min(threads, memory_limit // each)
    outer, total = progress.current_watcher(), sum(job.size for job in jobs)
    with progress.watching(outer and (lambda _, done, __: outer(progress.CODING, done, total))):
        pipeline: Pipeline[Any] = Pipeline(max(threads, 1))
    return list(pipeline.run(jobs))
