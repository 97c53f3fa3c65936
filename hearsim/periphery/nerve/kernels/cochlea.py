"""From the stapes to the inner hair cell's potential, with a place in each lane."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hearsim.base.jit import inlined, kernel
from hearsim.base.simd.elementary import LOG2_E, exp2, log2, log2_1p
from hearsim.base.simd.lanes import LANES
from hearsim.base.simd.vectors import (
    Floats,
    Record,
    broadcast,
    copied,
    copysign,
    fma,
    lanes,
    load,
    maximum,
    minimum,
    scatter,
    spare,
    sqrt,
    store,
    to_words,
    where,
    zeros,
)
from hearsim.base.units import FloatArray
from hearsim.periphery.grid import BLOCK, RATE_HZ
from hearsim.periphery.nerve.kernels.efferent import EFFERENT, MILLISECOND, add_energy, next_health
from hearsim.periphery.nerve.kernels.middle_ear import MIDDLE_EAR, NEGLIGIBLE, STAPES, transmit
from hearsim.periphery.nerve.places import (
    OHC_ASYMMETRY,
    ZERO_TERMS,
    Coefficients,
    Place,
    coefficients,
    latency_samples,
)
from hearsim.periphery.nerve.reflex import Reflex, reflex

# Samples that one stage takes before the next. They fit the L1 cache, and are the reflex's step.
_STRETCH = MILLISECOND
_GAIN_SLOTS = 256  # A power of two above the control filter's longest group delay, 152 samples.
_CONTROL_ORDER, _OHC_ORDER, _CHIRP_SECTIONS, _IHC_ORDER = 3, 2, 5, 7
_OHC_TAN, _IHC_TAN = (math.pi * cutoff_hz / RATE_HZ for cutoff_hz in (600, 3000))
_OHC_REST = 1 / (1 + OHC_ASYMMETRY)
_OHC_OFFSET = 12 * math.log(OHC_ASYMMETRY / (1 + math.e))  # puts the Boltzmann curve through 0
_IHC_STRENGTH = 2000.0
_ASYMMETRY_POWER = 4 / math.log(10)  # exp(dB SPL / 5) as a power of pressure
_LOG2_REFERENCE_PA = math.log2(20e-6)

_ROWS = {"pole_frequencies2": (3,), "zero_series": (ZERO_TERMS,)}
DESIGN = np.dtype(
    [(name, lanes(*_ROWS.get(name, ()))) for name in Coefficients._fields]
    + [(name, lanes()) for name in ("ohc_health", "ihc_health", *Reflex._fields)]
)
STATE = np.dtype(
    [
        ("control", lanes(2 * _CONTROL_ORDER + 1)),  # last input; real and imaginary outputs
        ("ohc", lanes(_OHC_ORDER)),
        ("c1", lanes(2 * _CHIRP_SECTIONS)),  # each section's output and its last change
        ("c2", lanes(2 * _CHIRP_SECTIONS)),
        ("ihc", lanes(_IHC_ORDER)),
        ("efferent", EFFERENT),
        ("ohc_health", lanes(2)),  # under the reflex, at the start and the end of the stretch
        ("control_tau", lanes()),
        ("control_gain", lanes()),
        ("gains_due", lanes(_GAIN_SLOTS)),
        ("c1_out", lanes(_STRETCH)),  # These three pass a stretch from stage to stage.
        ("c2_out", lanes(_STRETCH)),
        ("ihc_out", lanes(_STRETCH)),
    ]
)


def hair_cell_volts(pascals: FloatArray, places: Sequence[Place]) -> FloatArray:
    """The potential at any number of places, place x sample."""
    volts = np.zeros((len(places), len(pascals)), np.float32)
    for first in range(0, len(places), LANES):
        some = places[first : first + LANES]
        rows = [volts[first + i, latency_samples(place.cf_hz) :] for i, place in enumerate(some)]
        for block, by_place in enumerate(potentials(pascals, some)):
            for row, potential in zip(rows, by_place, strict=True):
                part = row[block * BLOCK : (block + 1) * BLOCK]
                part[:] = potential[: len(part)]
    return volts


def potentials(pascals: FloatArray, places: Sequence[Place]) -> Iterator[NDArray[np.float32]]:
    """Blocks of volts for up to LANES places, place x sample, before the latency.

    Each overwrites the one before, and the last is valid only as far as the sound goes.
    """
    design, state = _design(tuple(places)), zeros(1, STATE)
    ear, stapes = np.zeros(1, MIDDLE_EAR), np.empty(BLOCK, STAPES)
    volts = np.empty((len(places), BLOCK), np.float32)
    for start in range(0, len(pascals), BLOCK):
        block = pascals[start : start + BLOCK]
        transmit(ear, block, stapes)
        _transduce(design, state, stapes[: len(block)], start, volts)
        yield volts


@lru_cache(maxsize=1024)
def _design(places: tuple[Place, ...]) -> NDArray[np.void]:
    design = zeros(1, DESIGN)
    filled = places + places[-1:] * (LANES - len(places))
    rows = [
        (*coefficients(cf_hz, tuning), ohc, ihc, *reflex(cf_hz, ohc, moc_gain_db))
        for cf_hz, tuning, ohc, ihc, moc_gain_db in filled
    ]
    for name, values in zip(DESIGN.names or (), zip(*rows, strict=True), strict=True):
        design[name] = np.transpose(values)
    return design


@kernel
def _transduce(
    designs: Record, states: Record, stapes: Record, start: int, volts: FloatArray
) -> None:
    design, state = designs[0], states[0]
    if start == 0:
        health = load(design.ohc_health)
        store(state.ohc_health, health, 0)
        store(state.ohc_health, health, 1)
        resting_gain, _ = _retune(design, state, _impair(design, health, broadcast(1.0)))
        store(state.control_gain, resting_gain)
    for first in range(0, len(stapes), _STRETCH):
        count = min(_STRETCH, len(stapes) - first)
        _filter(design, state, stapes[first : first + count], start + first)
        for n in range(count):
            current = _c1_transduction(design, load(state.c1_out, n))
            store(state.ihc_out, current - load(state.c2_out, n), n)
        membrane = copied(state.ihc, spare(), _IHC_ORDER)
        for n in range(count):
            current = load(state.ihc_out, n)
            store(state.ihc_out, _low_pass(membrane, _IHC_ORDER, _IHC_TAN, current), n)
        copied(membrane, state.ihc, _IHC_ORDER)
        for lane in range(len(volts)):
            row = volts[lane, first:]
            for n in range(count):
                row[n] = state.ihc_out[n, lane]
        _flush(state.control, 2 * _CONTROL_ORDER + 1)
        _flush(state.ohc, _OHC_ORDER)
        _flush(state.c1, 2 * _CHIRP_SECTIONS)
        _flush(state.c2, 2 * _CHIRP_SECTIONS)
        _flush(state.ihc, _IHC_ORDER)


@inlined
def _filter(design: Record, state: Record, stapes: Record, start: int) -> None:
    """Fill `c1_out` and `c2_out` for a stretch, and let the reflex answer to it.

    Each step of the control path waits for the one before, around its feedback loop. The two signal
    paths are woven between those steps to fill the waits, with C1 a sample behind.
    """
    before, after = load(state.ohc_health, 0), load(state.ohc_health, 1)
    slope, energy = (after - before) * (1 / _STRETCH), broadcast(0.0)
    tau = load(design.tau_min)
    c2_tuning = _chirp_tuning(design, tau)
    for n in range(len(stapes)):
        control = _control_filter(design, state, stapes[n])
        c2 = _chirp(design, c2_tuning, state.c2, stapes[n])
        c1_tuning = _chirp_tuning(design, tau)
        output = _outer_hair_cell(state, control)
        energy = add_energy(energy, output)
        if n > 0:
            store(state.c1_out, _chirp(design, c1_tuning, state.c1, stapes[n - 1]), n - 1)
        tau = _impair(design, fma(slope, n, before), _healthy_tau(design, output))
        store(state.c2_out, _c2_transduction(design, c2), n)
        _delay_gain(design, state, tau, start + n)
    last = len(stapes) - 1
    store(state.c1_out, _chirp(design, _chirp_tuning(design, tau), state.c1, stapes[last]), last)
    store(state.ohc_health, after, 0)
    store(state.ohc_health, next_health(design, state.efferent, energy, start // _STRETCH), 1)


@inlined
def _flush(memory: Record, rows: int) -> None:
    for row in range(rows):
        x = load(memory, row)
        store(memory, where(abs(x) < NEGLIGIBLE, 0.0, x), row)


@inlined
def _low_pass(memory: Record, order: int, tangent: float, x: Floats) -> Floats:
    """Equal bilinear one-pole filters in series, each run without its gain, which comes first."""
    x = x * (tangent / (1 + tangent)) ** order
    for stage in range(order):
        y = x + load(memory, stage)
        store(memory, fma(y, (1 - tangent) / (1 + tangent), x), stage)
        x = y
    return x


@inlined
def _control_filter(design: Record, state: Record, stapes: Record) -> Floats:
    """A third-order gammatone. Rotating its memory stands for shifting the sound down and up."""
    tau, cos, sin = load(state.control_tau), load(design.control_cos), load(design.control_sin)
    share = 1.0 / (tau + 1.0)
    feed, keep = share * load(state.control_gain), fma(share, -2.0, 1.0)
    real, imaginary = broadcast(stapes.now), broadcast(0.0)
    last_real, last_imaginary = load(state.control, 0) * cos, load(state.control, 0) * sin
    store(state.control, real, 0)
    for stage in range(_CONTROL_ORDER):
        a, b = load(state.control, 2 * stage + 1), load(state.control, 2 * stage + 2)
        own_real, own_imaginary = fma(a, cos, -(b * sin)), fma(a, sin, b * cos)
        real = fma(feed, real, fma(feed, last_real, keep * own_real))
        imaginary = fma(feed, imaginary, fma(feed, last_imaginary, keep * own_imaginary))
        store(state.control, real, 2 * stage + 1)
        store(state.control, imaginary, 2 * stage + 2)
        last_real, last_imaginary = own_real, own_imaginary
    return real * (tau * tau * (tau * load(design.control_scale)))


@inlined
def _outer_hair_cell(state: Record, x: Floats) -> Floats:
    """A Boltzmann curve and a low-pass filter."""
    shallow = exp2(fma(x, -LOG2_E / 12, _OHC_OFFSET * LOG2_E / 12))
    steep = exp2(fma(x, -LOG2_E / 5, LOG2_E))
    opened = (1 / (1 - _OHC_REST)) / fma(shallow, steep, shallow + 1.0)
    return _low_pass(state.ohc, _OHC_ORDER, _OHC_TAN, opened - _OHC_REST / (1 - _OHC_REST))


@inlined
def _healthy_tau(design: Record, output: Floats) -> Floats:
    """The signal path's time constant, which falls as the outer hair cell's output grows."""
    floor = load(design.tau_floor)
    tau = fma(1.0 - floor, exp2(abs(output) * load(design.tau_decay)), floor)
    return minimum(maximum(tau, load(design.tau_min)), 1.0)


@inlined
def _impair(design: Record, health: Floats, tau: Floats) -> Floats:
    return fma(health, tau - load(design.tau_min), load(design.tau_min))


@inlined
def _retune(design: Record, state: Record, tau: Floats) -> tuple[Floats, Floats]:
    """Make the control filter follow `tau`; give a stage's make-up gain and group delay at CF."""
    control_tau = fma(tau, load(design.control_tau_slope), load(design.control_tau_offset))
    store(state.control_tau, control_tau)
    tan2 = load(design.detuning_tan2)
    power = fma(control_tau * tan2, control_tau, 1.0)
    return sqrt(power), control_tau * fma(tan2, 0.5, 0.5) / power


