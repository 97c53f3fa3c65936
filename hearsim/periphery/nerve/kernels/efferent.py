"""The olivocochlear reflex, with a place in each lane. It moves once a millisecond."""

import math

import numpy as np

from hearsim.base.jit import inlined
from hearsim.base.simd.elementary import log2
from hearsim.base.simd.vectors import (
    Floats,
    Record,
    broadcast,
    fma,
    lanes,
    load,
    maximum,
    minimum,
    store,
    where,
)
from hearsim.periphery.grid import RATE_HZ
from hearsim.periphery.nerve.reflex import (
    HEALTH_SERIES,
    RATES_PER_MS,
    SLOPE_PER_DB,
    THRESHOLD_DB,
    WINDOW_MS,
)

MILLISECOND = RATE_HZ // 1000
EFFERENT = np.dtype([("energies", lanes(WINDOW_MS)), ("activity", lanes(len(RATES_PER_MS)))])
_SHARES = tuple(-math.expm1(-rate) for rate in RATES_PER_MS)
_DB_PER_DOUBLING = 20 * math.log10(2)
_QUIETEST_OUTPUT, _LEAST_ACTIVITY = 1e-12, 1e-20  # so that neither ends in denormals


@inlined
def add_energy(energy: Floats, ohc_output: Floats) -> Floats:
    rectified = maximum(ohc_output, _QUIETEST_OUTPUT)
    return fma(rectified, rectified, energy)


@inlined
def next_health(design: Record, efferent: Record, energy: Floats, millisecond: int) -> Floats:
    """The outer hair cells' health after a millisecond with this energy. At rest it is exact."""
    store(efferent.energies, energy, millisecond % WINDOW_MS)
    total = broadcast(0.0)
    for row in range(WINDOW_MS):
        total = total + load(efferent.energies, row)
    level_db = log2(total * (1 / (WINDOW_MS * MILLISECOND))) * _DB_PER_DOUBLING
    drive = minimum(maximum(level_db - THRESHOLD_DB, 0.0) * SLOPE_PER_DB, load(design.most_drive))
    activity = drive * load(design.innervation) * (1.0 if millisecond + 1 >= WINDOW_MS else 0.0)
    for pole in range(len(_SHARES)):
        before = load(efferent.activity, pole)
        activity = fma(activity - before, _SHARES[pole], before)
        store(efferent.activity, where(activity < _LEAST_ACTIVITY, 0.0, activity), pole)
    resting = load(design.resting_gain)
    change = _health(resting * (1.0 - activity)) - _health(resting)
    return maximum(load(design.ohc_health) + change, 0.0)


@inlined
def _health(gain: Floats) -> Floats:
    total = broadcast(0.0)
    for coefficient in HEALTH_SERIES:
        total = fma(total, gain, coefficient)
    return total
