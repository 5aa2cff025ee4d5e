"""A text as tokens in several streams, which advance in lock step.

One stream would wait for the weights to come from memory at every token. So the text is cut into
stretches, and a step codes the next token of each. The encoder knows them all, so it runs each
stream a page ahead in one batch. That gives the same rows.
"""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from offcoder.codecs.lm import choosing
from offcoder.coder.interval import DECODE
from offcoder.coder.numbers import code_number, code_size
from offcoder.coder.sources import CutShort, Source
from offcoder.coder.stream import Stream
from offcoder.errors import DamagedError
from offcoder.kernels.arguments import Packed
from offcoder.kernels.memory import record
from offcoder.models.ngram.counting import Counting
from offcoder.models.ngram.trie import MOST_DIGITS
from offcoder.networks import tasks
from offcoder.networks.runner import Runner
from offcoder.networks.state import MOST_ROWS, PAGE
from offcoder.system import parallel, progress

if TYPE_CHECKING:
    from offcoder.networks.loading import Network

SHORTEST_STRETCH = 2048
# A pass over the weights costs as much as this many rows, and a byte of an archive pays for so
# many products. So no small archive can ask for long work.
PASS_ROWS, PRODUCTS_FOR_A_BYTE, FREE_BYTES = 16, 1 << 34, 10
CUT_SLACK = 100
"""A hundredth of a payload is still worth salvaging."""


