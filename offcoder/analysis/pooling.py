"""One row for each method over all files, and how far it is behind the best."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from math import fsum, inf, isfinite
from typing import Any, NamedTuple, Self

import numpy as np

from offcoder.analysis.bootstrap import CONFIDENCE, FEWEST_UNITS, paired_intervals
from offcoder.analysis.comparison import Method, Outcome
from offcoder.analysis.segments import edges_of
from offcoder.errors import InputError
from offcoder.tables.columns import POOLED_COLUMNS, method_columns
from offcoder.tables.results import Record, Results
from offcoder.tables.table import Row, Table, differs
from offcoder.tables.units import table_in, units_per_bit

DISTANCES = "behind_best", "behind_low", "behind_high"


@dataclass(frozen=True)
class Pooled(Record):
    """A method that could not code every file has no rate and no distance."""

    model: str | None
    estimator: str | None
    conversion: str | None
    alphabet: str | None
    train: str | None
    files: int
    bytes: int
    """Of the files that it coded, apart from empty ones."""
    bits_per_byte: float | None
    behind_best: float | None
    """In `unit` for each byte."""
    behind_low: float | None
    behind_high: float | None
    resampled: str | None
    """What the interval is over: "files" or "segments". None if there are too few of both."""
    unit: str = "bits"

    def fields_in(self, unit: str) -> Row:
        """With the distances in this unit."""
        row, factor = asdict(self), units_per_bit(unit) / units_per_bit(self.unit)
        distances = {key: row[key] * factor for key in DISTANCES if row[key] is not None}
        return row | distances | {"unit": unit}

    @classmethod
    def table_of(cls, records: Sequence[Self], unit: str) -> Table:
        rows, first = [record.fields_in(unit) for record in records], records[0]
        title = f"{first.files:,} file{'s' * (first.files != 1)}, {first.bytes:,} bytes"
        title += f", {CONFIDENCE:.0%} intervals over {first.resampled}" if first.resampled else ""
        titled_by = [] if differs(rows, "model") else ["model"]
        return table_in(Table(rows, method_columns(rows) + POOLED_COLUMNS, titled_by, title), unit)


class _Cost(NamedTuple):
    """Of one method on one file."""

    size: int
    bits: float
    of_segments: np.ndarray | None
    conversion: str | None

    def by_segment(self) -> Any:
        """What belongs to no symbol, such as a vocabulary, is spread evenly over the bytes."""
        if self.of_segments is None:
            return None
        shares = np.diff(edges_of(self.size)) / self.size
        return self.of_segments + (self.bits - self.of_segments.sum()) * shares


def _cost_of(outcome: Outcome, size: int) -> _Cost | None:
    """None if the method could not code the file."""
    rate, segment_bits = outcome.measurement.bits_per_byte, outcome.segment_bits
    if rate is None or not isfinite(rate):
        return None
    if segment_bits is not None and outcome.text.size:
        # A frozen model's rate is for the text as UTF-8. The parts must scale as the whole does.
        segment_bits = segment_bits * (size / outcome.text.size)
    return _Cost(size, rate * size, segment_bits, outcome.measurement.conversion)


class Pool:
    def __init__(self, expected_files: int) -> None:
        """`expected_files` are those that are known not to be empty."""
        self._sizes: list[int] = []
        self._costs: dict[Method, list[_Cost]] = {}
        self._expected_files = expected_files

    @property
    def needs_segments(self) -> bool:
        """Of the next file."""
        return max(self._expected_files, len(self._sizes) + 1) < FEWEST_UNITS

    def add(self, size: int, outcomes: Iterable[Outcome]) -> None:
        """Those of one file."""
        if not size:
            return
        self._sizes.append(size)
        for method, outcome in {outcome.method: outcome for outcome in outcomes}.items():
            costs = self._costs.setdefault(method, [])
            if cost := _cost_of(outcome, size):
                costs.append(cost)

    def rows(self, unit: str = "bits") -> Results[Pooled]:
        """The best comes first."""
        complete = {m: costs for m, costs in self._costs.items() if len(costs) == len(self._sizes)}
        if not complete:
            reason = "no method has coded every file" if self._sizes else "no file has a byte"
            raise InputError(f"there is nothing to pool: {reason}")
        size = sum(self._sizes)
        rates = {m: fsum(cost.bits for cost in costs) / size for m, costs in complete.items()}
        ranked = sorted(self._costs, key=lambda method: rates.get(method, inf))
        resampled, ends = self._intervals([complete[m] for m in ranked[: len(complete)]])
        rows = Results[Pooled](unit=unit)
        for place, method in enumerate(ranked):
            low, high = ends[place] if place < len(ends) else (None, None)
            costs, rate = self._costs[method], rates.get(method)
            fields: dict[str, Any] = method._asdict()
            if len(conversions := {cost.conversion for cost in costs}) == 1:
                fields["conversion"] = conversions.pop()
            in_bits = Pooled(
                **fields,
                files=len(costs),
                bytes=sum(cost.size for cost in costs),
                bits_per_byte=rate,
                behind_best=None if rate is None else rate - rates[ranked[0]],
                behind_low=low,
                behind_high=high,
                resampled=resampled,
            )
            rows.append(Pooled(**in_bits.fields_in(unit)))
        return rows

    def _intervals(self, methods: list[list[_Cost]]) -> tuple[str | None, list[list[float]]]:
        """What was resampled, and the ends of each method's distance from the first."""
        resampled, sizes = "files", np.array(self._sizes)
        bits = np.array([[cost.bits for cost in costs] for costs in methods])
        if len(sizes) < FEWEST_UNITS and all(c.of_segments is not None for c in methods[0]):
            resampled = "segments"
            sizes = np.hstack([np.diff(edges_of(size)) for size in self._sizes])
            bits = np.array([np.hstack([cost.by_segment() for cost in costs]) for costs in methods])
        if len(sizes) < FEWEST_UNITS:
            return None, []
        return resampled, paired_intervals(bits - bits[0], sizes).tolist()
