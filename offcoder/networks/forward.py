"""The steps of the forward pass. `tasks.py` has their order."""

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
    QUAD,
    TILE,
    TILE_LANES,
    TILE_WORDS,
    Inputs,
    group_product,
    no_sums,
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
    RMS_NORM,
    PROJECT,
    REMEMBER,
    ATTEND,
    REMEMBER_AND_ATTEND,
    ADD_ATTENDED,
    GATE,
    ADD_DOWN,
    SCORE,
    SOFTMAX,
) = range(11)
TILES_IN_A_GATE = 2 * GROUP // TILE
LEAST_MASS, LONE_BYTE_MASS = 1e-12, 1e-6
"""Beside the likeliest token's 1."""


@inline
def _start_of(matrix: Record, tile: int) -> int:
    return matrix.start + tile * matrix.groups * TILE_WORDS


@inline
def embed(weights: Weights, cache: KeyValueCache, batch: Batch, which: int, row: int) -> None:
    """A symbol that is no token enters as zeros."""
    matrix, token, position = weights.matrices[which], batch.tokens[row], batch.positions[row]
    is_token = token < weights.shape.tokens
    token *= is_token
    first = _start_of(matrix, token // TILE) + token % TILE
    scale = weights.scales[matrix.first_scale + token] * np.float32(is_token)
    for column in range(weights.shape.width):
        word = weights.tiles[first + column // 4 * TILE]
        batch.states[row, column] = np.float32(np.int8(word >> (8 * (column % 4)))) * scale
    distance = position + 1 - max(attention.first_page(cache, position) * PAGE, 1)
    attention.set_rotation(weights.rotary, position, batch.rotations[row, attention.BY_POSITION])
    attention.set_rotation(weights.rotary, distance, batch.rotations[row, attention.BY_DISTANCE])


@inline
def rms_norm(weights: Weights, batch: Batch, which: int, row: int) -> None:
    shape, state = weights.shape, batch.states[row]
    squares = load(state, 0, GROUP_LANES) * 0
    for start in range(0, shape.width, GROUP):
        squares = squares + load(state, start, GROUP_LANES) * load(state, start, GROUP_LANES)
    scale = 1 / sqrt(vectors.total(squares) / shape.size + shape.epsilon)
    for group in range(shape.width // GROUP):
        gains = load(weights.norms[which], group * GROUP, GROUP_LANES)
        values = load(state, group * GROUP, GROUP_LANES) * scale * gains
        put_group(batch.inputs, place_of(row, group, shape.width // GROUP), values)


@outlined
def multiply(
    weights: Weights,
    task: Record,
    tiles: range,
    inputs: Inputs,
    out: np.ndarray,
    adds: bool,
    scratch: Scratch,
) -> None:
    """Multiply four rows at a time, and prefetch the next tile of weights."""
    matrix, quads = weights.matrices[task.which], -(-len(out) // QUAD)
    groups, pace = matrix.groups, -(-TILE // quads)
    last = task.stop * (TILES_IN_A_GATE if task.kind == GATE else 1) - 1
    for tile in tiles:
        first, ahead = _start_of(matrix, tile), _start_of(matrix, tile + 1)
        if tile == last:
            ahead = _start_of(weights.matrices[task.next_matrix], task.next_tile)
        scales = load(weights.scales, matrix.first_scale + tile * TILE, TILE_LANES)
        for quad in range(quads):
            for row in range(quad * QUAD, (quad + 1) * QUAD):
                for column in range(tile * TILE, (tile + 1) * TILE, LINE_WORDS):
                    prefetch_to_write(out, row * out.shape[1] + column)
            sums = no_sums(inputs)
            for group in range(groups):
                start, place = first + group * TILE_WORDS, (quad * groups + group) * QUAD
                sums = sums + group_product(weights.tiles, start, inputs, place, ahead, pace)
                ahead += GROUP_WORDS * pace
            store(scratch.tile, 0, sums)
            for row in range(quad * QUAD, min((quad + 1) * QUAD, len(out))):
                product = load(scratch.tile, (row - quad * QUAD) * TILE, TILE_LANES) * scales
                column = row * out.shape[1] + tile * TILE
                store(out, column, product + load(out, column, TILE_LANES) if adds else product)


@inline
def gate(shape: Architecture, batch: Batch, row: int, group: int) -> None:
    opening = load(batch.products[row], 2 * group * GROUP, GROUP_LANES)
    up = load(batch.products[row], (2 * group + 1) * GROUP, GROUP_LANES)
    place = place_of(row, group, shape.inner_width // GROUP)
    put_group(batch.inner, place, opening / (1 + short_exp_of_lanes(0 - opening)) * up)


@inline
def softmax(shape: Architecture, batch: Batch, row: int) -> None:
    masses = batch.masses[row]
    for symbol in range(shape.tokens, len(masses)):
        masses[symbol] = attention.UNSEEN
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
