"""Where a field expects its next number: a distribution over mantissas (see `numbers.py`).

Each *reference*, a number from the past, gives two *centres*: the reference itself, and the
reference plus what the field differed from it last time. The distribution is a mixture of a spike
and a heavy-tailed hump at each centre, so the digits so far decide which centres still count. A
field learns the weights, and the humps' widths.
"""

from typing import NamedTuple

import numpy as np

from offcoder.kernels import vectors
from offcoder.kernels.jit import inline, uint64
from offcoder.kernels.memory import aligned_zeros
from offcoder.kernels.vectors import Vector, convert, load, maximum, minimum, reinterpret, store

LAST, EARLIER, DRIFTING, SAME_FORM, SAME_ENTITY, FIRST_RECENT = range(6)
"""The references. DRIFTING is LAST again, with the mean of its differences for the latest."""
REFERENCES, CENTRES = 16, 32
EACH_REFERENCE, EACH_CENTRE = vectors.width(REFERENCES), vectors.width(CENTRES)
# Where things start in a field's row, and in a lane's work:
HUMPS, SPIKES, LOG_WIDTHS, DIFFERENCES, ROW = np.cumsum([0, *[CENTRES] * 3, REFERENCES]).tolist()
VALUES, PLACES, WIDTHS, WORK = np.cumsum([0, REFERENCES, CENTRES, CENTRES]).tolist()

FIRST_WEIGHT, FIRST_WEIGHT_OF_LAST, LEAST_WEIGHT = 0.005, 0.2, 1e-4
WEIGHT_MEMORY, WIDTH_MEMORY, DRIFT_MEMORY = 24.0, 8.0, 8.0
"""In numbers."""
NUDGE, STEEPNESS = 2e-14, 1e15
"""A spike stands just above its centre, clear of rounding, and is far narrower than any unit."""
LEAST_DRIFT = 1e-30
"""It keeps the mean of zeros from the subnormal numbers, which are slow."""


class Densities(NamedTuple):
    rows: np.ndarray
    """One for each field. The bits of a double, read as an integer, serve as its logarithm."""
    first_row: np.ndarray
    work: np.ndarray
    """For each lane, while a number is read: the references, the centres and the widths."""


def new_densities(fields: int, lanes: int) -> Densities:
    first_row = np.zeros(ROW)
    first_row[:LOG_WIDTHS] = FIRST_WEIGHT
    first_row[[HUMPS + LAST, SPIKES + LAST]] = FIRST_WEIGHT_OF_LAST
    first_row[LOG_WIDTHS:DIFFERENCES] = np.float64(1).view(np.int64)
    rows, work = aligned_zeros(ROW * fields, np.float64), aligned_zeros(WORK * lanes, np.float64)
    return Densities(rows, first_row, work)


@inline
def _magnitude(vector: Vector) -> Vector:
    return maximum(vector, 0 - vector)


@inline
def forget(densities: Densities, field: int) -> None:
    for i in range(ROW):
        densities.rows[uint64(field * ROW + i)] = densities.first_row[i]


@inline
def place_centres(
    densities: Densities, field: int, lane: int, values: Vector, scales: Vector
) -> None:
    """Each reference has a value, which is its mantissa times its scale."""
    rows, row, work, start = densities.rows, field * ROW, densities.work, lane * WORK
    store(work, start + VALUES, values)
    store(work, start + PLACES, values / scales)
    shifted = values + load(rows, row + DIFFERENCES, EACH_REFERENCE)
    store(work, start + PLACES + REFERENCES, shifted / vectors.lane(scales, LAST))
    log_widths = load(rows, row + LOG_WIDTHS, EACH_CENTRE)
    store(work, start + WIDTHS, reinterpret(convert(log_widths, np.int64), np.float64))


@inline
def mass_below(densities: Densities, field: int, lane: int, point: float, unit: float) -> float:
    """Up to a factor and a constant. `unit` is that of the expected number's last digit."""
    rows, row, work, start = densities.rows, field * ROW, densities.work, lane * WORK
    distance = point - load(work, start + PLACES, EACH_CENTRE)
    spikes = minimum(maximum((distance - NUDGE) * STEEPNESS, -1), 1)
    distance = distance - 0.5 * unit
    humps = distance / (_magnitude(distance) + load(work, start + WIDTHS, EACH_CENTRE))
    return vectors.total(
        humps * load(rows, row + HUMPS, EACH_CENTRE)
        + spikes * load(rows, row + SPIKES, EACH_CENTRE)
    )


@inline
def learn(
    densities: Densities, field: int, lane: int, number: tuple[float, float, float], visits: int
) -> None:
    """From a mantissa, its scale and its last unit. It is the field's number `visits`, from 1."""
    rows, row, work, start = densities.rows, field * ROW, densities.work, lane * WORK
    mantissa, scale, half = number[0], number[1], 0.5 * number[2]
    error = _magnitude(mantissa - load(work, start + PLACES, EACH_CENTRE))
    is_off = minimum(maximum((error - half) * STEEPNESS, 0), 1)

    widths = load(work, start + WIDTHS, EACH_CENTRE)
    humps, spikes = load(rows, row + HUMPS, EACH_CENTRE), load(rows, row + SPIKES, EACH_CENTRE)
    by_hump = humps * widths * half / ((widths + error) * (widths + error + half))
    by_spike = spikes * (1 - is_off)
    rate = 1 / min(visits + 1.0, WEIGHT_MEMORY)
    gain = rate / vectors.total(by_hump + by_spike)
    store(rows, row + HUMPS, humps * (1 - rate) + by_hump * gain + rate * LEAST_WEIGHT)
    store(rows, row + SPIKES, spikes * (1 - rate) + by_spike * gain + rate * LEAST_WEIGHT)

    log_widths = load(rows, row + LOG_WIDTHS, EACH_CENTRE)
    log_errors = convert(reinterpret(maximum(error, half), np.int64), np.float64)
    rates = is_off / min(visits + 0.25, WIDTH_MEMORY)
    store(rows, row + LOG_WIDTHS, log_widths + (log_errors - log_widths) * rates)

    differences = mantissa * scale - load(work, start + VALUES, EACH_REFERENCE)
    drift = rows[uint64(row + DIFFERENCES + DRIFTING)]
    drift += (vectors.lane(differences, DRIFTING) + LEAST_DRIFT - drift) / DRIFT_MEMORY
    store(rows, row + DIFFERENCES, vectors.with_lane(differences, DRIFTING, drift))
