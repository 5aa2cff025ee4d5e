"""A payload with the key `fields`: the start of docs/format-fields.md, and "A byte"."""

from plain import mixing
from plain.arithmetic import bits
from plain.cursors import Cursor, Learnt
from plain.field_recipes import FIELD_RECIPES
from plain.fields import Fields
from plain.guess import Guess
from plain.matches import ExpectingLane
from plain.numbers import Numbers
from plain.tree import Leaf, tree_of_block


def decode(coder, n, recipe_number, fields_number):
    if n < 32768 or coder.choice([63, 1]) == 0:
        return mixing.decode(coder, n, recipe_number)
    record_end = coder.choice([1] * 256)
    separator = coder.choice([1] * 256)
    share = coder.choice([1] * 16)
    tree = tree_of_block(coder, n)
    if isinstance(tree.root, Leaf):
        return bytes([tree.root.byte]) * n
    mixing.read_seeds(coder)
    learnt = Learnt(FIELD_RECIPES[fields_number], tree, n, n_for_lines=n * (share + 1) // 16)
    cursor = FieldCursor(learnt, n, record_end, separator)
    return bytes(cursor.decode_byte(coder) for _ in range(n))


class FieldCursor(Cursor):
    def __init__(self, learnt, n, record_end, separator):
        super().__init__(learnt)
        self.fields = Fields(self.features, record_end, separator)
        self.guess = Guess(self.fields, self.match_models[0], n, learnt.recipe.match_bits)
        self.guess_lane = ExpectingLane()
        self.numbers = Numbers(self.fields, learnt.recipe.number_lanes)
        self.expecting_lanes += [self.guess_lane, *self.numbers.lanes]
        self.done = 0

    def decode_byte(self, coder):
        self.search()
        g, risk = self.guess.guess()
        is_sure = risk < self.learnt.recipe.sure
        if is_sure and coder.decision(risk * 2**32) == 0:
            byte = g
        else:
            trust = 15 if is_sure else min(bits(int(1 / (risk * risk))) - 1, 14)
            byte = self.mix_byte(coder, g, trust)
        self.guess.learn(byte)
        self.numbers.observe(byte)
        self.fields.observe(byte)
        self.observe(byte)
        return byte

    def mix_byte(self, coder, g, trust):
        features = self.features
        features.TRUST = trust
        features.GUESS = (((trust + 1) >> 2) << 8) | g
        features.MATCHED_BYTE = (self.MATCH_LENGTH << 8) | features.h[self.match_models[0].source]
        self.fields.set_features()
        self.guess.set_features()
        self.renew_digests()
        self.expect()
        self.guess_lane.expect_byte(g, 4 * (1 + trust), self.learnt.tree)
        self.begin_byte()
        while not self.at_leaf():
            self.locate_buckets()
            self.decide_in_buckets(coder, self.done)
        self.done += 1
        return self.node.byte

    def decide(self, coder, cell, done):
        self.numbers.predict(self.node)
        return super().decide(coder, cell, done)
