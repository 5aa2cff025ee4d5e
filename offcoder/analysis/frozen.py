"""A text as a saved model would read it, so that a frozen model measures what that one scores."""

import numpy as np

from offcoder.alphabets.base import Alphabet
from offcoder.trained.ngrams.corpus import Corpus
from offcoder.trained.ngrams.lexicon import Reader
from offcoder.trained.ngrams.model import NgramModel
from offcoder.trained.ngrams.model_file import About, Parts
from offcoder.trained.ngrams.table import free_of_cost


class SavedReading:
    """The vocabulary, the spelling and the gaps of a training text."""

    def __init__(self, train: bytes, alphabet: Alphabet, size: int | None) -> None:
        corpus = Corpus([train], alphabet)
        lexicon, learnt = corpus.lexicon, np.concatenate(list(corpus.symbols()))
        self._reader, self._opening = Reader(lexicon, alphabet), lexicon.opening
        about, table = About(alphabet.full_spec, None), free_of_cost(lexicon.opening + 1)
        self._side_model = NgramModel(Parts(about, lexicon, table, corpus.side()))
        self.train, self.d = learnt[learnt != lexicon.opening], corpus.alphabet_size(size)
        self.end = lexicon.opening - 1 if lexicon.has_gaps else None
        """The symbol `</s>`."""
        self.adds_end = bool(lexicon.has_gaps and not lexicon.has_lines)
        """Whether a text ends with one that the alphabet itself would not give it."""

    def symbols(self, data: bytes) -> np.ndarray:
        symbols = self._reader.symbols(data)
        return symbols[symbols != self._opening]  # type: ignore[no-any-return]

    def side_bits(self, data: bytes) -> float:
        return (self._side_model.score(data).bits_per_byte or 0) * len(data)
