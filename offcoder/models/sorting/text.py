"""One text through all the steps: words, transform, runs and estimator."""

import numpy as np

from offcoder import progress
from offcoder.coder.numbers import code_amounts, code_size, code_uniformly
from offcoder.coder.stream import Stream
from offcoder.errors import DamagedError
from offcoder.kernels.memory import grown
from offcoder.models.sorting import runs, transform, vocabulary, words
from offcoder.models.sorting.estimator import code_transform
from offcoder.models.sorting.words import BYTE_RANK, BYTE_SPELLINGS, MOST_WORDS, SPELLING, Words

LONGEST_TEXT = 4 << 20


def encode_text(stream: Stream, data: np.ndarray, is_thorough: bool) -> None:
    spellings, symbols = words.split(data, words.FINE if is_thorough else words.COARSE)
    listing = vocabulary.listing(spellings)
    code_size(stream, len(listing))
    with progress.quietly():
        ranks = np.append(BYTE_RANK[listing].astype(np.uint16) + 1, np.uint16(0))
        _encode_symbols(stream, BYTE_SPELLINGS, ranks, is_thorough)
    _encode_symbols(stream, spellings, symbols, is_thorough)


def decode_text(stream: Stream, length: int, is_thorough: bool) -> np.ndarray:
    if (size := code_size(stream, 0)) > min(2 * length, SPELLING * MOST_WORDS):
        raise DamagedError("the vocabulary is damaged")
    with progress.quietly():
        listing = _decode_bytes(stream, BYTE_SPELLINGS, size, is_thorough)
    return _decode_bytes(stream, vocabulary.spellings_of(listing), length, is_thorough)


def _encode_symbols(
    stream: Stream, spellings: np.ndarray, symbols: np.ndarray, is_thorough: bool
) -> None:
    coded, starts = transform.forward(symbols, d := len(spellings))
    if is_thorough:
        counts = transform.counts_of(coded, d)
    else:
        coded, counts = runs.shortened(coded, d)
        code_size(stream, len(coded))
    code_amounts(stream, counts, is_exact=is_thorough)
    code_transform(stream, Words(grown(spellings, len(counts)), counts), coded, is_thorough)
    code_uniformly(stream, starts, len(symbols))


def _decode_bytes(
    stream: Stream, spellings: np.ndarray, length: int, is_thorough: bool
) -> np.ndarray:
    d, most = len(spellings), length + 1
    size = 0 if is_thorough else code_size(stream, 0)
    counts = np.zeros(d if is_thorough else d + runs.DIGITS, np.int64)
    code_amounts(stream, counts, is_exact=is_thorough)
    size = int(counts.sum()) if is_thorough else size
    if not 2 <= size <= most or counts.sum() > 2 * size or np.count_nonzero(counts) < 2:
        raise DamagedError("the counts of the words are damaged")
    coded = np.empty(size, np.uint16)
    code_transform(stream, Words(grown(spellings, len(counts)), counts), coded, is_thorough)
    coded = coded if is_thorough else runs.expanded(coded, d, most)
    code_uniformly(
        stream, starts := np.zeros(transform.starts_for(len(coded)), np.int64), len(coded)
    )
    return words.join(spellings, transform.inverse(coded, d, starts), length)
