"""Walking over the blocks of a file of archives without decoding them."""

import errno
import os
from collections.abc import Iterator
from typing import IO, Any

from offcoder.archive.format import NOT_AN_ARCHIVE, Frame, Item, Parser
from offcoder.errors import TruncatedError

CUT_SHORT = "the archive is cut short"
TRAILING = "there are bytes after the end of the archive"
PIECE_BYTES = 1 << 20


def is_seekable(file: Any) -> bool:
    return hasattr(file, "seekable") and bool(file.seekable())


class Walker:
    """Yields headers, frames and end marks. After a frame, `read` or `skip` its payload."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._ahead = file, b""
        self.can_seek = is_seekable(file)
        self.consumed = self.archive_start = 0
        self.parser = Parser()
        self.is_unfinished = False
        """Whether the file has ended in an open run."""

    def _some(self, most: int, waiting_for_all: bool = True) -> bytes:
        """Nothing only at the end of the file."""
        if self._ahead:
            part, self._ahead = self._ahead[:most], self._ahead[most:]
            return part
        read = self._file.read if waiting_for_all else getattr(self._file, "read1", self._file.read)
        if (part := read(most)) is None:
            raise BlockingIOError(errno.EAGAIN, "the input is in non-blocking mode and has run dry")
        return part

    def read(self, size: int) -> bytes:
        parts, missing = [], size
        while missing:
            if not (part := self._some(missing)):
                raise TruncatedError(CUT_SHORT)
            parts.append(part)
            missing -= len(part)
        self.consumed += size
        return b"".join(parts)

    def skip(self, size: int) -> None:
        if self.can_seek:  # the last byte is read, since seeking passes the end without a word
            self._file.seek(size - 1 - len(self._ahead), os.SEEK_CUR)
            self.consumed, self._ahead = self.consumed + size - 1, b""
            self.read(1)
        else:
            for start in range(0, size, PIECE_BYTES):
                self.read(min(PIECE_BYTES, size - start))

    def _is_at_end(self) -> bool:
        self._ahead = self._ahead or self._some(1)
        return not self._ahead

    def _has_more(self) -> bool:
        """Whether anything but zeros follows. A tape or `tar` pads an archive with those."""
        part = self._some(1)
        while part and not (rest := part.lstrip(b"\0")):
            self.consumed += len(part)
            part = self._some(4096, waiting_for_all=False)
        if part:
            self.consumed, self._ahead = self.consumed + len(part) - len(rest), rest + self._ahead
        return bool(part)

    def walk(self, frame: Frame | None = None) -> Iterator[Item]:
        """From the start of the file, or from `frame`, at whose payload the file stands."""
        if frame:
            yield frame
        else:
            self._ahead = self._some(1)
            if not self._ahead:
                raise TruncatedError(f"the input is empty, and so {NOT_AN_ARCHIVE}")
        self.parser = Parser(after=frame)
        while True:
            while not self.parser.ended:
                if self.parser.piece and self.parser.piece.is_in_open_run and self._is_at_end():
                    self.is_unfinished = True
                    return
                yield self.parser.next(self.read)
            if not self._has_more():
                return
            self.parser, self.archive_start = Parser(foreign=TRAILING), self.consumed

    def survey(self, frame: Frame | None = None) -> Iterator[Item]:
        """As `walk`, and each payload is skipped when the next item is asked for."""
        for item in self.walk(frame):
            yield item
            if isinstance(item, Frame):
                self.skip(item.payload_size)
