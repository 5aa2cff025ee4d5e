"""An engine's tables, for a recipe and a length."""

import functools

import numpy as np

from offcoder.kernels.memory import aligned_zeros, record
from offcoder.kernels.vectors import width
from offcoder.models.mixing import engine, features
from offcoder.models.mixing.contexts import (
    CONTEXT,
    CURSOR,
    PAGE_LINES,
    PROGRESS,
    SELECTOR,
    Mixer,
    Widths,
)
from offcoder.models.mixing.engine import CERTAIN, COUNT_BITS, INPUTS
from offcoder.models.mixing.features import PADDING
from offcoder.models.mixing.histories import STATES, histories
from offcoder.models.mixing.journal import BUCKET, NoJournal
from offcoder.models.mixing.recipes import Recipe
from offcoder.models.mixing.refining import new_refiner
from offcoder.models.mixing.stages import MoreFeatures, NoMoreFeatures, NoRefinement
from offcoder.models.mixing.structure import STRUCTURE, Structure
from offcoder.models.mixing.tabular import Tabular

LINE_BYTES = 64
STAGE_BYTES = 7 << 20
"""The tables of the structure and the refiner. Those of the numbers are no larger."""
LOG_ODDS_WEIGHT = 2.0
"""What the weights of all the lanes' log-odds sum to at the start."""
HALF_CONFIDENT_STATE = 16
BIAS = 1.6


def lines_for(recipe: Recipe, length: int) -> int:
    pages = len(recipe.contexts) * length // (recipe.bytes_a_line * PAGE_LINES) + 64
    return min(pages * PAGE_LINES, (recipe.table_mib << 20) // LINE_BYTES)


def _selectors(recipe: Recipe) -> tuple[np.ndarray, int]:
    """The selectors, and the number of weight sets. Set 0 holds the starting weights."""
    rows, sets = [], 1
    for feature, (shift, bits) in recipe.selectors:
        rows.append((feature, shift, (1 << bits) - 1, sets))
        sets += features.VALUES[feature] << bits
    return np.array(rows, SELECTOR), sets


def _contexts(recipe: Recipe) -> np.ndarray:
    rows = []
    for mask, first, second in recipe.contexts:
        spread = bytes(255 * ((mask >> i) & 1) for i in range(8))
        rows.append((int.from_bytes(spread, "little", signed=True), first, second))
    return np.array(rows, CONTEXT)


def _more_features(recipe: Recipe) -> MoreFeatures:
    if recipe.last_feature < features.FIRST_OF_TABULAR:
        return NoMoreFeatures()
    followers = np.zeros(1 << 16, np.uint16)
    if recipe.last_feature < features.FIRST_OF_STRUCTURE:
        return Tabular(followers)
    return Structure(followers, np.zeros(1, STRUCTURE))


def map_of(chances: np.ndarray) -> np.ndarray:
    return (chances * (CERTAIN - 2) + 1).astype(np.int64) << COUNT_BITS


def new_mixer(recipe: Recipe, seeds: np.ndarray, length: int, lines: int, start: int = 0) -> Mixer:
    """For `length` bytes, with so many `lines` in its table. It stands at byte `start`."""
    contexts, (selectors, sets) = len(recipe.contexts), _selectors(recipe)
    lanes = recipe.lanes
    progress = record(PROGRESS)
    progress.lines, progress.correction_rate = lines, recipe.correction_rate / (1 << 32)
    progress.record_end = -1
    progress.early_rate, progress.late_rate = recipe.early_rate, recipe.late_rate
    # A match model's state ends with the bit it expects.
    chances = [seeds] * contexts + [np.tile([0.25, 0.75], STATES // 2)] * (lanes - contexts)
    weights = aligned_zeros(sets * INPUTS * lanes, np.float32)
    weights[:lanes], weights[2 * lanes : 3 * lanes] = LOG_ODDS_WEIGHT / lanes, 1
    weights[: INPUTS * lanes] *= engine.STEPS_PER_NAT
    constants = np.zeros(2 * lanes, np.float32)
    constants[:contexts], constants[contexts:lanes] = HALF_CONFIDENT_STATE, 1
    constants[lanes] = BIAS
    cursors, places = np.zeros(2, CURSOR), np.zeros(2, features.PLACE)
    cursors["node"] = -1
    features.jump(places.view(np.recarray)[0], PADDING + start)
    return Mixer(
        Widths(width(lanes), width(contexts), width(len(selectors)), width(INPUTS * lanes)),
        progress,
        _contexts(recipe),
        aligned_zeros(progress.lines * 2 * BUCKET, np.uint16),
        histories().following,
        map_of(np.concatenate(chances)),
        selectors,
        weights,
        engine.squash_table(),
        constants,
        cursors,
        places,
        history=np.zeros(PADDING + length + PADDING, np.uint8),
        states=aligned_zeros(lanes, np.int32),
        entries=aligned_zeros(lanes, np.int64),
        selected=np.zeros(len(selectors), np.int64),
        journal=NoJournal(),
        more_features=_more_features(recipe),
        refiner=new_refiner(sets) if recipe.refines else NoRefinement(),
    )


@functools.cache
def weight_sets(recipe: Recipe) -> int:
    return _selectors(recipe)[1]


def memory_of(recipe: Recipe, length: int, lines: int) -> int:
    weights = 4 * INPUTS * recipe.lanes * weight_sets(recipe)
    matches = min(32 * length, 4 << recipe.match_bits)
    stages = STAGE_BYTES * recipe.refines + (STAGE_BYTES + matches // 2) * recipe.skips
    return LINE_BYTES * lines + weights + matches + stages + length
