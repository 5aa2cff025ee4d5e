import pytest
from matplotlib.figure import Figure
from support import text

import offcoder
from offcoder.analysis import plots


def test_rounding_is_not_drawn_and_infinity_is_named():
    (axes,) = plots.worst_cases([offcoder.worst_case("kt", "n1", 2, 5)], 2).axes
    assert axes.get_ylim() == (-0.1, 0.1)
    (axes,) = plots.worst_cases([offcoder.worst_case("nml", "plugin", 2, 5)], 2).axes
    assert [each.get_text() for each in axes.get_legend().texts] == ["nml, plugin (infinite by 2)"]


def test_the_worst_case_of_one_length_is_a_point():
    third = offcoder.worst_case("good-turing", "n1", 2, 5).by_length[2]
    (axes,) = plots.worst_cases(third).axes
    assert axes.lines[0].get_xydata().tolist() == [[3, pytest.approx(third.regret_bits, abs=1e-5)]]


def labels(axes):
    return [each.get_text() for each in axes.get_legend().texts]


def curves():
    cycle = [0, 1] + [0, 2, 1] * 1000
    return [offcoder.regret_curve(cycle, "good-turing", x, points=9) for x in ("n1", "hedge")]


def test_one_curve_or_several():
    n1, hedge = curves()
    for given, expected in (
        (n1, ["good-turing, n1"]),
        ([n1, hedge], ["good-turing, n1", "good-turing, hedge"]),
        ([n1, n1], ["good-turing, n1", "good-turing, n1 (2)"]),
        ({"_a": n1, "$b": hedge}, ["_a", "$b"]),
        ({"a title": {"a": n1}}, ["a"]),
    ):
        (axes,) = plots.regret_along(given).axes
        assert labels(axes) == [*expected, "proven bound"]
    with pytest.raises(ValueError, match="nothing to plot"):
        plots.regret_along([])


def test_the_scale_is_linear_unless_asked_and_the_unit_is_kept():
    n1, _ = curves()
    (axes,) = plots.regret_along(n1, unit="nats").axes
    assert n1.regret_bits[-1] > 300 and axes.get_yscale() == "linear"
    assert axes.lines[0].get_ydata() == pytest.approx(n1.regret_nats, abs=1e-5)
    with pytest.raises(ValueError, match="unknown scale 'cubic'"):
        plots.regret_along(n1, scale="cubic")


def test_a_far_bound_does_not_flatten_the_regret():
    curve = offcoder.regret_curve(text(20_000), "good-turing", points=20)
    (axes,) = plots.regret_along(curve).axes
    assert curve.regret_bits.max() < axes.get_ylim()[1] < curve.bound_bits.max() / 5


def test_calls_on_one_axes_add_up():
    axes = Figure().subplots()
    axes.plot([0, 1], label="mine")
    for curve in curves():
        plots.regret_along(curve, ax=axes)
    assert {"mine", "good-turing, n1", "good-turing, hedge"} < set(labels(axes))
    assert len({line.get_color() for line in axes.lines if "turing" in line.get_label()}) == 2


@pytest.mark.parametrize(
    ("plot", "make"),
    [
        (plots.regret_along, curves),
        (plots.worst_cases, lambda: offcoder.worst_case("ristad", "n1", 3, 6)),
        (plots.losses, lambda: offcoder.bernoulli_losses("dyadic", 0.25, 20)),
        (plots.losses, lambda: offcoder.bernoulli_losses("dyadic", 0.25, 20)[0]),
        (plots.estimates, lambda: offcoder.bernoulli_estimates("dyadic", "0110")),
        (plots.behind_best, lambda: offcoder.compare(text(500), "ristad", pool=True)),
    ],
)
def test_every_plot_takes_axes_and_a_scale(plot, make):
    other, axes = (figure := Figure()).subplots(2)
    assert plot(make(), ax=axes, scale="log") is figure
    assert axes.lines and not other.lines and "log" in (axes.get_xscale(), axes.get_yscale())


def test_the_bars_are_the_intervals():
    pooled = offcoder.compare(text(500), ["kt", "ristad"], "n1", pool=True, unit="nats")
    (axes,) = (figure := plots.behind_best(pooled)).axes
    _, bar = axes.collections[0].get_segments()
    assert list(bar[:, 0]) == [pooled[1].behind_low, pooled[1].behind_high]
    assert axes.get_yticklabels()[1].get_text() == "kt, n1" and "nats" in axes.get_xlabel()
    assert figure._repr_png_().startswith(b"\x89PNG")
