"""Reduces sounds and responses to the resolution of a figure, for storage in the database."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hearsim.periphery.neurogram import Neurogram
from hearsim.stimuli.sound import REFERENCE_PA, Sound, samples_in

Sketch = Mapping[str, NDArray[Any]]

_WINDOW_MS = 5.0
_HIGHEST_HZ = 20_000
_COLUMNS = 400
_ROWS = 128


class IntervalSketch(NamedTuple):
    """One interval's sound and the responses to it, at the resolution of a figure."""

    name: str
    sound: Sketch
    responses: Mapping[str, Sketch]
    """The responses, keyed by the listener's name."""


class Example(NamedTuple):
    """The intervals of one example trial, with a title."""

    title: str
    intervals: Sequence[IntervalSketch]


def sketch_interval(name: str, sound: Sound, responses: Mapping[str, Neurogram]) -> IntervalSketch:
    return IntervalSketch(
        name, _sound(sound), {who: _response(each) for who, each in responses.items()}
    )


def _sound(sound: Sound) -> Sketch:
    width = max(4, samples_in(_WINDOW_MS, sound.rate_hz))
    window = np.hanning(width)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(sound.pascals, width // 2), width)
    frames = frames[np.linspace(0, len(frames) - 1, _COLUMNS).round().astype(int)]
    step_hz = sound.rate_hz / width
    spectra = np.abs(np.fft.rfft(frames * window)).T[: int(_HIGHEST_HZ / step_hz) + 1]
    rms_pa = spectra * np.sqrt(2) / window.sum()
    return {
        "duration_ms": np.array(sound.duration_ms),
        "envelope": _envelope(sound.pascals),
        "step_hz": np.array(step_hz),
        "spectrogram_db": (20 * np.log10(rms_pa / REFERENCE_PA + 1e-9)).round().astype(np.int16),
    }


def _response(response: Neurogram) -> Sketch:
    counts = response.counts.sum(axis=0, dtype=float)
    span = {"duration_ms": np.array(counts.shape[1] * response.bin_ms)}
    if len(counts) == 1:
        return span | {"envelope": _envelope(counts[0])}
    activity = _means(_means(counts, _ROWS).T, _COLUMNS).T
    low, high = activity.min(), activity.max()
    return span | {
        "channels": (channels := _starts(len(counts), _ROWS)),
        "cfs_hz": np.asarray(response.cfs_hz)[channels],
        "range": np.array([low, high]),
        "activity": (255 * (activity - low) / (high - low or 1)).round().astype(np.uint8),
    }


def activity_of(sketch: Sketch) -> NDArray[Any]:
    """Return the response as (channels, time), in the periphery's units."""
    low, high = sketch["range"]
    return np.asarray(low + sketch["activity"] / 255 * (high - low))


def _starts(length: int, most: int) -> NDArray[Any]:
    return np.linspace(0, length, min(length, most), endpoint=False).astype(int)


def _means(rows: NDArray[Any], most: int) -> NDArray[Any]:
    starts = _starts(len(rows), most)
    return np.asarray(np.add.reduceat(rows, starts) / np.diff(starts, append=len(rows))[:, None])


def _envelope(samples: NDArray[Any]) -> NDArray[Any]:
    """The least and the greatest sample in each column, so that no peak is lost."""
    starts = _starts(len(samples), _COLUMNS)
    edges = [each.reduceat(samples, starts) for each in (np.minimum, np.maximum)]
    return np.array(edges, dtype=np.float32)


def packed(examples: Sequence[Example]) -> pd.DataFrame:
    """Return a table with a row for each sound, whose listener is empty, and for each response."""
    rows = []
    for number, (title, intervals) in enumerate(examples):
        for place, (name, sound, responses) in enumerate(intervals):
            for listener, sketch in [(None, sound), *responses.items()]:
                np.savez_compressed(file := io.BytesIO(), allow_pickle=False, **sketch)
                arrays = base64.b64encode(file.getvalue()).decode()
                rows.append((str(number), title, str(place), name, listener, arrays))
    columns = ["example", "title", "interval", "name", "listener", "npz_base64"]
    return pd.DataFrame(rows, columns=columns, dtype="string")


def unpacked(table: pd.DataFrame) -> list[Example]:
    examples = []
    for (_, title), example_rows in table.groupby(["example", "title"], sort=False):
        intervals = []
        for (_, name), rows in example_rows.groupby(["interval", "name"], sort=False):
            sound, *heard = (
                dict(np.load(io.BytesIO(base64.b64decode(text)))) for text in rows["npz_base64"]
            )
            responses = dict(zip(rows["listener"].iloc[1:], heard, strict=True))
            intervals.append(IntervalSketch(str(name), sound, responses))
        examples.append(Example(str(title), intervals))
    return examples
