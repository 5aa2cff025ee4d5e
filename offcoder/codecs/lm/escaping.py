"""Tokens coded by their slots among those seen so far, and a new one after an escape.

The counts are of slots too, and take the escape as one of them. So the estimator has its say on
whether the next token is new. `networks/seen.py` has the network's side.
"""

import contextlib
from math import log2
from typing import Any, NamedTuple

import numpy as np

from offcoder.codecs.lm.choosing import Rows, link_contexts, turn_to
from offcoder.codecs.lm.schedule import Feeder
from offcoder.codecs.lm.source import LmSource
from offcoder.coder.interval import DECODE, Coder
from offcoder.coder.sources import CutShort, Source
from offcoder.coder.stream import Stream
from offcoder.kernels.arguments import Packed
from offcoder.kernels.jit import int64, kernel
from offcoder.models.ngram import steps
from offcoder.models.ngram.steps import Counts
from offcoder.models.ngram.trie import MOST_DIGITS
from offcoder.networks import seen as slots
from offcoder.networks import tasks
from offcoder.networks.architecture import padded
from offcoder.networks.runner import Runner
from offcoder.networks.seen import ESCAPE, NEWCOMERS_BIAS, Seen
from offcoder.networks.state import (
    MOST_ROWS,
    RESIDUES,
    Batch,
    Scratch,
    Weights,
    new_scratch,
)
from offcoder.system import parallel, progress

MOST_STREAMS = MOST_ROWS // 2
"""The rows of the batch from here on are for the tokens that have escaped."""
STEPS_AT_ONCE = 16
"""Between looks at the room and the progress."""


class State(NamedTuple):
    weights: Weights
    seen: Seen
    batch: Batch
    scratch: Scratch
    of_slots: Rows
    of_tokens: Rows
    tokens: np.ndarray
    slots: np.ndarray
    """Of each token."""
    costs: np.ndarray
    escaped: np.ndarray
    """The places of this step's escapes."""
    stretch: int


@kernel
def _code_slots(coder: Coder, counts: Counts, state: State, position: int, rows: int) -> int:
    """Return how many escaped."""
    seen, batch, escapes, learns = state.seen, state.batch, 0, not state.of_slots.current.frozen
    for row in range(rows):
        place = row * state.stretch + position
        turn_to(state.of_slots, row)
        linked = link_contexts(counts, state.slots, place, position)
        slot = int64(seen.slot_of[state.tokens[place]])
        slot, chance = steps.step(coder, counts, state.of_slots, linked, slot, learns)
        state.slots[place], state.costs[place] = slot, -log2(chance)
        if learns:
            slots.note(seen, batch, row, slot, state.of_slots.current.unit)
        if slot == ESCAPE:
            for column in range(batch.states.shape[1]):
                batch.states[MOST_STREAMS + escapes, column] = batch.states[row, column]
            state.escaped[escapes], escapes = place, escapes + 1
        else:
            state.tokens[place] = seen.symbol_of[slot]
            slots.follow_line(seen, row, state.tokens[place])
    return escapes


@kernel
def _code_escapes(coder: Coder, counts: Counts, state: State, escapes: int) -> int:
    """Return how many slots are in use."""
    for i in range(escapes):
        place, token = state.escaped[i], int64(state.tokens[state.escaped[i]])
        turn_to(state.of_tokens, MOST_STREAMS + i)
        token, chance = steps.step(coder, counts, state.of_tokens, 0, token, False)
        state.tokens[place] = token = min(token, state.weights.shape.symbols - 1)
        state.costs[place] -= log2(chance)
        slots.follow_line(state.seen, place // state.stretch, token)
        if not state.of_slots.current.frozen:
            slot = slots.add(state.weights, state.seen, token, NEWCOMERS_BIAS, state.scratch)
            state.slots[place] = slot
            linked = link_contexts(counts, state.slots, place, place % state.stretch)
            steps.only_count(counts, linked, slot)
    return state.seen.state.slots  # type: ignore[no-any-return]


class EscapingSource(LmSource):
    """Each text starts from the network as it was trained."""

    shortest_stretch = 1024

    def _code_tokens(self, stream: Stream, tokens: np.ndarray) -> np.ndarray:
        schedule, shape = self._schedule(len(tokens)), self._network.architecture
        weights = slots.with_seen_head(self._network.weights)
        seen = slots.new_seen(shape, self._network.vocabulary.pieces)
        slots.start(weights, seen, scratch := new_scratch(shape, 1))
        threads = parallel.threads_for_one_job()
        runner = Runner(weights, schedule.streams, schedule.pages, threads, seen)
        batch, costs, used = runner.batch, np.zeros(len(tokens)), int(seen.state.slots)
        state: Any = Packed(
            State(
                weights,
                seen,
                batch,
                scratch,
                Rows(batch.masses, batch.masses, batch.residues, self._current),
                Rows(batch.masses, batch.fine_residues, batch.residues, self._current),
                tokens,
                np.zeros_like(tokens),
                costs,
                np.zeros(MOST_STREAMS, np.int64),
                schedule.stretch,
            )
        )
        with contextlib.closing(runner):
            for position, rows in Feeder(
                runner, schedule, self._text(schedule, tokens)
            ).loaded_steps():
                if not position % STEPS_AT_ONCE:
                    self._prepare(stream, position, 2 * rows * STEPS_AT_ONCE)
                    progress.report(progress.CODING, position, schedule.stretch)
                runner.run(tasks.step_over_slots, range(rows), padded(used, RESIDUES))
                counts = self._counting.counts
                if escapes := _code_slots(stream.coder, counts, state, position, rows):
                    runner.run(tasks.head, range(MOST_STREAMS, MOST_STREAMS + escapes))
                    used = _code_escapes(stream.coder, counts, state, escapes)
            self._prepare(stream, schedule.stretch, 0)
        return costs

    def _prepare(self, stream: Stream, position: int, symbols: int) -> None:
        """Raise what the steps before `position` have met, and make room for more symbols."""
        self._counting.raise_errors()
        if stream.mode == DECODE and stream.is_overrun:
            raise CutShort(max(position - 1, 0) // STEPS_AT_ONCE * STEPS_AT_ONCE)
        self._counting.make_room(symbols)
        stream.reserve_for(symbols, Source.most_bytes_per_symbol * MOST_DIGITS)
