"""What the archives of 1.0.0 left to defaults. Nothing here may ever change.

Later archives spell all of it, so the defaults and cost hints elsewhere are free to change.
"""

from typing import Any

from offcoder.estimators.bayes import OverClass
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.user.family import Family
from offcoder.estimators.user.of_counts import OfCounts
from offcoder.spec import Spec

ESTIMATOR_KEYS: dict[str, dict[str, Any]] = {
    "dirichlet": {"alpha": 0.5},
    "bayes": {"class": "dyadic"},
    "map": {"class": "dyadic"},
}
CLASS_KEYS = {"dyadic": {"depth": 5}, "crowded": {"size": 4}}
MIX_PRIOR = "dense"
MIX_WORK = 9_000_000
"""Over the estimator's effort, this is the edges of a `mix` without a horizon."""
HEDGED = {"uniform", "laplace", "kt", "dirichlet", "bayes"}
HEDGED |= {"good-turing", "good-turing-finite", "ristad", "nml"}
"""A `mix` without a tail has `hedge` for these estimators, and `n1` for the others."""


def _effort(estimator: Estimator) -> int:
    if isinstance(estimator, OverClass):
        return 1 + estimator.probabilities // 128
    if isinstance(estimator, OfCounts):
        return 64 + estimator.d // 16
    if isinstance(estimator, Family):
        return 1024 * estimator.size
    return 64 if estimator.python_code else 1


def full_estimator(text: str) -> str:
    spec = Spec.parse(text)
    if spec.name in ESTIMATOR_KEYS:
        spec = spec.with_defaults(ESTIMATOR_KEYS[spec.name])
        spec = spec.with_defaults(CLASS_KEYS.get(str(spec.get("class")).lower(), {}))
    return str(spec)


def full_conversion(text: str, estimator: Estimator) -> str:
    spec = Spec.parse(text)
    if spec.name != "mix":
        return text
    tail = "hedge" if Spec.parse(estimator.spec).name in HEDGED else "n1"
    defaults: dict[str, Any] = {"tail": tail, "prior": MIX_PRIOR}
    if spec.get("horizon") is None:
        defaults["edges"] = MIX_WORK // _effort(estimator)
    return str(spec.with_defaults(defaults))
