"""The mixer's loop for logs and tables.

Most of their bytes are as good as certain. Where a cheap guess is, one flag settles the byte, and
the mixer never sees it. For the other bytes, the guess and the expected number are further lanes.
The lanes are in this order: the contexts, the match models, the guess, the numbers.
"""

from typing import NamedTuple

import numpy as np

from offcoder.coder import interval
from offcoder.coder.interval import WHOLE, Coder
from offcoder.coder.stream import Stream
from offcoder.kernels.arguments import Packed
from offcoder.kernels.jit import inline, int64, kernel, uint64
from offcoder.kernels.machine import bit_length, window
from offcoder.models.common.decisions import Tree
from offcoder.models.mixing import contexts, engine, fields, guessing, matches, numbers
from offcoder.models.mixing import features as f
from offcoder.models.mixing.building import lines_for, map_of, new_mixer
from offcoder.models.mixing.contexts import Mixer
from offcoder.models.mixing.features import Past
from offcoder.models.mixing.journal import BUCKET
from offcoder.models.mixing.matches import LENGTH_GROUP, MATCH, Matches, new_matches
from offcoder.models.mixing.recipes import Recipe
from offcoder.models.mixing.source import Engine, EngineSource
from offcoder.models.mixing.surveying import SHARES, Layout

RULED_OUT = f.VALUES[f.TRUST] - 1
"""The trust in a guess that a flag has denied. Any other is the halvings of its risk, twice."""
FEWER_GUESS_BITS = 3
"""Than the match table has. Each byte waits for the guesser's table, so it should fit a cache."""


class FieldModels(NamedTuple):
    fields: fields.Fields
    guesser: guessing.Guesser
    numbers: numbers.Numbers
    sure_below: float


@inline
def _match_models(mixer: Mixer, of_fields: FieldModels) -> int:
    return len(mixer.shape.lanes) - len(mixer.shape.contexts) - 1 - len(of_fields.numbers.lanes)


@inline
def _trust_in(risk: float) -> int:
    return min(bit_length(int64(1 / (risk * risk))) - 1, RULED_OUT - 1)


@inline
def _open_byte(
    tree: Tree, mixer: Mixer, models: np.ndarray, of_fields: FieldModels, guess: int, trust: int
) -> None:
    cursor, past = mixer.cursors[0], Past(mixer.places[0], mixer.history)
    features, count = past.place.features, _match_models(mixer, of_fields)
    fields.describe(of_fields.fields, features)
    guessing.describe(of_fields.guesser, features)
    features[f.TRUST], features[f.GUESS] = trust, (((trust + 1) >> 2) << 8) | guess
    group = LENGTH_GROUP[uint64(models[0].length)] * (models[0].source != 0)
    features[f.MATCH_LENGTH] = group
    features[f.MATCHED_BYTE] = (group << 8) | past.history[uint64(models[0].source)]
    cursor.node = 0
    contexts.hash_contexts(mixer, cursor, past)
    contexts.request_buckets(mixer, cursor)
    for i in range(count):
        matches.expect(models[i], past, tree.paths)
    models[count].state, models[count].path = 4 * (1 + trust), tree.paths[uint64(guess)]
    engine.select_for_byte(mixer, cursor, past)


@inline
def _mix_byte(
    coder: Coder, tree: Tree, mixer: Mixer, models: np.ndarray, of_fields: FieldModels, byte: int
) -> int:
    cursor, past = mixer.cursors[0], Past(mixer.places[0], mixer.history)
    of_numbers = window(models, _match_models(mixer, of_fields) + 1, len(of_fields.numbers.lanes))
    rate = engine.rate_after(mixer.progress, mixer.progress.done)
    mixer.progress.done += 1
    node, depth, cell, cursor.path = 0, 0, 1, tree.paths[uint64(byte)]
    while node >= 0:
        numbers.predict(of_fields.numbers, of_fields.fields, past.place.features, node, of_numbers)
        if cell == 1:
            contexts.find_buckets(mixer, cursor)
        bit = engine.code_decision(coder, mixer, cursor, past, models, (node, depth, cell), rate)
        node, depth, cell = tree.children[uint64(2 * node + bit)], depth + 1, 2 * cell + bit
        if cell >= BUCKET and node >= 0:
            cursor.node, cell = node, 1
            contexts.request_buckets(mixer, cursor)
    return ~node


@kernel
def run(
    coder: Coder,
    symbols: np.ndarray,
    tree: Tree,
    mixer: Mixer,
    matched: Matches,
    of_fields: FieldModels,
) -> None:
    past, models = Past(mixer.places[0], mixer.history), matched.models[0]
    features, count = past.place.features, _match_models(mixer, of_fields)
    for t in range(len(symbols)):
        for i in range(count):
            matches.search(matched, models[i], past)
        guess, situation = guessing.guess(of_fields.guesser, of_fields.fields, past, models[0])
        risk, byte = np.float64(of_fields.guesser.risks[uint64(situation)]), int64(symbols[t])
        is_sure = risk < of_fields.sure_below
        if is_sure and not interval.code_bit(coder, int64(byte != guess), int64(risk * WHOLE)):
            byte = guess
        else:
            trust = RULED_OUT if is_sure else _trust_in(risk)
            _open_byte(tree, mixer, models, of_fields, guess, trust)
            byte = _mix_byte(coder, tree, mixer, models, of_fields, byte)
        symbols[t] = byte
        interval.end_symbol(coder)
        guessing.learn(of_fields.guesser, of_fields.fields, situation, byte != guess, byte)
        numbers.observe(of_fields.numbers, of_fields.fields, features, byte)
        fields.observe(of_fields.fields, features, byte)
        f.observe(past, byte)
        mixer.more_features.observe_more(mixer.journal, past, byte)
        for i in range(count):
            matches.follow(models[i], past, byte)


class SkippingSource(EngineSource):
    most_bytes_per_symbol = EngineSource.most_bytes_per_symbol + 3

    def __init__(
        self, recipe: Recipe, layout: Layout, tree: Tree, seeds: np.ndarray, length: int
    ) -> None:
        lines = lines_for(recipe, length * (layout.mixed_share + 1) // SHARES)
        mixer = new_mixer(recipe, seeds, length, lines)
        mixer.maps.reshape(recipe.lanes, -1)[-recipe.number_lanes :] = map_of(
            numbers.first_chances()
        )
        matched = new_matches(recipe.matches, length, recipe.match_bits)
        models = np.zeros((1, recipe.lanes - len(recipe.contexts)), MATCH)
        models[0, : len(recipe.matches)] = matched.models[0]
        super().__init__(Engine(tree, mixer, matched._replace(models=models)))
        of_fields = FieldModels(
            fields.new_fields(layout.record_end, layout.separator),
            guessing.new_guesser(
                min(length.bit_length() + 1, recipe.match_bits - FEWER_GUESS_BITS)
            ),
            numbers.new_numbers(recipe.number_lanes, tree),
            recipe.sure_below,
        )
        self._state.append(Packed(of_fields))

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        run(stream.coder, symbols, *self._state)
