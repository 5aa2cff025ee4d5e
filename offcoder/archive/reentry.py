"""One call at a time on a writer, whether the others come from threads or from a signal handler."""

import sys
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from types import FrameType


class ReentrantQueue:
    """A handler that logs a line can strike in the middle of a write. Its call then waits in a
    queue, and the call that it interrupted makes it.
    """

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._waiting: deque[Callable[[], None]] = deque()
        self._frame: int | None = None

    def _is_taken_by_a_caller(self) -> bool:
        """The stack is asked, since an interrupt can keep any flag from being cleared."""
        frame: FrameType | None = sys._getframe(1)
        while frame:
            if id(frame) == self._frame and frame.f_code is ReentrantQueue._serve.__code__:
                return True
            frame = frame.f_back
        return False

    def call(self, call: Callable[..., None], *views: memoryview) -> None:
        with self.lock:
            if self._frame and self._is_taken_by_a_caller():
                copies = (memoryview(bytes(view)) for view in views)
                self._waiting.append(partial(call, *copies))
                return
            self._serve(call, *views)
            while self._waiting:
                self._serve(lambda: None)

    def _serve(self, call: Callable[..., None], *views: memoryview) -> None:
        self._frame = id(sys._getframe())
        while self._waiting:  # any that an interrupt has left behind
            self._waiting.popleft()()
        call(*views)
        self._frame = None
