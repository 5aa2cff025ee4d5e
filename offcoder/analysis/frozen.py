"""A text as a saved model would read it, so that a frozen model measures what that one scores."""

from typing import NamedTuple

import numpy as np

from offcoder.alphabets.base import Alphabet
from offcoder.trained.ngrams.corpus import Corpus
from offcoder.trained.ngrams.lexicon import Reader
from offcoder.trained.ngrams.model import NgramModel
from offcoder.trained.ngrams.model_file import About, Parts
from offcoder.trained.ngrams.table import free_of_cost


class Frozen(NamedTuple):
    symbols: np.ndarray
    d: int
    side_bits: float
    end: int | None
    """The symbol `</s>`."""
    train: np.ndarray


def frozen_reading(data: bytes, train: bytes, alphabet: Alphabet, size: int | None) -> Frozen:
    corpus = Corpus([train], alphabet)
    lexicon, learnt = corpus.lexicon, np.concatenate(list(corpus.symbols()))
    symbols, opening = Reader(lexicon, alphabet).symbols(data), lexicon.opening
    parts = Parts(
        About(alphabet.full_spec, None), lexicon, free_of_cost(opening + 1), corpus.side()
    )
    return Frozen(
        symbols[symbols != opening],
        corpus.alphabet_size(size),
        (NgramModel(parts).score(data).bits_per_byte or 0) * len(data),
        opening - 1 if lexicon.has_gaps else None,
        learnt[learnt != opening],
    )
