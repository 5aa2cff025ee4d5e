"""A cheap guess at the next byte, and how often such a guess has failed.

Three contexts each remember their last byte, and how often in a row it came. With the match model
that makes four predictors. The one with the longest run gives the guess. The *situation* is what
each of them says to it.
"""

import functools
from typing import NamedTuple

import numpy as np

from offcoder.kernels.exact import exp_of_array
from offcoder.kernels.jit import inline, int64, uint64
from offcoder.kernels.machine import GOLDEN, SPREADER, bit_length, wrapping_multiply_add
from offcoder.kernels.memory import Record, aligned_zeros, record, record_type
from offcoder.models.mixing import features as f
from offcoder.models.mixing.features import Past
from offcoder.models.mixing.fields import DIGIT, Fields

CONTEXTS = 3
CHECK = 0xFFFF0000
"""An entry of the table is a check, a run and a byte. A run of 0 is a context that is new."""
LONGEST_RUN = 255
RUN_CLASS = np.searchsorted([1, 2, 3, 5, 9, 20, 64, 255], range(LONGEST_RUN + 1), "right")
MATCH_CLASS = np.array([0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7])
"""For each number of bits in a match's length, a class of runs that is as good."""
DISSENT, CLASSES = 9, 10
"""The last class is for a predictor that expects another byte than the guess."""
EVIDENCE = (
    (0, 0, -1, -2, -3, -5, -8, -13, -20, 3),
    (0, 0, -1, -1, -2, -3, -5, -10, -14, 1),
    (0, -3, -4, -6, -8, -9, -12, -16, -21, 1),
    (0, -3, -4, -4, -5, -7, -11, -11, -11, 4),
    (-1, 2),
)
"""Before any try, the log-odds of failure are a sum of these, in quarters of a nat: one for each
predictor's class, and one for whether the guess is a digit."""
FIRST_TRIES, MOST_TRIES = 100, np.float32(4000)
LEAST_RISK = np.float32(2**-20)
STATE = record_type(
    mask=np.int64,
    is_same=np.int64,  # whether the first context has been right throughout the cell
    slots=(np.int64, CONTEXTS),
    entries=(np.int64, CONTEXTS),
)


class Guesser(NamedTuple):
    state: Record
    table: np.ndarray
    risks: np.ndarray
    """For each situation: the share of failures, and then the tries."""


@functools.cache
def _first_risks() -> np.ndarray:
    log_odds = functools.reduce(np.add.outer, map(np.array, EVIDENCE)).reshape(-1) / 4
    tries = 1 + exp_of_array(-log_odds)  # to a failure
    return np.stack([1 / tries, np.minimum(2 * tries, FIRST_TRIES)], 1).reshape(-1)


def new_guesser(bits: int) -> Guesser:
    (state := record(STATE)).mask = (1 << bits) - 1
    return Guesser(state, aligned_zeros(1 << bits, np.uint32), _first_risks().astype(np.float32))


@inline
def _look_up(guesser: Guesser, i: int, digest: int) -> int:
    """A prediction: a class above a byte."""
    mixed = wrapping_multiply_add(digest ^ (digest >> 32), GOLDEN, 0)
    slot, check = (mixed >> 42) & guesser.state.mask, (mixed >> 10) & CHECK
    entry = int64(guesser.table[uint64(slot)])
    entry = entry if (entry & CHECK) == check else check
    guesser.state.slots[i], guesser.state.entries[i] = slot, entry
    return (RUN_CLASS[uint64((entry >> 8) & 255)] << 8) | (entry & 255)


@inline
def _with_vote(situation: int, prediction: int, guess: int) -> int:
    agrees = (prediction & 255) == guess or prediction < 256
    return situation * CLASSES + (prediction >> 8 if agrees else DISSENT)


@inline
def guess(guesser: Guesser, fields: Fields, past: Past, match: Record) -> tuple[int, int]:
    """The byte, and the place of its situation in `risks`."""
    state, last_6 = fields.state, past.place.last_8 & 0xFFFFFFFFFFFF
    a = _look_up(guesser, 0, wrapping_multiply_add(state.field, SPREADER, state.form))
    b = _look_up(guesser, 1, state.recent ^ state.digits)
    c = _look_up(guesser, 2, wrapping_multiply_add(last_6, SPREADER, 0))
    d = (MATCH_CLASS[uint64(bit_length(match.length))] << 8) | past.history[uint64(match.source)]
    byte = max(max(a, b), max(c, d)) & 255
    situation = _with_vote(_with_vote(0, a, byte), b, byte)
    situation = _with_vote(_with_vote(situation, c, byte), d, byte)
    return byte, 2 * (2 * situation + (fields.roles[uint64(byte)] == DIGIT))


@inline
def describe(guesser: Guesser, features: np.ndarray) -> None:
    """Set the features that only a mixed byte needs."""
    a, b, c = guesser.state.entries[0], guesser.state.entries[1], guesser.state.entries[2]
    features[f.BYTE_ABOVE] = (a & 255) | (guesser.state.is_same << 8)
    features[f.GUESSES] = (a & 255) | ((b & 255) << 8) | ((c & 255) << 16)


@inline
def learn(guesser: Guesser, fields: Fields, situation: int, has_failed: bool, byte: int) -> None:
    state, risks = guesser.state, guesser.risks
    risk, tries = risks[uint64(situation)], risks[uint64(situation + 1)] + np.float32(1)
    risks[uint64(situation)] = risk + ((np.float32(1) if has_failed else LEAST_RISK) - risk) / tries
    risks[uint64(situation + 1)] = tries if tries < MOST_TRIES else MOST_TRIES
    state.is_same = (state.is_same | (fields.state.cell == 0)) & ((state.entries[0] & 255) == byte)
    for i in range(CONTEXTS):
        entry = state.entries[i]
        run = min((entry >> 8) & 255, LONGEST_RUN - 1) * ((entry & 255) == byte) + 1
        guesser.table[uint64(state.slots[i])] = (entry & CHECK) | (run << 8) | byte
