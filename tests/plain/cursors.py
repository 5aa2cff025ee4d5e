"""The walk through each byte's decisions: "Cursors" in docs/format-mixing.md."""

from collections import defaultdict
from functools import cache

from plain.arithmetic import GOLDEN, SPREADER, wrap
from plain.decisions import Decider, RefiningDecider
from plain.features import P
from plain.histories import NEXT_STATE
from plain.matches import MatchModel, MatchTable
from plain.tree import Leaf


class Learnt:
    """What the cursors share."""

    def __init__(self, recipe, tree, n, n_for_lines):
        self.recipe, self.tree = recipe, tree
        wanted_lines = 64 * (len(recipe.contexts) * n_for_lines // (64 * recipe.B) + 64)
        self.lines = min(wanted_lines, recipe.table_mib * 2**14)
        self.table = defaultdict(int)
        self.decider = RefiningDecider(recipe) if recipe.refines else Decider(recipe)
        self.h = bytearray(P + n + 1)
        self.match_table = MatchTable(recipe, n)
        self.pairs = defaultdict(int)


@cache
def bytes_of(mask):
    return sum(255 << 8 * k for k in range(8) if mask >> k & 1)


class Context:
    def __init__(self, i, mask, first=None, second=None):
        self.i, self.mask, self.first, self.second = i, mask, first, second
        self.digest = self.start = self.check = self.bucket = 0

    def find_bucket(self, table):
        start = self.start
        if table[start] == self.check:
            self.bucket = start
        elif table[start + 16] == self.check:
            self.bucket = start + 16
        else:
            self.bucket = start + 16 if table[start + 17] < table[start + 1] else start
            for entry in range(self.bucket, self.bucket + 16):
                table.pop(entry, None)
        table[self.bucket] = self.check

    def renew_digest(self, features):
        first = getattr(features, self.first) if self.first else 0
        second = getattr(features, self.second) if self.second else 0
        d = wrap((features.last_8 & bytes_of(self.mask)) * GOLDEN + self.i)
        d = wrap((d ^ d >> 32 ^ first << 6) * SPREADER + second)
        self.digest = wrap((d ^ d >> 29) * GOLDEN)

    def locate(self, spread, lines):
        self.start = 32 * ((self.digest % 2**64 * lines // 2**64) ^ (spread & 63))
        self.check = (self.digest >> 20 ^ spread >> 6) & 0xFFFF


class Cursor:
    def __init__(self, learnt):
        recipe = learnt.recipe
        self.learnt = learnt
        self.features = recipe.features(learnt.h, learnt.pairs)
        self.contexts = [Context(i, *context) for i, context in enumerate(recipe.contexts)]
        self.match_models = [
            MatchModel(shortest, learnt.match_table, learnt.h)
            for shortest in recipe.shortest_matches
        ]
        self.expecting_lanes = list(self.match_models)
        self.MATCH_LENGTH = 0
        self.states = []
        self.begin_byte()

    def known(self, a, b):
        return tuple(state != 0 for state in self.states[a : b + 1])

    def expected(self):
        C = len(self.contexts)
        return tuple(state & 1 if state else None for state in self.states[C : C + 2])

    def jump(self, position):
        features = self.features
        features.position = features.line = features.previous_line = position
        for model in self.match_models:
            model.source = model.length = 0

    def begin_byte(self):
        self.node, self.depth = self.learnt.tree.root, 0

    def at_leaf(self):
        return isinstance(self.node, Leaf)

    def decode_byte(self, coder):
        done = self.features.position - P
        self.begin_byte()
        while not self.at_leaf():
            self.turn(coder, done)
        return self.node.byte

    def turn(self, coder, done):
        if self.depth == 0:
            self.search()
            self.expect()
        self.decide_in_buckets(coder, done)
        if self.at_leaf():
            self.observe(self.node.byte)
            self.renew_digests()
        self.locate_buckets()

    def decide_in_buckets(self, coder, done):
        """Up to four decisions."""
        for context in self.contexts:
            context.find_bucket(self.learnt.table)
        cell = 1
        while not self.at_leaf() and cell < 16:
            bit = self.decide(coder, cell, done)
            self.node = self.node.children[bit]
            self.depth += 1
            cell = 2 * cell + bit

    def locate_buckets(self):
        spread = wrap((0 if self.at_leaf() else self.node.number) * GOLDEN) >> 40
        for context in self.contexts:
            context.locate(spread, self.learnt.lines)

    def search(self):
        for model in self.match_models:
            model.search(self.features.position, self.features.last_8)
        first = self.match_models[0]
        reached = sum(length <= first.length for length in (0, 8, 16, 32))
        self.MATCH_LENGTH = reached if first.source else 0

    def expect(self):
        for model in self.match_models:
            model.expect(self.learnt.tree)

    def decide(self, coder, cell, done):
        table = self.learnt.table
        context_states = [table[context.bucket + cell] for context in self.contexts]
        other_states = [lane.state(self.depth) for lane in self.expecting_lanes]
        self.states = context_states + other_states
        bit = self.learnt.decider.decide(self, coder, done)
        for context, state in zip(self.contexts, context_states, strict=True):
            table[context.bucket + cell] = NEXT_STATE[state][bit]
        for lane, state in zip(self.expecting_lanes, other_states, strict=True):
            if state & 1 != bit:
                lane.trust = 0
        return bit

    def observe(self, byte):
        self.features.observe(byte)
        for model in self.match_models:
            model.follow(byte)

    def renew_digests(self):
        for context in self.contexts:
            context.renew_digest(self.features)
