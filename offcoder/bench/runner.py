"""Running each method on each sample, and adding up."""

import threading
import tracemalloc
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any, NamedTuple

from offcoder.bench.compressors import Compressor, Offcoder, Timed
from offcoder.bench.inputs import Sample
from offcoder.errors import OffcoderError
from offcoder.system import progress
from offcoder.system.parallel import Job, Pipeline

TOTAL = "total"
REPEATING_SECONDS, MOST_REPEATS = 0.5, 5
_tracing_lock = threading.Lock()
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
    is_from_peer: bool = False


def _result(
    file: str,
    method: str,
    *,
    size: int,
    compressed_size: int,
    compress_seconds: float,
    decompress_seconds: float,
    entropy: float | None,
    regret: float | None,
    peak_mib: float | None,
) -> Result:
    """With the rates that follow from these."""
    return Result(
        file,
        method,
        bytes=size,
        compressed_bytes=compressed_size,
        bits_per_byte=8 * compressed_size / size if size else None,
        entropy_bits_per_byte=entropy,
        regret_bits=regret,
        compress_mb_per_s=size / 1e6 / compress_seconds,
        decompress_mb_per_s=size / 1e6 / decompress_seconds,
        compress_seconds=compress_seconds,
        decompress_seconds=decompress_seconds,
        peak_memory_mib=peak_mib,
    )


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
        with _tracing_lock, progress.quietly():
            method.prepare(data)
            packed = _measured(partial(method.compress, data))
            restored = _measured(partial(method.decompress, packed.output))
            if restored.output != data:
                raise OffcoderError("decoding gave other bytes")
            regret = method.regret_bits(data)
    except (OffcoderError, OSError) as error:
        return Failure(f"{sample.name}: {method.name}: {error}", not isinstance(method, Offcoder))
    return _result(
        sample.name,
        method.name,
        size=len(data),
        compressed_size=len(packed.output),
        compress_seconds=packed.seconds,
        decompress_seconds=restored.seconds,
        entropy=sample.entropy,
        regret=regret,
        peak_mib=max(packed.peak_bytes or 0, restored.peak_bytes or 0) / (1 << 20) or None,
    )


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

    size, entropy = summed("bytes"), None
    if size and all(row.entropy_bits_per_byte is not None for row in rows):
        entropy = sum(row.bytes * (row.entropy_bits_per_byte or 0) for row in rows) / size
    return _result(
        TOTAL,
        rows[0].method,
        size=size,
        compressed_size=summed("compressed_bytes"),
        compress_seconds=summed("compress_seconds"),
        decompress_seconds=summed("decompress_seconds"),
        entropy=entropy,
        regret=summed("regret_bits"),
        peak_mib=max(row.peak_memory_mib or 0 for row in rows) or None,
    )
