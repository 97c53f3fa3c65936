"""From the hair cell's potential to Zilany2014's power law at 10 kHz, with a place in each lane.

The diffusion is the same for all fibres of one type, so a channel has a signal for each type. The
channels' clocks are those of `drive`.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hearsim.base.jit import inlined, kernel
from hearsim.base.simd.elementary import exp2, log2_1p
from hearsim.base.simd.lanes import LANES
from hearsim.base.simd.vectors import (
    Floats,
    Record,
    any_lane,
    broadcast,
    fma,
    lanes,
    load,
    maximum,
    store,
    where,
    zeros,
)
from hearsim.base.units import FloatArray
from hearsim.periphery.grid import STEP
from hearsim.periphery.nerve.diffusion import SPONT_RATES_HZ, Stores, stores
from hearsim.periphery.nerve.kernels.drive import AHEAD, FILTER, channel_type, clock, open_block

TYPES = len(SPONT_RATES_HZ)
CHANNEL = channel_type(signals=TYPES)
_STRETCH_STEPS = 40
_STRETCH = _STRETCH_STEPS * STEP
_TAPS = len(FILTER) + STEP - 1
_HISTORY = _TAPS - STEP

_DESIGN = np.dtype([*((name, lanes(TYPES)) for name in Stores._fields), ("taps", lanes(_TAPS))])
STATE = np.dtype(
    [
        # Two stores and the outflow, as departures from rest where float32 would stall otherwise.
        ("immediate", lanes(TYPES)),
        ("local_change", lanes(TYPES)),
        ("outflow_change_hz", lanes((_HISTORY + _STRETCH) * TYPES)),
        ("volts", lanes(_STRETCH)),
        ("heard", lanes()),
        ("decimated_hz", lanes(TYPES)),
    ]
)


def design(cfs_hz: Sequence[float]) -> NDArray[np.void]:
    designs, filled = zeros(1, _DESIGN), [*cfs_hz] + [cfs_hz[-1]] * (LANES - len(cfs_hz))
    constants = np.transpose([[stores(cf_hz, each) for each in range(TYPES)] for cf_hz in filled])
    for name, values in zip(Stores._fields, constants, strict=True):
        designs[name] = values
    for lane, cf_hz in enumerate(filled):
        # Each channel's steps fall on other samples, so its filter is shifted to suit.
        latency, warm_up, _ = clock(cf_hz)
        early = (latency + warm_up - AHEAD - 1) % STEP
        designs["taps"][0, :, lane] = np.pad(FILTER, (STEP - 1 - early, early))
    return designs


@kernel
def feed(
    designs: Record, states: Record, channels: Record, volts: FloatArray, block: int, samples: int
) -> None:
    """Fill each CHANNEL from its row of a block of `volts`, for a sound `samples` long."""
    design, state, last_row = designs[0], states[0], 0
    for lane in range(len(channels)):
        channel = channels[lane]
        state.heard[lane] = open_block(channel, block, samples)
        last_row = max(last_row, channel.last_row)
        if block < 0:
            for each in range(TYPES):
                for row in range(channel.first_row, channel.last_row + 1):
                    channel.signals[each, row] = design.resting_hz[each, lane]
    if block < 0:
        return
    if block == 0:
        for each in range(TYPES):
            store(state.immediate, _resting_immediate(design, each), each)
    for done in range(0, last_row, _STRETCH_STEPS):
        first = done * STEP
        for lane in range(len(channels)):
            heard = max(0, min(_STRETCH, int(state.heard[lane]) - first))
            for n in range(heard):
                state.volts[n, lane] = volts[lane, first + n]
        for n in range(_STRETCH):
            sounding = load(state.heard) > first + n
            for each in range(TYPES):
                at = (_HISTORY + n) * TYPES + each
                change_hz = _diffuse(design, state, each, load(state.volts, n))
                # As in the published model, the last value holds after the sound.
                held_hz = load(state.outflow_change_hz, at - TYPES)
                store(state.outflow_change_hz, where(sounding, change_hz, held_hz), at)
        for step in range(_STRETCH_STEPS):
            _decimate(design, state, step * STEP)
            for lane in range(len(channels)):
                for each in range(TYPES):
                    channels[lane].signals[each, done + step + 1] = state.decimated_hz[each, lane]
        for at in range(_HISTORY * TYPES):
            store(state.outflow_change_hz, load(state.outflow_change_hz, _STRETCH * TYPES + at), at)


@inlined
def _resting_immediate(design: Record, each: int) -> Floats:
    return load(design.resting_hz, each) / load(design.resting_permeability, each)


@inlined
def _diffuse(design: Record, state: Record, each: int, volts: Floats) -> Floats:
    """One sample of one type of fibre. Gives the outflow's departure from rest."""
    x = volts * load(design.steepness, each)
    softplus = maximum(x, 0.0) + log2_1p(exp2(maximum(-abs(x), -40.0)))
    opening = softplus * load(design.resting_permeability, each)
    local, global_ = load(design.local_permeability, each), load(design.global_permeability, each)
    resting_hz, resting = load(design.resting_hz, each), _resting_immediate(design, each)
    immediate, local_change = load(state.immediate, each), load(state.local_change, each)

    inflow_change = local * (local_change + (resting - immediate))
    net_hz = fma(-opening, immediate, resting_hz + inflow_change)
    immediate = fma(net_hz, load(design.immediate_step, each), immediate)
    drained = fma(global_, local_change, inflow_change)
    local_change = fma(-drained, load(design.local_step, each), local_change)
    local_change = where(abs(local_change) < 1e-15, 0.0, local_change)

    overdrawn = immediate < 0.0
    if any_lane(overdrawn):  # The model then jumps to the steady state for this opening.
        resistance = 1.0 / global_ + 1.0 / local + 1.0 / opening
        steady_hz = load(design.global_concentration, each) / resistance
        immediate = where(overdrawn, steady_hz / opening, immediate)
        local_change = where(overdrawn, (resting_hz - steady_hz) / global_, local_change)
    store(state.immediate, immediate, each)
    store(state.local_change, local_change, each)
    return fma(immediate, opening, -resting_hz)


@inlined
def _decimate(design: Record, state: Record, oldest: int) -> None:
    low, medium, high = broadcast(0.0), broadcast(0.0), broadcast(0.0)
    for i in range(_TAPS):
        tap, at = load(design.taps, i), (oldest + i) * TYPES
        low = fma(tap, load(state.outflow_change_hz, at), low)
        medium = fma(tap, load(state.outflow_change_hz, at + 1), medium)
        high = fma(tap, load(state.outflow_change_hz, at + 2), high)
    store(state.decimated_hz, low + load(design.resting_hz, 0), 0)
    store(state.decimated_hz, medium + load(design.resting_hz, 1), 1)
    store(state.decimated_hz, high + load(design.resting_hz, 2), 2)
