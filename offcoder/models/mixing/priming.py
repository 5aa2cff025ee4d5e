"""Engines that start from what a dictionary has learnt.

A dictionary holds text, and the weights and maps that coding it led to. The tables of contexts are
large, so they are filled again from the text.
"""

import weakref
from functools import cached_property
from typing import NamedTuple

import numpy as np

from offcoder.coder.interval import MEASURE
from offcoder.coder.sources import Source, drive
from offcoder.coder.stream import Stream
from offcoder.models.base import Model
from offcoder.models.common.decisions import Tree, byte_counts, tree_of_all_bytes
from offcoder.models.mixing import matches
from offcoder.models.mixing.building import lines_for, memory_of, new_mixer
from offcoder.models.mixing.features import PADDING
from offcoder.models.mixing.filling import fill
from offcoder.models.mixing.model import RUN_TABLE_BYTES
from offcoder.models.mixing.recipes import RECIPES
from offcoder.models.mixing.reusing import EnginePool, weights_by_set
from offcoder.models.mixing.seeds import usual_seeds
from offcoder.models.mixing.source import Engine, EngineSource
from offcoder.system import progress
from offcoder.system.resources import check_memory

COUNTED_BYTES = 384 << 10
"""The end of the text that fills the tables of contexts. The match models see all of it."""
LONGEST_RECORD = 1 << 16
TABLE_SHARE = 4
"""Samples repeat, so their tables are smaller by this than a block's."""


class Learnt(NamedTuple):
    maps: np.ndarray
    sets: np.ndarray
    """Those that have weights."""
    weights: np.ndarray


class Primed(Model):
    """The mixer of one dictionary."""

    spec = "mixing"

    def __init__(self, recipe: int, text: bytes, record_end: int, learnt: Learnt | None) -> None:
        self.recipe, self.text, self.record_end, self.learnt = recipe, text, record_end, learnt
        self._counted = np.frombuffer(text, np.uint8)[-COUNTED_BYTES:]
        model = weakref.proxy(self)  # with a cycle, the tables would wait for the collector
        self.pool = EnginePool(lambda: model.engine(LONGEST_RECORD + 1), LONGEST_RECORD + 1)

    @cached_property
    def _tree(self) -> Tree:
        return tree_of_all_bytes(byte_counts(self._counted))

    def _lines(self, length: int) -> int:
        return lines_for(RECIPES[self.recipe], len(self._counted) // TABLE_SHARE + length // 2)

    def engine(self, length: int, lines: int | None = None) -> Engine:
        """With room for `length` bytes more. With nothing learnt yet, it learns from the text."""
        recipe, room = RECIPES[self.recipe], len(self.text) + length
        start = len(self.text) - len(self._counted)
        indexed = len(self.text) if self.learnt else start
        mixer = new_mixer(recipe, usual_seeds(), room, lines or self._lines(length), start)
        mixer.progress["record_end"] = self.record_end
        mixer.history[PADDING : PADDING + indexed] = np.frombuffer(self.text, np.uint8)[:indexed]
        engine = Engine(
            self._tree, mixer, matches.new_matches(recipe.matches, room, recipe.match_bits)
        )
        matches.index(engine.matches, mixer.history, PADDING + indexed)
        engine.matches.models[1] = engine.matches.models[0]
        if self.learnt:
            mixer.maps[:] = self.learnt.maps
            weights_by_set(mixer)[self.learnt.sets] = self.learnt.weights
            fill(engine, self._counted)
        else:
            with progress.quietly():
                drive(EngineSource(engine), Stream(MEASURE), self._counted)
        return engine

    def memory(self, length: int) -> int:
        return memory_of(RECIPES[self.recipe], len(self.text) + length, self._lines(length))

    def symbol_seconds(self, d: int, step_seconds: float) -> float:
        return RECIPES[self.recipe].byte_seconds

    def start(
        self, conversion: object, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int
    ) -> Source:
        check_memory(self.memory(len(symbols)), memory_limit, "the mixer needs")
        if len(symbols) <= LONGEST_RECORD:
            return self.pool.take().expect(len(symbols))
        return EngineSource(self.engine(len(symbols)))

    def start_unseen(self, length: int) -> Source:
        return EngineSource(self.engine(length, self._lines(2 * RUN_TABLE_BYTES)))
