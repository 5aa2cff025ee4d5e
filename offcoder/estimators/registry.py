"""Estimators by name."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, cast

from offcoder import plugins
from offcoder.coder.sources import MAX_ALPHABET
from offcoder.errors import UnknownNameError
from offcoder.estimators.bayes import Bayes, Map
from offcoder.estimators.dirichlet import Dirichlet, KrichevskyTrofimov, Laplace
from offcoder.estimators.fitted_discounts import FittedDiscounts
from offcoder.estimators.fitted_weights import FittedWeights
from offcoder.estimators.good_turing import FiniteGoodTuring, GoodTuring
from offcoder.estimators.kneser_ney import KneserNey
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.nml import Nml
from offcoder.estimators.pitman_yor import PitmanYor
from offcoder.estimators.ristad import Ristad
from offcoder.estimators.tuned_dirichlet import TunedDirichlet
from offcoder.estimators.uniform import Uniform
from offcoder.estimators.witten_bell import WittenBell
from offcoder.registry import Registry, spec_of
from offcoder.spec import Named, Spec, keys_of, whole_number

Build = Callable[[int, Spec], Estimator]


class Entry(NamedTuple):
    build: Build
    defaults: Callable[[Spec], dict[str, Any]]
    summary: str
    keys: tuple[str, ...]
    built_in: bool = False
    make: Any = None
    """The function that the user decorated."""


def _built_in(kind: type[Estimator]) -> Entry:
    def build(d: int, spec: Spec) -> Estimator:
        return kind(d, **spec.arguments(kind, 1))

    return Entry(build, kind.defaults, str(kind.__doc__), keys_of(kind, 1), True)


ESTIMATORS: Registry[Entry] = Registry(
    "estimator",
    {
        "uniform": _built_in(Uniform),
        "laplace": _built_in(Laplace),
        "kt": _built_in(KrichevskyTrofimov),
        "dirichlet": _built_in(Dirichlet),
        "good-turing": _built_in(GoodTuring),
        "good-turing-finite": _built_in(FiniteGoodTuring),
        "ristad": _built_in(Ristad),
        "nml": _built_in(Nml),
        "tuned-dirichlet": _built_in(TunedDirichlet),
        "bayes": _built_in(Bayes),
        "map": _built_in(Map),
        "pitman-yor": _built_in(PitmanYor),
        "witten-bell": _built_in(WittenBell),
        "kneser-ney": _built_in(KneserNey),
        "fitted-discounts": _built_in(FittedDiscounts),
        "fitted-weights": _built_in(FittedWeights),
    },
    replaceable=("pitman-yor", "witten-bell", "kneser-ney", "fitted-discounts", "fitted-weights"),
)


def find_entry(text: str, is_users: bool | None = None) -> Entry:
    """The user's comes first. An archive says with `is_users` which of the two it means."""
    name = Spec.parse(text).name
    if is_users is False and name in ESTIMATORS.built_in:
        return cast(Entry, ESTIMATORS.built_in[name])
    if is_users or (is_users is None and name not in ESTIMATORS):
        plugins.load_installed()
    if is_users and ESTIMATORS[name].built_in:
        raise UnknownNameError(ESTIMATORS.kind, name, [])
    return ESTIMATORS[name]


def find_estimator(named: Named, d: int) -> Estimator:
    estimator = unchecked_estimator(spec_of("estimator", named), d)
    estimator.check()
    return estimator


def unchecked_estimator(text: str, d: int, is_users: bool | None = None) -> Estimator:
    """For asking what it is and what it costs, where the alphabet is not known yet."""
    entry, d = find_entry(text, is_users), whole_number("alphabet_size", d, 1, MAX_ALPHABET)
    # An estimator remembers values, and a user's function may give others in the next call.
    return (_build_once if entry.built_in else _build)(entry, text, d)


def _build(entry: Entry, text: str, d: int) -> Estimator:
    spec = Spec.parse(text)
    estimator = entry.build(d, spec)
    estimator.spec, estimator.full_spec = str(spec), str(spec.with_defaults(entry.defaults(spec)))
    return estimator


_build_once = lru_cache(64)(_build)
