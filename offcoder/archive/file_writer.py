"""Writing an archive as a file that keeps what it was given, however the program ends."""

import atexit
import contextlib
import io
import os
import threading
import weakref
from typing import IO, Any

from offcoder.archive import format as container
from offcoder.archive.writing import Buffer, Compressor, byte_view

_writers: weakref.WeakSet["FileWriter"] = weakref.WeakSet()
_files: dict[int, IO[bytes]] = {}
"""Held here so that the collector, which takes a cycle in any order, closes a writer first."""


@atexit.register
def _finish_all() -> None:
    """A finalizer would come too late to load kernels."""
    with contextlib.ExitStack() as stack:  # each is finished, whatever becomes of the others
        for writer in list(_writers):
            stack.callback(writer.finish)


class FileWriter(io.BufferedIOBase):
    mode = "wb"

    def __init__(self, file: IO[bytes], owned: bool, compressor: Compressor) -> None:
        self._file, self._owned, self._compressor = file, owned, compressor
        self._start = file.tell() if owned and file.seekable() else 0
        self._unwritten, self._position = memoryview(b""), 0
        self._finished = self._failed = False
        self._process, self._lock = os.getpid(), threading.RLock()
        _writers.add(self)
        _files[id(self)] = file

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
        view = byte_view(data)
        with self._lock:
            if self.closed or self._failed:
                raise ValueError("write to an archive that is closed or has failed")
            self._process = os.getpid()
            try:
                # Outer buffers can still empty after the program's end.
                late = self._finished
                self._put(
                    container.write_stored(bytes(view)) if late else self._compressor.compress(view)
                )
            except Exception:
                self._fail()
                raise
            self._position += len(view)
        return len(view)

    def _put(self, data: bytes) -> None:
        self._unwritten = memoryview(bytes(self._unwritten) + data)
        while self._unwritten:  # a raw file may take only a part
            written = self._file.write(self._unwritten if self._owned else bytes(self._unwritten))
            self._unwritten = self._unwritten[
                len(self._unwritten) if written is None else written :
            ]

    def _fail(self) -> None:
        """Half an archive after a whole one would make the file, and later appends, unreadable."""
        self._failed = True
        self._compressor.abandon()
        if self._start:
            self._file.truncate(self._start)

    def finish(self) -> None:
        """Complete the archive. A forked child that has not written leaves that to its parent."""
        if self._process != os.getpid():
            return
        with self._lock:
            if not (self._finished or self._failed):
                try:
                    self._put(self._compressor.flush())
                except BaseException:
                    self._fail()
                    raise
                self._finished = True

    def close(self) -> None:
        if self.closed:
            return
        try:
            self.finish()
        finally:
            super().close()
            _writers.discard(self)
            _files.pop(id(self), None)
            if self._owned:
                self._file.close()
