"""Training texts, read twice: first for their vocabulary, and then as its symbols.

An estimator must know the size of its alphabet from the start. So the texts wait on disk meanwhile.
"""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from offcoder.alphabets.base import Alphabet
from offcoder.alphabets.pieces import Numbering
from offcoder.alphabets.vocabulary import vocabulary_of, words_of
from offcoder.coder.sources import MAX_ALPHABET
from offcoder.conversions.n1 import N1
from offcoder.errors import InputError, LimitError
from offcoder.estimators.kneser_ney import KneserNey
from offcoder.kernels.memory import grown
from offcoder.spec import whole_number
from offcoder.system import progress
from offcoder.system.resources import DEFAULT_MEMORY_LIMIT
from offcoder.trained.ngrams.estimating import estimate
from offcoder.trained.ngrams.lexicon import GAP_KINDS, SIDES, UNUSUAL, Reader, lexicon_of
from offcoder.trained.ngrams.scoring import SPELLING_END, SPELLING_OPENING, Side
from offcoder.trained.ngrams.table import Table, packed
from offcoder.trained.texts import TextInParts, as_bytes

BATCH_BYTES = 1 << 20
IN_MEMORY_BYTES = 16 << 20
MOST_PIECES = (1 << 31) - 1
SPELLING_N, MOST_SPELT_WORDS, LONGEST_SPELT = 4, 40_000, 64
GAP_STRENGTH = 2.0
"""How many gaps the sides of a gap must have seen to count as much as all sides together."""


class _Batch(NamedTuple):
    data: bytes
    ends: np.ndarray
    goes_on: bool
    """Whether its last text does, in the next batch."""


def _batches(texts: Iterable[Any]) -> Iterator[_Batch]:
    parts, ends, size = list[bytes](), list[int](), 0
    for text in texts:
        for part in text.parts if isinstance(text, TextInParts) else [as_bytes(text)]:
            for start in range(0, len(part), BATCH_BYTES):
                if size >= BATCH_BYTES:
                    yield _Batch(b"".join(parts), np.array([*ends, size]), True)
                    parts, ends, size = [], [], 0
                parts.append(part[start : start + BATCH_BYTES])
                size += len(parts[-1])
        if size > (ends[-1] if ends else 0):
            ends.append(size)
    yield _Batch(b"".join(parts), np.array(ends, np.int64), False)


def _with_leftovers(batches: Iterable[_Batch], taken: Callable[[], int]) -> Iterator[_Batch]:
    """Each starts with what was not `taken` of the one before."""
    left, tried = b"", 0
    for data, ends, goes_on in batches:
        ends, data = ends + len(left), left + data
        if goes_on and len(ends) == 1 and len(data) < 2 * tried:  # a huge word is still growing
            left = data
        else:
            yield _Batch(data, ends, goes_on)
            left = data[taken() :]
            tried = len(left)


class Corpus:
    def __init__(self, texts: Iterable[Any], alphabet: Alphabet) -> None:
        self._alphabet, self._size = alphabet, 0
        self._waiting = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        numbering, counts, taken = Numbering(), np.zeros(0, np.int64), 0
        for data, ends, goes_on in _with_leftovers(self._kept(_batches(texts)), lambda: taken):  # noqa: B023
            text = np.frombuffer(data, np.uint8)
            numbers, taken = numbering.numbers(text, ends, alphabet.kinds(data), goes_on)
            found = np.bincount(numbers, minlength=len(counts))
            counts = grown(counts, len(found)) + found
            if counts.sum() > MOST_PIECES:
                raise LimitError(f"more than {MOST_PIECES:,} tokens and gaps: train on less text")
        order, are_gaps = np.argsort(-counts, kind="stable"), numbering.are_gaps & alphabet.has_gaps
        words, gaps = (
            words_of(numbering.vocabulary, order[are_gaps[order] == gap]) for gap in (0, 1)
        )
        if not words:
            raise InputError("there is nothing to train on: the training text has no symbol")
        self._spelt = words[:: len(words) // MOST_SPELT_WORDS + 1] + gaps[:MOST_SPELT_WORDS]
        words = [bytes([byte]) for byte in range(256)] if alphabet.fixed else words
        usual_gaps = list(dict.fromkeys([b"", b" ", *gaps[:GAP_KINDS]]))[:UNUSUAL]
        self.lexicon = lexicon_of(alphabet, vocabulary_of(words), vocabulary_of(usual_gaps))
        self._gap_counts = np.zeros(SIDES * SIDES * GAP_KINDS, np.int64)

    def alphabet_size(self, given: int | None) -> int:
        least = self.lexicon.opening
        return whole_number("alphabet_size", least if given is None else given, least, MAX_ALPHABET)

    def _kept(self, batches: Iterable[_Batch]) -> Iterator[_Batch]:
        for batch in batches:
            pickle.dump(batch, self._waiting)
            self._size += len(batch.data)
            progress.report(f"{self._size >> 20:,} MiB read", 0, 1)
            yield batch

    def _again(self) -> Iterator[_Batch]:
        with self._waiting:
            stop, done = self._waiting.tell(), 0
            self._waiting.seek(0)
            while self._waiting.tell() < stop:
                yield (batch := pickle.load(self._waiting))
                progress.report("counting", done := done + len(batch.data), self._size)

    def symbols(self) -> Iterator[np.ndarray]:
        """Once. A text without a token is left out, as a blank line is."""
        reader, lexicon = Reader(self.lexicon, self._alphabet), self.lexicon
        for batch in _with_leftovers(self._again(), lambda: reader.taken):
            for symbols, gaps in reader.windows(*batch):
                self._gap_counts += np.bincount(gaps, minlength=len(self._gap_counts))
                is_blank = (symbols[:-1] == lexicon.opening) & (symbols[1:] == lexicon.unknown + 1)
                yield symbols[np.append(True, ~is_blank)[: len(symbols)] | (not lexicon.has_gaps)]

    def side(self) -> Side:
        """After `symbols`."""
        counts = self._gap_counts.reshape(-1, GAP_KINDS)
        anywhere = (counts.sum(axis=0) + 0.5) / (counts.sum() + 0.5 * GAP_KINDS)
        gaps = (counts + GAP_STRENGTH * anywhere) / (counts.sum(axis=1)[:, None] + GAP_STRENGTH)
        return Side(np.log10(gaps).astype(np.float32).ravel(), self._speller())

    def _speller(self) -> Table:
        """It learns from each different word once, since unseen words are like rare ones."""
        words = [word[:LONGEST_SPELT] for word in self._spelt]
        letters = np.frombuffer(b"".join(words), np.uint8).astype(np.int32)
        symbols = np.insert(letters, np.cumsum(list(map(len, words))), SPELLING_END)
        d = SPELLING_OPENING
        conversion = N1(KneserNey(d))
        with progress.quietly():
            return packed(
                estimate([symbols], conversion, d, d, True, SPELLING_N, 1, DEFAULT_MEMORY_LIMIT)
            )
