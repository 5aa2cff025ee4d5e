"""What every result can do: show itself as a short table, and become a DataFrame."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from offcoder.errors import MissingExtraError
from offcoder.tables import markup
from offcoder.tables.table import Row, Table, as_text, plain_text
from offcoder.tables.units import renamed, row_in, table_in, units_per_bit

if TYPE_CHECKING:
    from pandas import DataFrame

FIRST_SHOWN, LAST_SHOWN = 12, 3


def data_frame(fields: Any) -> "DataFrame":
    """Of rows or of columns. A field that no row has is NaN, as one is that some rows lack."""
    try:
        import pandas
    except ImportError as error:
        raise MissingExtraError.of("pandas", "a DataFrame") from error
    frame = pandas.DataFrame(fields)
    return frame.astype({key: float for key in frame if frame[key].isna().all()})


def _flat(row: Row) -> Row:
    return {key: as_text(value) if isinstance(value, list) else value for key, value in row.items()}


def _shortened(table: Table, count: int) -> Table:
    """`table` has at least the first and the last of `count` rows."""
    table = table.under_one_title()
    if count <= FIRST_SHOWN + 1 + LAST_SHOWN:
        return table
    gap = dict.fromkeys(table.rows[0], ...)
    rows = [*table.rows[:FIRST_SHOWN], gap, *table.rows[-LAST_SHOWN:]]
    return table._replace(rows=rows, title=f"{table.title} ({count:,} rows)".lstrip())


class Result:
    """A field in bits can also be read in nats: `regret_bits` as `regret_nats`."""

    unit = "bits"
    """Of its tables, unless another is asked for."""

    def table(self, unit: str | None = None) -> Table:
        raise NotImplementedError

    def to_frame(self, unit: str | None = None) -> "DataFrame":
        """A pandas DataFrame with every field, and one number or name in each cell."""
        return data_frame(list(map(_flat, self.table(unit).rows)))

    def to_markdown(self, unit: str | None = None) -> str:
        return markup.written(self.table(unit), markup.markdown)

    def to_latex(self, unit: str | None = None) -> str:
        return markup.written(self.table(unit), markup.latex)

    def _shown(self) -> Table:
        return _shortened(table := self.table(), len(table.rows))

    def __repr__(self) -> str:
        return plain_text(self._shown()).rstrip() or "no rows"

    def _repr_html_(self) -> str | None:
        return markup.written(self._shown(), markup.html) or None

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(Result.__repr__(self))

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            in_bits = renamed(name, "bits", old="nats")
            if in_bits == name or not hasattr(self, in_bits):
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
            return row_in({in_bits: getattr(self, in_bits)}, "nats")[name]


class Record(Result):
    """A result with named fields. Several of one kind share a table."""

    @classmethod
    def table_of(cls, records: Sequence[Self], unit: str) -> Table:
        raise NotImplementedError

    def table(self, unit: str | None = None) -> Table:
        return self.table_of([self], unit or self.unit)


R = TypeVar("R", bound=Record)


class Results(Result, list[R]):
    """A list of records of one kind."""

    def __init__(self, records: Iterable[R] = (), unit: str = "bits") -> None:
        super().__init__(records)
        units_per_bit(unit)  # refuses an unknown one
        self.unit = unit

    def table(self, unit: str | None = None) -> Table:
        return self[0].table_of(self, unit or self.unit) if self else Table([], [])

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return type(self)(found, self.unit) if isinstance(index, slice) else found


class Arrays(Result, dict[str, Any]):
    """A result with an array for each field. It is a dict, since pandas reads one by columns."""

    layout: Table
    """A table without rows."""

    def fields(self) -> Row:
        """NumPy arrays of one length, and names that hold for every row."""
        return dict(self.items())

    def _length(self) -> int:
        return next(len(field) for field in self.fields().values() if not isinstance(field, str))

    def _table(self, places: Iterable[int], unit: str) -> Table:
        fields = self.fields().items()
        rows = [{key: f if isinstance(f, str) else f.item(i) for key, f in fields} for i in places]
        return table_in(self.layout._replace(rows=rows), unit)

    def table(self, unit: str | None = None) -> Table:
        return self._table(range(self._length()), unit or self.unit)

    def to_frame(self, unit: str | None = None) -> "DataFrame":
        return data_frame(row_in(self.fields(), unit or self.unit))

    def _shown(self) -> Table:
        places = range(self._length())
        ends = sorted({*places[: FIRST_SHOWN + 1], *places[-LAST_SHOWN:]})
        return _shortened(self._table(ends, self.unit), len(places))
