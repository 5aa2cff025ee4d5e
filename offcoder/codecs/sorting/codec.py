"""The codec `sorting`, and that of its parts."""

from functools import partial

import numpy as np

from offcoder.codecs.base import Codec, Externals, Method, Work
from offcoder.codecs.mixer import mixer_codec
from offcoder.codecs.parted import PartedCodec
from offcoder.codecs.presets import BEST_WITHOUT_NETWORK, by_level, checked_level, keys_at
from offcoder.codecs.probe import looks_random
from offcoder.codecs.sorting.text import LONGEST_TEXT, decode_text, encode_text, rehearse_estimator
from offcoder.coder.interval import DECODE, ENCODE
from offcoder.coder.stream import Stream
from offcoder.kernels.supply import precompiling
from offcoder.models.common.decisions import FITTED_FROM
from offcoder.spec import whole_number

QUICK, THOROUGH = 1, 2
RECIPE = 1
"""The mixer's, for flushes and for a block that is too short to be worth sorting."""
BYTES_FOR_A_BYTE, TABLE_BYTES = 22, 24 << 20
SECONDS_FOR_A_BYTE = 2e-7


class SortingCodec(PartedCodec):
    """Block sorting of words, with an adaptive estimator of its own"""

    def __init__(
        self,
        given: Method,
        externals: Externals,
        level: int | None = None,
        form: int | None = None,
        checks: int | None = None,
    ) -> None:
        usual = keys_at(checked_level(level, BEST_WITHOUT_NETWORK), "sorting")["form"]
        self._form = whole_number("form", usual if form is None else form, QUICK, THOROUGH)
        checks = int(form is None) if checks is None else checks
        self.has_stretches = bool(whole_number("checks", checks, 0, 1))
        name = by_level(self.full_name) if form is None or given.is_from_header else self.full_name
        parts = _PartCodec(given, externals, name, self._form == THOROUGH)
        self._rehearsal = partial(rehearse_estimator, self._form == THOROUGH)
        short = mixer_codec(RECIPE, externals.memory_limit)
        super().__init__(parts, LONGEST_TEXT, short, FITTED_FROM - 1)

    @property
    def full_name(self) -> str:
        return f"sorting:form={self._form}" + ",checks=1" * self.has_stretches

    def encode(self, data: bytes) -> bytes | None:
        if len(data) < FITTED_FROM:
            return super().encode(data)
        with precompiling(self._rehearsal):
            return super().encode(data)


class _PartCodec(Codec):
    def __init__(self, given: Method, externals: Externals, name: str, is_thorough: bool) -> None:
        super().__init__(given, externals, name)
        self._is_thorough = is_thorough

    def memory(self, length: int) -> int:
        return min(TABLE_BYTES, 512 * length) + BYTES_FOR_A_BYTE * length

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
