"""The offline length of what an `order` model has coded, and the bound on its regret."""

from collections import defaultdict
from collections.abc import Iterator
from math import fsum, inf

import numpy as np

from offcoder.kernels.exact import LN2
from offcoder.models.common import tally as counting
from offcoder.models.order.source import OrderSource
from offcoder.system import progress


def context_lengths(source: OrderSource) -> dict[int, int]:
    """How many contexts have seen each number of symbols."""
    seen = source.tally.heads["n"][: source.tally.usage.contexts]
    lengths, numbers = np.unique(seen[seen > 0], return_counts=True)
    return dict(zip(lengths.tolist(), numbers.tolist(), strict=True))


def contexts_along(symbols: np.ndarray, k: int, line_end: int | None) -> Iterator[tuple[int, int]]:
    """Each symbol, after the number of its context."""
    numbers: dict[tuple[int, ...], int] = {}
    context = start = (line_end or 0,) * k
    for symbol in map(int, symbols.tolist()):
        yield numbers.setdefault(context, len(numbers)), symbol
        context = start if symbol == line_end else (*context, symbol)[1:]


def offline_bits(source: OrderSource, past: np.ndarray, online: float | None) -> float | None:
    """The sum of -log2 q over the contexts, after coding exactly `past` in `online` bits."""
    estimator, terms = source.conversion.estimator, []
    if estimator.is_sequential and source.conversion.predicts_as_n1:
        return online
    for n, contexts in context_lengths(source).items():
        if (scale := estimator.log_scale(n)) is None:
            return None
        terms.append(contexts * scale)
    if estimator.structure.merged:
        for part in progress.slices("scoring", int(source.tally.usage.contexts), 1 << 16):
            terms.append(estimator.scores(counting.profiles(source.tally, part)).sum())
    else:
        strings = defaultdict(list)
        for context, symbol in contexts_along(past, source.k, source.line_end):
            strings[context].append(symbol)
        terms.extend(estimator.string_score(tuple(string)) for string in strings.values())
    return inf if -inf in terms else 0.0 - fsum(terms) / LN2


def product_of_ratios_bits(source: OrderSource, offline: float) -> float:
    """The online length under `rat`: the ratios of a context multiply to q(x) / q(empty)."""
    estimator = source.conversion.estimator
    empty = estimator.string_score(()) + (estimator.log_scale(0) or 0.0)
    return offline + sum(context_lengths(source).values()) * empty / LN2


def bound_bits(source: OrderSource) -> float | None:
    """The sum over the contexts of the conversion's bound."""
    total = 0.0
    for n, contexts in context_lengths(source).items():
        if (bound := source.conversion.bound(n)) is None:
            return None
        total += contexts * bound
    return total
