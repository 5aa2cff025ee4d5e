"""What each level mixes. An archive stores a recipe's number, so a released recipe never changes."""

from typing import NamedTuple

from offcoder.models.mixing import features as f
from offcoder.models.mixing.engine import DEPTH, EXPECTATIONS, KNOWN, NO_FACT, NODE


class Context(NamedTuple):
    mask: int
    """Bit i stands for the byte i + 1 places back."""
    first: int = f.NOTHING
    second: int = f.NOTHING


class Selector(NamedTuple):
    feature: int
    fact: tuple[int, int] = NO_FACT


class Recipe(NamedTuple):
    contexts: tuple[Context, ...]
    matches: tuple[int, ...]
    """The shortest match that each match model takes."""
    selectors: tuple[Selector, ...]
    table_mib: int
    match_bits: int
    early_rate: float
    late_rate: float
    correction_rate: float
    striped: bool = True
    rate_span: float = 1e5
    confidence: float = 3.4
    half_state: float = 16
    bias: float = 0.5
    first_weight: float = 2.0


def order(k: int) -> Context:
    return Context((1 << k) - 1)


def known(first: int, count: int) -> tuple[int, int]:
    """Which of these contexts have seen the decision before."""
    return KNOWN[0] + first, count


WORD, WORD_PAIR = Context(1, f.WORD), Context(1, f.WORD, f.WORD_1)

RECIPES = {
    1: Recipe(
        (order(2), order(4), WORD),
        (11,),
        (Selector(f.LAST_BYTE, NODE), Selector(f.MATCH_LENGTH, known(0, 3))),
        16,
        20,
        0.004,
        0.001,
        0.01,
    ),
    6: Recipe(
        (order(2), order(3), order(4), order(6), WORD, WORD_PAIR, Context(0, f.SHAPE)),
        (13,),
        (
            Selector(f.NOTHING, NODE),
            Selector(f.MATCH_LENGTH, known(0, 6)),
            Selector(f.KINDS_3),
            Selector(f.LAST_BYTE, NODE),
        ),
        192,
        22,
        0.002,
        0.0006,
        0.006,
    ),
    9: Recipe(
        (
            *map(order, (1, 2, 3, 4, 5, 6, 8)),
            WORD,
            WORD_PAIR,
            Context(0, f.WORD, f.WORD_2),
            Context(0, f.WORD, f.WORDS_1_2),
            Context(0, f.KINDS_8),
            Context(1, f.COLUMN, f.ABOVE),
            Context(0, f.SHAPE),
            Context(1, f.FOLLOWERS_1),
            Context(3, f.FOLLOWERS_2),
            Context(6),
            Context(0, f.WORD, f.MARK),
            Context(1, f.BRACKET, f.LINE_OPENER),
            Context(1, f.EXPECTED),
            Context(0, f.RECORD_ABOVE, f.RECORD_COLUMN),
            Context(1, f.RECORD_AROUND),
        ),
        (6, 16),
        (
            Selector(f.NOTHING, NODE),
            Selector(f.MATCH_LENGTH, known(1, 6)),
            Selector(f.LAST_BYTE),
            Selector(f.KINDS_3),
            Selector(f.NOTHING, known(7, 9)),
            Selector(f.MATCH_LENGTH, EXPECTATIONS),
            Selector(f.LAST_BYTE, NODE),
            Selector(f.BYTE_2),
            Selector(f.WORD_LENGTH, DEPTH),
            Selector(f.COLUMN),
            Selector(f.BRACKET),
        ),
        768,
        23,
        0.0006,
        0.0002,
        0.0017,
    ),
}
