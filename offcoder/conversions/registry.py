"""Conversions by name."""

from offcoder.conversions.base import Conversion
from offcoder.conversions.fitted import Fitted
from offcoder.conversions.hedge import Hedge
from offcoder.conversions.lim import Lim
from offcoder.conversions.mix import Mix
from offcoder.conversions.n1 import N1
from offcoder.conversions.rat import Rat
from offcoder.conversions.smooth import Smooth
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.registry import find_estimator
from offcoder.registry import Registry
from offcoder.spec import Named, Spec

SOME_LENGTH = 100
CONVERSIONS: Registry[type[Conversion]] = Registry(
    "conversion",
    {
        "rat": Rat,
        "n1": N1,
        "lim": Lim,
        "hedge": Hedge,
        "smooth": Smooth,
        "mix": Mix,
        "plugin": Fitted,
    },
)


def find_conversion(estimator: Named, conversion: str, d: int) -> Conversion:
    CONVERSIONS.check(Spec.parse(conversion).name)
    return converted(find_estimator(estimator, d), conversion)


def converted(estimator: Estimator, conversion: str) -> Conversion:
    spec = Spec.parse(conversion)
    kind = CONVERSIONS[spec.name]
    if estimator.needs_interpolation and kind is not N1:
        raise N1(estimator).impossible("scores no strings that could be converted", "n1")
    return kind(estimator, **spec.arguments(kind, 1))


def suitable_conversions(estimator: Estimator) -> list[str]:
    """The conversions that code any string and differ from each other."""
    if estimator.needs_interpolation or estimator.n1_bound(SOME_LENGTH) == 0:
        return ["n1"]
    closed = ["lim", "hedge"] if estimator.limit() else []
    closed += ["smooth"] if estimator.counts_partitions else []
    return ["n1", *closed, "mix", *(["plugin"] if estimator.fitted() else [])]
