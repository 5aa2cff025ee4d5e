import copy
import pickle
import runpy
from collections import Counter
from math import log, sqrt
from types import SimpleNamespace

import numpy as np
import pytest
from support import ROOT, VALUES, ideal_bits, partitions, strings, text

import offcoder
from offcoder.analysis import along, prefixes


@pytest.mark.parametrize("estimator", sorted({row["estimator"] for row in VALUES["worst_case"]}))
def test_reference_values_witnesses_and_bounds(estimator):
    for row in VALUES["worst_case"]:
        if row["estimator"] == estimator:
            how = estimator, row["conversion"], row["alphabet"]
            result = offcoder.worst_case(*how, row["n"])
            assert result.regret_bits == pytest.approx(row["regret_bits"], abs=1e-9), row
            for case in result.by_length:
                attained = offcoder.measure(case.witness, *how).ideal_regret_bits
                assert (
                    attained == pytest.approx(case.regret_bits, abs=1e-9)
                    and len(case.witness) == case.n
                )
                assert case.bound_bits is None or case.regret_bits <= case.bound_bits + 1e-9


@pytest.mark.parametrize("conversion", ["n1", "hedge", "rat", "lim:horizon=3"])
def test_against_every_string(conversion):
    results = [offcoder.measure(x, "good-turing", conversion, 3) for x in strings(3, 5)]
    regrets = [result.ideal_regret_bits for result in results]
    mean = np.average(regrets, weights=[2**-result.offline_bits for result in results])
    found = offcoder.worst_case("good-turing", conversion, 3, 5)
    assert (found.regret_bits, found.expected_regret_bits) == pytest.approx(
        (max(regrets), mean), abs=1e-9
    )


def test_long_searches():
    result = offcoder.worst_case("ristad", "n1", 3, 300)
    assert offcoder.measure(result.witness, "ristad", "n1", 3).ideal_regret_bits == pytest.approx(
        result.regret_bits
    )
    assert result.regret_bits <= result.bound_bits
    for conversion in "n1", "hedge":
        with pytest.raises(offcoder.OffcoderError, match=r"largest that works is \d+"):
            offcoder.worst_case("ristad", conversion, 3, 10**9)


def test_good_turings_sequences():
    example = runpy.run_path(ROOT / "examples/good_turing_regret.py")
    symbols, d = example["staircase"](200)
    assert abs(example["regret"](symbols, d) - len(symbols)) < 6 * sqrt(len(symbols))
    gaps = []
    for symbols, d in map(example["cycle"], (500, 1000)):
        nats = example["regret"](symbols, d) * log(2)
        gaps.append(nats + log(partitions(len(symbols), len(symbols))))
    assert (gaps[1] - gaps[0]) / 1500 == pytest.approx(log(20 / 9) / 3, abs=1e-3)


