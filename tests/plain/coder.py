"""The range decoder: docs/format-coder.md."""

from bisect import bisect_right
from itertools import accumulate

import numpy as np

from plain.arithmetic import f32
from plain.reader import require


class Coder:
    def __init__(self, code):
        self.code = code
        self.bits_read = 0
        self.range = 2**62
        self.low = self.next_bits(62)

    def next_bits(self, count):
        value = 0
        for place in range(self.bits_read, self.bits_read + count):
            byte = self.code[place // 8] if place // 8 < len(self.code) else 0
            value = 2 * value + (byte >> (7 - place % 8) & 1)
        self.bits_read += count
        return value

    def narrow(self, edge, next_edge):
        require(edge <= self.low < next_edge, "the code lies outside every outcome")
        self.low -= edge
        self.range = next_edge - edge
        while self.range <= 2**38:
            self.range *= 2**24
            self.low = self.low * 2**24 + self.next_bits(24)

    def step(self, count, edge):
        """The outcome below `count` whose edges enclose `low`."""
        i = bisect_right(range(count), self.low, key=edge) - 1
        self.narrow(edge(i), edge(i + 1))
        return i

    def choice(self, masses):
        count = len(masses)
        sums = list(accumulate(masses, initial=0.0))
        scale = min(2.0**62 / sums[-1], 1e300)

        def edge(i):
            share = int(min(sums[i] * scale, 2.0**62))
            return (self.range - count) * share // 2**62 + i

        return self.step(count, edge)

    def decision(self, p):
        """`p` may have a fraction."""
        edge = (self.range - 2) * int(p * 2**30) // 2**62 + 1
        if self.low < edge:
            self.narrow(0, edge)
            return 1
        self.narrow(edge, self.range)
        return 0

    def uniform(self, count):
        return self.step(count, lambda i: i * (self.range // count) if i < count else self.range)

    def lane(self, below, total):
        shares = np.minimum(below * (f32(2**30) / total), f32(2**30)).tolist()
        return self.step(15, lambda i: (self.range - 15) * int(shares[i]) // 2**30 + i)

    def amounts(self, count):
        """One list."""
        masses = [0.125] * 32
        amounts = []
        for _ in range(count):
            m = self.choice(masses)
            masses[m] += 1
            amounts.append(0 if m == 0 else 2 ** (m - 1) + self.uniform(2 ** (m - 1)))
        return amounts
