"""Setting up the counts for a converted estimator, and giving them room to grow."""

from typing import Any

import numpy as np

from offcoder.coder.sources import MAX_ALPHABET
from offcoder.conversions.base import Conversion
from offcoder.errors import LimitError
from offcoder.estimators.machinery.base import Estimator
from offcoder.estimators.machinery.ready import ReadyRule
from offcoder.kernels.arguments import Packed
from offcoder.models.ngram import converted, trie
from offcoder.models.ngram.katz import katz
from offcoder.models.ngram.shares import Discounted, Smoothing, new_orders
from offcoder.models.ngram.steps import Counts
from offcoder.models.ngram.trie import DIGIT_BITS, DIGITS
from offcoder.system.resources import check_memory

MOST_WORDS = 1 << 30
LONGEST_BUCKET = 16
LONGEST_EXACT_BUCKET = 256
"""For an estimator whose shares a node can only approximate. So bytes never need a node."""


class Counting:
    """The counts of contexts of up to `n - 1` symbols, each of `d`."""

    def __init__(self, conversion: Conversion, d: int, n: int, memory_limit: int) -> None:
        self._n, self._memory_limit = n, memory_limit
        self._ready: ReadyRule | None = None
        smoothing, longest_bucket, extra_words = self._smoothing(conversion, d), LONGEST_BUCKET, 0
        if isinstance(smoothing, converted.Converted):
            longest_bucket = d if smoothing.labelled else LONGEST_EXACT_BUCKET
            extra_words = converted.words_for_one_count(smoothing)
        self.words_for_a_symbol = n * (trie.words_for_one_count(longest_bucket) + extra_words)
        bits = -(-(d - 1).bit_length() // DIGIT_BITS) * DIGIT_BITS
        pool = trie.new_trie(longest_bucket)
        self.counts: Any = Packed(Counts(pool, smoothing, new_orders(n), d, bits, np.zeros(DIGITS)))
        self.make_room(1)

    def _smoothing(self, conversion: Conversion, d: int) -> Smoothing:
        estimator = conversion.estimator
        if conversion.predicts_as_n1 and (rule := estimator.discounts(self._n)):
            return Discounted(rule)
        self._ready = conversion.start()
        link, memory = self._ready.linked.value, self._ready.memory
        if estimator.counts_partitions:
            return Discounted(katz(link, memory, self._n))
        return converted.converted(link, memory, d, estimator.structure.labelled, self._n)

    def raise_errors(self) -> None:
        if self._ready:
            self._ready.raise_errors()

    def make_room(self, symbols: int) -> None:
        """For counting so many more. The pool grows by doubling."""
        counts = self.counts.value
        wanted = int(counts.trie.usage["used"]) + symbols * self.words_for_a_symbol
        if wanted <= len(counts.trie.pool):
            return
        if wanted > MOST_WORDS:
            raise LimitError(
                f"the contexts of n={self._n} need more than {4 * MOST_WORDS >> 30} GiB: "
                "use a smaller n or less input at a time"
            )
        check_memory(2 * 4 * wanted, self._memory_limit, "the contexts need")
        larger = trie.enlarged(counts.trie, min(2 * wanted, MOST_WORDS))
        self.counts = Packed(counts._replace(trie=larger))


def estimated_symbols(estimator: Estimator, d: int) -> int:
    """Good-Turing's symbols are whole n-grams."""
    return MAX_ALPHABET if estimator.counts_partitions else d
