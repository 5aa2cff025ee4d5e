"""The words of a text as one string.

Each word is a mark, which says how many bytes it shares with the word before, and then the rest.
The byte after a mark is never read as one.
"""

import numpy as np

from offcoder.codecs.sorting.words import LENGTH, LONGEST, MARKS, MOST_WORDS, SPELLING
from offcoder.errors import DamagedError
from offcoder.kernels.jit import kernel

FIRST_MARK, LAST_MARK = MARKS[0], MARKS[-1]


@kernel
def _write(spellings: np.ndarray, out: np.ndarray) -> int:
    size = 0
    for number in range(1, len(spellings)):
        word, before, shared = spellings[number], spellings[number - 1], 0
        while shared < min(word[LENGTH] - 1, before[LENGTH]) and word[shared] == before[shared]:
            shared += 1
        out[size], size = FIRST_MARK + shared, size + 1
        for byte in word[shared : word[LENGTH]]:
            out[size], size = byte, size + 1
    return size


def listing(spellings: np.ndarray) -> np.ndarray:
    out = np.empty(SPELLING * len(spellings), np.uint8)
    return out[: _write(spellings, out)]


@kernel
def _read(text: np.ndarray, spellings: np.ndarray) -> int:
    """Return how many words there are with the end, or 0 for damage."""
    number, is_after_mark = 0, False
    for byte in text:
        if not is_after_mark and FIRST_MARK <= byte <= LAST_MARK:
            number, is_after_mark, shared = number + 1, True, byte - FIRST_MARK
            if number == len(spellings) or shared > spellings[number - 1, LENGTH]:
                return 0
            for i in range(shared):
                spellings[number, i] = spellings[number - 1, i]
            spellings[number, LENGTH] = shared
        else:
            is_after_mark, length = False, spellings[number, LENGTH]
            if not number or length == LONGEST:
                return 0
            spellings[number, length], spellings[number, LENGTH] = byte, length + 1
    return 0 if is_after_mark else number + 1


def spellings_of(text: np.ndarray) -> np.ndarray:
    spellings = np.zeros((min(len(text) // 2, MOST_WORDS) + 1, SPELLING), np.uint8)
    if not (count := _read(text, spellings)):
        raise DamagedError("the vocabulary is damaged")
    return spellings[:count]
