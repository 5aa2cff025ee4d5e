"""`order:k=K`: one estimator for each context of K symbols."""

from collections import defaultdict
from math import fsum, inf

import numpy as np

from offcoder import progress
from offcoder.coder import interval
from offcoder.coder.interval import MEASURE, Coder
from offcoder.coder.sources import MAX_ALPHABET, Source, as_symbols, drive
from offcoder.coder.stream import Stream
from offcoder.conversions.base import Conversion
from offcoder.errors import InputError, LimitError, UncodableError
from offcoder.estimators.rule import FAINT, Rule, learn, log_mass, total_mass, weigh
from offcoder.estimators.uniform import Uniform
from offcoder.kernels.exact import LN2
from offcoder.kernels.jit import Record, inline, kernel, record, uint64
from offcoder.kernels.machine import window
from offcoder.models import tally as counting
from offcoder.models.base import DEFAULT_MEMORY_LIMIT, Model
from offcoder.models.tally import Tally
from offcoder.spec import whole_number

DONE, FULL, ENDED, UNCODABLE = range(4)
ROUNDING = 1 + 1e-9
TABLE_LIMIT = 2 << 30
"""The bytes of counts in use. Tables double as they grow, so twice this may be reserved."""


@inline
def _charge_faint(coder: Coder, mass: float, total: float, before: tuple[float, float]) -> None:
    coder.at.bits, coder.at.mass = before
    coder.at.bits -= (log_mass(mass) - log_mass(total)) / LN2


@inline
def _code_symbol(
    coder: Coder, tally: Tally, head: Record, total: float, symbol: int
) -> tuple[int, tuple[int, int, int]]:
    """Code the class of `symbol`, then which member it is. Return it and its place."""
    sizes, masses = counting.profile_of(tally, head).sizes, window(tally.masses, 0, head.classes)
    j, first, rank = (0, 0, 0) if interval.decoding(coder) else counting.locate(tally, head, symbol)
    before = coder.at.bits, coder.at.mass
    j = interval.code_choice(coder, j, masses, total)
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
def _run(coder: Coder, symbols: np.ndarray, tally: Tally, rule: Rule, at: Record) -> int:
    """Code from `at.done` on. With no symbols, only weigh the next."""
    order = len(tally.recent)
    while at.done < len(symbols) or not len(symbols):
        if not counting.has_room(tally, 1):
            return FULL
        if order or not tally.at.contexts:
            at.context = counting.find_context(tally, order, False)
        head, memory = tally.heads[at.context], tally.memories[at.context]
        if head.n >= at.longest:
            return ENDED
        profile, masses = counting.profile_of(tally, head), window(tally.masses, 0, head.classes)
        unit = weigh(rule, memory, profile, masses)
        total = total_mass(profile, masses)
        at.row_sum = 1.0 if at.normalized else total * unit
        at.total = total if at.normalized else 1.0 / unit
        if not len(symbols):
            break
        if at.row_sum > ROUNDING and coder.at.mode != MEASURE:
            return UNCODABLE
        symbol, place = _code_symbol(coder, tally, head, at.total, symbols[at.done])
        symbols[at.done] = symbol
        learn(rule, memory, profile, place[0])
        counting.count(tally.at, tally.pool, head, symbol, place)
        counting.remember(tally.recent, symbol)
        at.done += 1
    return DONE


