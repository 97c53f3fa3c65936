"""The paper's Figures 6 to 8, and confusion matrices."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from hearsim.procedures.tasks.split import in_natural_order

_COLOURS = ("#08519c", "#9ecae1", "#d94801", "#fdae6b")


def accuracy(by_split: Mapping[str, pd.DataFrame]) -> Figure:
    """A panel for each split, with the mean and its standard error over the repetitions."""
    figure = Figure(figsize=(10, 5.2), layout="constrained")
    panels = figure.subplots(len(by_split), sharex=True)
    for axes, (split, table) in zip(panels, by_split.items(), strict=True):
        classes = in_natural_order(table["class"])
        for at, (model, own) in enumerate(table.groupby("model", sort=False)):
            scores = 100 * own.groupby("class").p_correct.agg(["mean", "sem"]).loc[classes]
            places = np.arange(len(classes)) + 0.2 * (at - 1.5)
            axes.bar(
                places, scores["mean"], 0.2, yerr=scores["sem"], color=_COLOURS[at], label=model
            )
        axes.axhline(100 / len(classes), color="black", linestyle=":", linewidth=1)
        axes.set(title=f"{split} split", ylim=(0, 100), ylabel="frames correct (%)")
        axes.set_xticks(range(len(classes)), classes)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def confusions(tables: Mapping[str, pd.DataFrame]) -> Figure:
    """Percentages of each row; those that round to 0 are blank."""
    figure = Figure(figsize=(11, 7.4), layout="constrained")
    for axes, (title, table) in zip(figure.subplots(2, 3).flat, tables.items(), strict=True):
        classes = in_natural_order(table.target)
        matrix = table.pivot(index="target", columns="response", values="proportion")
        percent = 100 * matrix.loc[classes, classes].to_numpy()
        axes.imshow(percent, cmap="Blues", vmin=0, vmax=100)
        for (row, column), value in np.ndenumerate(percent):
            if round(value):
                colour = "white" if value > 55 else "black"
                axes.text(column, row, f"{value:.0f}", ha="center", va="center", c=colour, size=8)
        axes.set_xticks(range(len(classes)), classes, rotation=45, ha="right", size=9)
        axes.set_yticks(range(len(classes)), classes, size=9)
        axes.set_title(title, size=10)
    figure.supxlabel("answer")
    figure.supylabel("sound")
    return figure
