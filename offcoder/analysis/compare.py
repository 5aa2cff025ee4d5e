"""Many estimators, conversions and models on one string."""

import contextlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from math import inf
from typing import Any, NamedTuple

from offcoder.analysis.measure import Measurement, measure_split
from offcoder.archive.alphabets import Split, find_alphabet
from offcoder.archive.pipeline import Pipeline
from offcoder.archive.writing import byte_view
from offcoder.conversions.registry import DEFAULT_CONVERSION, suitable_conversions
from offcoder.errors import LimitError, SettingsError
from offcoder.estimators import plugins
from offcoder.estimators.registry import ESTIMATORS, find_estimator
from offcoder.models.base import Model
from offcoder.models.order import Order
from offcoder.models.registry import DEFAULT_MODEL, find_model


class Combination(NamedTuple):
    model: str
    estimator: str
    conversion: str


def combinations(
    d: int,
    estimators: Sequence[str] = (),
    conversions: Sequence[str] = (),
    models: Sequence[str] = (),
) -> list[Combination]:
    """Every combination of those given. What is not given is filled in with all that suits."""
    plugins.load_installed()
    found: list[Combination] = []
    for model in map(find_model, models or [DEFAULT_MODEL]):
        if estimators or not isinstance(model, Order):
            for estimator in estimators or [model.default_estimator]:
                found += _conversions_of(model, estimator, conversions, d)
            continue
        for wanted in [[conversion] for conversion in conversions] or [[]]:
            before = len(found)
            # Without its alpha, dirichlet is kt.
            for estimator in (name for name in ESTIMATORS if name != "dirichlet"):
                with contextlib.suppress(SettingsError, LimitError):
                    found += _conversions_of(model, estimator, wanted, d)
            if len(found) == before:  # none suits: let the default say why
                found += _conversions_of(model, model.default_estimator, wanted, d)
    return list(dict.fromkeys(found))


def _conversions_of(
    model: Model, estimator: str, conversions: Sequence[str], d: int
) -> Iterator[Combination]:
    if not conversions and isinstance(model, Order):
        conversions = suitable_conversions(find_estimator(estimator, d))
    for conversion in conversions or [DEFAULT_CONVERSION]:
        converted = model.convert(estimator, conversion, d)
        yield Combination(model.spec, converted.estimator.spec, converted.spec)


def compare(
    data: Any,
    estimators: Sequence[str] = (),
    conversions: Sequence[str] = (),
    models: Sequence[str] = (),
    alphabet: str = "bytes",
    *,
    threads: int | None = None,
    executor: Executor | None = None,
) -> list[Measurement]:
    """Measure the bytes of `data` under each combination. The shortest code comes first."""
    view = byte_view(data)
    split = find_alphabet(alphabet).split(bytes(view))
    lists = (
        [specs] if isinstance(specs, str) else specs for specs in (estimators, conversions, models)
    )
    return compare_split(
        split, len(view), combinations(split.d, *lists), Pipeline(threads, executor)
    )


def compare_split(
    split: Split, size: int, chosen: Sequence[Combination], pipeline: Pipeline[Measurement]
) -> list[Measurement]:
    results = []
    with contextlib.closing(pipeline):
        for combination in chosen:
            memory = find_model(combination.model).memory(len(split.symbols)) + 2 * size
            while not pipeline.has_room(memory):
                results.append(pipeline.collect())
            pipeline.submit(measure_split, split, size, *combination, size=size, memory=memory)
        while pipeline:
            results.append(pipeline.collect())
    return sorted(results, key=lambda row: inf if row.coded_bits is None else row.coded_bits)
