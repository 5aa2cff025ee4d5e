"""Compressors under test, and offcoder's own."""

import time
import tracemalloc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from offcoder.alphabets.registry import find_alphabet
from offcoder.analysis.combinations import combinations
from offcoder.analysis.measure import measure
from offcoder.archive.limits import LARGEST
from offcoder.archive.reading import decompress
from offcoder.archive.writing import compress
from offcoder.codecs.base import DEFAULT_BLOCK_SIZE
from offcoder.codecs.probe import looks_random
from offcoder.codecs.resolving import DEFAULT_MODEL, resolve
from offcoder.system import progress

DEFAULT_LEVELS = (1, 6, 9)
WARM_UP_BYTES, SLOW_WARM_UP_BYTES = 1 << 16, 1 << 12
"""The first is enough to be taken for a log."""


class Timed(NamedTuple):
    output: bytes
    seconds: float
    peak_bytes: int | None


class Compressor:
    name: str

    def prepare(self, data: bytes) -> None:
        """Do what should not be timed."""

    def compress(self, data: bytes) -> Timed:
        raise NotImplementedError

    def decompress(self, archive: bytes) -> Timed:
        raise NotImplementedError

    def regret_bits(self, data: bytes) -> float | None:
        return None


def in_process(function: Callable[[], bytes]) -> Timed:
    """Time a call. If memory is being traced, find the most that it allocates."""
    began = time.perf_counter()
    output = function()
    return Timed(output, time.perf_counter() - began, tracemalloc.get_traced_memory()[1])


class Offcoder(Compressor):
    """`options` are those of `offcoder.compress`."""

    def __init__(self, name: str, **options: Any) -> None:
        self.name, self._options = name, options

    def _compress(self, data: bytes) -> bytes:
        return compress(data, threads=1, **self._options)

    def _externals(self) -> dict[str, Any]:
        return resolve(**self._options).externals._asdict()

    def prepare(self, data: bytes) -> None:
        """Compile or load the kernels, and build the conversion's tables."""
        size = SLOW_WARM_UP_BYTES if resolve(**self._options).is_slow else WARM_UP_BYTES
        start = bytes(sorted(set(data[:DEFAULT_BLOCK_SIZE]))) + data[:size]
        decompress(self._compress(start), **self._externals())
        looks_random(bytes(1 << 16))

    def compress(self, data: bytes) -> Timed:
        return in_process(lambda: self._compress(data))

    def decompress(self, archive: bytes) -> Timed:
        return in_process(
            lambda: decompress(archive, threads=1, work_limit=LARGEST, **self._externals())
        )

    def regret_bits(self, data: bytes) -> float | None:
        """The sum over the blocks."""
        if not resolve(**self._options).has_offline_length:
            return None
        total = 0.0
        for start in range(0, len(data), DEFAULT_BLOCK_SIZE):
            regret = measure(data[start : start + DEFAULT_BLOCK_SIZE], **self._options).regret_bits
            if regret is None:
                return None
            total += regret
        return total


def own_methods(
    levels: Sequence[int],
    estimators: Sequence[str],
    conversions: Sequence[str],
    models: Sequence[str],
    alphabet: str | None,
) -> list[Compressor]:
    """The levels, and the combinations that `compare` would run for the same options."""
    chosen = bool(estimators or conversions or models or alphabet)
    methods: list[Compressor] = [
        Offcoder(f"offcoder -{level}", level=level)
        for level in levels or (() if chosen else DEFAULT_LEVELS)
    ]
    if chosen:
        symbols = find_alphabet(alphabet or "bytes")
        models = models or [DEFAULT_MODEL]
        for model in models:
            resolve(model=model, alphabet=alphabet).check_alphabet(symbols.largest)
        found, refusals = combinations(min(symbols.largest, 256), estimators, conversions, models)
        for refusal in refusals:
            progress.log.warning("%s", refusal)
        for combination in found:
            words = combination if symbols.name == "bytes" else (*combination, str(alphabet))
            specs = {key: spec or None for key, spec in combination._asdict().items()}
            methods.append(
                Offcoder(" ".join(filter(None, words)), alphabet=symbols.full_spec, **specs)
            )
    return methods
