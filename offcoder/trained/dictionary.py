"""A trained dictionary, and single records packed with it."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from offcoder.archive.reading import decompress
from offcoder.archive.writing import compress
from offcoder.buffers import Buffer, byte_view
from offcoder.coder.interval import DECODE, ENCODE, MEASURE
from offcoder.coder.sources import drive
from offcoder.coder.stream import Stream
from offcoder.errors import DamagedError
from offcoder.models.mixing.priming import LONGEST_RECORD
from offcoder.models.mixing.records import Records
from offcoder.system import progress
from offcoder.system.resources import DEFAULT_MEMORY_LIMIT
from offcoder.trained import dictionary_file as stored
from offcoder.trained.scores import Score, Scoring, length_bits, score_of
from offcoder.trained.texts import Text, as_bytes

CHECK_BYTES = 3
CODED, STORED, ARCHIVED = range(3)
"""The forms of a packed record. Each has its own checksum, which is all that tells them apart."""


class HeldOut(NamedTuple):
    """How a dictionary does on samples that it was not trained on."""

    samples: int
    bytes: int
    packed_bytes: int
    bytes_without: int
    """Of their archives without a dictionary."""


class Dictionary(Scoring):
    """From `offcoder.train` or `Dictionary.load`. Any number of threads can share one."""

    held_out: HeldOut | None = None
    """Only straight after training, and with enough samples."""

    def __init__(self, contents: Buffer) -> None:
        """From the bytes of a dictionary file."""
        self._stored = bytes(byte_view(contents))
        self.model = stored.read(self._stored)
        self.id = stored.stored_id(self._stored).hex()
        """What archives know it by."""
        self._seed, self._records = int(self.id, 16), Records(self.model)

    @classmethod
    def from_bytes(cls, contents: Buffer, path: Path | None = None) -> "Dictionary":
        return cls(contents)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Dictionary":
        with Path(path).open("rb") as file:
            return cls(
                file.read(
                    min(os.fstat(file.fileno()).st_size or stored.MOST_BYTES, stored.MOST_BYTES)
                )
            )

    def __bytes__(self) -> bytes:
        return self._stored

    def __repr__(self) -> str:
        return f"<offcoder.Dictionary {self.id}>"

    def _check(self, form: int, data: Buffer) -> bytes:
        return xxhash.xxh3_64_digest(data, self._seed ^ form)[:CHECK_BYTES]

    def _form_of(self, check: Buffer, body: Buffer) -> int:
        if check == self._check(STORED, body):
            return STORED
        return ARCHIVED if check == self._check(ARCHIVED, body) else CODED

    def pack(self, record: Buffer) -> bytes:
        """One record for a database cell or a message. It grows by at most 3 bytes."""
        record = record if type(record) is bytes else byte_view(record)
        if len(record) <= LONGEST_RECORD:
            form, body = CODED, self._records.convert(ENCODE, record)
        else:
            form, body = ARCHIVED, compress(record, dictionary=self)
        if body is not None and len(body) < len(record):
            check = self._check(form, record if form == CODED else body)
            if self._form_of(check, body) == form:  # once in millions it would pass for another
                return check + body
        return self._check(STORED, record) + record

    def unpack(self, packed: Buffer) -> bytes:
        packed = packed if type(packed) is bytes else bytes(byte_view(packed))
        check, body = packed[:CHECK_BYTES], packed[CHECK_BYTES:]
        if (form := self._form_of(check, body)) != CODED:
            return body if form == STORED else decompress(body, dictionary=self)  # type: ignore[no-any-return]
        record = self._records.convert(DECODE, body) if len(body) <= LONGEST_RECORD else None
        if record is None or check != self._check(CODED, record):
            raise DamagedError("the record was packed with another dictionary, or is damaged")
        return record

    def score(self, text: Text) -> Score:
        """Its symbols are bytes. `bits_per_byte` also pays for saying how many there are."""
        size = len(data := as_bytes(text))
        bits = self._records.ideal_bits(data) if size <= LONGEST_RECORD else self._ideal_bits(data)
        return score_of(bits, bits, size, 0, bits + length_bits(size), size)

    def _ideal_bits(self, data: bytes) -> float:
        symbols, stream = np.frombuffer(data, np.uint8), Stream(MEASURE)
        source = self.model.start(None, 256, stream, symbols, DEFAULT_MEMORY_LIMIT)
        with progress.quietly():
            drive(source, stream, symbols)
        return stream.ideal_bits
