"""Zilany2014's spike generator, with a fibre in each lane.

The chance of a spike is the synapse's rate times the fibre's recovery. So draw events at the full
rate, and keep each with the recovery as its probability: no sample in between needs a visit.
"""

import math

import numpy as np

from hearsim.base.jit import inlined
from hearsim.base.simd.elementary import exp2
from hearsim.base.simd.vectors import Record, any_lane, lanes, load, maximum, store, where
from hearsim.periphery.grid import BLOCK, RATE_HZ, STEP
from hearsim.periphery.nerve.diffusion import DEAD_TIME_MS, RECOVERY_MS
from hearsim.periphery.nerve.kernels.draws import STREAM, advance, exponential, uniform
from hearsim.periphery.nerve.kernels.events import emit, integrate, search

TERMINAL = np.dtype(
    [
        ("stream", STREAM),
        ("dead_until", lanes()),  # the last sample of the dead time
        ("need", lanes()),  # the integral of the rate from then to the next event
    ]
)
_DEAD = round(DEAD_TIME_MS * RATE_HZ / 1000)
_FAST, _SLOW = (math.log2(1 - 1000 / (RATE_HZ * tau_ms)) for tau_ms in RECOVERY_MS)


@inlined
def fire(
    terminal: Record,
    scratch: Record,
    sound_start: int,
    samples: int,
    fibres: Record,
    spikes: Record,
    count: int,
) -> int:
    """Add this block's spikes to the `count` in `spikes`, and give the new count."""
    begin, end = max(sound_start, 0), min(sound_start + samples, BLOCK)
    if begin >= end:
        return count
    span, stream = integrate(scratch, begin, end), terminal.stream
    dead_until, need = load(terminal.dead_until), load(terminal.need)
    if sound_start >= 0:  # The last spike came at random before the sound, at its first rate.
        rate_hz = maximum(load(scratch.rates_hz, begin // STEP), 0.1)
        dead_until = (begin - 1) - RATE_HZ * exponential(stream, 0) / rate_hz
        need = RATE_HZ * exponential(stream, 1)
        advance(stream, 2, rate_hz > 0.0)
    while True:
        now, _, left = search(scratch, span, dead_until + 1.0, need)
        due = now < end
        if not any_lane(due):
            break
        since = now - dead_until
        spiked = due & (uniform(stream, 0) > 0.5 * (exp2(since * _FAST) + exp2(since * _SLOW)))
        need = where(spiked, 0.0, need) + where(due, RATE_HZ * exponential(stream, 1), 0.0)
        dead_until = where(spiked, now + _DEAD, dead_until)
        advance(stream, 2, due)
        count = emit(scratch, spiked, now, sound_start, fibres, spikes, count)
    store(terminal.dead_until, dead_until - BLOCK)
    store(terminal.need, left)
    return count
