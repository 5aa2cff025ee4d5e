"""Compressing a stream into an archive."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from offcoder.archive import format as container
from offcoder.archive.blocks import encode_block, memory_needed
from offcoder.archive.format import DEFAULT_BLOCK_SIZE, MAX_BLOCK_SIZE
from offcoder.archive.pipeline import Pipeline
from offcoder.archive.settings import choose_settings
from offcoder.spec import whole_number

Buffer = Any
"""Any contiguous buffer: bytes, an array, a memory map."""


def byte_view(data: Buffer) -> memoryview:
    view = memoryview(data)
    if not view.nbytes:
        return memoryview(b"")
    return view.cast("B") if view.c_contiguous else memoryview(view.tobytes("A"))


class Compressor:
    """Compresses a piece at a time, as `lzma.LZMACompressor` does.

    With no model, estimator, conversion or alphabet it uses `mixing` at `level`, by default 6.
    Blocks run on `threads` threads (by default the usable cores), or on `executor` with about
    that many in flight. Neither changes a byte of the archive.
    """

    def __init__(
        self,
        level: int | None = None,
        *,
        model: str | None = None,
        estimator: str | None = None,
        conversion: str | None = None,
        alphabet: str | None = None,
        block_size: int = DEFAULT_BLOCK_SIZE,
        threads: int | None = None,
        executor: Executor | None = None,
    ) -> None:
        self.settings = choose_settings(level, model, estimator, conversion, alphabet)
        largest = MAX_BLOCK_SIZE // 2 if self.settings.alphabet == "bits" else MAX_BLOCK_SIZE
        self._block_size = whole_number("the block size", block_size, 1, largest)
        if self.settings.needs_user_code and not executor:
            threads = 1  # Python code gains nothing from threads, and may not expect them
        self._pipeline: Pipeline[tuple[bytes, bytes]] = Pipeline(threads, executor)
        self._output = [container.write_header(self.settings)]
        self._pending = bytearray()
        self._offset = 0
        self._open = True

    def compress(self, data: Buffer) -> bytes:
        """Take `data`, and return as much of the archive as is ready.

        If this is interrupted, it has taken some first part of `data`, and can go on.
        """
        view = byte_view(data)
        with self._working():
            while len(self._pending) + len(view) >= self._block_size:
                room = self._block_size - len(self._pending)
                self._submit(view[:room])
                view = view[room:]
            self._pending += view
            while self._pipeline.oldest_is_done():
                self._output += self._pipeline.collect()
        return self._take_output()

    def flush(self) -> bytes:
        """Return the rest of the archive. The compressor cannot be used afterwards."""
        with self._working():
            if self._pending:
                self._submit(b"")
            while self._pipeline:
                self._output += self._pipeline.collect()
        self.abandon()
        self._output.append(container.write_end(self._offset))
        return self._take_output()

    def abandon(self) -> None:
        """Stop the blocks in flight, and leave the archive without its end mark."""
        self._open = False
        self._pipeline.close()

    @contextmanager
    def _working(self) -> Iterator[None]:
        if not self._open:
            raise ValueError("the compressor has been flushed, or has failed")
        try:
            yield
        except Exception:
            self.abandon()
            raise

    def _submit(self, rest: Buffer) -> None:
        """Start the block of what is pending and `rest`."""
        size = len(self._pending) + len(rest)
        memory = memory_needed(self.settings, size)
        while not self._pipeline.has_room(memory):
            self._output += self._pipeline.collect()
        job = encode_block, self.settings, b"".join([self._pending, rest]), self._offset
        self._pipeline.submit(*job, size=size, memory=memory)
        self._pending, self._offset = bytearray(), self._offset + size

    def _take_output(self) -> bytes:
        output, self._output = self._output, []
        return b"".join(output)


def compress(data: Buffer, level: int | None = None, **options: Any) -> bytes:
    """The archive of `data`. The options are those of `Compressor`."""
    compressor = Compressor(level, **options)
    try:
        return compressor.compress(data) + compressor.flush()
    finally:
        compressor.abandon()
