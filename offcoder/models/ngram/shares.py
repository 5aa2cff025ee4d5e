"""What a context keeps for its symbols, under a discount rule or any converted estimator."""

from typing import Any, NamedTuple

import numpy as np

from offcoder.estimators.machinery import discounts as discounting
from offcoder.estimators.machinery.discounts import FEATURES, LANES, TOTAL, features_of
from offcoder.estimators.machinery.rule import Rule
from offcoder.kernels.jit import inline, method
from offcoder.kernels.vectors import Vector, convert, lane, load, store, total, with_lane
from offcoder.models.ngram.trie import Trie, sums_of

Sharing = Any


class Orders(NamedTuple):
    """What is known at one step, for the context of each order."""

    links: np.ndarray
    entries: np.ndarray
    """Of the symbol."""
    sums: np.ndarray
    worths: np.ndarray
    """The share that each feature is worth."""
    units: np.ndarray
    """The share that one count is worth."""
    leftovers: np.ndarray
    chances: np.ndarray
    """Of the symbol, before each order has had its say and after the last."""
    places: np.ndarray
    """Where the coder's descent stands."""


def new_orders(n: int) -> Orders:
    return Orders(
        links=np.zeros(n + 1, np.int64),
        entries=np.zeros(n, np.int64),
        sums=np.zeros(n * FEATURES),
        worths=np.zeros(n * FEATURES),
        units=np.zeros(n),
        leftovers=np.zeros(n),
        chances=np.zeros(n + 1),
        places=np.zeros(n, np.int64),
    )


@method
def open_context(sharing: Sharing, trie: Trie, orders: Orders, order: int, context: int) -> None:
    """Set the worths and the leftover of a context that is not empty."""
    raise NotImplementedError


@method
def share_of(sharing: Sharing, orders: Orders, order: int, symbol: int, count: int) -> float:
    """Of a symbol that the context has seen."""
    return worth_of(orders, order, features_of(count))


@method
def adapt(sharing: Sharing, orders: Orders, order: int, count: int, reach: float) -> None:
    """Learn from a symbol with this count. `reach` is d ln(its chance) / d(this order's chance)."""


@method
def counted(
    sharing: Sharing, trie: Trie, order: int, context: int, symbol: int, before: int
) -> None:
    """Notice that the context has counted `symbol`, which it had seen `before` times."""


@inline
def worth_of(orders: Orders, order: int, features: Vector) -> float:
    return total(load(orders.worths, order * FEATURES, LANES) * convert(features, np.float64))


class Discounted(NamedTuple):
    rule: Rule

    def open_context(self, trie: Trie, orders: Orders, order: int, context: int) -> None:
        sums = convert(sums_of(trie, context), np.float64)
        discounts = discounting.discounts(self.rule, order, sums)
        unit = 1.0 / (lane(sums, TOTAL) + lane(discounts, TOTAL))
        store(orders.sums, order * FEATURES, sums)
        store(orders.worths, order * FEATURES, with_lane(0.0 - discounts, TOTAL, 1.0) * unit)
        orders.leftovers[order] = total(discounts * with_lane(sums, TOTAL, 1.0)) * unit
        orders.units[order] = unit

    def adapt(self, orders: Orders, order: int, count: int, reach: float) -> None:
        sums, shorter = load(orders.sums, order * FEATURES, LANES), orders.chances[order]
        slopes = sums * shorter - convert(features_of(count), np.float64)
        slopes = with_lane(slopes, TOTAL, shorter - orders.chances[order + 1])
        discounting.fit(self.rule, order, sums, slopes * (reach * orders.units[order]))

    def counted(self, trie: Trie, order: int, context: int, symbol: int, before: int) -> None:
        discounting.recount(self.rule, order, before)
