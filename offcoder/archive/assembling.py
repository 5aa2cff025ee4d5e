"""Cutting a stream into blocks and coding them, so that an interrupt at any line loses nothing.

All that matters is in one queue of parts, and each change to it is a single step. A block keeps its
data until it has its code. So the jobs in flight are only a shortcut: after an interrupt they are
dropped, and started again.
"""

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

from offcoder.archive import format as container
from offcoder.archive.blocks import encode_block, encode_piece, store_block
from offcoder.buffers import Buffer
from offcoder.models.codec import RUN_BYTES, BlockCodec, Run
from offcoder.system.parallel import Job, Pipeline

if TYPE_CHECKING:
    from concurrent.futures import Executor

SHORTEST_FLUSHED_BLOCK = 1 << 20
"""Less than this is flushed as a piece of a run, whose model carries on."""


class Part:
    """The header, a block, a piece or the end mark."""

    def __init__(self, offset: int, coded: bytes | None = None, follows_run: bool = False) -> None:
        self.offset, self.coded, self.follows_run = offset, coded, follows_run
        self.marker: int | None = None
        """Where in its code it starts an open run."""
        self.reopens = False
        """For a block: whether an open run follows, so that the archive may still end there."""
        self.data: Buffer = bytearray()
        self.written: list[int | None] = []
        """For a file: the count that each call of its `write` returned."""

    @property
    def opening(self) -> bytes:
        """For any part that does not carry on the run before it."""
        return container.END_OF_RUN if self.follows_run else b""

    def set_block(self, block: bytes) -> None:
        self.marker = len(self.opening + block) if self.reopens else None
        self.coded = self.opening + block + (container.OPEN_RUN if self.reopens else b"")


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
        self._stays_open = False
        self._run: tuple[Run, int] | None = None
        """With the offset at which it started. There is none while a piece is being coded."""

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
        if self._in_flight and (self._was_interrupted or self._pipeline.has_result()):
            self._code(awaited=False)
            yield

    def flush(self, leaves_open: bool) -> None:
        """Code all that has been taken, and tell a reader not to wait for more.

        With `leaves_open`, the archive may end here without a reader taking it for cut short.
        """
        self._stays_open = leaves_open
        if len(self.parts[-1].data) >= SHORTEST_FLUSHED_BLOCK or not self.codec.carries_on:
            self._cut()
        self._code(awaited=True)
        *earlier, last = self.parts
        if last.follows_run and not last.data:
            return
        part, current, self._run = Part(last.offset, b""), self._run, None
        is_full = current and self.size - current[1] > RUN_BYTES
        if is_full or not last.follows_run or (current is None and last.data):
            part.coded, current = (
                last.opening + (container.OPEN_RUN if leaves_open else container.RUN),
                None,
            )
            part.follows_run, part.marker = (
                last.follows_run,
                len(last.opening) if leaves_open else None,
            )
        if last.data:
            current = current or (self.codec.start_run(), last.offset)
            piece = encode_piece(current[0], self.codec.settings, last.data, last.offset)
            part.coded = (part.coded or b"") + piece
        self.parts = deque([*earlier, part, Part(self.size, follows_run=True)])
        self._run = current

    def end(self) -> None:
        self._stays_open = False
        self._cut()
        self._code(awaited=True)
        self._mark_end()

    def end_at_once(self) -> None:
        """As `end`, and what has not been coded yet is stored as it is."""
        self._stays_open = False
        self.abandon()
        self._cut()
        for part in self._waiting():
            part.set_block(store_block(self.codec.settings, part.data, part.offset))
        self._mark_end()

    def abandon(self) -> None:
        """Stop the blocks in flight."""
        self._was_interrupted = True
        self._pipeline.close()

    def _cut(self) -> None:
        if self.parts[-1].data:
            self._run, self.parts[-1].reopens = None, self._stays_open
            self.parts.append(Part(self.size, follows_run=self._stays_open))

    def _mark_end(self) -> None:
        self.parts[-1].coded = self.parts[-1].opening + container.write_end(self.size)
        self._run = None
        self._pipeline.close()

    def _waiting(self) -> list[Part]:
        return [part for part in list(self.parts)[:-1] if part.coded is None]

    def _code(self, awaited: bool) -> None:
        if self._was_interrupted:
            self._pipeline.close()
            self._pipeline, self._in_flight = Pipeline(*self._workers), deque()
        self._was_interrupted = True
        for part in self._waiting()[len(self._in_flight) :]:
            self._in_flight.append(part)
            size, is_last = len(part.data), part is self.parts[-2]
            arguments = self.codec, part.data, part.offset
            takes_turns = self.codec.runs_alone(size, part.offset) and self._pipeline.is_local
            is_awaited = takes_turns or (awaited and is_last)
            job = Job(encode_block, arguments, size, self.codec.memory(size), is_awaited)
            self._accept(self._pipeline.feed(job))
        self._accept(self._pipeline.drain() if awaited else self._pipeline.ready())
        self._was_interrupted = False

    def _accept(self, results: Iterator[bytes]) -> None:
        for coded in results:
            part = self._in_flight.popleft()
            part.set_block(coded)
            part.data = bytearray()
