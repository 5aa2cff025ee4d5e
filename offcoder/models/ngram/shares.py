"""What a context keeps for its symbols, under a discount rule or any converted estimator."""

from typing import NamedTuple, Protocol

import numpy as np

from offcoder.estimators.machinery.discounts import (
    FEATURES,
    LANES,
    TOTAL,
    DiscountRule,
    features_of,
)
from offcoder.kernels.jit import inline
from offcoder.kernels.vectors import Vector, convert, lane, load, store, total, with_lane
from offcoder.models.ngram.trie import Trie, sums_of


class Orders(NamedTuple):
    """What is known at one step, for the context of each order."""

    links: np.ndarray
    entries: np.ndarray
    """Of the symbol."""
    sums: np.ndarray
    coefficients: np.ndarray
    """A symbol's share is the dot product of these and its features."""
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
        coefficients=np.zeros(n * FEATURES),
        units=np.zeros(n),
        leftovers=np.zeros(n),
        chances=np.zeros(n + 1),
        places=np.zeros(n, np.int64),
    )


class Smoothing(Protocol):
    """How a context's counts become shares of probability, and a leftover for a shorter context."""

    def open_context(self, trie: Trie, orders: Orders, order: int, context: int) -> None:
        """Set the coefficients and the leftover of a context that is not empty."""

    def share_of(self, orders: Orders, order: int, symbol: int, count: int) -> float:
        """Of a symbol that the context has seen."""

    def adapt(self, orders: Orders, order: int, count: int, reach: float) -> None:
        """Learn from a symbol with this count. `reach` is d ln(its chance) / d(this order's)."""

    def counted(self, trie: Trie, order: int, context: int, symbol: int, before: int) -> None:
        """Notice that the context has counted `symbol`, which it had seen `before` times."""


@inline
def share_by(orders: Orders, order: int, features: Vector) -> float:
    return total(load(orders.coefficients, order * FEATURES, LANES) * convert(features, np.float64))


class Discounted(NamedTuple):
    rule: DiscountRule

    def open_context(self, trie: Trie, orders: Orders, order: int, context: int) -> None:
        sums = convert(sums_of(trie, context), np.float64)
        discounts = self.rule.discounts(order, sums)
        unit = 1.0 / (lane(sums, TOTAL) + lane(discounts, TOTAL))
        store(orders.sums, order * FEATURES, sums)
        store(orders.coefficients, order * FEATURES, with_lane(0.0 - discounts, TOTAL, 1.0) * unit)
        orders.leftovers[order] = total(discounts * with_lane(sums, TOTAL, 1.0)) * unit
        orders.units[order] = unit

    def share_of(self, orders: Orders, order: int, symbol: int, count: int) -> float:
        return share_by(orders, order, features_of(count))

    def adapt(self, orders: Orders, order: int, count: int, reach: float) -> None:
        sums, shorter = load(orders.sums, order * FEATURES, LANES), orders.chances[order]
        slopes = sums * shorter - convert(features_of(count), np.float64)
        slopes = with_lane(slopes, TOTAL, shorter - orders.chances[order + 1])
        self.rule.fit(order, sums, slopes * (reach * orders.units[order]))

    def counted(self, trie: Trie, order: int, context: int, symbol: int, before: int) -> None:
        self.rule.recount(order, before)
