"""An executor that runs blocks and comparisons on a Dask cluster."""

import threading
import time
import weakref
from collections.abc import Callable, Iterable
from concurrent import futures
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from offcoder.errors import MissingExtraError, OffcoderError
from offcoder.plugins import Sources, definitions_of
from offcoder.registry import privately

try:
    import distributed
except ImportError as error:
    raise MissingExtraError.of("dask", "a cluster") from error

WAIT_SECONDS = 30
"""How long a scheduler may stay silent, or a cluster be without workers."""
ATTEMPTS = 4
POLL_SECONDS = 0.5
MOST_IN_FLIGHT = 256


class _Job:
    """A call as one opaque value, which Dask can scatter instead of putting it in a graph.

    It carries its client's plugin files, whose definitions no other client's job sees.
    """

    def __init__(self, call: Callable[[], Any], sources: Sources) -> None:
        self.call, self.sources = call, sources

    def run(self) -> tuple[Any, OffcoderError | None]:
        try:
            with privately(definitions_of(self.sources)):
                return self.call(), None
        except OffcoderError as error:  # an answer, not a failure for the worker to log
            return None, error


class DaskExecutor(ThreadPoolExecutor):
    """Each local thread sees one job through the cluster, and sends it again if it is lost."""

    def __init__(
        self, address: str, plugins: Iterable[str] = (), wait: float = WAIT_SECONDS
    ) -> None:
        super().__init__(MOST_IN_FLIGHT, "offcoder-dask")
        self._address, self._wait = address, wait
        self._is_cancelled, self._jobs = threading.Event(), weakref.WeakSet[Future[Any]]()
        self._sources = tuple((Path(path).name, Path(path).read_bytes()) for path in plugins)
        try:
            self._client = distributed.Client(address, timeout=wait, set_as_default=False)
        except (OSError, ValueError) as error:
            raise OffcoderError(f"no scheduler at {address}: {error}") from error
        try:
            self.threads = min(self._await_workers(), MOST_IN_FLIGHT - 1)
        except BaseException:
            self._client.close()
            raise

    def _await_workers(self) -> int:
        deadline = time.monotonic() + self._wait
        while not (threads := sum(self._client.nthreads().values())):
            if time.monotonic() > deadline:
                raise OffcoderError(
                    f"the cluster at {self._address} had no workers for {self._wait:g} seconds"
                )
            time.sleep(POLL_SECONDS)
        return threads

    def submit(self, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Future[Any]:
        job = _Job(partial(function, *args, **keywords), self._sources)
        self._jobs.add(future := super().submit(self._run_with_retries, job))
        return future

    def _run_with_retries(self, job: _Job) -> Any:
        for _ in range(ATTEMPTS):
            try:
                result, error = self._attempt(job)
            except (CancelledError, distributed.KilledWorker, OSError, RuntimeError) as lost:
                cause = lost
                continue
            if error:
                raise error
            return result
        raise OffcoderError(f"the cluster at {self._address} keeps losing a job: {cause!r}")

    def _attempt(self, job: _Job) -> tuple[Any, OffcoderError | None]:
        self._await_workers()
        data = self._client.scatter(job, hash=False, direct=False)
        task = self._client.submit(_Job.run, data, pure=False)
        while not self._is_cancelled.is_set():
            try:
                return task.result(timeout=POLL_SECONDS)
            except TimeoutError:
                self._await_workers()
        return None, OffcoderError("the job was cancelled")

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait, cancel_futures=cancel_futures)
        self._is_cancelled.set()
        # Dask prints a traceback for each call that is under way when its client closes.
        futures.wait([job for job in self._jobs if job.running()], 6 * POLL_SECONDS)
        self._client.close()
