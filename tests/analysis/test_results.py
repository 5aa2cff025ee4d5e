"""Results in a notebook: displays, DataFrames, and what the functions take."""

import pickle
from math import log
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support import log_ristad, python, text

import offcoder

DATA = text(2000)
RESULTS = {
    "measure": (lambda: offcoder.measure(DATA, "kt"), 1, "regret_bits"),
    "compare": (lambda: offcoder.compare(dict.fromkeys(range(40), DATA), "kt"), 40, "coded_bits"),
    "pool": (lambda: offcoder.compare(DATA, "nml", ["n1", "lim"], pool=True), 2, "behind_low"),
    "curve": (lambda: offcoder.regret_curve(DATA, "ristad"), 2000, "regret_bits"),
    "worst": (lambda: offcoder.worst_case("ristad", "n1", 2, 60), 60, "regret_bits"),
    "losses": (lambda: offcoder.bernoulli_losses("dyadic", 0.5, 99), 3, "cumulative_loss"),
    "loss": (lambda: offcoder.bernoulli_losses("dyadic", 0.5, 99)[1], 1, "cumulative_loss"),
    "steps": (lambda: offcoder.bernoulli_losses("dyadic", 0.5, 99).by_step, 297, "loss"),
    "estimates": (lambda: offcoder.bernoulli_estimates("dyadic", "01" * 50), 101, "mdl"),
}


@pytest.mark.parametrize(("make", "length", "field"), RESULTS.values(), ids=RESULTS)
def test_a_result_is_a_short_table_and_a_tidy_frame(make, length, field):
    result = make()
    assert len(repr(result)) < 1800 and 2 <= result._repr_html_().count("<tr>") <= 17
    assert (f"({length:,} rows)" in result._repr_html_()) == (length > 16)
    assert result.to_markdown().count("\n|") >= length + 1
    is_collection = isinstance(result, list | dict)
    for frame in [result.to_frame(), *([pd.DataFrame(result)] if is_collection else [])]:
        assert len(frame) == length and frame[field].dtype.kind in "if"
        assert frame.map(pd.api.types.is_scalar).all(axis=None)
    assert pickle.loads(pickle.dumps(result)).to_frame().equals(result.to_frame())


def test_a_score():
    score = offcoder.train([DATA], model="ngram").score(DATA)
    assert score.to_frame().bits[0] == score.bits and f"{score.bits:.2f}" in score._repr_html_()


def test_a_curve_is_labelled_and_still_three_arrays():
    n, regret, bound = curve = offcoder.regret_curve(DATA, "ristad", points=5)
    assert curve.n is n is curve[0] and curve.bound_bits is bound is curve[-1]
    last = curve.to_frame("nats").iloc[-1]
    assert list(last[:4]) == ["order:k=0", "ristad", "n1", 2000]
    assert last.regret_nats == curve.regret_nats[-1] == pytest.approx(regret[-1] * log(2))
    assert not hasattr(curve, "coded_nats")
    assert repr(offcoder.regret_curve(b"", "kt")) == "no rows"


def test_the_steps_sum_to_the_loss():
    losses = offcoder.bernoulli_losses("dyadic", 0.25, 50)
    sums = losses.by_step.to_frame().groupby("method").loss.sum()
    assert dict(sums) == pytest.approx({each.method: each.cumulative_loss for each in losses})


def test_a_name_stays_text_in_html():
    shown = offcoder.compare({"<b>&": b"a", "x": b"a"}, "kt")._repr_html_()
    assert "&lt;b&gt;&amp;" in shown and "<b>" not in shown


def test_pandas_and_matplotlib_are_optional():
    code = """import sys; sys.modules.update(pandas=None, matplotlib=None)
import offcoder
result = offcoder.compare(b"abc", "kt", pool=True); result._repr_html_()
try: result.to_frame()
except offcoder.OffcoderError as error: print(error)"""
    assert b"pip install pandas" in python(code)


def test_a_decorated_estimator_is_as_good_as_its_name():
    function = offcoder.estimator("mine", label_invariant=True)(lambda counts: log_ristad(counts))
    string = [0, 1, 1, 0]
    for call in (
        lambda e: offcoder.measure(string, e),
        lambda e: offcoder.costs(string, e).tolist(),
        lambda e: offcoder.compare(string, e, "n1"),
        lambda e: offcoder.compare(string, [e, "kt"], "n1"),
        lambda e: offcoder.convert(e, "n1", 2).probabilities().tolist(),
        lambda e: offcoder.regret_curve(string, e).to_markdown(),
        lambda e: offcoder.normalizers(string, e).tolist(),
        lambda e: offcoder.worst_case(e, "n1", 2, 3),
        lambda e: offcoder.is_time_consistent(e, 2, 3),
        lambda e: offcoder.compress(b"abba", estimator=e),
        lambda e: bytes(offcoder.train(["a b a"], model="ngram", estimator=e, alphabet="tokens")),
    ):
        assert call(function) == call("mine")
    offcoder.estimator("mine")(lambda counts: 0.0)
    for stale in function, log_ristad:
        with pytest.raises(ValueError, match="no registered estimator: decorate it"):
            offcoder.measure(string, stale)


def test_a_decorated_class_is_as_good_as_its_name():
    class Flat:
        def __init__(self, d, k=1):
            self.d = d

        def probabilities(self):
            return np.ones(self.d) / self.d

        def update(self, symbol):
            pass

    offcoder.model("flat")(Flat)
    offcoder.family("flats", k=[1, 2])(Flat)
    assert offcoder.measure(b"ab", model=Flat) == offcoder.compare(b"ab", models=Flat)[0]
    assert offcoder.compress(b"ab", model=Flat) == offcoder.compress(b"ab", model="flat")
    assert offcoder.measure([0, 1], Flat).estimator == "flats"


def test_sample_takes_the_rows_that_measure_does():
    row, rows = [1, 0, 3], np.eye(3)[[2, 0, 1, 1]] * 7
    assert list(offcoder.sample(rows)) == list(offcoder.sample(rows, 4)) == [2, 0, 1, 1]
    drawn = offcoder.sample(row, 2000, seed=1)
    stepped = SimpleNamespace(probabilities=lambda: row, update=lambda symbol: None)
    assert list(drawn) == list(offcoder.sample(stepped, 2000, seed=1))
    assert offcoder.measure(drawn, row).bits_per_symbol == pytest.approx(0.811, abs=0.04)
    assert offcoder.cumulative_probability([0, 2], row) == pytest.approx(1 / 4)
    assert offcoder.cumulative_probability([1, 0], [[1, 1], [1, 3]]) == pytest.approx(5 / 8)
    for given, reason in (
        ((rows, 5), "4 rows of probabilities for 5"),
        ((row,), "give n"),
        (([[1, 1], [0, 0]],), "step 1 are all zero"),
    ):
        with pytest.raises(ValueError, match=reason):
            offcoder.sample(*given)