class Schedule(NamedTuple):
    """How a text of so many tokens is run."""

    tokens: int
    streams: int
    pages: int

    @property
    def stretch(self) -> int:
        return max(-(-self.tokens // self.streams), 1)

    def places(self, start: int, stop: int) -> np.ndarray:
        """Of the tokens from position `start` to `stop`, in the order in which they are coded."""
        positions = np.arange(start, min(stop, self.stretch))
        places = (positions[:, None] + self.stretch * np.arange(self.streams)).ravel()
        return places[places < self.tokens]


class Tokenized(NamedTuple):
    tokens: np.ndarray
    has_crlf: bool
    """Whether each line feed had a carriage return before it, which the network is spared."""


class LmSource(Source):
    """It takes a whole text at once."""

    alphabet_size, slice_size = 256, 1 << 62

    def __init__(self, network: "Network", counting: Counting, streams: int, pages: int) -> None:
        self._network, self._counting, self._most = network, counting, (streams, pages)
        self._current = record(choosing.CURRENT)

    def freeze(self) -> None:
        self._current["frozen"] = True

    def tokenized(self, data: bytes) -> Tokenized:
        has_crlf = 0 < data.count(b"\r\n") == data.count(b"\n")
        plain = data.replace(b"\r\n", b"\n") if has_crlf else data
        return Tokenized(self._network.vocabulary.tokens_of(plain), has_crlf)

    def _schedule(self, tokens: int) -> Schedule:
        streams, pages = self._most
        return Schedule(tokens, min(max(tokens // SHORTEST_STRETCH, 1), streams), pages)

    def least_bytes(self, tokens: int) -> int:
        """What an archive must spend on this many tokens."""
        schedule, weights = self._schedule(tokens), self._network.weights
        shape = weights.shape
        attention = 8 * shape.layers * shape.heads * shape.head_width * schedule.pages * PAGE
        passes = 4 * len(weights.tiles) * (tokens + PASS_ROWS * schedule.stretch)
        return (passes + attention * tokens) // PRODUCTS_FOR_A_BYTE - FREE_BYTES

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        self.encode(stream, self.tokenized(symbols.astype(np.uint8).tobytes()))

    def encode(self, stream: Stream, text: Tokenized) -> None:
        code_number(stream, int(text.has_crlf), np.ones(2))
        code_size(stream, len(text.tokens))
        costs = self._code_tokens(stream, text.tokens)
        if len(stream.costs):
            lengths = np.array([len(piece) for piece in self._pieces(text.has_crlf)])[text.tokens]
            stream.spread_costs((costs / lengths).repeat(lengths))

    def decode(self, stream: Stream, length: int, size: int) -> bytes:
        """A text of `length` bytes from a payload of `size`; or if that is cut, its start."""
        has_crlf, count = code_number(stream, 0, np.ones(2)), code_size(stream, 0)
        if count > length or self.least_bytes(count) > size * (CUT_SLACK if stream.is_cut else 1):
            raise DamagedError("the number of tokens is damaged")
        tokens = np.zeros(count, np.int32)
        try:
            self._code_tokens(stream, tokens)
        except CutShort as cut:
            if not stream.is_cut:
                raise
            tokens = tokens[: cut.certain]
        pieces = self._pieces(bool(has_crlf))
        if np.array([len(piece) for piece in pieces])[tokens].sum() > length:
            raise DamagedError("the tokens are longer than their block")
        return b"".join(map(pieces.__getitem__, tokens.tolist()))

    def _pieces(self, has_crlf: bool) -> list[bytes]:
        pieces = self._network.vocabulary.pieces
        return [piece.replace(b"\n", b"\r\n") for piece in pieces] if has_crlf else pieces

    def _code_tokens(self, stream: Stream, tokens: np.ndarray) -> np.ndarray:
        """Return each token's ideal bits."""
        schedule, costs, done = self._schedule(len(tokens)), np.zeros(len(tokens)), 0
        runner = Runner(
            self._network.weights, schedule.streams, schedule.pages, parallel.threads_for_one_job()
        )
        batch = runner.batch
        rows: Any = Packed(
            choosing.Rows(batch.masses, batch.fine_residues, batch.residues, self._current)
        )
        predicting = self._step_by_step if stream.mode == DECODE else self._page_by_page
        with contextlib.closing(runner):
            for places in predicting(runner, schedule, tokens):
                self._counting.make_room(len(places))
                stream.reserve_for(len(places), Source.most_bytes_per_symbol * MOST_DIGITS)
                counts = self._counting.counts
                choosing.code_tokens(
                    stream.coder, counts, rows, tokens, places, schedule.stretch, costs
                )
                self._counting.raise_errors()
                if stream.mode == DECODE and stream.is_overrun:
                    raise CutShort(int(places[0]))
                progress.report(progress.CODING, done := done + len(places), len(tokens))
        return costs

    def _load(
        self, runner: Runner, schedule: Schedule, tokens: np.ndarray, places: np.ndarray
    ) -> None:
        """Each row is given the token before the one that it predicts."""
        batch, rows = runner.batch, len(places)
        batch.streams[:rows], batch.positions[:rows] = np.divmod(places, schedule.stretch)
        first = self._network.architecture.first_token
        batch.tokens[:rows] = np.where(batch.positions[:rows], tokens[places - 1], first)

    def _step_by_step(
        self, runner: Runner, schedule: Schedule, tokens: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Give the places that the batch's rows predict, once they do."""
        for position in range(min(schedule.stretch, schedule.tokens)):
            self._load(runner, schedule, tokens, places := schedule.places(position, position + 1))
            runner.run(tasks.step, len(places))
            yield places

    def _page_by_page(
        self, runner: Runner, schedule: Schedule, tokens: np.ndarray
    ) -> Iterator[np.ndarray]:
        for start in range(0, min(schedule.stretch, schedule.tokens), PAGE):
            places = schedule.places(start, start + PAGE)
            states = np.empty((len(places), runner.batch.states.shape[1]), np.float32)
            for stream in np.unique(places // schedule.stretch):
                own = np.flatnonzero(places // schedule.stretch == stream)
                self._load(runner, schedule, tokens, places[own])
                runner.run(tasks.body, len(own))
                states[own] = runner.batch.states[: len(own)]
            for first in range(0, len(places), MOST_ROWS):
                rows = len(part := places[first : first + MOST_ROWS])
                runner.batch.states[:rows] = states[first : first + rows]
                runner.run(tasks.head, rows)
                yield part
