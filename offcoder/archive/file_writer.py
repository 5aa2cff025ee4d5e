"""Writing an archive as a file that keeps what it was given, however the program ends."""

import atexit
import contextlib
import io
import threading
import weakref
from collections.abc import Iterator
from typing import Any

from offcoder.archive.assembling import Assembler
from offcoder.archive.file_base import ArchiveFile
from offcoder.archive.log import Log
from offcoder.archive.reentry import ReentrantQueue
from offcoder.archive.stream_output import StreamOutput
from offcoder.buffers import Buffer, byte_view
from offcoder.errors import BusyError, OffcoderError
from offcoder.system import forks

Output = Log | StreamOutput
_writers: weakref.WeakSet["FileWriter"] = weakref.WeakSet()
_outputs: dict[int, Output] = {}
"""Held here so that the collector, which takes a cycle in any order, closes a writer first."""


@atexit.register
def _finish_all() -> None:
    """A finalizer would come too late to load kernels."""
    with contextlib.ExitStack() as stack:  # each is finished, whatever becomes of the others
        for writer in list(_writers):
            stack.callback(writer.finish)


@forks.in_child
def _leave_all_to_the_parent() -> None:
    for writer in _writers:
        writer._calls.lock, writer._is_inherited = threading.RLock(), True
        writer._output.leave_to_the_parent()


class FileWriter(ArchiveFile, io.BufferedIOBase):
    mode = "wb"
    is_closing = False
    """Set by a layer above, whose last flush need not cut the last block short."""

    def __init__(self, output: Output, assembler: Assembler) -> None:
        self._output, self._file, self._assembler = output, output.file, assembler
        self._has_failed = self._is_inherited = self._seems_seekable = False
        self._calls = ReentrantQueue()
        assembler.leaves_runs_open = output.can_seal
        _writers.add(self)
        _outputs[id(self)] = output

    def seekable(self) -> bool:
        self._check_open()
        return self._seems_seekable

    def read(self, size: int | None = -1, /) -> bytes:
        raise io.UnsupportedOperation("the archive is not open for reading")

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        raise io.UnsupportedOperation("an archive that is being written cannot seek")

    def peek(self, size: int = 0, /) -> bytes:
        return self.read(size)

    def tell(self) -> int:
        self._check_open()
        return self._assembler.size + (self._seems_seekable and self._output.earlier.has_contents)

    @contextlib.contextmanager
    def seeming_seekable(self) -> Iterator[None]:
        """A new text layer writes a byte order mark only to a seekable file that stands at 0."""
        self._seems_seekable = True
        try:
            yield
        finally:
            self._seems_seekable = False

    def write(self, data: Buffer) -> int:
        view = byte_view(data)
        self._calls.call(self._write, view)
        return len(view)

    def _write(self, view: memoryview) -> None:
        if self.closed or self._has_failed:
            raise ValueError("write to an archive that is closed or has failed")
        if self._is_inherited:
            raise BusyError("the archive belongs to the parent: a forked child opens its own")
        is_late = self._assembler.has_ended  # outer buffers can still empty after the program's end
        try:
            for _ in self._assembler.add(view):
                self._send()
        except OffcoderError:
            self._give_up()
            raise
        if is_late:
            self._end_at_once()

    def flush(self) -> None:
        """Put all that was written in the file, where it can be read even if this process dies."""
        self._check_open()
        if not self.is_closing:
            self._calls.call(self._flush)

    def _flush(self) -> None:
        if self._has_failed or self._is_inherited or self._assembler.has_ended:
            return
        try:
            self._assembler.flush()
            self._send()
            self._output.flush()
        except OffcoderError:
            self._give_up()
            raise

    def _send(self) -> None:
        while frame := self._assembler.next_frame():
            if self._output.append(frame):
                self._assembler.state = frame.after
            else:
                self._assembler.start_anew(self._output.recover())

    def _give_up(self) -> None:
        self._has_failed = True
        self._assembler.abandon()
        self._output.give_up()

    def finish(self) -> None:
        """Complete the archive."""
        self._calls.call(self._finish)

    def _finish(self) -> None:
        if self.closed or self._is_finished():
            return
        try:
            self._assembler.end()
            self._send()
            self._output.flush()
        except OffcoderError:
            self._give_up()
            raise
        except BaseException:
            self._end_at_once()  # the caller wants to stop now, and still to keep the data
            raise

    def _end_at_once(self) -> None:
        try:
            self._assembler.end(at_once=True)
            self._send()
            self._output.flush()
        except Exception:
            self._give_up()
            raise

    def _is_finished(self) -> bool:
        """Whether nothing more can be done for the archive."""
        return self._assembler.is_done or self._has_failed or self._is_inherited

    def close(self) -> None:
        """If an interrupt keeps this from completing the archive, the file stays open."""
        self._calls.call(self._close)

    def _close(self) -> None:
        if self.closed:
            return
        try:
            self._finish()
        finally:
            if self._is_finished():
                self._release()

    def _release(self) -> None:
        assembler = self._assembler
        try:
            self._output.close(assembler.state if assembler.is_done else None, assembler.size > 0)
        finally:
            self.is_closing = True
            super().close()
            _writers.discard(self)
            _outputs.pop(id(self), None)


class TextWriter(io.TextIOWrapper):
    buffer: Any

    def close(self) -> None:
        self.buffer.is_closing = True
        super().close()
