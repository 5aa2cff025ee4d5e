"""The sequence of gaps between tokens, as bytes that compress well.

A gap mostly follows from the characters on its two sides: none before a comma, a space after it.
So within each window the gaps are sorted by those, which a decoder knows once it has the tokens.
The numbers are stored a byte at a time, all the lowest bytes first.
"""

from collections.abc import Sequence

import numpy as np

from offcoder.errors import DamagedError

SORTED_AT_ONCE = 1 << 16
ROLE = np.array(
    [ord("a") if bytes([b]).isalnum() else b & 0xE0 if b > 127 else b for b in range(256)]
)
"""What matters of the byte beside a gap."""


def _order(tokens: np.ndarray, vocabulary: Sequence[bytes], count: int) -> np.ndarray:
    """The first `count` gaps, as they are stored."""
    firsts = ROLE[[token[0] if token else 0 for token in vocabulary]].astype(np.uint16)
    lasts = ROLE[[token[-1] if token else 0 for token in vocabulary]].astype(np.uint16)
    sides = np.zeros(len(tokens) + 1, np.uint16)
    sides[:-1] = firsts[tokens] << 8
    sides[1:] |= lasts[tokens]
    order = np.empty(count, np.int64)
    for start in range(0, count, SORTED_AT_ONCE):
        order[start : start + SORTED_AT_ONCE] = start + sides[
            start : start + SORTED_AT_ONCE
        ].argsort(kind="stable")
    return order


def _shifts(kinds: int) -> range:
    return range(0, (kinds - 1).bit_length(), 8)


def write_gaps(
    gaps: np.ndarray, kinds: int, tokens: np.ndarray, vocabulary: Sequence[bytes]
) -> bytes:
    """`gaps` are numbers below `kinds`, one more than there are tokens."""
    ordered = gaps[_order(tokens, vocabulary, len(gaps))]
    return b"".join((ordered >> shift).astype(np.uint8).tobytes() for shift in _shifts(kinds))


def read_gaps(
    stored: bytes, kinds: int, tokens: np.ndarray, count: int, vocabulary: Sequence[bytes]
) -> np.ndarray:
    """Given fewer than all `count` tokens, this gives the gaps of their whole windows."""
    if len(stored) != len(_shifts(kinds)) * (count + 1):
        raise DamagedError("the gaps are damaged")
    known = count + 1 if len(tokens) == count else len(tokens) // SORTED_AT_ONCE * SORTED_AT_ONCE
    order, gaps = _order(tokens, vocabulary, known), np.zeros(known, np.int32)
    for shift, plane in zip(
        _shifts(kinds), np.frombuffer(stored, np.uint8).reshape(-1, count + 1), strict=True
    ):
        gaps[order] |= plane[:known].astype(np.int32) << shift
    if gaps.max(initial=0) >= kinds:
        raise DamagedError("the gaps are damaged")
    return gaps
