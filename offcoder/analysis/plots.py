"""Figures. Each function returns a matplotlib `Figure`, which `render` turns into a file.

Given `ax`, a function draws there, beside what is there already. `scale` is that of the values.
"""

import io
import re
import warnings
from collections.abc import Mapping, Sequence
from itertools import cycle, islice, product
from typing import TYPE_CHECKING, Any

import numpy as np

from offcoder.analysis.along import RateCurve, RegretCurve
from offcoder.errors import InputError, MissingExtraError
from offcoder.spec import choice
from offcoder.tables.columns import METHOD_COLUMNS
from offcoder.tables.results import Record
from offcoder.tables.table import Row, as_text, differs
from offcoder.tables.units import units_per_bit

try:
    import matplotlib
    from matplotlib.backend_bases import FigureCanvasBase
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.ticker import MaxNLocator, ScalarFormatter
except ImportError as error:
    raise MissingExtraError.of("plot", "a plot") from error

if TYPE_CHECKING:
    from offcoder.analysis.bernoulli import Loss
    from offcoder.analysis.intervals import Interval
    from offcoder.analysis.pooling import Pooled
    from offcoder.analysis.worst_case import WorstCase

COLOURS = [f"C{i}" for i in range(10)]
LEVEL_LABEL = "offcoder -"
NEAR = np.array([0.4, 0.02])
"""In speed and in size: the names of two points this close would overlap."""
MARKERS = "osD^v"
SCALES = "linear", "log", "symlog"
FARTHEST_BOUND = 10
"""A bound that is more times the regret leaves a linear panel, rather than flatten the regret."""
CURVE = "offcoder-curve"


class NotebookFigure(Figure):
    """A notebook shows a plain `Figure` only after pyplot has drawn one."""

    def _repr_png_(self) -> bytes:
        return render(self, "png")


def _panels(
    titles: Sequence[str], x: str, y: str, ax: Any = None, height: float = 4.5
) -> tuple[Figure, list[Any]]:
    if ax is None:
        figure = NotebookFigure(figsize=(10, 1 + height * len(titles)), layout="constrained")
        ax = figure.subplots(len(titles))
    panels = list(np.ravel(ax))
    if len(panels) != len(titles):
        raise InputError(f"there are {len(titles)} panels to draw, and ax has {len(panels)}")
    for axes, title in zip(panels, titles, strict=True):
        if title:
            axes.set_title(title, parse_math=False)
        axes.set(xlabel=x, ylabel=y)
        axes.grid(alpha=0.25)
    return panels[0].figure.figure, panels


def _legend(axes: Any, entries: Mapping[str, Any]) -> None:
    """Labels are the user's text: no mathematics, and none hidden for a leading underscore."""
    for label, artist in entries.items():
        artist.set_label(label)
    handles, labels = axes.get_legend_handles_labels()
    curves = {line.get_label(): line for line in axes.lines if line.get_gid() == CURVE}
    entries = {**curves, **dict(zip(labels, handles, strict=True)), **entries}
    beside = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
    place = beside if isinstance(axes.figure, NotebookFigure) else {}
    legend = axes.legend(list(entries.values()), [""] * len(entries), fontsize="small", **place)
    for text, label in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, parse_math=False)


def _set_scale(axes: Any, scale: str | None, axis: str = "y", linear_up_to: float = 10) -> None:
    """None leaves it as it is."""
    if scale is not None:
        scale = choice("scale", scale, SCALES)
        keys: Any = {"symlog": {"linthresh": linear_up_to}, "log": {"nonpositive": "mask"}}
        getattr(axes, f"set_{axis}scale")(scale, **keys.get(scale, {}))
        if scale == "symlog":
            label = getattr(axes, f"{axis}axis").label
            label.set_text(f"{label.get_text()}; logarithmic beyond ±{linear_up_to:g}")


def _count_along_x(axes: Any) -> None:
    if axes.get_xscale() == "linear":
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter("{x:,.0f}")


