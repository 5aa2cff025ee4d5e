"""Processes that compile, one for each thread that waits, up to the cores there are.

Numba compiles one function at a time, and reads its settings once for a whole process. In processes
of their own, kernels compile side by side, whatever the caller has set for its own use of Numba.
"""

import atexit
import contextlib
import functools
import os
import pickle
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from offcoder.errors import OffcoderError
from offcoder.kernels.launching import start_worker
from offcoder.kernels.target import Target, checks_bounds
from offcoder.system import forks, progress
from offcoder.system.resources import usable_cores

if TYPE_CHECKING:
    from offcoder.kernels.program import Node

COMPILING = "compiling kernels; later runs load them from a cache"
MOST_WORKERS = 8
REPLY = b"\0a reply follows\n"
"""Anything else in a worker's output is what Python, a library or LLVM had to say."""


class _Worker:
    def __init__(self) -> None:
        environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")} | {
            # Numba would optimize each step, and again in each of its callers. We do so once.
            "NUMBA_OPT": "0",
            "NUMBA_DISABLE_JIT": "0",
            "NUMBA_BOUNDSCHECK": str(int(checks_bounds())),
            "OPENBLAS_NUM_THREADS": "1",
        }
        with forks.postponed:
            self._process: Any = start_worker(environment)

    def ask(self, request: object) -> tuple[bytes | None, str]:
        unsent, said = memoryview(pickle.dumps(request)), b""
        with contextlib.suppress(OSError):  # it has ended, and may have said why
            while unsent:
                unsent = unsent[self._process.stdin.write(unsent) :]
        with open(self._process.stdout.fileno(), "rb", closefd=False) as replies:
            for line in replies:
                if line.endswith(REPLY):
                    reply: tuple[bytes | None, str] = pickle.load(replies)
                    return reply
                said = line.strip() or said
        raise EOFError(said.decode(errors="replace") or "it ended without a word")

    def kill(self) -> None:
        self._process.kill()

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
    def worker(self) -> Iterator[_Worker]:
        with self._free:
            try:
                worker = self._idle.pop()
            except IndexError:
                self.alive.add(worker := _Worker())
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
    """A later step of the exit may still need a kernel. Its worker ends with its input."""
    _pools.append(_Pool())
    for worker in list(_pools[-2].alive):
        worker.kill()
    for worker in list(_pools[-2].alive):
        worker.stop()


def start_early() -> None:
    """Two workers load Numba while the caller is still loading the rest."""
    with contextlib.ExitStack() as stack, contextlib.suppress(OffcoderError):
        for _ in range(min(usable_cores(), 2)):
            stack.enter_context(_pools[-1].worker())


@functools.cache
def _announce() -> None:
    progress.log.info(COMPILING)


def compiled(
    kernel: "Node", target: Target, symbol: str, form: str = "object"
) -> tuple[bytes, str]:
    """The result's format and the object file, and the digest of the compiler that made them."""
    _announce()
    # Each idle worker may have ended meanwhile.
    for _ in range(MOST_WORKERS + 1):
        try:
            with _pools[-1].worker() as worker:
                code, remark = worker.ask((kernel, target, symbol, form))
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            cause = error
            continue
        if code is None:
            raise OffcoderError(f"a kernel does not compile: {remark}")
        return code, remark
    raise OffcoderError(f"the process that compiles kernels failed: {cause}")
