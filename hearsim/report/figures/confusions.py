"""Confusion matrices."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hearsim.report.figures.arrangement import factors, panels_of
from hearsim.report.figures.canvas import Grid, Picture, paged, set_ticks
from hearsim.report.labels import short, value_text

_MOST_NUMBERED = 12
_MOST_NAMED = 40


def confusion_pictures(
    name: str, caption: str, counts: pd.DataFrame, columns: Sequence[str], classes: Sequence[str]
) -> list[Picture]:
    """`counts` has `target`, `response` and `trials`; numbers in the first two index `classes`."""
    if counts.empty:
        return []
    answers = pd.concat([counts["target"], counts["response"]]).unique().tolist()
    if classes and set(answers) <= set(range(len(classes))):
        answers, names = list(range(len(classes))), list(classes)
    elif set(answers) <= set(classes):
        answers = names = list(classes)
    else:
        names = [value_text(answer) for answer in answers]
    size = len(answers)
    side_in, across = (1.6, 4) if size <= 5 else (2.6, 3) if size <= _MOST_NUMBERED else (5.5, 1)
    ticks = {float(n): short(names[n], 14) for n in range(0, size, -(-size // _MOST_NAMED))}
    longest = max(map(len, ticks.values()))
    upright = longest * len(ticks) > 12 * side_in

    def drawing(shown: Sequence[tuple[str, pd.DataFrame]]) -> Figure:
        grid = Grid(
            [title for title, _ in shown],
            (side_in, side_in),
            across,
            x_label="answered",
            y_label="presented",
            left_in=0.45 + 0.075 * longest,
            below_in=0.55 + upright * 0.07 * (longest - 1),
        )
        for axes, (_, rows) in zip(grid.axes, shown, strict=True):
            matrix, index = np.zeros((size, size)), pd.Index(answers)
            places = index.get_indexer(rows["target"]), index.get_indexer(rows["response"])
            np.add.at(matrix, places, rows["trials"].to_numpy(dtype=float))
            percent = 100 * matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
            axes.imshow(percent, cmap="Blues", vmin=0, vmax=100, interpolation="none")
            set_ticks(axes.xaxis, ticks, rotation=90 * upright)
            set_ticks(axes.yaxis, ticks)
            for row, column in np.argwhere(percent >= 0.5) if size <= _MOST_NUMBERED else ():
                share = percent[row, column]
                colour = "white" if share > 55 else "black"
                axes.text(column, row, f"{share:.0f}", ha="center", va="center", c=colour, size=7)
        return grid.figure

    caption += " Each row is in percent of its trials, from 0 (white) to 100 (dark)."
    panels = panels_of(counts, factors(counts, columns))
    return paged(name, caption, panels, drawing, each=2 * across)
