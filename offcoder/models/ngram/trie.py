"""The counts of all n-grams, in one pool of 32-bit words.

A context starts as a *bucket*: a list of entries, each a symbol, its count, and the address of the
context that the symbol extends this one to. So no context is ever looked up by hash. A bucket that
grows too long becomes a *node*, which deals its symbols to 16 children by a digit, the lowest
first, and keeps the sum of each child's features. The coder descends by the same digits.

A bucket moves as it grows. So a context is held by a *link*: the index of its address.
"""

from typing import NamedTuple

import numpy as np

from offcoder.estimators.machinery.discounts import FEATURES, LANES, features_of
from offcoder.kernels.jit import inline, int64, outlined, uint64
from offcoder.kernels.memory import Record, grown, record, record_type
from offcoder.kernels.vectors import Vector, load, store

DIGIT_BITS = 4
DIGITS = 1 << DIGIT_BITS
MOST_DIGITS = 6

# Both kinds start with two words. EXTRA is for what the estimator keeps of a context.
SIZE, EXTRA, BODY = range(3)
NODE = -1
"""The size of a node."""
SYMBOL, COUNT, LONGER, ENTRY_WORDS = range(4)
CHILDREN = BODY + FEATURES
CHILD_SUMS = CHILDREN + DIGITS
NODE_WORDS = CHILD_SUMS + DIGITS * FEATURES

NOWHERE = 0
"""The address of an empty bucket, and of an entry with count 0. It is never written."""
EMPTY_LINK, LINE_START_LINK, FIRST_FREE = 4, 5, 6
USAGE = record_type(used=np.int64, longest_bucket=np.int64)


class Trie(NamedTuple):
    usage: Record
    pool: np.ndarray
    floats: np.ndarray
    """The same memory."""


def new_trie(longest_bucket: int) -> Trie:
    usage = record(USAGE)
    usage["used"], usage["longest_bucket"] = FIRST_FREE, longest_bucket
    return enlarged(Trie(usage, np.zeros(0, np.int32), np.zeros(0)), 1 << 10)


def enlarged(trie: Trie, words: int) -> Trie:
    pool = grown(trie.pool[: trie.usage["used"]], words + words % 2)
    return Trie(trie.usage, pool, pool.view(np.float64))


def words_for_one_count(longest_bucket: int) -> int:
    return MOST_DIGITS * (NODE_WORDS + (BODY * 2 + 4 * ENTRY_WORDS) * (longest_bucket + 1))


@inline
def allocate(trie: Trie, words: int) -> int:
    """The address of so many zeros."""
    trie.usage.used += words
    return trie.usage.used - words


@inline
def word(trie: Trie, index: int) -> int:
    return int64(trie.pool[uint64(index)])


@inline
def entries(trie: Trie, bucket: int) -> range:
    return range(bucket + BODY, bucket + BODY + ENTRY_WORDS * word(trie, bucket), ENTRY_WORDS)


@inline
def sums_of(trie: Trie, context: int) -> Vector:
    """The sum of its symbols' features."""
    if word(trie, context) == NODE:
        return load(trie.pool, context + BODY, LANES)
    sums = features_of(0)
    for entry in entries(trie, context):
        sums = sums + features_of(word(trie, entry + COUNT))
    return sums


@inline
def find(trie: Trie, context: int, symbol: int) -> int:
    """The entry of `symbol`, or NOWHERE."""
    digits = symbol
    while word(trie, context) == NODE:
        context = word(trie, context + CHILDREN + (digits & (DIGITS - 1)))
        digits >>= DIGIT_BITS
    for entry in entries(trie, context):
        if word(trie, entry + SYMBOL) == symbol:
            return entry
    return NOWHERE


@inline
def _add_features(trie: Trie, start: int, features: Vector) -> None:
    store(trie.pool, start, load(trie.pool, start, LANES) + features)


@inline
def _enter_child(trie: Trie, node: int, digits: int, features: Vector) -> int:
    """Add `features` to the child of the lowest digit, and return its link."""
    _add_features(trie, node + BODY, features)
    _add_features(trie, node + CHILD_SUMS + FEATURES * (digits & (DIGITS - 1)), features)
    return node + CHILDREN + (digits & (DIGITS - 1))


@outlined
def _append(trie: Trie, link: int, symbol: int) -> int:
    """A new entry, with count 0. The room in a bucket is a power of two."""
    pool, bucket = trie.pool, word(trie, link)
    size = word(trie, bucket)
    if (size & (size - 1)) == 0:
        moved = allocate(trie, BODY + ENTRY_WORDS * max(2 * size, 1))
        for i in range(BODY + ENTRY_WORDS * size):
            pool[uint64(moved + i)] = pool[uint64(bucket + i)]
        pool[uint64(link)] = bucket = moved
    pool[uint64(bucket + SIZE)], entry = size + 1, bucket + BODY + ENTRY_WORDS * size
    pool[uint64(entry + SYMBOL)] = symbol
    return entry


@outlined
def _burst(trie: Trie, link: int, shift: int) -> None:
    pool, bucket, node = trie.pool, word(trie, link), allocate(trie, NODE_WORDS)
    pool[node + SIZE], pool[node + EXTRA], pool[link] = NODE, pool[bucket + EXTRA], node
    for old in entries(trie, bucket):
        symbol, features = word(trie, old + SYMBOL), features_of(word(trie, old + COUNT))
        new = _append(trie, _enter_child(trie, node, symbol >> shift, features), symbol)
        pool[new + COUNT], pool[new + LONGER] = pool[old + COUNT], pool[old + LONGER]


@inline
def count(trie: Trie, link: int, symbol: int, entry: int) -> int:
    """Count `symbol`, whose `entry` is as `find` gives it, and return the entry."""
    before, shift = word(trie, entry + COUNT), 0
    change = features_of(before + 1) - features_of(before)
    while True:
        size = word(trie, word(trie, link))
        if entry == NOWHERE and size == trie.usage.longest_bucket:
            _burst(trie, link, shift)
        elif size != NODE:
            break
        link = _enter_child(trie, word(trie, link), symbol >> shift, change)
        shift += DIGIT_BITS
    if entry == NOWHERE:
        entry = _append(trie, link, symbol)
    trie.pool[uint64(entry + COUNT)] = before + 1
    return entry
