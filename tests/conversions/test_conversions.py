import random
import re
from collections import defaultdict
from fractions import Fraction
from functools import cache
from math import comb, exp, inf, log, log2

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CORPORA, VALUES, ideal_bits, needs_corpora, round_trip, strings, text

import offcoder
from offcoder import OffcoderError

BY_ESTIMATOR = defaultdict(list)
for _row in VALUES["code_lengths"]:
    BY_ESTIMATOR[_row["estimator"]].append(_row)


@pytest.mark.parametrize("estimator", BY_ESTIMATOR)
def test_reference_values(estimator):
    for row in BY_ESTIMATOR[estimator]:
        symbols, how = (
            list(map(int, row["symbols"])),
            (estimator, row["conversion"], row["alphabet"]),
        )
        result = offcoder.measure(symbols, *how)
        assert result.offline_bits == pytest.approx(row["offline_bits"], abs=1e-9), row
        assert result.online_bits == pytest.approx(row["online_bits"], abs=1e-9), row
        assert ideal_bits(symbols, offcoder.convert(*how)) == pytest.approx(row["online_bits"])
        assert len(round_trip(symbols, lambda how=how: offcoder.convert(*how))) == result.coded_bits
        assert result.coded_bits <= result.online_bits + 2


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.integers(2, 3), st.integers(1, 5), st.booleans())
def test_any_normalized_estimator_keeps_the_bounds(seed, d, horizon, of_counts):
    @cache
    def table(n):
        draw = random.Random(seed + n).gauss
        keys = [tuple(map(x.count, range(d))) if of_counts else x for x in strings(d, n)]
        weights = {key: exp(draw(0, 4)) for key in keys}
        total = sum(weights[key] for key in keys)
        return {key: log(weight / total) for key, weight in weights.items()}

    if of_counts:
        offcoder.estimator("random")(lambda counts: table(int(counts.sum()))[tuple(counts)])
    else:
        offcoder.estimator("random", of="string")(lambda x, d: table(len(x))[x])
    for tail in "n1", "uniform", "zero":
        for row in offcoder.worst_case(
            "random", f"mix:horizon={horizon},tail={tail}", d, horizon
        ).by_length:
            assert row.regret_bits <= row.bound_bits + 1e-9
            assert row.bound_bits <= 2 * log2(row.n + 2)
    for x in list(strings(d, horizon))[::7]:
        result = offcoder.measure(x, "random", f"lim:horizon={horizon}", d)
        assert result.ideal_regret_bits == pytest.approx(0, abs=1e-9) and result.bound_bits == 0


@pytest.mark.parametrize(("d", "horizon"), [(2, 4096), (256, 40)])
def test_long_horizons_lose_no_precision(d, horizon):
    for symbols in [0] * horizon, np.random.default_rng(0).integers(0, d, horizon):
        result = offcoder.measure(symbols, "ristad", f"lim:horizon={horizon}", d)
        assert result.ideal_regret_bits == pytest.approx(0, abs=1e-7)


def test_the_limit_of_ristad_on_a_large_alphabet():
    def mass(counts, d=300):
        n, m = sum(counts), len(counts)
        return sum(
            Fraction(comb(d - m, k - m), comb(d, k) * comb(n + k - 1, k - 1))
            for k in range(m, d + 1)
        )

    for counts in [1] * 40, [1] * 40 + [9], [400, 300, 1]:
        predictor = offcoder.convert("ristad", "lim", 300)
        ideal_bits(np.arange(len(counts)).repeat(counts), predictor)
        unseen = mass([*counts, 1]) / mass(counts) / (sum(counts) + 1)
        assert predictor.probabilities()[-1] == pytest.approx(float(unseen), rel=1e-11)


def test_rat_codes_only_while_its_rows_sum_to_at_most_one():
    result = offcoder.measure([0] * 2000, "good-turing", "rat", 3)
    assert result.ideal_regret_bits == pytest.approx(0, abs=1e-7) and 0 <= result.regret_bits <= 2
    round_trip([0] * 2000, lambda: offcoder.convert("nml", "rat", 3))
    for name in "nml", "ristad":
        result = offcoder.measure([0, 1, 2, 0, 0], name, "rat", 3)
        assert result.coded_bits is None and result.ideal_regret_bits == 0
        assert result.offline_bits == offcoder.measure([0, 1, 2, 0, 0], name, "n1", 3).offline_bits
        with pytest.raises(OffcoderError, match=r"symbol 2.* n1 can"):
            offcoder.encode([0, 1, 2], offcoder.convert(name, "rat", 3))


