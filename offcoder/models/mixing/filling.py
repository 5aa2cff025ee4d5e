"""Filling the table of contexts from a known text. That needs no mixing, and is quick."""

from typing import Any

import numpy as np

from offcoder.kernels.arguments import Packed
from offcoder.kernels.jit import inline, kernel, uint64
from offcoder.models.common.decisions import Tree
from offcoder.models.mixing import contexts
from offcoder.models.mixing.contexts import Mixer
from offcoder.models.mixing.features import Past
from offcoder.models.mixing.journal import BUCKET
from offcoder.models.mixing.matches import Matches
from offcoder.models.mixing.source import STRIPE, Engine


@inline
def _count_bucket(tree: Tree, mixer: Mixer, matched: Matches, side: int) -> None:
    cursor = mixer.cursors[side]
    node, depth, cell = cursor.node, cursor.depth, 1
    contexts.find_buckets(mixer, cursor)
    while node >= 0 and cell < BUCKET:
        bit = (cursor.path >> depth) & 1
        for i in range(len(mixer.shape.contexts)):
            place = uint64(cursor.buckets[i] + cell)
            mixer.table[place] = mixer.following[uint64(2 * mixer.table[place] + bit)]
        node, depth, cell = tree.children[uint64(2 * node + bit)], depth + 1, 2 * cell + bit
    cursor.node, cursor.depth = node, depth
    past = Past(mixer.places[side], mixer.history)
    contexts.leave_bucket(mixer, cursor, past, matched.models[side])


@kernel
def _count(text: np.ndarray, sides: int, tree: Tree, mixer: Mixer, matched: Matches) -> None:
    stripe = contexts.start_stripes(mixer, matched, len(text), sides)
    for t in range(stripe):
        contexts.start_bytes(mixer, tree, text, t, stripe, sides)
        side = mixer.progress.lead
        while mixer.cursors[uint64(side)].node >= 0:
            _count_bucket(tree, mixer, matched, uint64(side))
            side = contexts.next_side(mixer, side)
    contexts.end_stripes(mixer, len(text), sides)


def fill(engine: Engine, text: np.ndarray) -> None:
    state: Any = [Packed(each) for each in engine]
    for start in range(0, len(text), 2 * STRIPE):
        stripes = text[start : start + 2 * STRIPE]
        _count(stripes, 2 if len(stripes) == 2 * STRIPE else 1, *state)
