"""From sound to stabilised auditory images, a few frames at a time."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hearsim.base.jit import inlined, kernel
from hearsim.base.simd.elementary import log2
from hearsim.base.simd.lanes import LANES
from hearsim.base.simd.vectors import Record, fma, load, maximum, store
from hearsim.base.units import FloatArray, IntArray
from hearsim.periphery.gammatone.filterbank import Filterbank, start, step

LONGEST_LAG_S = 0.035
_LOW_PASS_HZ = 1200.0
_PARABOLA_CYCLES, _PARABOLA_RISE, _FALL_S = 1.5, 0.2, 0.020
_FULL_WEIGHT_CYCLES = 10.0
_HALF_LIFE_S = 0.030
_DB_PER_DOUBLING = 20 * math.log10(2)
_LEAK = 1e-12
"""Taken from whatever decays, so that it comes to rest at exactly 0 and never turns denormal."""
_BLOCK_SAMPLES = 2048


def last_lag(rate_hz: float) -> int:
    return int(LONGEST_LAG_S * rate_hz + 1e-9)


def images(
    samples: FloatArray, bank: Filterbank, ends: IntArray, lags: FloatArray
) -> Iterator[NDArray[np.float32]]:
    """The image at each of `ends`, read at `lags`, in blocks of frame x channel x column.

    `lags` is channel x column, in samples, and rises. Beyond the longest lag the image is 0.
    """
    size = last_lag(bank.rate_hz) + 1
    channels = np.zeros(len(lags), _channel(size, lags.shape[1]))
    channels["row"] = np.arange(len(lags))
    channels["by_rank"] = 1 / np.sqrt(1 + np.arange(channels["by_rank"].shape[1]))
    channels["cycle"] = bank.rate_hz / bank.cfs_hz
    channels["reach"] = np.minimum(np.floor(lags[:, -1]) + 1, size - 1)
    inside = lags <= size - 1
    channels["below"] = np.where(inside, lags, size)
    channels["onward"] = np.where(inside, lags - channels["below"], 0.0)
    filters = np.zeros((len(bank.coefficients), 10, LANES), np.float32)
    pole = math.exp(-2 * math.pi * _LOW_PASS_HZ / bank.rate_hz)
    edges, frames = np.concatenate([[0], ends]), max(1, _BLOCK_SAMPLES // int(ends[0]))
    for first in range(0, len(ends), frames):
        part = edges[first : first + frames + 1]
        block = samples[part[0] : part[-1]].astype(np.float32)
        activity = np.empty((len(block), LANES), np.float32)
        scratch, peaks = np.empty((3, len(block))), np.empty(len(block), np.int64)
        read = np.empty((len(part) - 1, *lags.shape), np.float32)
        for vector, coefficients in enumerate(bank.coefficients):
            _transduce(block, coefficients, pole, filters[vector], activity)
            own = channels[vector * LANES : (vector + 1) * LANES]
            _stabilise(activity, own, part, bank.rate_hz, scratch, peaks, read)
        yield read


def _channel(lags: int, columns: int) -> np.dtype[np.void]:
    """The state of one channel. Times are in samples, and strobes are listed newest first."""
    strobes = lags // 2 + 2  # Two local maxima are never neighbours.
    numbers = [(name, np.float64) for name in ("cycle", "before", "now", "peak", "scale")]
    counts = [(name, np.int64) for name in ("row", "reach", "strobes")]
    lists = [("times", np.int64, strobes), ("own", np.float64, strobes)]
    lists += [("by_rank", np.float64, strobes), ("image", np.float64, lags + 2)]
    lists += [("below", np.uint64, columns), ("onward", np.float64, columns)]
    return np.dtype([*numbers, *counts, *lists])


@kernel
def _transduce(
    samples: NDArray[np.float32],
    coefficients: NDArray[np.float32],
    pole: float,
    kept: NDArray[np.float32],
    activity: NDArray[np.float32],
) -> None:
    """The neural activity pattern of a vector of channels, going on from the state `kept`."""
    filters, _ = start(coefficients)
    state = (
        (load(kept, 0), load(kept, 1)),
        (load(kept, 2), load(kept, 3)),
        (load(kept, 4), load(kept, 5)),
        (load(kept, 6), load(kept, 7)),
    )
    first, second = load(kept, 8), load(kept, 9)
    for index in range(len(samples)):
        state, motion, _ = step(filters, state, samples[index])
        level_db = log2(maximum(motion, 1.0)) * _DB_PER_DOUBLING
        first = maximum(fma(first, pole, fma(level_db, 1 - pole, -_LEAK)), 0.0)
        second = maximum(fma(second, pole, fma(first, 1 - pole, -_LEAK)), 0.0)
        store(activity, second, index)
    for section in range(4):
        store(kept, state[section][0], 2 * section)
        store(kept, state[section][1], 2 * section + 1)
    store(kept, first, 8)
    store(kept, second, 9)


@inlined
def _threshold(channel: Record, time: int, rate_hz: float) -> float:
    """The strobe threshold, which after a strobe follows a parabola and then falls linearly."""
    if channel["strobes"] == 0:
        return 0.0
    since = time - channel["times"][0]
    width = _PARABOLA_CYCLES * channel["cycle"]
    if since <= width:
        return float(channel["peak"] * (1 + _PARABOLA_RISE * (1 - (2 * since / width - 1) ** 2)))
    return float(channel["peak"] * (1 - (since - width) / (_FALL_S * rate_hz)))


@inlined
def _strobe(channel: Record, time: int) -> None:
    """Add a strobe in front of those that are not too old, and share out the weight again."""
    times, own, longest = channel["times"], channel["own"], len(channel["image"]) - 3
    count = channel["strobes"]
    while count and time - times[np.uintp(count - 1)] > longest:
        count -= 1
    cycles = (time - times[0]) / channel["cycle"] if count else _FULL_WEIGHT_CYCLES
    total, weight = 0.0, min(1.0, cycles / _FULL_WEIGHT_CYCLES)
    for rank in range(np.uintp(count + 1)):
        times[rank], time = time, times[rank]
        own[rank], weight = weight, own[rank]
        total += own[rank] * channel["by_rank"][rank]
    channel["strobes"], channel["scale"] = count + 1, 1 / total


@inlined
def _integrate(channel: Record, scaled: FloatArray, origin: int, begin: int, end: int) -> None:
    """Add the activity between two times at its lags from each strobe. It starts at `origin`."""
    image, reach, at = channel["image"], channel["reach"], begin - origin
    for rank in range(np.uintp(channel["strobes"])):
        lag = begin - channel["times"][rank]
        if lag > reach:
            break
        weight = channel["own"][rank] * channel["by_rank"][rank] * channel["scale"]
        for n in range(min(end - begin, reach + 1 - lag)):
            image[np.uintp(lag + n)] += weight * scaled[np.uintp(at + n)]


@inlined
def _fill_left(left: FloatArray, edges: IntArray, decay: float) -> None:
    """Compute how much of each sample's contribution remains when its frame ends."""
    for frame in range(len(edges) - 1):
        share = decay ** (edges[frame + 1] - edges[frame])
        for time in range(edges[frame], edges[frame + 1]):
            left[time - edges[0]] = share = share * (1 / decay)


