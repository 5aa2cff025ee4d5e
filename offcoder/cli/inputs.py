"""The files that a command reads, and noticing when one changes meanwhile."""

import contextlib
import io
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from offcoder.cli.console import STANDARD
from offcoder.cli.outputs import check_has_no_writer
from offcoder.errors import OffcoderError
from offcoder.folders import files_in
from offcoder.system.whole_files import make_writable

READ_BYTES = 1 << 20
CHANGED = "it changed while it was being read, and is kept"


class Input:
    """A file or standard input, which counts what is read from it."""

    def __init__(self, name: str, file: Any) -> None:
        self.name, self.file, self.status = name, file, os.fstat(file.fileno())
        self.is_regular = stat.S_ISREG(self.status.st_mode)
        self._start = file.tell() if self.is_regular else 0
        self._ahead, self.count = b"", 0

    def _taken(self, read: Callable[[int], bytes | None], size: int) -> bytes:
        data, self._ahead = self._ahead[:size], self._ahead[size:]
        if not data:
            if (more := read(size)) is None:  # never to be taken for the end
                raise OffcoderError("the input is in non-blocking mode and has run dry")
            data = more
        self.count += len(data)
        return data

    def read(self, size: int) -> bytes:
        return self._taken(self.file.read, size)

    def read1(self, size: int) -> bytes:
        """What has arrived, without waiting for more. `read` tells the end from a dry input."""
        return self._taken(lambda size: self.file.read1(size) or self.file.read(1), size)

    def starts_with(self, start: bytes) -> bool:
        first = self.read(len(start))
        if self.is_regular:
            self.seek(0)
        else:
            self._ahead, self.count = first, 0
        return first == start

    def fileno(self) -> int:
        return int(self.file.fileno())

    def seekable(self) -> bool:
        return self.is_regular

    def tell(self) -> int:
        return self.count

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> None:
        self.count = offset + (self.count if whence == os.SEEK_CUR else 0)
        self.file.seek(self._start + self.count)

    def has_changed(self, now: os.stat_result | None = None) -> bool:
        now, before = now or os.fstat(self.file.fileno()), self.status
        same = (now.st_size, now.st_mtime_ns) == (before.st_size, before.st_mtime_ns)
        return self.is_regular and not (same and os.path.samestat(now, before))

    def pieces(self) -> Iterator[bytes]:
        """All of it. It may grow meanwhile, as a log does, but what was read must remain."""
        import xxhash

        digest = xxhash.xxh3_64()
        while piece := self.read(READ_BYTES):
            digest.update(piece)
            yield piece
        if self.has_changed():
            count, again = self.count, xxhash.xxh3_64()
            self.seek(0)
            while piece := self.read(min(READ_BYTES, count - self.count)):
                again.update(piece)
            if self._start + count < self.status.st_size or again.digest() != digest.digest():
                raise OffcoderError(CHANGED)

    def remove(self) -> None:
        check_has_no_writer(path := Path(self.name))
        if self.has_changed(path.stat()):
            raise OffcoderError(CHANGED)
        make_writable(path)
        path.unlink()


@contextlib.contextmanager
def opened(name: str) -> Iterator[io.BufferedReader]:
    with open(0 if name == STANDARD else name, "rb", closefd=name != STANDARD) as file:
        yield file


def with_folders_opened(
    names: Sequence[str], wanted: Callable[[str], bool], excluded: Sequence[str] = ()
) -> Iterator[str]:
    """Each folder gives way to its regular files with `wanted` names. No link is followed."""
    for name in names:
        if name == STANDARD or not Path(name).is_dir():
            yield name
        else:
            yield from files_in(name, wanted, excluded)
