"""A text as tokens in several streams, which advance in lock step.

One stream would wait for the weights to come from memory at every token. So the text is cut into
equal streams, and a step codes the next token of each.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from offcoder.kernels.arguments import Packed
from offcoder.kernels.jit import kernel
from offcoder.networks import phases
from offcoder.networks.runner import Runner
from offcoder.networks.state import MOST_ROWS, PAGE, Batch


class Schedule(NamedTuple):
    """How a text of so many tokens is run."""

    tokens: int
    streams: int
    pages: int
    can_roll: bool
    """Whether the window can slide. With learnt positions it starts anew, from its later half."""

    @property
    def stream_length(self) -> int:
        return max(-(-self.tokens // self.streams), 1)

    def places(self, start: int, stop: int) -> np.ndarray:
        """Of the tokens from position `start` to `stop`, in the order in which they are coded."""
        positions = np.arange(start, min(stop, self.stream_length))
        places = (positions[:, None] + self.stream_length * np.arange(self.streams)).ravel()
        return places[places < self.tokens]

    def origin(self, position: int) -> int:
        """The position that the network takes for its first."""
        hop, past_window = self.pages - self.pages // 2, position // PAGE - self.pages
        return 0 if self.can_roll or past_window < 0 else PAGE * hop * (past_window // hop + 1)


class Text(NamedTuple):
    tokens: np.ndarray
    stream_length: int
    first_token: int


@kernel
def _load(batch: Batch, text: Text, first: int, stride: int, rows: int, origin: int) -> None:
    """Each row is given the token before the one that it predicts."""
    for row in range(rows):
        place = first + row * stride
        batch.streams[row], batch.positions[row] = (
            place // text.stream_length,
            place % text.stream_length - origin,
        )
        batch.tokens[row] = text.tokens[place - 1] if batch.positions[row] else text.first_token


class Feeder:
    """Gives a runner the tokens so far."""

    def __init__(self, runner: Runner, schedule: Schedule, text: Text) -> None:
        self._runner, self._schedule = runner, schedule
        self._state: Any = Packed(runner.batch), Packed(text)

    def _run_page(self, start: int, origin: int) -> int:
        """From the place `start` to the end of its page. Return how many rows that is."""
        tokens, stream_length = self._schedule.tokens, self._schedule.stream_length
        rows = min(PAGE, stream_length - start % stream_length, tokens - start)
        _load(*self._state, start, 1, rows, origin)  # type: ignore[call-arg]
        self._runner.run(phases.body, range(rows))
        return rows

    def _turn_page(self, position: int) -> int:
        """Return the origin. If that has moved, the pages that stay in sight are run again."""
        schedule, origin = self._schedule, self._schedule.origin(position)
        if origin != schedule.origin(position - 1):
            for first in range(0, schedule.tokens - position, schedule.stream_length):
                for start in range(first + origin, first + position, PAGE):
                    self._run_page(start, origin)
        return origin

    def loaded_steps(self) -> Iterator[tuple[int, int]]:
        """Each position and its number of rows, once the batch has them."""
        count, stream_length, origin = self._schedule.tokens, self._schedule.stream_length, 0
        for position in range(min(stream_length, count)):
            origin = origin if position % PAGE else self._turn_page(position)
            rows = -(-(count - position) // stream_length)
            _load(*self._state, position, stream_length, rows, origin)  # type: ignore[call-arg]
            yield position, rows

    def step_by_step(self) -> Iterator[np.ndarray]:
        """Give the places that the batch's rows predict, once they do."""
        for position, rows in self.loaded_steps():
            self._runner.run(phases.step, range(rows))
            yield self._schedule.places(position, position + 1)

    def page_by_page(self) -> Iterator[np.ndarray]:
        """The same for an encoder. It knows all tokens, and runs a stream's page in one batch."""
        schedule, batch = self._schedule, self._runner.batch
        for start in range(0, min(schedule.stream_length, schedule.tokens), PAGE):
            places, origin = schedule.places(start, start + PAGE), self._turn_page(start)
            states = np.empty((len(places), batch.states.shape[1]), np.float32)
            for first in range(start, schedule.tokens, schedule.stream_length):
                own = places // schedule.stream_length == first // schedule.stream_length
                states[own] = batch.states[: self._run_page(first, origin)]
            for first in range(0, len(places), MOST_ROWS):
                rows = len(part := places[first : first + MOST_ROWS])
                batch.states[:rows] = states[first : first + rows]
                self._runner.run(phases.output_layer, range(rows))
                yield part
