"""A tree that turns each symbol into two or three choices among 15.

Its leaves are in the order of their spelling from the end, since words that end alike are followed
by the same words. It is balanced by the counts, which the decoder knows.
"""

from typing import NamedTuple

import numpy as np

from offcoder.codecs.sorting.words import BYTE_RANK, LENGTH, Words
from offcoder.coder.lanes import EDGES, OUTCOMES
from offcoder.kernels.jit import inline, kernel

ENDING = 5
"""The bytes of a word that order it among the leaves."""
CHOICE_BITS = 4
CHOICE_MASK = (1 << CHOICE_BITS) - 1
BRANCH = np.dtype([(field, np.int32) for field in ("start", "stop", "depth", "first_child")])
"""It has the leaves from `start` to `stop`."""


class Tree(NamedTuple):
    branches: np.ndarray
    """The root is node 0."""
    children: np.ndarray
    """From a node's `first_child`, for each outcome: the next node, or `~symbol` for a leaf."""
    paths: np.ndarray
    """The outcomes of each symbol, the first in the lowest bits."""
    below: np.ndarray
    """For each node and edge, the count of the symbols under the outcomes before it."""


@kernel
def _endings(spellings: np.ndarray, keys: np.ndarray) -> None:
    for symbol in range(len(keys)):
        key, length = 0, spellings[symbol, LENGTH]
        for i in range(length - 1, length - 1 - ENDING, -1):
            key = (key << 9) | (BYTE_RANK[spellings[symbol, i]] + 1 if i >= 0 else 0)
        keys[symbol] = (key << 16) | symbol


@inline
def _middle(sums: np.ndarray, start: int, stop: int) -> int:
    """The first cut that divides the count of some leaves most evenly."""
    low, high, both = start + 1, stop - 1, sums[start] + sums[stop]
    while low < high:
        cut = (low + high) // 2
        if sums[cut] + sums[cut + 1] >= both:
            high = cut
        else:
            low = cut + 1
    return low


@inline
def _divide(sums: np.ndarray, start: int, stop: int, cuts: np.ndarray) -> int:
    """Halve the heaviest part that has several leaves, until no outcome is left."""
    cuts[0], cuts[1], parts = start, stop, min(stop - start, OUTCOMES)
    for done in range(1, parts):
        heaviest, weight = 0, 0
        for i in range(done):
            if cuts[i + 1] - cuts[i] > 1 and sums[cuts[i + 1]] - sums[cuts[i]] > weight:
                heaviest, weight = i, sums[cuts[i + 1]] - sums[cuts[i]]
        for i in range(done, heaviest, -1):
            cuts[i + 1] = cuts[i]
        cuts[heaviest + 1] = _middle(sums, cuts[heaviest], cuts[heaviest + 2])
    return parts


@kernel
def _grow(tree: Tree, leaves: np.ndarray, sums: np.ndarray, cuts: np.ndarray) -> int:
    """Return the number of nodes."""
    tree.branches[0].stop, number, nodes, links = len(leaves), 0, 1, 0
    while number < nodes:
        node = tree.branches[number]
        node.first_child, parts = links, _divide(sums, node.start, node.stop, cuts)
        for i in range(EDGES):
            tree.below[number, i] = sums[cuts[min(i, parts)]] - sums[node.start]
        for i in range(parts):
            for symbol in leaves[cuts[i] : cuts[i + 1]]:
                tree.paths[symbol] |= i << (CHOICE_BITS * node.depth)
            if cuts[i + 1] - cuts[i] == 1:
                tree.children[links + i] = ~leaves[cuts[i]]
            else:
                tree.children[links + i], child = nodes, tree.branches[nodes]
                child.start, child.stop, child.depth = cuts[i], cuts[i + 1], node.depth + 1
                nodes += 1
        number, links = number + 1, links + parts
    return nodes


def tree_of(words: Words) -> Tree:
    """A node has at most a quarter of its parent's count, so a path fits in 64 bits."""
    _endings(words.spellings, keys := np.empty(len(words.counts), np.int64))
    leaves = np.sort(keys[words.counts > 0]) & 0xFFFF
    sums = np.zeros((d := len(leaves)) + 1, np.int64)
    np.cumsum(words.counts[leaves], out=sums[1:])
    below = np.empty((d, EDGES), np.float32)
    tree = Tree(
        np.zeros(d, BRANCH), np.empty(2 * d, np.int32), np.zeros(len(keys), np.int64), below
    )
    count = _grow(tree, leaves, sums, np.empty(EDGES, np.int64))
    return Tree(tree.branches[:count], tree.children[: d + count - 1], tree.paths, below[:count])
