"""Walking over the items of a file of archives without decoding them, also while it grows."""

import errno
import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from offcoder.archive.format import BETWEEN_ARCHIVES, NOT_AN_ARCHIVE, BlockHeader, Place, read_item
from offcoder.buffers import Buffer
from offcoder.codecs.base import HEAD_BYTES
from offcoder.errors import TruncatedError
from offcoder.varint import Cursor

CUT_SHORT = "the archive is cut short"
TRAILING = "there are bytes after the end of the archive"
READ_AHEAD, SKIPPED_AT_ONCE = 1 << 14, 1 << 20

Admit = Callable[[BlockHeader, bytes], object]
"""Sees a block and the head of its payload before the rest is read, and may refuse it."""


def is_seekable(file: Any) -> bool:
    return hasattr(file, "seekable") and bool(file.seekable())


class Item(NamedTuple):
    """An archive's header, a block or a mark."""

    start: int
    stop: int
    """Both count from where the walker began."""
    before: Place
    after: Place
    block: BlockHeader | None
    payload: Buffer


class Walker:
    def __init__(
        self,
        file: Any,
        place: Place = BETWEEN_ARCHIVES,
        is_growing: Callable[[], bool] | None = None,
    ) -> None:
        """`file` may also be bytes. It stands at an item, with `place` before that.

        While `is_growing`, the input may stop anywhere, and that is only the end for now.
        """
        self._file: Any = None if type(file) is bytes else file
        self._cursor = Cursor(file if self._file is None else b"")
        self._is_growing, self._passed = is_growing, 0
        self.place, self.can_seek = place, self._file is None or is_seekable(file)
        self.has_met_abandoned = False
        """Whether an archive has stopped in an open run, and its writer is gone."""

    @property
    def position(self) -> int:
        return self._passed + self._cursor.position

    def unread(self) -> bytes:
        """What was read ahead."""
        return self._cursor.data[self._cursor.position :]

    def survey(self, admit: Admit | None = None) -> Iterator[Item]:
        """The items that are there now, without their payloads."""
        return iter(self.walk(admit, skips=True).__next__, None)  # type: ignore[arg-type]

    def walk(self, admit: Admit | None = None, skips: bool = False) -> Iterator[Item | None]:
        """Each whole item, and None whenever the input has run out. It never stops by itself."""
        while True:
            if self.place.method is None and self.position:
                yield from self._pass_padding()
            cursor, start, before = self._cursor, self.position, self.place
            try:
                block, after = read_item(cursor, before, TRAILING if start else NOT_AN_ARCHIVE)
            except TruncatedError:
                cursor.position = start - self._passed
                may_end = before.is_open and not self._ready()
                yield from self._gather(self._ready() + 1, may_end)
                continue
            self.has_met_abandoned |= before.is_open and after.method is None
            payload: Buffer = b""
            if block:
                size = block.payload_size
                if admit:
                    yield from self._gather(min(size, HEAD_BYTES))
                    admit(block, self._cursor.peek(min(size, HEAD_BYTES)))
                if size > self._ready():
                    yield from self._skip_most(size) if skips else self._gather(size)
                    size = 1 if skips else size
                cursor = self._cursor
                payload = memoryview(cursor.data)[cursor.position : cursor.position + size]
                cursor.position += size
            self.place = after
            yield Item(start, self.position, before, after, block, payload)

    def _ready(self) -> int:
        return len(self._cursor.data) - self._cursor.position

    def _pass_padding(self) -> Iterator[None]:
        """A tape or `tar` pads an archive with zeros."""
        while True:
            yield from self._gather(1, may_end=True)
            if self._cursor.peek(1) != b"\0":
                return
            ahead = self._cursor.peek(READ_AHEAD)
            self._cursor.position += len(ahead) - len(ahead.lstrip(b"\0"))

    def _skip_most(self, size: int) -> Iterator[None]:
        """The last byte is left to read, since seeking passes the end without a word."""
        stop = self.position + size - 1
        while (left := stop - self.position - self._ready()) > 0:
            self._passed, self._cursor = stop - left, Cursor(b"")
            if self._file is not None and self.can_seek:
                self._file.seek(left, os.SEEK_CUR)
                self._passed = stop
            else:
                yield from self._gather(min(left, SKIPPED_AT_ONCE))
        self._cursor.position = stop - self._passed
        yield from self._gather(1)

    def _gather(self, size: int, may_end: bool = False) -> Iterator[None]:
        """Have `size` bytes ready."""
        if (missing := size - self._ready()) <= 0:
            return
        parts = [self.unread()]
        while missing > 0:
            part = self._read(missing)
            if not part and not self._may_pause(may_end):
                part = (
                    self._read(missing) if self._is_growing else b""
                )  # written just before closing
                if not part:
                    is_empty = missing == size and not (self.position or self.place.method)
                    self._end(may_end, is_empty)
            if part:
                parts.append(part)
                missing -= len(part)
            else:
                yield None
        self._passed, self._cursor = self.position, Cursor(b"".join(parts))

    def _may_pause(self, may_end: bool) -> bool:
        is_closed = may_end and self.place.method is None
        return is_closed or bool(self._is_growing and self._is_growing())

    def _end(self, may_end: bool, is_empty: bool) -> None:
        if not may_end:
            raise TruncatedError(
                f"the input is empty, and so {NOT_AN_ARCHIVE}" if is_empty else CUT_SHORT
            )
        self.has_met_abandoned = True

    def _read(self, missing: int) -> bytes:
        """Nothing only at the end. It does not wait for more than is missing."""
        file = self._file
        if file is None:
            return b""
        if self.can_seek:
            part = file.read(max(missing, READ_AHEAD))
        elif missing < READ_AHEAD and hasattr(file, "read1"):
            part = file.read1(READ_AHEAD) or file.read(1)  # only `read` tells the end from a lull
        else:
            part = file.read(missing)
        if part is None:
            raise BlockingIOError(errno.EAGAIN, "the input is in non-blocking mode and has run dry")
        return bytes(part)
