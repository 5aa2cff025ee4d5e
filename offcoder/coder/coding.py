"""Symbols to bits and back, with probabilities from a predictor or from rows."""

from typing import Any

import numpy as np
import xxhash
from bitarray import bitarray

from offcoder import varint
from offcoder.coder.interval import DECODE, ENCODE
from offcoder.coder.sources import Rows, Source, as_source, as_symbols, drive
from offcoder.coder.stream import Stream
from offcoder.errors import DamagedError, InputError, OffcoderError, TruncatedError
from offcoder.spec import whole_number

MAX_SYMBOLS = (1 << 31) - 1
CHECK_BYTES = 4


def check_row_count(source: Source, count: int) -> None:
    if isinstance(source, Rows) and len(source.rows) != count:
        raise InputError(f"there are {len(source.rows)} rows of probabilities for {count} symbols")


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
        return self._stream.bits()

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
        return symbols


def encode(symbols: Any, probabilities: Any) -> bitarray:
    """The code of `symbols`, which decodes the same whatever bits follow it."""
    return Encoder().write(symbols, probabilities).finish()


def decode(bits: bitarray | bytes, probabilities: Any, count: int | None = None) -> np.ndarray:
    """The first `count` symbols. This cannot notice wrong probabilities; `unpack` does."""
    source = as_source(probabilities)
    if count is None and not isinstance(source, Rows):
        raise InputError("decode needs the number of symbols")
    return Decoder(bits).read(source, count)


def short_check(data: Any) -> bytes:
    return xxhash.xxh3_64_digest(data)[:CHECK_BYTES]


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
    if len(packed) <= CHECK_BYTES or reader.read(CHECK_BYTES) != short_check(packed[CHECK_BYTES:]):
        raise DamagedError("the packed data is damaged or cut short")
    count, check = varint.decode(reader.read), reader.read(CHECK_BYTES)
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
