"""The decorators with which users define estimators."""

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
from offcoder.estimators.user.of_terms import OfTerms
from offcoder.plugins import summary_of
from offcoder.spec import Spec, choice, defaults_of, keys_of

Function = TypeVar("Function", bound=Callable[..., Any])
KINDS: dict[str, tuple[Callable[..., Estimator], int]] = {
    "counts": (OfCounts, 1),
    "counts-of-counts": (OfTerms, 2),
    "string": (OfString, 2),
}
"""With the number of arguments before the spec's keys."""


def _register(
    name: str, build: Build, function: Any, skip: int, fitted: Iterable[str] = ()
) -> None:
    summary = summary_of(function)
    chosen_by_fit = {key.rstrip("_").lower() for key in fitted}
    defaults = {
        k: v for k, v in defaults_of(function, skip).items() if k.lower() not in chosen_by_fit
    }
    keys = keys_of(function, skip)
    ESTIMATORS.define(name, Entry(build, lambda _: defaults, summary, keys, make=function))


def estimator(
    name: str,
    of: str = "counts",
    *,
    label_invariant: bool = False,
    ratio: Callable[..., Any] | None = None,
    score: bool = False,
    whole: Callable[..., Any] | None = None,
) -> Callable[[Function], Function]:
    """Register a function that returns the natural log of q_n(x) as the estimator `name`.

    It is called as `(counts, **params)` with an integer array, or with `of="string"` as
    `(string, alphabet_size, **params)` with a tuple. With `of="counts-of-counts"` it gives one
    term, as `(r, m, **params)` for the `m` symbols that occur `r` times; the log is the sum of
    those and of `whole(n, used, alphabet_size, **params)`.

    label_invariant: it ignores which symbol has which count. This allows far longer horizons.
    ratio: takes the same arguments, and returns weights in proportion to q(xa) for every a.
    score: it needs dividing by its sum over all strings of the same length.
    """
    if callable(name):
        raise SettingsError('the decorator needs a name: @offcoder.estimator("my-estimator")')
    kind, arguments = KINDS[choice("value of 'of'", of, KINDS)]
    if (ratio and kind is OfTerms) or (whole and kind is not OfTerms):
        raise SettingsError('of="counts-of-counts" takes whole, and the others take ratio')

    def register(function: Function) -> Function:
        definition = Definition(function, label_invariant, ratio, score, whole)

        def build(d: int, spec: Spec) -> Estimator:
            return kind(d, spec.name, definition, spec.arguments(function, arguments))

        _register(name, build, function, arguments)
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
