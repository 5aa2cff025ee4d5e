"""UTF-8 as code points, and which of them make words. An invalid byte is one of its own."""

from unicodedata import ucd_3_2_0

import numpy as np

from offcoder.alphabets.pieces import ALONE, GAP, LETTER

CODES = 0x110000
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


def decoded(data: bytes) -> tuple[str, np.ndarray]:
    """The text, and its code points."""
    text = str(data, "utf-8", "surrogateescape")
    if text.isascii():
        return text, np.frombuffer(data, np.uint8)
    return text, np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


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


def candidates(codes: np.ndarray) -> list[str]:
    """All of ASCII, and the other characters that occur."""
    occurs = np.zeros(CODES if codes.itemsize > 1 else 128, np.bool_)
    occurs[:128] = occurs[codes[codes > 127]] = True
    return list(map(chr, np.flatnonzero(occurs).tolist()))
