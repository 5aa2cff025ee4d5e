"""`backoff:k=K`: try the longest context, and escape to shorter ones as PPM does.

The estimator decides the escape: it is the mass it gives to the symbols unseen in the context.
Symbols that a longer context has ruled out are excluded, and only the contexts tried learn.
"""

from typing import NamedTuple

import numpy as np

from offcoder.coder import interval, tolerance
from offcoder.coder.interval import Coder
from offcoder.coder.sources import Source
from offcoder.coder.stream import Stream
from offcoder.conversions.base import Conversion
from offcoder.estimators.machinery.rule import Rule, total_mass
from offcoder.kernels.jit import kernel, outlined
from offcoder.kernels.machine import window
from offcoder.kernels.memory import Record
from offcoder.models.base import Model
from offcoder.models.common import tally as counting
from offcoder.models.common.tally import Tally
from offcoder.spec import whole_number

TABLE_LIMIT = 384 << 20
"""When the counts in use pass this many bytes, the model starts afresh. Part of the format."""
CHECK_EVERY = 1 << 12
ESCAPED = -1


class Scratch(NamedTuple):
    excluded: np.ndarray
    candidates: np.ndarray
    masses: np.ndarray
    tried: np.ndarray


@outlined
def _code_in_context(
    coder: Coder, tally: Tally, head: Record, scratch: Scratch, symbol: int
) -> int:
    """Code `symbol` among those seen here and not excluded, or an escape, which excludes them."""
    profile, excluded = counting.profile_of(tally, head), scratch.excluded
    offered = rank = 0
    escape, outcome, total = 0.0, ESCAPED, 0.0
    for j in range(head.classes):
        if profile.counts[j] == 0:
            escape += tally.masses[j]
            rank += profile.sizes[j]
            continue
        mass = tally.masses[j] / profile.sizes[j]
        for _ in range(profile.sizes[j]):
            candidate = counting.symbol_at(tally, head, rank)
            rank += 1
            if not excluded[candidate]:
                if candidate == symbol:
                    outcome = offered
                scratch.candidates[offered], scratch.masses[offered] = candidate, mass
                total += mass
                offered += 1
    if not offered:
        return ESCAPED
    scratch.masses[offered] = escape if total + escape > 0.0 else 1.0
    masses, total = window(scratch.masses, 0, offered + 1), total + scratch.masses[offered]
    if total < interval.TINY:  # exclusion has left only what was nearly impossible
        total /= interval.TINY
        for i in range(len(masses)):
            masses[i] /= interval.TINY
    outcome = tolerance.code_choice(
        coder, offered if outcome == ESCAPED else outcome, masses, total
    )
    if outcome < offered:
        return scratch.candidates[outcome]
    for i in range(offered):
        excluded[scratch.candidates[i]] = True
    return ESCAPED


@outlined
def _code_novel(coder: Coder, scratch: Scratch, symbol: int) -> int:
    """Code a symbol that no context has seen, uniformly among those left."""
    left = outcome = 0
    for candidate in range(len(scratch.excluded)):
        if not scratch.excluded[candidate]:
            if candidate == symbol:
                outcome = left
            scratch.candidates[left] = candidate
            left += 1
    # Only damage escapes from every symbol.
    return scratch.candidates[interval.code_uniform(coder, outcome, left)] if left else 0


@outlined
def _weigh_context(tally: Tally, rule: Rule, context: int) -> None:
    head = tally.heads[context]
    profile, masses = counting.profile_of(tally, head), window(tally.masses, 0, head.classes)
    rule.weigh(tally.memories[context], profile, masses)
    total_mass(profile, masses)


@kernel
def _run(
    coder: Coder, symbols: np.ndarray, tally: Tally, rule: Rule, scratch: Scratch, frozen: bool
) -> int:
    """Return how many symbols were coded before the tables filled."""
    longest = len(tally.recent)
    for step in range(len(symbols)):
        if not counting.has_room(tally, longest + 1):
            return step
        for candidate in range(len(scratch.excluded)):
            scratch.excluded[candidate] = False
        symbol, tried = ESCAPED, 0
        while symbol == ESCAPED and tried <= longest:
            context = scratch.tried[tried] = counting.find_context(tally, longest - tried, True)
            tried += 1
            if tally.heads[context].n:
                _weigh_context(tally, rule, context)
                symbol = _code_in_context(
                    coder, tally, tally.heads[context], scratch, symbols[step]
                )
        if symbol == ESCAPED:
            symbol = _code_novel(coder, scratch, symbols[step])
        interval.end_symbol(coder)
        for context in scratch.tried[: 0 if frozen else tried]:
            head = tally.heads[context]
            place = counting.locate(tally, head, symbol)
            if len(tally.first_memory):
                _weigh_context(tally, rule, context)
                rule.learn(tally.memories[context], counting.profile_of(tally, head), place[0])
            counting.count(tally.usage, tally.pool, head, symbol, place)
        counting.remember(tally.recent, symbol)
        symbols[step] = symbol
    return len(symbols)


class _BackoffSource(Source):
    _frozen = False

    def __init__(self, conversion: Conversion, k: int, memory_limit: int) -> None:
        estimator = conversion.estimator
        self.alphabet_size, self.python_code = estimator.d, estimator.python_code
        self.most_bytes_per_symbol = 9 * (k + 2)
        self._k, self._labelled, self._ready = k, estimator.structure.labelled, conversion.start()
        self._tally, self._steps, self._memory_limit = self._empty_tally(), 0, memory_limit
        d = estimator.d
        self._scratch = Scratch(
            np.zeros(d, np.bool_), np.zeros(d, np.int64), np.zeros(d + 1), np.zeros(k + 1, np.int64)
        )

    def freeze(self) -> None:
        self._frozen = True

    def _empty_tally(self) -> Tally:
        memory = self._ready.memory
        return counting.new_tally(self.alphabet_size, self._labelled, self._k, memory, True)

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        while len(symbols):
            # The size is checked at fixed positions, however the input is sliced.
            part = symbols[: CHECK_EVERY - self._steps % CHECK_EVERY]
            done = _run(
                stream.coder,
                part,
                self._tally,
                self._ready.after(self._steps),
                self._scratch,
                self._frozen,
            )
            self._ready.raise_errors()
            symbols, self._steps = symbols[done:], self._steps + done
            counting.check_memory(self._tally, self._memory_limit)
            if done < len(part):
                self._tally = counting.enlarged(self._tally, self._k + 1)
            elif not self._steps % CHECK_EVERY and counting.bytes_used(self._tally) > TABLE_LIMIT:
                self._tally = self._tally if self._frozen else self._empty_tally()


class Backoff(Model):
    """The longest context first; the mass for unseen symbols goes to shorter ones"""

    # KT's half a count for each of 256 symbols makes nearly every young context escape.
    default_estimator = "ristad"

    def __init__(self, k: int = 4) -> None:
        self.k = whole_number("k", k, 0, 8)
        self.spec = f"backoff:k={self.k}"

    def memory(self, length: int) -> int:
        return min(3 * TABLE_LIMIT, 128 * (self.k + 1) * min(length, 256 ** (self.k + 1)))

    def symbol_seconds(self, d: int, step_seconds: float) -> float:
        return (self.k + 1) * (3e-8 + 1e-9 * d + step_seconds / 2)

    def start(
        self, conversion: Conversion, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int
    ) -> Source:
        return _BackoffSource(conversion, self.k, memory_limit)
