import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import offcoder


def sample(d, n=300, seed=0):
    draw = np.random.default_rng(seed)
    rows = draw.dirichlet([0.05] * d, n)
    return np.array([draw.choice(d, p=row) for row in rows]), rows


def drifted(rows, factor, seed=1):
    return rows * (1 + factor * np.random.default_rng(seed).choice([-1, 1], rows.shape))


@given(st.integers(1, 70), st.floats(-12, -2), st.integers(0, 99))
def test_any_drift_within_the_tolerance(d, exponent, seed):
    (symbols, rows), tolerance = sample(d, seed=seed), min(max(10**exponent, 1e-12), 0.01)
    packed = offcoder.pack(symbols, rows, tolerance=tolerance)
    assert np.array_equal(offcoder.unpack(packed, drifted(rows, tolerance, seed)), symbols)


def test_log_odds_on_every_edge():
    odds = np.exp(np.linspace(-2, 2, 40_001))
    rows, symbols = np.column_stack([np.ones_like(odds), odds]), np.arange(len(odds)) % 2
    packed = offcoder.pack(symbols, rows, tolerance=1e-3)
    for factors in [1.001, 0.999], [0.999, 1.001]:
        assert np.array_equal(offcoder.unpack(packed, rows * factors), symbols)


def test_a_batch_in_doubles_and_steps_in_floats_that_underflow():
    symbols, rows = sample(50)
    symbols[::9] = rows[::9].argmin(1)
    decoder = offcoder.Decoder(offcoder.encode(symbols, rows, tolerance=1e-6), tolerance=1e-6)
    assert [decoder.read(row)[0] for row in rows.astype(np.float32)] == symbols.tolist()
    with pytest.raises(ValueError, match="only 300"):
        decoder.read(rows[0])


@pytest.mark.parametrize("seed", range(5))
def test_drift_past_the_tolerance_is_an_error(seed):
    symbols, rows = sample(50, seed=seed)
    other = drifted(rows, 0.01)
    with pytest.raises(offcoder.OffcoderError, match="tolerance of 1e-06"):
        offcoder.unpack(offcoder.pack(symbols, rows, tolerance=1e-6), other)
    decoder = offcoder.Decoder(offcoder.encode(symbols, rows, tolerance=1e-6), tolerance=1e-6)
    with pytest.raises(offcoder.OffcoderError, match="tolerance of 1e-06"):
        for row in other:
            decoder.read(row)


@pytest.mark.parametrize(
    ("tolerance", "most"), [(1e-9, 0.02), (1e-5, 0.08), (1e-4, 0.25), (1e-3, 0.9)]
)
def test_the_price_in_bits_a_symbol(tolerance, most):
    row = 1 / np.arange(1, 65_537) ** 1.3
    symbols = np.random.default_rng(0).choice(len(row), 5000, p=row / row.sum())
    price = len(offcoder.encode(symbols, row, tolerance=tolerance)) - len(
        offcoder.encode(symbols, row)
    )
    assert price / len(symbols) < most


@pytest.mark.parametrize("tolerance", [-1e-4, 0.5, "1e-4", float("nan")])
def test_a_wrong_tolerance(tolerance):
    with pytest.raises(ValueError, match="tolerance must"):
        offcoder.pack([0], [1, 1], tolerance=tolerance)
