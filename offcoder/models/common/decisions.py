"""A binary tree that turns each symbol into a few yes-no decisions.

It is balanced by the frequencies of the string, which takes text from 8 decisions a byte to
about 4.7, and is coded ahead of the symbols. Its leaves keep a fixed order in which similar
bytes are neighbours, so only its shape is stored.
"""

import functools
import string
from collections.abc import Callable
from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np

from offcoder.coder.interval import DECODE
from offcoder.coder.numbers import code_chain, code_number
from offcoder.coder.sources import Source
from offcoder.coder.stream import Stream
from offcoder.errors import DamagedError

FITTED_FROM = 2048
"""A shorter string gets the tree of its symbols' bits, which costs nothing to store."""
DEEPEST = 20
SAMPLE_WEIGHT = 50

_LETTERS = "eaoiuyrlnmhwvfpbgkqjcxzsdt"  # vowels, then consonants by kind
_PUNCTUATION = " \n\r\t,.;:!?"
_OTHERS = [c for c in map(chr, range(128)) if c not in string.ascii_letters + _PUNCTUATION]
LEAF_ORDER = [*map(ord, [*_PUNCTUATION, *_OTHERS, *_LETTERS.upper(), *_LETTERS]), *range(128, 256)]
USUAL_COUNTS = {string.punctuation: 4, string.ascii_uppercase: 4, string.ascii_lowercase: 12}
USUAL_COUNTS |= {string.digits + '\n".,-/:': 24, "etaoinsr": 48, " ": 128}
"""Roughly, in a log of some thousand bytes."""


class Tree(NamedTuple):
    children: np.ndarray
    """At `2 * node + bit`: the next node, or `~symbol` for a leaf. The root is node 0."""
    paths: np.ndarray
    """The decisions of each symbol, the first in the lowest bit."""


def _code_leaves(stream: Stream, counts: np.ndarray, order: list[int]) -> list[int]:
    """Code which symbols occur, each flag predicted from the one before."""
    code_chain(stream, flags := np.minimum(counts[order], 1), np.full((2, 2), 0.5))
    if not flags.any():
        raise DamagedError("the data is damaged")
    return list(compress(order, flags.tolist()))


def byte_counts(symbols: np.ndarray) -> np.ndarray:
    counts = np.zeros(256, np.int64)
    for start in range(0, len(symbols), 1 << 16):
        counts += np.bincount(symbols[start : start + (1 << 16)], minlength=256)
    return counts


def code_tree(
    stream: Stream, symbols: np.ndarray, d: int, decided: np.ndarray | None = None
) -> Tree:
    """Build the tree for `symbols` and code it, or decode it.

    If only some will go through it, `decided` has their counts in a sample.
    """
    if len(symbols) < FITTED_FROM:
        return tree_of_bits(d)
    counts = byte_counts(symbols[:0] if stream.mode == DECODE else symbols)
    leaves = _code_leaves(stream, counts, LEAF_ORDER if d == 256 else list(range(d)))
    if decided is not None:
        counts = decided * (len(symbols) * SAMPLE_WEIGHT // (decided.sum() + 1)) + counts
    return _balanced(
        leaves, counts, lambda best, options: code_number(stream, best, np.ones(options))
    )


@functools.cache
def tree_of_bits(d: int) -> Tree:
    return _tree(list(range(d)), lambda leaves, _: 1 << ((len(leaves) - 1).bit_length() - 1))


def tree_of_all_bytes(counts: np.ndarray) -> Tree:
    """Even a byte with count 0 has a leaf."""
    return _balanced(LEAF_ORDER, counts + 1, lambda best, _: best)


@functools.cache
def tree_for_any_text() -> Tree:
    counts = np.zeros(256, np.int64)
    for characters, count in USUAL_COUNTS.items():
        counts[list(characters.encode())] = count
    return tree_of_all_bytes(counts)


def _balanced(leaves: list[int], counts: np.ndarray, agree: Callable[[int, int], int]) -> Tree:
    """`agree` is given the best of so many splits, and says which is taken."""

    def split(leaves: list[int], depth: int) -> int:
        room = 1 << (DEEPEST - depth - 1)
        first, last = max(1, len(leaves) - room), min(len(leaves) - 1, room)
        below = list(accumulate(map(weights.__getitem__, leaves)))
        gaps = [abs(2 * weight - below[-1]) for weight in below[first - 1 : last]]
        return first + agree(gaps.index(min(gaps)), len(gaps))

    weights = counts.tolist()
    return _tree(leaves, split)


def _tree(leaves: list[int], split: Callable[[list[int], int], int]) -> Tree:
    paths = np.zeros(256, np.int64)
    links = [0]  # the root, then the children
    waiting = [(leaves, 0, 0, 0)]
    while waiting:
        leaves, depth, path, link = waiting.pop()
        if len(leaves) == 1:
            links[link], paths[leaves[0]] = ~leaves[0], path
            continue
        links[link], middle = len(links) // 2, split(leaves, depth)
        waiting.append((leaves[middle:], depth + 1, path | (1 << depth), len(links) + 1))
        waiting.append((leaves[:middle], depth + 1, path, len(links)))
        links += [0, 0]
    return Tree(np.array(links[1:] or links, np.int64), paths)


def only_symbol(tree: Tree) -> int | None:
    """The symbol of a tree that takes no decisions."""
    return int(~tree.children[0]) if len(tree.children) == 1 else None


class Constant(Source):
    """The source of a string of one repeated symbol, which takes no decisions."""

    def __init__(self, d: int, symbol: int) -> None:
        self.alphabet_size, self._symbol = d, symbol

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        symbols.fill(self._symbol)

    def freeze(self) -> None:
        """It learns nothing anyway."""
