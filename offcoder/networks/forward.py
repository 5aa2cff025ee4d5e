"""The steps of the forward pass. `phases.py` has their order."""

from math import sqrt

import numpy as np

from offcoder.kernels import vectors
from offcoder.kernels.exact import short_exp_of_lanes
from offcoder.kernels.jit import inline, outlined
from offcoder.kernels.machine import prefetch_to_write
from offcoder.kernels.memory import Record
from offcoder.kernels.vectors import load, store
from offcoder.networks import attention
from offcoder.networks.products import (
    GROUP,
    GROUP_LANES,
    GROUP_WORDS,
    LINE_WORDS,
    PRODUCT_LANES,
    QUAD,
    TILE,
    TILE_LANES,
    TILE_WORDS,
    Inputs,
    group_product,
    place_of,
    put_group,
)
from offcoder.networks.state import (
    PAGE,
    Architecture,
    Batch,
    KeyValueCache,
    Scratch,
    Weights,
)

(
    EMBED,
    NORM,
    PROJECT,
    STORE,
    ATTEND,
    STORE_AND_ATTEND,
    GATHER,
    ADD_ATTENDED,
    ACTIVATE,
    ADD_DOWN,
    SCORE,
    SOFTMAX,
    SCORE_SLOTS,
    SCORE_UNSEEN,
) = range(14)
GELU_SLOPE, GELU_CUBIC = 1.5957691216057308, 0.0713548162726009
"""Its usual form with tanh, as a sigmoid. That is within 0.0005 of the form with erf."""
LEAST_MASS, LONE_BYTE_MASS = 1e-12, 1e-6
"""Beside the likeliest token's 1."""


@inline
def start_of(matrix: Record, tile: int) -> int:
    return matrix.start + tile * matrix.groups * TILE_WORDS


@inline
def tiles_in_a_group(shape: Architecture) -> int:
    """Of the matrix UP, for each group of its result."""
    return (1 + shape.has_gate) * GROUP // TILE


