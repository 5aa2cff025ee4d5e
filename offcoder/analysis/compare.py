"""Many estimators, conversions and models on one string."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple

from offcoder import plugins
from offcoder.analysis.measure import Measurement, measure_text
from offcoder.analysis.text import Reading, Text, is_bytes, refuse
from offcoder.codecs.base import Codec
from offcoder.codecs.estimating import DEFAULT_CONVERSION
from offcoder.codecs.resolving import DEFAULT_MODEL, resolve
from offcoder.conversions.registry import CONVERSIONS, suitable_conversions
from offcoder.errors import EstimatorError, OffcoderError
from offcoder.estimators.registry import ESTIMATORS, find_entry, find_estimator
from offcoder.models.base import DEFAULT_ESTIMATOR
from offcoder.spec import Spec
from offcoder.system import progress
from offcoder.system.parallel import Job, Pipeline

if TYPE_CHECKING:
    from concurrent.futures import Executor


class Combination(NamedTuple):
    model: str
    estimator: str
    conversion: str


class Refusal(NamedTuple):
    """A combination that was asked for and cannot work."""

    combination: Combination
    error: OffcoderError

    def __str__(self) -> str:
        return f"{' '.join(filter(None, self.combination))} is left out: {self.error}"


def combinations(
    d: int,
    estimators: Sequence[str] = (),
    conversions: Sequence[str] = (),
    models: Sequence[str] = (),
) -> tuple[list[Combination], list[Refusal]]:
    """Every combination of those given. What is not given is filled in with all that suits.

    An unknown name is an error, and so is a choice of which nothing works.
    """
    for estimator in estimators:
        find_entry(estimator)
    for conversion in conversions:
        CONVERSIONS.check(Spec.parse(conversion).name)
    found: list[Combination | Refusal] = []
    for model in models or [DEFAULT_MODEL]:
        codec = resolve(model=model)
        if not codec.takes_estimator:
            found.append(Combination(codec.name, "", ""))
        elif estimators or not codec.has_offline_length:
            for estimator in estimators or [""]:
                found += _conversions_of(codec, estimator, conversions, d)
        else:
            for wanted in [[conversion] for conversion in conversions] or [[]]:
                found += _estimators_that_suit(codec, wanted, d)
    return _separated(list(dict.fromkeys(found)))


def _separated(outcomes: list[Any]) -> tuple[list[Any], list[Refusal]]:
    refusals = [outcome for outcome in outcomes if isinstance(outcome, Refusal)]
    if len(refusals) == len(outcomes):
        raise refusals[0].error
    return [outcome for outcome in outcomes if not isinstance(outcome, Refusal)], refusals


def _estimators_that_suit(
    model: Codec, conversions: Sequence[str], d: int
) -> list[Combination | Refusal]:
    plugins.load_installed()
    names = [name for name in ESTIMATORS if name != "dirichlet"]  # without its alpha, that is kt
    tried = [found for name in names for found in _conversions_of(model, name, conversions, d)]
    suited = [
        found
        for found in tried
        if isinstance(found, Combination) or isinstance(found.error, EstimatorError)
    ]
    # Where none suits, the default says why.
    return suited or list(_conversions_of(model, "", conversions, d))


def _conversions_of(
    model: Codec, estimator: str, conversions: Sequence[str], d: int
) -> Iterator[Combination | Refusal]:
    if not conversions and model.has_offline_length:
        try:
            conversions = suitable_conversions(find_estimator(estimator or DEFAULT_ESTIMATOR, d))
        except OffcoderError as error:
            yield Refusal(Combination(model.name, estimator, ""), error)
            return
    for conversion in conversions or [DEFAULT_CONVERSION]:
        try:
            names: Any = resolve(None, model.name, estimator or None, conversion).names(d)
        except OffcoderError as error:
            yield Refusal(Combination(model.name, estimator, conversion), error)
        else:
            yield Combination(*names)


def compare(
    data: Any,
    estimators: Sequence[str] = (),
    conversions: Sequence[str] = (),
    models: Sequence[str] = (),
    alphabet: str = "bytes",
    *,
    alphabet_size: int | None = None,
    train: Any = None,
    frozen: bool = False,
    encoding: str | None = None,
    threads: int | None = None,
    executor: "Executor | None" = None,
) -> list[Measurement]:
    """Measure `data`, bytes or symbols, under each combination. The shortest code comes first.

    A combination that cannot work is left out with a warning, unless it is the only one.
    """
    is_listed = alphabet == "bytes" and not (is_bytes(data) or isinstance(data, str))
    text = Reading(None if is_listed else alphabet, alphabet_size, encoding, refuse).text(
        data, train, frozen
    )
    lists = (
        [specs] if isinstance(specs, str) else specs for specs in (estimators, conversions, models)
    )
    chosen, refusals = combinations(text.d, *lists)
    results, failures = compare_text(text, chosen, Pipeline(threads, executor))
    for refusal in refusals + failures:
        progress.log.warning("%s", refusal)
    return results


def _attempt(text: Text, combination: Combination) -> Measurement | Refusal:
    try:
        return measure_text(text, *combination)
    except OffcoderError as error:
        return Refusal(combination, error)


def compare_text(
    text: Text, chosen: Sequence[Combination], pipeline: Pipeline[Measurement | Refusal]
) -> tuple[list[Measurement], list[Refusal]]:
    def job(combination: Combination) -> Job:
        length = len(text.symbols) + (0 if text.train is None else len(text.train))
        codec, size = resolve(model=combination.model), text.size or 0
        needs = codec.memory(length) + 16 * length, codec.threads(0)
        return Job(_attempt, (text, combination), size, *needs, len(chosen) == 1, is_light=True)

    results, refusals = _separated(list(pipeline.run(map(job, chosen))))
    results.sort(key=lambda row: inf if row.coded_bits is None else row.coded_bits)
    return results, refusals
