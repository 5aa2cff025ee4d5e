"""Which models, estimators and conversions go together."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from offcoder import plugins
from offcoder.codecs.base import Codec
from offcoder.codecs.estimating import DEFAULT_CONVERSION
from offcoder.codecs.resolving import DEFAULT_MODEL, resolve
from offcoder.conversions.registry import CONVERSIONS, suitable_conversions
from offcoder.errors import AlphabetError, EstimatorError, OffcoderError, SettingsError
from offcoder.estimators.registry import ESTIMATORS, find_entry, find_estimator
from offcoder.models.base import DEFAULT_ESTIMATOR
from offcoder.spec import Spec


class Combination(NamedTuple):
    model: str
    estimator: str
    conversion: str


class Workable(Combination):
    """With the keys that its conversion fills in, which can depend on the alphabet's size."""

    conversion_as_asked: str | None = None


class Refusal(NamedTuple):
    """A combination that was asked for and cannot work."""

    combination: Combination
    error: OffcoderError
    where: tuple[str, ...] = ()
    """The alphabet and the training text, if there are several."""

    def __str__(self) -> str:
        return f"{' '.join(filter(None, self.combination + self.where))} is left out: {self.error}"


def combinations(
    d: int,
    estimators: Sequence[str] = (),
    conversions: Sequence[str] = (),
    models: Sequence[str] = (),
) -> tuple[list[Combination], list[Refusal]]:
    """Every combination of those given. What is not given is filled in with all that suits.

    An unknown name is an error, and so is a choice of which nothing works.
    """
    return separated(attempts(d, None, estimators, conversions, models))


def attempts(
    d: int,
    alphabet: str | None,
    estimators: Sequence[str],
    conversions: Sequence[str],
    models: Sequence[str],
) -> list[Workable | Refusal]:
    """Those that work on `d` symbols of `alphabet`, and those that do not."""
    for estimator in estimators:
        find_entry(estimator)
    for conversion in conversions:
        CONVERSIONS.check(Spec.parse(conversion).name)
    found: list[Workable | Refusal] = []
    for model in models or [DEFAULT_MODEL]:
        codec = resolve(model=model)
        if error := _error_on_alphabet(model, alphabet, d):
            found.append(Refusal(Combination(codec.name, "", ""), error))
        elif not codec.takes_estimator:
            found.append(Workable(codec.name, "", ""))
        elif estimators or not codec.has_offline_length:
            for estimator in estimators or [""]:
                found += _conversions_of(codec, estimator, conversions, d)
        else:
            for wanted in [[conversion] for conversion in conversions] or [[]]:
                found += _estimators_that_suit(codec, wanted, d)
    return list(dict.fromkeys(found))


def _error_on_alphabet(model: str, alphabet: str | None, d: int) -> AlphabetError | None:
    try:
        if alphabet is not None:
            resolve(model=model, alphabet=alphabet).check_alphabet(d)
    except SettingsError as error:
        return AlphabetError(*error.args)
    return None


def separated(outcomes: list[Any]) -> tuple[list[Any], list[Refusal]]:
    """Those that work, and the refusals. If none works, that is an error."""
    refusals = [outcome for outcome in outcomes if isinstance(outcome, Refusal)]
    if len(refusals) == len(outcomes):
        raise refusals[0].error
    return [outcome for outcome in outcomes if not isinstance(outcome, Refusal)], refusals


def _estimators_that_suit(
    model: Codec, conversions: Sequence[str], d: int
) -> list[Workable | Refusal]:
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
) -> Iterator[Workable | Refusal]:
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
            found = Workable(*names)
            found.conversion_as_asked = str(Spec.parse(conversion))
            yield found
