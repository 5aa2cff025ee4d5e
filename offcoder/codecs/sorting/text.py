"""One text through all the steps: words, transform and estimator."""

import numpy as np

from offcoder.codecs.sorting import cutting, digits, transform, vocabulary, words
from offcoder.codecs.sorting.estimator import code_transform
from offcoder.codecs.sorting.runs import SLACK
from offcoder.codecs.sorting.words import (
    BYTE_RANK,
    BYTE_SPELLINGS,
    MOST_WORDS,
    SPELLING,
    Words,
)
from offcoder.coder.interval import ENCODE
from offcoder.coder.numbers import code_amounts, code_size, code_uniformly
from offcoder.coder.stream import Stream
from offcoder.errors import DamagedError
from offcoder.kernels.memory import grown
from offcoder.system import progress

LONGEST_TEXT = 4 << 20


def rehearse_estimator(is_thorough: bool) -> None:
    """Its kernels take as long to compile as all those that come before it."""
    coded = grown(np.array([1, 2, 0], np.uint16), 3 + SLACK)
    code_transform(
        stream := Stream(ENCODE), Words(BYTE_SPELLINGS[:3], np.ones(3, int)), coded, is_thorough
    )
    code_uniformly(stream, np.zeros(1, np.int64), 2)


def encode_text(stream: Stream, data: np.ndarray, is_thorough: bool) -> None:
    found, symbols = cutting.split(data, cutting.FINE if is_thorough else cutting.COARSE)
    listing = vocabulary.listing(found.spellings)
    code_size(stream, len(listing))
    with progress.quietly():
        ranks = np.append(BYTE_RANK[listing].astype(np.uint16) + 1, np.uint16(0))
        counted = Words(BYTE_SPELLINGS, np.bincount(ranks, minlength=len(BYTE_SPELLINGS)))
        _encode_symbols(stream, counted, ranks, is_thorough)
    _encode_symbols(stream, found, symbols, is_thorough)


def decode_text(stream: Stream, length: int, is_thorough: bool) -> np.ndarray:
    if (size := code_size(stream, 0)) > min(2 * length, SPELLING * MOST_WORDS):
        raise DamagedError("the vocabulary is damaged")
    with progress.quietly():
        listing = _decode_bytes(stream, BYTE_SPELLINGS, size, is_thorough)
    return _decode_bytes(stream, vocabulary.spellings_of(listing), length, is_thorough)


def _encode_symbols(stream: Stream, found: Words, symbols: np.ndarray, is_thorough: bool) -> None:
    coded, d = np.zeros(len(symbols) + SLACK, np.uint16), len(found.counts)
    starts = transform.forward(symbols, d, coded)
    counts = found.counts if is_thorough else digits.shortened(coded[:-SLACK], d)
    code_amounts(stream, counts)
    code_transform(stream, Words(grown(found.spellings, len(counts)), counts), coded, is_thorough)
    code_uniformly(stream, starts, len(symbols))


def _decode_bytes(
    stream: Stream, spellings: np.ndarray, length: int, is_thorough: bool
) -> np.ndarray:
    d = len(spellings)
    code_amounts(stream, counts := np.zeros(d if is_thorough else d + digits.DIGITS, np.int64))
    if counts[0] != 1 or not 2 <= counts.sum() <= length + 1:
        raise DamagedError("the counts of the words are damaged")
    coded = np.zeros(counts.sum() + SLACK, np.uint16)
    code_transform(stream, Words(grown(spellings, len(counts)), counts), coded, is_thorough)
    coded = coded[:-SLACK]
    if not is_thorough:
        coded, counts = digits.expanded(coded, d, length + 1)
    starts = np.zeros(transform.starts_for(len(coded)), np.int64)
    code_uniformly(stream, starts, len(coded))
    return words.join(spellings, transform.inverse(coded, counts, starts), length)
