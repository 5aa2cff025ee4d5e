"""The offline length of many prefixes of one string, and the bound on their regret.

Both are sums over the contexts. From one prefix to the next only the contexts that have grown are
scored again.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from math import inf, nan
from typing import NamedTuple

import numpy as np

from offcoder.analysis.offline import contexts_along
from offcoder.analysis.text import Text
from offcoder.coder.sources import symbol_type
from offcoder.conversions.base import Conversion
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.profile import Profiles
from offcoder.kernels.exact import LN2
from offcoder.kernels.jit import inline, int64, kernel
from offcoder.kernels.memory import Record, grown, record, record_type
from offcoder.models.common import tally as counting
from offcoder.models.common.tally import Tally
from offcoder.system import progress

BATCH_CLASSES = 1 << 16
SYMBOLS_AT_ONCE = 1 << 20
FEWEST_KEPT_LENGTHS = 1 << 14
TOTAL = record_type(finite=np.float64, infinite=np.int64, unknown=np.int64)
"""The sum of the finite terms, and how many there are of the others."""
PAUSED, TALLY_IS_FULL = range(2)
PROGRESS = record_type(
    done=np.int64, prefix=np.int64, waiting=np.int64, copied=np.int64, line_end=np.int64
)
"""`waiting` contexts have grown and are still to be copied, and the batch has `copied`."""


class Growth(NamedTuple):
    """For each time that a context has grown by the end of a prefix, in the order of the text."""

    prefixes: np.ndarray
    contexts: np.ndarray
    lengths: np.ndarray
    scores: np.ndarray


class _Batch(NamedTuple):
    prefixes: np.ndarray
    contexts: np.ndarray
    profiles: Profiles


@inline
def _copy_waiting(tally: Tally, waiting: np.ndarray, batch: _Batch, reached: Record) -> None:
    """As many as the batch has room for."""
    copies = batch.profiles
    while reached.waiting:
        context, i = waiting[reached.waiting - 1], reached.copied
        profile, start = counting.profile_of(tally, tally.heads[context]), copies.starts[i]
        if start + len(profile.counts) > len(copies.counts):
            return
        for j in range(len(profile.counts)):
            copies.counts[start + j], copies.sizes[start + j] = profile.counts[j], profile.sizes[j]
        copies.starts[i + 1], copies.lengths[i] = start + len(profile.counts), profile.n
        batch.prefixes[i], batch.contexts[i] = reached.prefix, context
        tally.memories[context, 0] = 0
        reached.waiting, reached.copied = reached.waiting - 1, i + 1


@kernel
def _count(
    symbols: np.ndarray,
    ends: np.ndarray,
    tally: Tally,
    waiting: np.ndarray,
    batch: _Batch,
    reached: Record,
) -> int:
    """A context's memory says whether it is among the `waiting`."""
    for _ in range(SYMBOLS_AT_ONCE):
        if reached.done == ends[reached.prefix]:
            _copy_waiting(tally, waiting, batch, reached)
            reached.prefix += not reached.waiting
            if reached.waiting or reached.prefix == len(ends):
                break
        if not counting.has_room(tally, 1):
            return TALLY_IS_FULL
        context = counting.find_context(tally, len(tally.recent), False)
        head, symbol = tally.heads[context], int64(symbols[reached.done])
        counting.count(tally.usage, tally.pool, head, symbol, counting.locate(tally, head, symbol))
        if not tally.memories[context, 0]:
            tally.memories[context, 0], waiting[reached.waiting] = 1, context
            reached.waiting += 1
        counting.remember_in_line(tally.recent, symbol, reached.line_end)
        reached.done += 1
    return PAUSED


def _growth_of_counts(
    estimator: Estimator, k: int, text: Text, ends: np.ndarray
) -> Iterator[Growth]:
    labelled, reached = estimator.structure.labelled, record(PROGRESS)
    symbols: np.ndarray = np.ascontiguousarray(text.symbols, symbol_type(text.d))
    tally = counting.new_tally(text.d, labelled, k, (0.0,), False)
    reached.line_end = -1 if text.line_end is None else text.line_end
    tally.recent.fill(text.line_end or 0)
    waiting = np.empty(np.diff(ends, prepend=0).max(), np.int32)  # its pages are used as needed
    room = max(BATCH_CLASSES, len(tally.masses))
    while reached.prefix < len(ends):
        prefixes, contexts, lengths, starts = numbers = np.zeros((4, room + 1), np.int64)
        counts, sizes = np.empty((2, room), np.int32)
        batch = _Batch(prefixes, contexts, Profiles(starts, counts, sizes, lengths, text.d))
        reached.copied = 0
        while _count(symbols, ends, tally, waiting, batch, reached) == TALLY_IS_FULL:
            tally = counting.enlarged(tally, 1)
        prefixes, contexts, lengths = numbers[:3, : reached.copied].copy()
        scores = estimator.scores(batch.profiles._replace(lengths=lengths))
        yield Growth(prefixes, contexts, lengths, scores)
        progress.report("tracing", int(reached.done), len(symbols))


