"""Psychometric functions."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hearsim.analysis import ThresholdRule
from hearsim.analysis.rule import Threshold
from hearsim.base.units import FloatArray
from hearsim.report.figures.arrangement import (
    AxisScale,
    Palette,
    colourable,
    factors,
    groups,
    panels_of,
)
from hearsim.report.figures.canvas import Grid, Picture, Style, paged, roomy
from hearsim.report.findings import Findings
from hearsim.report.labels import heading

_MOST_POINTS = 30


def psychometric_pictures(findings: Findings) -> list[Picture]:
    variable, counts = findings.variable, _counts(findings)
    if not variable or counts.empty:
        return []
    varied = factors(counts, [name for name in findings.keys if name != "subject"])
    choices = colourable(counts, varied)
    conditions = [name for name in choices if name in findings.conditions]
    colour = max(conditions, key=lambda name: counts[name].nunique(), default=None)
    palette = Palette(counts, colour or next(iter(choices), None))
    panels = panels_of(counts, [name for name in varied if name not in palette.columns])
    size_in, across = roomy(len(panels))
    scale = AxisScale.of(counts[variable], variable, ticks=int(2 + 1.5 * size_in[0]))
    rule_name, rule, fits = _fits(findings, varied)
    detects = "false_alarms" in counts
    measure = "hit rate" if detects else "proportion correct"

    def drawing(shown: Sequence[tuple[str, pd.DataFrame]]) -> Figure:
        grid = Grid(
            [title for title, _ in shown],
            size_in,
            across,
            x_label=heading(variable),
            y_label=measure,
            legend=palette.legend,
            legend_title=palette.title,
        )
        for axes, (_, panel) in zip(grid.axes, shown, strict=True):
            scale.dress(axes)
            axes.set(ylim=(-0.03, 1.04), yticks=[0, 0.25, 0.5, 0.75, 1])
            for _, style, rows in palette.split(panel):
                thresholds = fits.get(_key(rows, varied))
                curve = _mean_curve(rule, thresholds, scale.along(60)) if rule else None
                line = style | {"linestyle": ":" if rule else "-"}
                _draw_counts(axes, scale, rows, variable, line, curve, crowded=len(palette) > 6)
        return grid.figure

    caption = f"{measure.capitalize()} against {heading(variable)}"
    several = counts["subject"].nunique() > 1
    caption += ", pooled over subjects. " if several else ". "
    if rule:
        caption += f"Curves are the {'mean ' * several}fits of the rule “{rule_name}”. "
        caption += "Where a fit is missing, a dotted line joins the points. "
    if detects:
        caption += "Crosses are false-alarm rates. "
    if "tracks" in findings.views:
        caption += "A point's area grows with its number of trials. "
    if counts[variable].nunique() > _MOST_POINTS:
        caption += f"Where a function has over {_MOST_POINTS} values, neighbours are pooled."
    return paged("psychometric", caption.strip(), panels, drawing)


def _counts(findings: Findings) -> pd.DataFrame:
    """Return the counts as `#found` and `#of`. The `#` avoids a clash with a condition's name."""
    if (table := findings.views.get("detection")) is not None and "false_alarms" in table:
        return table.rename(columns={"hits": "#found", "target_trials": "#of"})
    table = findings.views["accuracy"]
    return table.assign(**{"#found": table["p_correct"] * table["trials"], "#of": table["trials"]})


def _key(rows: pd.DataFrame, columns: Sequence[str]) -> str:
    return repr([None if pd.isna(value := rows[name].iloc[0]) else value for name in columns])


def _fits(
    findings: Findings, varied: Sequence[str]
) -> tuple[str, ThresholdRule | None, dict[str, pd.DataFrame]]:
    """The first rule that draws curves, and its thresholds for each function."""
    thresholds = findings.views["thresholds"]
    for name, settings in findings.section("thresholds").items():
        with suppress(ValueError):  # This fails for the rule of a plugin that is not loaded.
            rule = ThresholdRule.model_validate(settings)
            if type(rule).curve is not ThresholdRule.curve:
                grouped = groups(thresholds[thresholds["rule"] == name], varied)
                return name, rule, {_key(rows, varied): rows for _, rows in grouped}
    return "", None, {}


def _mean_curve(
    rule: ThresholdRule, fits: pd.DataFrame | None, values: FloatArray
) -> tuple[FloatArray, FloatArray] | None:
    """Return the mean fitted curve, or None if a subject has no fit, since the rest would be
    biased."""
    if fits is None or (fits["status"] != "ok").any():
        return None
    found = zip(*(fits[name] for name in ("threshold", "lower", "upper", "details")), strict=True)
    curves: list[Any] = [rule.curve(Threshold("ok", *each), values) for each in found]
    return None if any(each is None for each in curves) else (values, np.mean(curves, axis=0))


def _draw_counts(
    axes: Axes,
    scale: AxisScale,
    rows: pd.DataFrame,
    variable: str,
    style: Style,
    curve: tuple[FloatArray, FloatArray] | None,
    crowded: bool,
) -> None:
    places, colour = scale.place(rows[variable]), style["color"]
    x, share, trials = _pooled(places, rows["#found"], rows["#of"])
    if len(x):
        area = (9 if crowded else 20) * np.maximum(trials / trials.max(), 0.15)
        axes.scatter(x, share, area, color=colour, marker=style["marker"], linewidths=0, zorder=3)
    if curve is None:
        axes.plot(x, share, color=colour, linestyle=style["linestyle"], linewidth=0.9)
    else:
        axes.plot(*curve, color=colour, linewidth=0.9 if crowded else 1.3)
    if "false_alarms" in rows:
        x, share, _ = _pooled(places, rows["false_alarms"], rows["catch_trials"])
        axes.plot(x, share, "x", color=colour, markersize=3.5, markeredgewidth=0.7)


def _pooled(places: FloatArray, found: Any, trials: Any) -> tuple[FloatArray, ...]:
    """Return each point's position, proportion of targets found and number of trials."""
    distinct, point = np.unique(places, return_inverse=True)
    if len(distinct) > _MOST_POINTS:
        point = point * _MOST_POINTS // len(distinct)
    weights = np.asarray(trials, dtype=float)
    total = np.bincount(point, weights).astype(float)
    used = total > 0
    sums = (np.bincount(point, each)[used] for each in (places * weights, np.asarray(found, float)))
    return *(each / total[used] for each in sums), total[used]
