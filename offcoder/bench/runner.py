"""Running each method on each sample, and adding up."""

import threading
import tracemalloc
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any, NamedTuple

from offcoder.bench.compressors import Compressor, Own, Timed
from offcoder.bench.inputs import Sample
from offcoder.errors import OffcoderError
from offcoder.system import progress
from offcoder.system.parallel import Job, Pipeline

TOTAL = "total"
REPEATING_SECONDS, MOST_REPEATS = 0.5, 5
_alone = threading.Lock()
"""Memory is traced for the whole process, so a worker measures one thing at a time."""


@dataclass(frozen=True)
class Result:
    file: str
    method: str
    bytes: int
    compressed_bytes: int
    bits_per_byte: float | None
    entropy_bits_per_byte: float | None
    regret_bits: float | None
    compress_mb_per_s: float
    decompress_mb_per_s: float
    compress_seconds: float
    decompress_seconds: float
    peak_memory_mib: float | None


class Failure(NamedTuple):
    message: str
    is_peers: bool = False


def _result(
    names: tuple[str, str],
    sizes: tuple[int, int],
    seconds: tuple[float, float],
    entropy: float | None,
    regret: float | None,
    peak_mib: float | None,
) -> Result:
    size, compressed = sizes
    speeds = size / 1e6 / seconds[0], size / 1e6 / seconds[1]
    rate = 8 * compressed / size if size else None
    return Result(*names, *sizes, rate, entropy, regret, *speeds, *seconds, peak_mib)


def _measured(job: Callable[[], Timed]) -> Timed:
    """A short job is timed again, since tracing and the first touch of memory would distort it."""
    tracemalloc.start()
    try:
        first = job()
    finally:
        tracemalloc.stop()
    repeats = min(int(REPEATING_SECONDS / first.seconds), MOST_REPEATS)
    return first._replace(
        seconds=median([job().seconds for _ in range(repeats)] or [first.seconds])
    )


def run_one(sample: Sample, method: Compressor) -> Result | Failure:
    """The result, or why there is none."""
    data = sample.read()
    try:
        with _alone, progress.quietly():
            method.prepare(data)
            packed = _measured(partial(method.compress, data))
            restored = _measured(partial(method.decompress, packed.output))
            if restored.output != data:
                raise OffcoderError("decoding gave other bytes")
            regret = method.regret_bits(data)
    except (OffcoderError, OSError) as error:
        return Failure(f"{sample.name}: {method.name}: {error}", not isinstance(method, Own))
    peak = max(packed.peak_bytes or 0, restored.peak_bytes or 0) / (1 << 20) or None
    sizes, seconds = (len(data), len(packed.output)), (packed.seconds, restored.seconds)
    return _result((sample.name, method.name), sizes, seconds, sample.entropy, regret, peak)


def run(
    samples: Sequence[Sample], methods: Sequence[Compressor], pipeline: Pipeline[Result | Failure]
) -> tuple[list[Result], list[Failure]]:
    """The results and the failures."""
    unread: list[Failure] = []

    def jobs() -> Iterator[Job]:
        for sample in samples:
            try:
                loaded = sample._replace(source=sample.read())
            except OSError as error:
                unread.append(Failure(f"{sample.name}: {error.strerror}"))
                continue
            yield from (Job(run_one, (loaded, method), sample.size) for method in methods)

    outcomes = list(pipeline.run(jobs()))
    results = [outcome for outcome in outcomes if isinstance(outcome, Result)]
    return results, unread + [outcome for outcome in outcomes if isinstance(outcome, Failure)]


def totals(results: Sequence[Result]) -> list[Result]:
    """A row for each method that has a result for every file."""
    by_method = defaultdict(list)
    for result in results:
        by_method[result.method].append(result)
    files = {result.file for result in results}
    return [_total(rows) for rows in by_method.values() if {row.file for row in rows} == files]


def _total(rows: list[Result]) -> Result:
    def summed(field: str) -> Any:
        values = [getattr(row, field) for row in rows]
        return None if None in values else sum(values)

    entropy = None
    if summed("entropy_bits_per_byte") is not None and summed("bytes"):
        entropy = sum(row.bytes * (row.entropy_bits_per_byte or 0) for row in rows) / summed(
            "bytes"
        )
    return _result(
        (TOTAL, rows[0].method),
        (summed("bytes"), summed("compressed_bytes")),
        (summed("compress_seconds"), summed("decompress_seconds")),
        entropy,
        summed("regret_bits"),
        max(row.peak_memory_mib or 0 for row in rows) or None,
    )
