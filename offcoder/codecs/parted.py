"""Blocks that lose their long repeats, and are then cut into parts that threads code at once."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from offcoder import varint
from offcoder.codecs.base import DEFAULT_BLOCK_SIZE, Codec, Method, Names, RunCoder, Work
from offcoder.codecs.repeats import Repeats
from offcoder.coder.sources import Source
from offcoder.coder.stream import Stream
from offcoder.errors import DamagedError
from offcoder.system.parallel import Job, Threads, run_within_job
from offcoder.system.resources import check_memory

FAR_BLOCK_SIZE = 192 << 20
COPIES = 3
"""Of a block, held beside it while its parts are coded."""
SECONDS_FOR_A_BYTE = 2e-9


class _Part(NamedTuple):
    length: int
    size: int
    """Of its code, or 0 if it is stored as it is."""
    code: bytes


def _parts(cursor: varint.Cursor, cuts: list[int]) -> Iterator[_Part]:
    """As far as the payload goes."""
    with suppress(DamagedError):
        for length in np.diff(cuts).tolist():
            size, start = varint.decode(cursor.read), cursor.position
            cursor.position += size or length
            yield _Part(length, size, bytes(cursor.data[start : cursor.position]))


class PartedCodec(Codec):
    """`inner` codes parts of up to `part_size`. `short` codes a whole block up to `short_size`."""

    def __init__(self, inner: Codec, part_size: int, short: Codec, short_size: int) -> None:
        super().__init__(inner.given, inner.externals, inner.name)
        self._inner, self._part_size = inner, part_size
        self._short, self._short_size = short, short_size
        self.has_runs = short.has_runs

    def threads(self, length: int) -> Threads:
        return Threads.SEVERAL if length > self._part_size else Threads.ONE

    def _cuts(self, length: int) -> list[int]:
        count = -(-length // self._part_size)
        return [length * i // count for i in range(count + 1)]

    def memory(self, length: int) -> int:
        if length <= self._short_size:
            return self._short.memory(length)
        return self._inner.memory(min(length, self._part_size)) + COPIES * length

    def work(self, length: int, size: int, head: bytes) -> Work:
        if length <= self._short_size:
            return self._short.work(length, size, head)
        work = self._inner.work(length, size, b"")
        return work._replace(coding=work.coding + SECONDS_FOR_A_BYTE * length)

    def encode(self, data: bytes) -> bytes | None:
        if len(data) <= self._short_size:
            return self._short.encode(data)
        check_memory(self.memory(len(data)), self.externals.memory_limit, "a block needs")
        repeats = Repeats.of(whole := np.frombuffer(data, np.uint8))
        left, memory = self.externals.memory_limit - COPIES * len(data), self._inner.memory
        jobs = [
            Job(
                self._encode_part, (repeats, whole, start, stop), stop - start, memory(stop - start)
            )
            for start, stop in pairwise(self._cuts(repeats.rest_length))
        ]
        return b"".join([repeats.tobytes(), *run_within_job(jobs, left)])

    def _encode_part(self, repeats: Repeats, whole: np.ndarray, start: int, stop: int) -> bytes:
        code = self._inner.encode(data := repeats.rest_of(whole, start, stop).tobytes())
        if code and len(code) < len(data):
            return varint.encode(len(code)) + code
        return varint.encode(0) + data

    def decode(self, payload: bytes, length: int, memory_limit: int, is_cut: bool = False) -> bytes:
        if length <= self._short_size:
            return self._short.decode(payload, length, memory_limit, is_cut)
        return b"".join(self._decode_parts(payload, length, memory_limit, is_cut))

    def decode_gradually(self, payload: bytes, length: int, memory_limit: int) -> Iterator[bytes]:
        if length <= self._short_size:
            return self._short.decode_gradually(payload, length, memory_limit)
        return self._decode_parts(payload, length, memory_limit, False)

    def _decode_parts(
        self, payload: bytes, length: int, memory_limit: int, is_cut: bool
    ) -> Iterator[bytes]:
        check_memory(self.memory(length), memory_limit, "a block needs")
        cursor, left = varint.Cursor(payload), memory_limit - COPIES * length
        repeats = Repeats.read(cursor.read, length)
        jobs = [
            Job(
                self._decode_part,
                (part, left),
                part.length,
                self._inner.memory(part.length),
                is_gradual=True,
            )
            for part in _parts(cursor, self._cuts(repeats.rest_length))
        ]
        yield from repeats.restored_to(run_within_job(jobs, left))
        if cursor.position != len(payload) and not is_cut:
            raise DamagedError("the parts do not fill their block")

    def _decode_part(self, part: _Part, memory_limit: int) -> Iterator[bytes]:
        if not part.size:
            yield part.code
        elif len(part.code) < part.size:
            yield self._inner.decode(part.code, part.length, memory_limit, True)[: part.length]
        else:
            yield from self._inner.decode_gradually(part.code, part.length, memory_limit)

    def start_run(self) -> RunCoder:
        return self._short.start_run()


class FarCodec(PartedCodec):
    """A codec in blocks as large as those of `xz -9` on threads. Up to 16 MiB it is unchanged."""

    def __init__(self, codec: Codec) -> None:
        super().__init__(codec, DEFAULT_BLOCK_SIZE, codec, DEFAULT_BLOCK_SIZE)
        self.takes_estimator, self.has_stretches = codec.takes_estimator, codec.has_stretches
        self.largest_block = codec.largest_block
        self.block_size = min(FAR_BLOCK_SIZE, codec.largest_block)

    @property
    def method(self) -> Method:  # type: ignore[override]
        return self._inner.method

    def names(self, d: int) -> Names:
        return self._inner.names(d)

    def check_alphabet(self, d: int) -> None:
        self._inner.check_alphabet(d)

    def threads(self, length: int) -> Threads:
        return Threads.ALL if length > DEFAULT_BLOCK_SIZE else Threads.ONE

    def source(self, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int) -> Source:
        """It gives each symbol's cost, and so takes a long text whole, with its repeats."""
        return self._inner.source(d, stream, symbols, memory_limit)