def test_plugin_may_give_probability_zero_and_still_codes():
    assert offcoder.measure([0, 0, 1], "nml", "plugin", 2).online_bits == inf
    round_trip([0, 0, 1, 2], lambda: offcoder.convert("nml", "plugin", 3))
    predictor, sequence = (
        offcoder.convert("map:depth=5", "plugin", 2),
        [0, 1, 0, 0, 0, 0, 0, 0, 1, 1],
    )
    for symbol, theta in zip(
        sequence, offcoder.bernoulli_estimates("dyadic", sequence)["mdl"], strict=False
    ):
        assert predictor.probabilities()[1] == pytest.approx(theta)
        predictor.update(symbol)


def check_hedge(data, estimator):
    n1, lim, hedge = (
        offcoder.measure(data, estimator, c).online_bits for c in ("n1", "lim", "hedge")
    )
    assert min(n1, lim) - 1e-4 <= hedge <= min(n1, lim) + 1 + 1e-4
    return n1 - lim


def test_hedge_follows_a_lead_of_thousands_of_bits_that_comes_back():
    rounds = bytes(range(3, 200)) * 30
    assert check_hedge(rounds, "good-turing") < -3000
    assert check_hedge(rounds + bytes([0, 1] + [0, 2, 1] * 100_000), "good-turing") > 3000


@needs_corpora
@pytest.mark.parametrize("estimator", ["good-turing", "ristad", "nml"])
def test_hedge_on_the_corpora(estimator):
    for path in [*CORPORA.glob("calgary/*"), *CORPORA.glob("canterbury/*")]:
        check_hedge(path.read_bytes(), estimator)


def test_plain_mix_reports_its_horizon():
    assert offcoder.measure(text(99), "ristad", "mix").conversion == "mix:horizon=48"


@pytest.mark.parametrize("d", [2, 3, 256])
def test_too_long_a_horizon_is_refused_with_the_largest(d):
    with pytest.raises(OffcoderError, match="largest that works") as refusal:
        offcoder.convert("ristad", "mix:horizon=1000000000", d)
    largest = int(re.findall(r"\d+", str(refusal.value))[-1])
    assert offcoder.measure([0] * 9, "uniform", f"mix:horizon={largest}", d).coded_bits
    with pytest.raises(OffcoderError, match=f"is {largest}"):
        offcoder.convert("ristad", f"lim:horizon={largest + 1}", d)


@pytest.mark.parametrize(
    ("estimator", "conversion", "message"),
    [
        ("ristadt", "n1", "valid: uniform, laplace"),
        ("ristad", "n2", "valid: rat, n1"),
        ("ristad", "mix:horizn=3", "valid keys: horizon, tail, prior"),
        ("ristad", "mix:tail=none", "valid: uniform, n1, hedge, zero"),
        ("ristad", "mix:horizon=1.5", "whole number"),
        ("ristad", "plugin", "nearest that works is ristad with n1"),
        ("tuned-dirichlet", "hedge", "nearest that works is tuned-dirichlet with mix"),
        ("tuned-dirichlet", "lim", "nearest that works is tuned-dirichlet with lim:horizon="),
        ("dirichlet:alpha=nan", "n1", "alpha must be"),
        ("bayes", "n1", "use the alphabet bits"),
        ("ristad", "mix:horizon=3,tail=zero", "ends after 3"),
    ],
)
def test_what_cannot_work_says_what_can(estimator, conversion, message):
    with pytest.raises(OffcoderError, match=message):
        offcoder.measure(b"abcd", estimator, conversion)


def test_specs_forgive_case_and_spaces():
    typed = offcoder.measure(b"abca", " Good-Turing", "MIX: Horizon=3, tail=N1", model="Order:K=1")
    assert typed == offcoder.measure(
        b"abca", "good-turing", "mix:horizon=3,tail=n1", model="order:k=1"
    )


def test_rat_normalizes_a_score_as_far_as_a_horizon():
    assert offcoder.normalizers([0, 1, 1], "map:class=crowded,size=1", 2) == pytest.approx([1] * 3)
    with pytest.raises(OffcoderError, match="beyond 5,791 symbols"):
        offcoder.measure([0] * 6000, "map:class=crowded,size=1", "rat", 2)
