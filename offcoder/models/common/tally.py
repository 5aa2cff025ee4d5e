"""Counts for every context that occurs, in memory proportional to what was seen.

A context owns a block of `pool`: its profile (counts, then sizes), its symbols in order of rank
(the most frequent first, so that each class is a run), the places of displaced symbols, and for a
large block a hash index from symbol to rank.
A labelled context has only counts and sizes. A full block moves to one twice the size.

The ranks are a permutation of the whole alphabet, of which only the changes are stored. At first
each symbol is its own rank, and a new symbol swaps with the unseen one at rank `seen`.
"""

from typing import NamedTuple

import numpy as np

from offcoder.estimators.machinery.profile import Profile, Profiles, most_classes, promote
from offcoder.kernels.jit import inline, int64, kernel, outlined, uint64
from offcoder.kernels.machine import hashed, window
from offcoder.kernels.memory import Record, grown, record, record_type
from offcoder.system import resources

HEAD = np.dtype([(field, np.int32) for field in ("start", "capacity", "n", "seen", "classes")])
INDEXED_ABOVE = 16
CONTEXT_BYTES = 28
"""What a context counts for, apart from its key, its memory and its block."""
ABSENT = -1
USAGE = record_type(
    d=np.int64,
    labelled=np.bool_,
    contexts=np.int64,
    used=np.int64,  # words of the pool
    largest=np.int64,  # capacity of a block
    bits=np.int64,  # of one symbol in a key
)


class Tally(NamedTuple):
    usage: Record
    recent: np.ndarray
    """The last symbols, newest first."""
    key: np.ndarray
    slots: np.ndarray
    """A hash table of context numbers plus 1."""
    keys: np.ndarray
    heads: np.ndarray
    pool: np.ndarray
    memories: np.ndarray
    first_memory: np.ndarray
    masses: np.ndarray


class Block(NamedTuple):
    counts: np.ndarray
    sizes: np.ndarray
    ranked: np.ndarray
    stand_ins: np.ndarray
    """For the seen symbol at each rank: the unseen symbol whose rank is that symbol's number."""
    displaced: np.ndarray
    """The rank of each unseen symbol whose number is below `seen`."""


