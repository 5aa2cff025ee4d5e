"""What is known of the past at the start of each byte. Recipes build their contexts from it."""

import string
from typing import NamedTuple

import numpy as np

from offcoder.kernels.jit import inline, int64, uint64
from offcoder.kernels.machine import GOLDEN, wrapping_multiply_add
from offcoder.kernels.memory import Record

(
    NOTHING,
    LAST_BYTE,
    WORD,  # the letters of the current word, without case
    WORD_1,  # the word before
    WORD_2,
    KINDS,  # of the last three bytes
    SHAPE,  # the last five bytes, with each run of letters or digits as one
    COLUMN,
    MATCH_LENGTH,
    # The rest are kept only for the recipes with many contexts.
    BYTE_2,
    TOKEN,  # all since the last white space or separator
    FIELD,  # separators so far in the line
    ABOVE,  # the byte in this column of the line before
    FOLLOWERS,  # what followed the last two bytes, the last two times
    RECORDS_ABOVE,  # the bytes one and two records back, in data with records of one length
    FEATURES,
) = range(16)
KEPT_FOR_MANY_CONTEXTS = set(range(BYTE_2, FEATURES))

VALUES = {NOTHING: 1, LAST_BYTE: 256, KINDS: 512, MATCH_LENGTH: 5, BYTE_2: 256}
"""How many values a feature takes, for those that select weights."""

VOWEL, CONSONANT, CAPITAL, DIGIT, SPACE, LINE_END, STOP, OTHER = range(8)
NEWLINE, LOWER_CASE = 10, 32
PADDING = 1 << 17
"""Zeros on both sides of the history, so that looking back or ahead needs no check."""
LONGEST_RECORD = PADDING // 2
VOTES_TO_WIN = 8


def _table(values: dict[str, int], default: np.ndarray) -> np.ndarray:
    table = default.astype(np.uint8)
    for characters, value in values.items():
        table[list(characters.encode())] = value
    return table


_BYTES, _LOWER, _UPPER = np.arange(256), string.ascii_lowercase, string.ascii_uppercase
KIND = _table(
    {_LOWER: CONSONANT, "aeiou": VOWEL, _UPPER: CAPITAL, string.digits: DIGIT}
    | {" ": SPACE, "\r\n": LINE_END, ".,;!?": STOP},
    np.where(_BYTES > 127, CONSONANT, OTHER),
)
OUTLINE = _table(
    {_LOWER: ord("a"), _UPPER: ord("A"), string.digits: ord("0")},
    np.where(_BYTES > 127, ord("a"), _BYTES),
)
SEPARATES = _table({",;|\t": 1}, np.zeros(256))

PLACE = np.dtype(
    [(field, np.int64) for field in ("position", "last_8", "line", "previous_line")]
    + [(field, np.int64) for field in ("record", "candidate", "votes")]
    + [("features", np.int64, FEATURES), ("last_seen", np.int64, 256), ("last_gap", np.int64, 256)]
)
"""What one cursor knows."""


class Past(NamedTuple):
    place: Record
    history: np.ndarray
    followers: np.ndarray


@inline
def jump(place: Record, position: int) -> None:
    place.position = place.line = place.previous_line = position
    place.record = max(place.record, 1)


@inline
def forget(place: Record) -> None:
    """Start a record: nothing before it is context."""
    place.last_8, place.line, place.previous_line = 0, place.position, place.position
    for feature in range(FEATURES):
        place.features[feature] = 0


@inline
def _extended(digest: int, value: int) -> int:
    return wrapping_multiply_add(digest + value + 1 & 0xFFFFFFFFFFFF, GOLDEN, 0) >> 16


@inline
def observe(past: Past, byte: int) -> None:
    place, f, kind = past.place, past.place.features, KIND[uint64(byte)]
    past.history[uint64(place.position)] = byte
    place.position += 1
    place.last_8 = place.last_8 << 8 | byte
    letter, word = kind <= CAPITAL, f[WORD]
    ended = word != 0 and not letter
    f[LAST_BYTE] = byte
    f[WORD_2] = f[WORD_1] if ended else f[WORD_2]
    f[WORD_1] = word if ended else f[WORD_1]
    f[WORD] = _extended(word, byte | LOWER_CASE * (kind == CAPITAL)) * letter
    f[KINDS] = (f[KINDS] << 3 | kind) & 511
    outline, shape = OUTLINE[uint64(byte)], f[SHAPE]
    f[SHAPE] = shape if shape & 255 == outline else (shape << 8 | outline) & 0xFFFFFFFFFF
    f[COLUMN] = min(f[COLUMN] + 1, 255) * (byte != NEWLINE)


@inline
def observe_more(past: Past, byte: int) -> None:
    """After `observe`."""
    place, f = past.place, past.place.features
    f[BYTE_2] = place.last_8 >> 8 & 255
    ends_token = SEPARATES[byte] or KIND[byte] in (SPACE, LINE_END)
    f[TOKEN] = 0 if ends_token else _extended(f[TOKEN], byte)
    f[FIELD] = (f[FIELD] + SEPARATES[byte]) * (byte != NEWLINE)
    if byte == NEWLINE:
        place.previous_line, place.line = place.line, place.position
    above = place.previous_line + place.position - place.line
    f[ABOVE] = past.history[above] if above < place.line else 0
    pair = place.last_8 >> 8 & 0xFFFF
    past.followers[pair] = past.followers[pair] << 8 | byte
    f[FOLLOWERS] = past.followers[place.last_8 & 0xFFFF]
    _guess_record_length(place, byte)
    above = place.position - place.record
    f[RECORDS_ABOVE] = past.history[above] | int64(past.history[above - place.record]) << 8


@inline
def _guess_record_length(place: Record, byte: int) -> None:
    """A byte that recurs twice at the same distance votes for that distance."""
    gap = place.position - place.last_seen[byte]
    if gap == place.last_gap[byte] and 2 < gap <= LONGEST_RECORD:
        place.votes += 1 if gap == place.candidate else -1
        if place.votes <= 0:
            place.candidate, place.votes = gap, 1
        elif place.votes > VOTES_TO_WIN:
            place.record, place.votes = gap, VOTES_TO_WIN
    place.last_seen[byte], place.last_gap[byte] = place.position, gap
