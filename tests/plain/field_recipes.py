"""The three tables under "Recipes" in docs/format-fields.md."""

from dataclasses import dataclass

from plain.features import Features, TextFeatures
from plain.recipes import Recipe


@dataclass(frozen=True)
class FieldRecipe(Recipe):
    """Its `number` is the key `fields`."""

    striped: bool = False
    sure: float = 0
    number_lanes: int = 0

    @property
    def contexts(self):
        return CONTEXTS[self.number]

    @property
    def selectors(self):
        return SELECTORS[self.number]

    @property
    def lanes(self):
        return [*super().lanes, "guess"] + ["number"] * self.number_lanes

    @property
    def features(self):
        return TextFeatures if self.number in (5, 6) else Features

    @property
    def refines(self):
        return self.number in (5, 6)


FIELD_RECIPES = {
    1: FieldRecipe(1, (20,), 0.005, 0.0007, 0.005, 24, 6, 20, sure=0.3, number_lanes=1),
    2: FieldRecipe(2, (20,), 0.005, 0.0007, 0.005, 24, 6, 20, sure=0.04, number_lanes=1),
    3: FieldRecipe(3, (20,), 0.0015, 0.0003, 0.003, 80, 6, 21, sure=0.08, number_lanes=2),
    4: FieldRecipe(4, (20,), 0.0015, 0.0003, 0.003, 160, 6, 21, sure=0.02, number_lanes=2),
    5: FieldRecipe(5, (20, 6), 0.0002, 0.00008, 0.002, 480, 8, 23, sure=0.04, number_lanes=2),
    6: FieldRecipe(6, (20, 6), 0.0002, 0.00008, 0.002, 480, 8, 23, sure=0.005, number_lanes=2),
}

CONTEXTS = {}
CONTEXTS[1] = CONTEXTS[2] = [
    (7,),
    (0, "CELL_IN_FIELD", "VALUE_1"),
    (0, "SHAPE"),
    (1, "WORD"),
    (0, "FORM_IN_FIELD", "GUESS"),
]
CONTEXTS[3] = CONTEXTS[4] = [
    (7,),
    (0, "CELL_IN_FIELD"),
    (0, "CELL_IN_FIELD", "VALUE_1"),
    (0, "SHAPE"),
    (1, "GUESS"),
    (0, "FORM_IN_FIELD", "BYTE_ABOVE"),
    (1, "WORD"),
    (0, "GUESSES", "MATCHED_BYTE"),
    (3,),
    (0, "TEMPLATE"),
    (0, "CELL", "VALUE_2"),
    (1, "COLUMN"),
]
CONTEXTS[5] = CONTEXTS[6] = [
    (7,),
    (15,),
    *CONTEXTS[3][-10:],
    (255, "OLDER_BYTES"),
    (0, "MATCHED_BYTE", "FIELD_NAME"),
    (0, "CELL_IN_FIELD", "FIRST_VALUE"),
    (0, "CELL_IN_FIELD", "CELL_ABOVE"),
    (1, "WORD", "ELEMENT"),
    (0, "FOLLOWERS_OF_WORD", "WORD_LENGTH"),
    (1, "FOLLOWERS_1"),
]

SELECTORS = {}
SELECTORS[1] = SELECTORS[2] = [
    lambda c: c.node.number,
    lambda c: (c.features.TRUST, c.known(0, 4)),
]
SELECTORS[3] = SELECTORS[4] = [
    lambda c: c.node.number,
    lambda c: c.features.FIELD_SET,
    lambda c: (c.features.TRUST, c.expected()),
    lambda c: (c.MATCH_LENGTH, c.known(2, 7)),
]
SELECTORS[5] = SELECTORS[6] = [
    *SELECTORS[3],
    lambda c: c.features.KINDS,
    lambda c: (c.features.DIGITS, c.node.number),
    lambda c: (c.features.LAST_BYTE, c.node.number),
]
