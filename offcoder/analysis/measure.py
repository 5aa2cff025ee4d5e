"""Code lengths and regret of one string."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from math import isnan
from typing import Any, Self

import numpy as np

from offcoder.analysis.offline import bound_bits, offline_bits, product_of_ratios_bits
from offcoder.analysis.text import Reading, Text, TextReader
from offcoder.analysis.trials import Trial, trial_of_source, trial_of_specs
from offcoder.codecs.estimating import DEFAULT_CONVERSION
from offcoder.codecs.resolving import DEFAULT_MODEL, resolve
from offcoder.codecs.symbols import SymbolCodec
from offcoder.coder.given import as_source
from offcoder.coder.interval import ENCODE, MEASURE
from offcoder.coder.sources import MAX_ALPHABET, Source
from offcoder.coder.stream import Stream
from offcoder.errors import SettingsError, UncodableError
from offcoder.models.base import DEFAULT_ESTIMATOR
from offcoder.models.order.model import Order
from offcoder.models.order.predictor import OrderPredictor
from offcoder.models.order.source import OrderSource
from offcoder.registry import name_of
from offcoder.spec import Named, whole_number
from offcoder.tables.columns import measurement_table
from offcoder.tables.results import Record
from offcoder.tables.table import Table
from offcoder.tables.units import table_in
from offcoder.trained.scores import perplexity


@dataclass(frozen=True)
class Measurement(Record):
    """Lengths in bits. None stands for what is undefined or out of reach."""

    model: str | None
    estimator: str | None
    conversion: str | None
    symbols: int
    offline_bits: float | None
    online_bits: float | None
    coded_bits: int | None
    regret_bits: float | None
    ideal_regret_bits: float | None
    bound_bits: float | None
    bits_per_symbol: float | None
    bits_per_byte: float | None
    alphabet_size: int
    side_bits: int
    """What the alphabet stores beside the symbols. It counts in `bits_per_byte` alone."""
    perplexity: float | None = None
    unseen_symbols: int | None = None
    """After training: the occurrences of symbols that the training text lacks."""
    perplexity_seen: float | None = None
    """After training: over the other symbols."""
    alphabet: str | None = field(default=None, compare=False)
    train: str | None = field(default=None, compare=False)
    file: str | None = field(default=None, compare=False)
    """These three are names that `compare` gives, where it knows them."""

    @classmethod
    def table_of(cls, records: Sequence[Self], unit: str) -> Table:
        rows = [{"file": record.file} | asdict(record) for record in records]
        return table_in(measurement_table(rows), unit)


def convert(
    estimator: Named = DEFAULT_ESTIMATOR,
    conversion: str = DEFAULT_CONVERSION,
    alphabet_size: int = 256,
    *,
    model: Named = DEFAULT_MODEL,
) -> OrderPredictor:
    """An online predictor: an object with `probabilities()` and `update(symbol)`."""
    codec = resolve(None, model, estimator, conversion)
    if not (isinstance(codec, SymbolCodec) and isinstance(codec.model, Order)):
        raise SettingsError(f"{codec.name} gives no rows of probabilities; use order:k=K")
    d = whole_number("alphabet_size", alphabet_size, 1, MAX_ALPHABET)
    return OrderPredictor(codec.conversion(d), codec.model.k)


def measure(
    symbols: Any,
    estimator: Any = None,
    conversion: str | None = None,
    alphabet_size: int | None = None,
    *,
    model: Named | None = None,
    alphabet: str | None = None,
    train: Any = None,
    frozen: bool = False,
    encoding: str | None = None,
) -> Measurement:
    """Code `symbols` as one string, and report the lengths.

    `symbols` are bytes, integers, or any other hashable tokens. With `alphabet`, they are bytes to
    be read in that alphabet. `estimator` is a spec or a decorated function, or a predictor or rows
    as `encode` takes them. The model learns from `train` first, and with `frozen` nothing after.
    """
    given = _given_source(estimator, conversion, model, alphabet_size, frozen)
    text = _reading(given, alphabet, alphabet_size, encoding).text(symbols, train, frozen)
    if given is None:
        return measure_text(text, model or DEFAULT_MODEL, estimator, conversion)
    return measured(trial_of_source(text, given, Stream(ENCODE)))


def costs(
    symbols: Any,
    estimator: Any = None,
    conversion: str | None = None,
    alphabet_size: int | None = None,
    *,
    model: Named | None = None,
    alphabet: str | None = None,
    train: Any = None,
    frozen: bool = False,
    encoding: str | None = None,
) -> np.ndarray:
    """The ideal bits of each symbol. They sum to the `online_bits` that `measure` gives.

    What a model codes ahead of the symbols is shared evenly among them. The last one also pays for
    a `</s>` that stands for nothing in the text.
    """
    given = _given_source(estimator, conversion, model, alphabet_size, frozen)
    reading = _reading(given, alphabet, alphabet_size, encoding)
    text = TextReader(reading, train, frozen).without_size(symbols)
    if given is None:
        return costs_of_text(text, model or DEFAULT_MODEL, estimator, conversion)
    return trial_of_source(text, given, Stream(MEASURE)).costs()


def _reading(
    given: Source | None, alphabet: str | None, size: int | None, encoding: str | None
) -> Reading:
    return Reading(alphabet, given.alphabet_size if given and not alphabet else size, encoding)


def _given_source(
    estimator: Any, conversion: str | None, model: Named | None, size: int | None, frozen: bool
) -> Source | None:
    if estimator is None or isinstance(estimator, str) or name_of("estimator", estimator):
        return None
    if isinstance(estimator, type) or (
        callable(estimator) and not hasattr(estimator, "probabilities")
    ):
        return None  # `resolve` says that it is not registered
    source = as_source(estimator)
    if conversion or model or frozen or size not in (None, source.alphabet_size):
        raise SettingsError(
            "a predictor or rows take no conversion, model, frozen or other alphabet_size"
        )
    return source


def measure_text(
    text: Text, model: Named, estimator: Named | None, conversion: str | None
) -> Measurement:
    return measured(trial_of_specs(text, model, estimator, conversion, Stream(ENCODE)))


def costs_of_text(
    text: Text, model: Named, estimator: Named | None, conversion: str | None
) -> np.ndarray:
    return trial_of_specs(text, model, estimator, conversion, Stream(MEASURE)).costs_in_text()


def measured(trial: Trial) -> Measurement:
    """Run the trial. Only an `order` model that has seen nothing yet has an offline length."""
    source, stream, text = trial.source, trial.stream, trial.text
    symbols, size, side = text.symbols, text.size, 8 * text.side_bytes
    fresh = None
    if isinstance(source, OrderSource) and not source.steps and text.train is None:
        fresh = source
    coded = online = unseen = perplexity_seen = None
    try:
        if text.train is None:
            online = trial.ideal_bits()
        else:
            each, is_seen = trial.costs(), np.isin(symbols, text.train, kind="table")
            online, unseen = float(each.sum()), int((~is_seen).sum())
            perplexity_seen = perplexity(each[is_seen].sum(), len(symbols) - unseen)
        coded = stream.coded_bits
    except UncodableError:
        if not fresh:
            raise
        fresh.count_only(symbols[fresh.steps :])  # the offline length needs only the counts
    offline = offline_bits(fresh, symbols, online) if fresh else None
    if fresh and coded is None and offline is not None:
        online = product_of_ratios_bits(fresh, offline)
    paid = online if text.frozen else coded
    return Measurement(
        *trial.names,
        symbols=len(symbols),
        offline_bits=offline,
        online_bits=online,
        coded_bits=coded,
        regret_bits=_difference(coded, offline),
        ideal_regret_bits=_difference(online, offline),
        bound_bits=bound_bits(fresh) if fresh else None,
        bits_per_symbol=coded / len(symbols) if coded is not None and len(symbols) else None,
        bits_per_byte=(paid + side) / size if paid is not None and size else None,
        alphabet_size=source.alphabet_size,
        side_bits=round(side),
        perplexity=perplexity(online, len(symbols)),
        unseen_symbols=unseen,
        perplexity_seen=perplexity_seen,
    )


def _difference(length: float | None, offline: float | None) -> float | None:
    if length is None or offline is None or isnan(length - offline):  # both can be infinite
        return None
    return length - offline
