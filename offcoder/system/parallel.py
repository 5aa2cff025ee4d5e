"""Jobs that run in parallel and come back in order, with a bounded number in flight."""

import contextlib
import contextvars
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from enum import Enum
from queue import Empty, SimpleQueue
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
    is_gradual: bool = False
    """Whether its function yields bytes. Each piece is then a result, and comes once it is made."""


class Stopped(Exception):
    """Ends a job whose pipeline has been closed."""


_DONE = object()


def _results_of(job: Job) -> Iterator[Any]:
    yield from job.function(*job.arguments) if job.is_gradual else [job.function(*job.arguments)]


def _all_results(job: Job) -> list[Any]:
    """On a worker of an executor."""
    (context := contextvars.copy_context()).run(_threads.set, 1)
    return context.run(list, _results_of(job))


class _Running:
    future: "Future[Iterable[Any]]"
    """It gives the results that did not go into `made`."""
    made: SimpleQueue[Any]

    def __init__(self, job: Job) -> None:
        self.job, self.given, self.repeated = job, 0, 0
        """The last two count bytes if the job is gradual, and else results."""

    def fresh(self, result: Any) -> Iterator[Any]:
        """Without what the job gave before it had to start again."""
        size = len(result) if self.job.is_gradual else 1
        repeated = min(self.repeated, size)
        self.repeated, self.given = self.repeated - repeated, self.given + size - repeated
        if repeated < size:
            yield result[repeated:] if repeated else result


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
            yield from self._collect()
        if job.awaited and job.is_light:  # it may want every thread
            yield from self.drain()
        if not (self._executor or self._running) and (job.awaited or self._chosen == 1):
            yield from self._watched(job, self._workers())
            return
        self._adopt()
        self._start(running := _Running(job))
        self._running.append(running)
        yield from self.drain() if job.awaited else self.ready()

    def _runs_alone(self, job: Job) -> bool:
        """Whether it gets all the threads, as an awaited one does. A first may be the only one."""
        is_wide = job.threads is Threads.ALL or (
            job.threads is Threads.SEVERAL and not self._has_begun
        )
        return is_wide and not self._executor

    def ready(self) -> Iterator[T]:
        while self.has_result():
            yield from self._collect()

    def has_result(self) -> bool:
        return bool(self._running) and self._running[0].future.done()

    def drain(self) -> Iterator[T]:
        while self._running:
            yield from self._collect()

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

    def _start(self, running: _Running) -> None:
        running.made, running.repeated = (made := SimpleQueue[Any]()), running.given
        running.future = self._submit(running.job, made)
        running.future.add_done_callback(lambda _: made.put(_DONE))

    def _submit(self, job: Job, made: SimpleQueue[Any]) -> "Future[Iterable[T]]":
        if self._executor:
            return self._executor.submit(_all_results, job)
        from concurrent.futures import Future

        try:
            from concurrent.futures import ThreadPoolExecutor

            self._threads = self._threads or ThreadPoolExecutor(self._workers(), "offcoder")
            return self._threads.submit(_pour, self._watched(job), made, self._threads)
        except RuntimeError:  # no new threads, as when a file is finished at interpreter exit
            future: Future[Iterable[T]] = Future()
            future.set_result(self._watched(job))
            return future

    def _adopt(self) -> None:
        """After a fork the threads are gone, so their jobs start again."""
        if self._process != os.getpid():
            self._process, self._threads, self._lock = os.getpid(), None, threading.Lock()
            for running in () if self._executor else self._running:
                self._start(running)

    def _collect(self) -> Iterator[T]:
        oldest = self._running[0]
        while (result := self._next_made(oldest)) is not _DONE:
            yield from oldest.fresh(result)
        rest = oldest.future.result()
        self._running.popleft()
        if self._executor:
            self._report(oldest.job.size)
        for result in rest:
            yield from oldest.fresh(result)

    def _next_made(self, running: _Running) -> Any:
        while True:
            self._adopt()
            with contextlib.suppress(Empty):
                return running.made.get(timeout=WAKE_SECONDS)

    def _report(self, size: int) -> None:
        if self._watcher and size:
            with self._lock:
                self._done += size
                self._watcher(BYTES, self._done, 0)

    def _watched(self, job: Job, threads: int = 1) -> Iterator[T]:
        """The job advances whenever a result is asked for, in any thread."""
        reported, context = 0, contextvars.copy_context()

        def watch(activity: str, done: int, total: int) -> None:
            nonlocal reported
            if self._closed:
                raise Stopped
            if activity == progress.CODING and (now := job.size * done // total) > reported:
                self._report(now - reported)
                reported = now

        def results() -> Iterator[T]:
            steps = _results_of(job)
            while (result := context.run(next, steps, _DONE)) is not _DONE:
                yield result  # type: ignore[misc]
            self._report(job.size - reported)

        context.run(progress.watch, watch)
        context.run(_threads.set, threads)
        return results()


def _pour(results: Iterator[T], made: SimpleQueue[Any], threads: "Executor") -> Iterator[T]:
    """Python's exit waits for this thread. So it then stops, and returns the results to come."""
    for result in results:
        made.put(result)
        try:
            threads.submit(int)
        except RuntimeError:
            break
    return results


def _pipeline_within_job(jobs: list[Job], memory_limit: int) -> Pipeline[Any]:
    """With as many threads as the job that asks, and its memory, may take."""
    threads = min(threads_for_one_job(), len(jobs)) if len(jobs) > 1 else 1
    each = max([1, *(job.memory for job in jobs)])
    if threads > 1 and threads * each > resources.SURELY_THERE:
        memory_limit = min(memory_limit, resources.available_memory())
    threads = min(threads, memory_limit // each)
    outer, total = progress.current_watcher(), sum(job.size for job in jobs)
    with progress.watching(outer and (lambda _, done, __: outer(progress.CODING, done, total))):
        return Pipeline(max(threads, 1))


def run_within_job(jobs: list[Job], memory_limit: int) -> Iterator[Any]:
    """The results of the pieces of one job."""
    return _pipeline_within_job(jobs, memory_limit).run(jobs)


class SideJob:
    """It borrows a thread from the `with` block, which may take as much memory as it does.

    If there is no room for both, it runs first.
    """

    def __init__(self, job: Job, memory_limit: int) -> None:
        self._job, self._pipeline = job, _pipeline_within_job([job, job], memory_limit)

    def __enter__(self) -> "SideJob":
        self._results = list(self._pipeline.feed(self._job))
        self._token = _side_job.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._pipeline.close()
        _side_job.reset(self._token)

    def is_done(self) -> bool:
        return bool(self._results) or self._pipeline.has_result()

    def result(self) -> Any:
        self._results += self._pipeline.drain()
        return self._results[0]


_side_job: contextvars.ContextVar[SideJob | None] = contextvars.ContextVar("side", default=None)


def borrowed_threads() -> int:
    """How many of `threads_for_one_job` a side job has just now."""
    return int((side_job := _side_job.get()) is not None and not side_job.is_done())
