"""Cutting a text into its frequent words and single bytes, which are its symbols.

Text has a third as many symbols as bytes, and all that follows takes time for each symbol. A
decoder is given the vocabulary, so how the text is cut is no part of the format.
"""

import string
from itertools import product
from typing import NamedTuple

import numpy as np

from offcoder.codecs.sorting.words import (
    BYTE_RANK,
    BYTE_SPELLINGS,
    LENGTH,
    LONGEST,
    MARKS,
    MOST_WORDS,
    SPELLING,
    SPELLING_LANES,
    Words,
)
from offcoder.kernels.jit import inline, int64, kernel, uint64
from offcoder.kernels.machine import GOLDEN, SPREADER, eight_bytes, wrapping_multiply_add
from offcoder.kernels.vectors import load, store

WINDOW = 1 << 13
MOST_PROBES = 64
"""Words that are made to collide are spelt instead, so that they cannot cost much time."""
LETTER, TRAILING, IDEOGRAPH, SPACE, MARK, OTHER = range(6)
KIND = np.full(256, OTHER, np.int8)
KIND[[*(string.ascii_letters + string.digits).encode(), *range(0xC0, 0xE0)]] = LETTER
KIND[0x80:0xC0], KIND[0xE0:], KIND[ord(" ")], KIND[MARKS] = TRAILING, IDEOGRAPH, SPACE, MARK


def _starts_word(before: int, kind: int, after: int, joins_others: bool) -> bool:
    """A word is letters with the space before them, or one long character, or spaces and then one
    other byte. With `joins_others`, a run of spaces and other bytes is one word.
    """
    if MARK in (before, kind) or kind == IDEOGRAPH:
        return True
    if kind in (LETTER, TRAILING):
        return before == OTHER or (before, kind) == (IDEOGRAPH, LETTER)
    if kind == SPACE and after in (LETTER, TRAILING):
        return True
    return before not in (SPACE, OTHER) or (before == OTHER and not joins_others)


class Cutting(NamedTuple):
    starts_word: np.ndarray
    """By the kinds of three bytes: whether a word starts at the second."""
    fewest_uses: int


def _cutting(joins_others: bool, fewest_uses: int) -> Cutting:
    starts = [_starts_word(a, b, c, joins_others) for a, b, c in product(range(8), repeat=3)]
    return Cutting(np.array(starts, np.int8), fewest_uses)


COARSE, FINE = _cutting(True, 3), _cutting(False, 10)
MASKS = np.tril(np.full((SPELLING, SPELLING), 255, np.uint8), -1).view(np.int64)
"""For each length."""


class _Found(NamedTuple):
    """The single bytes, and then the words in the order in which they were met."""

    slots: np.ndarray
    halves: np.ndarray
    counts: np.ndarray
    size: np.ndarray


@inline
def _number_of(found: _Found, text: np.ndarray, start: int, length: int) -> int:
    """-1 for a new word that finds no room."""
    low = eight_bytes(text, start) & MASKS[uint64(length), 0]
    high = (eight_bytes(text, start + 8) & MASKS[uint64(length), 1]) | (length << 56)
    digest = wrapping_multiply_add(low, GOLDEN, wrapping_multiply_add(high, SPREADER, 0))
    slot = (digest >> 46) & (len(found.slots) - 1)
    for _ in range(MOST_PROBES):
        number = int64(found.slots[uint64(slot)]) - 1
        if number < 0:
            break
        if (found.halves[uint64(2 * number)] == low) & (
            found.halves[uint64(2 * number + 1)] == high
        ):
            return number
        slot = (slot + 1) & (len(found.slots) - 1)
    else:
        return -1
    number = found.size[0]
    if number == len(found.counts):
        return -1
    found.halves[2 * number], found.halves[2 * number + 1] = low, high
    found.slots[slot] = found.size[0] = number + 1
    return number


