"""The decorators with which users define estimators."""

import inspect
from collections.abc import Callable, Iterable
from itertools import product
from typing import Any, TypeVar

from offcoder.errors import SettingsError
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.registry import ESTIMATORS, Build, Entry
from offcoder.estimators.user.base import Definition
from offcoder.estimators.user.family import Family
from offcoder.estimators.user.of_counts import OfCounts
from offcoder.estimators.user.of_string import OfString
from offcoder.spec import Spec, choice, defaults_of, keys_of

Function = TypeVar("Function", bound=Callable[..., Any])


def _register(
    name: str, build: Build, function: Any, skip: int, fitted: Iterable[str] = ()
) -> None:
    summary = (inspect.getdoc(function) or "The user's").splitlines()[0].rstrip(".")
    chosen_by_fit = {key.rstrip("_").lower() for key in fitted}
    defaults = {
        k: v for k, v in defaults_of(function, skip).items() if k.lower() not in chosen_by_fit
    }
    ESTIMATORS.define(name, Entry(build, lambda _: defaults, summary, keys_of(function, skip)))


def estimator(
    name: str,
    of: str = "counts",
    *,
    label_invariant: bool = False,
    ratio: Callable[..., Any] | None = None,
    score: bool = False,
) -> Callable[[Function], Function]:
    """Register a function that returns the natural log of q_n(x) as the estimator `name`.

    It is called as `(counts, **params)` with an integer array, or with `of="string"` as
    `(string, alphabet_size, **params)` with a tuple.

    label_invariant: it ignores which symbol has which count. This allows far longer horizons.
    ratio: takes the same arguments, and returns weights in proportion to q(xa) for every a.
    score: it needs dividing by its sum over all strings of the same length.
    """
    if callable(name):
        raise SettingsError('the decorator needs a name: @offcoder.estimator("my-estimator")')
    of_counts = choice("value of 'of'", of, ("counts", "string")) == "counts"

    def register(function: Function) -> Function:
        definition = Definition(function, label_invariant, ratio, score)

        def build(d: int, spec: Spec) -> Estimator:
            params = spec.arguments(function, 1 if of_counts else 2)
            return (OfCounts if of_counts else OfString)(d, spec.name, definition, params)

        _register(name, build, function, 1 if of_counts else 2)
        return function

    return register


def family(name: str, **grid: Iterable[Any]) -> Callable[[Function], Function]:
    """Register `make(alphabet_size, **keys)`, which returns a predictor, as a fitted estimator.

    q_n(x) is the best probability over every combination of the values in `grid`, divided by the
    number of combinations. Ties go to the earlier. A key given in a spec is fixed, not fitted.
    """
    values = {key: list(options) for key, options in grid.items()}
    if not all(values.values()):
        raise SettingsError(f"each parameter of the family {name!r} needs at least one value")

    def register(make: Function) -> Function:
        def build(d: int, spec: Spec) -> Estimator:
            firsts = {key: options[0] for key, options in values.items()}
            fixed = Spec(spec.name, firsts | spec.params).arguments(make, 1)
            given = {key.lower() for key in spec.params}
            free = {key: options for key, options in values.items() if key.lower() not in given}
            members = [fixed | dict(zip(free, row, strict=True)) for row in product(*free.values())]
            return Family(d, spec.name, make, members)

        _register(name, build, make, 1, values)
        return make

    return register
