"""Line charts and histograms as inline SVG.

A chart fills its container's width. Only the data is scaled, so text keeps its size on a phone.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np
from numpy.typing import ArrayLike

from irsight.report.markup import Markup, render_element

# The Okabe-Ito palette, which colour-blind readers can distinguish.
SERIES_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555")
_REFERENCE_COLOUR = "#c0261b"
_EXTENT = 1000
"""The plot area's width and height in path coordinates."""
_MIN_BAR_HEIGHT = 8
_MAX_TICK_INTERVALS = 6

Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Series:
    """Named points of a line chart."""

    name: str
    x: ArrayLike
    y: ArrayLike
    scatter: bool = False
    """Draw separate points instead of a line."""


@dataclass(frozen=True)
class _Axes:
    x_range: Range
    y_range: Range
    x_label: str
    y_label: str
    height: int

    def project_x(self, x: ArrayLike) -> np.ndarray:
        return np.round(np.interp(np.asarray(x, float), self.x_range, (0, _EXTENT)), 1)

    def project_y(self, y: ArrayLike) -> np.ndarray:
        return np.round(np.interp(np.asarray(y, float), self.y_range, (_EXTENT, 0)), 1)

    def render_figure(self, paths: Sequence[Markup], legend: Sequence[Markup]) -> Markup:
        parts = []
        for value in _compute_ticks(self.y_range):
            y = f"{self.project_y(value) / _EXTENT:.2%}"
            parts.append(render_element("line", x2="100%", y1=y, y2=y, stroke="#e3e7ec"))
            parts.append(render_element("text", f"{value:g}", x=-6, y=y, dy=4, text_anchor="end"))
        for value in _compute_ticks(self.x_range):
            x = f"{self.project_x(value) / _EXTENT:.2%}"
            parts.append(render_element("line", x1=x, x2=x, y1="100%", y2=self.height + 4, stroke="#55606e"))
            parts.append(render_element("text", f"{value:g}", x=x, y="100%", dy=17, text_anchor="middle"))
        rotation = f"translate(-46 {self.height / 2}) rotate(-90)"
        parts += [
            render_element("line", x2="100%", y1="100%", y2="100%", stroke="#55606e"),
            render_element("text", self.x_label, x="50%", y="100%", dy=36, text_anchor="middle"),
            render_element("text", self.y_label, transform=rotation, text_anchor="middle"),
            render_element("svg", *paths, viewBox=f"0 0 {_EXTENT} {_EXTENT}", preserveAspectRatio="none"),
        ]
        description = f"{self.y_label} against {self.x_label}"
        drawing = render_element(
            "svg", *parts, width="100%", height=self.height, role="img", aria_label=description
        )
        return render_element(
            "figure",
            render_element("div", drawing, class_="chart"),
            render_element("figcaption", *legend, class_="legend"),
        )


def _compute_ticks(limits: Range) -> list[float]:
    min_step = (limits[1] - limits[0]) / _MAX_TICK_INTERVALS
    power = 10 ** math.floor(math.log10(min_step))
    step = next(power * multiple for multiple in (1, 2, 5, 10) if power * multiple >= min_step)
    first, last = math.ceil(limits[0] / step - 1e-9), math.floor(limits[1] / step + 1e-9)
    return [index * step for index in range(first, last + 1)]


def _compute_range(arrays: Sequence[ArrayLike], margin: float = 0.0) -> Range:
    """Return a non-empty range that contains zero and all values, extended upwards by the fraction `margin`."""
    values = np.concatenate([np.ravel(np.asarray(array, float)) for array in (0, *arrays)])
    low, high = float(values.min()), float(values.max())
    return low, (high + margin * (high - low) if high > low else low + 1)


def _render_legend_entry(name: str, colour: str, symbol: str) -> Markup:
    return render_element("span", render_element("b", symbol, style=f"color:{colour}"), " ", name)


