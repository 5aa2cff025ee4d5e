"""From the lanes' states to a bit, and what it teaches: "A decision" in docs/format-mixing.md."""

from collections import defaultdict
from functools import cache
from math import exp, floor, log

import numpy as np

from plain.arithmetic import GOLDEN, f32, wrap
from plain.histories import HISTORIES

STATES = max(len(HISTORIES), 1012)
"""Of the lanes that expect a bit, a number lane has the highest state: 1011."""


@cache
def squash(step):
    return floor(2**32 / (1 + exp((1024 - step) / 64)))


def raw(values):
    return values.view(np.int32)


def folded(lanes):
    while (count := len(lanes)) > 1:
        if count % 3 == 0:
            third = count // 3
            lanes = lanes[:third] + lanes[third : 2 * third] + lanes[2 * third :]
        else:
            lanes = lanes[: count // 2] + lanes[count // 2 :]
    return lanes[0]


def first_probability(kind, state):
    """In the map of a lane of this kind."""
    if kind == "context":
        zeros, ones, _ = HISTORIES[state] if state < len(HISTORIES) else HISTORIES[0]
        odds = (ones + 0.5) / (zeros + 0.5)
        return odds / (1 + odds)
    if kind == "number":
        x = (((state >> 2) - 1) % 63 + 0.5) * 0.15
        return 1 / (1 + exp(-x if state & 1 else x))
    return 0.75 if state & 1 else 0.25


class Maps:
    """Lane `i` has its entry for a state at `i × STATES + state`.

    `ones` and `count` are integers below 2^24, which a float32 holds exactly.
    """

    def __init__(self, lanes, correcting):
        L = len(lanes)
        p = np.array([first_probability(kind, state) for kind in lanes for state in range(STATES)])
        self.ones = np.trunc(p * (2**21 - 2) + 1).astype(f32)
        self.count = np.zeros_like(self.ones)
        self.correction = np.zeros_like(self.ones)
        self.rate = f32(correcting / 2**32)
        self.first_entries = np.arange(L) * STATES

        # The factors of x and y that depend only on the lane and the state
        state = np.tile(np.arange(STATES, dtype=f32), L)
        half = np.repeat(f32([16 if kind == "context" else 1 for kind in lanes]), STATES)
        self.x_factor = np.minimum(state, 1) * f32(log(2) / 2**23)
        self.y_factor = state * 3.4 / (state + half)
        self.bias = f32([1.6] + [0] * (L - 1))

    def entries(self, states):
        return self.first_entries + states

    def inputs(self, entries):
        ones = self.ones[entries]
        x = (raw(ones) - raw(2**21 - ones)).astype(f32) * self.x_factor[entries]
        y = (ones * 2**-21 - 0.5) * self.y_factor[entries] + self.bias
        return np.array([x, y, self.correction[entries]])

    def learn(self, entries, bit, error):
        ones, count = self.ones[entries], self.count[entries]
        self.correction[entries] += error * self.rate
        self.ones[entries] = ones + np.trunc((bit * (2**21 - 1) - ones) / (count + 12))
        self.count[entries] = np.minimum(count + 1, 1023)


class WeightSet:
    def __init__(self, L):
        self.abc = np.zeros((3, L), f32)
        self.age = f32(0)


class Decider:
    def __init__(self, recipe):
        L = len(recipe.lanes)
        self.recipe = recipe
        self.maps = Maps(recipe.lanes, recipe.correcting)
        self.base = f32([[f32(2 / L) * 64] * L, [0] * L, [64] * L])
        self.sets = defaultdict(lambda: WeightSet(L))

    def decide(self, cursor, coder, done):
        entries = self.maps.entries(cursor.states)
        xyz = self.maps.inputs(entries)
        sets = [self.sets[i, select(cursor)] for i, select in enumerate(self.recipe.selectors)]
        abc = self.base
        for chosen in sets:
            abc = abc + chosen.abc
        products = abc * xyz
        total = float(folded(products[0] + (products[1] + products[2])))
        step = int(min(max(total, -1023), 1023)) + 1024
        bit = self.code(cursor, coder, step)
        error = f32(bit * 2**32 - squash(step))

        self.maps.learn(entries, bit, error)
        rate = self.recipe.late + self.recipe.early * 100000 / (done + 100000)
        change = error * f32(rate * (64 / 2**32))
        for chosen in sets:
            self.train(chosen, xyz, change, error)
        return bit

    def code(self, cursor, coder, step):
        return coder.decision(squash(step))

    def train(self, chosen, xyz, change, error):
        chosen.abc += xyz * change


class RefiningDecider(Decider):
    """That of recipe 6."""

    def __init__(self, recipe):
        super().__init__(recipe)
        self.offsets = defaultdict(lambda: np.zeros(16, f32))

    def code(self, cursor, coder, step):
        context = (cursor.features.last_8 & 0xFFFF) << 8 | cursor.node.number
        offsets = self.offsets[(wrap(context * GOLDEN) >> 48) & 0xFFFF]
        place = min(max(step, 64), 1983) - 64
        k = place >> 7
        upper = f32(place & 127) / 128
        lower = 1 - upper
        refined = min(max(step + int(offsets[k] * lower + offsets[k + 1] * upper), 1), 2047)
        bit = coder.decision(squash(refined))
        move = f32(bit * 2**32 - squash(refined)) * f32(6.4 / 2**32)
        offsets[k] += move * lower
        offsets[k + 1] += move * upper
        return bit

    def train(self, chosen, xyz, change, error):
        chosen.abc += xyz * (change * (1 + 6 / (1 + chosen.age)))
        chosen.age += abs(error) * f32(0.003 / 2**32)
