"""Writing the parts of an archive to a file, each byte exactly once."""

import errno
import io
from itertools import chain
from typing import IO

from offcoder.archive.appending import Claim
from offcoder.archive.assembling import Part
from offcoder.archive.format import RUN
from offcoder.errors import OffcoderError

UNANSWERED = -1


class Sink:
    """An interrupted `write` can be called again with the same part."""

    def __init__(self, file: IO[bytes], claim: Claim | None) -> None:
        self._file, self._claim = file, claim
        self._origin = self._position()
        self._latest: tuple[Part | None, int] = None, 0
        """The part being written, and the bytes before it."""
        self._whole: Part | None = None
        self._open_run: int | None = None

    def _position(self) -> int | None:
        if self._claim:
            return self._claim.size()
        try:
            return self._file.tell()
        except (AttributeError, OSError):
            return None

    def write(self, part: Part) -> None:
        latest, before = self._latest
        if part is not latest:
            before += len(latest.coded or b"") if latest else 0
            self._latest = part, before
        coded = part.coded or b""
        while (done := self._done(part, before)) < len(coded):
            if self._claim:
                self._claim.check_size(before + done)
            # One call that runs no Python of ours, so that no interrupt can come between the
            # file's answer and its record.
            part.written.extend(chain([UNANSWERED], map(self._file.write, [coded[done:]])))
            if part.written[-1] is None and isinstance(self._file, io.RawIOBase):
                raise BlockingIOError(
                    errno.EAGAIN, "the output is in non-blocking mode and is full"
                )
        if self._claim:
            self._note_runs(part, before, self._claim)
        self._whole = part

    def _note_runs(self, part: Part, before: int, claim: Claim) -> None:
        """Once a run has ended, an archive that stops inside it is cut short."""
        if self._open_run is not None and part.follows_run and self._open_run < before:
            claim.overwrite(self._open_run, RUN)
            self._open_run = None
        if part.marker is not None:
            self._open_run = before + part.marker

    @property
    def can_close_runs(self) -> bool:
        return bool(self._claim and self._claim.can_overwrite)

    def has_written(self, part: Part) -> bool:
        return self._whole is part

    def _done(self, part: Part, before: int) -> int:
        if (
            part.written
            and part.written[-1] == UNANSWERED
            and not isinstance(self._file, io.FileIO)
        ):
            # The file was interrupted. The system's own write then takes nothing, but another may.
            position = self._position()
            if position is None or self._origin is None:
                raise OffcoderError("a write was interrupted, and it is not known how far it came")
            part.written = [position - self._origin - before]
        if None in part.written and not isinstance(self._file, io.RawIOBase):
            return len(part.coded or b"")  # a file that gives no count takes everything
        return sum(count for count in part.written if count and count > 0)
