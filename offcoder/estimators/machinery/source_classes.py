"""Finite classes of i.i.d. sources with prior weights, as used by `bayes` and `map`."""

import re
from collections.abc import Sequence
from math import fsum, inf
from typing import Any, NamedTuple

import numpy as np

from offcoder.errors import SettingsError
from offcoder.registry import Registry
from offcoder.spec import Spec, whole_number

MOST_PROBABILITIES = 1 << 14
SUM_TOLERANCE = 1e-6


class SourceClass(NamedTuple):
    sources: np.ndarray
    """A row of probabilities for each source. Ties between sources go to the earlier."""
    weights: np.ndarray


def _bernoulli(weights: dict[float, float]) -> SourceClass:
    thetas = sorted(weights)
    return _scaled([[1 - theta, theta] for theta in thetas], [weights[theta] for theta in thetas])


def _scaled(sources: list[list[float]], weights: list[float]) -> SourceClass:
    rows = [np.array(source) / fsum(source) for source in sources]
    return SourceClass(np.array(rows), np.array(weights) / fsum(weights))


def dyadic(depth: int = 5) -> SourceClass:
    """θ = 0 and 1 with weight 1/4, and each θ of exactly j binary digits with weight 4^-j."""
    weights = {0.0: 1 / 4, 1.0: 1 / 4}
    for digits in range(1, whole_number("depth", depth, 0, 12) + 1):
        weights |= {odd / 2**digits: 1 / 4**digits for odd in range(1, 2**digits, 2)}
    return _bernoulli(weights)


def crowded(size: int = 4) -> SourceClass:
    """θ = ½ and ever closer to it from above, with equal weights: MDL's bad case."""
    offsets = [1 / 2 ** (k + 1) for k in range(1, whole_number("size", size, 1, 50))]
    return _bernoulli({0.5 + offset: 1.0 for offset in [0.0, *offsets]})


def given(sources: str, weights: str = "") -> SourceClass:
    """Any class: `sources=0.9|0.1;0.5|0.5,weights=1|3`."""
    try:
        rows = [[float(p) for p in source.split("|")] for source in str(sources).split(";")]
        priors = [float(w) for w in str(weights).split("|")] if weights != "" else [1.0] * len(rows)
    except ValueError as error:
        raise SettingsError(f"sources and weights must be numbers: {error}") from error
    if len(rows) * len(rows[0]) > MOST_PROBABILITIES:
        raise SettingsError(f"a class may hold at most {MOST_PROBABILITIES:,} probabilities")
    for i, row in enumerate(rows):
        valid = len(row) == len(rows[0]) and all(0 <= p <= 1 for p in row)
        if not valid or abs(fsum(row) - 1) > SUM_TOLERANCE:
            raise SettingsError(f"source {i} is not {len(rows[0])} probabilities that sum to 1")
    if len(priors) != len(rows) or not all(0 < w < inf for w in [*priors, sum(priors)]):
        raise SettingsError(f"{len(rows)} sources need {len(rows)} positive weights")
    return _scaled(rows, priors)


CLASSES: Registry[Any] = Registry("class", {"dyadic": dyadic, "crowded": crowded, "given": given})


def find_class(text: str) -> SourceClass:
    """`dyadic:depth=5`, which an estimator's spec writes as `class=dyadic,depth=5`."""
    name, *keys = re.split("[:,]", str(text).removeprefix("class="))
    spec = Spec.parse(f"{name}:{','.join(keys)}")
    build = CLASSES[spec.name]
    found: SourceClass = build(**spec.arguments(build))
    return found


def source_class(sources: Sequence[Any], weights: Sequence[float] | None = None) -> str:
    """The keys that describe a class to `bayes` or `map`, as in `f"bayes:{keys}"`.

    A source is a row of probabilities, or one number: the chance of 1 in a binary alphabet.
    """
    rows = [source if np.ndim(source) else [1 - source, source] for source in sources]
    keys = "class=given,sources=" + ";".join("|".join(str(float(p)) for p in row) for row in rows)
    if weights is not None:
        keys += ",weights=" + "|".join(str(float(w)) for w in weights)
    return keys
