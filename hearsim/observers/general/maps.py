"""The fixed representation that the general observer reads: maps of place against time or rate.

Nothing here is learned. Every cell is scaled so that Poisson spikes give it an SD of about 1,
whatever the level, the duration and the number of fibres.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hearsim.base.units import FloatArray, IntArray

Cells = NDArray[np.float32]

BIN_MS = 0.1
MAPS = (
    *("2 ms", "8 ms", "32 ms", "128 ms", "whole"),
    *("32 ms, high threshold", "whole, high threshold"),
    *("32 ms, profile", "whole, profile", "whole, high threshold, profile"),
    *("synchrony", "slow modulation"),
)
POOLS = ("semitone", "octave", "whole ear")

_STEP_BINS = 20
_SYNCHRONY_BINS = 1280
_SLOW_STEPS, _SLOW_LINES = 256, 12
_FILTER_SPACING = 0.06
"""Between the synchrony filters, as a share of their frequency, if that is more than one line."""


class Rows(NamedTuple):
    """The places of a map: semitones that have a channel, then octaves, then the whole ear."""

    members: Cells
    """Row x channel: 1 where the row sums the channel."""
    pool: IntArray
    """An index into POOLS."""
    octaves: FloatArray
    """The mean place of the row's channels, in octaves above 1 kHz."""


@lru_cache(maxsize=16)
def rows_of(cfs_hz: tuple[float, ...]) -> Rows:
    octaves = np.log2(np.array(cfs_hz) / 1000)
    semitones = np.round(12 * octaves)
    groups: list[NDArray[np.bool_]] = []
    pools: list[int] = []
    for pool, labels in enumerate((semitones, (semitones + 6) // 12, 0 * semitones)):
        members = np.unique(labels)[:, None] == labels
        if not groups or len(members) < len(groups[-1]):
            groups.append(members)
            pools += [pool if len(members) > 1 or not pool else len(POOLS) - 1] * len(members)
    stacked = np.concatenate(groups).astype(np.float32)
    return Rows(stacked, np.array(pools), stacked @ octaves / stacked.sum(axis=1))


def maps_of(counts: NDArray[Any], rows: Rows) -> list[Cells]:
    """Convert a response, fibre type x channel x bin, to a row x column array for each of MAPS."""
    # The last type has the lowest thresholds. An ear with one type leaves the other maps empty.
    insensitive = counts[:-1].sum(axis=0, dtype=np.float32)
    fine = rows.members @ (insensitive + counts[-1].astype(np.float32))
    steps = _sums(fine, _STEP_BINS)
    high = rows.members @ _sums(insensitive, _STEP_BINS)
    rates = [_levelled(steps), *(_windows(steps, width) for width in (4, 16, 64, None))]
    rates += [_windows(high, width) for width in (16, None)]
    profiles = [_profile(rates[index], rows) for index in (2, 4, 6)]
    synchrony = _spectrum(fine, _SYNCHRONY_BINS, _synchrony_filters())
    slow = _spectrum(steps, _SLOW_STEPS, np.eye(_SLOW_STEPS // 2 + 1, _SLOW_LINES, -1, np.float32))
    return [*rates, *profiles, synchrony, slow]


def joined(maps: Sequence[Cells], widths: Sequence[int]) -> Cells:
    """The maps side by side, each cut to its width, or continued with NaN."""
    cells = np.full((len(maps[0]), sum(widths)), np.nan, np.float32)
    start = 0
    for each, width in zip(maps, widths, strict=True):
        cells[:, start : start + min(width, each.shape[1])] = each[:, :width]
        start += width
    return cells


def stacked(responses: Sequence[Sequence[Cells]]) -> tuple[Cells, list[int]]:
    """Response x row x column, as wide as the longest needs, and each map's width."""
    widths = [max(each.shape[1] for each in same) for same in zip(*responses, strict=True)]
    cells = np.stack([joined(maps, widths) for maps in responses])
    if (missing := np.isnan(cells)).any():  # What was not heard is taken to be as usual.
        cells = np.where(missing, np.nanmean(cells, axis=0), cells)
    return cells, widths


def _framed(activity: Cells, width: int) -> Cells:
    """Row x frame x bin, with zeros to fill the last frame."""
    frames = np.zeros((len(activity), -(-activity.shape[1] // width), width), np.float32)
    frames.reshape(len(activity), -1)[:, : activity.shape[1]] = activity
    return frames


def _sums(activity: Cells, width: int) -> Cells:
    return np.asarray(np.einsum("rfb->rf", _framed(activity, width)))


def _levelled(counts: Cells) -> Cells:
    """Apply Anscombe's transform, which gives a Poisson count a variance of about 1."""
    return np.asarray(2 * np.sqrt(counts + np.float32(0.375)))


def _windows(steps: Cells, width: int | None) -> Cells:
    """Counts in windows that overlap by half, or in all of the interval."""
    if width is None or steps.shape[1] <= width // 2:
        return _levelled(steps.sum(axis=1, keepdims=True))
    halves = _sums(steps, width // 2)
    return _levelled(halves[:, :-1] + halves[:, 1:])


def _profile(cells: Cells, rows: Rows) -> Cells:
    """Each place's activity relative to the others, which a roved level changes little."""
    same = (rows.pool[:, None] == rows.pool).astype(np.float32)
    return np.asarray(cells - same @ cells / same.sum(axis=1, keepdims=True))


def _spectrum(activity: Cells, frame_bins: int, filters: Cells) -> Cells:
    """The amplitude of the firing's fluctuations in each filter, whatever their phase."""
    from scipy.fft import rfft

    spikes = activity.sum(axis=1, keepdims=True)
    frames = _framed(activity - spikes / activity.shape[1], frame_bins)
    parts = rfft(frames, overwrite_x=True).view(np.float32)
    squares = np.einsum("rfl,rfl->rl", parts, parts)
    # For Poisson spikes, each line's power summed over the frames is the number of spikes.
    power = (squares[:, ::2] + squares[:, 1::2]) @ filters / (spikes + 1)
    return np.asarray(2 * np.sqrt(power * max(activity.shape[1] / frame_bins, 1)), np.float32)


@lru_cache(maxsize=1)
def _synchrony_filters() -> Cells:
    """Line x filter: triangles from 8 Hz to 5 kHz."""
    lines, centres = np.arange(_SYNCHRONY_BINS // 2 + 1), [0.0]
    while centres[-1] < lines[-1]:
        centres.append(centres[-1] + max(1, math.floor(_FILTER_SPACING * centres[-1])))
    peaks = np.eye(len(centres))[1:-1]
    return np.array([np.interp(lines, centres, peak) for peak in peaks], np.float32).T