@pytest.mark.parametrize("points", [None, 7, 1])
@pytest.mark.parametrize("k", [0, 2])
@pytest.mark.parametrize(
    ("estimator", "conversion", "d"),
    [
        ("good-turing", "n1", 4),
        ("ristad", "lim:horizon=9", 4),
        ("nml", "plugin", 4),
        ("map", "n1", 2),
        ("map:class=given,sources=1|0;0|1", "n1", 2),
        ("kneser-ney", "n1", 4),
        ("witten-bell", "mix:horizon=5,tail=uniform", 4),
    ],
)
def test_regret_after_each_prefix(estimator, conversion, d, k, points, monkeypatch):
    monkeypatch.setattr(prefixes, "BATCH_CLASSES", 5)
    monkeypatch.setattr(along, "COSTS_AT_ONCE", 17)
    symbols, method = [byte % d for byte in text(40)], (estimator, conversion, d)
    curve = offcoder.regret_curve(symbols, *method, model=f"order:k={k}", points=points)
    ends = {None: list(range(1, 41)), 7: [6, 11, 17, 23, 29, 34, 40], 1: [40]}
    assert curve.n.tolist() == ends[points]
    wholes = [offcoder.measure(symbols[:n], *method, model=f"order:k={k}") for n in curve.n]
    for field, own in ("ideal_regret_bits", curve.regret_bits), ("bound_bits", curve.bound_bits):
        expected = np.array([getattr(whole, field) for whole in wholes], float)
        assert own == pytest.approx(expected, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("estimator", ["ristad", "witten-bell"])
def test_a_curve_starts_its_contexts_afresh_on_each_line(estimator):
    data, conversion = b"a b a\nb b\na b a\n", "mix:horizon=3,tail=uniform"
    options = {"model": "order:k=2", "alphabet": "tokens:split=space"}
    curve = offcoder.regret_curve(data, estimator, conversion, **options)
    whole = offcoder.measure(data, estimator, conversion, **options)
    assert curve.regret_bits[-1] == pytest.approx(whole.ideal_regret_bits)


def test_a_curve_does_not_score_what_cannot_be_normalized():
    lengths = []

    @offcoder.estimator("flat", of="string", score=True, ratio=lambda _, d: np.ones(d))
    def flat(string, alphabet_size):
        lengths.append(len(string))
        return 0.0

    assert np.isnan(offcoder.regret_curve(text(200), "flat").regret_bits[9:]).all()
    assert max(lengths) < 9


@pytest.mark.parametrize("row", [[0, 0], [np.nan, 1], [np.inf, 1], [-1, 2]])
def test_a_bad_row_is_not_sampled(row):
    with pytest.raises(offcoder.OffcoderError, match="at step 0"):
        offcoder.sample(SimpleNamespace(probabilities=lambda: row), 8, 1)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickle.dumps])
def test_a_compiled_predictor_cannot_be_copied(duplicate):
    with pytest.raises(TypeError, match="pickled or copied"):
        duplicate(offcoder.convert("nml"))


def test_the_curve_of_nothing():
    assert [len(part) for part in offcoder.regret_curve(b"", "nml")] == [0, 0, 0]


def test_normalizers():
    symbols, d = [0, 1, 0, 2, 2, 1, 0], 3
    expected = [1.0]
    for n in range(1, len(symbols)):
        m = len(set(symbols[:n]))
        factor = 1 + 2 * m / (n * (n + 1)) if m < d else 1 - m * (m - 1) / (n * (n + 1))
        expected.append(min(n, d) / min(n + 1, d) * factor)
    assert offcoder.normalizers(symbols, "ristad", d) == pytest.approx(expected)
    regret = offcoder.measure(symbols, "nml", "n1", d).ideal_regret_bits
    assert np.log2(offcoder.normalizers(symbols, "nml", d)).sum() == pytest.approx(regret)


def test_time_consistency():
    names = "uniform laplace kt bayes good-turing good-turing-finite ristad nml tuned-dirichlet map"
    assert [offcoder.is_time_consistent(name, 2, 6) for name in names.split()] == [True] * 4 + [
        False
    ] * 6


def test_cumulative_probability_and_sampling():
    def fresh():
        return offcoder.convert("ristad", "n1", 3)

    chances = {x: 2 ** -ideal_bits(x, fresh()) for x in strings(3, 2)}
    cumulative = [offcoder.cumulative_probability(x, fresh()) for x in chances]
    assert cumulative == pytest.approx(np.cumsum(list(chances.values())))
    drawn = Counter(tuple(offcoder.sample(fresh(), 2, seed)) for seed in range(900))
    assert [drawn[x] / 900 for x in chances] == pytest.approx(list(chances.values()), abs=0.04)


def test_a_curve_in_an_alphabet():
    data = b"to be or not to be"
    curve = offcoder.regret_curve(data, "ristad", alphabet="words")
    whole = offcoder.measure(data, "ristad", alphabet="words")
    assert (curve.n[-1], curve.regret_bits[-1]) == (11, pytest.approx(whole.ideal_regret_bits))
