"""Adaptive tracks, trial by trial."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from hearsim.base.methods import counted
from hearsim.report.figures.arrangement import AxisScale, factors, groups
from hearsim.report.figures.canvas import Grid, Picture, Style, paged, roomy
from hearsim.report.findings import Findings
from hearsim.report.labels import cell_text, heading

_FIRST = "#0072b2"
_RIGHT: Style = {"color": _FIRST, "marker": "o", "markersize": 2.8, "linestyle": "none"}
_WRONG: Style = _RIGHT | {"color": "#d55e00", "markerfacecolor": "white", "markersize": 3.4}
_OTHERS: Style = {"color": "0.72", "linewidth": 0.6}
_THRESHOLD: Style = {"color": "black", "linewidth": 0.9, "linestyle": "--"}


def track_pictures(findings: Findings) -> list[Picture]:
    trials, variable = findings.tracks, findings.variable
    if "detection" in findings.views and len(trials):
        trials = trials[trials["target"] == 1]  # a catch trial does not move the track
    if trials.empty or not variable:
        return []
    varied = factors(findings.cells, findings.keys)
    rule = next(iter(findings.section("thresholds")), None)
    thresholds = findings.views["thresholds"].drop_duplicates(findings.keys)
    trials = trials.merge(thresholds[[*findings.keys, "threshold"]], how="left", on=findings.keys)
    panels = [(cell_text(cell), rows) for cell, rows in groups(trials, varied)]
    y_scale = AxisScale.of(trials[variable], variable, 5, tested=False)
    legend = [("right answer", _RIGHT), ("wrong answer", _WRONG)]
    legend += [("other tracks", _OTHERS)] * (trials["track"].nunique() > 1)
    legend += [(f"threshold ({rule})", _THRESHOLD)] * (rule is not None)

    def drawing(shown: Sequence[tuple[str, pd.DataFrame]]) -> Figure:
        labels: Style = {"x_label": "trial", "y_label": heading(variable)}
        grid = Grid([title for title, _ in shown], *roomy(len(panels)), legend=legend, **labels)
        for axes, (_, panel) in zip(grid.axes, shown, strict=True):
            y_scale.dress(axes, "y")
            axes.set_xlim(0, trials["trial"].max() + 2)
            first, *others = (rows for _, rows in panel.groupby("track"))
            for rows in others:
                axes.plot(rows["trial"] + 1, rows[variable], **_OTHERS)
            axes.plot(first["trial"] + 1, first[variable], color=_FIRST, linewidth=0.8)
            for right, style in ((True, _RIGHT), (False, _WRONG)):
                rows = first[first["correct"] == right]
                axes.plot(rows["trial"] + 1, rows[variable], **style)
            if pd.notna(threshold := panel["threshold"].iloc[0]):
                axes.axhline(threshold, **_THRESHOLD)
        return grid.figure

    drawn, total = (
        len(trials[[*findings.keys, "track"]].drop_duplicates()),
        len(findings.views["tracks"]),
    )
    caption = "Adaptive tracks, with the answers of each cell's first track."
    if drawn < total:
        caption += f" Shown are {drawn} of {counted(total, 'track')}, from {len(panels)} of"
        caption += f" {counted(len(findings.cells), 'cell')}, spread over the design."
    if "detection" in findings.views:
        caption += " Catch trials are left out."
    return paged("tracks", caption, panels, drawing)
