"""The codec of `mixing`. It stores noise as it is, and is the one that codes runs."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from offcoder.codecs.base import RUN_BYTES, Codec, Externals, Method, RunCoder
from offcoder.codecs.presets import BEST_WITHOUT_NETWORK, by_level, checked_level, keys_at
from offcoder.codecs.probe import looks_random
from offcoder.codecs.symbols import SymbolCodec
from offcoder.coder.interval import DECODE, ENCODE, MEASURE
from offcoder.coder.sources import Source, drive, driven
from offcoder.coder.stream import Stream
from offcoder.errors import SettingsError
from offcoder.models.common.decisions import FITTED_FROM
from offcoder.models.mixing.model import Mixing
from offcoder.spec import Spec, whole_number
from offcoder.system import forks
from offcoder.system.resources import DEFAULT_MEMORY_LIMIT

USUAL = Method("").estimator, Method("").conversion
"""The estimator and conversion whose seeds take no bits."""
SHORT_MEMORY = 64 << 20
"""More than any short block takes."""


def mixing(
    given: Method,
    externals: Externals,
    level: int | None = None,
    recipe: int | None = None,
    fields: int | None = None,
    far: int | None = None,
    checks: int | None = None,
) -> Codec:
    """Context mixing, its counters seeded by the binary estimator"""
    level = checked_level(level, BEST_WITHOUT_NETWORK)
    named = {"recipe": recipe, "fields": fields, "far": far, "checks": checks}
    spelt = {key: value for key, value in named.items() if value is not None}
    keys: dict[str, Any] = keys_at(level, "mixing") if recipe is None else {}
    if given.alphabet.lower() not in ("", "bytes"):
        if fields or checks:
            raise SettingsError("the keys fields and checks take only the alphabet bytes")
        keys = {key: value for key, value in keys.items() if key in ("recipe", "far")}
    keys = keys | spelt
    model = Mixing(keys["recipe"], keys.get("fields"))
    flags = {key: 1 for key in ("far", "checks") if whole_number(key, keys.get(key, 0), 0, 1)}
    full_name = str(Spec.parse(model.spec).with_defaults(flags))
    name = by_level(full_name) if given.is_from_header else full_name
    codec = MixerCodec(
        given, externals, model, name if spelt else f"mixing:level={level}", full_name
    )
    if "far" not in flags:
        return codec
    from offcoder.codecs.parted import FarCodec

    return FarCodec(codec)


@functools.lru_cache
def mixer_codec(recipe: int, memory_limit: int = DEFAULT_MEMORY_LIMIT) -> Codec:
    """For another codec that hands it some blocks."""
    return mixing(
        Method(f"mixing:recipe={recipe}"), Externals(memory_limit=memory_limit), recipe=recipe
    )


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
        self.has_stretches = "checks" in Spec.parse(full_name).params

    @property
    def full_name(self) -> str:
        return self._full_name

    def _for_the_model(self, d: int, stream: Stream) -> Any:
        """A decoder needs no conversion, since the seeds are in the stream."""
        return None if self._is_usual or stream.mode == DECODE else self.conversion(d)

    def is_worth_trying(self, data: bytes) -> bool:
        return not looks_random(data)

    def encode(self, data: bytes) -> bytes | None:
        if self._is_short(len(data), self.externals.memory_limit):
            return _short().encode(self.model.number, data) or b"\0"  # type: ignore[no-any-return]
        return super().encode(data) if self.is_worth_trying(data) else None

    def decode(self, payload: bytes, length: int, memory_limit: int, is_cut: bool = False) -> bytes:
        is_short = self._is_short(length, memory_limit) and not is_cut
        data = _short().decode(self.model.number, payload, length) if is_short else None
        return data or super().decode(payload, length, memory_limit, is_cut)

    def decode_gradually(self, payload: bytes, length: int, memory_limit: int) -> Iterator[bytes]:
        if self.alphabet.name != "bytes" or self._is_short(length, memory_limit):
            yield self.decode(payload, length, memory_limit)
            return
        stream, symbols = Stream(DECODE, payload), np.zeros(length, np.uint8)
        source = self._started(256, stream, symbols, length, memory_limit)
        for part in driven(source, stream, symbols):
            yield symbols[part].tobytes()

    def _is_short(self, length: int, memory_limit: int) -> bool:
        """Whether one call of a kernel can code it, with no check of the memory."""
        is_plain = self.has_runs and type(self.model) is Mixing
        return length < FITTED_FROM and is_plain and memory_limit > SHORT_MEMORY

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
