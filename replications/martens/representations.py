"""Internal representations: the paper's Figures A2 to A5."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hearsim.base.units import FloatArray
from hearsim.engine.cache.cache import Cache
from hearsim.engine.cache.responses import ResponseCache
from hearsim.observers import Softmax
from hearsim.periphery import Neurogram
from hearsim.procedures.models.group import ModelGroup
from hearsim.procedures.session import trial_seed
from hearsim.protocol.cells.cell import Cell
from hearsim.protocol.protocol import load
from replications.common import PAPERS
from replications.martens.tasks import SIGMA, Task, variants

_LEVELS_DB = (0.0, -60.0)


class Traces(NamedTuple):
    """Arrays are critical band x bin."""

    reference: FloatArray
    differences: Mapping[float, FloatArray]
    """Target minus reference, by level."""
    centres_hz: FloatArray
    bin_ms: float


def of(task: Task, preset: str | None) -> dict[str, Traces]:
    """By listener. The ears are frozen, so these are the responses that the trials had."""
    store, found = ResponseCache(Cache.at(None)), {}
    for suffix, options in variants(task).items():
        protocol = load(PAPERS / f"{task.protocol}.yaml", preset, options["set"], options["plugin"])
        for listener, cell in {cell.listener: cell for cell in protocol.cells}.items():
            found[listener + suffix] = _traces(store, cell)
    return found


def _traces(store: ResponseCache, cell: Cell) -> Traces:
    def heard(level_db: float, signal: bool) -> Neurogram:
        seed = trial_seed(cell.seed, "example", level_db, 0).at(int(signal))
        return ModelGroup([cell.at(level_db)], store).play(signal, seed)[0].response

    represent, plain = Softmax().representation, heard(0.0, False)
    reference = represent(plain)
    differences = {level: represent(heard(level, True)) - reference for level in _LEVELS_DB}
    return Traces(reference, differences, plain.cfs_hz, plain.bin_ms)


def figure(listeners: Mapping[str, Traces], task: Task) -> Figure:
    drawn = Figure(figsize=(12, 7.2), layout="constrained")
    grid = drawn.subplots(len(listeners), 2 + len(_LEVELS_DB), sharex=True)
    for row, (listener, traces) in zip(grid, listeners.items(), strict=True):
        _draw_band(row[0], row[1], traces)
        row[0].set_ylabel(f"{listener}\nspikes per bin")
        for axes, level_db in zip(row[2:], _LEVELS_DB, strict=True):
            _draw_difference(axes, traces, level_db)
    drawn.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower left", ncols=3)
    for axes in grid[-1]:
        axes.set_xlabel("time (ms)")
    drawn.suptitle(f"{task.title}: reference (R) and target (RT)")
    return drawn


def _draw_band(whole: Axes, subtracted: Axes, traces: Traces) -> None:
    """The band in which the reference is strongest, with the easiest target."""
    band = traces.reference.sum(axis=1).argmax()
    reference, difference = traces.reference[band], traces.differences[_LEVELS_DB[0]][band]
    time_ms = traces.bin_ms * np.arange(len(reference))
    noise = np.random.default_rng(1).normal(0, SIGMA * traces.reference.std(), len(reference))
    for axes, clean in ((whole, reference + difference), (subtracted, difference)):
        axes.plot(time_ms, clean + noise, color="0.8", linewidth=0.6, label=f"RT, sigma = {SIGMA}")
        axes.plot(time_ms, clean, color="tab:red", linewidth=1, label="RT")
    whole.plot(time_ms, reference, color="black", linewidth=1, label="R")
    whole.set_title(f"band at {traces.centres_hz[band]:.0f} Hz", fontsize=10)
    subtracted.set_title("RT - R in that band", fontsize=10)


def _draw_difference(axes: Axes, traces: Traces, level_db: float) -> None:
    difference = traces.differences[level_db]
    bands, bins = difference.shape
    reach, extent = np.abs(difference).max() or 1, (0, bins * traces.bin_ms, -0.5, bands - 0.5)
    image = axes.imshow(
        difference, "RdBu_r", aspect="auto", interpolation="nearest", origin="lower", extent=extent
    )
    image.set_clim(-reach, reach)
    axes.figure.colorbar(image, ax=axes)
    ticks = range(0, bands, 5)
    axes.set_yticks(ticks, [f"{traces.centres_hz[tick] / 1000:.1f}" for tick in ticks])
    axes.set_ylabel("band (kHz)")
    axes.set_title(f"RT - R at {level_db:g} dB", fontsize=10)


def differences(tasks: Mapping[Task, Mapping[str, Traces]]) -> pd.DataFrame:
    """The bands in which they differ at all, and the difference's RMS in units of sigma."""
    rows = []
    for task, listeners in tasks.items():
        for listener, traces in listeners.items():
            row: dict[str, object] = {"task": task.title, "listener": listener}
            for level_db, difference in traces.differences.items():
                row[f"bands at {level_db:g} dB"] = int(difference.any(axis=1).sum())
                size = np.sqrt(np.square(difference).mean()) / traces.reference.std()
                row[f"RMS at {level_db:g} dB"] = size
            rows.append(row)
    return pd.DataFrame(rows)
