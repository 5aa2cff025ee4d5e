from math import lgamma, log

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, ideal_bits, log_good_turing, partitions, refused, run, text

import offcoder

STRINGS = st.lists(st.integers(0, 4), max_size=40)


@pytest.mark.parametrize(
    ("estimator", "row"),
    [
        ("witten-bell", [3 / 9, 2 / 9, 1 / 9, 1.5 / 9, 1.5 / 9]),
        ("pitman-yor", [2.5 / 7, 1.5 / 7, 0.5 / 7, 1.25 / 7, 1.25 / 7]),
        # m is 1, 1, 1, 0: so Y = 1/3, and the discounts are 1/3, 1 and the fallback 3/2.
        ("kneser-ney", [1.5 / 6, 1 / 6, 2 / 18, 17 / 72, 17 / 72]),
    ],
)
def test_a_row(estimator, row):
    offcoder.encode([0, 1, 0, 2, 1, 0], predictor := offcoder.convert(estimator, "n1", 5))
    assert predictor.probabilities().tolist() == pytest.approx(row)


@pytest.mark.parametrize("estimator", ["witten-bell", "kneser-ney"])
@given(STRINGS)
def test_a_sequential_estimator_scores_as_it_predicts(estimator, symbols):
    bits = ideal_bits(symbols, offcoder.convert(estimator, "n1", 5))
    for conversion in "n1", "mix:horizon=4,tail=uniform":
        assert offcoder.measure(symbols, estimator, conversion, 5).offline_bits == pytest.approx(
            bits
        )


@pytest.mark.parametrize("estimator", ["witten-bell", "kneser-ney", "pitman-yor"])
def test_no_regret(estimator):
    assert offcoder.is_time_consistent(estimator, 3, 7) == (estimator != "pitman-yor")
    assert offcoder.worst_case(estimator, "n1", 3, 8).regret_bits == pytest.approx(0, abs=1e-9)


def test_a_users_estimator_keeps_a_name_that_is_now_built_in(source):
    source.write_bytes(text(900))
    plugin, options = ("--plugin", ROOT / "examples/pitman_yor.py"), ("-c", "-e", "pitman-yor")
    ours, theirs = run(*options, source).stdout, run(*options, *plugin, source).stdout
    assert run("-d", *plugin, input=ours + theirs).stdout == text(900) * 2
    assert "needs the user's estimator" in refused("-d", input=theirs)
    built_in = offcoder.measure(text(900), "pitman-yor")
    offcoder.load_plugin(plugin[1])
    assert offcoder.measure(text(900), "pitman-yor").offline_bits == pytest.approx(
        built_in.offline_bits
    )
    offcoder.estimator("pitman-yor", label_invariant=True)(lambda counts: -6.0 * counts.sum())
    assert offcoder.measure(b"a", "pitman-yor").offline_bits == pytest.approx(6 / log(2))
    assert offcoder.decompress(ours) == text(900)


@pytest.mark.parametrize("conversion", ["n1", "mix:horizon=6,tail=n1"])
@given(STRINGS)
def test_a_function_of_the_counts_of_counts(conversion, symbols):
    def whole(n, used, d):
        return lgamma(d - used + 1) - lgamma(d + 1) - lgamma(n + 1) - log(partitions(n, n))

    @offcoder.estimator("terms", of="counts-of-counts", whole=whole)
    def term(r, m):
        return lgamma(m + 1) + m * lgamma(r + 1)

    mine, theirs = (offcoder.measure(symbols, e, conversion, 5) for e in ("terms", "good-turing"))
    assert mine.online_bits == pytest.approx(theirs.online_bits)
    expected = -log_good_turing([symbols.count(a) for a in range(5)]) / log(2)
    assert mine.offline_bits == pytest.approx(expected)
