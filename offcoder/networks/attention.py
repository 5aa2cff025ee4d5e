"""Attention over a rolling window of pages, and over the first token as if it stood just before.

The next stream's keys and values are prefetched while one stream attends. The requests are
spread over all the steps, since a burst of them stalls the core.
"""

import numpy as np

from offcoder.kernels import vectors
from offcoder.kernels.exact import rounded, short_exp_of_lanes
from offcoder.kernels.jit import inline, int64, outlined, uint64
from offcoder.kernels.machine import prefetch, prefetch_far
from offcoder.kernels.vectors import Vector, load, store
from offcoder.networks.products import (
    GROUP,
    GROUP_LANES,
    LARGEST,
    LINE_WORDS,
    PRODUCT_LANES,
    QUAD,
    TILE,
    TILE_LANES,
    TILE_WORDS,
    group_product,
    place_of,
    put_group,
    put_row,
    row_size,
)
from offcoder.networks.state import PAGE, Architecture, Batch, KeyValueCache, Scratch

KEYS, VALUES = range(2)
BY_POSITION, BY_DISTANCE = range(2)
MASKED = -1e30
LINE_LANES = vectors.width(LINE_WORDS)


@inline
def first_page(cache: KeyValueCache, position: int) -> int:
    return max(position // PAGE - cache.pages + 1, 0)


@inline
def visible_pages(cache: KeyValueCache, position: int) -> range:
    return range(first_page(cache, position), position // PAGE + 1)


@inline
def key_and_value(shape: Architecture, key_head: int) -> tuple[int, int]:
    """Where they start in a row of products."""
    key = (shape.heads + key_head) * shape.head_width
    return key, key + shape.key_heads * shape.head_width


@outlined
def set_rotation(rotary: np.ndarray, steps: int, rotation: np.ndarray) -> None:
    """The cosines, then the sines: each row of `rotary`, as a complex number, to the `steps`."""
    for pair in range(len(rotary)):
        cosine, sine, x, y, left = 1.0, 0.0, rotary[pair, 0], rotary[pair, 1], steps
        while left:
            if left & 1:
                cosine, sine = cosine * x - sine * y, cosine * y + sine * x
            x, y, left = x * x - y * y, 2 * x * y, left >> 1
        rotation[pair], rotation[len(rotary) + pair] = cosine, sine


@inline
def rotate(
    values: np.ndarray, start: int, rotation: np.ndarray, scale: float, out: np.ndarray
) -> None:
    half = len(rotation) // 2
    for i in range(0, half, LINE_WORDS):
        a, b = load(values, start + i, LINE_LANES), load(values, start + half + i, LINE_LANES)
        cosine, sine = load(rotation, i, LINE_LANES), load(rotation, half + i, LINE_LANES)
        store(out, i, (a * cosine - b * sine) * scale)
        store(out, half + i, (b * cosine + a * sine) * scale)


@inline
def ring_of(
    shape: Architecture, cache: KeyValueCache, batch: Batch, layer: int, row: int, key_head: int
) -> int:
    """The number of its ring of keys. That of its values is the next."""
    return 2 * ((layer * shape.key_heads + key_head) * cache.streams + batch.streams[row])


@inline
def page_of(cache: KeyValueCache, ring: int, page: int) -> int:
    return ring * cache.pages + int64(uint64(page) % uint64(cache.pages))


@inline
def keep_first(
    shape: Architecture, cache: KeyValueCache, products: np.ndarray, ring: int, key_head: int
) -> None:
    width, (key, value) = shape.head_width, key_and_value(shape, key_head)
    for i in range(width):
        cache.firsts[(ring + KEYS) * width + i] = products[key + i]
        cache.firsts[(ring + VALUES) * width + i] = products[value + i]


@inline
def apply_causal_mask(scores: np.ndarray, position: int, pages: range) -> None:
    """What is still to come in the last page, and the first token, which is scored apart."""
    for column in range(position + 1 - pages.start * PAGE, len(pages) * PAGE):
        scores[uint64(column)] = MASKED
    if not pages.start:
        scores[0] = MASKED


@inline
def top_score(scores: np.ndarray, pages: range, first_score: float) -> float:
    tops = vectors.maximum(load(scores, 0, GROUP_LANES), first_score)
    for start in range(PAGE, len(pages) * PAGE, PAGE):
        tops = vectors.maximum(tops, load(scores, start, GROUP_LANES))
    return vectors.greatest(tops)


@inline
def weight_of(score: float) -> float:
    """As a lane of a vector would get it."""
    return vectors.lane(short_exp_of_lanes(vectors.zeros(LINE_LANES) + score), 0)


@inline
def store_key_value(
    shape: Architecture,
    cache: KeyValueCache,
    batch: Batch,
    scratch: Scratch,
    layer: int,
    row: int,
    key_head: int,
) -> None:
    """Store a row's key as a row of a tile, and its value as a column."""
    groups, products = shape.head_width // GROUP, batch.products[row]
    key, value = key_and_value(shape, key_head)
    ring = ring_of(shape, cache, batch, layer, row, key_head)
    page, slot = batch.positions[row] // PAGE, batch.positions[row] % PAGE
    if not batch.positions[row]:
        keep_first(shape, cache, products, ring, key_head)
        return
    keys, values = page_of(cache, ring + KEYS, page), page_of(cache, ring + VALUES, page)
    rotate(products, key, batch.rotations[row, BY_POSITION], 1.0, scratch.heads[0])
    first = (2 * keys + slot // TILE) * groups * TILE_WORDS + slot % TILE
    cache.scales[keys * PAGE + slot] = put_row(
        scratch.heads[0], groups, cache.tiles, first, scratch.inputs
    )
    size = row_size(products, value, groups)
    cache.scales[values * PAGE + slot] = size * (1 / LARGEST)
    for tile in range(2 * groups):
        whole = rounded(load(products, value + tile * TILE, TILE_LANES) * (LARGEST / size))
        store(scratch.inputs.words, 0, whole)
        start = 4 * ((2 * groups * values + tile) * TILE_WORDS + slot // 4 * TILE) + slot % 4
        # A byte at a time, since another thread may be storing the next position in these words.
        for i in range(TILE):
            cache.bytes[uint64(start + 4 * i)] = scratch.inputs.words[i]


@inline
def _page_words(shape: Architecture) -> int:
    return shape.head_width // TILE * TILE_WORDS


@inline
def _product(cache: KeyValueCache, start: int, scratch: Scratch, group: int, ahead: int) -> Vector:
    """Meanwhile half a tile from `ahead` is fetched."""
    return group_product(cache.tiles, start, scratch.inputs, group * QUAD, ahead, LINE_WORDS)


@inline
def _put_queries(
    shape: Architecture,
    cache: KeyValueCache,
    batch: Batch,
    scratch: Scratch,
    ring: int,
    row: int,
    heads: range,
) -> None:
    """Also score the first token."""
    width, scale = shape.head_width, shape.attention_scale
    for i, head in enumerate(heads):
        query, score = scratch.heads[i], np.float32(0)
        rotate(batch.products[row], head * width, batch.rotations[row, BY_DISTANCE], scale, query)
        for start in range(0, width, GROUP):
            first_key = load(cache.firsts, (ring + KEYS) * width + start, GROUP_LANES)
            score += vectors.total(load(query, start, GROUP_LANES) * first_key)
        scratch.first_weights[i] = score
        rotate(batch.products[row], head * width, batch.rotations[row, BY_POSITION], scale, query)
        for group in range(width // GROUP):
            put_group(scratch.inputs, group * QUAD + i, load(query, group * GROUP, GROUP_LANES))


@inline
def _score_keys(
    shape: Architecture, cache: KeyValueCache, scratch: Scratch, ring: int, pages: range, count: int
) -> None:
    groups, column = shape.head_width // GROUP, 0
    to_next_keys = 2 * cache.pages * _page_words(shape)
    for page in pages:
        keys = page_of(cache, ring + KEYS, page)
        for tile in range(2 * keys, 2 * keys + 2):
            sums = vectors.zeros(PRODUCT_LANES)
            for group in range(groups):
                start = (tile * groups + group) * TILE_WORDS
                sums = sums + _product(cache, start, scratch, group, start + to_next_keys)
            store(scratch.tile, 0, sums)
            scales = load(cache.scales, tile * TILE, TILE_LANES)
            for line in range(4):  # those of the next stream's keys and values
                prefetch(
                    cache.scales,
                    tile * TILE + (2 + line // 2) * cache.pages * PAGE + line % 2 * TILE // 2,
                )
            for i in range(count):
                store(scratch.scores[i], column, load(scratch.tile, i * TILE, TILE_LANES) * scales)
            column += TILE


@inline
def _put_weights(
    shape: Architecture,
    cache: KeyValueCache,
    scratch: Scratch,
    ring: int,
    pages: range,
    position: int,
    i: int,
) -> None:
    """The softmax of one head's scores, with the values' scales in it."""
    scores = scratch.scores[i]
    apply_causal_mask(scores, position, pages)
    lines = -(-_page_words(shape) // (LINE_WORDS * min(shape.heads // shape.key_heads, QUAD)))
    top, sums = top_score(scores, pages, scratch.first_weights[i]), vectors.zeros(GROUP_LANES)
    for group, page in enumerate(pages):
        weights = short_exp_of_lanes(load(scores, group * PAGE, GROUP_LANES) - top)
        values = page_of(cache, ring + VALUES, page)
        scales = load(cache.scales, values * PAGE, GROUP_LANES)
        put_group(scratch.inputs, group * QUAD + i, weights * scales)
        sums = sums + weights
        ahead = (values + 2 * cache.pages) * _page_words(shape) + i * lines * LINE_WORDS
        for line in range(lines):
            prefetch_far(cache.tiles, ahead + line * LINE_WORDS)
    own = weight_of(scratch.first_weights[i] - top)
    scratch.first_weights[i], scratch.units[i] = own, 1 / (vectors.total(sums) + own)


@inline
def _mix_values(
    shape: Architecture, cache: KeyValueCache, scratch: Scratch, ring: int, pages: range, count: int
) -> None:
    tiles = shape.head_width // TILE
    to_next_keys = cache.pages * _page_words(shape) + TILE_WORDS // 2
    for tile in range(tiles):
        sums = vectors.zeros(PRODUCT_LANES)
        for group, page in enumerate(pages):
            start = (page_of(cache, ring + VALUES, page) * tiles + tile) * TILE_WORDS
            sums = sums + _product(cache, start, scratch, group, start + to_next_keys)
        store(scratch.tile, 0, sums)
        first = load(cache.firsts, ((ring + VALUES) * tiles + tile) * TILE, TILE_LANES)
        for i in range(count):
            mixed = load(scratch.tile, i * TILE, TILE_LANES) + first * scratch.first_weights[i]
            store(scratch.heads[i], tile * TILE, mixed * scratch.units[i])


@inline
def attend(
    shape: Architecture,
    cache: KeyValueCache,
    batch: Batch,
    scratch: Scratch,
    layer: int,
    row: int,
    key_head: int,
) -> None:
    """For the heads that share a key head, a quad at a time."""
    position, ring = batch.positions[row], ring_of(shape, cache, batch, layer, row, key_head)
    pages = visible_pages(cache, position)
    sharing, groups = shape.heads // shape.key_heads, shape.head_width // GROUP
    for first in range(key_head * sharing, (key_head + 1) * sharing, QUAD):
        heads = range(first, min(first + QUAD, (key_head + 1) * sharing))
        _put_queries(shape, cache, batch, scratch, ring, row, heads)
        _score_keys(shape, cache, scratch, ring, pages, len(heads))
        for i in range(len(heads)):
            _put_weights(shape, cache, scratch, ring, pages, position, i)
        _mix_values(shape, cache, scratch, ring, pages, len(heads))
        for i, head in enumerate(heads):
            for group in range(groups):
                place = place_of(row, head * groups + group, shape.heads * groups)
                values = load(scratch.heads[i], group * GROUP, GROUP_LANES)
                put_group(batch.attended, place, values)
