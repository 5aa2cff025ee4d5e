"""From contents to the frames of an archive, so that an interrupt at any line loses nothing.

Contents wait in a queue of *chunks*. A chunk keeps its data until its *frame* has been written,
and is framed only then. So the jobs in flight are only a shortcut, and what waits can go into a
new archive at any time. The writer takes a frame by setting `state`, which is a single step.
"""

from collections import deque
from collections.abc import Iterator
from enum import Enum
from typing import TYPE_CHECKING

from offcoder.archive.blocks import encode_block
from offcoder.archive.framing import Draft, Frame, State
from offcoder.archive.limits import affordable
from offcoder.archive.stretches import checks_of
from offcoder.buffers import Buffer
from offcoder.codecs.base import RUN_BYTES, Codec, RunCoder
from offcoder.codecs.resolving import Portable
from offcoder.system.parallel import Job, Pipeline

if TYPE_CHECKING:
    from concurrent.futures import Executor

SHORTEST_FLUSHED_BLOCK = 1 << 20
"""Less than this is flushed as a piece of a run, whose model carries on."""
STORED = b""
"""The code of a block that is stored as it is."""
Kind = Enum("Kind", "BLOCK PIECE END")


class Chunk:
    """A piece may be empty: it then only makes sure that the archive stands in a run."""

    def __init__(self, number: int, start: int) -> None:
        self.number, self.start, self.kind = number, start, Kind.BLOCK
        self.data: Buffer = bytearray()
        self.code: bytes | None = None


class Assembler:
    leaves_runs_open = False
    """For an output that can seal them later."""

    def __init__(
        self, codec: Codec, block_size: int, threads: int | None, executor: "Executor | None"
    ) -> None:
        self.codec, self.block_size, self._workers = (
            codec,
            block_size,
            (threads, executor, codec.externals.memory_limit),
        )
        self.state, self._chunks = State(), deque([Chunk(0, 0)])
        """The last chunk takes new data."""
        self._frame: Frame | None = None
        self._end = -1
        """The number of the latest chunk that was meant to be an end."""
        self._pipeline: Pipeline[bytes | None] = Pipeline(*self._workers)
        self._in_flight: deque[Chunk] = deque()
        self._was_interrupted = False

    @property
    def size(self) -> int:
        """The bytes taken so far."""
        return self._chunks[-1].start + len(self._chunks[-1].data)

    @property
    def has_ended(self) -> bool:
        return self._end + 1 == self._chunks[-1].number > 0 and not self._chunks[-1].data

    @property
    def is_done(self) -> bool:
        """Whether the end has been written too."""
        return self.has_ended and self.state.frames > self._end

    def add(self, view: memoryview) -> Iterator[None]:
        """Take `view`, and pause whenever frames may be ready."""
        while len(view) >= (room := self.block_size - len(self._chunks[-1].data)):
            self._chunks[-1].data += view[:room]
            self._cut(Kind.BLOCK)
            view = view[room:]
            self._code(awaited=False)
            yield
        self._chunks[-1].data += view
        if self._in_flight and (self._was_interrupted or self._pipeline.has_result()):
            self._code(awaited=False)
            yield

    def flush(self) -> None:
        """Make frames of all that has been taken, and tell a reader not to wait for more."""
        size = len(self._chunks[-1].data)
        if size >= SHORTEST_FLUSHED_BLOCK or (size and not self.codec.has_runs):
            self._cut(Kind.BLOCK)
        if len(self._chunks) > 1:
            self._code(awaited=True)
        self._cut(Kind.PIECE)

    def end(self, at_once: bool = False) -> None:
        """With `at_once`, what has not been coded yet is stored as it is."""
        if self._chunks[-1].data:
            self._cut(Kind.BLOCK)
        if at_once:
            self.abandon()
            for chunk in self._waiting():
                chunk.code = STORED
        else:
            self._code(awaited=True)
        if not self.has_ended:
            self._end = self._chunks[-1].number
            self._cut(Kind.END)
        self.abandon()

    def abandon(self) -> None:
        """Stop the blocks in flight."""
        self._was_interrupted = True
        self._pipeline.close()

    def start_anew(self, after: State) -> None:
        """What waits goes into a new archive, which follows those that led to `after`."""
        self.state = State(self.state.frames, after.size, spent=after.spent)

    def next_frame(self) -> Frame | None:
        """If it is ready. It stays the same object until `state` changes."""
        last = self._frame
        if last and last.before is self.state:
            return last
        while self._chunks[0].number < self.state.frames:
            self._chunks.popleft()
        chunk = self._chunks[0]
        if len(self._chunks) == 1 or (chunk.kind is Kind.BLOCK and chunk.code is None):
            return None
        self._frame = None  # a model that is interrupted in a piece is of no more use
        self._frame = self._framed(chunk, last.run if last and last.after is self.state else None)
        return self._frame

    def _framed(self, chunk: Chunk, run: RunCoder | None) -> Frame:
        draft = Draft(self.state, self.codec.method, self.leaves_runs_open)
        if chunk.kind is Kind.PIECE:
            run = self._add_piece(draft, chunk.data, run)
        elif chunk.kind is Kind.BLOCK:
            run, was_open = None, draft.place.is_open
            draft.end_run()
            code = chunk.code or STORED
            payload, draft.spent = affordable(self.codec, len(chunk.data), code, draft.spent)
            checks = checks_of(self.codec, chunk.data, draft.place.offset) if payload else b""
            draft.add_block(chunk.data, checks + payload)
            if was_open:  # once a log has been flushed, it may end after any frame
                draft.start_run()
        else:
            run = None
            draft.end_archive()
        return Frame(draft.data, self.state, draft.state(), run)

    def _add_piece(self, draft: Draft, data: Buffer, run: RunCoder | None) -> RunCoder | None:
        _, offset, run_start, _ = draft.place
        if run_start is None or (data and (not run or offset + len(data) > run_start + RUN_BYTES)):
            run = None
            draft.end_run()
            draft.start_run()
        if data:
            run = run or self.codec.start_run()
            draft.add_block(data, run.encode(data))
        return run

    def _cut(self, kind: Kind) -> None:
        (last := self._chunks[-1]).kind = kind
        self._chunks.append(Chunk(last.number + 1, self.size))

    def _waiting(self) -> list[Chunk]:
        cut = list(self._chunks)[:-1]
        return [chunk for chunk in cut if chunk.kind is Kind.BLOCK and chunk.code is None]

    def _code(self, awaited: bool) -> None:
        if self._was_interrupted:
            self._pipeline.close()
            self._pipeline, self._in_flight = Pipeline(*self._workers), deque()
        self._was_interrupted = True
        for chunk in self._waiting()[len(self._in_flight) :]:
            self._in_flight.append(chunk)
            size, is_last = len(chunk.data), chunk is self._chunks[-2]
            codec, arguments = self.codec, (Portable.of(self.codec), chunk.data)
            needs = codec.memory(size), codec.threads(size)
            job = Job(encode_block, arguments, size, *needs, awaited=awaited and is_last)
            self._accept(self._pipeline.feed(job))
        self._accept(self._pipeline.drain() if awaited else self._pipeline.ready())
        self._was_interrupted = False

    def _accept(self, codes: Iterator[bytes | None]) -> None:
        for code in codes:
            self._in_flight.popleft().code = code or STORED
