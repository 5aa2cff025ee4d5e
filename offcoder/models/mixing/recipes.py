"""What each level mixes. Archives store a recipe's number, so a released one never changes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from offcoder.models.mixing import features as f
from offcoder.models.mixing.contexts import MOST_LANES
from offcoder.models.mixing.engine import EXPECTATIONS, KNOWN, NO_FACT, NODE


class Context(NamedTuple):
    mask: int
    """Bit i stands for the byte i + 1 places back."""
    first: int = f.NOTHING
    second: int = f.NOTHING


class Selector(NamedTuple):
    feature: int
    fact: tuple[int, int] = NO_FACT


@dataclass(frozen=True, eq=False)
class Recipe:
    contexts: tuple[Context, ...]
    matches: tuple[int, ...]
    """The shortest match that each match model takes."""
    selectors: tuple[Selector, ...]
    table_mib: int
    match_bits: int
    early_rate: float
    """The weights learn at this plus `late_rate` at first, and at `late_rate` in the end."""
    late_rate: float
    correction_rate: float
    striped: bool = True
    """Whether two cursors alternate on a long string: about 1% larger, and much faster."""
    bytes_a_line: int = 3
    """The table gets a line for each context and this many bytes. At 3, text fills about half."""
    refines: bool = False
    sure_below: float = 0.0
    """A guess that fails less often than this settles its byte without the mixer."""
    number_lanes: int = 0

    @property
    def skips(self) -> bool:
        """Whether it is for logs and tables. It then has a lane for the guess."""
        return self.sure_below > 0

    @property
    def lanes(self) -> int:
        return len(self.contexts) + len(self.matches) + self.skips + self.number_lanes

    @property
    def byte_seconds(self) -> float:
        """About the most that a byte takes."""
        return 8e-8 * self.lanes

    @property
    def last_feature(self) -> int:
        """It decides which stage keeps features."""
        hashed = (feature for _, *both in self.contexts for feature in both)
        used = *hashed, *(selector.feature for selector in self.selectors)
        return max(feature for feature in used if feature < f.FIRST_OF_FIELDS)

    @property
    def can_rewind(self) -> bool:
        """Whether a journal notes all that it changes."""
        return not self.refines and self.last_feature < f.FIRST_OF_STRUCTURE

    def __post_init__(self) -> None:
        """Refuse what the engine would silently ignore."""
        if self.striped and self.last_feature >= f.FIRST_OF_STRUCTURE:
            raise ValueError("two cursors cannot share one structure")
        if self.skips and (self.striped or not self.number_lanes):
            raise ValueError("skipping takes one cursor, and a lane for numbers")
        if any(f.MATCH_LENGTH in both or mask >> 8 for mask, *both in self.contexts):
            raise ValueError("a context sees 8 bytes, and is hashed before a match is known")
        if self.lanes > MOST_LANES or not 1 <= 2 * len(self.matches) <= EXPECTATIONS[1]:
            raise ValueError("the engine has no room for these lanes")
        for feature, (shift, bits) in self.selectors:
            if feature not in f.VALUES or shift + bits > KNOWN[0] + len(self.contexts):
                raise ValueError("a selector asks for a feature or a context that it cannot have")


def order(k: int) -> Context:
    return Context((1 << k) - 1)


def known(first: int, count: int) -> tuple[int, int]:
    """Which of these contexts have seen the decision before."""
    return KNOWN[0] + first, count


WORD, WORD_PAIR, SHAPE = Context(1, f.WORD), Context(1, f.WORD, f.WORD_1), Context(0, f.SHAPE)
BY_NODE, BY_BYTE_AND_NODE = Selector(f.NOTHING, NODE), Selector(f.LAST_BYTE, NODE)

FAST = Recipe(
    contexts=(order(2), order(5), WORD),
    matches=(11,),
    selectors=(BY_BYTE_AND_NODE, Selector(f.MATCH_LENGTH, known(0, 3))),
    table_mib=32,
    match_bits=20,
    early_rate=0.012,
    late_rate=0.001,
    correction_rate=0.01,
)
BALANCED = Recipe(
    contexts=(order(2), order(4), order(7), WORD, WORD_PAIR, SHAPE, Context(1, f.COLUMN)),
    matches=(13,),
    selectors=(BY_NODE, BY_BYTE_AND_NODE, Selector(f.MATCH_LENGTH, known(0, 6)), Selector(f.KINDS)),
    table_mib=192,
    match_bits=22,
    early_rate=0.0036,
    late_rate=0.0006,
    correction_rate=0.004,
)
STRONG = Recipe(
    contexts=(
        *map(order, (2, 3, 4, 6, 8)),
        WORD,
        WORD_PAIR,
        Context(0, f.WORD, f.WORD_2),
        SHAPE,
        Context(0, f.COLUMN, f.SHAPE),
        Context(0, f.FIELD, f.TOKEN),
        Context(3, f.FOLLOWERS),
        Context(1, f.COLUMN, f.ABOVE),
        Context(1, f.RECORDS_ABOVE),
    ),
    matches=(7, 24),
    selectors=(
        BY_NODE,
        BY_BYTE_AND_NODE,
        Selector(f.MATCH_LENGTH, known(0, 7)),
        Selector(f.MATCH_LENGTH, EXPECTATIONS),
        Selector(f.NOTHING, known(7, 7)),
        Selector(f.KINDS),
        Selector(f.BYTE_2),
    ),
    table_mib=512,
    match_bits=23,
    early_rate=0.001,
    late_rate=0.0003,
    correction_rate=0.0017,
)
STRONGEST = Recipe(
    contexts=(
        *map(order, (2, 3, 4, 6)),
        Context(255, f.OLDER_BYTES),
        WORD,
        WORD_PAIR,
        Context(1, f.WORD, f.BOTH_WORDS),
        Context(0, f.WORD, f.WORD_2),
        Context(0, f.WORD, f.SHAPE),
        Context(1, f.WORD, f.NAME),
        Context(1, f.WORD, f.ELEMENT),
        Context(1, f.BRACKET),
        Context(1, f.MORE_KINDS),
        Context(0, f.COLUMN),
        Context(1, f.COLUMN, f.ABOVE),
        Context(0, f.INDENT_BEFORE, f.SHORT_SHAPE),
        Context(1, f.FOLLOWERS_1),
        Context(1, f.FOLLOWERS_3),
        Context(0, f.FOLLOWERS_OF_WORD, f.WORD_LENGTH),
        Context(0b110),
        Context(0, f.AROUND),
    ),
    matches=(5, 16),
    selectors=(
        BY_NODE,
        BY_BYTE_AND_NODE,
        Selector(f.ROUGH_COLUMN, NODE),
        Selector(f.MATCH_LENGTH, known(0, 8)),
        Selector(f.WORD_LENGTH, NODE),
        Selector(f.KINDS, (NODE[0], 6)),
        Selector(f.BYTE_2),
    ),
    table_mib=768,
    match_bits=23,
    early_rate=0.0002,
    late_rate=0.0001,
    correction_rate=0.0006,
    striped=False,
    bytes_a_line=8,
    refines=True,
)
FOR_RECORDS = replace(FAST, contexts=(order(3), order(6), WORD), matches=(9,))
RETUNED_FAST = replace(
    FAST,
    contexts=FOR_RECORDS.contexts,
    selectors=(BY_BYTE_AND_NODE, Selector(f.KINDS, known(0, 3))),
    match_bits=22,
)
RECIPES = {
    1: FAST,
    2: BALANCED,
    3: STRONG,
    4: replace(STRONG, table_mib=768, striped=False),
    5: FOR_RECORDS,
    6: STRONGEST,
    7: RETUNED_FAST,
    8: replace(
        BALANCED,
        contexts=(order(2), order(4), order(7), WORD, WORD_PAIR),
        selectors=(BY_BYTE_AND_NODE, Selector(f.MATCH_LENGTH, known(0, 5))),
        table_mib=64,
        early_rate=0.007,
        late_rate=0.001,
        correction_rate=0.006,
    ),
    9: replace(
        BALANCED,
        selectors=(BY_BYTE_AND_NODE, Selector(f.MATCH_LENGTH, known(0, 6))),
        table_mib=96,
        early_rate=0.006,
        late_rate=0.001,
    ),
}
FOR_SHORT_STRINGS = {6: 4}
"""Building the tables of recipe 6 would take far longer than coding a short string."""

AFTER_VALUE, AFTER_GUESS = Context(0, f.CELL_IN_FIELD, f.VALUE_1), Context(1, f.GUESS)
BY_FIELD, BY_TRUST = Selector(f.FIELD_SET), Selector(f.TRUST, EXPECTATIONS)
QUICK_FIELDS = Recipe(
    contexts=(order(3), AFTER_VALUE, SHAPE, WORD, Context(0, f.FORM_IN_FIELD, f.GUESS)),
    matches=(20,),
    selectors=(BY_NODE, Selector(f.TRUST, known(0, 5))),
    table_mib=24,
    match_bits=20,
    early_rate=0.005,
    late_rate=0.0007,
    correction_rate=0.005,
    striped=False,
    bytes_a_line=6,
    sure_below=0.3,
    number_lanes=1,
)
BALANCED_FIELDS = Recipe(
    contexts=(
        order(3),
        Context(0, f.CELL_IN_FIELD),
        AFTER_VALUE,
        SHAPE,
        AFTER_GUESS,
        Context(0, f.FORM_IN_FIELD, f.BYTE_ABOVE),
        WORD,
        Context(0, f.GUESSES, f.MATCHED_BYTE),
        order(2),
        Context(0, f.TEMPLATE),
        Context(0, f.CELL, f.VALUE_2),
        Context(1, f.COLUMN),
    ),
    matches=(20,),
    selectors=(BY_NODE, BY_FIELD, BY_TRUST, Selector(f.MATCH_LENGTH, known(2, 6))),
    table_mib=160,
    match_bits=21,
    early_rate=0.0015,
    late_rate=0.0003,
    correction_rate=0.003,
    striped=False,
    bytes_a_line=6,
    sure_below=0.02,
    number_lanes=2,
)
STRONG_FIELDS = Recipe(
    contexts=(
        order(3),
        order(4),
        *BALANCED_FIELDS.contexts[2:],
        Context(255, f.OLDER_BYTES),
        Context(0, f.MATCHED_BYTE, f.FIELD_NAME),
        Context(0, f.CELL_IN_FIELD, f.FIRST_VALUE),
        Context(0, f.CELL_IN_FIELD, f.CELL_ABOVE),
        Context(1, f.WORD, f.ELEMENT),
        Context(0, f.FOLLOWERS_OF_WORD, f.WORD_LENGTH),
        Context(1, f.FOLLOWERS_1),
    ),
    matches=(20, 6),
    selectors=(
        *BALANCED_FIELDS.selectors,
        Selector(f.KINDS),
        Selector(f.DIGITS, NODE),
        BY_BYTE_AND_NODE,
    ),
    table_mib=480,
    match_bits=23,
    early_rate=0.0002,
    late_rate=0.00008,
    correction_rate=0.002,
    striped=False,
    bytes_a_line=8,
    refines=True,
    sure_below=0.005,
    number_lanes=2,
)
FOR_FIELDS = {
    1: QUICK_FIELDS,
    2: replace(QUICK_FIELDS, sure_below=0.04),
    3: replace(BALANCED_FIELDS, sure_below=0.08, table_mib=80),
    4: BALANCED_FIELDS,
    5: replace(STRONG_FIELDS, sure_below=0.04),
    6: STRONG_FIELDS,
}
"""For logs and tables. They run in `skipping.py`."""
