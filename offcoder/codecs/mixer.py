"""The codec of `mixing`. It stores noise as it is, and is the one that codes runs."""

import functools
from typing import Any

import numpy as np

from offcoder.codecs.base import RUN_BYTES, Codec, Externals, Method, RunCoder
from offcoder.codecs.presets import by_level, checked_level, keys_at
from offcoder.codecs.probe import looks_random
from offcoder.codecs.symbols import SymbolCodec
from offcoder.coder.interval import DECODE, ENCODE, MEASURE
from offcoder.coder.sources import Source, drive
from offcoder.coder.stream import Stream
from offcoder.models.common.decisions import FITTED_FROM
from offcoder.models.mixing.model import Mixing
from offcoder.spec import whole_number
from offcoder.system import forks

USUAL = Method("").estimator, Method("").conversion
"""The estimator and conversion whose seeds take no bits."""
SHORT_MEMORY = 64 << 20
"""More than any short block takes."""


def mixing(
    given: Method,
    externals: Externals,
    level: int | None = None,
    recipe: int | None = None,
    far: int | None = None,
) -> Codec:
    """Context mixing, its counters seeded by the binary estimator"""
    level, is_spelt = checked_level(level), (recipe, far) != (None, None)
    if recipe is None:
        keys = keys_at(level, "mixing")
        recipe, far = int(keys["recipe"]), int(keys.get("far", 0)) if far is None else far
    model = Mixing(recipe)
    full_name = model.spec + (",far=1" if whole_number("far", far or 0, 0, 1) else "")
    name = by_level(full_name) if given.is_from_header else full_name
    codec = MixerCodec(
        given, externals, model, name if is_spelt else f"mixing:level={level}", full_name
    )
    if not far:
        return codec
    from offcoder.codecs.parted import FarCodec

    return FarCodec(codec)


@functools.cache
def mixer_codec(recipe: int) -> Codec:
    """For another codec that hands it some blocks."""
    return mixing(Method(f"mixing:recipe={recipe}"), Externals(), recipe=recipe)


class MixerCodec(SymbolCodec):
    decodes_with_estimator = False
    model: Any

    def __init__(
        self, given: Method, externals: Externals, model: Any, name: str, full_name: str
    ) -> None:
        super().__init__(given, externals, model, name)
        self._full_name = full_name
        self._is_usual = (self.estimator_spec, self.conversion_spec) == USUAL
        self.has_runs = self._is_usual and self.alphabet.name == "bytes"

    @property
    def full_name(self) -> str:
        return self._full_name

    def _for_the_model(self, d: int, stream: Stream) -> Any:
        """A decoder needs no conversion, since the seeds are in the stream."""
        return None if self._is_usual or stream.mode == DECODE else self.conversion(d)

    def is_worth_trying(self, data: bytes) -> bool:
        return not looks_random(data)

    def encode(self, data: bytes) -> bytes | None:
        if self._is_short(len(data)):
            return _short().encode(self.model.number, data) or b"\0"  # type: ignore[no-any-return]
        return super().encode(data) if self.is_worth_trying(data) else None

    def decode(self, payload: bytes, length: int, memory_limit: int, is_cut: bool = False) -> bytes:
        is_short = self._is_short(length) and not is_cut and memory_limit > SHORT_MEMORY
        data = _short().decode(self.model.number, payload, length) if is_short else None
        return data or super().decode(payload, length, memory_limit, is_cut)

    def _is_short(self, length: int) -> bool:
        return length < FITTED_FROM and self.has_runs and type(self.model) is Mixing

    def start_run(self) -> RunCoder:
        if not self.has_runs:
            return super().start_run()
        return _SourceRun(self.model.start_unseen(RUN_BYTES))


@functools.cache
def _short() -> Any:
    with forks.postponed:
        from offcoder.models.mixing import short
    return short


class _SourceRun(RunCoder):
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
