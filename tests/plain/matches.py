"""Predictions from an earlier place in the text: "Match models" in docs/format-mixing.md."""

from bisect import bisect_right
from collections import defaultdict

from plain.arithmetic import GOLDEN, bits, wrap
from plain.features import P

CLASS_LENGTHS = [*range(1, 17), 20, 24, 28, 32, 48, 64, 512]


class MatchTable:
    def __init__(self, recipe, n):
        self.matches = defaultdict(int)
        self.mask = 2 ** min(bits(2 * len(recipe.shortest_matches) * n), recipe.match_bits) - 1
        self.checks = 2**32 - 2 ** bits(P + n)


class ExpectingLane:
    """A lane that expects the decisions of one byte, for as long as it has trust."""

    def __init__(self):
        self.trust = 0
        self.decisions = ()

    def expect_byte(self, byte, trust, tree):
        self.trust = trust
        self.decisions = tree.decisions.get(byte, (0,) * 20)

    def state(self, depth):
        return self.trust + 2 * (depth > 0) + self.decisions[depth] if self.trust else 0


class MatchModel(ExpectingLane):
    def __init__(self, shortest, table, h):
        super().__init__()
        self.shortest, self.table, self.h = shortest, table, h
        self.source = self.length = self.misses = 0
        self.digest = self.slot = self.check = 0

    def search(self, position, last_8):
        table, h = self.table, self.h
        candidate = table.matches[self.slot] ^ self.check
        table.matches[self.slot] = position | self.check
        if candidate & table.checks == 0 and candidate > P and self.length < self.shortest:
            same = 0
            while same < 64 and h[candidate - 1 - same] == h[position - 1 - same]:
                same += 1
            if same >= self.shortest:
                self.source, self.length, self.misses = candidate, same, 0
        shift = -(-60 // (self.shortest - 1))
        self.digest = (((last_8 & 255) + 1) * 0x2F0B4C47 + (self.digest << shift)) & (2**60 - 1)
        mixed = wrap((self.digest ^ self.digest >> 31) * GOLDEN + (shift << 56))
        self.slot = (mixed >> 40) & table.mask
        self.check = (mixed >> 8) & table.checks

    def expect(self, tree):
        length_class = bisect_right(CLASS_LENGTHS, self.length)
        trust = 4 * (4 * length_class + min(self.misses, 3) + 1) if self.source else 0
        self.expect_byte(self.h[self.source], trust, tree)

    def follow(self, byte):
        if self.source == 0:
            return
        if self.h[self.source] == byte:
            self.length = min(self.length + 1, 512)
            if self.length == 16 and self.misses > 1:
                self.misses -= 1
        else:
            self.length = 0
            self.misses += 1
        self.source = self.source + 1 if self.misses <= 8 else 0