@inline
def get_row(weights: Weights, which: int, token: int, out: np.ndarray) -> None:
    """A symbol that is no token has zeros."""
    matrix, is_token = weights.matrices[which], token < weights.shape.tokens
    token *= is_token
    first = start_of(matrix, token // TILE) + token % TILE
    scale = weights.scales[matrix.first_scale + token] * np.float32(is_token)
    for column in range(weights.shape.width):
        word = weights.tiles[first + column // 4 * TILE]
        out[column] = np.float32(np.int8(word >> (8 * (column % 4)))) * scale


@inline
def embed(weights: Weights, cache: KeyValueCache, batch: Batch, which: int, row: int) -> None:
    position = batch.positions[row]
    get_row(weights, which, batch.tokens[row], batch.states[row])
    for column in range(weights.shape.width * weights.shape.has_learnt_positions):
        batch.states[row, column] += weights.positions[position, column]
    distance = position + 1 - max(attention.first_page(cache, position) * PAGE, 1)
    attention.set_rotation(weights.rotary, position, batch.rotations[row, attention.BY_POSITION])
    attention.set_rotation(weights.rotary, distance, batch.rotations[row, attention.BY_DISTANCE])


@inline
def _centre(shape: Architecture, state: np.ndarray, out: np.ndarray) -> None:
    sums = load(state, 0, GROUP_LANES)
    for start in range(GROUP, shape.width, GROUP):
        sums = sums + load(state, start, GROUP_LANES)
    mean = vectors.total(sums) / shape.size
    for start in range(0, shape.width, GROUP):
        store(out, start, load(state, start, GROUP_LANES) - mean)
    for column in range(shape.size, shape.width):
        out[column] = 0


@inline
def normalize(weights: Weights, batch: Batch, which: int, row: int) -> None:
    """RMS norm. Layer norm is the same between taking away the mean and adding a shift."""
    shape, state, out = weights.shape, batch.states[row], batch.normalized[row]
    if shape.has_layer_norm:
        _centre(shape, state, out)
        state = out
    squares = vectors.zeros(GROUP_LANES)
    for start in range(0, shape.width, GROUP):
        squares = squares + load(state, start, GROUP_LANES) * load(state, start, GROUP_LANES)
    scale = 1 / sqrt(vectors.total(squares) / shape.size + shape.epsilon)
    for group in range(shape.width // GROUP):
        gains = load(weights.gains[which], group * GROUP, GROUP_LANES)
        values = load(state, group * GROUP, GROUP_LANES) * scale * gains
        if shape.has_layer_norm:
            values = values + load(weights.shifts[which], group * GROUP, GROUP_LANES)
        store(out, group * GROUP, values)
        put_group(batch.inputs, place_of(row, group, shape.width // GROUP), values)


@outlined
def multiply(
    weights: Weights,
    task: Record,
    which: int,
    tiles: range,
    inputs: Inputs,
    out: np.ndarray,
    adds: bool,
    scratch: Scratch,
) -> None:
    """Multiply four rows at a time, and prefetch the next tile of weights."""
    matrix, quads = (
        weights.matrices[which],
        range(task.first_row // QUAD, -(-task.rows // QUAD)),
    )
    groups, pace = matrix.groups, -(-TILE // len(quads))
    last = task.stop * (tiles_in_a_group(weights.shape) if task.kind == ACTIVATE else 1) - 1
    for tile in tiles:
        first, ahead = start_of(matrix, tile), start_of(matrix, tile + 1)
        if tile == last:
            ahead = start_of(weights.matrices[task.next_matrix], task.next_tile)
        scales = load(weights.scales, matrix.first_scale + tile * TILE, TILE_LANES)
        biases = load(weights.biases, matrix.first_scale + tile * TILE, TILE_LANES)
        for quad in quads:
            for row in range(quad * QUAD, (quad + 1) * QUAD):
                for column in range(tile * TILE, (tile + 1) * TILE, LINE_WORDS):
                    prefetch_to_write(out, row * out.shape[1] + column)
            sums = vectors.zeros(PRODUCT_LANES)
            for group in range(groups):
                start, place = first + group * TILE_WORDS, (quad * groups + group) * QUAD
                sums = sums + group_product(weights.tiles, start, inputs, place, ahead, pace)
                ahead += GROUP_WORDS * pace
            store(scratch.tile, 0, sums)
            for row in range(quad * QUAD, min((quad + 1) * QUAD, task.rows)):
                product = (
                    load(scratch.tile, (row - quad * QUAD) * TILE, TILE_LANES) * scales + biases
                )
                column = row * out.shape[1] + tile * TILE
                store(out, column, product + load(out, column, TILE_LANES) if adds else product)


@inline
def activate(shape: Architecture, batch: Batch, row: int, group: int) -> None:
    start = (1 + shape.has_gate) * group * GROUP
    x = load(batch.products[row], start, GROUP_LANES)
    if shape.has_gate:
        up = load(batch.products[row], start + GROUP, GROUP_LANES)
        result = x / (1 + short_exp_of_lanes(0 - x)) * up
    else:
        result = x / (1 + short_exp_of_lanes(x * (-GELU_SLOPE - x * x * GELU_CUBIC)))
    put_group(batch.inner, place_of(row, group, shape.inner_width // GROUP), result)


@inline
def softmax(shape: Architecture, batch: Batch, row: int) -> None:
    masses = batch.masses[row]
    for symbol in range(shape.tokens, len(masses)):
        masses[symbol] = attention.MASKED
    tops = load(masses, 0, GROUP_LANES)
    for start in range(0, len(masses), GROUP):
        tops = vectors.maximum(tops, load(masses, start, GROUP_LANES))
    top = vectors.greatest(tops)
    for start in range(0, len(masses), GROUP):
        store(
            masses, start, short_exp_of_lanes(load(masses, start, GROUP_LANES) - top) + LEAST_MASS
        )
    for symbol in range(shape.tokens, len(masses)):
        masses[symbol] = LONE_BYTE_MASS if symbol < shape.symbols else 0.0
    _fold(masses, batch.fine_residues[row])
    _fold(batch.fine_residues[row], batch.residues[row])


@inline
def _fold(terms: np.ndarray, residues: np.ndarray) -> None:
    for first in range(0, min(len(residues), len(terms)), GROUP):
        sums = load(terms, first, GROUP_LANES)
        for start in range(first + len(residues), len(terms), len(residues)):
            sums = sums + load(terms, start, GROUP_LANES)
        store(residues, first, sums)
