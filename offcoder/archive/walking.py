"""Walking over the blocks of a file of archives without decoding them."""

import os
from collections.abc import Iterator
from typing import IO

from offcoder.archive import format as container
from offcoder.archive.format import Frame, Settings
from offcoder.errors import TruncatedError

CUT_SHORT = "the archive is cut short"
TRAILING = "there are bytes after the end of the archive"
SKIP_BYTES = 1 << 20


class Walker:
    """Yields headers and frames. After a frame, `read` or `skip` its payload."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._peeked = file, b""
        self.consumed = self.archive_start = 0

    def read(self, size: int) -> bytes:
        parts, self._peeked = [self._peeked] if self._peeked else [], b""
        missing = size - len(parts)
        while missing:
            if not (part := self._file.read(missing)):
                raise TruncatedError(CUT_SHORT)
            parts.append(part)
            missing -= len(part)
        self.consumed += size
        return b"".join(parts)

    def skip(self, size: int) -> None:
        if self._file.seekable():
            self._file.seek(size, os.SEEK_CUR)
            self.consumed += size
        else:
            for start in range(0, size, SKIP_BYTES):
                self.read(min(SKIP_BYTES, size - start))

    def _has_more(self) -> bool:
        self._peeked = self._file.read(1)
        return bool(self._peeked)

    def walk(self, frame: Frame | None = None) -> Iterator[Settings | Frame]:
        """From the start of the file, or from `frame`, at whose payload the file stands."""
        if frame:
            yield frame
            yield from self._frames(frame.settings, frame.offset + frame.length)
        elif self._has_more():
            yield from self._archive(container.NOT_AN_ARCHIVE)
        else:
            raise TruncatedError(f"the input is empty, and so {container.NOT_AN_ARCHIVE}")
        while self._has_more():
            yield from self._archive(TRAILING)

    def _archive(self, foreign: str) -> Iterator[Settings | Frame]:
        self.archive_start = self.consumed
        yield (settings := container.read_header(self.read, foreign))
        yield from self._frames(settings, 0)

    def _frames(self, settings: Settings, offset: int) -> Iterator[Frame]:
        while frame := container.read_frame(self.read, settings, offset):
            yield frame
            offset += frame.length
