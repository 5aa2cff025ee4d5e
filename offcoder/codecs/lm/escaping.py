"""Tokens coded by their slots among those seen so far, and a new one after an escape.

The counts are of slots too, and take the escape as one of them. So the estimator has its say on
whether the next token is new. `networks/seen.py` has the network's side.
"""

import contextlib
from math import log2
from typing import Any, NamedTuple

import numpy as np

from offcoder.codecs.lm.choosing import link_contexts
from offcoder.codecs.lm.schedule import Feeder
from offcoder.codecs.lm.source import LmSource
from offcoder.coder.interval import DECODE, Coder
from offcoder.coder.sources import CutShort, Source
from offcoder.coder.stream import Stream
from offcoder.kernels.arguments import Packed
from offcoder.kernels.jit import int64, kernel
from offcoder.kernels.memory import Record
from offcoder.kernels.vectors import load
from offcoder.models.ngram import steps
from offcoder.models.ngram.steps import Counts
from offcoder.models.ngram.trie import MOST_DIGITS
from offcoder.networks import bands, phases
from offcoder.networks import seen as slots
from offcoder.networks.products import GROUP, GROUP_LANES, TILE, place_of, put_group
from offcoder.networks.runner import Runner
from offcoder.networks.seen import ESCAPE, NEWCOMERS_BIAS, Seen
from offcoder.networks.state import BANDS, MOST_ROWS, Batch, Scratch, new_scratch
from offcoder.system import parallel, progress

MOST_STREAMS = MOST_ROWS // 2
"""The rows of the batch from here on are for the tokens that have escaped."""
STEPS_AT_ONCE = 16
"""Between looks at the room and the progress."""


class State(NamedTuple):
    seen: Seen
    batch: Batch
    scratch: Scratch
    current: Record
    tokens: np.ndarray
    slots: np.ndarray
    """Of each token."""
    costs: np.ndarray
    escaped: np.ndarray
    """The places of this step's escapes."""
    stream_length: int


@kernel
def _code_slots(
    coder: Coder, counts: Counts, state: State, position: int, rows: int, tiles: int
) -> int:
    """Return how many escaped."""
    seen, batch, escapes, learns = state.seen, state.batch, 0, not state.current.frozen
    groups = batch.normalized.shape[1] // GROUP
    for row in range(rows):
        place = row * state.stream_length + position
        bands.turn_to(seen.bands, row, tiles * TILE)
        linked = link_contexts(counts, state.slots, place, position)
        slot = int64(seen.slot_of[state.tokens[place]])
        slot, chance = steps.step(coder, counts, seen.bands, linked, slot, learns)
        state.slots[place], state.costs[place] = slot, -log2(chance)
        if learns:
            slots.note(seen, batch, row, slot)
        if slot == ESCAPE:
            for group in range(groups):
                values = load(batch.normalized[row], group * GROUP, GROUP_LANES)
                put_group(batch.inputs, place_of(MOST_STREAMS + escapes, group, groups), values)
            state.escaped[escapes], escapes = place, escapes + 1
        else:
            state.tokens[place] = seen.symbol_of[slot]
            slots.follow_line(seen, row, state.tokens[place])
    return escapes


@kernel
def _code_escapes(coder: Coder, counts: Counts, state: State, escapes: int) -> int:
    """Return how many slots are in use."""
    seen = state.seen
    for i in range(escapes):
        place = state.escaped[i]
        bands.turn_to(seen.bands, MOST_STREAMS + i, bands.band_width(seen.bands))
        outcome = bands.outcome_at(seen.bands, int64(state.tokens[place]))
        outcome, chance = steps.step(coder, counts, seen.bands, 0, outcome, False)
        token = min(bands.column_of(seen.bands, outcome), seen.head.shape.tokens - 1)
        state.tokens[place], state.costs[place] = token, state.costs[place] - log2(chance)
        slots.follow_line(seen, place // state.stream_length, token)
        if not state.current.frozen:
            state.slots[place] = slot = slots.add(seen, token, NEWCOMERS_BIAS, state.scratch)
            linked = link_contexts(counts, state.slots, place, place % state.stream_length)
            steps.only_count(counts, linked, slot)
    return seen.state.slots  # type: ignore[no-any-return]


class EscapingSource(LmSource):
    """Each text starts from the network as it was trained."""

    shortest_stream = 1024

    def _code_tokens(self, stream: Stream, tokens: np.ndarray) -> np.ndarray:
        schedule, (weights, vocabulary, *_) = self._schedule(len(tokens)), self._network
        threads, scratch = parallel.threads_for_one_job(), new_scratch(weights.shape, 1)
        runner = Runner(weights, schedule.streams, schedule.pages, threads, vocabulary.pieces)
        slots.start(runner.seen, scratch)
        costs, used = np.zeros(len(tokens)), int(runner.seen.state.slots)
        of_text = tokens, np.zeros_like(tokens), costs, np.zeros(MOST_STREAMS, np.int64)
        state: Any = Packed(
            State(
                runner.seen, runner.batch, scratch, self._current, *of_text, schedule.stream_length
            )
        )
        with contextlib.closing(runner):
            for position, rows in Feeder(
                runner, schedule, self._text(schedule, tokens)
            ).loaded_steps():
                if not position % STEPS_AT_ONCE:
                    self._prepare(stream, position, 2 * rows * STEPS_AT_ONCE)
                    progress.report(progress.CODING, position, schedule.stream_length)
                runner.run(phases.step_over_slots, range(rows), tiles := -(-used // (BANDS * TILE)))
                counts = self._counting.counts
                if escapes := _code_slots(stream.coder, counts, state, position, rows, tiles):
                    runner.run(phases.unseen_head, range(MOST_STREAMS, MOST_STREAMS + escapes))
                    used = _code_escapes(stream.coder, counts, state, escapes)
            self._prepare(stream, schedule.stream_length, 0)
        return costs

    def _prepare(self, stream: Stream, position: int, symbols: int) -> None:
        """Raise what the steps before `position` have met, and make room for more symbols."""
        self._counting.raise_errors()
        if stream.mode == DECODE and stream.is_overrun:
            raise CutShort(max(position - 1, 0) // STEPS_AT_ONCE * STEPS_AT_ONCE)
        self._counting.make_room(symbols)
        stream.reserve_for(symbols, Source.most_bytes_per_symbol * MOST_DIGITS)
