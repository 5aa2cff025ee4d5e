"""From the counts of the model `ngram` to the levels of a table."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from offcoder.conversions.base import Conversion
from offcoder.kernels.jit import inline, int64, kernel, uint64
from offcoder.kernels.machine import prefetch
from offcoder.models.ngram.model import NgramSource
from offcoder.models.ngram.steps import Counts
from offcoder.models.ngram.trie import (
    CHILDREN,
    COUNT,
    DIGITS,
    EMPTY_LINK,
    ENTRY_WORDS,
    LINE_START_LINK,
    LONGER,
    MOST_DIGITS,
    NODE,
    NOWHERE,
    SYMBOL,
    Trie,
    entries,
    word,
)
from offcoder.system import progress
from offcoder.trained.ngrams.table import LOWEST, Level, rows_of

AHEAD = 16
SLICE = 1 << 16


class _Grams(NamedTuple):
    """The n-grams of one order, and what their contexts keep of them."""

    symbols: np.ndarray
    counts: np.ndarray
    shares: np.ndarray
    longer: np.ndarray
    """The address of each as a context."""
    starts: np.ndarray
    leftovers: np.ndarray
    """The last two are for each n-gram of the order before."""


@inline
def _gather(trie: Trie, context: int, keys: np.ndarray, stack: np.ndarray) -> int:
    """Put each entry in `keys`, below its symbol, and return their number."""
    count, depth = 0, 1
    stack[0] = context
    while depth:
        depth -= 1
        place = stack[depth]
        if word(trie, place) == NODE:
            for digit in range(DIGITS):
                stack[depth + digit] = word(trie, place + CHILDREN + digit)
                prefetch(trie.pool, stack[depth + digit])
            depth += DIGITS
        else:
            for entry in entries(trie, place):
                keys[uint64(count)], count = (word(trie, entry + SYMBOL) << 32) | entry, count + 1
    return count


@inline
def _sort(keys: np.ndarray, count: int) -> None:
    """Shell's sort."""
    gap = count
    while gap > 1:
        gap = (3 * gap // 8) | 1 if gap > 16 else 1
        for i in range(gap, count):
            key, j = keys[uint64(i)], i
            while j >= gap and keys[uint64(j - gap)] > key:
                keys[uint64(j)], j = keys[uint64(j - gap)], j - gap
            keys[uint64(j)] = key


@kernel
def _list(
    model: Counts,
    order: int,
    contexts: np.ndarray,
    start: int,
    stop: int,
    out: _Grams,
    keys: np.ndarray,
    stack: np.ndarray,
) -> None:
    trie, orders = model.trie, model.orders
    for i in range(start, stop):
        prefetch(trie.pool, contexts[uint64(min(i + AHEAD, stop - 1))])
        context, first, count = int64(contexts[uint64(i)]), out.starts[uint64(i)], 0
        out.leftovers[uint64(i)] = 1.0
        if context != NOWHERE:
            model.smoothing.open_context(trie, orders, order, context)
            out.leftovers[uint64(i)] = orders.leftovers[order]
            count = _gather(trie, context, keys, stack)
            _sort(keys, count)
        for j in range(count):
            symbol, entry, row = (
                keys[uint64(j)] >> 32,
                keys[uint64(j)] & 0xFFFFFFFF,
                uint64(first + j),
            )
            out.symbols[row], out.counts[row] = symbol, word(trie, entry + COUNT)
            out.shares[row] = model.smoothing.share_of(
                orders, order, symbol, word(trie, entry + COUNT)
            )
            out.longer[row] = word(trie, entry + LONGER)
        out.starts[uint64(i + 1)] = first + count


def _extensions(source: NgramSource, order: int, contexts: np.ndarray) -> _Grams:
    model: Any = source.counting.counts
    most = int(model.value.trie.usage["used"]) // ENTRY_WORDS  # pages cost nothing until written
    symbols, counts, longer = (np.empty(most, np.int32) for _ in range(3))
    starts, leftovers = np.zeros(len(contexts) + 1, np.int32), np.empty(len(contexts))
    out = _Grams(symbols, counts, np.empty(most), longer, starts, leftovers)
    keys, stack = np.empty(most, np.int64), np.empty(DIGITS * (MOST_DIGITS + 1), np.int64)
    for part in progress.even_slices(f"listing {order + 1}-grams", len(contexts), SLICE):
        _list(model, order, contexts, part.start, part.stop, out, keys, stack)
        source.counting.raise_errors()
    return _Grams._make([*(column[: starts[-1]] for column in out[:4]), starts, leftovers])


def _listed(source: NgramSource, n: int, symbols: int) -> list[_Grams]:
    """Every symbol is a unigram. The last, `<s>`, leads to the contexts at the start of a text."""
    pool = source.counting.counts.value.trie.pool
    seen = _extensions(source, 0, pool[EMPTY_LINK : EMPTY_LINK + 1])
    columns = [np.zeros(symbols, column.dtype) for column in seen[1:4]]
    for whole, column in zip(columns, seen[1:4], strict=True):
        whole[seen.symbols] = column
    starts = np.array([0, symbols], np.int32)
    orders = [_Grams._make([np.arange(symbols, dtype=np.int32), *columns, starts, seen.leftovers])]
    orders[0].longer[-1] = pool[LINE_START_LINK]
    for order in range(1, n):
        orders.append(_extensions(source, order, orders[-1].longer))
        orders[-2] = orders[-2]._replace(longer=pool[:0].copy())
    return orders


def _of_contexts(values: np.ndarray, grams: _Grams) -> np.ndarray:
    return values.repeat(np.diff(grams.starts))


def _suffixes(orders: list[_Grams]) -> list[np.ndarray]:
    """For each n-gram: the row of what is left without its first symbol."""
    suffixes = [np.zeros(len(orders[0].symbols), np.int32)]
    for shorter, grams in pairwise(orders):
        if shorter is orders[0]:
            suffixes.append(grams.symbols)
        else:
            contexts = _of_contexts(suffixes[-1], grams)
            suffixes.append(rows_of(shorter.starts, shorter.symbols, contexts, grams.symbols))
        progress.report("interpolating", len(suffixes), 2 * len(orders))
    return suffixes


def _prune(orders: list[_Grams], suffixes: list[np.ndarray], min_count: int) -> None:
    """What a dropped n-gram had goes to the shorter context. All words stay."""
    # An n-gram counts each longer one that ends with it once, however often that has occurred.
    kept, occurrences = (
        [np.ones(len(grams.symbols), np.bool_) for grams in orders],
        orders[-1].counts,
    )
    for k in range(len(orders) - 1, 0, -1):
        kept[k] = occurrences >= min_count
        shorter = orders[k - 1].counts
        occurrences = shorter + np.bincount(suffixes[k], occurrences - 1, len(shorter))
    for k in range(1, len(orders)):
        grams, stays, has_context = orders[k], kept[k], kept[k - 1]
        contexts = _of_contexts(np.arange(len(has_context)), grams)
        freed = np.bincount(contexts[~stays], grams.shares[~stays], len(has_context))
        sizes = np.bincount(contexts[stays], minlength=len(has_context))[has_context]
        orders[k] = grams._replace(
            symbols=grams.symbols[stays],
            shares=grams.shares[stays],
            starts=np.append(0, sizes.cumsum()).astype(np.int32),
            leftovers=np.where(sizes, (grams.leftovers + freed)[has_context], 1.0),
        )
        suffixes[k] = (has_context.cumsum() - 1)[suffixes[k][stays]]


def _log10(values: np.ndarray) -> np.ndarray:
    return np.log10(np.maximum(values, 10**LOWEST), out=np.empty(len(values), np.float32))  # type: ignore[no-any-return]


def estimate(
    texts: Iterable[np.ndarray],
    conversion: Conversion,
    d: int,
    opening: int,
    has_ends: bool,
    n: int,
    min_count: int,
    memory_limit: int,
) -> list[Level]:
    """Each text starts with `opening`. With `has_ends`, the symbol before that one ends it.

    The empty context spreads what it leaves over `d` symbols, of which `opening` exist.
    """
    source = NgramSource(conversion, d, n, memory_limit)
    if has_ends:
        source.restart_after(opening - 1)
    for symbols in texts:
        is_opening = symbols == opening
        with progress.quietly():
            source.learn(symbols[~is_opening] if has_ends else np.where(is_opening, d, symbols))
    orders = _listed(source, n, opening + 1)
    del source
    suffixes = _suffixes(orders)
    if min_count > 1:
        _prune(orders, suffixes, min_count)
    levels, chances = [], np.array([1 / d])
    while orders:
        grams = orders.pop(0)
        chances = chances.take(suffixes.pop(0))
        chances *= _of_contexts(grams.leftovers, grams)
        chances += grams.shares
        longer = (
            orders[0] if orders else grams._replace(starts=grams.starts[:0], leftovers=chances[:0])
        )
        levels.append(
            Level(grams.symbols, _log10(chances), _log10(longer.leftovers), longer.starts)
        )
        progress.report("interpolating", n + len(levels), 2 * n)
    levels[0].probabilities[opening] = LOWEST
    return levels
