"""The model `sorting`, and the codec of its parts."""

import numpy as np

from offcoder.coder.interval import DECODE, ENCODE
from offcoder.coder.sources import Source
from offcoder.coder.stream import Stream
from offcoder.errors import SettingsError
from offcoder.models.base import OfBytes
from offcoder.models.codec import BlockCodec, Settings, Work
from offcoder.models.levels import by_level, checked_level, keys_at
from offcoder.models.method import Method
from offcoder.models.mixer_codec import mixer_codec
from offcoder.models.parted_codec import PartedCodec
from offcoder.models.parts.decisions import FITTED_FROM
from offcoder.models.parts.probe import looks_random
from offcoder.models.sorting.text import LONGEST_TEXT, decode_text, encode_text
from offcoder.spec import whole_number

QUICK, THOROUGH = 1, 2
RECIPE = 1
"""The mixer's, for flushes and for a block that is too short to be worth sorting."""
BYTES_FOR_A_BYTE, TABLE_BYTES = 22, 24 << 20
SECONDS_FOR_A_BYTE = 2e-7


class Sorting(OfBytes):
    """Block sorting of words, with an adaptive estimator of its own"""

    refusal = "sorting makes its own words, and takes only the alphabet bytes"
    uses_estimator = decodes_with_estimator = False

    def __init__(self, level: int | None = None, form: int | None = None) -> None:
        usual = keys_at(checked_level(level), "sorting")["form"]
        self._form = whole_number("form", usual if form is None else form, QUICK, THOROUGH)
        self.spec = by_level(self.full_spec) if form is None else self.full_spec

    @property
    def full_spec(self) -> str:
        return f"sorting:form={self._form}"

    def own_codec(self, settings: Settings, method: Method) -> BlockCodec:
        self.check_is_bytes(settings)
        parts = _PartCodec(settings, self._form == THOROUGH)
        return PartedCodec(parts, LONGEST_TEXT, mixer_codec(RECIPE), FITTED_FROM - 1)

    def memory(self, length: int) -> int:
        return _memory(min(length, LONGEST_TEXT))

    def start(
        self, method: Method, d: int, stream: Stream, symbols: np.ndarray, memory_limit: int
    ) -> Source:
        self.check_alphabet(d)
        return _Measured(self._form == THOROUGH)


def _memory(length: int) -> int:
    return min(TABLE_BYTES, 512 * length) + BYTES_FOR_A_BYTE * length


class _Measured(Source):
    """For measuring, a text is only cut into parts. It keeps its repeats."""

    alphabet_size, slice_size = 256, LONGEST_TEXT

    def __init__(self, is_thorough: bool) -> None:
        self._is_thorough = is_thorough

    def code(self, stream: Stream, symbols: np.ndarray) -> None:
        if len(stream.costs):
            raise SettingsError(
                "sorting codes a text out of order, so it has no cost for each symbol and cannot "
                "be trained; the nearest that can is mixing"
            )
        encode_text(stream, symbols.astype(np.uint8), self._is_thorough)


class _PartCodec(BlockCodec):
    def __init__(self, settings: Settings, is_thorough: bool) -> None:
        super().__init__(settings)
        self._is_thorough = is_thorough

    def memory(self, length: int) -> int:
        return _memory(length)

    def work(self, length: int, size: int, head: bytes) -> Work:
        return Work(SECONDS_FOR_A_BYTE * length)

    def encode(self, data: bytes) -> bytes | None:
        if looks_random(data):
            return None
        encode_text(stream := Stream(ENCODE), np.frombuffer(data, np.uint8), self._is_thorough)
        return stream.shortest_bytes()

    def decode(self, payload: bytes, length: int, memory_limit: int, is_cut: bool = False) -> bytes:
        if is_cut:  # no byte can be had without all the rows
            return b""
        return decode_text(Stream(DECODE, payload), length, self._is_thorough).tobytes()
