import sys
import time
from math import inf, log, nan

import numpy as np
import pytest
from support import ROOT, VALUES, log_good_turing, log_ristad, refused, round_trip, rows, run, text

import offcoder
from offcoder import OffcoderError
from offcoder.system.progress import Forecast

FORMULAS = {"ristad": log_ristad, "good-turing": log_good_turing}
SHIFTED = """
from math import lgamma
import offcoder

@offcoder.estimator("shifted", label_invariant=True)
def shifted(counts):
    a, d = {alpha}, len(counts)
    above = sum(lgamma(count + a) - lgamma(a) for count in counts[counts > 0].tolist())
    return above - lgamma(counts.sum() + d * a) + lgamma(d * a)
"""


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("kind", ["counts", "invariant", "string"])
def test_reference_values(name, kind):
    formula = FORMULAS[name]
    if kind == "string":
        offcoder.estimator("mine", of="string")(
            lambda x, d: formula([x.count(a) for a in range(d)])
        )
    else:
        offcoder.estimator("mine", label_invariant=kind == "invariant")(formula)

    def without_closed_forms(table):
        found = [row for row in VALUES[table] if row["estimator"] == name]
        return [r for r in found if r["conversion"] != "lim" and "hedge" not in r["conversion"]]

    for row in without_closed_forms("code_lengths"):
        symbols, how = list(map(int, row["symbols"])), ("mine", row["conversion"], row["alphabet"])
        result = offcoder.measure(symbols, *how)
        assert result.offline_bits == pytest.approx(row["offline_bits"], abs=1e-9)
        assert result.online_bits == pytest.approx(row["online_bits"], abs=1e-9)
        round_trip(symbols, lambda how=how: offcoder.convert(*how))
    for row in without_closed_forms("worst_case"):
        result = offcoder.worst_case("mine", row["conversion"], row["alphabet"], row["n"])
        assert result.regret_bits == pytest.approx(row["regret_bits"], abs=1e-9)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (lambda: 1 / 0, "raised ZeroDivisionError"),
        (lambda: nan, "returned nan"),
        (lambda: 0.1, "more than probability 1"),
        (lambda: None, "raised TypeError"),
    ],
)
def test_a_fault_names_the_estimator_and_its_argument(value, message):
    offcoder.estimator("faulty")(lambda c: value() if c.tolist() == [7, 2] else log_ristad(c))
    with pytest.raises(OffcoderError, match=rf"'faulty' .*{message}.* on \[7, 2\]"):
        offcoder.measure([0] * 7 + [1, 1], "faulty", alphabet_size=2)


def test_an_interrupt_in_the_users_code_comes_through():
    def interrupted(counts):
        if counts.sum() > 6:
            raise KeyboardInterrupt
        return log_ristad(counts)

    offcoder.estimator("interrupted")(interrupted)
    with pytest.raises(KeyboardInterrupt):
        offcoder.measure([0] * 9, "interrupted", alphabet_size=2)


def test_a_sum_above_one_is_refused_unless_it_is_a_score():
    def likelihood(counts):
        return sum(count * log(count / counts.sum()) for count in counts if count)

    offcoder.estimator("greedy")(likelihood)
    with pytest.raises(OffcoderError, match=r"'greedy' sums to 2 .* length 1"):
        offcoder.convert("greedy", "n1", 2)
    offcoder.estimator("late")(lambda c: log_ristad(c) + 0.01 * (c.sum() == 9))
    with pytest.raises(OffcoderError, match=r"'late' sums to 1.01.* length 9"):
        offcoder.convert("late", "mix:horizon=9", 2)
    offcoder.estimator("score", score=True)(likelihood)
    for d in 2, 3:
        mine, nml = (
            offcoder.measure([0, 1, 1, 0, 0], e, "mix:horizon=6,tail=n1", d)
            for e in ("score", "nml")
        )
        assert (mine.offline_bits, mine.online_bits) == pytest.approx(
            (nml.offline_bits, nml.online_bits)
        )


