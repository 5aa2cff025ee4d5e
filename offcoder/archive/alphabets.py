"""Alphabets: ways to read bytes as symbols, each of which restores any file exactly."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from offcoder import varint
from offcoder.archive import words
from offcoder.coder.sources import MAX_ALPHABET
from offcoder.errors import DamagedError
from offcoder.spec import Registry
from offcoder.varint import Read


class Split(NamedTuple):
    symbols: np.ndarray
    d: int
    side: bytes = b""
    """What must be stored beside the symbols."""


class Joiner(NamedTuple):
    """What a decoder learns from the side information."""

    symbols: int
    d: int
    join: Callable[[np.ndarray], bytes]


class Alphabet(NamedTuple):
    name: str
    summary: str
    largest: int
    fixed: bool
    bytes_of_memory: int
    """For each byte of input."""
    split: Callable[[bytes], Split]
    read_side: Callable[[Read, int], Joiner]


def _split_bytes(data: bytes) -> Split:
    return Split(np.frombuffer(data, np.uint8), 256)


def _read_bytes(read: Read, length: int) -> Joiner:
    return Joiner(length, 256, np.ndarray.tobytes)


def _split_bits(data: bytes) -> Split:
    return Split(np.unpackbits(np.frombuffer(data, np.uint8)), 2)


def _read_bits(read: Read, length: int) -> Joiner:
    return Joiner(8 * length, 2, lambda bits: np.packbits(bits).tobytes())


def _split_seen(data: bytes) -> Split:
    if not data:
        return Split(np.zeros(0, np.uint8), 1)
    every = bytes(range(256))
    seen = every.translate(None, every.translate(None, data))
    symbols = data.translate(bytes.maketrans(seen, every[: len(seen)]))
    return Split(np.frombuffer(symbols, np.uint8), len(seen), bytes([len(seen) - 1]) + seen)


def _read_seen(read: Read, length: int) -> Joiner:
    seen = read(read(1)[0] + 1)
    return Joiner(length, len(seen), lambda symbols: symbols.tobytes().translate(seen.ljust(256)))


def _split_words(data: bytes) -> Split:
    if not data:
        return Split(np.zeros(0, np.uint8), 1)
    symbols, vocabulary = words.tokenize(data)
    side = varint.encode(len(symbols)) + words.write_vocabulary(vocabulary)
    return Split(symbols, len(vocabulary), side)


def _read_words(read: Read, length: int) -> Joiner:
    count, vocabulary = varint.decode(read), words.read_vocabulary(read, length)
    if not 1 <= len(vocabulary) <= min(count, MAX_ALPHABET) or count > length:
        raise DamagedError("the vocabulary is damaged")
    return Joiner(count, len(vocabulary), lambda symbols: words.join(symbols, vocabulary, length))


ALPHABETS = Registry(
    "alphabet",
    {
        alphabet.name: alphabet
        for alphabet in [
            Alphabet("bytes", "256 symbols", 256, True, 3, _split_bytes, _read_bytes),
            Alphabet("bits", "Most significant first", 2, True, 10, _split_bits, _read_bits),
            Alphabet("seen", "The byte values that occur", 256, False, 4, _split_seen, _read_seen),
            Alphabet(
                "words",
                "Runs of letters and digits, and the runs between them",
                MAX_ALPHABET,
                False,
                12,
                _split_words,
                _read_words,
            ),
        ]
    },
)


def find_alphabet(name: str) -> Alphabet:
    return ALPHABETS[str(name).strip().lower()]
