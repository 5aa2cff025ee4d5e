"""The alphabets that read a file as bytes or bits, whatever it holds."""

import functools

import numpy as np

from offcoder.alphabets.base import Alphabet, Joiner, Side, Split, TextCoder, unknown
from offcoder.varint import Read


class _OfBytes(Alphabet):
    def kinds(self, data: bytes) -> np.ndarray:
        return _each_alone()


@functools.cache
def _each_alone() -> np.ndarray:
    from offcoder.alphabets.pieces import ALONE  # the levels start without that module

    return np.full(256, ALONE, np.uint8)


class Bytes(_OfBytes):
    """256 symbols"""

    name, largest, fixed, memory_per_byte = "bytes", 256, True, 3

    def split(self, data: bytes) -> Split:
        return Split(np.frombuffer(data, np.uint8), 256)

    def read_side(self, read: Read, length: int, coder: TextCoder) -> Joiner:
        return Joiner(length, 256, np.ndarray.tobytes)


class Bits(Alphabet):
    """Most significant first"""

    name, largest, fixed, memory_per_byte = "bits", 2, True, 10
    symbols_per_byte = 8

    def split(self, data: bytes) -> Split:
        bits = np.unpackbits(np.frombuffer(data, np.uint8))
        return Split(bits, 2, spans=lambda: (np.arange(len(bits)) // 8, np.ones(len(bits), int)))

    def read_side(self, read: Read, length: int, coder: TextCoder) -> Joiner:
        return Joiner(8 * length, 2, lambda bits: np.packbits(bits[: len(bits) & -8]).tobytes())


class Seen(_OfBytes):
    """The byte values that occur"""

    name, largest, memory_per_byte = "seen", 256, 4

    def split(self, data: bytes) -> Split:
        if not data:
            return Split(np.zeros(0, np.uint8), 1, vocabulary=[])
        every = bytes(range(256))
        seen = every.translate(None, every.translate(None, data))
        symbols = np.frombuffer(data.translate(bytes.maketrans(seen, every[: len(seen)])), np.uint8)

        def side(known: Split | None) -> Side:
            new = bytes(unknown(seen, known))
            return Side(bytes([len(new) - (known is None)]) + new)

        return Split(symbols, len(seen), side, seen)

    def read_side(self, read: Read, length: int, coder: TextCoder) -> Joiner:
        seen = read(read(1)[0] + 1)
        return Joiner(
            length, len(seen), lambda symbols: symbols.tobytes().translate(seen.ljust(256))
        )