@pytest.mark.parametrize("conversion", ["n1", "lim:horizon=6", "mix:horizon=6", "rat"])
def test_after_an_impossible_past_the_prediction_is_uniform(conversion):
    offcoder.estimator("zeros", of="string")(lambda x, d: -inf if any(x) else 0.0)
    predictor = offcoder.convert("zeros", conversion, 3)
    assert predictor.probabilities().tolist() == [1, 0, 0]
    predictor.update(2)
    assert predictor.probabilities() == pytest.approx([1 / 3] * 3)
    round_trip([0, 2, 1, 0] * 3, lambda: offcoder.convert("zeros", conversion, 3))
    assert offcoder.measure([0, 1], "zeros", conversion, 3).offline_bits == inf


def test_a_family_is_fitted_as_tuned_dirichlet_is():
    @offcoder.family("adding", alpha=[2.0**-k for k in range(9)])
    class Adding:
        def __init__(self, alphabet_size, alpha):
            self.weights = np.full(alphabet_size, alpha)

        def probabilities(self):
            return self.weights

        def update(self, symbol):
            self.weights[symbol] += 1

    symbols = [0, 0, 2, 0, 0, 0, 1, 0, 0]
    for conversion in "n1", "plugin", "mix:horizon=3", "rat":
        mine, tuned = (
            offcoder.measure(symbols, e, conversion, 3) for e in ("adding", "tuned-dirichlet")
        )
        assert (mine.offline_bits, mine.online_bits) == pytest.approx(
            (tuned.offline_bits, tuned.online_bits)
        )
    fixed, kt = (
        offcoder.measure(symbols, e, "plugin" if ":" in e else "n1", 3)
        for e in ("adding:alpha=0.5", "kt")
    )
    assert fixed.online_bits == pytest.approx(kt.online_bits)
    worst = (
        offcoder.worst_case(e, "plugin", 2, 5).regret_bits for e in ("adding", "tuned-dirichlet")
    )
    assert next(worst) == pytest.approx(next(worst))


def test_values_are_cached_and_keys_are_checked():
    calls = []

    @offcoder.estimator("counted")
    def counted(counts, shift=0.0):
        calls.append(tuple(counts))
        return log_ristad(counts) - shift

    offcoder.measure([0, 1] * 9, "counted:shift=1", alphabet_size=2)
    assert len(calls) == len(set(calls)) > 18
    with pytest.raises(OffcoderError, match="valid keys: shift"):
        offcoder.convert("counted:shfit=1")
    with pytest.raises(OffcoderError, match="built-in"):
        offcoder.estimator("KT")(counted)


def test_a_slow_one_says_its_expected_time_early(caplog):
    def slow(counts):
        if caplog.records:
            raise KeyboardInterrupt
        time.sleep(0.005)
        return -counts.sum() * log(2)

    offcoder.estimator("slow")(slow)
    with pytest.raises(KeyboardInterrupt):
        offcoder.measure([0] * 3000, "slow", alphabet_size=2)
    assert "'slow' is slow: expected time about 0:0" in caplog.text


def test_the_examples():
    for name in "pitman_yor", "two_part_markov":
        offcoder.load_plugin(ROOT / "examples" / f"{name}.py")
    symbols = [0, 1, 1, 2, 0, 1, 0, 3, 3]
    hinted, plain = (offcoder.convert("pitman-yor:discount=0.3", c, 4) for c in ("n1", "rat"))
    for symbol in [*symbols, 0]:
        row = plain.probabilities()
        assert hinted.probabilities() == pytest.approx(row / row.sum())
        hinted.update(symbol), plain.update(symbol)
    assert offcoder.is_time_consistent("pitman-yor", 9, 9)
    assert not offcoder.is_time_consistent("markov", 2, 6)
    markov, kt = (
        offcoder.measure([0, 1] * 30, e, "n1", 2, model="order:k=0") for e in ("markov", "kt")
    )
    assert markov.coded_bits < kt.coded_bits / 3
    by_context = offcoder.measure([0, 1] * 30, "markov:orders=1", "n1", 2, model="order:k=2")
    assert by_context.ideal_regret_bits == pytest.approx(0, abs=1e-9)


