"""Archives as file objects, as `lzma.open` gives them."""

import atexit
import bisect
import builtins
import io
import os
import weakref
from collections.abc import Generator
from typing import IO, Any, NamedTuple

from offcoder.archive.format import Frame
from offcoder.archive.reading import Decoding
from offcoder.archive.walking import Walker
from offcoder.archive.writing import Buffer, Compressor, byte_view

_unclosed: weakref.WeakSet[Any] = weakref.WeakSet()


@atexit.register
def _close_forgotten() -> None:
    """Finish archives while kernels can still be loaded. A finalizer would come too late."""
    for file in list(_unclosed):
        file.close()


# A forked child must not finish its parent's archives.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unclosed.clear)


class _Place(NamedTuple):
    start: int
    """Where the block's contents begin."""
    payload: int
    """Where its payload begins in the file."""
    frame: Frame


class _Reader(io.RawIOBase):
    mode = "rb"

    def __init__(self, file: IO[bytes], owned: bool, decoding: Decoding) -> None:
        self._file, self._owned, self._decoding = file, owned, decoding
        self._origin = file.tell() if self.seekable() else 0
        self._index: list[_Place] = []
        self._size: int | None = None
        self._blocks: Generator[bytes, None, None] | None = None
        self._block, self._block_start, self._position = memoryview(b""), 0, 0
        self._failure: BaseException | None = None

    @property
    def name(self) -> Any:
        return self._file.name

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return hasattr(self._file, "seekable") and self._file.seekable()

    def fileno(self) -> int:
        return self._file.fileno()

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Buffer) -> int:
        view = byte_view(buffer)
        part = self._take(len(view))
        view[: len(part)] = part
        return len(part)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._take(None), b""))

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
            if self._blocks is None or self._position != start:
                start = self._restart()
            contents = next(self._blocks, b"") if self._blocks else b""
        except BaseException as error:  # a spent generator would pass for the end of the data
            self._failure = error
            raise
        self._block, self._block_start = memoryview(contents), start

    def _restart(self) -> int:
        """Start decoding at the block that holds the position, and return where that begins."""
        self._stop()
        start, frame = 0, None
        if self._position:
            if not (place := self._find(self._position)):
                return self._position
            start, payload, frame = place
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
            self._stop()
            last = self._index.pop() if self._index else None
            self._file.seek(last.payload if last else self._origin)
            walker = Walker(self._file)
            for item in walker.walk(last.frame if last else None):
                if isinstance(item, Frame):
                    self._index.append(_Place(self._indexed(), self._file.tell(), item))
                    if position < self._indexed():
                        break
                    walker.skip(item.payload_size)
            else:
                self._size = self._indexed()
        if position >= self._indexed():
            return None
        return self._index[bisect.bisect(self._index, position, key=lambda p: p.start) - 1]

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            self._find(float("inf"))
        target = max(offset + (0, self._position, self._indexed())[whence], 0)
        if self._failure:
            self._stop()
            self._failure = None
        self._position = target if not target or self._find(target) else self._indexed()
        return self._position

    def close(self) -> None:
        if not self.closed:
            self._stop()
            super().close()
            if self._owned:
                self._file.close()


class _Writer(io.BufferedIOBase):
    mode = "wb"

    def __init__(self, file: IO[bytes], owned: bool, compressor: Compressor) -> None:
        self._file, self._owned, self._compressor = file, owned, compressor
        self._position, self._failed = 0, False
        _unclosed.add(self)

    @property
    def name(self) -> Any:
        return self._file.name

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._file.fileno()

    def tell(self) -> int:
        return self._position

    def write(self, data: Buffer) -> int:
        if self.closed or self._failed:
            raise ValueError("write to an archive that is closed or has failed")
        view = byte_view(data)
        self._failed = True
        self._put(self._compressor.compress(view))
        self._failed = False
        self._position += len(view)
        return len(view)

    def _put(self, data: bytes) -> None:
        while data:  # a raw file may take only a part
            written = self._file.write(data)
            data = data[written:] if written is not None else b""

    def close(self) -> None:
        if self.closed:
            return
        try:
            if not self._failed:
                self._put(self._compressor.flush())
        finally:
            self._compressor.abandon()
            super().close()
            if self._owned:
                self._file.close()


def open(
    file: Any,
    mode: str = "rb",
    *,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    **options: Any,
) -> Any:
    """Open an archive, given as a path or a binary file object, in mode r, w, x or a.

    Add `t` to the mode for text. The options are those of `Compressor` for writing, and those of
    `decompress` for reading. Appending adds a new archive after the old.
    """
    if mode[:1] not in ("r", "w", "x", "a") or mode[1:] not in ("", "b", "t"):
        raise ValueError(f"invalid mode {mode!r}: use r, w, x or a, with b or t")
    if "t" not in mode and (encoding, errors, newline) != (None, None, None):
        raise ValueError("encoding, errors and newline apply only in text mode")
    # Every option is checked before a file is opened, and so emptied.
    engine = Decoding(**options) if mode[0] == "r" else Compressor(**options)
    if "t" in mode:
        encoding = io.text_encoding(encoding)
        io.TextIOWrapper(io.BytesIO(), encoding, errors, newline)
    if owned := isinstance(file, str | bytes | os.PathLike):
        file = builtins.open(file, mode[0] + "b")  # noqa: PTH123, SIM115
    elif not hasattr(file, "read" if mode[0] == "r" else "write"):
        raise TypeError("file must be a path or a binary file object")
    binary: Any
    if isinstance(engine, Decoding):
        binary = io.BufferedReader(_Reader(file, owned, engine))
    else:
        binary = _Writer(file, owned, engine)
    if "t" not in mode:
        return binary
    # Nothing waits in the text layer, so closing the archive alone loses nothing.
    return io.TextIOWrapper(binary, encoding, errors, newline, write_through=True)
