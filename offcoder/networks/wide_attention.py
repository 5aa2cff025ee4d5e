"""Attention with keys of 16 bits, a head at a time. Its window is that of `attention.py`.

Queries and weights stay floats, so a narrow head that shares its keys with no other wastes nothing.
"""

from math import sqrt

import numpy as np

from offcoder.kernels import vectors
from offcoder.kernels.exact import rounded, short_exp_of_lanes
from offcoder.kernels.jit import inline, uint64
from offcoder.kernels.machine import prefetch
from offcoder.kernels.vectors import Vector, convert, load, store
from offcoder.networks import attention
from offcoder.networks.attention import BY_DISTANCE, BY_POSITION, KEYS, VALUES, page_of, rotate
from offcoder.networks.products import (
    GROUP,
    GROUP_LANES,
    LARGEST,
    TILE,
    TILE_LANES,
    largest_magnitude,
    place_of,
    put_group,
)
from offcoder.networks.state import PAGE, Architecture, Batch, KeyValueCache, Scratch, Weights

LARGEST_KEY = 32767.0


@inline
def _dot(a: np.ndarray, a_start: int, b: np.ndarray, b_start: int, width: int) -> float:
    sums = load(a, a_start, TILE_LANES) * load(b, b_start, TILE_LANES)
    for i in range(TILE, width, TILE):
        sums = sums + load(a, a_start + i, TILE_LANES) * load(b, b_start + i, TILE_LANES)
    return vectors.total(sums)


@inline
def _size(values: np.ndarray, start: int, width: int) -> float:
    size = 0.0
    for i in range(start, start + width, TILE):
        size = max(size, largest_magnitude(load(values, i, TILE_LANES)))
    return size


@inline
def _normalize(weights: Weights, products: np.ndarray, start: int, which: int) -> None:
    shape = weights.shape
    if shape.has_head_norms:
        squares = _dot(products, start, products, start, shape.head_width)
        scale = 1 / sqrt(squares / shape.head_size + shape.epsilon)
        for i in range(0, shape.head_width, TILE):
            gains = load(weights.head_gains[which], i, TILE_LANES)
            store(products, start + i, load(products, start + i, TILE_LANES) * scale * gains)


