"""A handler for `logging` that writes an archive."""

import io
import logging
import os
from collections import deque
from itertools import pairwise
from pathlib import Path
from typing import Any

import offcoder
from offcoder.archive import SUFFIX
from offcoder.errors import BusyError
from offcoder.system import progress


def _marked(path: Path, mark: object) -> Path:
    """`app.log.1.ofc`, from `app.log.ofc`."""
    suffix = path.suffix if path.suffix.lower() == SUFFIX else ""
    return path.with_name(f"{path.name.removesuffix(suffix)}.{mark}{suffix}")


class ArchiveHandler(logging.Handler):
    """Each record can be read from the archive as soon as it is logged.

    As in `RotatingFileHandler`, it rotates only if both `maxBytes` and `backupCount` are given.
    They count the contents. A process that finds the file taken, as a forked worker does, writes to
    `app.log.pid1234.ofc`. The options are those of `offcoder.Compressor`.
    """

    def __init__(
        self,
        filename: str | os.PathLike[str],
        maxBytes: int = 0,
        backupCount: int = 0,
        **options: Any,
    ) -> None:
        self._filename, self._options = Path(filename).absolute(), options
        self.maxBytes, self.backupCount = maxBytes, backupCount
        self._file: Any = None
        self._waiting, self._is_writing = deque[bytes](), False
        self._open()
        super().__init__()

    def _open(self) -> None:
        try:
            self._path, file = self._filename, offcoder.open(self._filename, "ab", **self._options)
        except BusyError:
            self._path = _marked(self._filename, f"pid{os.getpid()}")
            file = offcoder.open(self._path, "ab", **self._options)
        self._file, self._pid, self._status, self._size = file, os.getpid(), self._path.stat(), 0
        if self._status.st_size and self.maxBytes:
            with offcoder.open(self._path, dictionary=self._options.get("dictionary")) as earlier:
                self._size = earlier.seek(0, io.SEEK_END)

    def _close_file(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            file.close()

    def _is_still_ours(self) -> bool:
        """Not after a fork, or once it was renamed or removed."""
        try:
            before, self._status = self._status, self._path.stat()
        except FileNotFoundError:
            return False
        if self._status.st_size < before.st_size:  # it was cut to nothing
            self._size = 0
        return self._pid == os.getpid() and os.path.samestat(before, self._status)

    def _rotate(self) -> None:
        self._close_file()
        paths = [self._path]
        while len(paths) <= self.backupCount and paths[-1].exists():
            paths.append(_marked(self._path, len(paths)))
        try:
            for newer, older in reversed(list(pairwise(paths))):
                newer.replace(older)
        except PermissionError:  # on Windows, while someone reads it: the next record tries again
            pass
        self._open()

    def _write(self, line: bytes) -> None:
        if self._file is None or not self._is_still_ours():
            self._close_file()
            self._open()
        if self.backupCount > 0 and self._size and 0 < self.maxBytes < self._size + len(line):
            self._rotate()
        self._size += self._file.write(line)
        self._file.flush()

    def _line(self, record: logging.LogRecord) -> bytes:
        return f"{self.format(record)}\n".encode("utf-8", "backslashreplace")

    def handle(self, record: logging.LogRecord) -> bool:
        """Writing can itself log, and on any thread. Such a record must not wait for the lock."""
        if not (self._is_writing and record.name == progress.log.name):
            return bool(super().handle(record))
        if is_wanted := bool(self.filter(record)):
            self._waiting.append(self._line(record))
        return is_wanted

    def emit(self, record: logging.LogRecord) -> None:
        if self._pid != os.getpid():  # another thread may have been writing
            self._waiting, self._is_writing = deque(), False
        try:
            self._waiting.append(self._line(record))
            if not self._is_writing:
                self._write_all()
        except Exception:
            self.handleError(record)

    def _write_all(self) -> None:
        self._is_writing = True
        try:
            while self._waiting:
                self._write(self._waiting.popleft())
        finally:
            self._is_writing = False

    def close(self) -> None:
        self.acquire()
        try:
            self._close_file()
        finally:
            self.release()
            super().close()
