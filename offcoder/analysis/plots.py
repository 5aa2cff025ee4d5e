"""Figures. Each function returns a matplotlib `Figure`, which `render` turns into a file."""

import io
import re
import warnings
from collections.abc import Mapping, Sequence
from itertools import cycle, product
from typing import TYPE_CHECKING, Any

import numpy as np

from offcoder.errors import MissingExtraError

try:
    import matplotlib
    from matplotlib.backend_bases import FigureCanvasBase
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, ScalarFormatter
except ImportError as error:
    raise MissingExtraError.of("plot", "a plot") from error

if TYPE_CHECKING:
    from offcoder.analysis.along import RateCurve, RegretCurve
    from offcoder.analysis.bernoulli import Loss
    from offcoder.analysis.intervals import Interval
    from offcoder.analysis.worst_case import WorstCase

COLOURS = [f"C{i}" for i in range(10)]
LEVEL_LABEL = "offcoder -"
NEAR = np.array([0.4, 0.02])
"""In speed and in size: the names of two points this close would overlap."""
MARKERS = "osD^v"


def _panels(titles: Sequence[str], x: str, y: str) -> tuple[Figure, list[Any]]:
    figure = Figure(figsize=(10, 1 + 4.5 * len(titles)), layout="constrained")
    panels = list(figure.subplots(len(titles), squeeze=False)[:, 0])
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title, parse_math=False)
        axes.set(xlabel=x, ylabel=y)
        axes.grid(alpha=0.25)
    return figure, panels


def _legend(axes: Any, entries: Mapping[str, Any]) -> None:
    """Labels are the user's text: no mathematics, and none hidden for a leading underscore."""
    place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
    legend = axes.legend(list(entries.values()), [""] * len(entries), fontsize="small", **place)
    for text, label in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, parse_math=False)


def _regret_lines(axes: Any, curves: Mapping[str, tuple[Any, Any, Any]]) -> None:
    entries, largest = {}, 0.0
    styles = zip(curves.items(), cycle(product(MARKERS, COLOURS)), strict=False)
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
        }
        (entries[label],) = axes.plot(n, np.round(regrets, 6), color=colour, **style)
        axes.plot(n, bounds, color=colour, linestyle="--", linewidth=1)
        values = np.abs(np.concatenate([regrets, bounds]))
        largest = max(largest, values[np.isfinite(values)].max(initial=0))
    if any(np.isfinite(bounds).any() for _, _, bounds in curves.values()):
        (entries["proven bound"],) = axes.plot([], [], color="grey", linestyle="--", linewidth=1)
    if largest < 0.01:  # rounding is no result
        axes.set_ylim(-0.1, 0.1)
    if largest > 300:
        axes.set_yscale("symlog", linthresh=10)
        axes.set_ylabel(f"{axes.get_ylabel()}; logarithmic beyond ±10")
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    _legend(axes, entries)


def _rate_lines(axes: Any, curves: Mapping[str, "RateCurve"]) -> None:
    entries = {}
    styles = cycle(product(("-", "--", ":"), COLOURS))
    for (label, (n, rates)), (style, colour) in zip(curves.items(), styles, strict=False):
        look = {"color": colour, "linestyle": style, "linewidth": 1.3, "baseline": None}
        entries[label] = axes.stairs(np.where(np.isinf(rates), np.nan, rates), [0, *n], **look)
    axes.set_ylabel("ideal bits per symbol, in each stretch")
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    _legend(axes, entries)


def regret_along(
    files: Mapping[str, Mapping[str, "RegretCurve"]],
    rates: Mapping[str, Mapping[str, "RateCurve"]] | None = None,
) -> Figure:
    """A panel for each file, with a line for each labelled curve. Then the same for `rates`."""
    rates = rates or {}
    figure, panels = _panels([*files, *rates], "symbols coded", "ideal regret (bits)")
    for axes, curves in zip(panels, files.values(), strict=False):
        _regret_lines(axes, curves)
    for axes, rate_curves in zip(panels[len(files) :], rates.values(), strict=True):
        _rate_lines(axes, rate_curves)
    return figure


def worst_cases(results: Sequence["WorstCase"], alphabet_size: int) -> Figure:
    title = f"Worst-case regret on {alphabet_size} symbols"
    figure, (axes,) = _panels([title], "length n (symbols)", "regret (bits)")
    curves = {}
    for result in results:
        table = np.array([(r.n, r.regret_bits, r.bound_bits) for r in result.by_length], np.float64)
        n, regrets, bounds = table.reshape(-1, 3).T
        curves[f"{result.estimator}, {result.conversion}"] = n, regrets, bounds
    _regret_lines(axes, curves)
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


def losses(results: Sequence["Loss"], title: str) -> Figure:
    intervals = next((result.intervals for result in results if result.intervals), None)
    titles = [title, ""] + (["The intervals of MDL's bound"] if intervals else [])
    figure, (total, step, *third) = _panels(titles, "symbols seen", "cumulative square loss")
    if intervals:
        _interval_bars(third[0], intervals)
    step.set(ylabel="instantaneous square loss", yscale="log")
    entries = {}
    for result, colour in zip(results, COLOURS, strict=False):
        (entries[result.method],) = total.plot(result.losses.cumsum(), color=colour)
        step.plot(np.where(result.losses > 1e-16, result.losses, np.nan), color=colour)
        if result.bound is not None:
            entries["Bayes's bound"] = total.axhline(result.bound, color=colour, linestyle="--")
    for axes in total, step:
        axes.set_xscale("symlog", linthresh=1)
        axes.set_xlim(left=0)
    _legend(total, entries)
    return figure


def estimates(series: Mapping[str, np.ndarray], title: str) -> Figure:
    figure, (axes,) = _panels([title], "symbols seen", "estimate of θ")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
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
        label: point for label, point in points.items() if re.fullmatch(LEVEL_LABEL + r"\d", label)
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
