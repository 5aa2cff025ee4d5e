"""The contents of a file, whichever common compressor has packed it."""

import contextlib
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from offcoder.buffers import Buffer
from offcoder.errors import DamagedError, OffcoderError

STARTS = re.compile(
    rb"(?P<ofc>\x89OFC)|(?P<gz>\x1f\x8b\x08)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))"
    rb"|(?P<xz>\xfd7zXZ\x00)|(?P<zst>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
)
"""By the usual suffix."""
LONGEST_START, BUFFER_BYTES = 10, 1 << 16


class _Reader(io.RawIOBase):
    """`start`, and then the rest of `file`."""

    def __init__(self, file: Any, start: bytes = b"", kind: str | None = None) -> None:
        self._file, self._start, self._kind = file, start, kind

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data, self._start = self._start[: len(buffer)], self._start[len(buffer) :]
        try:
            data = data or self._file.read1(len(buffer))
        except (OffcoderError, MemoryError):
            raise
        except Exception as error:  # each library has errors of its own
            if getattr(error, "errno", None) or not self._kind:
                raise
            raise DamagedError(f"the {self._kind} file is damaged or cut short: {error}") from None
        buffer[: len(data)] = data
        return len(data)


def _opened(file: Any, mode: Any, kind: str) -> Any:
    if kind == "ofc":
        from offcoder.archive import files

        return files.open(file, mode)
    from xopen import xopen

    return xopen(file, mode, threads=0, format=kind)


@contextlib.contextmanager
def contents_of(file: IO[bytes]) -> Iterator[io.BufferedReader]:
    """Its first bytes decide, not its name. A plain file is its own contents."""
    start = file.read(LONGEST_START)
    if not (found := STARTS.match(start)):
        start += file.read1(BUFFER_BYTES) if start else b""  # type: ignore[attr-defined]
        yield io.BufferedReader(_Reader(file, start), BUFFER_BYTES)
        return
    kind = str(found.lastgroup)
    with _opened(io.BufferedReader(_Reader(file, start), BUFFER_BYTES), "rb", kind) as unpacked:
        yield io.BufferedReader(_Reader(unpacked, kind=kind), BUFFER_BYTES)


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
