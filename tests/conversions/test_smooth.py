import re
from math import log, log2, sqrt

import pytest
from hypothesis import given
from hypothesis import strategies as st
from slow_smooth import bound_bits, online_bits
from support import CORPORA, ideal_bits, needs_corpora, partitions, round_trip, text

import offcoder

ENDLESS = 1 << 24


def measured(symbols, d, conversion="smooth"):
    return offcoder.measure(symbols, "good-turing", conversion, d)


@given(st.integers(1, 9).flatmap(lambda d: st.tuples(st.just(d), st.lists(st.integers(0, d - 1)))))
def test_it_is_its_definition(case):
    d, symbols = case
    expected = pytest.approx(online_bits(symbols, d), abs=1e-9)
    assert measured(symbols, d).online_bits == expected
    assert ideal_bits(symbols, offcoder.convert("good-turing-finite", "smooth", d)) == expected


def test_strengths_that_fall_far_behind_come_back():
    stairs = [r for r in range(1, 90) for _ in range(r)]
    symbols = stairs + [symbol for symbol in range(100, 1600) for _ in range(2)]
    assert measured(symbols, 9999).online_bits == pytest.approx(online_bits(symbols, 9999))
    round_trip(symbols, lambda: offcoder.convert("good-turing", "smooth", 9999))


def test_known_values():
    assert measured(b"abracadabra", 256).online_bits == pytest.approx(62.0261, abs=1e-4)
    assert measured([0, 1] + [0, 2, 1] * 3000, 3).online_bits == pytest.approx(
        14_289.1851, abs=1e-4
    )
    stairs = [r for r in range(1, 1414) for _ in range(r)]
    assert round(measured(stairs, ENDLESS).ideal_regret_bits) == -2009


@needs_corpora
@pytest.mark.parametrize(
    ("name", "regrets"),
    [
        ("canterbury/alice29.txt", [2941, 34]),
        ("calgary/book1", [11_963, 115]),
        ("large/bible.txt", [63_206, -2510]),
    ],
)
def test_regret_on_words(name, regrets):
    words = re.findall(rb"[A-Za-z]+", (CORPORA / name).read_bytes())
    results = [measured(words, ENDLESS, conversion) for conversion in ("n1", "smooth")]
    assert [round(result.ideal_regret_bits) for result in results] == regrets


@pytest.mark.parametrize("estimator", ["good-turing", "good-turing-finite"])
@pytest.mark.parametrize(("d", "n"), [(2, 18), (3, 13), (5, 12), (ENDLESS, 12)])
def test_no_string_passes_the_bound(estimator, d, n):
    for case in offcoder.worst_case(estimator, "smooth", d, n).by_length:
        assert case.regret_bits <= case.bound_bits


@pytest.mark.parametrize("n", [1, 50, 3000])
def test_the_bound_is_no_weaker_than_the_plain_one(n):
    bound = measured(text(n), 256).bound_bits
    assert bound <= bound_bits(n, log2(partitions(n, n)))


@given(st.lists(st.integers(1, 40), max_size=300), st.sampled_from([1, 4, 16, 64, 256, 1024]))
def test_the_bound_on_a_row(counts, a):
    t, m = sum(counts), [counts.count(r) for r in range(42)]
    row = m[1] + a + sum(m[r] * (r + 1) * (m[r + 1] + a) / (m[r] - 1 + a) for r in set(counts))
    rest = min(t, 1) + t * (1.5 / (a + 1) + 1 / (4 * a - 2))
    assert row <= t + a + a * log(1 + t / a) + sqrt(2 * a * t) + rest


@pytest.mark.parametrize("model", ["order:k=1", "backoff", "ngram", "ctw:depth=2", "mixing"])
def test_in_every_model(model):
    archive = offcoder.compress(
        text(3000), model=model, estimator="good-turing", conversion="smooth"
    )
    assert offcoder.decompress(archive) == text(3000) and len(archive) < 2500


def test_only_for_good_turing():
    with pytest.raises(ValueError, match="ristad with n1"):
        offcoder.convert("ristad", "smooth")
