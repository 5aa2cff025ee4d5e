"""The likeliest next byte, and the risk that it is wrong: "The guess" in docs/format-fields.md."""

from bisect import bisect_right
from collections import defaultdict
from math import exp
from typing import NamedTuple

from plain.arithmetic import GOLDEN, SPREADER, bits, f32, wrap
from plain.fields import Role

CLASS_RUNS = 1, 2, 3, 5, 9, 20, 64, 255
CLASS_OF_LENGTH_BITS = 0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7
TERMS_OF_VOTES = (
    (0, 0, -1, -2, -3, -5, -8, -13, -20, 3),
    (0, 0, -1, -1, -2, -3, -5, -10, -14, 1),
    (0, -3, -4, -6, -8, -9, -12, -16, -21, 1),
    (0, -3, -4, -4, -5, -7, -11, -11, -11, 4),
)


class Entry(NamedTuple):
    """One of `guesses` as it was looked up."""

    place: int
    check: int
    run: int
    byte: int


class Situation:
    def __init__(self, votes, is_digit):
        s = sum(terms[vote] for terms, vote in zip(TERMS_OF_VOTES, votes, strict=True))
        s += 2 if is_digit else -1
        t = 1 + exp(-s / 4)
        self.risk, self.tries = f32(1 / t), f32(min(2 * t, 100))

    def learn(self, missed):
        self.risk += (f32(1 if missed else 2**-20) - self.risk) / (self.tries + 1)
        self.tries = min(self.tries + 1, f32(4000))


class Guess:
    def __init__(self, fields, match_model, n, match_bits):
        self.fields, self.features, self.match_model = fields, fields.features, match_model
        self.guesses = defaultdict(int)
        self.mask = 2 ** min(bits(n) + 1, match_bits - 3) - 1
        self.situations = {}
        self.is_same = False
        self.entries = self.g = self.situation = None

    def guess(self):
        """`g`, and its risk as a double."""
        fields, model = self.fields, self.match_model
        self.entries = [
            self.look_up(wrap(fields.field * SPREADER + fields.form)),
            self.look_up(fields.recent ^ fields.digits),
            self.look_up(wrap((self.features.last_8 & (2**48 - 1)) * SPREADER)),
        ]
        predictions = [(bisect_right(CLASS_RUNS, entry.run), entry.byte) for entry in self.entries]
        predictions.append((CLASS_OF_LENGTH_BITS[bits(model.length)], model.h[model.source]))
        _, self.g = max(predictions)
        votes = tuple(9 if class_ and byte != self.g else class_ for class_, byte in predictions)
        key = votes, fields.roles[self.g] is Role.DIGIT
        if key not in self.situations:
            self.situations[key] = Situation(*key)
        self.situation = self.situations[key]
        return self.g, float(self.situation.risk)

    def look_up(self, d):
        mixed = wrap((d ^ (d >> 32)) * GOLDEN)
        place, check = (mixed >> 42) & self.mask, (mixed >> 10) & 0xFFFF0000
        entry = self.guesses[place] if (self.guesses[place] & 0xFFFF0000) == check else check
        return Entry(place, check, run=(entry >> 8) & 255, byte=entry & 255)

    def set_features(self):
        """For a mixed byte."""
        a, b, c = (entry.byte for entry in self.entries)
        self.features.BYTE_ABOVE = a | (self.is_same << 8)
        self.features.GUESSES = a | (b << 8) | (c << 16)

    def learn(self, byte):
        self.situation.learn(missed=byte != self.g)
        self.is_same = (self.is_same or self.fields.cell == 0) and self.entries[0].byte == byte
        for entry in self.entries:
            run = min(entry.run, 254) + 1 if entry.byte == byte else 1
            self.guesses[entry.place] = entry.check | (run << 8) | byte
