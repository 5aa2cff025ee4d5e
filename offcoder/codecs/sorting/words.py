"""The words that are a text's symbols, and how symbols become bytes again."""

from typing import NamedTuple

import numpy as np

from offcoder.errors import DamagedError
from offcoder.kernels.jit import int64, kernel
from offcoder.kernels.vectors import load, store, width
from offcoder.models.common.decisions import LEAF_ORDER

LONGEST = LENGTH = 15
SPELLING = LONGEST + 1
"""A word is kept as its bytes, zeros, and at LENGTH its length."""
SPELLING_LANES = width(SPELLING)
MARKS = range(16, 32)
"""Bytes that are always words of their own, so that a vocabulary can use them between its words."""
MOST_WORDS = (1 << 16) - 3
"""With the end and the two digits of runs, a symbol fits in 16 bits."""
BYTE_RANK = np.argsort(LEAF_ORDER).astype(np.uint8)
"""Similar bytes are neighbours in this order."""
BYTE_SPELLINGS = np.zeros((257, SPELLING), np.uint8)
"""The vocabulary of a text that is not cut into words."""
BYTE_SPELLINGS[1:, 0], BYTE_SPELLINGS[1:, LENGTH] = LEAF_ORDER, 1


class Words(NamedTuple):
    """Symbol 0 is the end of the text, and is spelt with no bytes."""

    spellings: np.ndarray
    counts: np.ndarray


@kernel
def _spell(symbols: np.ndarray, spellings: np.ndarray, out: np.ndarray) -> int:
    position = 0
    for symbol in symbols:
        if position + SPELLING > len(out):
            return -1
        store(out, position, load(spellings, SPELLING * int64(symbol), SPELLING_LANES))
        position += spellings[symbol, LENGTH]
    return position


def join(spellings: np.ndarray, symbols: np.ndarray, length: int) -> np.ndarray:
    if _spell(symbols, spellings, out := np.empty(length + SPELLING, np.uint8)) != length:
        raise DamagedError("the words do not have the length of their text")
    return out[:length]