@inlined
def _delay_gain(design: Record, state: Record, tau: Floats, sample: int) -> None:
    """A new gain applies after the group delay; a sample with none due keeps the last one."""
    gain, delay = _retune(design, state, tau)
    scatter(state.gains_due, gain, (to_words(delay) + sample) & (_GAIN_SLOTS - 1))
    slot = sample & (_GAIN_SLOTS - 1)
    due = load(state.gains_due, slot)
    store(state.control_gain, where(due > 0.0, due, load(state.control_gain)))
    store(state.gains_due, broadcast(0.0), slot)


@inlined
def _pole_pair(design: Record, sharpest: Floats, pair: int) -> tuple[Floats, Floats, Floats]:
    damping = fma(load(design.damping_spread), 0.5 * pair, sharpest)
    radius2 = fma(damping, damping, load(design.pole_frequencies2, pair))
    return -4.0 * radius2, -4.0 * damping, 1.0 / (fma(damping, 2.0, 1.0) + radius2)


@inlined
def _chirp_tuning(design: Record, tau: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The zero and the three pole pairs of a chirp filter."""
    u = (tau - load(design.tau_middle)) / (tau + load(design.tau_middle))
    zero = load(design.zero_series, ZERO_TERMS - 1)
    for power in range(ZERO_TERMS - 2, -1, -1):
        zero = fma(zero, u, load(design.zero_series, power))
    damping = load(design.damping) / tau
    sharp, middle = _pole_pair(design, damping, 0), _pole_pair(design, damping, 1)
    return zero, sharp, middle, _pole_pair(design, damping, 2)


@inlined
def _chirp(design: Record, tuning: Floats, memory: Record, stapes: Record) -> Floats:
    zero, sharp, middle, broad = tuning
    x = broadcast(stapes.difference), broadcast(stapes.sum)
    x = _section(memory, 0, zero, sharp, x)
    x = _section(memory, 1, zero, middle, x)
    x = _section(memory, 2, zero, broad, x)
    x = _section(memory, 3, zero, sharp, x)
    _section(memory, 4, zero, broad, x)
    return load(memory, 2 * (_CHIRP_SECTIONS - 1)) * load(design.chirp_gain)


@inlined
def _section(memory: Record, index: int, zero: Floats, poles: Floats, x: Floats) -> Floats:
    """A time-varying direct-form-I section, solved for the output's second difference.

    The usual coefficients lie so near 2 and -1 at low CF that float32 would detune the filter.
    Input and result are pairs like the `difference` and `sum` of STAPES.
    """
    stiffness, friction, scale = poles
    y, change = load(memory, 2 * index), load(memory, 2 * index + 1)
    bend = (fma(zero, x[1], x[0]) + fma(stiffness, y, friction * change)) * scale
    new_change = change + bend
    store(memory, y + new_change, 2 * index)
    store(memory, new_change, 2 * index + 1)
    return new_change + change, fma(y, 4.0, bend)


@inlined
def _c1_transduction(design: Record, c1: Floats) -> Floats:
    """Logarithmic, and from 1 to 3 times smaller for negative input as the level rises."""
    x = c1 * load(design.ihc_health)
    size = log2_1p(abs(x) * _IHC_STRENGTH) * (0.1 / LOG2_E)
    level = exp2(fma(log2(abs(x)), _ASYMMETRY_POWER, -_ASYMMETRY_POWER * _LOG2_REFERENCE_PA))
    return size * where(x < 0.0, (level + 1.0) / fma(level, -3.0, -1.0), 1.0)


@inlined
def _c2_transduction(design: Record, c2: Floats) -> Floats:
    c2 = where(abs(c2) < 1e-15, 0.0, c2)  # so that its square is no denormal
    size = log2_1p(c2 * c2 * (load(design.c2_scale) * _IHC_STRENGTH)) * (0.2 / LOG2_E)
    return copysign(size, c2)
