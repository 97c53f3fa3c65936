"""Example intervals: waveform, spectrogram and the ears' responses."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hearsim.report.figures.canvas import Grid, Picture, set_ticks
from hearsim.report.figures.sketches import Example, Sketch, activity_of
from hearsim.report.labels import short, value_text

_RANGE_DB = 70


def interval_pictures(examples: Sequence[Example]) -> list[Picture]:
    pictures = []
    for number, example in enumerate(examples, start=1):
        caption = f"An example{f' at {example.title}' * bool(example.title)}: the waveform"
        caption += f" and its spectrogram (5 ms windows, {_RANGE_DB} dB of range)."
        if example.intervals[0].responses:
            caption += (
                " Below them are the neurograms, summed over any fibre types. Brighter is more"
            )
            caption += " active, on a scale of each listener's own."
        name = "stimuli" if number == 1 else f"stimuli-{number}"
        pictures.append(Picture(name, caption, partial(_drawing, example)))
    return pictures


def _drawing(example: Example) -> Figure:
    """A column for each interval."""
    title, intervals = example
    listeners, across = list(intervals[0].responses), len(intervals)
    # The labels hold the variable's value, which is not the reference's.
    names = [(each.name, title * (each.name != "reference")) for each in intervals]
    titles = [", ".join(filter(None, each)) for each in names] + [""] * across
    titles += [short(listener, 50) for listener in listeners for _ in intervals]
    grid = Grid(titles, (min(4.2, 8.6 / across), 1.05), across, x_label="time (ms)", left_in=0.85)
    rows = [grid.axes[start : start + across] for start in range(0, len(titles), across)]
    sounds = [each.sound for each in intervals]
    _draw_envelopes(rows[0], sounds, "pressure (Pa)")
    _draw_spectrograms(rows[1], sounds)
    for row, listener in zip(rows[2:], listeners, strict=True):
        responses = [each.responses[listener] for each in intervals]
        if "envelope" in responses[0]:
            _draw_envelopes(row, responses, "response")
        else:
            _draw_neurograms(row, responses)
    longest_ms = max(float(sound["duration_ms"]) for sound in sounds)
    ticks_ms = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, longest_ms)
    for row in rows:
        for axes in row:
            # Ticks take most of the time of drawing, so only the outer panels have them.
            axes.set_xticks(ticks_ms if row is rows[-1] else [])
            axes.set_xlim(0, longest_ms)
        for axes in row[1:]:
            axes.set_yticks([])
    return grid.figure


def _draw_envelopes(row: Sequence[Axes], sketches: Sequence[Sketch], label: str) -> None:
    top = max(float(np.abs(each["envelope"]).max()) for each in sketches) or 1.0
    signed = any(each["envelope"].min() < 0 for each in sketches)
    for axes, sketch in zip(row, sketches, strict=True):
        low, high = sketch["envelope"]
        time_ms = (np.arange(len(low)) + 0.5) * sketch["duration_ms"] / len(low)
        axes.fill_between(time_ms, low, high, color="#0072b2", linewidth=0.4)
        axes.set_ylim(-1.1 * top if signed else 0, 1.1 * top)
    marks = [-top, 0.0, top] if signed else [0.0, top]
    set_ticks(row[0].yaxis, {float(f"{mark:.2g}"): f"{mark:.2g}" for mark in marks})
    row[0].set_ylabel(label)


def _draw_spectrograms(row: Sequence[Axes], sounds: Sequence[Sketch]) -> None:
    top_db = max(int(sound["spectrogram_db"].max()) for sound in sounds)
    top_db = max(top_db, -50)  # silence stays dark
    for axes, sound in zip(row, sounds, strict=True):
        levels, step_khz = sound["spectrogram_db"], float(sound["step_hz"]) / 1000
        extent = (0, float(sound["duration_ms"]), -step_khz / 2, (len(levels) - 0.5) * step_khz)
        _draw_image(axes, levels, extent, "viridis", top_db - _RANGE_DB, top_db)
        axes.set_ylim(0, extent[3])
    row[0].yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    row[0].set_ylabel("frequency (kHz)")


def _draw_neurograms(row: Sequence[Axes], responses: Sequence[Sketch]) -> None:
    activities = [activity_of(each) for each in responses]
    # An onset is so much stronger than the rest that its peak would leave all else dark.
    low, high = np.percentile(np.concatenate([each.ravel() for each in activities]), [0, 99.7])
    high = high if high > low else max(each.max() for each in activities)
    for axes, response, activity in zip(row, responses, activities, strict=True):
        extent = (0, float(response["duration_ms"]), -0.5, len(activity) - 0.5)
        _draw_image(axes, activity, extent, "magma", low, high if high > low else low + 1)
    cfs_hz = responses[0]["cfs_hz"]
    steps = np.diff(cfs_hz)
    # The features of a front end may not be ordered by frequency.
    tonotopic = (steps >= 0).all() or (steps <= 0).all()
    marks = cfs_hz / 1000 if tonotopic else responses[0]["channels"] + 1
    places = np.linspace(0, len(cfs_hz) - 1, 4).round().astype(int)
    set_ticks(row[0].yaxis, {place: value_text(marks[place], 3) for place in places})
    row[0].set_ylabel("CF (kHz)" if tonotopic else "feature")


def _draw_image(
    axes: Axes,
    values: np.ndarray,
    extent: tuple[float, float, float, float],
    colours: str,
    low: float,
    high: float,
) -> None:
    axes.imshow(
        values,
        colours,
        aspect="auto",
        interpolation="none",
        vmin=low,
        vmax=high,
        origin="lower",
        extent=extent,
    )
