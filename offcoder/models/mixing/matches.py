"""Match models: find the last time the latest bytes occurred, and expect what came next."""

from typing import NamedTuple

import numpy as np

from offcoder.kernels.jit import inline, kernel, uint64
from offcoder.kernels.machine import GOLDEN, prefetch, wrapping_multiply_add
from offcoder.kernels.memory import Record
from offcoder.models.mixing.features import PADDING, Past

FIELDS = "shortest step mask checks digest slot check source length misses state path"
MATCH = np.dtype([(field, np.int64) for field in FIELDS.split()])
BYTE_SPREADER = 0x2F0B4C47
LONGEST_CHECKED = 64
MOST_MISSES = 8
LONGEST = 512
LENGTH_CLASS = np.searchsorted(
    [*range(1, 17), 20, 24, 28, 32, 48, 64, 512], range(LONGEST + 1), "right"
)
LENGTH_GROUP = np.searchsorted([0, 8, 16, 32], range(LONGEST + 1), "right")


class Matches(NamedTuple):
    models: np.ndarray
    """A row for each cursor."""
    table: np.ndarray
    """Where each hash of the latest bytes last occurred."""


def table_sizes(models: int, length: int, most_bits: int) -> tuple[int, int]:
    """The mask of a slot, and the bits of an entry that a position leaves free."""
    bits = min((2 * models * length).bit_length(), most_bits)
    return (1 << bits) - 1, (1 << 32) - (1 << (PADDING + length).bit_length())


def new_matches(shortest: tuple[int, ...], length: int, most_bits: int) -> Matches:
    models = np.zeros((2, len(shortest)), MATCH)
    models["shortest"] = shortest
    models["step"] = -(-60 // (models["shortest"] - 1))
    models["mask"], models["checks"] = mask, _ = table_sizes(len(shortest), length, most_bits)
    return Matches(models, np.zeros(mask + 1, np.uint32))


@inline
def follow(match: Record, past: Past, byte: int) -> None:
    """Step past `byte`. A match survives a few wrong bytes, since the text often resumes."""
    if match.source:
        hit = past.history[uint64(match.source)] == byte
        match.length = min(match.length + 1, LONGEST) * hit
        match.misses += (not hit) - (hit and match.length == 16 and match.misses > 1)
        match.source = (match.source + 1) * (match.misses <= MOST_MISSES)


@inline
def search(matches: Matches, match: Record, past: Past) -> None:
    """Try the slot chosen a byte ago, which is in the cache by now, and choose the next."""
    history, position, byte = past.history, past.place.position, past.place.last_8 & 255
    candidate = matches.table[uint64(match.slot)] ^ match.check
    matches.table[uint64(match.slot)] = position | match.check
    # The check saves reading the history from memory for most false candidates.
    checked = ((candidate & match.checks) == 0) & (candidate > PADDING)
    if checked & (match.length < match.shortest):
        length = 0
        while length < LONGEST_CHECKED and (
            history[uint64(candidate - 1 - length)] == history[uint64(position - 1 - length)]
        ):
            length += 1
        if length >= match.shortest:
            match.source, match.length, match.misses = candidate, length, 0
    _choose_slot(match, byte)
    prefetch(matches.table, match.slot)


@inline
def _choose_slot(match: Record, byte: int) -> None:
    # Each byte moves up by `step` bits, so that only about the last `shortest - 1` remain.
    moved = match.digest << match.step
    match.digest = wrapping_multiply_add(byte + 1, BYTE_SPREADER, moved) & ((1 << 60) - 1)
    mixed = wrapping_multiply_add(match.digest ^ (match.digest >> 31), GOLDEN, match.step << 56)
    match.slot, match.check = (mixed >> 40) & match.mask, (mixed >> 8) & match.checks


@kernel
def index(matches: Matches, history: np.ndarray, stop: int) -> None:
    """Make the history before `stop` findable, as coding it would have."""
    for match in matches.models[0]:
        for position in range(PADDING, stop):
            matches.table[uint64(match.slot)] = position | match.check
            _choose_slot(match, history[uint64(position - 1)])


@inline
def expect(match: Record, past: Past, paths: np.ndarray) -> None:
    """Set the decisions expected next, and a state that says how far to trust them."""
    match.path = paths[past.history[uint64(match.source)]]
    trust = LENGTH_CLASS[uint64(match.length)] * 4 + min(match.misses, 3)
    match.state = 4 * (trust + 1) * (match.source != 0)
