"""UTF-8 as code points, and which of them make words. An invalid byte is one of its own."""

import functools
from collections.abc import Callable
from unicodedata import ucd_3_2_0

import numpy as np

from offcoder.alphabets.pieces import ALONE, ESCAPED, GAP, LETTER, wide_character
from offcoder.kernels.jit import kernel, uint64

CODES, BLOCK = 0x110000, 128
BOM = "\ufeff"
INVISIBLE = ("Zs", "Zl", "Zp", "Cc", "Cf")
WITHIN_WORDS = "\u00ad\u200c"
"""The soft hyphen, and the non-joiner of Persian."""
IDEOGRAPHS_AND_KANA = [
    (0x3005, 0x3007),
    (0x3021, 0x30FF),
    (0x31F0, 0x31FF),
    (0x3400, 0x9FFF),
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),
    (0x1AFF0, 0x1B16F),
    (0x20000, 0x3FFFF),
]
# Only Unicode 3.2 is the same in every Python. A later character is judged by where it lies.
LATER_INVISIBLE = [(0x061C, 0x061C), (0x2060, 0x206F), (0xFE00, 0xFE0F), (0xE0000, 0xE01EF)]
LATER_SYMBOLS = [
    (0x2000, 0x208F),
    (0x20A0, 0x2BFF),
    (0x2E00, 0x33FF),
    (0xFE10, 0xFE1F),
    (0xFE30, 0xFE6F),
    (0xFFF0, 0xFFFF),
    (0x1CC00, 0x1D3FF),
    (0x1EC70, 0x1FFFF),
]


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _is_within(code: int, ranges: list[tuple[int, int]]) -> bool:
    return any(first <= code <= last for first, last in ranges)


def kind_in_words(character: str) -> int:
    code, category = ord(character), ucd_3_2_0.category(character)
    if character in WITHIN_WORDS:
        return LETTER
    if category in INVISIBLE or _is_within(code, LATER_INVISIBLE):
        return GAP
    if _is_within(code, IDEOGRAPHS_AND_KANA):
        return ALONE
    if category == "Cn":
        return ALONE if _is_within(code, LATER_SYMBOLS) else LETTER
    return LETTER if category[0] in "LMN" else ALONE


def kind_between_spaces(character: str) -> int:
    is_space = ucd_3_2_0.category(character)[0] == "Z" or character in f"\0\t\n\v\f\r\x85{BOM}"
    return GAP if is_space else LETTER


def kind_alone(character: str) -> int:
    return ALONE


@kernel
def _mark_blocks(data: np.ndarray, occurs: np.ndarray) -> None:
    position = 0
    while position < len(data):
        if data[uint64(position)] < 128:
            position += 1
        else:
            code, position = wide_character(data, position, len(data))
            occurs[code // BLOCK] = True


class Kinds:
    """The kind of each character. A block of them is looked up when a text first has one."""

    def __init__(self, kind_of: Callable[[str], int]) -> None:
        self._kind_of, self._is_known = kind_of, np.zeros(CODES // BLOCK, np.bool_)
        self.table = np.zeros(CODES, np.uint8)
        self._look_up(0)
        self._look_up(ESCAPED // BLOCK + 1)

    def _look_up(self, block: int) -> None:
        codes = range(block * BLOCK, (block + 1) * BLOCK)
        self.table[codes.start : codes.stop] = [self._kind_of(chr(code)) for code in codes]
        self._is_known[block] = True

    def covering(self, data: bytes) -> np.ndarray:
        """The table, which is always the same array."""
        if not data.isascii():
            _mark_blocks(
                np.frombuffer(data, np.uint8), occurs := np.zeros(CODES // BLOCK, np.bool_)
            )
            for block in np.flatnonzero(occurs > self._is_known).tolist():
                self._look_up(block)
        return self.table


kinds_by = functools.cache(Kinds)
