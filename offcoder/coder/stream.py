"""The coder's byte store: starting, growing and finishing a stream of coded bits."""

from math import log2
from typing import Any

import numpy as np

from offcoder.coder.interval import (
    ENCODE,
    LOOKAHEAD_BYTES,
    PRECISION,
    REGISTERS,
    SPARE_BITS,
    WHOLE,
    Coder,
    carry,
    start,
)
from offcoder.coder.tolerance import drift_and_bin
from offcoder.kernels.arguments import Packed
from offcoder.kernels.jit import kernel
from offcoder.kernels.memory import grown, record

FIRST_ROOM = 1 << 15
TOLERANT_GROWTH = 40
"""With a tolerance, a choice is up to 24 decisions and as many flags."""


@kernel
def finish_shortest(coder: Coder) -> int:
    """Write the fewest bytes that lie in the interval when zeros follow, and return the size."""
    registers, count, gap = coder.registers, 0, 0
    for count in range(LOOKAHEAD_BYTES):
        step = WHOLE >> (8 * count)
        gap = -registers.low & (step - 1)
        if gap < registers.range:
            break
    point = registers.low + gap
    if point >= WHOLE:
        carry(coder.data, registers.position)
    for i in range(count):
        coder.data[registers.position + i] = (point >> (PRECISION - 8 - 8 * i)) & 255
    return registers.position + count


def first_bits(code: bytes) -> int:
    return int.from_bytes(bytes(code[:LOOKAHEAD_BYTES]).ljust(LOOKAHEAD_BYTES, b"\0")) >> SPARE_BITS


class Stream:
    """A coder in one of three modes. MEASURE keeps the ideal length and writes nothing."""

    def __init__(
        self, mode: int, data: bytes = b"", is_cut: bool = False, tolerance: float = 0.0
    ) -> None:
        """With `is_cut`, `data` is only the start of a stream, and what follows it is unknown."""
        self.mode, self.is_cut, self.registers = mode, is_cut, record(REGISTERS)
        start(self.registers, mode, first_bits(data))
        self.tolerance = tolerance
        if tolerance:
            self.registers["drift"], self.registers["bin"] = drift_and_bin(tolerance)
        self.costs = np.zeros(0)
        self._use(
            np.empty(FIRST_ROOM, np.uint8) if mode == ENCODE else np.frombuffer(data, np.uint8)
        )

    def _use(self, data: np.ndarray) -> None:
        self._data = data
        self.coder: Any = Packed(Coder(self.registers, data, self.costs))

    def keep_costs(self, count: int) -> None:
        """Keep the ideal length of each of the next `count` symbols. They share what is so far."""
        if count:
            self.costs = np.full(count, self.ideal_bits / count)
            self.registers["bits"], self.registers["mass"], self.registers["symbol"] = 0, 1, 0
            self._use(self._data)

    def spread_costs(self, costs: np.ndarray) -> None:
        """For a source that codes all at once. The symbols share what else it has charged."""
        rest = self.registers["bits"] - log2(self.registers["mass"]) - costs.sum()
        self.costs += costs + (rest / len(costs) if np.isfinite(rest) else 0)
        self.registers["bits"], self.registers["mass"] = 0, 1

    @property
    def ideal_bits(self) -> float:
        return float(self.registers["bits"] - log2(self.registers["mass"]) + self.costs.sum())

    @property
    def bytes_left(self) -> int:
        """Those that a decoder has not read yet."""
        return len(self._data) - int(self.registers["position"])

    def reserve(self, size: int) -> None:
        """Make room for `size` more bytes. Kernels write without looking."""
        if self.mode == ENCODE and size > self.bytes_left:
            position = int(self.registers["position"])
            self._use(grown(self._data[:position], 2 * (position + size)))

    def reserve_for(self, symbols: int, most_bytes_for_each: int) -> None:
        self.reserve(symbols * most_bytes_for_each * (TOLERANT_GROWTH if self.tolerance else 1))

    @property
    def is_overrun(self) -> bool:
        """Whether a decoder has read further than the encoder can have meant it to."""
        return self.bytes_left < (0 if self.is_cut else -LOOKAHEAD_BYTES)

    def _ending(self) -> tuple[int, int]:
        """The shortest bit string that lies in the interval whatever bits follow it.

        It is given as its length and its place in the interval's units, with any carry.
        """
        low, width = int(self.registers["low"]), int(self.registers["range"])
        for length in range(PRECISION + 1 - width.bit_length(), PRECISION + 1):
            step = WHOLE >> length
            point = -(-low // step) * step
            if point + step <= low + width:
                break
        return length, point

    @property
    def coded_bits(self) -> int:
        return 8 * int(self.registers["position"]) + self._ending()[0]

    def tobytes(self) -> bytes:
        """The coded bits, padded with zeros. More may be coded afterwards."""
        (length, point), data = self._ending(), self._data[: self.registers["position"]]
        if point >= WHOLE:
            carry(data := data.copy(), len(data))
        return data.tobytes() + ((point % WHOLE) << 2).to_bytes(8)[: -(-length // 8)]

    def shortest_bytes(self) -> bytes:
        """For a code whose size is stored, so that nothing can follow it. This ends the stream."""
        self.reserve(LOOKAHEAD_BYTES)
        return self._data[: finish_shortest(self.coder)].tobytes()
