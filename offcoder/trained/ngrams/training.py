"""Training an n-gram model with any estimator."""

from collections.abc import Iterable
from typing import Any

from offcoder.codecs.resolving import resolve
from offcoder.codecs.symbols import SymbolCodec
from offcoder.errors import MemoryLimitError, SettingsError
from offcoder.models.ngram.model import Ngram
from offcoder.spec import Named, whole_number
from offcoder.system import resources
from offcoder.trained.ngrams import model_file
from offcoder.trained.ngrams.corpus import Corpus
from offcoder.trained.ngrams.estimating import estimate
from offcoder.trained.ngrams.model import NgramModel
from offcoder.trained.ngrams.table import packed

SHARE_OF_COUNTS = 0.6
"""Of the memory, at most. Listing them takes the rest."""
WAY_OUT = "use a smaller n, or less text"


def train_ngrams(
    texts: Iterable[Any],
    model: Named,
    estimator: Named | None,
    conversion: str | None,
    alphabet: str | None,
    min_count: int,
    alphabet_size: int | None,
    memory_limit: int | None,
) -> NgramModel:
    codec = resolve(None, model, estimator, conversion, alphabet)
    if not (isinstance(codec, SymbolCodec) and isinstance(codec.model, Ngram)):
        raise SettingsError(
            f"{codec.name} cannot be kept: train ngram, or without a model a dictionary"
        )
    codec.check_conversion(codec.any_conversion)
    min_count = whole_number("min_count", min_count, 1, 1 << 31)
    if memory_limit is None:
        memory_limit = min(resources.DEFAULT_MEMORY_LIMIT, resources.total_memory())
    room = int(SHARE_OF_COUNTS * whole_number("the memory limit", memory_limit, 1, 1 << 62))
    corpus = Corpus(texts, codec.alphabet)
    opening, has_ends = corpus.lexicon.opening, corpus.lexicon.has_gaps
    d = corpus.alphabet_size(alphabet_size)
    converted, n = codec.conversion(d), codec.model.n
    try:
        levels = estimate(corpus.symbols(), converted, d, opening, has_ends, n, min_count, room)
    except MemoryLimitError as error:
        raise MemoryLimitError(
            "training needs", int(error.args[1] / SHARE_OF_COUNTS), WAY_OUT
        ) from None
    about = model_file.About(codec.alphabet.full_spec, *codec.names(d))
    return NgramModel(model_file.Parts(about, corpus.lexicon, packed(levels), corpus.side()))
