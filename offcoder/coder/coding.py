"""Symbols to bits and back, with probabilities from a predictor or from rows."""

import contextlib
import struct
from typing import Any

import numpy as np
import xxhash
from bitarray import bitarray

from offcoder import varint
from offcoder.checks import SHORT_CHECK_BYTES, short_check
from offcoder.coder.given import Rows, as_source, as_symbols, check_row_count
from offcoder.coder.interval import DECODE, ENCODE
from offcoder.coder.sources import Source, drive
from offcoder.coder.stream import Stream
from offcoder.coder.tolerance import checked_tolerance
from offcoder.errors import DamagedError, DriftError, InputError, OffcoderError, TruncatedError
from offcoder.spec import whole_number

MAX_SYMBOLS = (1 << 31) - 1
TOLERANCE = struct.Struct("<d")
TOLERANT = b"tolerant"
"""Goes into the checksum of what was packed with a tolerance, which tells the two forms apart."""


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


def _check_of(digest: xxhash.xxh3_64) -> bytes:
    return digest.digest()[:SHORT_CHECK_BYTES]


class Encoder:
    """Encodes a chunk at a time, each with a predictor or rows of its own.

    With a `tolerance`, the decoder's probabilities may differ by a factor of 1 ± that. The code
    then starts with the number of symbols and a checksum, so that a larger drift is an error.
    """

    def __init__(self, *, tolerance: float | None = None) -> None:
        self._stream = Stream(ENCODE, tolerance=checked_tolerance(tolerance or 0))
        self._steps, self._digest = 0, xxhash.xxh3_64()
        self._broken = False

    def write(self, symbols: Any, probabilities: Any) -> "Encoder":
        self._check_whole()
        source = as_source(probabilities, self._steps)
        array = as_symbols(symbols, source.alphabet_size)
        check_row_count(source, len(array))
        self._broken = True
        drive(source, self._stream, array)
        if self._stream.tolerance:
            self._digest.update(array.astype("<i4").data)
        self._broken = False
        self._steps += len(array)
        return self

    def finish(self) -> bitarray:
        """The code of all that was written. More may be written afterwards."""
        self._check_whole()
        start = (
            varint.encode(self._steps) + _check_of(self._digest) if self._stream.tolerance else b""
        )
        bits = bitarray(endian="big")
        bits.frombytes(start + self._stream.tobytes())
        return bits[: 8 * len(start) + self._stream.coded_bits]

    def _check_whole(self) -> None:
        if self._broken:
            raise OffcoderError("an earlier write failed part-way: start a new Encoder")


class Decoder:
    """Decodes what an `Encoder` wrote, given bit-identical probabilities or the same `tolerance`.

    A drift past that is an error, at the latest in the `read` that reaches the last symbol.
    """

    def __init__(self, bits: bitarray | bytes, *, tolerance: float | None = None) -> None:
        data = bitarray(bits, endian="big").tobytes() if isinstance(bits, bitarray) else bytes(bits)
        cursor, self._steps, self._digest = varint.Cursor(data), 0, xxhash.xxh3_64()
        tolerance = checked_tolerance(tolerance or 0)
        if tolerance:
            self._total, self._check = varint.decode(cursor.read), cursor.read(SHORT_CHECK_BYTES)
        self._stream = Stream(DECODE, data[cursor.position :], tolerance=tolerance)

    def read(self, probabilities: Any, count: int | None = None) -> np.ndarray:
        """The next `count` symbols: by default one for each row, or one for a single row."""
        source = as_source(probabilities, self._steps)
        if count is None:
            count = len(source.rows) if isinstance(source, Rows) else 1
        symbols = np.zeros(whole_number("count", count, 0, MAX_SYMBOLS), np.int32)
        check_row_count(source, count)
        if self._stream.tolerance:
            self._read_checked(source, symbols)
        else:
            drive(source, self._stream, symbols)
        self._steps += count
        return symbols.view(Symbols)

    def _read_checked(self, source: Source, symbols: np.ndarray) -> None:
        left = self._total - self._steps - len(symbols)
        if left < 0:
            raise InputError(f"the code has only {self._total:,} symbols")
        with contextlib.suppress(TruncatedError):
            drive(source, self._stream, symbols)
            self._digest.update(symbols.astype("<i4").data)
            if left or _check_of(self._digest) == self._check:
                return
        raise DriftError(
            "the decoder's probabilities differ from the encoder's by more than the tolerance of "
            f"{self._stream.tolerance:g}, or the code is damaged"
        )


def encode(symbols: Any, probabilities: Any, *, tolerance: float | None = None) -> bitarray:
    """The code of `symbols`, which decodes the same whatever bits follow it."""
    return Encoder(tolerance=tolerance).write(symbols, probabilities).finish()


def decode(
    bits: bitarray | bytes,
    probabilities: Any,
    count: int | None = None,
    *,
    tolerance: float | None = None,
) -> np.ndarray:
    """The first `count` symbols. Without a tolerance this cannot notice wrong probabilities."""
    source = as_source(probabilities)
    if count is None and not isinstance(source, Rows):
        raise InputError("decode needs the number of symbols")
    return Decoder(bits, tolerance=tolerance).read(source, count)


def pack(symbols: Any, probabilities: Any, *, tolerance: float | None = None) -> bytes:
    """The code with the number of symbols, a checksum of them, and one of the packed bytes."""
    source = as_source(probabilities)
    array = as_symbols(symbols, source.alphabet_size)
    code = encode(array, source, tolerance=tolerance).tobytes()
    if tolerance:
        body = TOLERANCE.pack(tolerance) + code
        return short_check(TOLERANT + body) + body
    body = varint.encode(len(array)) + short_check(array.astype("<i4")) + code
    return short_check(body) + body


def unpack(packed: bytes, probabilities: Any) -> np.ndarray:
    """The symbols of `pack`, or an error that tells damage from wrong probabilities."""
    own_check, body = bytes(packed[:SHORT_CHECK_BYTES]), bytes(packed[SHORT_CHECK_BYTES:])
    if len(body) > TOLERANCE.size and own_check == short_check(TOLERANT + body):
        (tolerance,), code = TOLERANCE.unpack_from(body), body[TOLERANCE.size :]
        return decode(
            code, probabilities, varint.decode(varint.Cursor(code).read), tolerance=tolerance
        )
    if not body or own_check != short_check(body):
        raise DamagedError("the packed data is damaged or cut short")
    reader = varint.Cursor(body)
    count, check = varint.decode(reader.read), reader.read(SHORT_CHECK_BYTES)
    with contextlib.suppress(TruncatedError):
        symbols = decode(body[reader.position :], probabilities, count)
        if short_check(symbols.astype("<i4")) == check:
            return symbols
    raise DriftError(
        "the checksum fails on intact data: the decoder's predictor differs from the encoder's, "
        "and without a tolerance its probabilities must be bit-identical"
    )