class OrderPredictor(Source):
    """A converted estimator in each context, to step by hand or to run in a compiled loop."""

    most_bytes_per_symbol = 15

    def __init__(
        self, conversion: Conversion, k: int, memory_limit: int = DEFAULT_MEMORY_LIMIT
    ) -> None:
        self.conversion, self.k, self._memory_limit = conversion, k, memory_limit
        estimator = conversion.estimator
        self.alphabet_size, self.python_code = estimator.d, estimator.python_code
        self._online = conversion.start()
        labelled = estimator.structure.labelled
        self._tally = counting.new_tally(estimator.d, labelled, k, self._online.memory, False)
        numbers = dict.fromkeys(("done", "context", "longest"), np.int64)
        self._at = record(normalized=np.bool_, row_sum=np.float64, total=np.float64, **numbers)
        self._at.longest, self._at.normalized = conversion.longest, conversion.normalized
        self.steps = 0
        self._meter = Stream(MEASURE)

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        self._at.done = 0
        while (
            status := _run(stream.coder, symbols, self._tally, self._online.rule, self._at)
        ) == FULL:
            self._check_size()
            self._tally = counting.enlarged(self._tally, 1)
        self.steps += int(self._at.done)
        self._online.raise_errors()
        if status == ENDED:
            raise InputError(
                f"{self.conversion.spec} ends after {self.conversion.longest:,} symbols"
                + ": choose another tail" * self.conversion.ends
            )
        if status == UNCODABLE:
            raise UncodableError(
                f"rat cannot code symbol {self.steps}, where the ratios of "
                f"{self.conversion.estimator.spec} sum to {self._at.row_sum:.6g}; n1 can"
            )
        self._check_size()

    def _check_size(self) -> None:
        if counting.bytes_used(self._tally) > TABLE_LIMIT:
            raise LimitError(
                f"the contexts of order:k={self.k} need more than {TABLE_LIMIT >> 30} GiB: "
                "use a smaller k or less input at a time"
            )
        counting.check_memory(self._tally, self._memory_limit)

    def probabilities(self) -> np.ndarray:
        """The probability of each symbol at the next step. Under `rat` they need not sum to 1."""
        self.code(self._meter, np.zeros(0, np.int32))
        row = np.empty(self.alphabet_size)
        counting.spread(self._tally, self._at.context, row)
        return row / self._at.total

    def update(self, symbol: int) -> None:
        self.code(self._meter, as_symbols([symbol], self.alphabet_size).astype(np.int32))

    @property
    def last_row_sum(self) -> float:
        return float(self._at.row_sum)

    def count_only(self, symbols: np.ndarray) -> None:
        """Count the rest of a string for `offline_bits`. No prediction is right afterwards."""
        self._online = Uniform(self.alphabet_size).ratios()
        self._at.normalized = True
        drive(self, self._meter, symbols)

    def context_lengths(self) -> dict[int, int]:
        """How many contexts have seen each number of symbols."""
        seen = self._tally.heads["n"][: self._tally.at.contexts]
        lengths, numbers = np.unique(seen[seen > 0], return_counts=True)
        return dict(zip(lengths.tolist(), numbers.tolist(), strict=True))

    def offline_bits(self, past: np.ndarray) -> float | None:
        """The sum of -log2 q over the contexts, after coding exactly `past`."""
        estimator, terms = self.conversion.estimator, []
        for n, contexts in self.context_lengths().items():
            if (scale := estimator.log_scale(n)) is None:
                return None
            terms.append(contexts * scale)
        if estimator.structure.merged:
            for part in progress.slices("scoring", int(self._tally.at.contexts), 1 << 16):
                terms.append(estimator.scores(counting.profiles(self._tally, part)).sum())
        else:
            strings, padded = defaultdict(list), (0,) * self.k + tuple(map(int, past))
            for t in range(len(past)):
                strings[padded[t : t + self.k]].append(padded[t + self.k])
            terms.extend(estimator.string_score(tuple(string)) for string in strings.values())
        return inf if -inf in terms else 0.0 - fsum(terms) / LN2

    def bound_bits(self) -> float | None:
        """The sum over the contexts of the conversion's bound."""
        total = 0.0
        for n, contexts in self.context_lengths().items():
            if (bound := self.conversion.bound(n)) is None:
                return None
            total += contexts * bound
        return total


class Order(Model):
    """One estimator for each context of k symbols"""

    largest_alphabet = MAX_ALPHABET
    grows = True

    def __init__(self, k: int = 0) -> None:
        self.k = whole_number("k", k, 0, 8)
        self.spec = f"order:k={self.k}"

    def check(self, conversion: Conversion) -> None:
        """Every conversion works."""

    def memory(self, length: int) -> int:
        return min(2 * TABLE_LIMIT, 128 * min(length, 256 ** (self.k + 1)))

    def start(
        self, conversion: Conversion, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int
    ) -> Source:
        return OrderPredictor(conversion, self.k, memory_limit)
