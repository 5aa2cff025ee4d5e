"""Cutting a stream into blocks and coding them, so that an interrupt at any line loses nothing.

All that matters is in one queue of parts, and each change to it is a single step. A block keeps its
data until it has its code. So the jobs in flight are only a shortcut: after an interrupt they are
dropped, and started again.
"""

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

from offcoder.archive import format as container
from offcoder.archive.blocks import encode_block, store_block
from offcoder.buffers import Buffer
from offcoder.models.codec import BlockCodec
from offcoder.parallel import Job, Pipeline

if TYPE_CHECKING:
    from concurrent.futures import Executor


class Part:
    """The header, a block or the end mark."""

    def __init__(self, offset: int, coded: bytes | None = None) -> None:
        self.offset, self.coded = offset, coded
        self.data: Buffer = bytearray()
        self.written: list[int | None] = []
        """For a file: the count that each call of its `write` returned."""


class Assembler:
    def __init__(
        self, codec: BlockCodec, block_size: int, threads: int | None, executor: "Executor | None"
    ) -> None:
        self.codec, self.block_size, self._workers = codec, block_size, (threads, executor)
        self.parts = deque([Part(0, container.write_header(codec.settings)), Part(0)])
        """The last takes new data, and becomes the end mark. Take coded ones from the front."""
        self._pipeline: Pipeline[bytes] = Pipeline(threads, executor)
        self._in_flight: deque[Part] = deque()
        self._was_interrupted = False

    @property
    def size(self) -> int:
        """The bytes taken so far."""
        return self.parts[-1].offset + len(self.parts[-1].data)

    @property
    def has_ended(self) -> bool:
        return not self.parts or self.parts[-1].coded is not None

    def successor(self) -> "Assembler":
        """For another archive with the same settings."""
        return Assembler(self.codec, self.block_size, *self._workers)

    def add(self, view: memoryview) -> Iterator[None]:
        """Take `view`, and pause whenever parts may have been coded."""
        while len(view) >= (room := self.block_size - len(self.parts[-1].data)):
            self.parts[-1].data += view[:room]
            self._cut()
            view = view[room:]
            self._code(awaited=False)
            yield
        self.parts[-1].data += view
        if self._in_flight:
            self._code(awaited=False)
            yield

    def end(self) -> None:
        self._cut()
        self._code(awaited=True)
        self._mark_end()

    def end_at_once(self) -> None:
        """As `end`, and what has not been coded yet is stored as it is."""
        self.abandon()
        self._cut()
        for part in self._waiting():
            part.coded = store_block(self.codec.settings, part.data, part.offset)
        self._mark_end()

    def abandon(self) -> None:
        """Stop the blocks in flight."""
        self._was_interrupted = True
        self._pipeline.close()

    def _cut(self) -> None:
        if self.parts[-1].data:
            self.parts.append(Part(self.size))

    def _mark_end(self) -> None:
        self.parts[-1].coded = container.write_end(self.size)
        self._pipeline.close()

    def _waiting(self) -> list[Part]:
        return [part for part in list(self.parts)[:-1] if part.coded is None]

    def _code(self, awaited: bool) -> None:
        if self._was_interrupted:
            self._pipeline.close()
            self._pipeline, self._in_flight = Pipeline(*self._workers), deque()
        self._was_interrupted = True
        takes_turns = self.codec.runs_alone and self._pipeline.is_local
        for part in self._waiting()[len(self._in_flight) :]:
            self._in_flight.append(part)
            size, is_last = len(part.data), part is self.parts[-2]
            arguments = self.codec, part.data, part.offset
            is_awaited = takes_turns or (awaited and is_last)
            job = Job(encode_block, arguments, size, self.codec.memory(size), is_awaited)
            self._accept(self._pipeline.feed(job))
        self._accept(self._pipeline.drain() if awaited else self._pipeline.ready())
        self._was_interrupted = False

    def _accept(self, results: Iterator[bytes]) -> None:
        for coded in results:
            part = self._in_flight.popleft()
            part.coded = coded
            part.data = bytearray()
