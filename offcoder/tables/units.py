"""Bits and nats. Everything is measured in bits, and a field's name says its unit."""

import re
from math import log

from offcoder.errors import SettingsError
from offcoder.tables.table import Column, Row, Table

UNITS_PER_BIT = {"bits": 1.0, "nats": log(2)}


def units_per_bit(unit: str) -> float:
    if not isinstance(unit, str) or unit not in UNITS_PER_BIT:
        raise SettingsError(f"unknown unit {unit!r}; valid: {', '.join(UNITS_PER_BIT)}")
    return UNITS_PER_BIT[unit]


def renamed(name: str, unit: str, old: str = "bits") -> str:
    return re.sub(f"(?<![a-z]){old}(?![a-z])", unit, name)


def row_in(row: Row, unit: str) -> Row:
    """In nats, `regret_bits` becomes `regret_nats`. A value may be an array."""
    factor, converted = units_per_bit(unit), {}
    for key, value in row.items():
        name = renamed(key, unit)
        converted[name] = value if name == key or value is None else value * factor
    return converted


def table_in(table: Table, unit: str) -> Table:
    def column_in(column: Column) -> Column:
        key = renamed(column.key, unit)
        is_no_longer_whole = key != column.key and column.number == ","
        return Column(
            key, renamed(column.title, unit), ",.2f" if is_no_longer_whole else column.number
        )

    if units_per_bit(unit) == 1:
        return table
    rows = [row_in(row, unit) for row in table.rows]
    return table._replace(rows=rows, columns=list(map(column_in, table.columns)))
