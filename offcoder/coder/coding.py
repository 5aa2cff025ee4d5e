"""Symbols to bits and back, with probabilities from a predictor or from rows."""

from typing import Any

import numpy as np
from bitarray import bitarray

from offcoder import varint
from offcoder.checks import SHORT_CHECK_BYTES, short_check
from offcoder.coder.interval import DECODE, ENCODE
from offcoder.coder.sources import Rows, as_source, as_symbols, check_row_count, drive
from offcoder.coder.stream import Stream
from offcoder.errors import DamagedError, InputError, OffcoderError, TruncatedError
from offcoder.spec import whole_number

MAX_SYMBOLS = (1 << 31) - 1


class Symbols(np.ndarray):
    """An array of 32-bit symbols, of which `bytes` gives one byte for each."""

    def __bytes__(self) -> bytes:
        if self.size and not 0 <= self.min() <= self.max() <= 255:
            raise InputError("only symbols from 0 to 255 are bytes")
        return self.astype(np.uint8).tobytes()

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from symbols is a plain array or number."""
        plain = array.view(np.ndarray)
        return plain[()] if return_scalar else plain

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))


class Encoder:
    """Encodes a chunk at a time, each with a predictor or rows of its own."""

    def __init__(self) -> None:
        self._stream = Stream(ENCODE)
        self._steps = 0
        self._broken = False

    def write(self, symbols: Any, probabilities: Any) -> "Encoder":
        self._check_whole()
        source = as_source(probabilities, self._steps)
        array = as_symbols(symbols, source.alphabet_size)
        check_row_count(source, len(array))
        self._broken = True
        drive(source, self._stream, array)
        self._broken = False
        self._steps += len(array)
        return self

    def finish(self) -> bitarray:
        """The code of all that was written. More may be written afterwards."""
        self._check_whole()
        bits = bitarray(endian="big")
        bits.frombytes(self._stream.tobytes())
        return bits[: self._stream.coded_bits]

    def _check_whole(self) -> None:
        if self._broken:
            raise OffcoderError("an earlier write failed part-way: start a new Encoder")


class Decoder:
    """Decodes what an `Encoder` wrote, given bit-identical probabilities."""

    def __init__(self, bits: bitarray | bytes) -> None:
        data = bitarray(bits, endian="big").tobytes() if isinstance(bits, bitarray) else bytes(bits)
        self._stream = Stream(DECODE, data)
        self._steps = 0

    def read(self, probabilities: Any, count: int | None = None) -> np.ndarray:
        """The next `count` symbols: by default one for each row, or one for a single row."""
        source = as_source(probabilities, self._steps)
        if count is None:
            count = len(source.rows) if isinstance(source, Rows) else 1
        symbols = np.zeros(whole_number("count", count, 0, MAX_SYMBOLS), np.int32)
        check_row_count(source, count)
        drive(source, self._stream, symbols)
        self._steps += count
        return symbols.view(Symbols)


def encode(symbols: Any, probabilities: Any) -> bitarray:
    """The code of `symbols`, which decodes the same whatever bits follow it."""
    return Encoder().write(symbols, probabilities).finish()


def decode(bits: bitarray | bytes, probabilities: Any, count: int | None = None) -> np.ndarray:
    """The first `count` symbols. This cannot notice wrong probabilities; `unpack` does."""
    source = as_source(probabilities)
    if count is None and not isinstance(source, Rows):
        raise InputError("decode needs the number of symbols")
    return Decoder(bits).read(source, count)


def pack(symbols: Any, probabilities: Any) -> bytes:
    """The code with the number of symbols, a checksum of them, and one of the packed bytes."""
    source = as_source(probabilities)
    array = as_symbols(symbols, source.alphabet_size)
    body = (
        varint.encode(len(array))
        + short_check(array.astype("<i4"))
        + encode(array, source).tobytes()
    )
    return short_check(body) + body


def unpack(packed: bytes, probabilities: Any) -> np.ndarray:
    """The symbols of `pack`, or an error that tells damage from wrong probabilities."""
    reader = varint.Cursor(packed)
    if len(packed) <= SHORT_CHECK_BYTES or reader.read(SHORT_CHECK_BYTES) != short_check(
        packed[SHORT_CHECK_BYTES:]
    ):
        raise DamagedError("the packed data is damaged or cut short")
    count, check = varint.decode(reader.read), reader.read(SHORT_CHECK_BYTES)
    try:
        symbols = decode(packed[reader.position :], probabilities, count)
    except TruncatedError:
        symbols = None
    if symbols is None or short_check(symbols.astype("<i4")) != check:
        raise OffcoderError(
            "the checksum fails on intact data: the decoder's predictor differs from the "
            "encoder's, and its probabilities must be bit-identical"
        )
    return symbols
