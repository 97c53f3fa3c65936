"""Random events at the synapse's rate, with a fibre in each lane.

An event is due when the integral of the rate has grown by a random amount. So instead of visiting
every sample, each lane goes straight to its next event by searching that integral. Times are in
samples from row 0 of the block, and integrals in hertz times samples.
"""

import numpy as np

from hearsim.base.jit import inlined
from hearsim.base.simd.lanes import LANES
from hearsim.base.simd.vectors import (
    Floats,
    Mask,
    Record,
    broadcast,
    floor,
    fma,
    gather,
    lanes,
    load,
    maximum,
    minimum,
    store,
    to_words,
    where,
)
from hearsim.periphery.grid import BLOCK_STEPS, STEP

NEVER = 1e30
_SEARCH_LEVELS = 4
_STRIDE = 1 << _SEARCH_LEVELS

SCRATCH = np.dtype(
    [
        ("rates_hz", lanes(BLOCK_STEPS + 1)),
        ("integrals", lanes(BLOCK_STEPS + 1)),
        ("spiked_at", lanes()),
    ]
)
SPIKE = np.dtype([("fibre", np.int64), ("sample", np.int64)])
Span = tuple[int, int, int, Floats]
"""The sound's first and last-plus-one sample in the block, its last row, and its integral."""


@inlined
def emit(
    scratch: Record,
    spiked: Mask,
    now: Floats,
    sound_start: int,
    fibres: Record,
    spikes: Record,
    count: int,
) -> int:
    """Add SPIKEs to the `count` in `spikes`, and give the new count."""
    store(scratch.spiked_at, where(spiked, now, -1.0))
    for lane in range(LANES):
        spikes[count]["fibre"] = fibres[lane]
        spikes[count]["sample"] = np.int64(scratch.spiked_at[lane]) - sound_start
        count += (scratch.spiked_at[lane] >= 0) & (fibres[lane] >= 0)
    return count


@inlined
def integrate(scratch: Record, begin: int, end: int) -> Span:
    """The sum of the rate over all samples before each row; the rate is straight between rows."""
    first_row, last_row = begin // STEP, (end + STEP - 1) // STEP
    total = broadcast(0.0)
    store(scratch.integrals, total, first_row)
    for row in range(first_row, last_row):
        before, after = load(scratch.rates_hz, row), load(scratch.rates_hz, row + 1)
        total = total + fma(before, (STEP + 1) / 2, after * ((STEP - 1) / 2))
        store(scratch.integrals, total, row + 1)
    return begin, end, last_row, _integral_at(scratch, broadcast(end), last_row)


@inlined
def _step_at(scratch: Record, row: Floats) -> tuple[Floats, Floats, Floats]:
    """The integral and the rate at the start of a step, and the rate's change in a sample."""
    rows = to_words(row)
    rate_hz = gather(scratch.rates_hz, rows)
    slope = (gather(scratch.rates_hz, rows + 1) - rate_hz) * (1 / STEP)
    return gather(scratch.integrals, rows), rate_hz, slope


@inlined
def _integral_within(step: tuple[Floats, Floats, Floats], samples: Floats) -> Floats:
    integral, rate_hz, slope = step
    return fma(samples, fma(slope, fma(samples, 0.5, -0.5), rate_hz), integral)


@inlined
def _integral_at(scratch: Record, time: Floats, last_row: int) -> Floats:
    row = minimum(floor((time + 0.5) * (1 / STEP)), last_row - 1)
    return _integral_within(_step_at(scratch, row), fma(row, -STEP, time))


@inlined
def search(scratch: Record, span: Span, since: Floats, need: Floats) -> Floats:
    """When the integral has grown by `need`, the rate then, and what is left after the block."""
    begin, end, last_row, final_integral = span
    start = minimum(maximum(since, begin), end)
    target = _integral_at(scratch, start, last_row) + need
    # Rows that all lanes share are read whole, which is far quicker than a row for each lane.
    row = broadcast(begin // STEP)
    for shared in range(begin // STEP + _STRIDE, last_row, _STRIDE):
        row = row + where(load(scratch.integrals, shared) <= target, _STRIDE, 0.0)
    for level in range(_SEARCH_LEVELS - 1, -1, -1):
        probe = minimum(row + (1 << level), last_row - 1)
        row = where(gather(scratch.integrals, to_words(probe)) <= target, probe, row)
    step = _step_at(scratch, row)
    within = broadcast(0.0)
    for sample in range(1, STEP):
        within = where(_integral_within(step, broadcast(sample)) <= target, sample, within)
    time = where(target < final_integral, maximum(fma(row, STEP, within), start), NEVER)
    return time, fma(step[2], within, step[1]), maximum(target - final_integral, 0.0)
