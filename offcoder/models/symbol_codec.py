"""The usual block codec: an alphabet's side information, then its symbols under a model."""

import numpy as np

from offcoder import varint
from offcoder.alphabets.registry import find_alphabet
from offcoder.coder.interval import DECODE, ENCODE, MEASURE
from offcoder.coder.sources import CutShort, Source, drive, symbol_type
from offcoder.coder.stream import Stream
from offcoder.models.base import Model
from offcoder.models.codec import (
    DEFAULT_MEMORY_LIMIT,
    RUN_BYTES,
    BlockCodec,
    Run,
    Settings,
    Work,
    check_memory,
)
from offcoder.models.method import Method
from offcoder.models.parts.probe import looks_random
from offcoder.models.side_text import SIDE_TEXT

LARGEST_SYMBOL_COUNT = 1 << 30


class SymbolCodec(BlockCodec):
    def __init__(self, settings: Settings, model: Model, method: Method) -> None:
        super().__init__(settings)
        self._model, self._alphabet = model, find_alphabet(settings.alphabet)
        self._method = method
        self.carries_on = settings.alphabet == "bytes" and model.carries_on(method)
        most_bytes = LARGEST_SYMBOL_COUNT // self._alphabet.symbols_per_byte
        self.largest_block = min(self.largest_block, most_bytes)

    def memory(self, length: int) -> int:
        tables = self._model.memory(self._alphabet.symbols_per_byte * length)
        return tables + self._alphabet.memory_per_byte * length

    def work(self, length: int, size: int, head: bytes) -> Work:
        model, alphabet = self._model, self._alphabet
        symbols, d = alphabet.most_symbols(length, head)
        if not model.decodes_with_estimator:
            return Work(symbols * model.symbol_seconds(d, 0.0))
        sample, estimated = self._method.sample(), model.estimated_symbols(self._method, d)
        each = model.symbol_seconds(d, sample.step_seconds(estimated))
        set_up = sample.set_up_seconds(estimated)
        return Work(symbols * each, set_up, set_up_is_kept=alphabet.fixed or model.binary)

    def encode(self, data: bytes) -> bytes | None:
        if self._model.skips_noise and looks_random(data):
            return None
        split, stream = self._alphabet.split(data), Stream(ENCODE, tolerance=self._model.tolerance)
        room = self._room_for_tables(len(data), len(split.symbols), split.d, DEFAULT_MEMORY_LIMIT)
        self._code(split.d, stream, split.symbols, room)
        return split.side(None).written(SIDE_TEXT) + stream.tobytes() or b"\0"

    def _room_for_tables(self, length: int, count: int, d: int, memory_limit: int) -> int:
        """The encoder asks too, so that it writes nothing that the default limit would refuse."""
        model, used = self._model, self._alphabet.memory_per_byte * length
        used += 0 if model.grows else model.memory(count)
        used += model.convert(self._method, d).set_up_bytes if model.decodes_with_estimator else 0
        check_memory(used, memory_limit)
        return memory_limit - used

    def _code(self, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int) -> None:
        source = self._model.start(self._method, d, stream, symbols, memory_limit)
        if self._alphabet.line_end is not None:
            source.restart_after(self._alphabet.line_end)
        drive(source, stream, symbols)

    def decode(self, payload: bytes, length: int, memory_limit: int, is_cut: bool = False) -> bytes:
        model, cursor = self._model, varint.Cursor(payload)
        check_memory(self._alphabet.memory_per_byte * length, memory_limit)
        count, d, join = self._alphabet.read_side(cursor.read, length, SIDE_TEXT)
        model.check_alphabet(d)
        room = self._room_for_tables(length, count, d, memory_limit)
        stream = Stream(DECODE, payload[cursor.position :], is_cut, model.tolerance)
        symbols: np.ndarray = np.zeros(count, symbol_type(d))
        try:
            self._code(d, stream, symbols, room)
        except CutShort as cut:
            if not is_cut:
                raise
            symbols = symbols[: cut.certain]
        return join(symbols)

    def start_run(self) -> Run:
        return _SourceRun(self._model.start_run(RUN_BYTES))


class _SourceRun(Run):
    def __init__(self, source: Source) -> None:
        self._source = source

    def _drive(self, stream: Stream, symbols: np.ndarray) -> Stream:
        drive(self._source, stream, symbols)
        return stream

    def encode(self, data: bytes) -> bytes:
        return self._drive(Stream(ENCODE), np.frombuffer(data, np.uint8)).shortest_bytes() or b"\0"

    def decode(self, payload: bytes, length: int) -> bytes:
        self._drive(Stream(DECODE, payload), symbols := np.zeros(length, np.uint8))
        return symbols.tobytes()

    def learn(self, data: bytes) -> None:
        self._drive(Stream(MEASURE), np.frombuffer(data, np.uint8))
