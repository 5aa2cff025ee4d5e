"""One symbol under interpolated contexts: open them, code it, then take its chance and count it.

What the shortest context leaves over goes to a *base*, such as the uniform distribution.
"""

from typing import NamedTuple, Protocol

import numpy as np

from offcoder.coder import interval, tolerance
from offcoder.coder.interval import MEASURE, Coder
from offcoder.estimators.machinery.discounts import FEATURES, LANES
from offcoder.kernels.jit import inline, outlined, uint64
from offcoder.kernels.vectors import load
from offcoder.models.ngram import trie as counts
from offcoder.models.ngram.shares import (
    Orders,
    Smoothing,
    share_by,
)
from offcoder.models.ngram.trie import (
    CHILD_SUMS,
    CHILDREN,
    COUNT,
    DIGIT_BITS,
    DIGITS,
    NODE,
    NOWHERE,
    SYMBOL,
    Trie,
    word,
)


class Base(Protocol):
    def mass_of(self, low_bits: int, bits: int) -> float:
        """The chance of the symbols whose lowest `bits` bits are `low_bits`."""


class Even(NamedTuple):
    d: int
    chance: float

    def mass_of(self, low_bits: int, bits: int) -> float:
        return (((self.d - 1 - low_bits) >> bits) + 1) * self.chance


class Counts(NamedTuple):
    trie: Trie
    smoothing: Smoothing
    orders: Orders
    d: int
    bits: int
    """Of a symbol, in whole digits."""
    masses: np.ndarray


@inline
def open_contexts(model: Counts, linked: int) -> int:
    """Open those of the first `linked` contexts that have seen something, and say how many."""
    for order in range(linked):
        context = word(model.trie, model.orders.links[order])
        if context == NOWHERE:
            return order
        model.smoothing.open_context(model.trie, model.orders, order, context)
    return linked


@inline
def _add_shares(model: Counts, order: int, known: int, shift: int, reach: float) -> None:
    """To each value of the next digit, what the context keeps for the symbols that end so."""
    trie, orders, masses = model.trie, model.orders, model.masses
    place = orders.places[order]
    if word(trie, place) == NODE:
        for digit in range(DIGITS):
            sums = load(trie.pool, place + CHILD_SUMS + FEATURES * digit, LANES)
            masses[digit] += reach * max(share_by(orders, order, sums), 0.0)
        return
    for entry in counts.entries(trie, place):
        symbol = word(trie, entry + SYMBOL)
        if (symbol & ((1 << shift) - 1)) == known:
            share = model.smoothing.share_of(orders, order, symbol, word(trie, entry + COUNT))
            masses[uint64((symbol >> shift) & (DIGITS - 1))] += reach * share


@inline
def _code_digit(coder: Coder, digit: int, masses: np.ndarray) -> int:
    total = interval.sum_of(masses, 0, len(masses))
    if total > interval.TINY:
        return tolerance.code_choice(coder, digit, masses, total)
    return interval.code_uniform(coder, digit, len(masses))


@outlined
def code_symbol(coder: Coder, model: Counts, base: Base, opened: int, symbol: int) -> int:
    """Code or decode it a digit at a time. This charges nothing: `chance_of` is exact."""
    trie, orders, masses = model.trie, model.orders, model.masses
    before, known = (coder.registers.bits, coder.registers.mass), 0
    for order in range(opened):
        orders.places[order] = word(trie, orders.links[order])
    for shift in range(0, model.bits, DIGIT_BITS):
        reach = 1.0
        for digit in range(DIGITS):
            masses[digit] = 0.0
        for order in range(opened - 1, -1, -1):
            _add_shares(model, order, known, shift, reach)
            reach *= orders.leftovers[order]
        for digit in range(DIGITS):
            masses[digit] += reach * base.mass_of(known | (digit << shift), shift + DIGIT_BITS)
        possible = min(((model.d - 1 - known) >> shift) + 1, DIGITS)
        digit = _code_digit(coder, (symbol >> shift) & (DIGITS - 1), masses[:possible])
        known |= digit << shift
        for order in range(opened):
            if word(trie, orders.places[order]) == NODE:
                orders.places[order] = word(trie, orders.places[order] + CHILDREN + digit)
    coder.registers.bits, coder.registers.mass = before
    return known


@inline
def chance_of(model: Counts, base: Base, linked: int, opened: int, symbol: int) -> float:
    """This also finds the symbol's entries."""
    trie, orders = model.trie, model.orders
    chance = orders.chances[0] = base.mass_of(symbol, model.bits)
    for order in range(linked):
        entry = orders.entries[order] = counts.find(trie, word(trie, orders.links[order]), symbol)
        if order < opened:
            chance *= orders.leftovers[order]
            if entry != NOWHERE:
                chance += model.smoothing.share_of(orders, order, symbol, word(trie, entry + COUNT))
            orders.chances[order + 1] = chance
    return chance


@inline
def learn_symbol(model: Counts, linked: int, opened: int, symbol: int) -> None:
    """After `chance_of`."""
    trie, orders = model.trie, model.orders
    reach = 1.0 / max(orders.chances[opened], interval.TINY)
    for order in range(opened - 1, -1, -1):
        model.smoothing.adapt(orders, order, word(trie, orders.entries[order] + COUNT), reach)
        reach *= orders.leftovers[order]
    _count_found(model, linked, symbol)


@inline
def only_count(model: Counts, linked: int, symbol: int) -> None:
    """In place of `step`, for an estimator that fits nothing."""
    for order in range(linked):
        context = word(model.trie, model.orders.links[order])
        model.orders.entries[order] = counts.find(model.trie, context, symbol)
    _count_found(model, linked, symbol)


@outlined
def _count_found(model: Counts, linked: int, symbol: int) -> None:
    """A context counts the symbol only if it was new to the longer one."""
    trie, orders = model.trie, model.orders
    # From the longest, since counting can move the bucket that holds the link of a longer one.
    for order in range(linked - 1, -1, -1):
        link, before = orders.links[order], word(trie, orders.entries[order] + COUNT)
        orders.entries[order] = counts.count(trie, link, symbol, orders.entries[order])
        model.smoothing.counted(trie, order, word(trie, link), symbol, before)
        if before:
            break


@inline
def step(
    coder: Coder, model: Counts, base: Base, linked: int, symbol: int, learns: bool
) -> tuple[int, float]:
    """Code or decode a symbol in the first `linked` contexts. Return it, and its chance."""
    opened = open_contexts(model, linked)
    if coder.registers.mode != MEASURE:
        symbol = code_symbol(coder, model, base, opened, symbol)
    chance = chance_of(model, base, linked, opened, symbol)
    interval.charge(coder, chance)
    if learns:
        learn_symbol(model, linked, opened, symbol)
    return symbol, chance
