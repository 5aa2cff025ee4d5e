"""Reading numbers, and lanes that say which digit the expected number makes likely.

A number is a run of digits with perhaps a decimal point, or a time such as `14:44:35,267`. Its
*scale* is the place value of its first digit, and its *mantissa* is its value over that. So each
digit narrows an interval of mantissas, whatever the number's length.

The first lane knows a number's field by its place in the record, the second by the bytes before it.
"""

from typing import NamedTuple

import numpy as np

from offcoder.kernels import vectors
from offcoder.kernels.exact import exp_of_array
from offcoder.kernels.jit import inline, int64, uint64
from offcoder.kernels.memory import Record, aligned_zeros, record, record_type
from offcoder.kernels.vectors import Vector, Width, load, store, with_lane
from offcoder.models.common.decisions import Tree
from offcoder.models.mixing import densities as d
from offcoder.models.mixing import features as f
from offcoder.models.mixing.densities import EACH_REFERENCE, FIRST_RECENT, Densities
from offcoder.models.mixing.fields import Fields, joined, slot_of
from offcoder.models.mixing.histories import STATES

ZERO, POINT, COLON, COMMA = b"0.:,"
MOST_DIGITS = 14
"""A longer run is several numbers, since a double must tell each from the next."""
MOST_NUMBER_LANES, FIELD_BITS, MEMO_BITS = 2, 11, 14
FAINTEST = 1e-14
"""The least mass of a digit."""
LEVELS, LEVEL_SHIFT, NATS_A_LEVEL = 63, 21, 0.15
"""A lane's state has the size of its log-odds in quarters of a bit, and how often it has learnt."""
FIELD = np.dtype(
    [(name, np.int64) for name in ("key", "visits", "form")]
    + [(name, np.float64) for name in ("last", "scale", "unit", "earlier", "earlier_scale")]
)
"""`earlier` is the last value that differs from `last`."""
STATE = record_type(
    digits=np.int64,
    group=np.int64,  # the digits since the last mark
    colons=np.int64,
    has_point=np.int64,
    form=np.int64,  # the lengths of the groups, and the marks
    mantissa=np.float64,
    scale=np.float64,
    unit=np.float64,  # of the next digit
    last_unit=np.float64,
    is_expected=np.int64,  # whether the centres are placed
    first_digit=np.int64,  # below the last node that parted digits, or -1 before that
    slots=(np.int64, MOST_NUMBER_LANES),
    entities=(np.int64, MOST_NUMBER_LANES),
    masses=(np.float64, (MOST_NUMBER_LANES, 3)),  # below the three edges of that node
)


class Numbers(NamedTuple):
    lanes: Width
    state: Record
    fields: np.ndarray
    densities: Densities
    recent: np.ndarray
    """From FIRST_RECENT on, the last numbers of any field."""
    recent_scales: np.ndarray
    memos: np.ndarray
    """The last value and scale for a hash of a form, and for one of a field and another's cell."""
    edges: np.ndarray
    """For a node with digits on both sides: the first digit of each side, and the last plus 1."""


def first_chances() -> np.ndarray:
    """For a lane's map."""
    states = np.arange(STATES)
    log_odds = (((states >> 2) - 1) % LEVELS + 0.5) * np.where(states & 1, 1, -1) * NATS_A_LEVEL
    return 1 / (1 + exp_of_array(-log_odds))


def _edges(tree: Tree) -> np.ndarray:
    edges = np.zeros((256, 3), np.int64)

    def digits_below(node: int) -> list[int]:
        if node < 0:
            return [~node - ZERO] * (0 <= ~node - ZERO <= 9)
        left, right = map(digits_below, tree.children[2 * node : 2 * node + 2].tolist())
        if left and right:
            edges[node] = left[0], right[0], right[-1] + 1
        return left + right

    digits_below(0)
    return edges


def new_numbers(lanes: int, tree: Tree) -> Numbers:
    state = record(STATE)
    state.unit = state.scale = 1
    return Numbers(
        vectors.width(lanes),
        state,
        aligned_zeros(lanes << FIELD_BITS, FIELD),
        d.new_densities(lanes << FIELD_BITS, lanes),
        np.zeros(d.REFERENCES + 1),
        np.ones(d.REFERENCES + 1),
        np.ones(2 << MEMO_BITS),
        _edges(tree),
    )


@inline
def _find_fields(numbers: Numbers, fields: Fields, features: np.ndarray) -> None:
    """For a number that starts here. A new field starts from the last number."""
    state, at = numbers.state, fields.state
    for i in range(len(numbers.lanes)):
        key = joined(at.recent, at.column) if i else joined(at.path ^ at.label, at.numbers)
        state.slots[i] = (i << FIELD_BITS) + slot_of(key, FIELD_BITS)
        state.entities[i] = 2 * slot_of(joined(key, features[f.VALUE_1 + i]), MEMO_BITS)
        field = numbers.fields[uint64(state.slots[i])]
        if field.key != key or not field.unit:
            field.key, field.visits, field.form, field.unit = key, 0, 0, 1.0
            field.last = field.earlier = numbers.recent[FIRST_RECENT]
            field.scale = field.earlier_scale = numbers.recent_scales[FIRST_RECENT]


@inline
def _references(
    recent: np.ndarray, last: float, earlier: float, same_form: float, same_entity: float
) -> Vector:
    every = with_lane(with_lane(load(recent, 0, EACH_REFERENCE), d.LAST, last), d.DRIFTING, last)
    every = with_lane(with_lane(every, d.EARLIER, earlier), d.SAME_FORM, same_form)
    return with_lane(every, d.SAME_ENTITY, same_entity)


