"""Calling Python from a kernel."""

import ctypes
import weakref
from typing import NamedTuple

import numpy as np

from offcoder.kernels.jit import inline
from offcoder.kernels.machine import call
from offcoder.kernels.memory import Record, record


class Callback(NamedTuple):
    """The kernel's end: fill in `message`, then `ask`."""

    address: int
    message: Record


@inline
def ask(callback: Callback) -> bool:
    """Have the responder answer, and tell whether it did. After one failure it is left alone."""
    if callback.message.failed:
        return False
    callback.message.failed = True
    call(callback.address)
    return not callback.message.failed


class Responder:
    """Python's end of a `Callback`."""

    def __init__(self, message: np.dtype) -> None:
        """`message` is a record type with the field `failed`."""
        self.message = record(message)
        self._error: BaseException | None = None
        receive = weakref.WeakMethod(self._receive)
        self._function = ctypes.CFUNCTYPE(None)(lambda: receive()())  # type: ignore[misc]
        self.callback = Callback(
            ctypes.cast(self._function, ctypes.c_void_p).value or 0, self.message
        )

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
