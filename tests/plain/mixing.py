"""A payload or a run under `mixing`: docs/format-mixing.md."""

from plain.coder import Coder
from plain.cursors import Cursor, Learnt
from plain.features import P
from plain.recipes import RECIPES
from plain.tree import Leaf, tree_of_block, tree_of_run

STRIPE = 16384


def decode(coder, n, recipe_number):
    recipe = RECIPES[4 if recipe_number == 6 and n < 2048 else recipe_number]
    tree = tree_of_block(coder, n)
    if isinstance(tree.root, Leaf):
        return bytes([tree.root.byte]) * n
    read_seeds(coder)
    learnt = Learnt(recipe, tree, n, n_for_lines=n)
    leader, other = Cursor(learnt), Cursor(learnt)
    if recipe.striped and n >= 2**20:
        for _ in range(n // (2 * STRIPE)):
            decode_stripes(coder, leader, other)
            leader, other = other, leader
    while leader.features.position < P + n:
        leader.decode_byte(coder)
    return bytes(learnt.h[P : P + n])


def read_seeds(coder):
    if coder.choice([255, 1]) == 1:
        raise NotImplementedError("corrections to the first probabilities of the maps")


def decode_stripes(coder, leader, other):
    start = leader.features.position
    other.jump(start + STRIPE)
    for pair in range(STRIPE):
        done = start - P + 2 * pair
        leader.begin_byte()
        other.begin_byte()
        while not (leader.at_leaf() and other.at_leaf()):
            for cursor in leader, other:
                if not cursor.at_leaf():
                    cursor.turn(coder, done)


class KnownBits:
    """Stands in for the coder in a stored piece."""

    def __init__(self, bits):
        self.bits = iter(bits)

    def decision(self, p):
        return next(self.bits)


class Run:
    def __init__(self, recipe_number):
        self.tree = tree_of_run()
        self.cursor = Cursor(Learnt(RECIPES[recipe_number], self.tree, 2**22, n_for_lines=2**18))

    def decode(self, payload, length):
        coder = Coder(payload)
        return bytes(self.cursor.decode_byte(coder) for _ in range(length))

    def learn(self, piece):
        return bytes(self.cursor.decode_byte(KnownBits(self.tree.decisions[b])) for b in piece)