@inline
def _expect(numbers: Numbers, i: int) -> None:
    slot, entity, memos = numbers.state.slots[i], numbers.state.entities[i], numbers.memos
    field = numbers.fields[uint64(slot)]
    if not field.visits:
        d.forget(numbers.densities, slot)
    of_form, of_entity, entity_scale = memos[field.form], memos[entity], memos[entity + 1]
    values = _references(numbers.recent, field.last, field.earlier, of_form, of_entity)
    scales = _references(
        numbers.recent_scales, field.scale, field.earlier_scale, field.scale, entity_scale
    )
    d.place_centres(numbers.densities, slot, i, values, scales)


@inline
def _mass_below(numbers: Numbers, i: int, digit: int) -> float:
    state, slot = numbers.state, numbers.state.slots[i]
    point = state.mantissa + digit * state.unit
    return d.mass_below(numbers.densities, slot, i, point, numbers.fields[uint64(slot)].unit)


@inline
def _log_odds(numbers: Numbers, i: int, edges: np.ndarray) -> int:
    """Of the second side, in the bits of a float. The node before has left two of the masses."""
    state, masses = numbers.state, numbers.state.masses[i]
    if state.first_digit < 0:
        masses[0], masses[2] = _mass_below(numbers, i, edges[0]), _mass_below(numbers, i, edges[2])
    else:
        masses[2 if state.first_digit == edges[0] else 0] = masses[1]
    masses[1] = _mass_below(numbers, i, edges[1])
    zeros = max(masses[1] - masses[0], 0.0) + FAINTEST * (edges[1] - edges[0])
    ones = max(masses[2] - masses[1], 0.0) + FAINTEST * (edges[2] - edges[1])
    return int64(np.float32(ones).view(np.int32)) - int64(np.float32(zeros).view(np.int32))


@inline
def predict(
    numbers: Numbers, fields: Fields, features: np.ndarray, node: int, lanes: np.ndarray
) -> None:
    """Set each lane's expectation for a decision. Only one between digits has any."""
    state, edges = numbers.state, numbers.edges[uint64(node)]
    state.first_digit = state.first_digit if node else -1
    if not edges[1]:
        for i in range(len(numbers.lanes)):
            lanes[i].state = 0
        return
    if not (state.is_expected or state.digits):
        _find_fields(numbers, fields, features)
    for i in range(len(numbers.lanes)):
        if not state.is_expected:
            _expect(numbers, i)
        log_odds, visits = _log_odds(numbers, i, edges), numbers.fields[state.slots[i]].visits
        level = min(abs(log_odds) >> LEVEL_SHIFT, LEVELS - 1)
        lanes[i].state = 4 * (1 + level + LEVELS * ((visits > 0) + (visits > 3) + (visits > 15)))
        lanes[i].path = -int64(log_odds > 0)
    state.first_digit, state.is_expected = edges[0], 1


@inline
def _end_number(numbers: Numbers) -> None:
    state, memos = numbers.state, numbers.memos
    value, form = state.mantissa * state.scale, 2 * slot_of(state.form, MEMO_BITS)
    for i in range(len(numbers.lanes)):
        field, entity = numbers.fields[uint64(state.slots[i])], state.entities[i]
        if state.is_expected:
            field.visits += 1
            number = state.mantissa, state.scale, state.last_unit
            d.learn(numbers.densities, state.slots[i], i, number, field.visits)
        if value != field.last:
            field.earlier, field.earlier_scale = field.last, field.scale
        field.last, field.scale, field.unit, field.form = value, state.scale, state.last_unit, form
        memos[uint64(entity)], memos[uint64(entity + 1)] = value, state.scale
    memos[uint64(form)] = value
    store(numbers.recent, 1, load(numbers.recent, 0, EACH_REFERENCE))
    store(numbers.recent_scales, 1, load(numbers.recent_scales, 0, EACH_REFERENCE))
    numbers.recent[FIRST_RECENT], numbers.recent_scales[FIRST_RECENT] = value, state.scale
    state.digits = state.group = state.colons = state.has_point = state.form = 0
    state.mantissa, state.unit, state.scale, state.is_expected = 0.0, 1.0, 1.0, 0


@inline
def _take_digit(state: Record, digit: int) -> bool:
    """Return whether the number may go on."""
    state.scale *= 10 if state.group and not (state.colons or state.has_point) else 1
    state.mantissa += digit * state.unit
    state.last_unit, state.unit = state.unit, state.unit * 0.1
    state.digits, state.group, state.form = state.digits + 1, state.group + 1, state.form + 1
    return state.digits < MOST_DIGITS


@inline
def _take_mark(state: Record, byte: int, is_table: bool) -> bool:
    """Return whether it belongs to the number."""
    if state.has_point or not state.group:
        return False
    if byte == COLON and state.colons < 2 and state.group <= 2:
        state.colons, state.unit = state.colons + 1, state.last_unit / 6
    elif byte == POINT or (byte == COMMA and state.colons == 2 and not is_table):
        state.has_point = 1
    else:
        return False
    state.group, state.form = 0, 16 * state.form + (byte & 15)
    return True


@inline
def observe(numbers: Numbers, fields: Fields, features: np.ndarray, byte: int) -> None:
    """Before `fields.observe`."""
    state = numbers.state
    if ZERO <= byte <= ZERO + 9:
        if not (state.digits or state.is_expected):
            _find_fields(numbers, fields, features)
        goes_on = _take_digit(state, byte - ZERO)
    elif state.digits:
        goes_on = _take_mark(state, byte, fields.state.is_table != 0)
    else:
        state.is_expected = 0
        return
    if not goes_on:
        _end_number(numbers)
        fields.state.numbers += 1
