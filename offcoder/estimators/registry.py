"""Estimators by name."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from offcoder.coder.sources import MAX_ALPHABET
from offcoder.estimators import plugins
from offcoder.estimators.base import Estimator
from offcoder.estimators.bayes import Bayes, Map
from offcoder.estimators.dirichlet import Dirichlet, KrichevskyTrofimov, Laplace
from offcoder.estimators.good_turing import FiniteGoodTuring, GoodTuring
from offcoder.estimators.nml import Nml
from offcoder.estimators.ristad import Ristad
from offcoder.estimators.tuned_dirichlet import TunedDirichlet
from offcoder.estimators.uniform import Uniform
from offcoder.spec import Registry, Spec, keys_of, whole_number

DEFAULT_ESTIMATOR = "kt"


class Entry(NamedTuple):
    build: Callable[[int, Spec], Estimator]
    summary: str
    keys: tuple[str, ...]
    built_in: bool = False


def _built_in(kind: type[Estimator]) -> Entry:
    def build(d: int, spec: Spec) -> Estimator:
        return kind(d, **spec.arguments(kind, 1))

    return Entry(build, str(kind.__doc__), keys_of(kind, 1), True)


ESTIMATORS = Registry(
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
    },
)


def find_entry(text: str) -> Entry:
    name = Spec.parse(text).name
    if name not in ESTIMATORS:
        plugins.load_installed()
    return ESTIMATORS[name]


def find_estimator(text: str, d: int) -> Estimator:
    return _build(find_entry(text), text, whole_number("alphabet_size", d, 1, MAX_ALPHABET))


@lru_cache(16)
def _build(entry: Entry, text: str, d: int) -> Estimator:
    spec = Spec.parse(text)
    estimator = entry.build(d, spec)
    estimator.spec = str(spec)
    return estimator
