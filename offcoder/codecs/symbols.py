"""The usual codec: an alphabet's side information, then its symbols under a model."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from offcoder import varint
from offcoder.codecs.base import MAX_BLOCK_SIZE, Codec, Externals, Method, Names, Work
from offcoder.codecs.estimating import EstimatingCodec
from offcoder.codecs.side_text import SIDE_TEXT
from offcoder.coder.interval import DECODE, ENCODE
from offcoder.coder.sources import CutShort, Source, drive, symbol_type
from offcoder.coder.stream import Stream
from offcoder.errors import SettingsError
from offcoder.models.base import Model
from offcoder.system.parallel import Threads
from offcoder.system.resources import check_memory

if TYPE_CHECKING:
    from offcoder.conversions.base import Conversion
    from offcoder.estimators.machinery.base import Estimator

LARGEST_SYMBOL_COUNT = 1 << 30


class SymbolCodec(EstimatingCodec):
    def __init__(self, given: Method, externals: Externals, model: Model, name: str = "") -> None:
        super().__init__(given, externals, name or model.spec, model.default_estimator)
        self.model, self.has_offline_length = model, model.has_offline_length
        most_bytes = LARGEST_SYMBOL_COUNT // self.alphabet.symbols_per_byte
        self.largest_block = min(MAX_BLOCK_SIZE, most_bytes)

    def check_alphabet(self, d: int) -> None:
        if d > self.model.largest_alphabet:
            raise SettingsError(
                f"{self.name} takes at most {self.model.largest_alphabet} symbols, "
                "which rules out this alphabet; the nearest that works is order:k=1, or ngram"
            )

    def check_conversion(self, conversion: "Conversion") -> None:
        self.model.check(conversion)

    def estimated_symbols(self, estimator: "Estimator", d: int) -> int:
        return self.model.estimated_symbols(estimator, d)

    def knows_estimated_symbols(self) -> bool:
        return self.alphabet.fixed or self.model.binary

    def threads(self, length: int) -> Threads:
        """Python code gains nothing from running beside itself."""
        is_python = self.decodes_with_estimator and self.any_conversion.estimator.python_code
        return Threads.ALL if is_python else Threads.ONE

    def memory(self, length: int) -> int:
        tables = self.model.memory(self.alphabet.symbols_per_byte * length)
        return tables + self.alphabet.memory_per_byte * length

    def work(self, length: int, size: int, head: bytes) -> Work:
        symbols, d = self.alphabet.most_symbols(length, head)
        if not self.decodes_with_estimator:
            return Work(symbols * self.model.symbol_seconds(d, 0.0))
        conversion = self.any_conversion
        estimated = self.estimated_symbols(conversion.estimator, d)
        each = self.model.symbol_seconds(d, conversion.step_seconds(estimated))
        set_up = conversion.set_up_seconds(estimated)
        return Work(symbols * each, set_up, set_up_is_kept=self.knows_estimated_symbols())

    def source(self, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int) -> Source:
        self.check_alphabet(d)
        return self.model.start(self._for_the_model(d, stream), d, stream, symbols, memory_limit)

    def _for_the_model(self, d: int, stream: Stream) -> Any:
        return self.conversion(d)

    def encode(self, data: bytes) -> bytes | None:
        split, stream = self.alphabet.split(data), Stream(ENCODE, tolerance=self.tolerance)
        limit = self.externals.memory_limit
        source = self._started(split.d, stream, split.symbols, len(data), limit)
        drive(source, stream, split.symbols)
        return (split.side(None).written(SIDE_TEXT) + stream.tobytes()) or b"\0"

    def decode(self, payload: bytes, length: int, memory_limit: int, is_cut: bool = False) -> bytes:
        cursor = varint.Cursor(payload)
        check_memory(self.alphabet.memory_per_byte * length, memory_limit, "the symbols need")
        count, d, join = self.alphabet.read_side(cursor.read, length, SIDE_TEXT)
        stream = Stream(DECODE, payload[cursor.position :], is_cut, self.tolerance)
        symbols: np.ndarray = np.zeros(count, symbol_type(d))
        try:
            drive(self._started(d, stream, symbols, length, memory_limit), stream, symbols)
        except CutShort as cut:
            if not is_cut:
                raise
            symbols = symbols[: cut.certain]
        return join(symbols)

    def _started(
        self, d: int, stream: Stream, symbols: np.ndarray, length: int, memory_limit: int
    ) -> Source:
        """Both directions count memory alike, so nothing is written that the same limit refuses."""
        used = self.alphabet.memory_per_byte * length
        used += self.conversion(d).set_up_bytes if self.decodes_with_estimator else 0
        check_memory(used, memory_limit, "the symbols and the conversion need")
        source = self.source(d, stream, symbols, memory_limit - used)
        if self.alphabet.line_end is not None:
            source.restart_after(self.alphabet.line_end)
        return source


class UserCodec(SymbolCodec):
    """For a model of the user's, which gives its own probabilities."""

    takes_estimator = decodes_with_estimator = False
    model: Any

    @property
    def full_name(self) -> str:
        return str(self.model.full_spec)

    @cached_property
    def method(self) -> Method:
        self.names(self.alphabet.largest)
        if self.given.is_from_header:
            return self.given
        model = self.with_tolerance(self.model.tolerance)
        return Method(model, alphabet=self.alphabet.full_spec, needs_user_code=True)

    def names(self, d: int) -> Names:
        return Codec.names(self, d)

    def threads(self, length: int) -> Threads:
        return Threads.ALL

    def _for_the_model(self, d: int, stream: Stream) -> None:
        """It takes no conversion."""
