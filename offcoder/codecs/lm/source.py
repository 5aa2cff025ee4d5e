"""A text as a network's tokens, each coded by its counts and the network's whole row."""

import contextlib
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from offcoder.alphabets.pieces import lengths_of
from offcoder.codecs.lm import choosing
from offcoder.codecs.lm.schedule import Feeder, Schedule, Text
from offcoder.coder.interval import DECODE
from offcoder.coder.numbers import code_number, code_size
from offcoder.coder.sources import CutShort, Source
from offcoder.coder.stream import Stream
from offcoder.errors import DamagedError
from offcoder.kernels.arguments import Packed
from offcoder.kernels.memory import record
from offcoder.models.ngram.counting import Counting
from offcoder.models.ngram.trie import MOST_DIGITS
from offcoder.networks.runner import Runner
from offcoder.networks.state import PAGE
from offcoder.system import parallel, progress

if TYPE_CHECKING:
    from offcoder.networks.loading import Network

SHORTEST_STREAM = 2048
# A pass over the weights costs as much as this many rows, and a byte of an archive pays for so
# many products. So no small archive can ask for long work.
PASS_ROWS, PRODUCTS_FOR_A_BYTE, FREE_BYTES = 16, 1 << 34, 10
CUT_SLACK = 100
"""A hundredth of a payload is still worth salvaging."""


class Tokenized(NamedTuple):
    tokens: np.ndarray
    has_crlf: bool
    """Whether each line feed had a carriage return before it, which the network is spared."""


class LmSource(Source):
    """It takes a whole text at once."""

    alphabet_size, slice_size = 256, 1 << 62
    shortest_stream = SHORTEST_STREAM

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
        can_roll = not self._network.architecture.has_learnt_positions
        return Schedule(
            tokens, min(max(tokens // self.shortest_stream, 1), streams), pages, can_roll
        )

    def least_bytes(self, tokens: int) -> int:
        """What an archive must spend on this many tokens."""
        schedule, weights = self._schedule(tokens), self._network.weights
        shape = weights.shape
        attention = 8 * shape.layers * shape.heads * shape.head_width * schedule.pages * PAGE
        passes = 4 * len(weights.tiles) * (tokens + PASS_ROWS * schedule.stream_length)
        passes *= 1 if schedule.can_roll else 2
        return (passes + attention * tokens) // PRODUCTS_FOR_A_BYTE - FREE_BYTES

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        self.encode(stream, self.tokenized(symbols.astype(np.uint8).tobytes()))

    def encode(self, stream: Stream, text: Tokenized) -> None:
        code_number(stream, int(text.has_crlf), np.ones(2))
        code_size(stream, len(text.tokens))
        costs = self._code_tokens(stream, text.tokens)
        if len(stream.costs):
            lengths = lengths_of(text.tokens, self._pieces(text.has_crlf))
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
        if lengths_of(tokens, pieces).sum() > length:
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
        feeder = Feeder(runner, schedule, self._text(schedule, tokens))
        with contextlib.closing(runner):
            for places in feeder.step_by_step() if stream.mode == DECODE else feeder.page_by_page():
                self._counting.make_room(len(places))
                stream.reserve_for(len(places), Source.most_bytes_per_symbol * MOST_DIGITS)
                counts = self._counting.counts
                choosing.code_tokens(
                    stream.coder, counts, rows, tokens, places, schedule.stream_length, costs
                )
                self._counting.raise_errors()
                if stream.mode == DECODE and stream.is_overrun:
                    raise CutShort(int(places[0]))
                progress.report(progress.CODING, done := done + len(places), len(tokens))
        return costs

    def _text(self, schedule: Schedule, tokens: np.ndarray) -> Text:
        return Text(tokens, schedule.stream_length, self._network.architecture.first_token)
