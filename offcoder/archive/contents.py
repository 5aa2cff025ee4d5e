"""The contents of a file, whichever common compressor has packed it."""

import contextlib
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

from offcoder.buffers import Buffer
from offcoder.errors import DamagedError, OffcoderError

STARTS = re.compile(
    rb"(?P<ofc>\x89OFC)|(?P<gz>\x1f\x8b\x08)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))"
    rb"|(?P<xz>\xfd7zXZ\x00)|(?P<zst>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)
"""By the usual suffix."""
LONGEST_START, PIECE_BYTES = 10, 1 << 16


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces, self._left = filter(None, pieces), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        left = self._left or memoryview(next(self._pieces, b""))
        size = min(len(left), len(buffer))
        buffer[:size], self._left = left[:size], left[size:]
        return size


def file_of(pieces: Iterable[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Pieces(pieces), PIECE_BYTES)


def pieces_of(file: Any) -> Iterator[bytes]:
    """Each as soon as it has arrived."""
    return iter(partial(file.read1, PIECE_BYTES), b"")


def _opened(file: Any, mode: Any, kind: str, **options: Any) -> Any:
    if kind == "ofc":
        from offcoder.archive import files

        return files.open(file, mode, **options)
    from xopen import xopen

    return xopen(file, mode, threads=0, format=kind)


def _streams(file: IO[bytes], kind: str) -> Iterator[bytes]:
    """`bz2.open` and `lzma.open` stop without a word where a later stream is damaged or padded."""
    import bz2
    import lzma

    stream: Any = None
    for data in pieces_of(file):
        while data := data if stream else data.lstrip(b"\0"):
            stream = stream or (bz2.BZ2Decompressor() if kind == "bz2" else lzma.LZMADecompressor())
            yield stream.decompress(data, PIECE_BYTES)
            while not (stream.eof or stream.needs_input):
                yield stream.decompress(b"", PIECE_BYTES)
            data, stream = stream.unused_data, None if stream.eof else stream
    if stream:
        raise EOFError("it ends too soon")


def _unpacked(file: IO[bytes], kind: str) -> Iterator[bytes]:
    try:
        if kind in ("bz2", "xz"):
            yield from _streams(file, kind)
        else:
            with _opened(file, "rb", kind) as unpacked:
                yield from pieces_of(unpacked)
    except (OffcoderError, MemoryError):
        raise
    except Exception as error:  # each library has errors of its own
        if getattr(error, "errno", None):
            raise
        raise DamagedError(f"the {kind} file is damaged or cut short: {error}") from None


@contextlib.contextmanager
def contents_of(file: Any, **options: Any) -> Iterator[io.BufferedReader]:
    """Its first bytes decide, not its name. The options are those of `decompress`.

    The contents of a plain file or an archive can seek if the file can.
    """
    start = file.read(LONGEST_START)
    if file.seekable():
        file.seek(-len(start), io.SEEK_CUR)
    elif len(start) == LONGEST_START:
        file = file_of(chain([start], pieces_of(file)))
    else:
        file = file_of([start])
    if not (found := STARTS.match(start)):
        yield file
    elif (kind := str(found.lastgroup)) == "ofc":
        with _opened(file, "rb", kind, **options) as archive:
            yield archive
    else:
        yield file_of(_unpacked(file_of(pieces_of(file)), kind))


def compressed_as(path: Path, pieces: Iterable[Buffer]) -> Iterator[Buffer]:
    """As the suffix of `path` says, if it names a compressor."""
    if (kind := path.suffix[1:].lower()) not in STARTS.groupindex:
        yield from pieces
        return
    with _opened(out := io.BytesIO(), "wb", kind) as file:
        for piece in pieces:
            file.write(piece)
            yield out.getvalue()
            out.truncate(out.seek(0))
    yield out.getvalue()
