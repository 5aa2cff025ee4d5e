"""Writing an archive as a file that keeps what it was given, however the program ends."""

import atexit
import contextlib
import io
import os
import threading
import weakref
from collections.abc import Iterator
from typing import IO, Any

from offcoder.archive.appending import Claim
from offcoder.archive.assembling import Assembler
from offcoder.archive.plain_file import ArchiveFile
from offcoder.archive.sink import Sink
from offcoder.archive.turns import Turns
from offcoder.buffers import Buffer, byte_view
from offcoder.errors import BusyError, OffcoderError
from offcoder.system import forks

_writers: weakref.WeakSet["FileWriter"] = weakref.WeakSet()
_files: dict[int, IO[bytes]] = {}
"""Held here so that the collector, which takes a cycle in any order, closes a writer first."""


@atexit.register
def _finish_all() -> None:
    """A finalizer would come too late to load kernels."""
    with contextlib.ExitStack() as stack:  # each is finished, whatever becomes of the others
        for writer in list(_writers):
            stack.callback(writer.finish)


@forks.in_child
def _unlock_all() -> None:
    for writer in _writers:
        writer._turns.lock = threading.RLock()


class FileWriter(ArchiveFile, io.BufferedIOBase):
    mode = "wb"
    is_closing = False
    """Set by a layer above, whose last flush need not cut the last block short."""

    def __init__(
        self, file: IO[bytes], owned: bool, claim: Claim | None, assembler: Assembler
    ) -> None:
        self._file, self._owned, self._claim = file, owned, claim
        self._assembler, self._sink = assembler, Sink(file, claim)
        self._earlier = 0
        self._flushed: int | None = None
        self._failed = self._is_meeting_text_layer = False
        self._process = os.getpid()
        self._turns = Turns()
        _writers.add(self)
        _files[id(self)] = file

    def seekable(self) -> bool:
        self._check_open()
        return self._is_meeting_text_layer

    def peek(self, size: int = 0, /) -> bytes:
        return self.read(size)

    def tell(self) -> int:
        self._check_open()
        return self._earlier + self._assembler.size

    @contextlib.contextmanager
    def meeting_text_layer(self, follows_text: bool) -> Iterator[None]:
        """A new text layer writes a byte order mark only to a seekable file that stands at 0."""
        self._is_meeting_text_layer, self._earlier = True, int(follows_text)
        try:
            yield
        finally:
            self._is_meeting_text_layer, self._earlier = False, 0

    def write(self, data: Buffer) -> int:
        view = byte_view(data)
        self._turns.take(self._write, view)
        return len(view)

    def _write(self, view: memoryview) -> None:
        if self.closed or self._failed:
            raise ValueError("write to an archive that is closed or has failed")
        self._process = os.getpid()
        try:
            self._take(view)
        except OffcoderError as error:
            self._fail(error)
            raise

    def flush(self) -> None:
        """Put all that was written in the file, where it can be read even if this process dies."""
        self._check_open()
        if not (self.is_closing or self._failed or self._assembler.has_ended):
            self._turns.take(self._flush)

    def _flush(self) -> None:
        if self._failed or self._assembler.has_ended or self._process != os.getpid():
            return
        try:
            self._assembler.flush(self._sink.can_close_runs)
            self._write_out()
            self._flushed = self._claim and self._claim.size()
        except OffcoderError as error:
            self._fail(error)
            raise

    def _take(self, view: memoryview) -> None:
        is_late = self._assembler.has_ended  # outer buffers can still empty after the program's end
        if is_late:
            self._write_coded()
            self._earlier, self._assembler = self.tell(), self._assembler.successor()
        for _ in self._assembler.add(view):
            self._write_coded()
        if is_late:
            self._end_at_once()

    def _write_coded(self) -> None:
        """The last part stays in the queue, since it has the size."""
        parts = self._assembler.parts
        while parts[0].coded is not None:
            self._sink.write(parts[0])
            if len(parts) == 1:
                return
            parts.popleft()

    def _fail(self, error: BaseException) -> None:
        """Half an archive after a whole one would make later appends unreadable."""
        self._failed = True
        self._assembler.abandon()
        if (
            self._claim
            and (self._claim.start or self._flushed)
            and not isinstance(error, BusyError)
        ):
            self._claim.undo(self._flushed)

    def finish(self) -> None:
        self._turns.take(self._finish)

    def _finish(self) -> None:
        """Complete the archive. A forked child that has not written leaves that to its parent."""
        if self.closed or self._process != os.getpid() or self._failed:
            return
        try:
            self._assembler.end()
            self._write_out()
        except OffcoderError as error:
            self._fail(error)
            raise
        except BaseException:
            self._end_at_once()  # the caller wants to stop now, and still to keep the data
            raise

    def _end_at_once(self) -> None:
        try:
            self._assembler.end_at_once()
            self._write_out()
        except Exception as error:
            self._fail(error)
            raise

    def _write_out(self) -> None:
        self._write_coded()
        if hasattr(self._file, "flush"):
            self._file.flush()

    def _is_settled(self) -> bool:
        """Whether nothing more can be done for the archive."""
        last = self._assembler.parts[-1]
        is_whole = self._assembler.has_ended and self._sink.has_written(last)
        return is_whole or self._failed or self._process != os.getpid()

    def close(self) -> None:
        """If an interrupt keeps this from completing the archive, the file stays open."""
        self._turns.take(self._close)

    def _close(self) -> None:
        if self.closed:
            return
        try:
            self._finish()
        finally:
            if self._is_settled():
                self._let_go()

    def _let_go(self) -> None:
        try:
            if self._claim and self._process == os.getpid() and not self._file.closed:
                if not self._failed:
                    self._claim.remember_as_whole(
                        self.tell(), self._assembler.codec.settings.dictionary
                    )
                self._claim.release()
        finally:
            self.is_closing = True
            super().close()
            _writers.discard(self)
            _files.pop(id(self), None)
            if self._owned:
                self._file.close()


class TextWriter(io.TextIOWrapper):
    buffer: Any

    def close(self) -> None:
        self.buffer.is_closing = True
        super().close()
