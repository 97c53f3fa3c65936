"""Plots one number per cell, such as a threshold or an accuracy, against the conditions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hearsim.base.units import FloatArray
from hearsim.report.figures.arrangement import (
    MOST_NAMED_COLOURS,
    AxisScale,
    Palette,
    colourable,
    factors,
    is_numeric,
    panels_of,
)
from hearsim.report.figures.canvas import PANELS_PER_FIGURE, Grid, Picture, Style, paged, roomy
from hearsim.report.labels import heading

# A cell without a number is marked at an edge: the marker, its height in the panel, its meaning.
_EDGES = {
    "#above": ("^", 0.975, "above the tested range"),
    "#below": ("v", 0.025, "below the tested range"),
    "#other": ("x", 0.025, "no number"),
}
_HUMAN: Style = {
    "marker": "s",
    "markersize": 5.5,
    "markerfacecolor": "none",
    "linestyle": "--",
    "linewidth": 1,
}
_HUMAN_EDGE: Style = {"markersize": 7, "markerfacecolor": "none", "linestyle": "none"}
_HUMAN_FLAGS = {"ok": "", "out_of_range": "", "above_range": "#above", "below_range": "#below"}
_HUMAN_COLUMNS = ["human", "human_lower", "human_upper"]


@dataclass(frozen=True)
class Outcome:
    """The column to plot on the y axis, and how to show it."""

    column: str
    label: str
    unit_of: str = ""
    """The column whose name says whether the outcome is in dB."""
    interval: bool = False
    """Whether `lower` and `upper` hold its 95 % interval."""
    with_people: bool = False
    """Whether the table is a comparison's points, whose human values are drawn too."""


def condition_pictures(
    name: str, caption: str, table: pd.DataFrame, columns: Sequence[str], outcome: Outcome
) -> list[Picture]:
    """Rows that agree in all `columns`, as those of subjects do, make one point."""
    if table.empty:
        return []
    varied = factors(table, columns)
    x = _along_x(table, varied) or next(iter(columns), "#")
    rest = [each for each in varied if each != x]
    points = _points(table.assign(**{"#": ""}), [x, *rest], outcome)
    palette = Palette(points, next(iter(colourable(points, rest)), None))
    panels = panels_of(points, [each for each in rest if each not in palette.columns])
    size_in, across = roomy(len(panels))
    each = PANELS_PER_FIGURE
    if len(palette) * points[x].nunique() > 60 or points[x].nunique() > 24:
        size_in, across, each = (7.5, 3.2), 1, 4
    elif len(palette) > 4 or not is_numeric(points[x]):
        size_in, across, each = (3.5, 2.5), 2, 6
    x_scale = AxisScale.of(points[x], x, ticks=int(2 + 1.3 * size_in[0]))
    heights = points.filter(["#y", "#low", "#high", *_HUMAN_COLUMNS]).to_numpy(dtype=float)
    y_scale = AxisScale.of(pd.Series(heights.ravel()), outcome.unit_of or "_db", 6, tested=False)
    slanted = x_scale.slanted and not is_numeric(points[x])
    legend = palette.legend + [
        (meaning, {"marker": marker, "color": "0.3", "linestyle": "none", "markersize": 5})
        for flag, (marker, _, meaning) in _EDGES.items()
        if points[flag].any()
    ]
    if outcome.with_people:
        model = [] if palette.legend else [("model", next(palette.split(points))[1])]
        legend = [*model, *legend, ("people", _HUMAN | {"color": "black"})]
        legend += [
            (f"people: {meaning}", _HUMAN_EDGE | {"marker": marker, "color": "black"})
            for flag, (marker, _, meaning) in _EDGES.items()
            if (points["#people"] == flag).any()
        ]

    def drawing(shown: Sequence[tuple[str, pd.DataFrame]]) -> Figure:
        grid = Grid(
            [title for title, _ in shown],
            size_in,
            across,
            x_label=heading(x).strip("#"),
            y_label=outcome.label,
            legend=legend,
            legend_title=palette.title,
            below_in=0.55 + slanted * 0.045 * max(map(len, x_scale.ticks.values()), default=0),
            left_in=0.95 if slanted else 0.75,
        )
        dodge = min(0.012 * len(palette), 0.5 / points[x].nunique(dropna=False)) / len(palette)
        for axes, (_, panel) in zip(grid.axes, shown, strict=True):
            x_scale.dress(axes, slanted=slanted)
            y_scale.dress(axes, "y")
            if not np.isfinite(heights).any():
                axes.set_yticks([])
            panel = panel.assign(**{"#x": x_scale.place(panel[x])}).sort_values("#x")
            for place, style, rows in palette.split(panel):
                at = x_scale.shifted(
                    rows["#x"].to_numpy(), dodge * (place - (len(palette) - 1) / 2)
                )
                _draw_model(axes, at, _joined(rows, x_scale), rows, style)
            if outcome.with_people:
                _draw_people(axes, panel, palette, x_scale)
        return grid.figure

    if (points["#rows"] > 1).any():
        caption += " Points are means over subjects or tokens, and bars span the least to the"
        caption += " greatest. Where only some have a number, the bar stands without a mean."
    elif outcome.interval:
        caption += " Bars are 95 % intervals."
    if points[list(_EDGES)].to_numpy().any():
        caption += " Marks at the edges are cells without a number."
    return paged(name, caption, panels, drawing, each)