@kernel
def _find(
    text: np.ndarray, starts_word: np.ndarray, found: _Found, ends: np.ndarray, numbers: np.ndarray
) -> int:
    """`text` is every byte value, the text, and room to read ahead. Return how many `numbers`."""
    for byte in range(256):
        _number_of(found, text, byte, 1)
    start, stop, count = 256, len(text) - SPELLING, 0
    kinds = (KIND[text[start]] << 3) | KIND[text[start + 1]]
    for first in range(start + 1, stop + 1, WINDOW):
        words = 0
        for i in range(first, min(first + WINDOW, stop)):
            kinds = ((kinds << 3) | KIND[text[uint64(i + 1)]]) & 511
            ends[uint64(words)] = i
            words += starts_word[uint64(kinds)]
        ends[words] = stop
        for end in ends[: words + (first + WINDOW > stop)]:
            while start < end:
                length = end - start
                if length > LONGEST:
                    length = LONGEST - (KIND[text[start + LONGEST]] == TRAILING)
                number = _number_of(found, text, start, length)
                if number < 0:
                    for i in range(start, start + length - 1):
                        numbers[count] = text[i]
                        found.counts[text[i]] += 1
                        count += 1
                    number = int64(text[start + length - 1])
                numbers[uint64(count)] = number
                found.counts[uint64(number)] += 1
                start, count = start + length, count + 1
    return count


@kernel
def _spell_rare(found: _Found, spellings: np.ndarray, fewest_uses: int, pieces: np.ndarray) -> None:
    """Give each word its pieces, and last how many: itself, or if it is rare its characters."""
    number = 0
    while number < found.size[0]:
        start, stop = number * SPELLING, number * SPELLING + spellings[number * SPELLING + LENGTH]
        pieces[number, 0], pieces[number, LENGTH] = number, 1
        if (
            found.counts[number] < fewest_uses
            and _character(found, spellings, start, stop) != number
        ):
            count = 0
            while start < stop:
                pieces[number, count] = piece = _character(found, spellings, start, stop)
                found.counts[piece] += found.counts[number]
                start, count = start + spellings[piece * SPELLING + LENGTH], count + 1
            pieces[number, LENGTH], found.counts[number] = count, 0
        number += 1


@inline
def _character(found: _Found, text: np.ndarray, start: int, stop: int) -> int:
    """The first byte, or both bytes of a letter from Greek to Arabic."""
    is_pair = stop - start > 1 and 0xCE <= text[start] <= 0xDB and KIND[text[start + 1]] == TRAILING
    pair = _number_of(found, text, start, 2) if is_pair else -1
    return pair if pair >= 0 else int64(text[start])


@kernel
def _rename(
    numbers: np.ndarray, pieces: np.ndarray, symbol_of: np.ndarray, out: np.ndarray
) -> None:
    for own in pieces:
        for i in range(own[LENGTH]):
            own[i] = symbol_of[own[i]]
    count = 0
    for number in numbers:
        store(out, count, load(pieces, SPELLING * int64(number), SPELLING_LANES))
        count += pieces[number, LENGTH]
    out[count] = 0


def split(data: np.ndarray, cutting: Cutting) -> tuple[Words, np.ndarray]:
    """The words in their order, and the symbols of `data` with the end's."""
    room = min(256 + 2 * len(data), MOST_WORDS)
    slots, halves = np.zeros(4 << (room - 1).bit_length(), np.uint16), np.empty(2 * room + 2, int)
    found = _Found(slots, halves, np.zeros(room, np.int32), np.zeros(1, int))
    text = np.concatenate([np.arange(256, dtype=np.uint8), data, np.zeros(SPELLING, np.uint8)])
    numbers, ends = np.empty(len(data), np.uint16), np.empty(WINDOW + 1, np.int32)
    numbers = numbers[: _find(text, cutting.starts_word, found, ends, numbers)]
    pieces = np.empty((room, SPELLING), np.uint16)
    _spell_rare(found, halves.view(np.uint8), cutting.fewest_uses, pieces)
    kept = np.flatnonzero(counts := found.counts[: found.size[0]])
    spellings = halves.view(np.uint8).reshape(-1, SPELLING)[kept]
    keys = (BYTE_RANK[spellings].view(np.int64) & MASKS[spellings[:, LENGTH]]).view(">u8")
    order = np.lexsort((keys[:, 1], keys[:, 0]))
    symbol_of = np.zeros(len(counts), np.uint16)
    symbol_of[kept[order]] = np.arange(1, len(kept) + 1)
    symbols = np.empty(counts.sum() + SPELLING, np.uint16)
    _rename(numbers, pieces[: len(counts)], symbol_of, symbols)
    spellings = np.concatenate([BYTE_SPELLINGS[:1], spellings[order]])
    return Words(spellings, np.append(1, counts[kept[order]])), symbols[:-LONGEST]
