"""Neurograms of "seven" with their NSIM and STMI: the paper's Figure 4."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from hearsim import Results
from hearsim.protocol.protocol import load
from replications.common import PAPERS
from replications.haro.states import State, panels

_BIN_MS = 10
_GREYS = colormaps["Greys"].resampled(15)  # few shades keep the file small
_TICKS_HZ = (250, 1000, 4000)
_MEASURES = ("nsim", "stmi")


def scores(results: Results) -> pd.DataFrame:
    """A row for each state and token."""
    keys = [*State._fields, "token"]
    columns = {name: results.view(name).set_index(keys).score for name in _MEASURES}
    return pd.DataFrame(columns).reset_index()


def figure(scores: pd.DataFrame, preset: str | None) -> Figure:
    """The pictures are of one token, and the scores are means over all."""
    drawn, grid = panels(6.5)
    protocol = load(PAPERS / "haro-similarity.yaml", preset)
    for cell in (each for each in protocol.measure_cells if each.view == _MEASURES[0]):
        state = State._make(cell.row[name] for name in State._fields)
        sound = cell.stimuli[0].render(protocol.outline.rate_hz, seed=1)
        response = cell.periphery.neurogram(sound, cell.listener, bin_ms=_BIN_MS)
        counts, axes = response.counts.sum(axis=0), grid[state]
        times_ms = _BIN_MS * (np.arange(counts.shape[1]) + 0.5)
        image = axes.pcolormesh(times_ms, response.cfs_hz, counts, vmin=0, vmax=300, cmap=_GREYS)
        own = state.rows(scores)
        caption = ", ".join(f"{name.upper()} {own[name].mean():.2f}" for name in _MEASURES)
        axes.set_title(f"{axes.get_title()}\n{caption}", fontsize=10)
        axes.set_yscale("log")
        axes.set_yticks(_TICKS_HZ, map(str, _TICKS_HZ))
        axes.minorticks_off()
    drawn.colorbar(image, ax=list(grid.values()), shrink=0.5, label=f"spikes in {_BIN_MS} ms")
    drawn.supxlabel("time, ms")
    drawn.supylabel("characteristic frequency, Hz")
    return drawn
