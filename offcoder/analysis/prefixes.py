"""The offline length of many prefixes of one string, and the bound on their regret.

Both are sums over the contexts. From one prefix to the next only the contexts that have grown are
scored again, so the time follows the length of the string however many prefixes there are.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from offcoder import progress
from offcoder.analysis.offline import contexts_along
from offcoder.analysis.text import Text
from offcoder.conversions.base import Conversion
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.profile import Profiles
from offcoder.kernels.exact import LN2
from offcoder.kernels.jit import inline, kernel
from offcoder.kernels.memory import Record, record, record_type
from offcoder.models.parts import tally as counting
from offcoder.models.parts.tally import Tally

BATCH_CLASSES = 1 << 18
SYMBOLS_AT_ONCE = 1 << 20
PAUSED, TALLY_IS_FULL = range(2)
PROGRESS = record_type(
    done=np.int64, prefix=np.int64, grown=np.int64, copied=np.int64, line_end=np.int64
)
"""`grown` contexts wait to be copied, and the batch has `copied`."""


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
def _copy_grown(tally: Tally, grown: np.ndarray, batch: _Batch, reached: Record) -> None:
    """As many as the batch has room for."""
    copies = batch.profiles
    while reached.grown:
        context, i = grown[reached.grown - 1], reached.copied
        profile, start = counting.profile_of(tally, tally.heads[context]), copies.starts[i]
        if start + len(profile.counts) > len(copies.counts):
            return
        for j in range(len(profile.counts)):
            copies.counts[start + j], copies.sizes[start + j] = profile.counts[j], profile.sizes[j]
        copies.starts[i + 1], copies.lengths[i] = start + len(profile.counts), profile.n
        batch.prefixes[i], batch.contexts[i] = reached.prefix, context
        tally.memories[context, 0] = 0
        reached.grown, reached.copied = reached.grown - 1, i + 1


@kernel
def _count(
    symbols: np.ndarray,
    ends: np.ndarray,
    tally: Tally,
    grown: np.ndarray,
    batch: _Batch,
    reached: Record,
) -> int:
    """A context's memory says whether it is among the `grown`."""
    for _ in range(SYMBOLS_AT_ONCE):
        if reached.done == ends[reached.prefix]:
            _copy_grown(tally, grown, batch, reached)
            reached.prefix += not reached.grown
            if reached.grown or reached.prefix == len(ends):
                break
        if not counting.has_room(tally, 1):
            return TALLY_IS_FULL
        context = counting.find_context(tally, len(tally.recent), False)
        head, symbol = tally.heads[context], symbols[reached.done]
        counting.count(tally.usage, tally.pool, head, symbol, counting.locate(tally, head, symbol))
        if not tally.memories[context, 0]:
            tally.memories[context, 0], grown[reached.grown] = 1, context
            reached.grown += 1
        for _ in range(len(tally.recent) if symbol == reached.line_end else 1):
            counting.remember(tally.recent, symbol)
        reached.done += 1
    return PAUSED


def _growth_of_counts(
    estimator: Estimator, k: int, text: Text, ends: np.ndarray
) -> Iterator[Growth]:
    labelled, reached = estimator.structure.labelled, record(PROGRESS)
    symbols = np.ascontiguousarray(text.symbols, np.int32)
    tally = counting.new_tally(text.d, labelled, k, (0.0,), False)
    reached.line_end = -1 if text.line_end is None else text.line_end
    tally.recent.fill(text.line_end or 0)
    grown = np.empty(np.diff(ends, prepend=0).max(), np.int32)
    room = max(BATCH_CLASSES, len(tally.masses))
    while reached.prefix < len(ends):
        prefixes, contexts, lengths, starts = numbers = np.zeros((4, room + 1), np.int64)
        counts, sizes = np.empty((2, room), np.int32)
        batch = _Batch(prefixes, contexts, Profiles(starts, counts, sizes, lengths, text.d))
        reached.copied = 0
        while _count(symbols, ends, tally, grown, batch, reached) == TALLY_IS_FULL:
            tally = counting.enlarged(tally, 1)
        prefixes, contexts, lengths = numbers[:3, : reached.copied].copy()
        scores = estimator.scores(batch.profiles._replace(lengths=lengths))
        yield Growth(prefixes, contexts, lengths, scores)
        progress.report("tracing", int(reached.done), len(symbols))


def _growth_of_strings(
    estimator: Estimator, k: int, text: Text, ends: np.ndarray
) -> Iterator[Growth]:
    strings: dict[int, list[int]] = defaultdict(list)
    steps = contexts_along(text.symbols.tolist(), k, text.line_end)
    for prefix, (start, stop) in enumerate(pairwise([0, *ends.tolist()])):
        grown = {}
        for _, (context, symbol) in zip(range(start, stop), steps, strict=False):
            grown[context] = strings[context]
            strings[context].append(symbol)
        yield Growth(
            np.full(len(grown), prefix),
            np.array(list(grown)),
            np.array([len(string) for string in grown.values()]),
            np.array([estimator.string_score(tuple(string)) for string in grown.values()]),
        )
        progress.report("tracing", stop, len(text.symbols))


def _of_lengths(function: Callable[[int], float | None], lengths: np.ndarray) -> np.ndarray:
    """With NaN for None."""
    different, places = np.unique(lengths, return_inverse=True)
    values: list[float | None] = []
    for part in progress.slices("tracing", len(different), SYMBOLS_AT_ONCE):
        values += map(function, different[part].tolist())
    return np.array(values, np.float64)[places]


def _sums(growth: Growth, terms: np.ndarray) -> np.ndarray:
    """For each prefix, the sum of every context's latest term."""
    order = np.argsort(growth.contexts, kind="stable")
    is_later = np.diff(growth.contexts[order]) == 0
    later, earlier = order[1:][is_later], order[:-1][is_later]
    lasts = np.flatnonzero(np.diff(growth.prefixes, append=-1))

    def running(values: np.ndarray) -> np.ndarray:
        changes = values.astype(np.longdouble)
        changes[later] -= values[earlier]
        return changes.cumsum()[lasts].astype(np.float64)

    sums = running(np.where(np.isfinite(terms), terms, 0))
    sums[running(np.isinf(terms)) > 0] = np.inf
    sums[running(np.isnan(terms)) > 0] = np.nan
    return sums


def offline_and_bound_bits(
    conversion: Conversion, k: int, text: Text, ends: np.ndarray, online: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For the prefixes with these lengths and `online` bits. NaN is for what is out of reach."""
    estimator = conversion.estimator
    if estimator.is_sequential and conversion.predicts_as_n1:
        return online, np.full(len(ends), conversion.bound(1), np.float64)
    find = _growth_of_counts if estimator.structure.merged else _growth_of_strings
    growth = Growth(*map(np.concatenate, zip(*find(estimator, k, text, ends), strict=True)))
    logs = growth.scores + _of_lengths(estimator.log_scale, growth.lengths)
    return _sums(growth, -logs / LN2), _sums(growth, _of_lengths(conversion.bound, growth.lengths))