@inline
def store_key_value(
    weights: Weights,
    cache: KeyValueCache,
    batch: Batch,
    scratch: Scratch,
    layer: int,
    row: int,
    key_head: int,
) -> None:
    shape, products, key = weights.shape, batch.products[row], scratch.heads[0]
    width, ring = shape.head_width, attention.ring_of(shape, cache, batch, layer, row, key_head)
    unrotated, value = attention.key_and_value(shape, key_head)
    _normalize(weights, products, unrotated, 2 * layer + 1)
    if not batch.positions[row]:
        attention.keep_first(shape, cache, products, ring, key_head)
        return
    page, slot = batch.positions[row] // PAGE, batch.positions[row] % PAGE
    start = page_of(cache, ring // 2, page)
    rotate(products, unrotated, batch.rotations[row, BY_POSITION], 1.0, key)
    key_size, value_size = _size(key, 0, width), _size(products, value, width)
    cache.scales[page_of(cache, ring + KEYS, page) * PAGE + slot] = key_size * (1 / LARGEST_KEY)
    cache.scales[page_of(cache, ring + VALUES, page) * PAGE + slot] = value_size * (1 / LARGEST)
    for i in range(0, width, TILE):
        whole = rounded(load(products, value + i, TILE_LANES) * (LARGEST / value_size))
        store(cache.bytes, (start * PAGE + slot) * width + i, convert(whole, np.int8))
        whole = rounded(load(key, i, TILE_LANES) * (LARGEST_KEY / key_size))
        store(scratch.inputs.words, 0, whole)
        for j in range(TILE):
            cache.wide_keys[uint64((start * width + i + j) * PAGE + slot)] = scratch.inputs.words[j]


@inline
def _score_keys(
    shape: Architecture, cache: KeyValueCache, scratch: Scratch, ring: int, pages: range, ahead: int
) -> None:
    """Meanwhile the values are fetched, and the keys that lie so far `ahead`."""
    width, query = shape.head_width, scratch.heads[0]
    for column, page in enumerate(pages):
        start = page_of(cache, ring // 2, page) * width * PAGE
        sums = vectors.zeros(GROUP_LANES)
        for i in range(width):
            prefetch(cache.bytes, start + i * PAGE)
            prefetch(cache.wide_keys, start + ahead + i * PAGE)
            keys = convert(load(cache.wide_keys, start + i * PAGE, GROUP_LANES), np.float32)
            sums = sums + keys * query[uint64(i)]
        scales = load(cache.scales, page_of(cache, ring + KEYS, page) * PAGE, GROUP_LANES)
        store(scratch.scores[0], column * PAGE, sums * scales)


@inline
def _softmax(
    cache: KeyValueCache, scores: np.ndarray, ring: int, pages: range, first_score: float
) -> tuple[float, float]:
    """Scores become weights, times the values' scales. Return the first token's, and the sum."""
    top, sums = attention.top_score(scores, pages, first_score), vectors.zeros(GROUP_LANES)
    for column, page in enumerate(pages):
        weights = short_exp_of_lanes(load(scores, column * PAGE, GROUP_LANES) - top)
        scales = load(cache.scales, page_of(cache, ring + VALUES, page) * PAGE, GROUP_LANES)
        store(scores, column * PAGE, weights * scales)
        sums = sums + weights
    own = attention.weight_of(first_score - top)
    return own, vectors.total(sums) + own


@inline
def _weighted(cache: KeyValueCache, start: int, weight: float) -> Vector:
    return convert(load(cache.bytes, start, TILE_LANES), np.float32) * weight


@inline
def _mix_values(
    cache: KeyValueCache,
    weights: np.ndarray,
    ring: int,
    position: int,
    width: int,
    first: int,
    ahead: int,
) -> Vector:
    """The numbers from `first` on. Two sums take turns, so that neither waits for the last."""
    even = odd = vectors.zeros(TILE_LANES)
    for column, page in enumerate(attention.visible_pages(cache, position)):
        start = page_of(cache, ring // 2, page) * PAGE * width + first
        own = weights[column * PAGE :]
        for slot in range(0, min(PAGE, position + 1 - page * PAGE), 2):
            prefetch(cache.wide_keys, start + ahead + slot * width + PAGE // 2)
            even = even + _weighted(cache, start + slot * width, own[uint64(slot)])
            odd = odd + _weighted(cache, start + (slot + 1) * width, own[uint64(slot + 1)])
    return even + odd


@inline
def attend(
    weights: Weights,
    cache: KeyValueCache,
    batch: Batch,
    scratch: Scratch,
    layer: int,
    row: int,
    key_head: int,
    to_next: int,
) -> None:
    """What each head attends to takes the place of its query.

    The keys that this thread reads next are `to_next` streams on. Fetching another thread's would
    take them from its core.
    """
    shape, products, position = weights.shape, batch.products[row], batch.positions[row]
    width, ring = shape.head_width, attention.ring_of(shape, cache, batch, layer, row, key_head)
    pages = attention.visible_pages(cache, position)
    sharing, query, scores = shape.heads // shape.key_heads, scratch.heads[0], scratch.scores[0]
    ahead = to_next * cache.pages * width * PAGE
    for start in range(key_head * sharing * width, (key_head + 1) * sharing * width, width):
        _normalize(weights, products, start, 2 * layer)
        rotate(products, start, batch.rotations[row, BY_DISTANCE], shape.attention_scale, query)
        first_score = _dot(query, 0, cache.firsts, (ring + KEYS) * width, width)
        rotate(products, start, batch.rotations[row, BY_POSITION], shape.attention_scale, query)
        _score_keys(shape, cache, scratch, ring, pages, ahead)
        attention.apply_causal_mask(scores, position, pages)
        own, total = _softmax(cache, scores, ring, pages, first_score)
        for i in range(0, width, TILE):
            first = load(cache.firsts, (ring + VALUES) * width + i, TILE_LANES) * own
            mixed = _mix_values(cache, scores, ring, position, width, i, ahead) + first
            store(products, start + i, mixed * (1 / total))


@inline
def gather(shape: Architecture, batch: Batch, row: int) -> None:
    """The heads' results, as an input."""
    groups = -(-shape.heads * shape.head_width // GROUP)
    for i in range(shape.heads * shape.head_width, groups * GROUP):
        batch.products[row, i] = 0
    for group in range(groups):
        values = load(batch.products[row], group * GROUP, GROUP_LANES)
        put_group(batch.attended, place_of(row, group, groups), values)
