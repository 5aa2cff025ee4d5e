"""Compressors under test, and offcoder's own."""

import time
import tracemalloc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from offcoder.alphabets.registry import find_alphabet
from offcoder.analysis.compare import combinations
from offcoder.analysis.measure import measure
from offcoder.archive.limits import LARGEST
from offcoder.archive.reading import decompress
from offcoder.archive.writing import compress
from offcoder.models.codec import DEFAULT_BLOCK_SIZE
from offcoder.models.parts.probe import looks_random
from offcoder.models.registry import DEFAULT_MODEL, find_model
from offcoder.system import progress

DEFAULT_LEVELS = (1, 6, 9)
WARM_UP_BYTES = 4096


class Run(NamedTuple):
    output: bytes
    seconds: float
    peak_bytes: int | None


class Method:
    name: str

    def prepare(self, data: bytes) -> None:
        """Do what should not be timed."""

    def compress(self, data: bytes) -> Run:
        raise NotImplementedError

    def decompress(self, archive: bytes) -> Run:
        raise NotImplementedError

    def regret_bits(self, data: bytes) -> float | None:
        return None


def in_process(function: Callable[[], bytes]) -> Run:
    """Time a call. If memory is being traced, find the most that it allocates."""
    began = time.perf_counter()
    output = function()
    return Run(output, time.perf_counter() - began, tracemalloc.get_traced_memory()[1])


class Own(Method):
    """`options` are those of `offcoder.compress`."""

    def __init__(self, name: str, **options: Any) -> None:
        self.name, self._options = name, options

    def _compress(self, data: bytes) -> bytes:
        return compress(data, threads=1, **self._options)

    def _supplies(self) -> dict[str, Any]:
        model = self._options.get("model")
        folder = find_model(model).folder if model else None
        return {"dictionary": self._options.get("dictionary"), "model_path": folder}

    def prepare(self, data: bytes) -> None:
        """Compile or load the kernels, and build the conversion's tables."""
        start = bytes(sorted(set(data[:DEFAULT_BLOCK_SIZE]))) + data[:WARM_UP_BYTES]
        decompress(self._compress(start), **self._supplies())
        looks_random(bytes(1 << 16))

    def compress(self, data: bytes) -> Run:
        return in_process(lambda: self._compress(data))

    def decompress(self, archive: bytes) -> Run:
        return in_process(
            lambda: decompress(archive, threads=1, work_limit=LARGEST, **self._supplies())
        )

    def regret_bits(self, data: bytes) -> float | None:
        """The sum over the blocks."""
        if (
            "model" not in self._options
            or not find_model(self._options["model"]).has_offline_length
        ):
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
) -> list[Method]:
    """The levels, and the combinations that `compare` would run for the same options."""
    chosen = bool(estimators or conversions or models or alphabet)
    methods: list[Method] = [
        Own(f"offcoder -{level}", level=level)
        for level in levels or (() if chosen else DEFAULT_LEVELS)
    ]
    if chosen:
        symbols = find_alphabet(alphabet or "bytes")
        models = models or [DEFAULT_MODEL]
        for model in models:
            find_model(model).check_alphabet(symbols.largest)
        found, refusals = combinations(min(symbols.largest, 256), estimators, conversions, models)
        for refusal in refusals:
            progress.log.warning("%s", refusal)
        for combination in found:
            words = combination if symbols.name == "bytes" else (*combination, str(alphabet))
            specs = {key: spec or None for key, spec in combination._asdict().items()}
            methods.append(Own(" ".join(filter(None, words)), alphabet=symbols.full_spec, **specs))
    return methods