def new_tally(d: int, labelled: bool, order: int, memory: tuple[float, ...], tagged: bool) -> Tally:
    """With `tagged`, contexts of different orders can share the tally."""
    usage = record(USAGE)
    usage.d, usage.labelled, usage.largest, usage.bits = (
        d,
        labelled,
        1,
        max((d - 1).bit_length(), 1),
    )
    words = max(-(-(order + tagged) // (64 // usage.bits)), 1)
    return Tally(
        usage,
        np.zeros(order, np.int64),
        np.zeros(words, np.int64),
        np.zeros(2, np.int32),
        np.zeros((1, words), np.int64),
        np.zeros(1, HEAD),
        np.zeros(1, np.int32),
        np.zeros((1, len(memory))),
        np.array(memory, np.float64),
        np.zeros(most_classes(d, labelled)),
    )


@inline
def words_wanted(usage: Record, contexts: int) -> int:
    """The size of pool that is enough for counting one symbol in this many contexts."""
    return usage.used + contexts * (2 * usage.d + 2 if usage.labelled else 14 * usage.largest + 9)


@inline
def has_room(tally: Tally, contexts: int) -> bool:
    usage = tally.usage
    return usage.contexts + contexts <= len(tally.heads) and words_wanted(usage, contexts) <= len(
        tally.pool
    )


def bytes_used(tally: Tally) -> int:
    """This decides when `backoff` starts afresh, so it and `_block_words` never change."""
    each = CONTEXT_BYTES + 8 * (len(tally.key) + len(tally.first_memory))
    return int(tally.usage["contexts"] * each + 4 * tally.usage["used"])


def check_memory(tally: Tally, limit: int) -> None:
    resources.check_memory(2 * bytes_used(tally), limit, "the contexts need")


def enlarged(tally: Tally, contexts: int) -> Tally:
    """`tally` with room for one symbol in this many contexts. Tables grow by doubling."""
    if (wanted := int(words_wanted(tally.usage, contexts))) > len(tally.pool):
        tally = tally._replace(pool=grown(tally.pool[: tally.usage.used], 1 << wanted.bit_length()))
    if (wanted := int(tally.usage.contexts) + contexts) > len(tally.heads):
        size = 1 << (wanted - 1).bit_length()
        tally = tally._replace(
            slots=np.zeros(2 * size, np.int32),
            keys=grown(tally.keys, size),
            heads=grown(tally.heads, size),
            memories=grown(tally.memories, size),
        )
        _rehash(tally)
    return tally


@inline
def _slot_of(tally: Tally, key: np.ndarray) -> int:
    """The slot that holds `key`, or the empty one where it belongs."""
    digest = 0
    for word in key:
        digest = hashed(digest, word)
    mask = len(tally.slots) - 1
    slot = digest & mask
    while tally.slots[slot]:
        differs = 0
        for i in range(len(key)):
            differs |= tally.keys[tally.slots[slot] - 1, i] ^ key[i]
        if not differs:
            break
        slot = (slot + 1) & mask
    return slot


@kernel
def _rehash(tally: Tally) -> None:
    for context in range(tally.usage.contexts):
        tally.slots[_slot_of(tally, tally.keys[context])] = context + 1


@outlined
def find_context(tally: Tally, order: int, tagged: bool) -> int:
    """The number of the context of the last `order` symbols, which is made if it is new."""
    usage, key = tally.usage, tally.key
    for i in range(len(key)):
        key[i] = 0
    word = shift = 0
    for i in range(order + tagged):
        if shift + usage.bits > 64:
            word, shift = word + 1, 0
        key[word] |= (tally.recent[i] if i < order else 1) << shift
        shift += usage.bits
    slot = _slot_of(tally, key)
    if not tally.slots[slot]:
        tally.slots[slot] = usage.contexts + 1
        _add_context(tally)
    return tally.slots[slot] - 1


@inline
def _add_context(tally: Tally) -> None:
    usage, context = tally.usage, tally.usage.contexts
    usage.contexts += 1
    for i in range(len(tally.key)):
        tally.keys[context, i] = tally.key[i]
    for i in range(len(tally.first_memory)):
        tally.memories[context, i] = tally.first_memory[i]
    head = tally.heads[context]
    head.start, head.n, head.seen = usage.used, 0, 0
    head.capacity = head.classes = usage.d if usage.labelled else 1
    for j in range(head.classes):
        tally.pool[head.start + j] = 0
        tally.pool[head.start + head.capacity + 1 + j] = 1 if usage.labelled else usage.d
    usage.used += 2 * usage.d + 2 if usage.labelled else _block_words(1)


@inline
def remember(recent: np.ndarray, symbol: int) -> None:
    for i in range(len(recent)):
        recent[i], symbol = symbol, recent[i]


@inline
def remember_in_line(recent: np.ndarray, symbol: int, line_end: int) -> None:
    """The end of a line fills the whole context."""
    for _ in range(len(recent) if symbol == line_end else 1):
        remember(recent, symbol)


@inline
def _block_words(capacity: int) -> int:
    return 2 + capacity * (7 if capacity > INDEXED_ABOVE else 5)


@inline
def block(pool: np.ndarray, head: Record) -> Block:
    """The parts of a context that is not labelled."""
    start, room = head.start, head.capacity + 1
    return Block(
        window(pool, start, room),
        window(pool, start + room, room),
        window(pool, start + 2 * room, head.seen),
        window(pool, start + 2 * room + head.capacity, head.seen),
        window(pool, start + 2 * room + 2 * head.capacity, head.seen),
    )


@inline
def profile_of(tally: Tally, head: Record) -> Profile:
    counts = window(tally.pool, head.start, head.classes)
    sizes = window(tally.pool, head.start + head.capacity + 1, head.classes)
    return Profile(counts, sizes, int64(head.n), tally.usage.d)


@inline
def _index_entry(pool: np.ndarray, head: Record, symbol: int) -> int:
    """Where in the pool the index keeps the rank of `symbol` plus 1, or would."""
    ranks = head.start + 2 * head.capacity + 2
    index, mask = ranks + 3 * head.capacity, 2 * head.capacity - 1
    slot = ((symbol * 0x9E3779B1) >> 16) & mask
    while pool[uint64(index + slot)]:
        if pool[uint64(ranks + pool[uint64(index + slot)] - 1)] == symbol:
            break
        slot = (slot + 1) & mask
    return index + slot


@inline
def rank_of(pool: np.ndarray, head: Record, symbol: int) -> int:
    if head.capacity > INDEXED_ABOVE:
        return pool[_index_entry(pool, head, symbol)] - 1
    ranked = block(pool, head).ranked
    for rank in range(head.seen):
        if ranked[rank] == symbol:
            return rank
    return ABSENT


@inline
def locate(tally: Tally, head: Record, symbol: int) -> tuple[int, int, int]:
    """The class of `symbol`, the first rank in that class, and its own rank."""
    if tally.usage.labelled:
        return symbol, symbol, symbol
    rank = rank_of(tally.pool, head, symbol)
    if rank == ABSENT:
        rank = block(tally.pool, head).displaced[symbol] if symbol < head.seen else symbol
        return head.classes - 1, head.seen, rank
    sizes, j, first = block(tally.pool, head).sizes, 0, 0
    while first + sizes[uint64(j)] <= rank:
        first += sizes[uint64(j)]
        j += 1
    return j, first, rank


@inline
def symbol_at(tally: Tally, head: Record, rank: int) -> int:
    if tally.usage.labelled:
        return rank
    if rank < head.seen:
        return block(tally.pool, head).ranked[rank]
    return _unseen_at(tally.pool, head, rank)


@outlined
def _unseen_at(pool: np.ndarray, head: Record, rank: int) -> int:
    owner = rank_of(pool, head, rank)
    return rank if owner == ABSENT else block(pool, head).stand_ins[owner]


@outlined
def _move_to_larger_block(usage: Record, pool: np.ndarray, head: Record) -> None:
    old = block(pool, head)
    head.start, head.capacity = usage.used, 2 * head.capacity
    usage.used += _block_words(head.capacity)
    usage.largest = max(usage.largest, head.capacity)
    for i in range(head.start, usage.used):
        pool[i] = 0
    moved = block(pool, head)
    for j in range(head.classes):
        moved.counts[j], moved.sizes[j] = old.counts[j], old.sizes[j]
    for rank in range(head.seen):
        moved.stand_ins[rank], moved.displaced[rank] = old.stand_ins[rank], old.displaced[rank]
        _place(pool, head, old.ranked[rank], rank)


@outlined
def _add_symbol(usage: Record, pool: np.ndarray, head: Record, symbol: int, rank: int) -> None:
    if head.seen == head.capacity:
        _move_to_larger_block(usage, pool, head)
    displaced = _unseen_at(pool, head, int64(head.seen))
    head.seen += 1
    _place(pool, head, symbol, head.seen - 1)
    if displaced != symbol:
        block(pool, head).displaced[displaced] = rank
        block(pool, head).stand_ins[rank_of(pool, head, rank)] = displaced


@inline
def _place(pool: np.ndarray, head: Record, symbol: int, rank: int) -> None:
    if head.capacity > INDEXED_ABOVE:
        pool[_index_entry(pool, head, symbol)] = rank + 1
    block(pool, head).ranked[rank] = symbol


@inline
def count(
    usage: Record, pool: np.ndarray, head: Record, symbol: int, place: tuple[int, int, int]
) -> None:
    """Count `symbol`, whose `place` is as `locate` gives it."""
    j, first, rank = place
    head.n += 1
    if usage.labelled:
        pool[head.start + j] += 1
        return
    if rank >= head.seen:
        _add_symbol(usage, pool, head, symbol, rank)
    elif rank != first:
        _, _, ranked, stand_ins, _ = block(pool, head)
        if head.capacity > INDEXED_ABOVE:
            own, other = _index_entry(pool, head, symbol), _index_entry(pool, head, ranked[first])
            pool[own], pool[other] = first + 1, rank + 1
        ranked[rank], ranked[first] = ranked[first], symbol
        stand_ins[rank], stand_ins[first] = stand_ins[first], stand_ins[rank]
    counts, sizes, _, _, _ = block(pool, head)
    head.classes = promote(counts, sizes, head.classes, j)


@kernel
def spread(tally: Tally, context: int, row: np.ndarray) -> None:
    """Share the mass of each class of a context among its symbols."""
    head = tally.heads[context]
    profile, rank = profile_of(tally, head), 0
    for j in range(head.classes):
        for _ in range(profile.sizes[j]):
            row[symbol_at(tally, head, rank)] = tally.masses[j] / profile.sizes[j]
            rank += 1


def profiles(tally: Tally, contexts: slice) -> Profiles:
    """The profiles of those of the `contexts` that have counted something."""
    heads = tally.heads[contexts]
    heads = heads[heads["n"] > 0]
    starts = np.concatenate([[0], heads["classes"].cumsum(dtype=np.int64)])
    places = np.arange(starts[-1]) + (heads["start"] - starts[:-1]).repeat(heads["classes"])
    sizes = tally.pool[places + (heads["capacity"] + 1).repeat(heads["classes"])]
    return Profiles(
        starts, tally.pool[places], sizes, heads["n"].astype(np.int64), int(tally.usage.d)
    )
