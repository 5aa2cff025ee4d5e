"""Code lengths and regret of one string."""

from dataclasses import dataclass
from math import isnan
from typing import Any, NamedTuple

import numpy as np

from offcoder.alphabets.registry import find_alphabet
from offcoder.analysis import offline as hindsight
from offcoder.buffers import byte_view
from offcoder.coder.interval import ENCODE
from offcoder.coder.sources import (
    MAX_ALPHABET,
    Fixed,
    Source,
    as_source,
    as_symbols,
    check_row_count,
    drive,
)
from offcoder.coder.stream import Stream
from offcoder.errors import SettingsError, UncodableError
from offcoder.models.codec import DEFAULT_MEMORY_LIMIT
from offcoder.models.method import DEFAULT_CONVERSION, DEFAULT_ESTIMATOR, Method
from offcoder.models.order.model import Order
from offcoder.models.order.predictor import OrderPredictor
from offcoder.models.order.source import OrderSource
from offcoder.models.registry import DEFAULT_MODEL, find_model
from offcoder.models.side_text import SIDE_TEXT
from offcoder.spec import whole_number


class Text(NamedTuple):
    """Symbols to measure, with the size of the file that they came from, if there is one."""

    symbols: np.ndarray
    d: int
    size: int | None
    side_bytes: int = 0


@dataclass(frozen=True)
class Measurement:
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


def convert(
    estimator: str = DEFAULT_ESTIMATOR,
    conversion: str = DEFAULT_CONVERSION,
    alphabet_size: int = 256,
    *,
    model: str = DEFAULT_MODEL,
) -> OrderPredictor:
    """An online predictor: an object with `probabilities()` and `update(symbol)`."""
    order = find_model(model)
    if not isinstance(order, Order):
        raise SettingsError(f"{order.spec} gives no rows of probabilities; use order:k=K")
    d = whole_number("alphabet_size", alphabet_size, 1, MAX_ALPHABET)
    return OrderPredictor(order.convert(Method(estimator, conversion), d), order.k)


def as_text(symbols: Any, alphabet_size: int | None, alphabet: str | None) -> Text:
    if alphabet is None:
        d = whole_number(
            "alphabet_size", 256 if alphabet_size is None else alphabet_size, 1, MAX_ALPHABET
        )
        is_bytes = isinstance(symbols, bytes | bytearray | memoryview)
        return Text(as_symbols(symbols, d), d, len(byte_view(symbols)) if is_bytes else None)
    if alphabet_size is not None:
        raise SettingsError("give an alphabet or an alphabet_size, not both")
    data = symbols if isinstance(symbols, bytes) else bytes(byte_view(symbols))
    split = find_alphabet(alphabet).split(data)
    return Text(split.symbols, split.d, len(data), len(split.side(SIDE_TEXT)))


def measure(
    symbols: Any,
    estimator: Any = None,
    conversion: str | None = None,
    alphabet_size: int | None = None,
    *,
    model: str | None = None,
    alphabet: str | None = None,
) -> Measurement:
    """Code `symbols` as one string, and report the lengths.

    `estimator` is a spec, or a predictor or rows as `encode` takes them. With `alphabet`,
    `symbols` are bytes to be read in that alphabet.
    """
    if estimator is None or isinstance(estimator, str):
        text = as_text(symbols, alphabet_size, alphabet)
        return measure_text(text, model or DEFAULT_MODEL, estimator, conversion)
    if callable(estimator) and not hasattr(estimator, "probabilities"):
        raise SettingsError("give the name under which @offcoder.estimator registered the function")
    source = as_source(estimator)
    if conversion or model or alphabet_size not in (None, source.alphabet_size):
        raise SettingsError("a predictor or rows take no conversion, model or other alphabet_size")
    text = as_text(symbols, None if alphabet else source.alphabet_size, alphabet)
    check_row_count(source, len(as_symbols(text.symbols, source.alphabet_size)))
    names: tuple[str | None, ...] = (None, None, None)
    if isinstance(source, OrderSource):
        names = f"order:k={source.k}", source.conversion.estimator.spec, source.conversion.spec
    return _run(source, Stream(ENCODE), text, names)


def measure_text(
    text: Text, model: str, estimator: str | None, conversion: str | None
) -> Measurement:
    chosen, stream = find_model(model), Stream(ENCODE)
    method = Method(estimator or chosen.default_estimator, conversion or DEFAULT_CONVERSION)
    converted = chosen.convert(method, text.d)
    source = chosen.start(method, text.d, stream, text.symbols, DEFAULT_MEMORY_LIMIT)
    return _run(source, stream, text, (chosen.spec, converted.estimator.spec, converted.spec))


def _run(source: Source, stream: Stream, text: Text, names: tuple[str | None, ...]) -> Measurement:
    symbols, size = text.symbols, text.size
    fresh = source if isinstance(source, OrderSource) and not source.steps else None
    online: float | None
    try:
        drive(source, stream, symbols)
        coded: int | None = stream.coded_bits
        online = source.ideal_bits(symbols) if isinstance(source, Fixed) else stream.ideal_bits
    except UncodableError:
        if not fresh:
            raise
        fresh.count_only(symbols[fresh.steps :])
        coded = online = None
    offline = hindsight.offline_bits(fresh, symbols) if fresh else None
    if fresh and coded is None and offline is not None:
        online = hindsight.product_of_ratios_bits(fresh, offline)
    side = 8 * text.side_bytes
    return Measurement(
        model=names[0],
        estimator=names[1],
        conversion=names[2],
        symbols=len(symbols),
        offline_bits=offline,
        online_bits=online,
        coded_bits=coded,
        regret_bits=_difference(coded, offline),
        ideal_regret_bits=_difference(online, offline),
        bound_bits=hindsight.bound_bits(fresh) if fresh else None,
        bits_per_symbol=coded / len(symbols) if coded is not None and len(symbols) else None,
        bits_per_byte=(coded + side) / size if coded is not None and size else None,
        alphabet_size=source.alphabet_size,
        side_bits=side,
    )


def _difference(length: float | None, offline: float | None) -> float | None:
    return (
        None if length is None or offline is None or isnan(length - offline) else length - offline
    )
