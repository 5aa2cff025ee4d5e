"""The model's settings, and an engine for each string."""

import functools
from typing import TYPE_CHECKING

import numpy as np

from offcoder.coder.interval import DECODE
from offcoder.coder.sources import Source
from offcoder.coder.stream import Stream
from offcoder.errors import SettingsError
from offcoder.models.base import Model
from offcoder.models.levels import checked_level, keys_at
from offcoder.models.method import Method
from offcoder.models.mixing.building import lines_for, memory_of, new_mixer
from offcoder.models.mixing.matches import new_matches, table_sizes
from offcoder.models.mixing.recipes import FOR_SHORT_STRINGS, RECIPES, Recipe
from offcoder.models.mixing.reusing import Spares
from offcoder.models.mixing.seeds import COUNTS, code_seeds, is_usual, usual_seeds
from offcoder.models.mixing.source import Engine, EngineSource
from offcoder.models.parts.decisions import (
    FITTED_FROM,
    Constant,
    Tree,
    code_tree,
    only_symbol,
    tree_for_any_text,
    tree_of_bits,
)
from offcoder.spec import whole_number

if TYPE_CHECKING:
    from offcoder.conversions.base import Conversion

STRIPE = 1 << 14
STRIPED_FROM = 1 << 20
"""A shorter string is coded in order, which compresses a little better."""
RUN_TABLE_BYTES = 1 << 18
"""A run of flushes has the table of a block this long. Logs repeat, and a writer may live long."""


def _new_engine(recipe: Recipe, tree: Tree, seeds: np.ndarray, length: int, lines: int) -> Engine:
    matches = new_matches(recipe.matches, length, recipe.match_bits)
    return Engine(tree, new_mixer(recipe, seeds, length, lines), matches)


@functools.cache
def _spares(number: int) -> Spares:
    """For bytes that are too few for a tree of their own. Building takes longer than coding."""
    recipe = RECIPES[number]
    sizes = FITTED_FROM, lines_for(recipe, FITTED_FROM)
    return Spares(
        lambda: _new_engine(recipe, tree_of_bits(256), usual_seeds(), *sizes), FITTED_FROM
    )


def _reused(number: int, length: int) -> Source:
    """It uses as much of its tables as a new one would have."""
    recipe, source = RECIPES[number], _spares(number).take()
    models = source.engine.matches.models
    models["mask"], models["checks"] = table_sizes(len(recipe.matches), length, recipe.match_bits)
    source.engine.mixer.progress["lines"] = lines_for(recipe, length)
    return source.expect(length)


class Mixing(Model):
    """Context mixing, its counters seeded by the binary estimator"""

    binary = skips_noise = True
    decodes_with_estimator = False

    def __init__(self, level: int | None = None, recipe: int | None = None, far: int = 0) -> None:
        level, given = checked_level(level), recipe is not None or far
        if recipe is None:
            keys = keys_at(level, "mixing")
            recipe, far = int(keys["recipe"]), far or int(keys.get("far", 0))
        if recipe not in RECIPES:
            raise SettingsError(f"unknown mixing recipe {recipe!r}")
        self._number, self._recipe = int(recipe), RECIPES[recipe]
        self.finds_far_repeats = bool(whole_number("far", far, 0, 1))
        self.spec = self.full_spec if given else f"mixing:level={level}"

    @property
    def full_spec(self) -> str:
        return f"mixing:recipe={self._number}" + (",far=1" if self.finds_far_repeats else "")

    def check(self, conversion: "Conversion") -> None:
        """The seeds take only odds, on short strings, so even `rat` can give them."""
        if conversion.longest <= 2 * max(COUNTS):
            super().check(conversion)

    def memory(self, length: int) -> int:
        return memory_of(self._recipe, length, lines_for(self._recipe, length))

    def symbol_seconds(self, d: int, step_seconds: float) -> float:
        return self._recipe.byte_seconds * max((d - 1).bit_length(), 1) / 8

    def start(
        self, method: Method, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int
    ) -> Source:
        self.check_alphabet(d)
        tree = code_tree(stream, symbols, d)
        if (symbol := only_symbol(tree)) is not None:
            return Constant(d, symbol)
        # A decoder needs no conversion, since the seeds are in the stream.
        conversion = None if stream.mode == DECODE or is_usual(method) else self.convert(method, d)
        seeds, number, length = code_seeds(stream, conversion), self._number, len(symbols)
        number = FOR_SHORT_STRINGS.get(number, number) if length < FITTED_FROM else number
        if length < FITTED_FROM and d == 256 and seeds is usual_seeds():
            return _reused(number, length)
        recipe = RECIPES[number]
        source = EngineSource(_new_engine(recipe, tree, seeds, length, lines_for(recipe, length)))
        source.alphabet_size = d
        source.slice_size = 2 * STRIPE if recipe.striped and length >= STRIPED_FROM else None
        return source

    def carries_on(self, method: Method) -> bool:
        return is_usual(method)

    def start_run(self, length: int) -> Source:
        lines = lines_for(self._recipe, RUN_TABLE_BYTES)
        return EngineSource(
            _new_engine(self._recipe, tree_for_any_text(), usual_seeds(), length, lines)
        )
