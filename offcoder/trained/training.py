"""One verb that trains either kind."""

from collections.abc import Iterable
from typing import Any

from offcoder.errors import SettingsError
from offcoder.spec import Named
from offcoder.trained.texts import check_are_many


def train(
    samples: Iterable[Any],
    level: int | None = None,
    *,
    model: Named | None = None,
    estimator: Named | None = None,
    conversion: str | None = None,
    alphabet: str | None = None,
    min_count: int | None = None,
    alphabet_size: int | None = None,
    memory_limit: int | None = None,
) -> Any:
    """A `Dictionary` for texts like `samples`, or with `model="ngram:n=N"` an `NgramModel`.

    A dictionary keeps at most 1 MiB of records and 16 MiB of longer samples, as they are. Its
    `held_out` says what it gains on records that it was not given.

    min_count: drop the n-grams that occur less often. All words stay.
    alphabet_size: the symbols that there could be, so that models of different texts compare.
    memory_limit: the most bytes that training an n-gram model may take.
    """
    check_are_many(samples)
    specs = estimator, conversion, alphabet
    if model is None:
        if {*specs, min_count, alphabet_size, memory_limit} != {None}:
            raise SettingsError(
                "a dictionary takes only a level: for the rest, name the model ngram"
            )
        from offcoder.trained.dictionary_training import train_dictionary

        return train_dictionary(samples, level)
    if level is not None:
        raise SettingsError("a level is for a dictionary, and not for a model")
    from offcoder.trained.ngrams.training import train_ngrams

    min_count = 1 if min_count is None else min_count
    return train_ngrams(samples, model, *specs, min_count, alphabet_size, memory_limit)
