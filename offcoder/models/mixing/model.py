"""The model's settings, and an engine for each string."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from offcoder.coder.interval import DECODE, MEASURE
from offcoder.coder.sources import Source
from offcoder.coder.stream import Stream
from offcoder.errors import SettingsError
from offcoder.kernels.supply import precompiling
from offcoder.models.base import Model, check_needs_no_interpolation
from offcoder.models.common.decisions import (
    FITTED_FROM,
    Constant,
    Tree,
    code_tree,
    only_symbol,
    tree_for_any_text,
    tree_of_bits,
)
from offcoder.models.mixing.building import lines_for, memory_of, new_mixer
from offcoder.models.mixing.contexts import PAGE_LINES
from offcoder.models.mixing.matches import new_matches, table_sizes
from offcoder.models.mixing.recipes import FOR_FIELDS, FOR_SHORT_STRINGS, RECIPES, Recipe
from offcoder.models.mixing.reusing import EnginePool
from offcoder.models.mixing.seeds import COUNTS, code_seeds, usual_seeds
from offcoder.models.mixing.source import STRIPE, Engine, EngineSource
from offcoder.system import forks
from offcoder.system.resources import check_memory

if TYPE_CHECKING:
    from offcoder.conversions.base import Conversion
    from offcoder.models.mixing.surveying import Layout

SURVEYED_FROM = 1 << 15
"""A shorter log has too few lines to learn its fields from."""
STRIPED_FROM = 1 << 20
"""A shorter string is coded in order, which compresses a little better."""
RUN_TABLE_BYTES = 1 << 18
"""A run of flushes has the table of a block this long. Logs repeat, and a writer may live long."""


def _new_engine(recipe: Recipe, tree: Tree, seeds: np.ndarray, length: int, lines: int) -> Engine:
    matches = new_matches(recipe.matches, length, recipe.match_bits)
    return Engine(tree, new_mixer(recipe, seeds, length, lines), matches)


def short_engine(number: int) -> Engine:
    """For bytes that are too few for a tree of their own. Building takes longer than coding."""
    sizes = FITTED_FROM, lines_for(RECIPES[number], FITTED_FROM)
    return _new_engine(RECIPES[number], tree_of_bits(256), usual_seeds(), *sizes)


@functools.lru_cache(FITTED_FROM)
def sized_for(number: int, length: int) -> tuple[int, int, int]:
    """How much of its tables a short engine uses: as much as a new one would have."""
    recipe = RECIPES[FOR_SHORT_STRINGS.get(number, number)]
    return *table_sizes(len(recipe.matches), length, recipe.match_bits), lines_for(recipe, length)


@functools.cache
def _pool(number: int) -> EnginePool:
    return EnginePool(functools.partial(short_engine, number), FITTED_FROM)


def _reused(number: int, length: int) -> Source:
    source = _pool(number).take()
    models, progress = source.engine.matches.models, source.engine.mixer.progress
    models["mask"], models["checks"], progress["lines"] = sized_for(number, length)
    return source.expect(length)


@functools.cache
def _rehearsal(number: int, is_short: bool) -> Callable[[], None]:
    def code_one_byte() -> None:
        smallest = RECIPES[number], tree_of_bits(256), usual_seeds(), 1, PAGE_LINES
        source = _reused(number, 1) if is_short else EngineSource(_new_engine(*smallest))
        source.code(Stream(MEASURE), np.zeros(1, np.int32))

    return code_one_byte


class Mixing(Model):
    binary = True

    def __init__(self, recipe: int, fields: int | None = None) -> None:
        """`fields` is the recipe for a string of bytes that turns out to be a log or a table."""
        if recipe not in RECIPES:
            raise SettingsError(f"unknown mixing recipe {recipe!r}")
        if fields is not None and fields not in FOR_FIELDS:
            raise SettingsError(f"unknown mixing recipe for fields {fields!r}")
        self.number, self._recipe = int(recipe), RECIPES[recipe]
        self._for_fields = None if fields is None else FOR_FIELDS[fields]
        self.spec = f"mixing:recipe={self.number}" + (f",fields={int(fields)}" if fields else "")

    def check(self, conversion: "Conversion") -> None:
        """The seeds take only odds, on short strings, so even `rat` can give them."""
        check_needs_no_interpolation(conversion)
        if conversion.longest <= 2 * max(COUNTS):
            super().check(conversion)

    def memory(self, length: int) -> int:
        recipes = self._recipe, self._for_fields if length >= SURVEYED_FROM else None
        return max(memory_of(r, length, lines_for(r, length)) for r in recipes if r)

    def symbol_seconds(self, d: int, step_seconds: float) -> float:
        seconds = max(recipe.byte_seconds for recipe in (self._recipe, self._for_fields) if recipe)
        return seconds * max((d - 1).bit_length(), 1) / 8

    def start(
        self,
        conversion: "Conversion | None",
        d: int,
        stream: Stream,
        symbols: np.ndarray,
        memory_limit: int,
    ) -> Source:
        """Without a conversion the seeds are the usual ones, or those in the stream."""
        check_memory(self.memory(len(symbols)), memory_limit, "the mixer needs")
        number, length = self.number, len(symbols)
        layout, unsure = self._code_layout(stream, symbols) if d == 256 else (None, None)
        number = FOR_SHORT_STRINGS.get(number, number) if length < FITTED_FROM else number
        with precompiling(*[] if layout else [_rehearsal(number, length < FITTED_FROM)]):
            tree = code_tree(stream, symbols, d, unsure)
            if (symbol := only_symbol(tree)) is not None:
                return Constant(d, symbol)
            seeds = code_seeds(stream, conversion)
        if layout and self._for_fields:
            with forks.postponed:
                from offcoder.models.mixing.skipping import SkippingSource
            return SkippingSource(self._for_fields, layout, tree, seeds, length)
        if length < FITTED_FROM and d == 256 and seeds is usual_seeds():
            return _reused(number, length)
        recipe = RECIPES[number]
        source = EngineSource(_new_engine(recipe, tree, seeds, length, lines_for(recipe, length)))
        source.alphabet_size = d
        source.slice_size = 2 * STRIPE if recipe.striped and length >= STRIPED_FROM else None
        return source

    def _code_layout(
        self, stream: Stream, symbols: np.ndarray
    ) -> tuple["Layout | None", np.ndarray | None]:
        """Of a log or a table. An encoder also learns how often each byte will be mixed."""
        if not self._for_fields or len(symbols) < SURVEYED_FROM:
            return None, None
        with forks.postponed:
            from offcoder.models.mixing.surveying import code_layout, survey
        layout, unsure = (stream.mode != DECODE and survey(symbols)) or (None, None)
        return code_layout(stream, layout), unsure

    def start_unseen(self, length: int) -> Source:
        """A source for at most `length` bytes, none of which is known yet."""
        lines = lines_for(self._recipe, RUN_TABLE_BYTES)
        return EngineSource(
            _new_engine(self._recipe, tree_for_any_text(), usual_seeds(), length, lines)
        )