def _render_reference_lines(path_data: Mapping[str, str]) -> tuple[list[Markup], list[Markup]]:
    """Return a dashed path and a legend entry for each named line."""
    paths = [
        render_element("path", d=data, stroke=_REFERENCE_COLOUR, stroke_dasharray="6 4")
        for data in path_data.values()
    ]
    return paths, [_render_legend_entry(name, _REFERENCE_COLOUR, "- -") for name in path_data]


def _format_path(x: np.ndarray, y: np.ndarray, scatter: bool) -> str:
    """Return SVG path data. A long line is reduced to each column's extremes, which preserves spikes."""
    if scatter:
        points = np.unique(np.round(np.c_[x, y] / (1, 4)), axis=0) * (1, 4)
        return "".join(f"M{column:g} {row:g}h0" for column, row in points)
    if len(x) > 4 * _EXTENT:
        starts = np.flatnonzero(np.diff(np.round(x), prepend=-1))
        y = np.c_[np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)].ravel()
        x = x[starts].repeat(2)
    return "M" + " ".join(f"{column:g} {row:g}" for column, row in zip(x, y, strict=True)) + "h0"


def render_line_chart(
    series: Sequence[Series],
    x_label: str,
    y_label: str,
    *,
    x_range: Range | None = None,
    y_range: Range | None = None,
    reference_lines: Mapping[str, float] | None = None,
    height: int = 240,
) -> Markup:
    """Render `series`, omitting non-finite points and clipping the others to the ranges.

    `reference_lines` maps names to the y values of horizontal lines. `height` is in CSS pixels.
    """
    reference_lines = reference_lines or {}
    points = [np.array([entry.x, entry.y], float) for entry in series]
    points = [xy[:, np.isfinite(xy).all(axis=0)] for xy in points]
    axes = _Axes(
        x_range or _compute_range([x for x, _ in points]),
        y_range or _compute_range([*(y for _, y in points), *reference_lines.values()], 0.05),
        x_label,
        y_label,
        height,
    )
    paths, legend = [], []
    for entry, (x, y), colour in zip(series, points, cycle(SERIES_COLOURS)):
        if len(x):
            paths.append(
                render_element(
                    "path",
                    d=_format_path(axes.project_x(x), axes.project_y(y), entry.scatter),
                    fill="none",
                    stroke=colour,
                    stroke_width=8 if len(x) == 1 else 5 if entry.scatter else 1.5,
                    stroke_linecap="round",
                    stroke_linejoin="round",
                )
            )
            legend.append(_render_legend_entry(entry.name, colour, "●" if entry.scatter else "━"))
    lines, line_legend = _render_reference_lines(
        {name: f"M0 {axes.project_y(y)}H{_EXTENT}" for name, y in reference_lines.items()}
    )
    return axes.render_figure(paths + lines, legend + line_legend)


def render_histogram(
    values: ArrayLike,
    x_label: str,
    y_label: str = "count",
    *,
    bin_count: int = 80,
    reference_lines: Mapping[str, float] | None = None,
    height: int = 240,
) -> Markup:
    """Render a histogram of the finite `values`, in which every non-empty bin is visible.

    `reference_lines` maps names to the x values of vertical lines. `height` is in CSS pixels.
    """
    reference_lines = reference_lines or {}
    data = np.asarray(values, float)
    data = data[np.isfinite(data)]
    x_range = _compute_range([data, *reference_lines.values()], 0.05)
    counts, edges = np.histogram(data, bin_count, x_range)
    axes = _Axes(x_range, _compute_range([counts], 0.05), x_label, y_label, height)
    x, tops = axes.project_x(edges), np.minimum(axes.project_y(counts), _EXTENT - _MIN_BAR_HEIGHT)
    bars = "".join(f"M{x[i]} {_EXTENT}V{tops[i]}H{x[i + 1]}V{_EXTENT}z" for i in np.flatnonzero(counts))
    lines, legend = _render_reference_lines(
        {name: f"M{axes.project_x(value)} 0V{_EXTENT}" for name, value in reference_lines.items()}
    )
    return axes.render_figure([render_element("path", d=bars, fill=SERIES_COLOURS[0]), *lines], legend)
