"""Records and their fields, in logs, tables and JSON alike.

A record ends with one byte, such as a line end. It is cut into *cells*: at the separator of a
table, or else at white space and punctuation. A *field* is where a cell stands: in a table its
column, and otherwise the punctuation that has led to it.
"""

from typing import NamedTuple

import numpy as np

from offcoder.kernels.jit import inline, int64, uint64
from offcoder.kernels.machine import GOLDEN, SPREADER, wrapping_multiply_add
from offcoder.kernels.memory import Record, record, record_type
from offcoder.models.mixing import features as f

LETTER, DIGIT, JOINER, DELIMITER, QUOTE, SEPARATOR, RECORD_END = range(7)
ROLE = f.byte_table(
    {"0123456789": DIGIT, " \t\r\n,;|=:()[]{}<>": DELIMITER, '"': QUOTE}
    | {"!#$%&'*+-./?@\\^_`~": JOINER},
    np.full(256, LETTER),
)
FIELD_BITS = 12
LONGEST_DIGIT_RUN = f.VALUES[f.DIGITS] - 1
RECENT_STEP = 5
"""In a hash of recent bytes, each moves up by so many bits, so that about twelve remain."""
STATE = record_type(
    is_table=np.int64,
    is_quoted=np.int64,
    column=np.int64,
    path=np.int64,  # the column, and the punctuation since its start
    label=np.int64,  # the last run of letters in this column
    field=np.int64,  # where the cell started
    cell=np.int64,
    form=np.int64,  # the cell with every digit as 0
    recent=np.int64,  # the last bytes, with each number as one
    digits=np.int64,  # in a row
    numbers=np.int64,  # since the path changed
    role=np.int64,  # of the last byte
    is_value=np.int64,  # whether a byte of the cell was mixed
)


class Fields(NamedTuple):
    state: Record
    roles: np.ndarray
    last_cells: np.ndarray
    """For a hash of each field."""


def new_fields(record_end: int, separator: int) -> Fields:
    """The two are the same byte unless the text is a table."""
    roles, state = ROLE.copy(), record(STATE)
    roles[separator], roles[record_end] = SEPARATOR, RECORD_END
    state.is_table = separator != record_end
    return Fields(state, roles, np.zeros(1 << FIELD_BITS, np.int64))


@inline
def joined(digest: int, value: int) -> int:
    return wrapping_multiply_add((digest ^ (digest >> 32)) + 1, GOLDEN, value)


@inline
def slot_of(digest: int, bits: int) -> int:
    return (wrapping_multiply_add(digest, SPREADER, 0) >> (64 - bits)) & ((1 << bits) - 1)


@inline
def _end_cell(fields: Fields, features: np.ndarray) -> None:
    state, cell = fields.state, fields.state.cell
    fields.last_cells[uint64(slot_of(state.field, FIELD_BITS))] = cell
    if state.is_value and (cell or state.is_table):
        features[f.VALUE_2], features[f.VALUE_1] = features[f.VALUE_1], cell
        features[f.FIRST_VALUE] = features[f.FIRST_VALUE] or cell
    state.cell = state.form = state.is_value = 0


@inline
def observe(fields: Fields, features: np.ndarray, byte: int) -> None:
    """Before `features.observe`."""
    state, role = fields.state, int64(fields.roles[uint64(byte)])
    role = DELIMITER if role == SEPARATOR and state.is_quoted else role
    masked = ord("0") if role == DIGIT else byte
    if role != DIGIT or not state.digits:
        state.recent = wrapping_multiply_add(masked + 1, SPREADER, state.recent << RECENT_STEP)
        features[f.TEMPLATE] = wrapping_multiply_add(features[f.TEMPLATE], GOLDEN, masked + 1)
    state.digits = (state.digits + 1) * (role == DIGIT)
    if role == LETTER:
        state.label = wrapping_multiply_add(state.label * (state.role == LETTER), GOLDEN, byte)
    elif role >= SEPARATOR:
        state.column, state.is_quoted = (state.column + 1) * (role == SEPARATOR), 0
        state.path, state.label, state.numbers = state.column, 0, 0
    elif role >= DELIMITER:
        state.is_quoted ^= role == QUOTE
        if features[f.LAST_BYTE] != byte:
            state.path, state.numbers = joined(state.path, byte), 0
    if role >= (SEPARATOR if state.is_table else DELIMITER):
        _end_cell(fields, features)
        state.field = joined(state.path, state.label)
        if role == RECORD_END:
            features[f.TEMPLATE] = features[f.FIRST_VALUE] = 0
    else:
        state.cell = wrapping_multiply_add(state.cell, GOLDEN, byte + 1)
        state.form = wrapping_multiply_add(state.form, GOLDEN, masked + 1)
    state.role = role


@inline
def describe(fields: Fields, features: np.ndarray) -> None:
    """Set the features that only a mixed byte needs."""
    state = fields.state
    features[f.FIELD_NAME], features[f.CELL] = state.field, state.cell
    features[f.CELL_IN_FIELD] = joined(state.field, state.cell)
    features[f.FORM_IN_FIELD] = joined(state.field, state.form)
    features[f.CELL_ABOVE] = fields.last_cells[uint64(slot_of(state.field, FIELD_BITS))]
    features[f.FIELD_SET] = slot_of(state.field, f.FIELD_SET_BITS)
    features[f.DIGITS] = min(state.digits, LONGEST_DIGIT_RUN)
    state.is_value = 1
