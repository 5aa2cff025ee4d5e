"""The mixer's binary tree of bytes: "The tree" and "Runs" in docs/format-mixing.md."""

from dataclasses import dataclass
from functools import cached_property

from plain.arithmetic import ORDER_OF_BYTES
from plain.reader import require


@dataclass
class Leaf:
    byte: int

    @property
    def digits(self):
        return [self.byte - ord("0")] if self.byte in b"0123456789" else []


@dataclass
class Node:
    number: int
    children: tuple

    @cached_property
    def digits(self):
        """The values of those below it, in the order of the leaves."""
        return self.children[0].digits + self.children[1].digits


class Tree:
    def __init__(self, leaves, split):
        """`split(leaves, first, last)` tells how many of a node's leaves go to the child of 0."""
        self.split = split
        self.node_count = 0
        self.decisions = {}
        self.root = self.grow(leaves, path=())

    def grow(self, leaves, path):
        k = len(leaves)
        if k == 1:
            self.decisions[leaves[0]] = path
            return Leaf(leaves[0])
        number = self.node_count
        self.node_count += 1
        room = 2 ** (19 - len(path))
        cut = self.split(leaves, max(1, k - room), min(k - 1, room))
        children = self.grow(leaves[:cut], (*path, 0)), self.grow(leaves[cut:], (*path, 1))
        return Node(number, children)


def tree_of_block(coder, n):
    if n < 2048:
        return Tree(range(256), lambda leaves, first, last: len(leaves) // 2)
    pairs = [[0.5, 0.5], [0.5, 0.5]]
    outcome = 0
    leaves = []
    for byte in ORDER_OF_BYTES:
        masses = pairs[outcome]
        outcome = coder.choice(masses)
        masses[outcome] += 1
        if outcome == 1:
            leaves.append(byte)
    require(leaves, "the tree has no leaf")
    return Tree(leaves, lambda _, first, last: first + coder.choice([1] * (last - first + 1)))


def tree_of_run():
    def split(leaves, first, last):
        weights = [weight(byte) for byte in leaves]
        return min(range(first, last + 1), key=lambda i: abs(sum(weights[:i]) - sum(weights[i:])))

    return Tree(ORDER_OF_BYTES, split)


def weight(byte):
    if byte == ord(" "):
        return 129
    if byte in b"etaoinsr":
        return 49
    if byte in b'0123456789\n".,-/:':
        return 25
    if ord("a") <= byte <= ord("z"):
        return 13
    return 5 if 0x21 <= byte <= 0x7E else 1
