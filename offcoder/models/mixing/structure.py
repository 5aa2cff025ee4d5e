"""Features that follow the structure of a text: its words, lines, brackets and tags."""

from typing import NamedTuple

import numpy as np

from offcoder.kernels.jit import inline, int64, uint64
from offcoder.kernels.machine import GOLDEN, wrapping_multiply_add
from offcoder.kernels.memory import Record
from offcoder.models.mixing import features as f
from offcoder.models.mixing.features import CAPITAL, KIND, NEWLINE, SPACE, Past
from offcoder.models.mixing.journal import Notes
from offcoder.models.mixing.tabular import observe_tabular

STACK = 32
"""Deeper nesting wraps around."""
SLOT_BITS = 20
LONGEST_WORD = 15
TAB, BLANK, SLASH, TAG_START, TAG_END = b"\t /<>"
CLOSER = f.byte_table({"(": ord(")"), "[": ord("]"), "{": ord("}"), "<": ord(">")}, np.zeros(256))
FIELDS = "length gap before_word first_kind indent is_closing brackets elements"
STRUCTURE = np.dtype(
    [(field, np.int64) for field in FIELDS.split()]
    + [(field, np.int64, STACK) for field in ("open_brackets", "open_elements")]
    + [("slots", np.int64, 3), ("hashed_followers", np.uint16, 1 << SLOT_BITS)]
)
"""`length` is that of the last word so far, and `gap` the last four bytes since a word."""


@inline
def _observe_words(state: Record, features: np.ndarray, byte: int, before: int) -> None:
    kind, was_letter = KIND[uint64(byte)], KIND[uint64(before)] <= CAPITAL
    if kind <= CAPITAL:
        if not was_letter:
            state.length, state.before_word, state.first_kind = 0, before, kind
        state.length = min(state.length + 1, LONGEST_WORD)
    else:
        state.gap = (0 if was_letter else (state.gap << 8) & 0xFFFFFFFF) | byte
        if was_letter and state.first_kind == CAPITAL:
            features[f.NAME] = features[f.WORD_1]
        if was_letter and state.before_word == TAG_START:
            state.elements = (state.elements + 1) & (STACK - 1)
            state.open_elements[state.elements] = features[f.WORD_1]
    unusual_gap = 16 * ((state.gap & 255) != BLANK) + 32 * (state.gap > 255)
    features[f.WORD_LENGTH] = state.length * (kind <= CAPITAL) + unusual_gap
    features[f.BOTH_WORDS] = f.extended(features[f.WORD_1], features[f.WORD_2] >> 3)


@inline
def _observe_nesting(state: Record, features: np.ndarray, byte: int, before: int) -> None:
    if before == TAG_START and byte == SLASH:
        state.is_closing = 1
    elif byte == TAG_END:
        state.elements = (state.elements - (state.is_closing | (before == SLASH))) & (STACK - 1)
        state.is_closing = 0
    if CLOSER[uint64(byte)]:
        state.brackets = (state.brackets + 1) & (STACK - 1)
        state.open_brackets[state.brackets] = ((features[f.WORD_1] & 0xFFFFFF) << 8) | byte
    elif byte and byte == CLOSER[uint64(state.open_brackets[state.brackets] & 255)]:
        state.brackets = (state.brackets - 1) & (STACK - 1)
    features[f.BRACKET] = state.open_brackets[uint64(state.brackets)]
    features[f.ELEMENT] = state.open_elements[uint64(state.elements)]


@inline
def _followers(state: Record, which: int, byte: int, context: int) -> int:
    """Note that `byte` followed the context before, and give what has followed this one."""
    slot = uint64(state.slots[which])
    state.hashed_followers[slot] = (state.hashed_followers[slot] << 8) | byte
    digest = wrapping_multiply_add(4 * context + which, GOLDEN, 0)
    state.slots[which] = (digest >> (64 - SLOT_BITS)) & ((1 << SLOT_BITS) - 1)
    return state.hashed_followers[uint64(state.slots[which])]


@inline
def _observe(state: Record, past: Past, byte: int) -> None:
    place, features, history = past.place, past.place.features, past.history
    kind, before = KIND[uint64(byte)], (place.last_8 >> 8) & 255
    _observe_words(state, features, byte, before)
    word = features[f.WORD] if kind <= CAPITAL else features[f.WORD_1] + state.gap
    features[f.FOLLOWERS_1] = _followers(state, 0, byte, byte)
    features[f.FOLLOWERS_3] = _followers(state, 1, byte, place.last_8 & 0xFFFFFF)
    features[f.FOLLOWERS_OF_WORD] = _followers(state, 2, byte, word)
    _observe_nesting(state, features, byte, before)
    if byte == NEWLINE:
        features[f.INDENT_BEFORE], state.indent = state.indent, 0
    elif not state.indent and kind != SPACE and byte != TAB:
        state.indent = (features[f.COLUMN] << 8) | byte
    older = (features[f.OLDER_BYTES] << 8) | history[uint64(place.position - 9)]
    features[f.OLDER_BYTES] = older & 0xFFFFFFFF
    features[f.SHORT_SHAPE] = features[f.SHAPE] & 0xFFFFFF
    features[f.MORE_KINDS] = ((features[f.MORE_KINDS] << 3) | kind) & 0xFFFFFF
    features[f.ROUGH_COLUMN] = features[f.COLUMN] >> 3
    above = place.position - place.record_length
    corners = (int64(history[uint64(above - 1)]) & 3) | (
        (int64(history[uint64(above + 1)]) >> 5) << 2
    )
    features[f.AROUND] = (((corners << 3) | (byte & 7)) << 8) | history[uint64(above)]


class Structure(NamedTuple):
    """It has the features of `Tabular` too. It serves one cursor."""

    followers: np.ndarray
    state: np.ndarray
    """One record."""

    def observe_more(self, journal: Notes, past: Past, byte: int) -> None:
        observe_tabular(self.followers, journal, past, byte)
        _observe(self.state[0], past, byte)
