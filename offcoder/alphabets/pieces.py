"""Cutting a text into pieces and numbering them, and putting pieces together again."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from offcoder.alphabets.base import Spans
from offcoder.coder.sources import MAX_ALPHABET
from offcoder.errors import DamagedError, LimitError
from offcoder.kernels.jit import inline, kernel, uint64
from offcoder.kernels.machine import GOLDEN, hashed, wrapping_multiply_add
from offcoder.kernels.memory import Record, grown, record, record_type

GAP, LETTER, ALONE = range(3)
"""The kinds of character. A piece is a run of one kind, or one character that stands alone."""
PIECE = np.dtype([("start", np.int64), ("length", np.int64), ("digest", np.int64)])
DONE = record_type(position=np.int64, symbols=np.int64, pieces=np.int64)


@inline
def _same(data: np.ndarray, first: int, second: int, length: int) -> bool:
    differs = 0
    for i in range(length):
        differs |= data[uint64(first + i)] ^ data[uint64(second + i)]
    return not differs


@kernel
def _scan(
    data: np.ndarray,
    kinds: np.ndarray,
    done: Record,
    symbols: np.ndarray,
    pieces: np.ndarray,
    slots: np.ndarray,
) -> None:
    """Number the pieces in order of first occurrence, until `pieces` is full."""
    mask = len(slots) - 1
    for i in range(done.pieces):
        slot = pieces[i].digest & mask
        while slots[slot]:
            slot = (slot + 1) & mask
        slots[slot] = i + 1
    while done.position < len(data) and done.pieces < len(pieces):
        start = stop = done.position
        digest, kind = 0, kinds[data[start]]
        last = start + 1 if kind == ALONE else len(data)
        while stop < last and kinds[data[uint64(stop)]] == kind:
            digest = wrapping_multiply_add(digest ^ (digest >> 47), GOLDEN, data[uint64(stop)] + 1)
            stop += 1
        digest = hashed(0, digest)
        slot = digest & mask
        while slots[slot]:
            known = pieces[slots[slot] - 1]
            alike = known.digest == digest and known.length == stop - start
            if alike and _same(data, known.start, start, stop - start):
                break
            slot = (slot + 1) & mask
        if not slots[slot]:
            new = pieces[done.pieces]
            new.start, new.length, new.digest = start, stop - start, digest
            done.pieces += 1
            slots[slot] = done.pieces
        symbols[done.symbols] = slots[slot] - 1
        done.symbols += 1
        done.position = stop


def cut(text: Any, codes: np.ndarray, kinds: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """The number of each piece, and the different pieces in sorted order with the gaps last.

    `text` is bytes or a string, `codes` are its characters, and `kinds` has the kind of each code.
    """
    done = record(DONE)
    numbers, pieces = np.empty(len(codes), np.int32), np.zeros(1 << 8, PIECE)
    while done.position < len(codes):
        if len(pieces) >= MAX_ALPHABET:
            raise LimitError(f"there are more than {MAX_ALPHABET:,} different words")
        pieces = grown(pieces, 4 * len(pieces))
        _scan(codes, kinds, done, numbers, pieces, np.zeros(2 * len(pieces), np.int32))
    pieces = pieces[: done.pieces]
    found = [text[start : start + length] for start, length, _ in pieces.tolist()]
    order = np.array(sorted(range(len(found)), key=found.__getitem__), np.int64)
    order = order[np.argsort(kinds[codes[pieces["start"][order]]] == GAP, kind="stable")]
    ranks = np.argsort(order).astype(np.int32)
    return ranks.take(numbers[: done.symbols]), [found[i] for i in order.tolist()]


def spans_of(numbers: np.ndarray, pieces: Sequence[bytes]) -> Spans:
    lengths = np.array([len(piece) for piece in pieces], np.int64)[numbers]
    return lengths.cumsum() - lengths, lengths


@kernel
def _expand(symbols: np.ndarray, letters: np.ndarray, ends: np.ndarray, out: np.ndarray) -> int:
    """Return the bytes written, or -1 if they do not fit."""
    position = 0
    for symbol in symbols:
        if position + ends[symbol + 1] - ends[symbol] > len(out):
            return -1
        for i in range(ends[symbol], ends[symbol + 1]):
            out[position] = letters[i]
            position += 1
    return position


def join(symbols: np.ndarray, vocabulary: Sequence[bytes], longest: int) -> bytes:
    letters = np.frombuffer(b"".join(vocabulary), np.uint8)
    ends, out = np.cumsum([0, *map(len, vocabulary)]), np.empty(longest, np.uint8)
    length = _expand(symbols.astype(np.int32, copy=False), letters, ends, out)
    if length < 0:
        raise DamagedError("the words are longer than their block")
    return out[:length].tobytes()
