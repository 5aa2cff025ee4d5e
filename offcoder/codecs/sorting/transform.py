"""The Burrows-Wheeler transform, and its inverse.

The *rows* are the text's suffixes in sorted order, and the transform is the symbol before each.
The text ends with its only 0, so no two rows are equal.

NumPy's vector sort does the sorting. It orders the suffixes by their first symbols, and then again
and again those that are still tied, by the rank of what follows (Larsson and Sadakane). Each round
doubles the length that has been compared.
"""

import numpy as np

from offcoder.kernels.jit import kernel, uint64
from offcoder.kernels.machine import prefetch, select

CHUNK = 1 << 15
"""The keys that are sorted at once, so that they stay in the cache."""
AHEAD = 24
MOST_CHAINS, SHORTEST_CHAIN = 24, 1 << 14


@kernel
def _first_keys(
    symbols: np.ndarray,
    d: int,
    depth: int,
    top: int,
    shift: int,
    keys: np.ndarray,
    rows: np.ndarray,
) -> None:
    """The first `depth` symbols as a number in base `d`, above the suffix's place.

    `top` is the first one's place value. Numba 0.62 would take such a power in doubles.
    """
    digits = 0
    for i in range(depth - 1):
        digits = digits * d + (symbols[i] if i < len(symbols) else 0)
    for i in range(len(symbols)):
        digits = digits * d + symbols[uint64(min(i + depth - 1, len(symbols) - 1))]
        keys[i], rows[i] = (digits << shift) | i, i
        digits -= symbols[i] * top


@kernel
def _next_keys(keys: np.ndarray, ranks: np.ndarray, depth: int, shift: int) -> int:
    """Turn the first groups of ties into keys for the next round, and return how many keys."""
    group, previous, mask = -1, -1, (1 << shift) - 1
    for i in range(len(keys)):
        prefetch(ranks, (keys[uint64(min(i + AHEAD, len(keys) - 1))] & mask) + depth)
        rank, place = keys[i] >> shift, keys[i] & mask
        if i >= CHUNK and rank != previous:
            return i
        group, previous = group + (rank != previous), rank
        keys[i] = (((group << shift) | ranks[uint64(place + depth)]) << shift) | place
    return len(keys)


@kernel
def _rank(
    keys: np.ndarray,
    rows: np.ndarray,
    start: int,
    stop: int,
    tied: int,
    ranks: np.ndarray,
    shift: int,
) -> int:
    """Give each suffix of some sorted keys the first row of its ties.

    Those that have ties move to the front, after `tied` others. Return how many are there then.
    """
    previous, rank, mask = -1, 0, (1 << shift) - 1
    for i in range(start, stop):
        key, row = keys[uint64(i)], rows[uint64(i)]
        following = select(i + 1 < stop, keys[uint64(min(i + 1, stop - 1))] >> shift, -1)
        is_later = (key >> shift) == previous
        previous, rank = key >> shift, select(is_later, rank, row)
        ranks[uint64(key & mask)] = rank
        keys[uint64(tied)], rows[uint64(tied)] = (rank << shift) | (key & mask), row
        tied += is_later | (following == previous)
    return tied


def ranks_of(symbols: np.ndarray, d: int) -> np.ndarray:
    """The row of each suffix."""
    count, depth = len(symbols), 1
    shift = count.bit_length()
    while ((d ** (depth + 1)) << shift) <= (1 << 63):
        depth += 1
    # One large allocation gets huge pages, and takes far fewer faults than three.
    keys, halves = np.empty((2, count), np.int64)
    rows, ranks = halves.view(np.int32).reshape(2, count)
    _first_keys(symbols, d, depth, d ** (depth - 1), shift, keys, rows)
    keys.sort()
    count = _rank(keys, rows, 0, count, 0, ranks, shift)
    while count:
        start = tied = 0
        while start < count:
            stop = start + _next_keys(keys[start:count], ranks, depth, shift)
            keys[start:stop].sort()
            start, tied = stop, _rank(keys, rows, start, stop, tied, ranks, shift)
        count, depth = tied, 2 * depth
    return ranks


def chain_length(count: int) -> int:
    """The inverse waits for memory at each step, so it follows several chains at once."""
    return max(-(-count // MOST_CHAINS), SHORTEST_CHAIN) | 1


def starts_for(count: int) -> int:
    return (count - 1) // chain_length(count)


@kernel
def _gather(symbols: np.ndarray, ranks: np.ndarray, out: np.ndarray) -> None:
    before = 0
    for i in range(len(symbols)):
        out[uint64(ranks[i])], before = before, symbols[i]


def forward(symbols: np.ndarray, d: int, out: np.ndarray) -> np.ndarray:
    """Write the transform, and return the row at which each chain but the first starts."""
    _gather(symbols, ranks := ranks_of(symbols, d), out)
    length = chain_length(len(symbols))
    return ranks[length::length].astype(np.int64)


@kernel
def _link(transform: np.ndarray, next_rows: np.ndarray, links: np.ndarray) -> None:
    """For each row, that of the suffix which starts one symbol earlier."""
    for row in range(len(transform)):
        links[row] = next_rows[transform[row]]
        next_rows[transform[row]] += 1


@kernel
def _follow(
    transform: np.ndarray, links: np.ndarray, rows: np.ndarray, length: int, out: np.ndarray
) -> None:
    """Fill each chain from its end. `rows` are of the suffixes after them."""
    for offset in range(min(length, len(out)) - 1, -1, -1):
        for chain in range(len(rows) - (length * (len(rows) - 1) + offset >= len(out))):
            row = uint64(rows[chain])
            out[uint64(chain * length + offset)], rows[chain] = transform[row], links[row]


def inverse(transform: np.ndarray, counts: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The text without its end."""
    _link(
        transform,
        (np.cumsum(counts) - counts).astype(np.int32),
        links := np.empty(len(transform), np.int32),
    )
    length, out = chain_length(len(transform)), np.empty(len(transform) - 1, np.uint16)
    _follow(transform, links, np.append(starts, 0), length, out)
    return out
