"""Setting up the engine for a recipe and a string."""

from typing import TYPE_CHECKING, Any

import numpy as np

from offcoder.coder.interval import DECODE
from offcoder.coder.sources import Source
from offcoder.coder.stream import Stream
from offcoder.errors import SettingsError
from offcoder.kernels.arguments import Packed
from offcoder.kernels.memory import aligned_zeros, record
from offcoder.kernels.vectors import width
from offcoder.models.base import Model
from offcoder.models.levels import checked_level, model_at
from offcoder.models.method import Method
from offcoder.models.mixing import engine, features
from offcoder.models.mixing.engine import BUCKET, CERTAIN, COUNT_BITS, INPUTS, Mixer, Shape
from offcoder.models.mixing.features import PADDING
from offcoder.models.mixing.histories import STATES, histories
from offcoder.models.mixing.matches import new_matches
from offcoder.models.mixing.recipes import RECIPES, Recipe
from offcoder.models.mixing.seeds import COUNTS, code_seeds, is_usual
from offcoder.models.parts.decisions import DEEPEST, Constant, Tree, code_tree, only_symbol
from offcoder.spec import Spec

if TYPE_CHECKING:
    from offcoder.conversions.base import Conversion

LINE_BYTES = 64
BYTES_A_LINE = 3
"""The table gets a line for each context and this many bytes of input. Text needs about half."""
LOG_ODDS_WEIGHT = 2.0
"""What the weights of all the lanes' log-odds sum to at the start."""
HALF_CONFIDENT_STATE = 16
BIAS = 1.6
STRIPE = 1 << 14
STRIPED_FROM = 1 << 20
"""A shorter string is coded in order, which compresses a little better."""


def _lines(recipe: Recipe, length: int) -> int:
    pages = len(recipe.contexts) * length // (BYTES_A_LINE * engine.PAGE_LINES) + 64
    return min(pages * engine.PAGE_LINES, (recipe.table_mib << 20) // LINE_BYTES)


def _selectors(recipe: Recipe) -> tuple[np.ndarray, int]:
    """The selectors, and the number of weight sets. Set 0 holds the starting weights."""
    rows, sets = [], 1
    for feature, (shift, bits) in recipe.selectors:
        rows.append((feature, shift, (1 << bits) - 1, sets))
        sets += features.VALUES[feature] << bits
    return np.array(rows, engine.SELECTOR), sets


def _contexts(recipe: Recipe) -> np.ndarray:
    rows = []
    for mask, first, second in recipe.contexts:
        spread = bytes(255 * (mask >> i & 1) for i in range(8))
        rows.append((int.from_bytes(spread, "little", signed=True), first, second))
    return np.array(rows, engine.CONTEXT)


def _mixer(recipe: Recipe, seeds: np.ndarray, length: int) -> Mixer:
    contexts, (selectors, sets) = len(recipe.contexts), _selectors(recipe)
    lanes = recipe.lanes
    course = record(engine.COURSE)
    course.lines, course.correction_rate = _lines(recipe, length), recipe.correction_rate
    course.early_rate, course.late_rate = recipe.early_rate, recipe.late_rate
    # A match model's state ends with the bit it expects.
    chances = [seeds] * contexts + [np.tile([0.25, 0.75], STATES // 2)] * len(recipe.matches)
    weights = aligned_zeros(sets * INPUTS * lanes, np.float32)
    weights[:lanes], weights[2 * lanes : 3 * lanes] = LOG_ODDS_WEIGHT / lanes, 1
    weights[: INPUTS * lanes] *= engine.STEPS_PER_NAT
    constants = np.zeros(2 * lanes, np.float32)
    constants[:contexts], constants[contexts:lanes] = HALF_CONFIDENT_STATE, 1
    constants[lanes] = BIAS
    cursors, places = np.zeros(2, engine.CURSOR), np.zeros(2, features.PLACE)
    cursors["node"] = -1
    features.jump(places.view(np.recarray)[0], PADDING)
    return Mixer(
        Shape(width(lanes), width(contexts), width(len(selectors))),
        course,
        _contexts(recipe),
        aligned_zeros(course.lines * 2 * BUCKET, np.uint16),
        histories().following,
        (np.concatenate(chances) * (CERTAIN - 2) + 1).astype(np.int64) << COUNT_BITS,
        selectors,
        weights,
        engine.squash_table(),
        constants,
        cursors,
        places,
        history=np.zeros(PADDING + length + PADDING, np.uint8),
        followers=np.zeros(1 << 16, np.uint16),
        states=aligned_zeros(lanes, np.int32),
        entries=aligned_zeros(lanes, np.int64),
        selected=np.zeros(len(selectors), np.int64),
    )


class _MixingSource(Source):
    most_bytes_per_symbol = 3 * DEEPEST + 1

    def __init__(self, recipe: Recipe, d: int, tree: Tree, seeds: np.ndarray, length: int) -> None:
        self.alphabet_size = d
        self.slice_size = 2 * STRIPE if recipe.striped and length >= STRIPED_FROM else None
        matches = new_matches(recipe.matches, length, recipe.match_bits)
        self._state: Any = Packed(tree), Packed(_mixer(recipe, seeds, length)), Packed(matches)

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        engine.run(stream.coder, symbols, 2 if len(symbols) == self.slice_size else 1, *self._state)


class Mixing(Model):
    """Context mixing, its counters seeded by the binary estimator"""

    binary = skips_noise = True
    decodes_with_estimator = False

    def __init__(self, level: int | None = None, recipe: int | None = None) -> None:
        level = checked_level(level)
        self.spec = f"mixing:level={level}" if recipe is None else f"mixing:recipe={recipe}"
        number = (
            Spec.parse(model_at(level, "mixing")).params["recipe"] if recipe is None else recipe
        )
        if number not in RECIPES:
            raise SettingsError(f"unknown mixing recipe {recipe!r}")
        self._number = int(number)
        self._recipe = RECIPES[self._number]

    @property
    def full_spec(self) -> str:
        return f"mixing:recipe={self._number}"

    def check(self, conversion: "Conversion") -> None:
        """The seeds take only odds, on short strings, so even `rat` can give them."""
        if conversion.longest <= 2 * max(COUNTS):
            super().check(conversion)

    def memory(self, length: int) -> int:
        recipe = self._recipe
        weights = 4 * INPUTS * recipe.lanes * _selectors(recipe)[1]
        matches = min(32 * length, 4 << recipe.match_bits)
        return LINE_BYTES * _lines(recipe, length) + weights + matches + length

    def symbol_seconds(self, d: int, step_seconds: float) -> float:
        return 8e-8 * self._recipe.lanes * max((d - 1).bit_length(), 1) / 8

    def start(
        self, method: Method, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int
    ) -> Source:
        self.check_alphabet(d)
        tree = code_tree(stream, symbols, d)
        if (symbol := only_symbol(tree)) is not None:
            return Constant(d, symbol)
        # A decoder needs no conversion, since the seeds are in the stream.
        conversion = None if stream.mode == DECODE or is_usual(method) else self.convert(method, d)
        return _MixingSource(self._recipe, d, tree, code_seeds(stream, conversion), len(symbols))
