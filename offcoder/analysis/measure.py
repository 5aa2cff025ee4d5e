"""Code lengths and regret of one string."""

from dataclasses import dataclass
from math import isnan
from typing import Any

from offcoder.archive.alphabets import Split, find_alphabet
from offcoder.archive.writing import byte_view
from offcoder.coder.coding import check_row_count
from offcoder.coder.interval import ENCODE
from offcoder.coder.sources import MAX_ALPHABET, Fixed, Source, as_source, as_symbols, drive
from offcoder.coder.stream import Stream
from offcoder.conversions.registry import DEFAULT_CONVERSION
from offcoder.errors import SettingsError, UncodableError
from offcoder.estimators.registry import DEFAULT_ESTIMATOR
from offcoder.kernels.exact import LN2
from offcoder.models.base import DEFAULT_MEMORY_LIMIT
from offcoder.models.order import Order, OrderPredictor
from offcoder.models.registry import DEFAULT_MODEL, find_model
from offcoder.spec import whole_number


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
    return OrderPredictor(order.convert(estimator, conversion, d), order.k)


def as_split(symbols: Any, alphabet_size: int | None, alphabet: str | None) -> Split:
    if alphabet is None:
        size = 256 if alphabet_size is None else alphabet_size
        d = whole_number("alphabet_size", size, 1, MAX_ALPHABET)
        return Split(as_symbols(symbols, d), d)
    if alphabet_size is not None:
        raise SettingsError("give an alphabet or an alphabet_size, not both")
    return find_alphabet(alphabet).split(bytes(byte_view(symbols)))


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
    is_bytes = alphabet is not None or isinstance(symbols, bytes | bytearray | memoryview)
    size = len(byte_view(symbols)) if is_bytes else None
    if estimator is None or isinstance(estimator, str):
        split = as_split(symbols, alphabet_size, alphabet)
        return measure_split(split, size, model or DEFAULT_MODEL, estimator, conversion)
    if callable(estimator) and not hasattr(estimator, "probabilities"):
        raise SettingsError("give the name under which @offcoder.estimator registered the function")
    source = as_source(estimator)
    if conversion or model or alphabet_size not in (None, source.alphabet_size):
        raise SettingsError("a predictor or rows take no conversion, model or other alphabet_size")
    split = as_split(symbols, None if alphabet else source.alphabet_size, alphabet)
    check_row_count(source, len(as_symbols(split.symbols, source.alphabet_size)))
    names: tuple[str | None, ...] = (None, None, None)
    if isinstance(source, OrderPredictor):
        names = f"order:k={source.k}", source.conversion.estimator.spec, source.conversion.spec
    return _run(source, Stream(ENCODE), split, size, names)


def measure_split(
    split: Split, size: int | None, model: str, estimator: str | None, conversion: str | None
) -> Measurement:
    chosen, stream = find_model(model), Stream(ENCODE)
    converted = chosen.convert(
        estimator or chosen.default_estimator, conversion or DEFAULT_CONVERSION, split.d
    )
    source = chosen.start(converted, split.d, stream, split.symbols, DEFAULT_MEMORY_LIMIT)
    return _run(
        source, stream, split, size, (chosen.spec, converted.estimator.spec, converted.spec)
    )


def _run(
    source: Source, stream: Stream, split: Split, size: int | None, names: tuple[str | None, ...]
) -> Measurement:
    symbols = split.symbols
    fresh = source if isinstance(source, OrderPredictor) and not source.steps else None
    online: float | None
    try:
        drive(source, stream, symbols)
        coded: int | None = len(stream.bits())
        online = source.ideal_bits(symbols) if isinstance(source, Fixed) else stream.ideal_bits
    except UncodableError:
        if not fresh:
            raise
        fresh.count_only(symbols[fresh.steps :])
        coded = online = None
    offline = fresh.offline_bits(symbols) if fresh else None
    if fresh and coded is None and offline is not None:
        # The ratios of a context multiply to q(x) / q(empty).
        estimator = fresh.conversion.estimator
        empty = estimator.string_score(()) + (estimator.log_scale(0) or 0.0)
        online = offline + sum(fresh.context_lengths().values()) * empty / LN2
    side = 8 * len(split.side)
    return Measurement(
        names[0],
        names[1],
        names[2],
        symbols=len(symbols),
        offline_bits=offline,
        online_bits=online,
        coded_bits=coded,
        regret_bits=_difference(coded, offline),
        ideal_regret_bits=_difference(online, offline),
        bound_bits=fresh.bound_bits() if fresh else None,
        bits_per_symbol=coded / len(symbols) if coded is not None and len(symbols) else None,
        bits_per_byte=(coded + side) / size if coded is not None and size else None,
        alphabet_size=source.alphabet_size,
        side_bits=side,
    )


def _difference(length: float | None, offline: float | None) -> float | None:
    return (
        None if length is None or offline is None or isnan(length - offline) else length - offline
    )
