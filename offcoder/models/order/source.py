"""The loop that codes each symbol in its context."""

from typing import Any, NamedTuple

import numpy as np

from offcoder.coder import interval, tolerance
from offcoder.coder.interval import MEASURE, Coder
from offcoder.coder.sources import Source, drive
from offcoder.coder.stream import Stream
from offcoder.conversions.base import Conversion
from offcoder.errors import InputError, LimitError, UncodableError
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.estimators.machinery.rule import (
    FAINT,
    Rule,
    log_mass,
    total_mass,
)
from offcoder.estimators.uniform import Uniform
from offcoder.kernels.arguments import Packed
from offcoder.kernels.exact import LN2
from offcoder.kernels.jit import inline, kernel, uint64
from offcoder.kernels.machine import window
from offcoder.kernels.memory import Record, record, record_type
from offcoder.models.common import tally as counting
from offcoder.models.common.tally import Tally
from offcoder.system.resources import DEFAULT_MEMORY_LIMIT

DONE, FULL, ENDED, UNCODABLE = range(4)
LARGEST_ROW_SUM = 1 + 1e-9
TABLE_LIMIT = 2 << 30
"""The bytes of counts in use. Tables double as they grow, so twice this may be reserved."""
PROGRESS = record_type(
    done=np.int64,
    longest=np.int64,
    normalized=np.bool_,
    frozen=np.bool_,
    line_end=np.int64,
    # Of the latest step:
    context=np.int64,
    row_sum=np.float64,
    total=np.float64,
)


class _Notes(NamedTuple):
    progress: Record
    row_sums: np.ndarray
    """Of as many of a stream's first symbols as there is room for."""


@inline
def _charge_faint(coder: Coder, mass: float, total: float, before: tuple[float, float]) -> None:
    coder.registers.bits, coder.registers.mass = before
    coder.registers.bits -= (log_mass(mass) - log_mass(total)) / LN2


@inline
def _code_symbol(
    coder: Coder, tally: Tally, head: Record, total: float, symbol: int
) -> tuple[int, tuple[int, int, int]]:
    """Code the class of `symbol`, then which member it is. Return it and its place."""
    sizes, masses = counting.profile_of(tally, head).sizes, window(tally.masses, 0, head.classes)
    j, first, rank = (0, 0, 0) if interval.decoding(coder) else counting.locate(tally, head, symbol)
    before = coder.registers.bits, coder.registers.mass
    j = tolerance.code_choice(coder, j, masses, total)
    if 0.0 < masses[j] < FAINT:
        _charge_faint(coder, masses[j], total, before)
    if interval.decoding(coder):
        for i in range(j):
            first += sizes[uint64(i)]
    rank = first + interval.code_uniform(coder, rank - first, sizes[j]) if sizes[j] > 1 else first
    if interval.decoding(coder):
        symbol = counting.symbol_at(tally, head, rank)
    return symbol, (j, first, rank)


@kernel
def _run(coder: Coder, symbols: np.ndarray, tally: Tally, rule: Rule, notes: _Notes) -> int:
    """Code from `progress.done` on. With no symbols, only weigh the next."""
    order, progress = len(tally.recent), notes.progress
    while progress.done < len(symbols) or not len(symbols):
        if not counting.has_room(tally, 1):
            return FULL
        if order or not tally.usage.contexts:
            progress.context = counting.find_context(tally, order, False)
        head, memory = tally.heads[progress.context], tally.memories[progress.context]
        if head.n >= progress.longest:
            return ENDED
        profile, masses = counting.profile_of(tally, head), window(tally.masses, 0, head.classes)
        unit = rule.weigh(memory, profile, masses)
        total = total_mass(profile, masses)
        progress.row_sum = 1.0 if progress.normalized else total * unit
        if coder.registers.symbol < len(notes.row_sums):
            notes.row_sums[coder.registers.symbol] = progress.row_sum
        progress.total = total if progress.normalized else 1.0 / unit
        if not len(symbols):
            break
        if progress.row_sum > LARGEST_ROW_SUM and coder.registers.mode != MEASURE:
            return UNCODABLE
        symbol, place = _code_symbol(coder, tally, head, progress.total, symbols[progress.done])
        symbols[progress.done] = symbol
        interval.end_symbol(coder)
        if not progress.frozen:
            rule.learn(memory, profile, place[0])
            counting.count(tally.usage, tally.pool, head, symbol, place)
        counting.remember_in_line(tally.recent, symbol, progress.line_end)
        progress.done += 1
    return DONE


class OrderSource(Source):
    """Codes with a converted estimator in each context."""

    most_bytes_per_symbol = 15

    def __init__(
        self, conversion: Conversion, k: int, memory_limit: int = DEFAULT_MEMORY_LIMIT
    ) -> None:
        self.conversion, self.k, self._memory_limit = conversion, k, memory_limit
        estimator = conversion.estimator
        self.alphabet_size, self.python_code = estimator.d, estimator.python_code
        self._progress = record(PROGRESS)
        self._progress.longest, self._progress.line_end = conversion.longest, -1
        self._use(conversion.start(), conversion.normalized)
        labelled = estimator.structure.labelled
        self._tally: Any = Packed(
            counting.new_tally(estimator.d, labelled, k, self._ready.memory, False)
        )
        self.steps = 0
        self._note_row_sums(np.zeros(0))

    def _note_row_sums(self, sums: np.ndarray) -> None:
        self._notes: Any = Packed(_Notes(self._progress, sums))

    def _use(self, ready: ReadyRule, normalized: bool) -> None:
        self._ready = ready
        self._progress.normalized = normalized

    @property
    def tally(self) -> Tally:
        tally: Tally = self._tally.value
        return tally

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        self._progress["done"], rule = 0, self._ready.after(self.steps)
        while (status := _run(stream.coder, symbols, self._tally, rule, self._notes)) == FULL:
            self._check_size()
            self._tally = Packed(counting.enlarged(self.tally, 1))
        self.steps += int(self._progress["done"])
        self._ready.raise_errors()
        if status == ENDED:
            hint = ": choose another tail" if self.conversion.ends else ""
            raise InputError(
                f"{self.conversion.spec} ends after {self.conversion.longest:,} symbols{hint}"
            )
        if status == UNCODABLE:
            raise UncodableError(
                f"rat cannot code symbol {self.steps}, where the ratios of "
                f"{self.conversion.estimator.spec} sum to {self._progress.row_sum:.6g}; n1 can"
            )
        if len(symbols) > 1:  # a single step is checked when it fills a table
            self._check_size()

    def freeze(self) -> None:
        self._progress.frozen = True

    def restart_after(self, symbol: int) -> None:
        self._progress.line_end = symbol
        self.tally.recent.fill(symbol)

    @property
    def line_end(self) -> int | None:
        return None if self._progress.line_end < 0 else int(self._progress.line_end)

    def _check_size(self) -> None:
        if counting.bytes_used(self.tally) > TABLE_LIMIT:
            raise LimitError(
                f"the contexts of order:k={self.k} need more than {TABLE_LIMIT >> 30} GiB: "
                "use a smaller k or less input at a time"
            )
        counting.check_memory(self.tally, self._memory_limit)

    def count_only(self, symbols: np.ndarray) -> None:
        """Count the rest of a string that cannot be coded. No prediction is right afterwards."""
        self._use(Uniform(self.alphabet_size).ratios(), normalized=True)
        drive(self, Stream(MEASURE), symbols)
