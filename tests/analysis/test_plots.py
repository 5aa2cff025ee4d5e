import offcoder
from offcoder.analysis import plots


def test_rounding_is_not_drawn_and_infinity_is_named():
    (axes,) = plots.worst_cases([offcoder.worst_case("kt", "n1", 2, 5)], 2).axes
    assert axes.get_ylim() == (-0.1, 0.1)
    (axes,) = plots.worst_cases([offcoder.worst_case("nml", "plugin", 2, 5)], 2).axes
    assert [text.get_text() for text in axes.get_legend().texts] == ["nml, plugin (infinite by 2)"]