def _several(results: Any) -> list[Any]:
    found = [results] if isinstance(results, Record | RegretCurve) else list(results)
    if not found:
        raise InputError("there is nothing to plot")
    return found


def _labels(rows: Sequence[Row]) -> list[str]:
    """The estimator and the conversion, and whatever else tells the rows apart."""
    keys = [key for key in rows[0] if key in ("estimator", "conversion") or differs(rows, key)]
    labels: list[str] = []
    for row in rows:
        names = [as_text(row[key]) for key in keys if row[key] is not None]
        label = ", ".join(names) or as_text(row["model"])
        labels.append(f"{label} ({len(labels) + 1})" if label in labels else label)
    return labels


def _styles(axes: Any, kinds: Sequence[str]) -> Any:
    """Pairs of a kind and a colour, after those that curves here have taken."""
    taken = sum(line.get_gid() == CURVE for line in axes.lines)
    return islice(cycle(product(kinds, COLOURS)), taken, None)


def _largest(values: np.ndarray) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


def _regret_lines(axes: Any, curves: Mapping[str, Any], scale: str | None, unit: str) -> None:
    """A curve is its lengths, its regrets and their bounds."""
    entries, factor = {}, units_per_bit(unit)
    _set_scale(axes, scale)
    largest = max(_largest(regrets) for _, regrets, _ in curves.values())
    styles = zip(curves.items(), _styles(axes, MARKERS), strict=False)
    for i, ((label, (n, regrets, bounds)), (marker, colour)) in enumerate(styles):
        if np.isposinf(regrets).any():
            label += f" (infinite by {n[np.isposinf(regrets).argmax()]:,.0f})"
        # Markers of curves that coincide differ in place or, on few points, in size.
        every = len(n) // 8 + 1 if len(n) > 40 else 1
        size = 5 if every > 1 else 9 - 6 * i / len(curves)
        style = {
            "marker": marker,
            "markersize": size,
            "markevery": (i * every // len(curves), every),
            "gid": CURVE,
        }
        (entries[label],) = axes.plot(n, np.round(regrets * factor, 6), color=colour, **style)
        is_far = axes.get_yscale() == "linear" and _largest(bounds) > FARTHEST_BOUND * largest > 1
        bound = Line2D(n, bounds * factor, color=colour, linestyle="--", linewidth=1)
        (axes.add_artist if is_far else axes.add_line)(bound)  # only a line moves the limits
    if any(np.isfinite(bounds).any() for _, _, bounds in curves.values()):
        (entries["proven bound"],) = axes.plot([], [], color="grey", linestyle="--", linewidth=1)
    axes.autoscale_view()
    if np.abs(axes.dataLim.intervaly).max() < 0.01 and axes.get_yscale() != "log":
        axes.set_ylim(-0.1, 0.1, auto=None)  # rounding is no result
    _count_along_x(axes)
    _legend(axes, entries)


def _rate_lines(axes: Any, curves: Mapping[str, RateCurve], scale: str | None, unit: str) -> None:
    entries = {}
    styles = _styles(axes, ("-", "--", ":"))
    for (label, (n, rates)), (style, colour) in zip(curves.items(), styles, strict=False):
        look = {"color": colour, "linestyle": style, "linewidth": 1.3, "baseline": None}
        values = np.where(np.isinf(rates), np.nan, rates) * units_per_bit(unit)
        entries[label] = axes.stairs(values, [0, *n], **look)
    axes.set_ylabel(f"ideal {unit} per symbol, in each segment")
    _set_scale(axes, scale)
    _count_along_x(axes)
    _legend(axes, entries)


def _by_title(curves: Any) -> Mapping[str, Mapping[str, Any]]:
    if isinstance(curves, RegretCurve) or not isinstance(curves, Mapping):
        curves = _several(curves)
        names = [{key: c[key] for key in ("model", "estimator", "conversion")} for c in curves]
        return {"": dict(zip(_labels(names), curves, strict=True))}
    are_curves = any(isinstance(curve, RegretCurve | tuple) for curve in curves.values())
    return {"": curves} if are_curves else curves


def regret_along(
    files: Any,
    rates: Mapping[str, Mapping[str, RateCurve]] | None = None,
    *,
    ax: Any = None,
    scale: str | None = None,
    unit: str = "bits",
) -> Figure:
    """One curve, a list, or a dict of them by label. A dict of such dicts has a panel for each.

    `rates` are drawn in further panels.
    """
    files, rates = _by_title(files), rates or {}
    titles = _several([*files, *rates])
    figure, panels = _panels(titles, "symbols coded", f"ideal regret ({unit})", ax)
    for axes, curves in zip(panels, files.values(), strict=False):
        _regret_lines(axes, curves, scale, unit)
    for axes, rate_curves in zip(panels[len(files) :], rates.values(), strict=True):
        _rate_lines(axes, rate_curves, scale, unit)
    return figure


def worst_cases(
    results: "WorstCase | Sequence[WorstCase]",
    alphabet_size: int | None = None,
    *,
    ax: Any = None,
    scale: str | None = None,
    unit: str = "bits",
) -> Figure:
    cases = _several(results)
    sizes = {alphabet_size or case.alphabet_size for case in cases}
    title = "Worst-case regret" + (f" on {sizes.pop()} symbols" if len(sizes) == 1 else "")
    figure, (axes,) = _panels([title], "length n (symbols)", f"regret ({unit})", ax)
    names = [
        {
            "estimator": case.estimator,
            "conversion": case.conversion,
            "d": f"d = {case.alphabet_size}",
        }
        for case in cases
    ]
    curves = {}
    for label, case in zip(_labels(names), cases, strict=True):
        rows = [(row.n, row.regret_bits, row.bound_bits) for row in case.by_length or [case]]
        curves[label] = np.array(rows, np.float64).T
    _regret_lines(axes, curves, scale, unit)
    return figure


def behind_best(
    results: "Pooled | Sequence[Pooled]",
    *,
    ax: Any = None,
    scale: str | None = None,
    unit: str | None = None,
) -> Figure:
    """Each method's distance from the best, with its interval."""
    pooled = _several(results)
    table = pooled[0].table_of(pooled, unit := unit or pooled[0].unit)
    x, height = f"behind the best ({unit} per byte)", 0.6 + 0.3 * len(pooled)
    figure, (axes,) = _panels([table.title], x, "", ax, height)
    keys = "behind_best", "behind_low", "behind_high"
    behind, low, high = np.array([[row[key] for key in keys] for row in table.rows], np.float64).T
    places = np.arange(len(pooled))
    _set_scale(axes, scale, "x", linear_up_to=0.001)
    axes.axvline(0, color="grey", linewidth=1)
    axes.hlines(places, low, high, color="C0", linewidth=2)
    axes.plot(behind, places, "o", color="C0", markersize=5)
    labels = _labels([{key: row[key] for key, *_ in METHOD_COLUMNS} for row in table.rows])
    axes.set_yticks(places, labels, parse_math=False)
    axes.set_ylim(len(pooled) - 0.4, -0.6)
    return figure


def _interval_bars(axes: Any, intervals: Sequence["Interval"]) -> None:
    outer = 0.0, 1.0
    for k, (low, high, delta) in enumerate(intervals, 1):
        left_out = axes.barh(k, outer[1] - outer[0], left=outer[0], color="C1", alpha=0.45)
        kept = axes.barh(k, high - low, left=low, color="C0")
        label = "no coin" if delta is None else f"Δ = {delta:.3g}"
        axes.annotate(label, (1.01, k), va="center", fontsize="small")
        outer = low, high
    axes.set(xlabel="θ", ylabel="k", xlim=(0, 1.12), ylim=(len(intervals) + 0.6, 0.4))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    _legend(axes, {"J(k), around the true θ": kept, "I(k), left out at step k": left_out})


def losses(
    results: "Loss | Sequence[Loss]", title: str = "", *, ax: Any = None, scale: str | None = None
) -> Figure:
    """The cumulative loss, the loss at each step, and MDL's intervals: as many as `ax` has axes."""
    methods = _several(results)
    intervals = next((result.intervals for result in methods if result.intervals), None)
    titles = [title, ""] + (["The intervals of MDL's bound"] if intervals else [])
    titles = titles if ax is None else titles[: np.size(ax)]
    figure, panels = _panels(titles, "symbols seen", "cumulative square loss", ax)
    total, steps, entries = panels[0], panels[1:2], {}
    labels = _labels([{"estimator": result.method} for result in methods])
    for label, result, (_, colour) in zip(labels, methods, _styles(total, "-"), strict=False):
        (entries[label],) = total.plot(result.losses.cumsum(), color=colour, gid=CURVE)
        for step in steps:
            step.plot(np.where(result.losses > 1e-16, result.losses, np.nan), color=colour)
            step.set(ylabel="instantaneous square loss", yscale="log")
        if result.bound is not None:
            entries["Bayes's bound"] = total.axhline(result.bound, color=colour, linestyle="--")
    for axes in total, *steps:
        axes.set_xscale("symlog", linthresh=1)
        axes.set_xlim(left=0, auto=None)
    if intervals and panels[2:]:
        _interval_bars(panels[2], intervals)
    _set_scale(total, scale, linear_up_to=0.1)
    _legend(total, entries)
    return figure


def estimates(
    series: Mapping[str, np.ndarray] | np.ndarray,
    title: str = "",
    *,
    ax: Any = None,
    scale: str | None = None,
) -> Figure:
    figure, (axes,) = _panels([title], "symbols seen", "estimate of θ", ax)
    series = series if isinstance(series, Mapping) else {"estimate": series}
    _set_scale(axes, scale, linear_up_to=0.01)
    _count_along_x(axes)
    _legend(axes, {name: axes.plot(values, marker=".")[0] for name, values in series.items()})
    return figure


def _name_point(axes: Any, name: str, point: tuple[float, float], is_below: bool) -> None:
    place = {"xytext": (0, -14 if is_below else 7), "textcoords": "offset points", "ha": "center"}
    axes.annotate(name, point, parse_math=False, fontsize="small", **place)


def size_against_speed(points: Mapping[str, tuple[float, float]], title: str) -> Figure:
    """`points` has each method's (MB/s, bits per byte)."""
    x = "compression speed (MB/s, logarithmic)"
    figure, (axes,) = _panels([title], x, "size (bits per byte; lower is better)")
    levels = {
        label: point for label, point in points.items() if re.fullmatch(LEVEL_LABEL + r"\d+", label)
    }
    others = {label: point for label, point in points.items() if label not in levels}
    entries = {}
    if levels:
        speeds, sizes = zip(*levels.values(), strict=True)
        (entries["offcoder's levels"],) = axes.plot(speeds, sizes, "o-", color="black", zorder=3)
    for label, point in levels.items():
        _name_point(axes, "-" + label.removeprefix(LEVEL_LABEL), point, is_below=True)
    named: list[tuple[float, float]] = []
    for (label, point), (marker, colour) in zip(
        others.items(), cycle(product(MARKERS, COLOURS)), strict=False
    ):
        entries[label] = axes.scatter(*point, color=colour, marker=marker, s=50)
        is_crowded = any(np.allclose(point, other, rtol=NEAR) for other in named)
        if [name.split()[0] for name in others].count(label.split()[0]) <= 2:
            _name_point(axes, label if len(label) <= 12 else label.split()[0], point, is_crowded)
            named.append(point)
    axes.set_xscale("log")
    axes.margins(0.1)
    axes.xaxis.set_major_formatter(ScalarFormatter())
    _legend(axes, entries)
    return figure


def file_kinds() -> list[str]:
    """All that matplotlib writes by itself. PGF takes LaTeX, which would run the user's labels."""
    return [kind for kind in FigureCanvasBase.get_supported_filetypes() if kind != "pgf"]


def render(figure: Figure, kind: str) -> bytes:
    image = io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none"}):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format=kind, dpi=110)
    return image.getvalue()
