"""From the hair cell's potential to the synapse's input, at 10 kHz.

In Bruce2018 a fibre's input is `gain * evoked + 3 * spontaneous rate * resting`. Only the two
factors belong to the fibre, so the signals `evoked` and `resting` are computed once a channel.

Each channel has a clock of its own, which starts a warm-up before the sound does. Block b of the
cochlea completes the channel's steps from `origin + b * BLOCK_STEPS + 1` to the next such step.
"""

import math
from typing import Any

import numpy as np

from hearsim.base.jit import inlined, kernel
from hearsim.base.simd.elementary import LOG2_E, exp2, log2
from hearsim.base.simd.lanes import LANES
from hearsim.base.simd.vectors import (
    Floats,
    Record,
    broadcast,
    copysign,
    fma,
    load,
    load_from,
    maximum,
    store,
    sum_lanes,
    where,
)
from hearsim.base.units import FloatArray
from hearsim.periphery.grid import BLOCK, BLOCK_STEPS, STEP
from hearsim.periphery.nerve.places import latency_samples

REACH = 10
"""How many of the slower samples a resampling filter spans on each side."""


def resampling_filter(ratio: int) -> FloatArray:
    """The Kaiser-windowed sinc of MATLAB's `resample`, with unit gain."""
    lags = np.arange(-REACH * ratio, REACH * ratio + 1)
    taps: FloatArray = np.sinc(lags / ratio) * np.kaiser(len(lags), 5.0)
    taps /= taps.sum()
    return taps


AHEAD = REACH * STEP
FILTER = resampling_filter(STEP)
_TAPS = np.pad(FILTER, (-len(FILTER) % LANES, 0)).astype(np.float32)
_TAP_SUMS = np.cumulative_sum(FILTER, include_initial=True)
_HISTORY = len(_TAPS) + LANES
_EVOKED, _RESTING = 0, 1


def channel_type(signals: int, *others: Any) -> np.dtype[Any]:
    """A fibre's input is a weighted sum of its channel's `signals`."""
    return np.dtype(
        [
            *others,
            ("signals", np.float32, (signals, BLOCK_STEPS + 1)),
            ("latency", np.int64),
            ("warm_up", np.int64),
            ("origin", np.int64),
            ("first_row", np.int64),  # The rows of `signals` that this block filled.
            ("last_row", np.int64),
        ]
    )


CHANNEL = channel_type(2, ("compressed", np.float32, _HISTORY + BLOCK))


def clock(cf_hz: float) -> tuple[int, int, int]:
    """The `latency` and `warm_up` of a CHANNEL in samples, and its `origin` in steps."""
    latency, warm_up = latency_samples(cf_hz), math.floor(7500 / (cf_hz / 1000))
    return latency, warm_up, (latency + warm_up - AHEAD - 1) // STEP


def gains(cf_hz: FloatArray, spont_rate_hz: FloatArray) -> FloatArray:
    """Each fibre's factor on `evoked`."""
    cf_khz, log_spont = cf_hz / 1000, np.log10(spont_rate_hz)
    slope = 10**-0.87 * spont_rate_hz**0.19
    log_scale = slope * np.minimum(cf_khz, 8.9655) + 0.1 * log_spont**2 + 0.56 * log_spont - 0.84
    log_gain = np.maximum(2.95 * np.maximum(1, 1.5 - spont_rate_hz / 100), 4.3 - 0.2 * cf_khz)
    return np.asarray(10 ** (0.9 * (log_scale + math.log10(2)) + log_gain))


@inlined
def open_block(channel: Record, block: int, samples: int) -> int:
    """Set the channel's rows. Gives how many of the cochlea's samples arrive within the sound."""
    start = channel.origin + block * BLOCK_STEPS
    channel.first_row = max(1, -start)
    channel.last_row = min(BLOCK_STEPS, (channel.warm_up + samples - 1) // STEP + 1 - start)
    heard: int = samples - channel.latency - block * BLOCK
    return max(0, min(BLOCK, heard))


@inlined
def sound_start(channel: Record, block: int) -> int:
    """In samples from row 0 of the block."""
    start: int = channel.warm_up - STEP * channel.origin - block * BLOCK
    return start


@kernel
def feed(channels: Record, volts: FloatArray, block: int, samples: int, softplus: bool) -> None:
    """Fill each CHANNEL from its row of a block of `volts`, for a sound `samples` long."""
    for lane in range(len(channels)):
        channel = channels[lane]
        start = channel.origin + block * BLOCK_STEPS
        heard = open_block(channel, block, samples)
        if block >= 0:
            _compress(channel.compressed, volts[lane], heard, softplus)
        for row in range(channel.first_row, channel.last_row + 1):
            centre = (start + row) * STEP
            newest = centre + AHEAD - channel.warm_up - channel.latency - block * BLOCK
            evoked = _decimate(channel.compressed, newest) if block >= 0 else 0.0
            channel.signals[_EVOKED, row] = evoked
            # `resting` is 1 from the start of the warm-up to the end of the sound, filtered too.
            begun = min(centre + AHEAD + 1, len(FILTER))
            ended = max(centre + AHEAD + 1 - channel.warm_up - samples, 0)
            channel.signals[_RESTING, row] = _TAP_SUMS[begun] - _TAP_SUMS[ended]


@inlined
def _compress(signal: FloatArray, volts: FloatArray, heard: int, softplus: bool) -> None:
    for n in range(_HISTORY):
        signal[n] = signal[BLOCK + n]
    for n in range(heard):
        signal[_HISTORY + n] = volts[n]
    for n in range(heard, BLOCK):
        signal[_HISTORY + n] = 0.0
    for row in range(_HISTORY // LANES, (_HISTORY + heard + LANES - 1) // LANES):
        x = _softplus(load(signal, row)) if softplus else load(signal, row)
        store(signal, where(x == 0.0, 0.0, copysign(exp2(0.9 * log2(abs(x))), x)), row)


@inlined
def _softplus(volts: Floats) -> Floats:
    """The mapping of 2023, arranged so that it cannot overflow and passes exactly through 0."""
    x = volts * (1165 * LOG2_E)
    return (maximum(x, 0.0) + log2(fma(exp2(-abs(x)), 0.5, 0.5))) * (0.00172 / LOG2_E)


@inlined
def _decimate(signal: FloatArray, newest: int) -> Floats:
    oldest = _HISTORY + newest + 1 - len(_TAPS)
    total = broadcast(0.0)
    for row in range(len(_TAPS) // LANES):
        total = fma(load(_TAPS, row), load_from(signal, oldest + row * LANES), total)
    return sum_lanes(total)
