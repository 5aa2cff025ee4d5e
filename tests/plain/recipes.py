"""The three tables under "Recipes" in docs/format-mixing.md."""

from dataclasses import dataclass

from plain.features import Features, TableFeatures, TextFeatures


@dataclass(frozen=True)
class Recipe:
    number: int
    shortest_matches: tuple
    early: float
    late: float
    correcting: float
    table_mib: int
    B: int
    match_bits: int
    striped: bool

    @property
    def contexts(self):
        """Each is a mask and the names of up to two features."""
        return CONTEXTS[self.number]

    @property
    def selectors(self):
        """Each is a function of a cursor that gives the key of a set of weights."""
        return SELECTORS[self.number]

    @property
    def lanes(self):
        """The kind of each."""
        return ["context"] * len(self.contexts) + ["match"] * len(self.shortest_matches)

    @property
    def features(self):
        return {3: TableFeatures, 4: TableFeatures, 6: TextFeatures}.get(self.number, Features)

    @property
    def refines(self):
        return self.number == 6


RECIPES = {
    1: Recipe(1, (11,), 0.012, 0.001, 0.01, 32, 3, 20, striped=True),
    2: Recipe(2, (13,), 0.0036, 0.0006, 0.004, 192, 3, 22, striped=True),
    3: Recipe(3, (7, 24), 0.001, 0.0003, 0.0017, 512, 3, 23, striped=True),
    4: Recipe(4, (7, 24), 0.001, 0.0003, 0.0017, 768, 3, 23, striped=False),
    6: Recipe(6, (5, 16), 0.0002, 0.0001, 0.0006, 768, 8, 23, striped=False),
    7: Recipe(7, (11,), 0.012, 0.001, 0.01, 32, 3, 22, striped=True),
    8: Recipe(8, (13,), 0.007, 0.001, 0.006, 64, 3, 22, striped=True),
    9: Recipe(9, (13,), 0.006, 0.001, 0.004, 96, 3, 22, striped=True),
}

CONTEXTS = {
    1: [(3,), (31,), (1, "WORD")],
    2: [(3,), (15,), (127,), (1, "WORD"), (1, "WORD", "WORD_1"), (0, "SHAPE"), (1, "COLUMN")],
    3: [
        *[(3,), (7,), (15,), (63,), (255,)],
        (1, "WORD"),
        (1, "WORD", "WORD_1"),
        (0, "WORD", "WORD_2"),
        (0, "SHAPE"),
        (0, "COLUMN", "SHAPE"),
        (0, "FIELD", "TOKEN"),
        (3, "FOLLOWERS"),
        (1, "COLUMN", "ABOVE"),
        (1, "RECORDS_ABOVE"),
    ],
    6: [
        *[(3,), (7,), (15,), (63,)],
        (255, "OLDER_BYTES"),
        (1, "WORD"),
        (1, "WORD", "WORD_1"),
        (1, "WORD", "BOTH_WORDS"),
        (0, "WORD", "WORD_2"),
        (0, "WORD", "SHAPE"),
        (1, "WORD", "NAME"),
        (1, "WORD", "ELEMENT"),
        (1, "BRACKET"),
        (1, "MORE_KINDS"),
        (0, "COLUMN"),
        (1, "COLUMN", "ABOVE"),
        (0, "INDENT_BEFORE", "SHORT_SHAPE"),
        (1, "FOLLOWERS_1"),
        (1, "FOLLOWERS_3"),
        (0, "FOLLOWERS_OF_WORD", "WORD_LENGTH"),
        (6,),
        (0, "AROUND"),
    ],
    7: [(7,), (63,), (1, "WORD")],
    8: [(3,), (15,), (127,), (1, "WORD"), (1, "WORD", "WORD_1")],
}
CONTEXTS[4] = CONTEXTS[3]
CONTEXTS[9] = CONTEXTS[2]

SELECTORS = {
    1: [
        lambda c: (c.features.LAST_BYTE, c.node.number),
        lambda c: (c.MATCH_LENGTH, c.known(0, 2)),
    ],
    2: [
        lambda c: c.node.number,
        lambda c: (c.features.LAST_BYTE, c.node.number),
        lambda c: (c.MATCH_LENGTH, c.known(0, 5)),
        lambda c: c.features.KINDS,
    ],
    3: [
        lambda c: c.node.number,
        lambda c: (c.features.LAST_BYTE, c.node.number),
        lambda c: (c.MATCH_LENGTH, c.known(0, 6)),
        lambda c: (c.MATCH_LENGTH, c.expected()),
        lambda c: c.known(7, 13),
        lambda c: c.features.KINDS,
        lambda c: c.features.BYTE_2,
    ],
    6: [
        lambda c: c.node.number,
        lambda c: (c.features.LAST_BYTE, c.node.number),
        lambda c: (c.features.ROUGH_COLUMN, c.node.number),
        lambda c: (c.MATCH_LENGTH, c.known(0, 7)),
        lambda c: (c.features.WORD_LENGTH, c.node.number),
        lambda c: (c.features.KINDS, c.node.number & 63),
        lambda c: c.features.BYTE_2,
    ],
    7: [
        lambda c: (c.features.LAST_BYTE, c.node.number),
        lambda c: (c.features.KINDS, c.known(0, 2)),
    ],
    8: [
        lambda c: (c.features.LAST_BYTE, c.node.number),
        lambda c: (c.MATCH_LENGTH, c.known(0, 4)),
    ],
    9: [
        lambda c: (c.features.LAST_BYTE, c.node.number),
        lambda c: (c.MATCH_LENGTH, c.known(0, 5)),
    ],
}
SELECTORS[4] = SELECTORS[3]