def _along_x(table: pd.DataFrame, varied: Sequence[str]) -> str | None:
    """Choose the x axis: the condition with most values, preferably numeric, or many listeners."""
    if "listener" in varied and table["listener"].nunique() > MOST_NAMED_COLOURS:
        return "listener"
    conditions = [name for name in varied if name not in ("listener", "observer", "rule")]
    ranks = {n: (is_numeric(table[n]), table[n].nunique()) for n in conditions or varied[:1]}
    return max(ranks, key=ranks.__getitem__, default=None)


def _points(table: pd.DataFrame, columns: list[str], outcome: Outcome) -> pd.DataFrame:
    y = table[outcome.column].astype(float)
    y = y.where(np.isfinite(y))
    status = table["status"] if "status" in table else pd.Series("", index=table.index)
    above, below = (status.isin([each]) & y.isna() for each in ("above_range", "below_range"))
    added: dict[str, Any] = {
        "#y": y,
        "#above": above,
        "#below": below,
        "#other": y.isna() & ~above & ~below,
    }
    if outcome.with_people:
        added["#people"] = [_HUMAN_FLAGS.get(each, "#other") for each in table["human_status"]]
    how: dict[str, Any] = {"#y": ("#y", "mean"), "#rows": ("#y", "size")}
    how |= {flag: (flag, "any") for flag in _EDGES}
    grouped = table.assign(**added).groupby(columns, sort=False, dropna=False)
    alone = outcome.interval and grouped.ngroups == len(table)
    how |= {
        "#low": ("lower" if alone else "#y", "min"),
        "#high": ("upper" if alone else "#y", "max"),
    }
    if outcome.with_people:
        how |= {name: (name, "mean") for name in _HUMAN_COLUMNS}
        how |= {"interpolated": ("interpolated", "any"), "#people": ("#people", "first")}
    points: pd.DataFrame = grouped.agg(**how).reset_index()
    # A mean of only those subjects that have a value would be biased.
    points["#y"] = points["#y"].mask(points[list(_EDGES)].any(axis=1))
    return points


def _joined(rows: pd.DataFrame, scale: AxisScale) -> Any:
    """Lines join only the points that are drawn to scale."""
    return ~rows["#x"].isin(list(scale.apart.values())).to_numpy()


def _floats(column: "pd.Series[Any]") -> FloatArray:
    return column.to_numpy(dtype=float, na_value=np.nan)


def _draw_bars(axes: Axes, x: FloatArray, low: FloatArray, high: FloatArray, **style: Any) -> None:
    """Draw all error bars as one broken line, which is much faster than `errorbar`."""
    heights = np.column_stack([low, high, np.full(len(x), np.nan)]).ravel()
    axes.plot(np.repeat(x, 3), heights, linewidth=0.8, **style)


def _draw_model(axes: Axes, x: FloatArray, joined: Any, rows: pd.DataFrame, style: Style) -> None:
    y, low, high = (_floats(rows[name]) for name in ("#y", "#low", "#high"))
    colour = style["color"]
    _draw_bars(axes, x, low, high, color=colour, marker="_", markersize=3)
    axes.plot(x[joined], y[joined], color=colour, linewidth=1.1)
    axes.plot(x, y, linestyle="none", **style)
    for flag, (marker, height, _) in _EDGES.items():
        if len(at := x[rows[flag].to_numpy()]):
            edge = {"transform": axes.get_xaxis_transform(), "color": colour, "markersize": 4.5}
            axes.plot(at, np.full(len(at), height), marker, **edge)


def _draw_people(axes: Axes, panel: pd.DataFrame, palette: Palette, scale: AxisScale) -> None:
    """Draw the human values: black if all lines share them, and otherwise in each line's colour."""
    distinct = panel.drop_duplicates(["#x", "#people", *_HUMAN_COLUMNS])  # NULL is a value too
    if distinct["#x"].is_unique:
        lines = [("black", distinct)]
    else:
        lines = [(style["color"], rows) for _, style, rows in palette.split(panel)]
    for colour, rows in lines:
        x, y, low, high = (_floats(rows[name]) for name in ("#x", *_HUMAN_COLUMNS))
        _draw_bars(axes, x, low, high, color=colour)
        joined, measured = _joined(rows, scale), ~rows["interpolated"].to_numpy(dtype=bool)
        line: Style = _HUMAN | {"color": colour, "zorder": 4, "marker": ""}
        squares: Style = _HUMAN | {"color": colour, "zorder": 4, "linestyle": "none"}
        axes.plot(x[joined], y[joined], **line)
        axes.plot(x[measured], y[measured], **squares)
        axes.plot(x[~measured], y[~measured], ".", color=colour, markersize=4, zorder=4)
        for flag, (marker, height, _) in _EDGES.items():
            if len(at := x[(rows["#people"] == flag).to_numpy()]):
                edge: Style = {"transform": axes.get_xaxis_transform(), "color": colour}
                axes.plot(at, np.full(len(at), height), marker=marker, **_HUMAN_EDGE | edge)
