"""The figures of a fit: its error surface, and the best candidate beside the people."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from hearsim.report.figures.by_condition import Outcome, condition_pictures
from hearsim.report.figures.canvas import Picture, Sheet, Style, paged
from hearsim.report.findings import Findings
from hearsim.report.labels import heading, short

_EXCESS = "error above the least"
_LEVELS = [0, 1, 4, 10, 30, 100, 300]
_BEST: Style = {"marker": "*", "markersize": 12, "color": "#d55e00", "markeredgecolor": "white"}
_TRIED: Style = {"marker": "o", "markersize": 4.5, "color": "black", "markeredgecolor": "white"}
_LACKING: Style = {"marker": "X", "markersize": 5.5, "color": "black", "markeredgecolor": "white"}
_MARKS = {"best": _BEST, "simulated": _TRIED, "lacks a threshold": _LACKING}
_EDGE: Style = {"color": "#d55e00", "linewidth": 1.5}


def fit_pictures(findings: Findings) -> dict[str, list[Picture]]:
    if "surface" not in findings.views:  # The fit has not finished.
        return {}
    return {"surface": _surfaces(findings), "points": _points(findings)}


def _surfaces(findings: Findings) -> list[Picture]:
    views = findings.views
    tried, parameters = views["evaluations"], views["parameters"].set_index("parameter")
    pairs = views["surface"].groupby(["x_parameter", "y_parameter"], dropna=False, sort=False)

    def drawing(panels: Sequence[pd.DataFrame]) -> Figure:
        across = min(len(panels), 3)
        width, height = (4.4, 3.6) if across == 1 else (2.9, 2.6)
        down = -(-len(panels) // across)
        figure = Sheet(figsize=(width * across + 1, height * down + 0.3), layout="constrained")
        for index, panel in enumerate(panels):
            axes = figure.add_subplot(down, across, index + 1)
            names = panel[["x_parameter", "y_parameter"]].iloc[0].dropna().tolist()
            for letter, name in zip("xy", names, strict=False):
                axes.set(**{f"{letter}label": short(heading(name), 45)})
                if parameters.loc[name, "log"]:
                    _make_logarithmic(axes, letter, panel[letter].max() / panel[letter].min())
            if len(names) == 1:
                _draw_curve(axes, panel, tried, names[0])
            else:
                filled = _draw_map(axes, panel, tried, names)
        if len(parameters) > 1:
            figure.colorbar(filled, ax=figure.axes, label=_EXCESS, aspect=25 * down)
        keys = [Line2D([], [], linestyle="none", **style) for style in _MARKS.values()]
        figure.legend(
            [Line2D([], [], **_EDGE), *keys],
            ["95 % limit", *_MARKS],
            loc="outside upper center",
            ncols=4,
            frameon=False,
        )
        return figure

    caption = (
        "The smoothed error, with the candidates that were simulated. Each parameter's interval is "
        "the extent of what lies within the 95 % limit."
    )
    if len(parameters) > 2:
        caption += " In each panel the other parameters take about their best values."
    return paged("surface", caption, [panel for _, panel in pairs], drawing, 15)


def _make_logarithmic(axes: Axes, letter: str, span: float) -> None:
    """Make an axis logarithmic with plain tick labels, because our style turns off math text."""
    axes.set(**{f"{letter}scale": "log"})
    axis = getattr(axes, f"{letter}axis")
    axis.set_major_locator(LogLocator(subs=(1,) if span > 100 else (1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def _draw_curve(axes: Axes, panel: pd.DataFrame, tried: pd.DataFrame, name: str) -> None:
    axes.plot(panel["x"], panel["excess"], color="#0072b2")
    inside = panel.loc[panel["inside"], "x"]
    for end in (inside.min(), inside.max()):
        axes.axvline(end, **_EDGE)
    if "excess" not in tried:  # Fits from earlier releases stored their errors as chi-squares.
        near = tried.nsmallest(1, "smoothed_chi_square").iloc[0]
        least = near["smoothed_chi_square"] - np.interp(near[name], panel["x"], panel["excess"])
        tried = tried.assign(excess=tried["chi_square"] - least)
    _draw_tried(axes, tried, tried[name], tried["excess"])
    axes.set_yscale("symlog", linthresh=10)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_ylabel(_EXCESS)


def _draw_map(axes: Axes, panel: pd.DataFrame, tried: pd.DataFrame, names: list[str]) -> Any:
    excess = panel.pivot_table(index="y", columns="x", values="excess")
    grid = excess.columns, excess.index, excess.to_numpy()
    norm = BoundaryNorm(_LEVELS, 256, extend="max")
    filled = axes.contourf(*grid, levels=_LEVELS, norm=norm, cmap="Blues_r", extend="max")
    if 0 < panel["inside"].sum() < len(panel):
        limit = panel.loc[panel["inside"], "excess"].max()
        axes.contour(*grid, levels=[limit], colors=_EDGE["color"], linewidths=_EDGE["linewidth"])
    _draw_tried(axes, tried, *(tried[name] for name in names))
    return filled


def _draw_tried(axes: Axes, tried: pd.DataFrame, x: Any, y: Any) -> None:
    lacks = tried["censored"] > 0
    for chosen, style in ((~lacks, _TRIED), (lacks, _LACKING), (tried["best"], _BEST)):
        axes.plot(
            x[chosen], y[chosen], linestyle="none", markeredgewidth=0.5, clip_on=False, **style
        )


def _points(findings: Findings) -> list[Picture]:
    points, variable = findings.views["points"], findings.variable or ""
    limits: dict[str, Any] = {}
    for side, prefix in (("model", ""), ("human", "human_")):
        value, error = points[side], points[f"{side}_error"]
        if findings.views["summary"]["scale"].iloc[0] == "ratio":
            ends = value / error**1.96, value * error**1.96
        else:
            ends = value - 1.96 * error, value + 1.96 * error
        limits |= {f"{prefix}lower": ends[0], f"{prefix}upper": ends[1]}
    # Figures of comparisons draw interpolated human values as dots, and measured ones as squares.
    table = points.assign(**limits, interpolated=points["role"] == "held_out")
    if "human_status" not in table:  # Fits from earlier releases stored no status for human values.
        table["human_status"] = "ok"
    table.loc[table["human_status"] != "ok", ["human", "human_lower", "human_upper"]] = np.nan
    label, unit_of = "proportion correct", ""
    if "rule" in points or len(findings.views["thresholds"]):
        label, unit_of = heading(variable, after=" at threshold"), variable
    outcome = Outcome("model", label, unit_of, interval=True, with_people=True)
    caption = "The best candidate and the people. Squares were fitted, and black dots held out."
    columns = findings.identifying(points, "class", "subject")
    return condition_pictures("points", caption, table, columns, outcome)
