"""Any file object as an output: a pipe, a socket, memory. Each byte is written exactly once."""

import contextlib
import errno
import io
from itertools import chain
from typing import Any

from offcoder.archive.framing import Frame, State
from offcoder.archive.recovery import SoundPart
from offcoder.archive.walking import is_seekable
from offcoder.errors import OffcoderError

UNANSWERED = -1


class StreamOutput:
    can_seal = False

    def __init__(self, file: Any, mode: str, is_owned: bool) -> None:
        self.file, self._is_owned, self._origin = file, is_owned, _position(file)
        self._is_appending = mode == "a" and is_seekable(file) and bool(self._origin)
        self.earlier = SoundPart(has_contents=self._is_appending)
        self._attempt: tuple[Frame | None, list[int | None]] = None, []
        """The latest frame, and the count that each call of the file's `write` returned."""
        self._has_promised = False

    def recover(self) -> State:
        return State()

    def append(self, frame: Frame) -> bool:
        """After an interrupt this can be called again."""
        if self._attempt[0] is not frame:
            self._attempt = frame, []
        counts = self._attempt[1]
        while (done := self._done(frame, counts)) < len(frame.data):
            # One call that runs no Python of ours, so that no interrupt can come between the
            # file's answer and its note.
            counts.extend(chain([UNANSWERED], map(self.file.write, [frame.data[done:]])))
            if counts[-1] is None and isinstance(self.file, io.RawIOBase):
                raise BlockingIOError(
                    errno.EAGAIN, "the output is in non-blocking mode and is full"
                )
        return True

    def _done(self, frame: Frame, counts: list[int | None]) -> int:
        if counts and counts[-1] == UNANSWERED and type(self.file) is not io.FileIO:
            # The file was interrupted. The system's own write then takes nothing, but another may.
            position = _position(self.file)
            if position is None or self._origin is None:
                raise OffcoderError("a write was interrupted, and it is not known how far it came")
            counts[:] = [position - self._origin - frame.before.size]
        if None in counts and not isinstance(self.file, io.RawIOBase):
            return len(frame.data)  # a file that gives no count takes everything
        return sum(count for count in counts if count and count > 0)

    def flush(self) -> None:
        if hasattr(self.file, "flush"):
            self.file.flush()
        self._has_promised = True

    def give_up(self) -> None:
        """Take back an append, where the file can, and no flush has promised any of it."""
        if self._is_appending and not self._has_promised:
            with contextlib.suppress(AttributeError, OSError):
                self.file.seek(self._origin)
                self.file.truncate()

    def close(self, last: State | None = None, has_contents: bool = False) -> None:
        if self._is_owned:
            self.file.close()

    def leave_to_the_parent(self) -> None:
        """An owned file has no buffer, which a child would empty a second time."""


def _position(file: Any) -> int | None:
    try:
        return int(file.tell())
    except (AttributeError, OSError):
        return None
