"""The symbols of a sorted text: "The tree" to "Long runs" in docs/format-sorting.md."""

from collections import defaultdict
from itertools import accumulate, pairwise

import numpy as np

from plain.arithmetic import bits, f32, rank

J = np.arange(16, dtype=f32)
ABOVE = [(o < J).astype(f32) for o in range(15)]
"""`ABOVE[o][j]` is `j > o`."""
CERTAIN = [above + J * 2**-22 for above in ABOVE]


def mass(estimate, o):
    return estimate[o + 1] - estimate[o]


def moved(estimate, o, rate):
    rate = f32(rate)
    return estimate * (1 - rate) + CERTAIN[o] * rate


def reweighed(weights, gain, rate, pull):
    return weights * (gain * rate + f32(1 - pull)) + pull


class Node:
    def __init__(self, depth, parts, counts):
        """Each of `parts` is a node or a symbol."""
        self.depth, self.parts = depth, parts
        self.counts = f32([sum(counts[:j]) for j in range(16)])
        self.unit = 1 / self.counts[15]
        self.fast = self.slow = self.counts * self.unit
        self.followers = [self.fast] * 15
        self.own = np.ones(5, f32)
        self.row = -10
        self.last = self.run = self.visits = 0

    def take(self, o, times):
        self.unit = 1 / max(self.counts[15] - times, f32(1))
        self.counts = self.counts - ABOVE[o] * times


def tree(counts, spellings):
    def order(symbol):
        return [rank(byte) for byte in spellings[symbol][::-1][:5]], symbol

    leaves = sorted((symbol for symbol, count in enumerate(counts) if count), key=order)
    sums = list(accumulate((counts[leaf] for leaf in leaves), initial=0))

    def count_of(part):
        start, stop = part
        return sums[stop] - sums[start]

    def middle(start, stop):
        for i in range(start + 1, stop - 1):
            if sums[i] + sums[i + 1] >= sums[start] + sums[stop]:
                return i
        return stop - 1

    def grow(start, stop, depth):
        if stop - start == 1:
            return leaves[start]
        cuts = [start, stop]
        for _ in range(min(stop - start, 15) - 1):
            greatest = max(((a, b) for a, b in pairwise(cuts) if b - a > 1), key=count_of)
            cuts = sorted([*cuts, middle(*greatest)])
        parts = list(pairwise(cuts))
        return Node(depth, [grow(*part, depth + 1) for part in parts], [*map(count_of, parts)])

    return grow(0, len(leaves), depth=0)


class Transform:
    """What both forms do."""

    def __init__(self, coder, counts, spellings):
        self.coder, self.counts = coder, counts
        self.root = tree(counts, spellings)
        self.shared = defaultdict(lambda: np.ones(5, f32))
        self.symbols = []

    @property
    def row(self):
        return len(self.symbols)

    def decode_symbol(self):
        """Gives the nodes on the way, each with its outcome, and the last step's `count`."""
        path = []
        part = self.root
        while isinstance(part, Node):
            node = part
            o, count = self.step(node)
            node.run = min(node.run + 1, 3) if o == node.last else 0
            node.last, node.row = o, self.row
            path.append((node, o))
            part = node.parts[o]
        self.symbols.append(part)
        return path, count

    def situation(self, node):
        return min(node.depth, 2), node.run, self.row - node.row > 1


def blend_of_four(node, w):
    below = ((node.counts * node.unit) * w[0] + node.fast * w[3]) + (
        CERTAIN[node.last] * w[1] + node.followers[node.last] * w[2]
    )
    return below, (w[0] + w[3]) + (w[1] + w[2])


def gains(node, o, w, total, slow_mass):
    m = [
        mass(node.counts, o) * node.unit,
        o == node.last,
        mass(node.followers[node.last], o),
        mass(node.fast, o),
        slow_mass,
    ]
    p = w * f32(m)
    return p / (((p[0] + p[4]) + p[2]) + (p[1] + p[3])) - w / total


class QuickTransform(Transform):
    """Its fifth weights are never used."""

    steps = 0

    def decode(self):
        for _ in range(sum(self.counts)):
            self.decode_symbol()
        return self.symbols

    def step(self, node):
        situation = self.situation(node)
        w = self.shared[situation]
        below, total = blend_of_four(node, w)
        o = self.coder.lane(below, total)
        if self.row < 2048 or self.steps % 32 == 0:
            gain = gains(node, o, w, total, slow_mass=0)
            self.shared[situation] = reweighed(w, gain, 0.15, 0.00001)
        node.followers[node.last] = moved(node.followers[node.last], o, 0.02)
        node.fast = moved(node.fast, o, 0.06)
        self.steps += 1
        return o, mass(node.counts, o)


class ThoroughTransform(Transform):
    def decode(self):
        self.tallies = defaultdict(lambda: J / 4)
        repeats = 0
        for section_start, section_stop in pairwise(accumulate(self.counts, initial=0)):
            self.section_start = section_start
            while self.row < section_stop:
                path, count = self.decode_symbol()
                is_same = self.row > 1 and self.symbols[-1] == self.symbols[-2]
                repeats = repeats + 1 if is_same else 0
                if repeats == 12:
                    repeats -= 1
                    if (room := section_stop - self.row) > 0:
                        self.long_run(path, room, left=int(count) - 1)
        return self.symbols

    def situation(self, node):
        visited = sum(least <= node.visits for least in (1, 3, 20))
        return *super().situation(node), self.row - node.row >= 10, visited

    def step(self, node):
        if node.row < self.section_start:
            node.visits = 0
        situation = self.situation(node)
        w = self.shared[situation] * node.own
        below, total = blend_of_four(node, w)
        below, total = below + node.slow * w[4], total + w[4]
        o = self.coder.lane(below, total)
        count = mass(node.counts, o)

        gain = gains(node, o, w, total, mass(node.slow, o))
        self.shared[situation] = reweighed(self.shared[situation], gain, 0.2, 0.00001)
        node.own = reweighed(node.own, gain, 0.6, 0.005)
        node.followers[node.last] = moved(node.followers[node.last], o, 0.02)
        node.fast = moved(node.fast, o, 0.125)
        node.slow = moved(node.slow, o, max(1 / (node.visits + 1.3), 0.008))
        node.take(o, 1)
        node.visits = min(node.visits + 1, 127)
        return o, count

    def long_run(self, path, room, left):
        tally = self.tallies[min(bits(room), 13), left < room, left > room]
        o = self.coder.lane(tally, tally[15])
        tally += ABOVE[o]
        if o == 14:
            length = room
        else:
            least = 0 if o == 0 else 2 ** (o - 1)
            limit = room if o == 13 else min(2**o, room)
            length = least + self.coder.uniform(limit - least)
        self.symbols += [self.symbols[-1]] * length
        for node, outcome in path:
            node.row = self.row - 1
            node.run = 4 if length < room else 3
            node.take(outcome, length)
