"""Reading an archive as a seekable file."""

import bisect
import contextlib
import io
import os
from collections.abc import Generator
from typing import IO, NamedTuple

from offcoder.archive.decoding import Decoding
from offcoder.archive.format import Frame
from offcoder.archive.limits import check_fits_in_memory
from offcoder.archive.plain_file import ArchiveFile
from offcoder.archive.reading import joined
from offcoder.archive.walking import Walker, is_seekable
from offcoder.buffers import Buffer, byte_view
from offcoder.errors import OffcoderError


class _Place(NamedTuple):
    start: int
    """Where the block's contents begin."""
    payload: int
    """Where its payload begins in the file."""
    frame: Frame


def _first_needed(place: _Place) -> int:
    """A piece depends on those before it in its run."""
    frame = place.frame
    return place.start - (0 if frame.run_start is None else frame.offset - frame.run_start)


class FileReader(ArchiveFile, io.RawIOBase):
    mode = "rb"

    def __init__(self, file: IO[bytes], owned: bool, decoding: Decoding) -> None:
        self._file, self._owned, self._decoding = file, owned, decoding
        self._origin = file.tell() if self.seekable() else 0
        self._index: list[_Place] = []
        self._size: int | None = None
        self._blocks: Generator[bytes, None, None] | None = None
        self._block, self._block_start, self._position = memoryview(b""), 0, 0
        self._failure: BaseException | None = None

    def seekable(self) -> bool:
        self._check_open()
        return is_seekable(self._file)

    def tell(self) -> int:
        self._check_open()
        return self._position

    def readinto(self, buffer: Buffer) -> int:
        view = byte_view(buffer)
        part = self._take(len(view))
        view[: len(part)] = part
        return len(part)

    def readall(self) -> bytes:
        if self.seekable():
            with contextlib.suppress(OffcoderError):  # raised again after the blocks before it
                self._find(self._position + self._decoding.limits.memory)
            check_fits_in_memory(self._indexed() - self._position, self._decoding.limits)
            self._stop()
            self._file.seek(self._origin)
            self._decoding.survey(self._file)
        return joined(iter(lambda: self._take(None), b""), self._decoding.limits)

    def _take(self, size: int | None) -> memoryview:
        if not 0 <= self._position - self._block_start < len(self._block):
            self._load_block()
        part = self._block[self._position - self._block_start :][:size]
        self._position += len(part)
        return part

    def _load_block(self) -> None:
        if self._failure:
            raise self._failure
        start = self._block_start + len(self._block)
        try:
            if self._blocks is None or not self._leads_to_the_position(start):
                start = self._restart()
            contents = next(self._blocks, b"") if self._blocks else b""
            while contents and start + len(contents) <= self._position and self._blocks:
                start, contents = start + len(contents), next(self._blocks, b"")
        except BaseException as error:  # a spent generator would pass for the end of the data
            self._stop()
            self._failure = None if self.seekable() else error
            raise
        self._block, self._block_start = memoryview(contents), start

    def _leads_to_the_position(self, start: int) -> bool:
        """Whether to decode on from `start`. Within a run there is no shorter way."""
        if self._position <= start:
            return self._position == start
        place = self._find(self._position)
        return place is not None and _first_needed(place) <= start

    def _restart(self) -> int:
        """Start decoding at the block that holds the position, and return where that begins."""
        self._stop()
        start, frame = 0, None
        if self._position:
            if not (place := self._find(self._position)):
                return self._position
            start, payload, frame = self._find(_first_needed(place)) or place
            self._file.seek(payload)
        elif self.seekable():
            self._file.seek(self._origin)
        self._blocks = self._decoding.read_file(self._file, frame, first_alone=True)
        return start

    def _stop(self) -> None:
        if self._blocks:
            self._blocks.close()
        self._blocks = None

    def _indexed(self) -> int:
        return self._index[-1].start + self._index[-1].frame.length if self._index else 0

    def _find(self, position: float) -> _Place | None:
        """The block that holds `position`. Frames are read as far as needed, and remembered."""
        if position >= self._indexed() and self._size is None:
            decoders_place = self._file.tell()
            try:
                self._index_up_to(position)
            finally:
                self._file.seek(decoders_place)
        if position >= self._indexed():
            return None
        return self._index[bisect.bisect(self._index, position, key=lambda p: p.start) - 1]

    def _index_up_to(self, position: float) -> None:
        last = self._index[-1] if self._index else None
        self._file.seek(start := last.payload if last else self._origin)
        walker = Walker(self._file)
        for item in walker.survey(last.frame if last else None):
            if isinstance(item, Frame) and not (last and item is last.frame):
                self._index.append(_Place(self._indexed(), start + walker.consumed, item))
                if position < self._indexed():
                    return
        self._size = self._indexed()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence not in (os.SEEK_SET, os.SEEK_CUR, os.SEEK_END):
            raise ValueError(f"invalid value for whence: {whence}")
        if whence == os.SEEK_END:
            self._find(float("inf"))
        target = max(offset + (0, self._position, self._indexed())[whence], 0)
        self._position = target if not target or self._find(target) else self._indexed()
        return self._position

    def close(self) -> None:
        if not self.closed:
            self._stop()
            super().close()
            if self._owned:
                self._file.close()
