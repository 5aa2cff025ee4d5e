"""What is known of the past at the start of each byte. Recipes build their contexts from it."""

import string
from typing import NamedTuple

import numpy as np

from offcoder.kernels.jit import Record, inline, int64, uint64
from offcoder.kernels.machine import GOLDEN, wrapping_multiply_add

(
    NOTHING,
    LAST_BYTE,
    WORD,  # the letters of the current word, without case
    WORD_1,  # the word before
    WORD_2,
    WORD_LENGTH,
    KINDS_3,  # the kinds of the last three bytes
    KINDS_8,
    SHAPE,  # the last bytes, with each run of letters or digits as one
    COLUMN,
    EXPECTED,  # the byte that the first match predicts
    MATCH_LENGTH,
    # The rest are kept only for the recipes with many contexts.
    BYTE_2,
    WORDS_1_2,
    CAPITALIZED,  # the last word that began with a capital
    TOKEN,  # all since the last white space
    ABOVE,  # the byte in this column of the line before
    LINE_OPENER,
    FIELD,  # separators so far in the line
    BRACKET,  # the innermost open one
    MARK,  # the last punctuation
    MARKS_3,
    FOLLOWERS_1,  # the last two bytes that followed the last byte
    FOLLOWERS_2,  # ... the last two bytes
    RECORD_COLUMN,  # for data with records of one length
    RECORD_ABOVE,
    RECORD_ABOVE_2,
    RECORD_AROUND,
    FEATURES,
) = range(29)

VALUES = {
    NOTHING: 1, LAST_BYTE: 256, WORD_LENGTH: 8, KINDS_3: 512, COLUMN: 256, EXPECTED: 257,
    MATCH_LENGTH: 5, BYTE_2: 256, BRACKET: 256, MARK: 256,
}  # fmt: skip
"""How many values a feature takes, for those few enough to select weights."""

VOWEL, CONSONANT, CAPITAL, DIGIT, SPACE, LINE_END, STOP, OTHER = range(8)
PADDING = 1 << 17
"""Zeros on both sides of the history, so that looking back or ahead needs no check."""
LONGEST_RECORD = 1 << 16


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
OPENS, CLOSES, SEPARATES = 1, 2, 3
ROLE = _table({"([{<": OPENS, ")]}>": CLOSES, ",;|\t": SEPARATES}, np.zeros(256))


_NUMBERS = "position last_8 line previous_line capital depth record candidate votes"
PLACE = np.dtype(
    [(field, np.int64) for field in _NUMBERS.split()]
    + [("features", np.int64, FEATURES), ("brackets", np.uint8, 256)]
    + [("last_seen", np.int64, 256), ("last_gap", np.int64, 256)]
)
"""What one cursor knows."""
FOLLOWERS = 256 + 65536


class Past(NamedTuple):
    at: Record
    history: np.ndarray
    followers: np.ndarray


@inline
def jump(place: Record, position: int) -> None:
    place.position = place.line = place.previous_line = position
    place.record = max(place.record, 1)


@inline
def _extended(digest: int, value: int) -> int:
    return wrapping_multiply_add(digest + value + 1 & 0xFFFFFFFFFFFF, GOLDEN, 0) >> 16


@inline
def observe(past: Past, byte: int) -> None:
    at, f, kind = past.at, past.at.features, KIND[uint64(byte)]
    past.history[uint64(at.position)] = byte
    at.position += 1
    at.last_8 = at.last_8 << 8 | byte
    letter, word = kind <= CAPITAL, f[WORD]
    ended = word != 0 and not letter
    f[LAST_BYTE] = byte
    f[WORD_2] = f[WORD_1] if ended else f[WORD_2]
    f[WORD_1] = word if ended else f[WORD_1]
    f[WORD] = _extended(word, byte | 32 * (kind == CAPITAL)) * letter
    f[WORD_LENGTH] = min(f[WORD_LENGTH] + 1, 7) * letter
    f[KINDS_8] = (f[KINDS_8] << 3 | kind) & 0xFFFFFF
    f[KINDS_3] = f[KINDS_8] & 511
    outline, shape = OUTLINE[uint64(byte)], f[SHAPE]
    f[SHAPE] = shape if shape & 255 == outline else (shape << 8 | outline) & 0xFFFFFFFFFF
    f[COLUMN] = min(f[COLUMN] + 1, 255) * (byte != 10)


@inline
def observe_more(past: Past, byte: int) -> None:
    """After `observe`."""
    at, f, kind = past.at, past.at.features, KIND[byte]
    f[BYTE_2] = at.last_8 >> 8 & 255
    f[WORDS_1_2] = _extended(_extended(0, f[WORD_1]), f[WORD_2])
    at.capital = kind == CAPITAL if f[WORD_LENGTH] <= 1 else at.capital
    if at.capital:
        f[CAPITALIZED] = f[WORD]
    f[TOKEN] = 0 if kind in (SPACE, LINE_END) else _extended(f[TOKEN], byte)
    if kind >= STOP:
        f[MARK], f[MARKS_3] = byte, (f[MARKS_3] << 8 | byte) & 0xFFFFFF
    for slot in f[BYTE_2], 256 + (at.last_8 >> 8 & 0xFFFF):
        past.followers[slot] = past.followers[slot] << 8 | byte
    f[FOLLOWERS_1] = past.followers[byte]
    f[FOLLOWERS_2] = past.followers[256 + (at.last_8 & 0xFFFF)]
    _observe_layout(past, byte)
    _observe_records(past, byte)


@inline
def _observe_layout(past: Past, byte: int) -> None:
    at, f, role = past.at, past.at.features, ROLE[byte]
    if byte == 10:
        at.previous_line, at.line = at.line, at.position
        f[LINE_OPENER] = f[FIELD] = 0
    elif not f[LINE_OPENER] and byte != 32:
        f[LINE_OPENER] = byte
    above = at.previous_line + at.position - at.line
    f[ABOVE] = past.history[above] if above < at.line else 0
    f[FIELD] += role == SEPARATES
    if role == OPENS:
        at.depth = at.depth % 255 + 1
        at.brackets[at.depth] = byte
    elif role == CLOSES and at.depth:
        at.depth -= 1
    f[BRACKET] = at.brackets[at.depth]


@inline
def _observe_records(past: Past, byte: int) -> None:
    """A byte that recurs at the same distance twice votes for it as the record length."""
    at, f, history = past.at, past.at.features, past.history
    gap = at.position - at.last_seen[byte]
    if gap == at.last_gap[byte] and 2 < gap <= LONGEST_RECORD:
        at.votes += 1 if gap == at.candidate else -1
        if at.votes <= 0:
            at.candidate, at.votes = gap, 1
        elif at.votes > 8:
            at.record, at.votes = gap, 8
    at.last_seen[byte], at.last_gap[byte] = at.position, gap
    above = at.position - at.record
    f[RECORD_COLUMN] = at.position % at.record | at.record << 16
    f[RECORD_ABOVE] = history[above]
    f[RECORD_ABOVE_2] = history[above] | int64(history[above - at.record]) << 8
    f[RECORD_AROUND] = history[above] | int64(history[min(above + 1, at.position - 1)]) << 8