@kernel
def _stabilise(
    activity: NDArray[np.float32],
    channels: NDArray[np.void],
    edges: IntArray,
    rate_hz: float,
    scratch: FloatArray,
    peaks: IntArray,
    read: NDArray[np.float32],
) -> None:
    """Strobed temporal integration. It runs a sample late, since a peak is known only then.

    Weights change only at strobes, so the stretches between them are added whole.
    """
    decay, origin = 0.5 ** (1 / (_HALF_LIFE_S * rate_hz)), edges[0]
    left, scaled, heights = scratch[0], scratch[1], scratch[2]
    _fill_left(left, edges, decay)
    for lane in range(len(channels)):
        channel = channels[lane]
        image, before, now = channel["image"], channel["before"], channel["now"]
        for frame in range(len(edges) - 1):
            begin, end, found = edges[frame], edges[frame + 1], 0
            kept = decay ** (end - begin)
            for lag in range(np.uintp(channel["reach"] + 1)):
                faded = image[lag] * kept - _LEAK
                image[lag] = faded if faded > 0 else 0.0
            for at in range(np.uintp(begin - origin), np.uintp(end - origin)):
                after = np.float64(activity[at, lane])
                scaled[at], heights[np.uintp(found)] = now * left[at], now
                peaks[np.uintp(found)] = at
                found += (before < now) & (now > after)  # no branch, which would be mispredicted
                before, now = now, after
            for index in range(found):
                time, height = origin + peaks[index], heights[index]
                if height >= _threshold(channel, time, rate_hz):
                    _integrate(channel, scaled, origin, begin, time)
                    _strobe(channel, time)
                    channel["peak"], begin = height, time
            _integrate(channel, scaled, origin, begin, end)
            cells = read[frame, channel["row"]]
            for column in range(len(cells)):
                below, share = channel["below"][column], channel["onward"][column]
                step_up = image[below + np.uint64(1)] - image[below]
                cells[column] = image[below] + share * step_up
        channel["before"], channel["now"] = before, now


@kernel
def average(
    cells: NDArray[np.float32], first: int, recent: NDArray[np.float32], total: FloatArray
) -> None:
    """Replace each frame from `first` on by a running mean over as many frames as `recent`
    holds."""
    for frame in range(len(cells)):
        image, oldest = cells[frame], recent[(first + frame) % len(recent)]
        share = 1 / min(first + frame + 1, len(recent))
        for cell in range(len(total)):
            total[cell] = total[cell] + image[cell] - oldest[cell]
            oldest[cell] = image[cell]
            image[cell] = total[cell] * share
