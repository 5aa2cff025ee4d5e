"""Calling Python from a kernel, so that a user's code runs inside the same compiled conversions."""

import ctypes
import weakref
from typing import NamedTuple

import numpy as np

from offcoder.estimators.profile import Profile, most_classes
from offcoder.estimators.rule import Online
from offcoder.kernels.jit import Record, inline, record
from offcoder.kernels.machine import call

WEIGH = -1


class Line(NamedTuple):
    """The kernel's end: fill in `message`, then `ask`."""

    address: int
    message: Record


@inline
def ask(line: Line) -> bool:
    """Have the host answer, and tell whether it did. After one failure it is left alone."""
    if line.message.failed:
        return False
    line.message.failed = True
    call(line.address)
    return not line.message.failed


class Host:
    """Python's end of a `Line`."""

    def __init__(self) -> None:
        self.message = record(
            failed=np.bool_, n=np.int64, classes=np.int64, chosen=np.int64, value=np.float64
        )
        self._error: BaseException | None = None
        receive = weakref.WeakMethod(self._receive)
        self._function = ctypes.CFUNCTYPE(None)(lambda: receive()())  # type: ignore[misc]
        self.line = Line(ctypes.cast(self._function, ctypes.c_void_p).value or 0, self.message)

    def answer(self) -> None:
        raise NotImplementedError

    def _receive(self) -> None:
        try:
            self.answer()
            self.message.failed = False
        except BaseException as error:
            self._error = error

    def raise_errors(self) -> None:
        if self.message.failed:
            # Only an interrupt can strike outside the `try` above.
            raise self._error or KeyboardInterrupt


class PythonRule(NamedTuple):
    """A rule whose steps a `Weigher` takes. Its memory, if any, is one number of the host's."""

    line: Line
    counts: np.ndarray
    sizes: np.ndarray
    masses: np.ndarray

    def weigh(self, memory: np.ndarray, profile: Profile, masses: np.ndarray) -> float:
        message = self.line.message
        message.chosen, message.classes = WEIGH, len(masses)
        message.value = memory[0] if len(memory) else 0.0
        for j in range(len(masses)):
            self.counts[j], self.sizes[j] = profile.counts[j], profile.sizes[j]
        answered = ask(self.line)
        for j in range(len(masses)):
            masses[j] = self.masses[j] if answered else 0.0
        return message.value if answered else 1.0

    def learn(self, memory: np.ndarray, profile: Profile, chosen: int) -> None:
        if len(memory):
            self.line.message.chosen, self.line.message.value = chosen, memory[0]
            ask(self.line)
            memory[0] = self.line.message.value


class Weigher(Host):
    memory: tuple[float, ...] = ()

    def __init__(self, d: int, labelled: bool) -> None:
        super().__init__()
        room = most_classes(d, labelled)
        self._counts, self._sizes = np.zeros(room, np.int32), np.zeros(room, np.int32)
        self._masses = np.zeros(room)

    def online(self) -> Online:
        rule = PythonRule(self.line, self._counts, self._sizes, self._masses)
        return Online(rule, self.memory, (self,))

    def weigh(self, node: int, counts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, float]:
        """The masses and their unit."""
        raise NotImplementedError

    def learn(self, node: int, symbol: int) -> int:
        raise NotImplementedError

    def answer(self) -> None:
        _, _, classes, chosen, node = self.message.item()
        if chosen == WEIGH:
            masses, unit = self.weigh(int(node), self._counts[:classes], self._sizes[:classes])
            self._masses[:classes], self.message["value"] = masses, unit
        else:
            self.message["value"] = self.learn(int(node), chosen)
