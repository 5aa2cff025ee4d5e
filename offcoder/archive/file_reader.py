"""Reading an archive as a seekable file."""

import bisect
import contextlib
import io
import os
from collections.abc import Generator, Iterator
from operator import itemgetter
from typing import IO, NamedTuple

from offcoder.archive.decoding import Decoding
from offcoder.archive.file_base import ArchiveFile
from offcoder.archive.format import BETWEEN_ARCHIVES, Place
from offcoder.archive.limits import check_fits_in_memory
from offcoder.archive.reading import joined
from offcoder.archive.stretches import FIRST_ENDS
from offcoder.archive.walking import Walker, is_seekable
from offcoder.buffers import Buffer, byte_view
from offcoder.errors import OffcoderError
from offcoder.system import locks


class _Entry(NamedTuple):
    """A place where decoding can start: before a block, or before a run."""

    start: int
    """In the contents."""
    position: int
    """In the file."""
    place: Place


class FileReader(ArchiveFile, io.RawIOBase):
    mode = "rb"

    def __init__(self, file: IO[bytes], owned: bool, decoding: Decoding) -> None:
        self._file, self._owned, self._decoding = file, owned, decoding
        self._origin = file.tell() if self.seekable() else 0
        self._index = [_Entry(0, self._origin, BETWEEN_ARCHIVES)]
        self._frontier = self._index[0]
        """After the last block that has been indexed."""
        self._blocks: Generator[bytes, None, None] | None = None
        self._position = 0
        self._held = [(0, b"")]
        """The stretches of the latest block so far, with their starts, for seeking back."""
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
            check_fits_in_memory(self._frontier.start - self._position, self._decoding.limits)
            if not self._blocks:  # a reader that follows a log surveys it only once
                with self._looking_at(self._origin):
                    self._decoding.survey(self._file)
        return joined(iter(lambda: self._take(None), b""), self._decoding.limits)

    def _take(self, size: int | None) -> memoryview:
        start, contents = self._held_stretch() or self._next_stretch()
        part = memoryview(contents)[self._position - start :][:size]
        self._position += len(part)
        return part

    def _held_stretch(self) -> tuple[int, bytes] | None:
        start, contents = self._held[-1]
        if self._position < start:  # after a seek back
            after = bisect.bisect(self._held, self._position, key=itemgetter(0))
            start, contents = self._held[max(after - 1, 0)]
        return (start, contents) if 0 <= self._position - start < len(contents) else None

    def _next_stretch(self) -> tuple[int, bytes]:
        if self._failure:
            raise self._failure
        start = self._held[-1][0] + len(self._held[-1][1])
        try:
            if self._blocks is None or not self._leads_to_the_position(start):
                self._held = [(start := self._restart(), b"")]
            while self._blocks and (contents := next(self._blocks, b"")):
                self._hold(start, contents)
                if (start := start + len(contents)) > self._position:
                    break
        except BaseException as error:  # a spent generator would pass for the end of the data
            self._stop()
            self._failure = None if self.seekable() else error
            raise
        return self._held[-1]

    def _hold(self, start: int, contents: bytes) -> None:
        may_go_on = len(self._held[-1][1]) >= FIRST_ENDS[0] and self.seekable()
        if may_go_on and self._find(start).start < start:
            self._held.append((start, contents))
        else:
            self._held = [(start, contents)]

    def _leads_to_the_position(self, start: int) -> bool:
        """Whether to decode on from `start`. Within a run there is no shorter way."""
        if self._position <= start:
            return self._position == start
        return self._find(self._position).start <= start

    def _restart(self) -> int:
        """Start decoding at the block that holds the position, and return where that begins."""
        self._stop()
        entry = self._find(self._position) if self._position else self._index[0]
        if self.seekable():
            self._file.seek(entry.position)
        self._blocks = self._decoding.read_file(self._file, entry.place, first_alone=True)
        return entry.start

    def _stop(self) -> None:
        if self._blocks:
            self._blocks.close()
        self._blocks = None

    @contextlib.contextmanager
    def _looking_at(self, position: int) -> Iterator[None]:
        """The decoder reads the same file, and finds it where it left it."""
        decoders_position = self._file.tell()
        self._file.seek(position)
        try:
            yield
        finally:
            self._file.seek(decoders_position)

    def _find(self, target: float) -> _Entry:
        """The last entry up to `target`. The file is indexed as far as that needs."""
        if target >= self._frontier.start:
            with self._looking_at(self._frontier.position):
                self._index_up_to(target)
        return self._index[bisect.bisect(self._index, target, key=lambda entry: entry.start) - 1]

    def _index_up_to(self, target: float) -> None:
        start, origin, place = self._frontier
        for item in Walker(self._file, place, lambda: locks.has_writer(self._file)).survey():
            if item.block:
                if item.block.run_start in (None, item.block.offset):
                    self._index.append(_Entry(start, origin + item.start, item.before))
                start += item.block.length
                self._frontier = _Entry(start, origin + item.stop, item.after)
                if target < start:
                    return

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence not in (os.SEEK_SET, os.SEEK_CUR, os.SEEK_END):
            raise ValueError(f"invalid value for whence: {whence}")
        if whence == os.SEEK_END:
            self._find(float("inf"))
        if target := max(offset + (0, self._position, self._frontier.start)[whence], 0):
            self._find(target)
        self._position = min(target, self._frontier.start)
        return self._position

    def close(self) -> None:
        if not self.closed:
            self._stop()
            super().close()
            if self._owned:
                self._file.close()