def _growth_of_strings(
    estimator: Estimator, k: int, text: Text, ends: np.ndarray
) -> Iterator[Growth]:
    def score(string: list[int]) -> float:
        is_known = estimator.log_scale(len(string)) is not None
        return estimator.string_score(tuple(string)) if is_known else nan

    strings: dict[int, list[int]] = defaultdict(list)
    steps = contexts_along(text.symbols, k, text.line_end)
    for prefix, (start, stop) in enumerate(pairwise([0, *ends.tolist()])):
        waiting = {}
        for context, symbol in islice(steps, stop - start):
            waiting[context] = strings[context]
            strings[context].append(symbol)
        yield Growth(
            np.full(len(waiting), prefix),
            np.array(list(waiting)),
            np.array([len(string) for string in waiting.values()]),
            np.array(list(map(score, waiting.values()))),
        )
        progress.report("tracing", stop, len(text.symbols))


class _OfLengths:
    """A function of each length, with NaN for None. It is called once for each below `kept`."""

    def __init__(self, function: Callable[[int], float | None], kept: int) -> None:
        self._function, self._values = function, np.empty(kept + 1)
        self._is_known = np.zeros(kept + 1, np.bool_)

    def __call__(self, lengths: np.ndarray) -> np.ndarray:
        places = np.minimum(lengths, kept := len(self._values) - 1)
        values, new = self._values[places], np.flatnonzero(~self._is_known[places])
        different, which = np.unique(lengths[new], return_inverse=True)
        found: list[float | None] = []
        for part in progress.slices("normalizing", len(different), SYMBOLS_AT_ONCE):
            found += map(self._function, different[part].tolist())
        values[new] = self._values[places[new]] = np.array(found, np.float64)[which]
        self._is_known[places[new]] = places[new] < kept
        return values


@kernel
def _replace_terms(
    growth: Growth, terms: np.ndarray, latest: np.ndarray, total: Record, sums: np.ndarray
) -> None:
    for i in range(len(terms)):
        old, new = latest[growth.contexts[i]], terms[i]
        total.finite += (new if new < inf else 0.0) - (old if old < inf else 0.0)
        total.infinite += int64(new == inf) - int64(old == inf)
        total.unknown += int64(new != new) - int64(old != old)
        latest[growth.contexts[i]] = new
        sums[growth.prefixes[i]] = nan if total.unknown else inf if total.infinite else total.finite


class _PrefixSums:
    """For each prefix, the sum of every context's latest term."""

    def __init__(self, prefixes: int) -> None:
        self.sums, self._latest, self._total = np.empty(prefixes), np.zeros(0), record(TOTAL)

    def add(self, growth: Growth, terms: np.ndarray) -> None:
        if (highest := growth.contexts.max(initial=0)) >= len(self._latest):
            self._latest = grown(self._latest, 2 * highest + 1)
        _replace_terms(growth, terms, self._latest, self._total, self.sums)


def offline_and_bound_bits(
    conversion: Conversion, k: int, text: Text, ends: np.ndarray, online: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For the prefixes with these lengths and `online` bits. NaN is for what is out of reach."""
    estimator = conversion.estimator
    if estimator.is_sequential and conversion.predicts_as_n1:
        return online, np.full(len(ends), conversion.bound(1), np.float64)
    kept = max(len(ends), FEWEST_KEPT_LENGTHS)
    scale, bound = _OfLengths(estimator.log_scale, kept), _OfLengths(conversion.bound, kept)
    offline, bounds = _PrefixSums(len(ends)), _PrefixSums(len(ends))
    find = _growth_of_counts if estimator.structure.merged else _growth_of_strings
    for growth in find(estimator, k, text, ends):
        offline.add(growth, -(growth.scores + scale(growth.lengths)) / LN2)
        bounds.add(growth, bound(growth.lengths))
    return offline.sums, bounds.sums
