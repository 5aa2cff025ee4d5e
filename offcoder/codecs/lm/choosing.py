"""Coding each stream's next token: its n-gram counts, which back off to the network's row."""

from math import log2
from typing import NamedTuple

import numpy as np

from offcoder.coder.interval import Coder
from offcoder.kernels.jit import inline, int64, kernel, uint64
from offcoder.kernels.memory import Record, record_type
from offcoder.models.ngram import steps
from offcoder.models.ngram.steps import Counts
from offcoder.models.ngram.trie import EMPTY_LINK, LONGER, NOWHERE, find, word
from offcoder.networks.state import FINE_RESIDUES, RESIDUES

CURRENT = record_type(row=np.int64, unit=np.float64, frozen=np.bool_)


class Rows(NamedTuple):
    """A batch's masses, as the base of the counts."""

    masses: np.ndarray
    fine_residues: np.ndarray
    residues: np.ndarray
    current: Record

    def mass_of(self, low_bits: int, bits: int) -> float:
        return _sum_of(self, low_bits, bits) * self.current.unit


@inline
def _sum_of(rows: Rows, low_bits: int, bits: int) -> float:
    fine = rows.fine_residues if (1 << bits) <= FINE_RESIDUES else rows.masses
    terms = (rows.residues if (1 << bits) <= RESIDUES else fine)[rows.current.row]
    total = 0.0
    for i in range(low_bits, len(terms), 1 << bits):
        total += terms[uint64(i)]
    return total


@inline
def link_contexts(counts: Counts, tokens: np.ndarray, place: int, position: int) -> int:
    """Each is found afresh, since the other streams have counted since this one's last token."""
    linked = min(len(counts.orders.entries), position + 1)
    for order in range(linked):
        link = EMPTY_LINK
        for token in tokens[place - order : place]:
            entry = find(counts.trie, word(counts.trie, link), int64(token))
            if entry == NOWHERE:
                return order
            link = entry + LONGER
        counts.orders.links[order] = link
    return linked


@kernel
def code_tokens(
    coder: Coder,
    counts: Counts,
    rows: Rows,
    tokens: np.ndarray,
    places: np.ndarray,
    stream_length: int,
    costs: np.ndarray,
) -> None:
    """Row `i` predicts `tokens[places[i]]`. A stream starts at each multiple of `stream_length`."""
    for row, place in enumerate(places):
        rows.current.row = row
        rows.current.unit = 1 / _sum_of(rows, 0, 0)
        token, linked = (
            int64(tokens[place]),
            link_contexts(counts, tokens, place, place % stream_length),
        )
        token, chance = steps.step(coder, counts, rows, linked, token, not rows.current.frozen)
        tokens[place], costs[place] = token, -log2(chance)
