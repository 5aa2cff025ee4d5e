"""What is known of the past at the start of each byte. Recipes build their contexts from it."""

import string
from typing import NamedTuple

import numpy as np

from offcoder.kernels.jit import inline, uint64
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
    # These are kept by `tabular.py`.
    BYTE_2,
    TOKEN,  # all since the last white space or separator
    FIELD,  # separators so far in the line
    ABOVE,  # the byte in this column of the line before
    FOLLOWERS,  # what followed the last two bytes, the last two times
    RECORDS_ABOVE,  # the bytes one and two records back, in data with records of one length
    # These are kept by `structure.py`.
    OLDER_BYTES,  # the four before the last eight
    BOTH_WORDS,  # WORD_1 and WORD_2
    WORD_LENGTH,  # and whether one space came before the word
    NAME,  # the last word that began with a capital
    SHORT_SHAPE,  # the last three of SHAPE
    MORE_KINDS,  # of the last eight bytes
    ROUGH_COLUMN,
    INDENT_BEFORE,  # the first visible byte of the line before, and its column
    BRACKET,  # the innermost that is open, and the word before it
    ELEMENT,  # the name of the innermost open tag
    AROUND,  # the byte one record back, and the bits next to it and to this one
    FOLLOWERS_1,  # as FOLLOWERS, of the last byte
    FOLLOWERS_3,
    FOLLOWERS_OF_WORD,
    # These are kept by `fields.py` and `guessing.py`.
    FIELD_NAME,  # a hash of where the cell stands
    FIELD_SET,  # a small hash of that
    CELL,  # its bytes so far
    CELL_IN_FIELD,
    FORM_IN_FIELD,  # the same with every digit as 0
    CELL_ABOVE,  # the last one in this field
    VALUE_1,  # the last cell that was mixed, so that keys and fixed words are passed over
    VALUE_2,
    FIRST_VALUE,  # of the record
    TEMPLATE,  # the record so far, with each number as one
    DIGITS,  # in a row
    BYTE_ABOVE,  # what last followed FORM_IN_FIELD, and whether all the cell has been as then
    GUESS,  # and roughly its TRUST
    TRUST,
    GUESSES,  # the byte of each of the guesser's contexts
    MATCHED_BYTE,  # and MATCH_LENGTH
    FEATURES,
) = range(46)
FIRST_OF_TABULAR, FIRST_OF_STRUCTURE, FIRST_OF_FIELDS = BYTE_2, OLDER_BYTES, FIELD_NAME

FIELD_SET_BITS = 10
VALUES = {NOTHING: 1, LAST_BYTE: 256, KINDS: 512, MATCH_LENGTH: 5, BYTE_2: 256}
VALUES |= {WORD_LENGTH: 64, ROUGH_COLUMN: 32, FIELD_SET: 1 << FIELD_SET_BITS, TRUST: 16, DIGITS: 16}
"""How many values a feature takes, for those that select weights."""

VOWEL, CONSONANT, CAPITAL, DIGIT, SPACE, LINE_END, STOP, OTHER = range(8)
NEWLINE, LOWER_CASE = 10, 32
PADDING = 1 << 17
"""Zeros on both sides of the history, so that looking back or ahead needs no check."""


def byte_table(values: dict[str, int], default: np.ndarray) -> np.ndarray:
    table = default.astype(np.uint8)
    for characters, value in values.items():
        table[list(characters.encode())] = value
    return table


_BYTES, _LOWER, _UPPER = np.arange(256), string.ascii_lowercase, string.ascii_uppercase
KIND = byte_table(
    {_LOWER: CONSONANT, "aeiou": VOWEL, _UPPER: CAPITAL, string.digits: DIGIT}
    | {" ": SPACE, "\r\n": LINE_END, ".,;!?": STOP},
    np.where(_BYTES > 127, CONSONANT, OTHER),
)
OUTLINE = byte_table(
    {_LOWER: ord("a"), _UPPER: ord("A"), string.digits: ord("0")},
    np.where(_BYTES > 127, ord("a"), _BYTES),
)

PLACE = np.dtype(
    [(field, np.int64) for field in ("position", "last_8", "line", "previous_line")]
    + [(field, np.int64) for field in ("record_length", "candidate", "votes")]
    + [("features", np.int64, FEATURES), ("last_seen", np.int64, 256), ("last_gap", np.int64, 256)]
)
"""What one cursor knows."""


class Past(NamedTuple):
    place: Record
    history: np.ndarray


@inline
def jump(place: Record, position: int) -> None:
    place.position = place.line = place.previous_line = position
    place.record_length = max(place.record_length, 1)


@inline
def forget(place: Record) -> None:
    """Start a record: nothing before it is context."""
    place.last_8, place.line, place.previous_line = 0, place.position, place.position
    for feature in range(FEATURES):
        place.features[feature] = 0


@inline
def extended(digest: int, value: int) -> int:
    return wrapping_multiply_add((digest + value + 1) & 0xFFFFFFFFFFFF, GOLDEN, 0) >> 16


@inline
def observe(past: Past, byte: int) -> None:
    place, f, kind = past.place, past.place.features, KIND[uint64(byte)]
    past.history[uint64(place.position)] = byte
    place.position += 1
    place.last_8 = (place.last_8 << 8) | byte
    letter, word = kind <= CAPITAL, f[WORD]
    ended = word != 0 and not letter
    f[LAST_BYTE] = byte
    f[WORD_2] = f[WORD_1] if ended else f[WORD_2]
    f[WORD_1] = word if ended else f[WORD_1]
    f[WORD] = extended(word, byte | (LOWER_CASE * (kind == CAPITAL))) * letter
    f[KINDS] = ((f[KINDS] << 3) | kind) & 511
    outline, shape = OUTLINE[uint64(byte)], f[SHAPE]
    f[SHAPE] = shape if (shape & 255) == outline else ((shape << 8) | outline) & 0xFFFFFFFFFF
    f[COLUMN] = min(f[COLUMN] + 1, 255) * (byte != NEWLINE)