def test_an_archive_names_the_estimator_that_it_needs(source, folder):
    source.write_bytes(text(600))
    (plugin := folder / "mine.py").write_text(SHIFTED.format(alpha=0.1))
    assert "--rm is refused" in refused("--plugin", plugin, "-e", "shifted", "--rm", source)
    run("--plugin", plugin, "-e", "shifted", source, "-o", "a.ofc")
    run("--plugin", plugin, "-e", "shifted", "-m", "mixing", source, "-o", "mixed.ofc")
    assert [row["needs_user_code"] for row in rows("info", "a.ofc", "mixed.ofc")] == [True, False]
    assert (
        run("-dc", "--plugin", plugin, "a.ofc").stdout
        == run("-dc", "mixed.ofc").stdout
        == text(600)
    )
    assert "needs the user's estimator 'shifted'" in refused("-d", "a.ofc")
    plugin.write_text(SHIFTED.format(alpha=0.11))
    assert "estimator or model has changed" in refused("-d", "--plugin", plugin, "a.ofc")
    plugin.write_text("def broken(:")
    assert "mine.py failed: SyntaxError" in refused("list", "--plugin", plugin)


def test_the_entry_point_group(folder):
    (folder / "mine.py").write_text(SHIFTED.format(alpha=0.1))
    (info := folder / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[offcoder.estimators]\nshifted = mine\nbroken = absent\n"
    )
    env = {"PYTHONPATH": str(folder)}
    packed = run("-e", "shifted", input=text(300), env=env)
    assert b"'broken' failed to load" in packed.stderr
    assert run("-d", input=packed.stdout, env=env).stdout == text(300)


@pytest.mark.parametrize(
    ("hints", "function", "message"),
    [
        ({}, lambda c: sum(k * log(k / c.sum()) for k in c if k), "sums to 256 .* length 1"),
        ({}, lambda c: -log(256) * c.sum() * (c.sum() < 3), "sums to 256 .* length 3"),
        ({"label_invariant": True}, lambda c: log_ristad(c) - c[0], "label-invariant, but is not"),
        ({"ratio": lambda c: c + 5.0}, log_ristad, "ratio that disagrees"),
        (
            {},
            lambda c: log_ristad(c) / int(c[97] < 3),
            r"test_user.py, line \d+ on the counts {97: 3}",
        ),
    ],
)
def test_likely_mistakes_on_bytes(hints, function, message):
    offcoder.estimator("mistaken", **hints)(function)
    with pytest.raises(OffcoderError, match=message):
        offcoder.measure(b"aaaa", "mistaken")


def test_values_in_a_spec_and_a_module_beside_a_plugin(folder):
    (folder / "beside.py").write_text("seen = []")
    (folder / "plugin.py").write_text(
        "import beside, offcoder\n"
        "offcoder.estimator('keys')(lambda c, **keys: beside.seen.append(keys) or -9.0 * c.sum())"
    )
    offcoder.load_plugin(folder / "plugin.py")
    offcoder.convert("keys:a=False,b=1/4,k=2,d=x", alphabet_size=2)
    assert sys.modules["beside"].seen[0] == {"a": False, "b": 0.25, "k": 2, "d": "x"}
    with pytest.raises(OffcoderError, match="needs a name"):
        offcoder.estimator(log_ristad)


def test_each_call_sees_fresh_values():
    cost = 6.0
    offcoder.estimator("changing", label_invariant=True)(lambda counts: -cost * counts.sum())
    before = offcoder.measure(b"abc", "changing", "mix:horizon=3")
    cost = 12.0
    after = offcoder.measure(b"abc", "changing", "mix:horizon=3")
    assert after.offline_bits == pytest.approx(2 * before.offline_bits)


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_the_forecast_follows_steps_that_grow_dearer(caplog, power):
    forecast, unit = Forecast("it", 10_000), 600 / 10_000**power
    for done in range(0, 10_000, 5):
        forecast.note(5, unit * ((done + 5) ** power - done**power))
    (said,) = (record.args[1].total_seconds() for record in caplog.records)
    assert said == pytest.approx(600, rel=0.02)
