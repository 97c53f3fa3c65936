"""The battery's scoreboard as figures."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator

from hearsim.analysis.compare.scoreboard import WORST_DB
from hearsim.report.board_text import explanation, overview, task_order
from hearsim.report.figures.arrangement import Palette
from hearsim.report.figures.canvas import Picture, Sheet, Style, paged, set_ticks
from hearsim.report.findings import Findings
from hearsim.report.labels import heading, short

_PEOPLE: Style = {"color": "black", "marker": "_", "markersize": 14, "markeredgewidth": 1.5}
_MISSING = {"below_range": "v", "above_range": "^"}
_LETTER_IN = 0.068


def board_pictures(findings: Findings) -> dict[str, list[Picture]]:
    board, scores, points = (findings.views[name] for name in ("board", "scores", "points"))
    errors = Picture("errors", " ".join(explanation(scores)), partial(_errors, board, scores))
    caption = (
        f"Each threshold beside people's. A hollow mark {WORST_DB:g} dB from them is a point "
        "without one: a triangle if it lies beyond the tested values, and a cross otherwise."
    )
    tasks = [each for each in task_order(scores).items() if each[0] in {*points["task"]}]
    drawing = partial(_thresholds, board, points)
    return {"errors": [errors], "thresholds": paged("thresholds", caption, tasks, drawing)}


def _errors(board: pd.DataFrame, scores: pd.DataFrame) -> Figure:
    texts, tasks = overview(board, scores), list(task_order(scores))
    by_task = scores.pivot(index="model", columns="task", values="error_db")
    errors = np.column_stack([board["overall_db"], by_task.loc[board["model"], tasks]])
    labels = [short(model, 44) for model in board["model"]]
    left, top = 0.25 + _LETTER_IN * max(map(len, labels)), 0.55
    width, height = left + 0.72 * errors.shape[1] + 0.1, top + 0.3 * len(errors) + 0.1
    figure = Sheet(figsize=(width, height))
    axes = figure.add_axes(
        (left / width, 0.1 / height, 1 - (left + 0.1) / width, 1 - (top + 0.1) / height)
    )
    axes.imshow(errors.astype(float), "YlOrRd", vmin=0, vmax=1.15 * WORST_DB, aspect="auto")
    for (row, column), error in np.ndenumerate(errors):
        colour = "white" if error > 0.65 * WORST_DB else "black"
        text, weight = texts.iat[row, column + 1], "normal" if column else "bold"
        axes.text(column, row, str(text), ha="center", va="center", color=colour, weight=weight)
    set_ticks(axes.xaxis, {at: short(name, 12) for at, name in enumerate(texts.columns[1:])})
    set_ticks(axes.yaxis, dict(enumerate(labels)))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.axvline(0.5, color="white", linewidth=4)
    axes.spines[:].set_visible(False)
    figure.text(left / width, 1 - 0.2 / height, "RMS error against people (dB)")
    return figure


def _thresholds(
    board: pd.DataFrame, points: pd.DataFrame, tasks: Sequence[tuple[str, str]]
) -> Figure:
    palette, across = Palette(board, "model"), min(4, len(tasks))
    down = math.ceil(len(tasks) / across)
    size = max(2.7 * across, 8), 2.5 * down + 0.2 * math.ceil((len(board) + 1) / 3)
    figure = Sheet(figsize=size, layout="constrained")
    for index, (task, title) in enumerate(tasks, start=1):
        axes = figure.add_subplot(down, across, index, title=short(title, 40))
        _panel(axes, points[points["task"] == task], palette)
    entries = [("people", _PEOPLE), *palette.legend]
    handles = [Line2D([], [], **style, linestyle="none") for _, style in entries]
    # Matplotlib drops a label that starts with an underscore, hence the space.
    labels = [f" {short(label, 44)}" for label, _ in entries]
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)
    return figure


def _panel(axes: Axes, points: pd.DataFrame, palette: Palette) -> None:
    people = points.drop_duplicates("condition")
    places = {condition: at for at, condition in enumerate(people["condition"])}
    is_ratio = people["scale"].iloc[0] == "ratio"
    centres = np.arange(len(people))
    axes.hlines(people["human"], centres - 0.42, centres + 0.42, color="black", zorder=1)
    for index, style, rows in palette.split(points):
        x = rows["condition"].map(places) + 0.7 * ((index + 0.5) / len(palette) - 0.5)
        axes.plot(x, rows["threshold"], **style, linestyle="none")
        for at, row in zip(x, rows.to_dict("records"), strict=True):
            if row["status"] != "ok":
                human, error_db = row["human"], row["error_db"]
                y = human * 10 ** (error_db / 20) if is_ratio else human + error_db
                hollow: Style = {"marker": _MISSING.get(row["status"], "x"), "fillstyle": "none"}
                axes.plot(at, y, **style | hollow)
    if is_ratio:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_locator(NullLocator())
    axes.set_xlim(-0.5, len(people) - 0.5)
    axes.set_ylabel(short(heading(people["variable"].iloc[0]), 32))
    title, labels = _differences(list(places))
    set_ticks(axes.xaxis, dict(enumerate(labels)), rotation=90 * (len(labels) > 4))
    axes.set_xlabel(short(title, 40))


def _differences(conditions: Sequence[str]) -> tuple[str, list[str]]:
    """Split the conditions' labels into a common beginning and the parts that differ."""
    parts = [condition.split(", ") for condition in conditions]
    shared = set.intersection(*map(set, parts)) if len(parts) > 1 else set()
    words = [", ".join(part for part in items if part not in shared).split() for items in parts]
    common = next(
        (at for at, items in enumerate(zip(*words, strict=False)) if len({*items}) > 1), 0
    )
    return " ".join(words[0][:common]), [short(" ".join(items[common:]), 24) for items in words]
