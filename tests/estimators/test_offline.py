from decimal import Decimal, localcontext
from fractions import Fraction
from math import comb, factorial, lgamma, log, pi

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CORPORA, ideal_bits, log_good_turing, log_ristad, needs_corpora, partitions

import offcoder
from offcoder.estimators.machinery.partitions import _saddle_point, log_partitions
from offcoder.estimators.machinery.profile import profiles_of
from offcoder.estimators.nml import log_shtarkov_sum
from offcoder.estimators.registry import find_estimator

INVARIANT = [
    "uniform",
    "laplace",
    "kt",
    "good-turing",
    "good-turing-finite",
    "ristad",
    "nml",
    "tuned-dirichlet",
]


def log_score(name, counts):
    estimator = find_estimator(name, len(counts))
    return estimator.scores(profiles_of(np.array([counts]), estimator.structure.labelled))[0]


@given(st.lists(st.integers(0, 60), min_size=1, max_size=9))
def test_formulas_in_exact_integers(counts):
    symbols = np.arange(len(counts)).repeat(counts)
    for name, formula in ("ristad", log_ristad), ("good-turing", log_good_turing):
        bits = offcoder.measure(symbols, name, alphabet_size=len(counts)).offline_bits
        assert bits == pytest.approx(-formula(counts) / log(2), abs=1e-9)


@pytest.mark.parametrize("name", INVARIANT)
@pytest.mark.parametrize(
    "counts",
    [[0], [5], [1, 1, 1, 1], [1, 1, 1, 0], [2, 2, 5, 0], [1, 3, 9, 0, 0], [900, 200, 201, 127, 64]],
)
def test_each_row_is_the_normalized_scores_of_the_next_strings(name, counts):
    predictor = offcoder.convert(name, "n1", len(counts))
    ideal_bits(
        np.random.default_rng(0).permutation(np.arange(len(counts)).repeat(counts)), predictor
    )
    scores = np.array([log_score(name, row) for row in counts + np.eye(len(counts), dtype=int)])
    expected = np.exp(scores - np.logaddexp.reduce(scores))
    assert expected.min() > 0 and predictor.probabilities() == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    ("n", "parts"), [(5, 3), (1000, 1000), (1001, 1001), (2500, 9999), (3000, 256), (70_000, 4)]
)
def test_partitions(n, parts):
    assert log_partitions(n, parts) == pytest.approx(log(partitions(n, parts)), abs=1e-10)


@pytest.mark.parametrize("parts", [2, 3, 16, 256, 2000])
def test_partitions_beyond_the_table(parts):
    assert _saddle_point(3000, parts) == pytest.approx(log(partitions(3000, parts)), abs=1e-3)


@pytest.mark.parametrize("n", [10**6, 10**9])
def test_partitions_into_256_parts_follow_the_series(n):
    d = 256
    nu = n + d * (d + 1) / 4
    correction = (d - 2) * (d - 1) * d * (d + 1) * (2 * d + 1) / (144 * nu**2)
    expected = (d - 1) * log(nu) - lgamma(d + 1) - lgamma(d) - correction
    assert log_partitions(n, d) == pytest.approx(expected, abs=1e-5)


def test_nml_normalizer():
    n = 200
    terms = (Fraction(comb(n, k) * k**k * (n - k) ** (n - k), n**n) for k in range(n + 1))
    assert log_shtarkov_sum(n, 2) == pytest.approx(log(sum(terms)), abs=1e-13)
    n, d = 10**9, 256  # Szpankowski's expansion, whose next term is 5e-4
    first = (d - 1) / 2 * log(n / 2) + log(pi) / 2 - lgamma(d / 2)
    second = 2**0.5 * d * np.exp(lgamma(d / 2) - lgamma(d / 2 - 0.5)) / (3 * n**0.5)
    assert log_shtarkov_sum(n, d) == pytest.approx(first + second, abs=1e-3)


def test_a_billion_bytes_to_a_thousandth_of_a_bit():
    def log_factorial(n):
        if n < 1000:
            return Decimal(factorial(n)).ln()
        n = Decimal(n)
        return (n + Decimal("0.5")) * n.ln() - n + Decimal(2 * pi).ln() / 2 + 1 / (12 * n)

    counts = np.random.default_rng(0).multinomial(10**9, np.arange(256) / 32640).tolist()
    with localcontext(prec=40):
        orders = log_factorial(10**9) - sum(map(log_factorial, counts))
        expected = -float(orders) - log(comb(10**9 + 255, 255))
    assert log_score("laplace", counts) == pytest.approx(expected, rel=0, abs=5e-4)
    expected = -float(orders) - log(comb(10**9 - 1, 254) * 256 * 256)
    assert log_score("ristad", counts) == pytest.approx(expected, rel=0, abs=5e-4)


def test_a_class_given_in_python():
    keys = offcoder.source_class([[0.5, 0.25, 0.25], [0.1, 0.1, 0.8]], [1, 3])
    expected = -np.log2(0.25 * 0.5 * 0.25**2 + 0.75 * 0.1 * 0.8**2)
    result = offcoder.measure([0, 2, 2], f"bayes:{keys}", alphabet_size=3)
    assert (result.offline_bits, result.online_bits) == pytest.approx((expected, expected))
    archive = offcoder.compress(b"acc" * 99 + b"b", estimator=f"map:{keys}", alphabet="seen")
    assert offcoder.decompress(archive) == b"acc" * 99 + b"b"


def test_a_probability_too_small_for_a_double_is_still_reported_exactly():
    symbols = [0] * 3000 + [1, 0, 1]
    for conversion in "n1", "mix:horizon=3100,tail=zero":
        result = offcoder.measure(symbols, "bayes:class=dyadic,depth=1", conversion, 2)
        assert result.offline_bits == pytest.approx(3003 + np.log2(3))
        assert -1e-6 <= result.ideal_regret_bits <= result.bound_bits + 1e-6


def test_an_offline_length_out_of_reach_is_none():
    keys = offcoder.source_class([[0.2] * 5, [0.6, 0.1, 0.1, 0.1, 0.1]])
    result = offcoder.measure([0, 1, 2, 3, 4] * 200, f"map:{keys}", alphabet_size=5)
    assert result.offline_bits is None and result.regret_bits is None and result.coded_bits > 2000


@needs_corpora
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("laplace", [697_015.13, 697_015.13, 3_483_152.07, 3_483_152.07]),
        ("kt", [696_144.36, 696_144.36, 3_482_084.89, 3_482_084.89]),
        ("good-turing", [696_289.78, 692_268.88, 3_483_690.89, 3_483_447.46]),
        ("ristad", [695_432.67, 695_430.43, 3_481_260.13, 3_481_262.23]),
        ("nml", [696_057.97, 695_902.69, 3_481_999.84, 3_481_799.93]),
    ],
)
def test_published_lengths(name, expected):
    found = []
    for file in "canterbury/alice29.txt", "calgary/book1":
        (row,) = offcoder.compare((CORPORA / file).read_bytes(), name, "n1")
        found += [row.offline_bits, row.online_bits]
    assert found == pytest.approx(expected, rel=0, abs=0.01)
