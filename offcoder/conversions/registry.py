"""Conversions by name."""

from offcoder.conversions.base import Conversion
from offcoder.conversions.hedge import Hedge
from offcoder.conversions.lim import Lim
from offcoder.conversions.mix import Mix
from offcoder.conversions.n1 import N1
from offcoder.conversions.plugin import Plugin
from offcoder.conversions.rat import Rat
from offcoder.estimators.base import Estimator
from offcoder.estimators.registry import find_estimator
from offcoder.spec import Registry, Spec

DEFAULT_CONVERSION = "n1"
CONVERSIONS: Registry[type[Conversion]] = Registry(
    "conversion", {"rat": Rat, "n1": N1, "lim": Lim, "hedge": Hedge, "mix": Mix, "plugin": Plugin}
)


def find_conversion(estimator: str, conversion: str, d: int) -> Conversion:
    spec = Spec.parse(conversion)
    kind = CONVERSIONS[spec.name]
    return kind(find_estimator(estimator, d), **spec.arguments(kind, 1))


def suitable_conversions(estimator: Estimator) -> list[str]:
    """The conversions that code any string and differ from each other."""
    if estimator.time_consistent:
        return ["n1"]
    closed = ["lim", "hedge"] if estimator.limit() else []
    return ["n1", *closed, "mix", *(["plugin"] if estimator.plugin() else [])]
