"""Learning curves."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hearsim.report.figures.arrangement import AxisScale, Palette, factors, panels_of
from hearsim.report.figures.canvas import Grid, Picture, paged, roomy
from hearsim.report.findings import Findings


def learning_pictures(findings: Findings) -> list[Picture]:
    table = findings.views.get("learning_curves")
    if table is None or table.empty or "epoch" not in table:
        return []
    columns = findings.identifying(table)
    panels = panels_of(table, factors(table, columns))
    pictures = []
    for what in ("loss", "accuracy"):
        curves = [name for name in table.columns if what in name and name not in findings.keys]
        if curves:
            heights = table[curves].astype(float).melt()["value"]
            scale = AxisScale.of(heights, "" if what == "loss" else "_db", 5, tested=False)
            drawing = partial(_drawing, what, curves, scale, table["epoch"].max(), len(panels))
            caption = f"The {what} after each epoch of training, with a line for each network."
            pictures += paged(f"learning-{what}", caption, panels, drawing)
    return pictures


def _drawing(
    what: str,
    curves: Sequence[str],
    scale: AxisScale,
    epochs: int,
    panels: int,
    shown: Sequence[tuple[str, pd.DataFrame]],
) -> Figure:
    names = pd.DataFrame({"curve": [curve.replace("_", " ") for curve in curves]})
    legend = [(name, {"color": style["color"]}) for name, style in Palette(names, "curve").legend]
    grid = Grid([t for t, _ in shown], *roomy(panels), x_label="epoch", y_label=what, legend=legend)
    for axes, (_, panel) in zip(grid.axes, shown, strict=True):
        scale.dress(axes, "y")
        axes.set_xlim(0, epochs + 0.5)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        # A network's rows follow one another, so a new one starts where the epoch falls back.
        for _, rows in panel.groupby((panel["epoch"].diff() <= 0).cumsum()):
            for curve, (_, style) in zip(curves, legend, strict=True):
                heights = rows[curve].astype(float)
                axes.plot(rows["epoch"], heights, linewidth=1, marker=".", markersize=2, **style)
    return grid.figure
