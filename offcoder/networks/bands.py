"""A softmax in 16 bands of columns, so that no thread needs another's logits.

Each band is scaled by its own largest logit. An outcome's lowest hexadecimal digit names its band,
and the rest is its place there, which is how a coder asks for masses.
"""

from typing import NamedTuple

import numpy as np

from offcoder.kernels import vectors
from offcoder.kernels.exact import short_exp_of_lanes
from offcoder.kernels.jit import inline, uint64
from offcoder.kernels.memory import Record, record, record_type
from offcoder.kernels.vectors import load, store
from offcoder.networks.attention import MASKED
from offcoder.networks.forward import LEAST_MASS
from offcoder.networks.products import TILE
from offcoder.networks.state import BAND_BITS, BANDS, MOST_ROWS, floats

BAND_LANES = vectors.width(BANDS)
CURRENT = record_type(row=np.int64, used=np.int64)
"""A row, and the columns of each band that have a mass in it."""


class Bands(NamedTuple):
    masses: np.ndarray  # the batch's
    tops: np.ndarray  # (BANDS, MOST_ROWS)
    totals: np.ndarray  # (BANDS, MOST_ROWS)
    sums: np.ndarray  # (BANDS, MOST_ROWS, 16): by the outcome's second digit
    units: np.ndarray  # (MOST_ROWS, BANDS): the chance that a mass of 1 stands for
    current: Record

    def mass_of(self, low_bits: int, bits: int) -> float:
        """As the base of n-gram counts."""
        band, place, row = low_bits & (BANDS - 1), low_bits >> BAND_BITS, self.current.row
        if bits == BAND_BITS:
            total = np.float64(self.totals[band, row])
        elif bits == 2 * BAND_BITS:
            total = np.float64(self.sums[band, row, place])
        else:
            total, start = np.float64(0), band * band_width(self)
            for i in range(place, self.current.used, 1 << (bits - BAND_BITS)):
                total += self.masses[row, uint64(start + i)]
        return total * self.units[row, band]  # type: ignore[no-any-return]


def new_bands(masses: np.ndarray) -> Bands:
    tops, totals = floats(BANDS, MOST_ROWS), floats(BANDS, MOST_ROWS)
    sums, units = floats(BANDS, MOST_ROWS, BANDS), floats(MOST_ROWS, BANDS)
    return Bands(masses, tops, totals, sums, units, record(CURRENT))


@inline
def band_width(bands: Bands) -> int:
    return bands.masses.shape[1] // BANDS


@inline
def column_of(bands: Bands, outcome: int) -> int:
    return (outcome & (BANDS - 1)) * band_width(bands) + (outcome >> BAND_BITS)


@inline
def outcome_at(bands: Bands, column: int) -> int:
    return ((column % band_width(bands)) << BAND_BITS) | (column // band_width(bands))


@inline
def exponentiate(bands: Bands, band: int, row: int, tiles: range) -> None:
    """The logits of the band's `tiles` become masses. The rest of the band stays 0."""
    masses, starts = bands.masses[row], range(tiles.start * TILE, tiles.stop * TILE, BANDS)
    sums = vectors.zeros(BAND_LANES)
    tops = sums + MASKED
    for start in starts:
        tops = vectors.maximum(tops, load(masses, start, BAND_LANES))
    top = vectors.greatest(tops)
    for start in starts:
        found = short_exp_of_lanes(load(masses, start, BAND_LANES) - top) + LEAST_MASS
        store(masses, start, found)
        sums = sums + found
    store(bands.sums[band, row], 0, sums)
    bands.tops[band, row], bands.totals[band, row] = top, vectors.total(sums)


@inline
def turn_to(bands: Bands, row: int, used: int) -> None:
    """Once all its bands are done."""
    tops = totals = vectors.zeros(BAND_LANES)
    for band in range(BANDS):
        tops = vectors.with_lane(tops, band, bands.tops[band, row])
        totals = vectors.with_lane(totals, band, bands.totals[band, row])
    factors = short_exp_of_lanes(tops - vectors.greatest(tops)) + LEAST_MASS
    store(bands.units[row], 0, factors / vectors.total(factors * totals))
    bands.current.row, bands.current.used = row, used
