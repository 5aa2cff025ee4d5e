"""The coder's byte store: starting, growing and finishing a stream of coded bits."""

from math import log2

import numpy as np
from bitarray import bitarray
from bitarray.util import int2ba

from offcoder.coder.interval import DECODE, ENCODE, PRECISION, WHOLE, Coder
from offcoder.errors import TruncatedError
from offcoder.kernels.jit import grown, record

LOOKAHEAD_BYTES = 8


class Stream:
    """A coder in one of three modes. MEASURE keeps the ideal length and writes nothing."""

    def __init__(self, mode: int, data: bytes = b"") -> None:
        at = record(
            mode=np.int64,
            low=np.int64,
            range=np.int64,
            position=np.int64,
            bits=np.float64,
            mass=np.float64,
        )
        at.mode, at.range, at.mass = mode, WHOLE, 1.0
        if mode == DECODE:
            at.low = int.from_bytes(data[:LOOKAHEAD_BYTES].ljust(LOOKAHEAD_BYTES, b"\0")) >> 2
            at.position = LOOKAHEAD_BYTES
        self.mode = mode
        self.coder = Coder(at, np.frombuffer(data, np.uint8).copy())

    @property
    def ideal_bits(self) -> float:
        return float(self.coder.at.bits - log2(self.coder.at.mass))

    def reserve(self, size: int) -> None:
        """Make room for `size` more bytes. Kernels write without looking."""
        at, data = self.coder
        if self.mode == ENCODE and at.position + size > len(data):
            self.coder = Coder(at, grown(data[: at.position], 2 * at.position + size + (1 << 20)))

    def check_not_overrun(self) -> None:
        at, data = self.coder
        if self.mode == DECODE and at.position > len(data) + LOOKAHEAD_BYTES:
            raise TruncatedError("the coded bits end before the symbols do")

    def bits(self) -> bitarray:
        """The shortest bit string that lies in the interval whatever bits follow it."""
        at, data = self.coder
        low, high = int(at.low), int(at.low) + int(at.range)
        for length in range(PRECISION + 1):
            step = WHOLE >> length
            point = -(-low // step) * step
            if point + step <= high:
                break
        bits = bitarray(endian="big")
        bits.frombytes(data[: at.position].data)  # type: ignore[arg-type]
        if point >= WHOLE:
            last_zero = bits.index(0, right=True)
            bits[last_zero], bits[last_zero + 1 :] = 1, 0
        bits += int2ba(point % WHOLE, PRECISION, "big")[:length]
        return bits
