"""Long repeats at any distance, taken out of a block before it is modelled.

Which repeats are taken is no part of the format. The search looks only at *anchors*: places that
the last 64 bytes choose, so that both copies of a repeat have the same ones.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from offcoder import varint
from offcoder.coder.interval import DECODE, ENCODE
from offcoder.coder.numbers import code_amounts
from offcoder.coder.stream import Stream
from offcoder.errors import DamagedError
from offcoder.kernels.jit import inline, kernel, uint64
from offcoder.kernels.machine import GOLDEN, SPREADER, wrapping_multiply_add

SHORTEST = 256
"""A model codes a shorter repeat in about as few bytes as it takes to name it."""
ANCHOR_BITS = 6
WIDEST_SPACING = 1024
"""A short period may have no anchor of its own, so one is made after so many bytes."""
LONGEST_PIECE = 1 << 20
PLACE = (1 << 28) - 1
GAP, LENGTH, DISTANCE = range(3)
"""The rows of a table of repeats. The gap is the bytes since the end of the one before."""


@inline
def _extent(data: np.ndarray, end: int, distance: int, floor: int) -> tuple[int, int]:
    start, stop = end, end
    while (
        start > max(floor, distance)
        and data[uint64(start - 1)] == data[uint64(start - 1 - distance)]
    ):
        start -= 1
    while stop < len(data) and data[uint64(stop)] == data[uint64(stop - distance)]:
        stop += 1
    return start, stop


@kernel
def _find(data: np.ndarray, table: np.ndarray, repeats: np.ndarray) -> int:
    count = digest = done = end = stop = 0
    while end < len(data):
        latest = min(end + WIDEST_SPACING, len(data))
        while end < latest:
            digest = wrapping_multiply_add(data[uint64(end)] + 1, SPREADER, digest << 1)
            end += 1
            if not digest >> (64 - ANCHOR_BITS):
                break
        mixed = wrapping_multiply_add(digest ^ (digest >> 32), GOLDEN, 0)
        slot = uint64((mixed >> 36) & (len(table) - 1))
        earlier, table[slot] = table[slot], (mixed & ~PLACE) | (end & PLACE)
        if end > stop and earlier & PLACE and not (earlier ^ mixed) & ~PLACE:
            distance = end - (earlier & PLACE)
            start, stop = _extent(data, end, distance, done)
            if stop - start >= SHORTEST:
                repeats[GAP, count], repeats[LENGTH, count] = start - done, stop - start
                repeats[DISTANCE, count] = distance
                count, done, end = count + 1, stop, stop
    return count


@inline
def _copy(source: np.ndarray, start: int, target: np.ndarray, to: int, length: int) -> None:
    """From the first byte on, so that a repeat may overlap itself."""
    for i in range(length):
        target[uint64(to + i)] = source[uint64(start + i)]


@kernel
def _move(
    repeats: np.ndarray, at: np.ndarray, data: np.ndarray, rest: np.ndarray, restores: bool
) -> int:
    """Between the data and the next piece of its rest. Return the bytes of data so far.

    `at` has the next repeat, the bytes of its gap that have been moved, and the bytes of data.
    """
    i, moved, place, used = at[0], at[1], at[2], 0
    while True:
        is_last = i == repeats.shape[1] or repeats[GAP, i] - moved > len(rest) - used
        gap = len(rest) - used if is_last else repeats[GAP, i] - moved
        if restores:
            _copy(rest, used, data, place, gap)
        else:
            _copy(data, place, rest, used, gap)
        place, used = place + gap, used + gap
        if is_last:
            at[0], at[1], at[2] = i, moved + gap, place
            return place  # type: ignore[no-any-return]
        if restores:
            _copy(data, place - repeats[DISTANCE, i], data, place, repeats[LENGTH, i])
        i, moved, place = i + 1, 0, place + repeats[LENGTH, i]


class Repeats:
    def __init__(self, table: np.ndarray, length: int) -> None:
        self._table, self._length = np.ascontiguousarray(table), length
        self.rest_length = length - int(table[LENGTH].sum())

    @classmethod
    def of(cls, data: np.ndarray) -> "Repeats":
        anchors = np.zeros(2 << (len(data) >> ANCHOR_BITS).bit_length(), np.int64)
        table = np.empty((3, len(data) // SHORTEST), np.int64)
        return cls(table[:, : _find(data, anchors, table)], len(data))

    def tobytes(self) -> bytes:
        if not (count := self._table.shape[1]):
            return varint.encode(0)
        stream = Stream(ENCODE)
        for row in self._table:
            code_amounts(stream, row)
        return varint.encode(count) + varint.encode(len(code := stream.tobytes())) + code

    @classmethod
    def read(cls, read: varint.Read, length: int) -> "Repeats":
        if (count := varint.decode(read)) > length // SHORTEST:
            raise DamagedError("the repeats are damaged")
        table = np.zeros((3, count), np.int64)
        if count:
            stream = Stream(DECODE, read(varint.decode(read)))
            for row in table:
                code_amounts(stream, row)
            ends = np.cumsum(table[GAP] + table[LENGTH])
            reaches_back = (table[DISTANCE] > 0) & (table[DISTANCE] <= ends - table[LENGTH])
            if ends[-1] > length or not reaches_back.all():
                raise DamagedError("the repeats are damaged")
        return cls(table, length)

    def rest_of(self, data: np.ndarray, start: int, stop: int) -> np.ndarray:
        """Some of the bytes that are left once the repeats are taken out."""
        if self.rest_length == self._length:
            return data[start:stop]
        before = self._table[:, : self._table[GAP].cumsum().searchsorted(start, "right")]
        at = before.shape[1], start - before[GAP].sum(), start + before[LENGTH].sum()
        _move(self._table, np.array(at), data, rest := np.empty(stop - start, np.uint8), False)
        return rest

    def restored_to(self, rest: Iterable[bytes]) -> Iterator[bytes]:
        """For each piece of the rest, the data that it adds."""
        if self.rest_length == self._length:
            yield from rest
            return
        data, at, start = np.empty(self._length, np.uint8), np.zeros(3, np.int64), 0
        for piece in rest:
            stop = _move(self._table, at, data, np.frombuffer(piece, np.uint8), True)
            for first in range(start, stop, LONGEST_PIECE):
                yield data[first : min(first + LONGEST_PIECE, stop)].tobytes()
            start = stop
