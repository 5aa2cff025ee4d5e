"""Processes that compile, one for each thread that waits, up to the cores there are.

Numba compiles one function at a time, and reads its settings once for a whole process. In processes
of their own, kernels compile side by side, whatever the caller has set for its own use of Numba.
"""

import atexit
import contextlib
import functools
import importlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Any

from offcoder.errors import OffcoderError
from offcoder.kernels.program import Part
from offcoder.kernels.target import Target
from offcoder.system import forks, progress
from offcoder.system.resources import usable_cores

COMPILING = "compiling kernels; later runs load them from a cache"
MOST_WORKERS = 8
SERVING = "offcoder.kernels.compiler.serving"


class _Forked:
    """As `Popen`, for a Python that cannot start itself: one that is emulated, or embedded."""

    def __init__(self, environment: dict[str, str]) -> None:
        requests, replies = os.pipe(), os.pipe()
        self._number = os.fork()
        if not self._number:
            try:
                os.setsid()
                os.dup2(requests[0], 0)
                os.dup2(replies[1], 1)
                os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
                os.closerange(3, os.sysconf("SC_OPEN_MAX"))
                os.environ.clear()
                os.environ.update(environment)
                importlib.import_module(SERVING).serve()
            finally:
                os._exit(1)
        os.close(requests[0])
        os.close(replies[1])
        self.stdin, self.stdout = os.fdopen(requests[1], "wb", 0), os.fdopen(replies[0], "rb", 0)

    def kill(self) -> None:
        with contextlib.suppress(ChildProcessError):
            if os.waitpid(self._number, os.WNOHANG) == (0, 0):
                os.kill(self._number, signal.SIGKILL)

    def wait(self) -> None:
        with contextlib.suppress(ChildProcessError):
            os.waitpid(self._number, 0)


def _started(environment: dict[str, str]) -> "subprocess.Popen[bytes] | _Forked":
    program = f"import sys; sys.path[:] = sys.argv[1:]; import {SERVING} as s; s.serve()"
    if sys.executable and not getattr(sys, "frozen", False):
        try:
            return subprocess.Popen(
                [sys.executable, "-P", "-c", program, *map(str, sys.path)],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=environment,
                start_new_session=True,  # Ctrl-C is for the caller to answer
            )
        except OSError:
            if not hasattr(os, "fork"):
                raise
    return _Forked(environment)


class _Worker:
    def __init__(self, target: Target) -> None:
        environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")} | {
            # Numba would optimize each step, and again in each of its callers. We do so once.
            "NUMBA_OPT": "0",
            "NUMBA_DISABLE_JIT": "0",
            "NUMBA_BOUNDSCHECK": str(int(target.checks_bounds)),
            "OPENBLAS_NUM_THREADS": "1",
        }
        with forks.postponed:
            self._process: Any = _started(environment)

    def ask(self, request: object) -> tuple[bytes | None, str]:
        unsent = memoryview(pickle.dumps(request))
        while unsent:
            unsent = unsent[self._process.stdin.write(unsent) :]
        with open(self._process.stdout.fileno(), "rb", closefd=False) as replies:
            reply: tuple[bytes | None, str] = pickle.load(replies)
        return reply

    def stop(self) -> None:
        with self._process.stdin, self._process.stdout:
            self._process.kill()
            self._process.wait()


class _Pool:
    def __init__(self) -> None:
        self._free = threading.Semaphore(min(usable_cores(), MOST_WORKERS))
        self._idle: list[_Worker] = []
        self.alive: set[_Worker] = set()

    @contextlib.contextmanager
    def worker(self, target: Target) -> Iterator[_Worker]:
        with self._free:
            try:
                worker = self._idle.pop()
            except IndexError:
                self.alive.add(worker := _Worker(target))
            try:
                yield worker
            except BaseException:
                worker.stop()
                self.alive.discard(worker)
                raise
            self._idle.append(worker)


_pools = [_Pool()]
"""The last is this process's. Those before it came with a fork, and are its parent's to stop."""
forks.in_child(lambda: _pools.append(_Pool()))


@atexit.register
def _stop_all() -> None:
    for worker in list(_pools[-1].alive):
        worker.stop()


@functools.cache
def _announce() -> None:
    progress.log.info(COMPILING)


def compiled(kernel: Part, target: Target, symbol: str) -> tuple[bytes, str]:
    """The result's format and the object file, and the digest of the compiler that made them."""
    _announce()
    # Each idle worker may have ended meanwhile.
    for _ in range(MOST_WORKERS + 1):
        try:
            with _pools[-1].worker(target) as worker:
                code, remark = worker.ask((kernel, target, symbol))
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            cause = error
            continue
        if code is None:
            raise OffcoderError(f"a kernel does not compile: {remark}")
        return code, remark
    raise OffcoderError(f"cannot run {sys.executable!r} to compile a kernel: {cause}")
