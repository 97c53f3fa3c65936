"""Places on the human cochlea, and the coefficients of the cochlear model at each."""

import math
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hearsim.base.units import FloatArray
from hearsim.periphery.grid import RATE_HZ

Tuning = Literal["shera", "glasberg_moore"]

# Greenwood's map: frequency = APEX_HZ * (10 ** (mm from the apex / MM_PER_DECADE) - 1).
APEX_HZ = 165.4
MM_PER_DECADE = 35 / 2.1

OHC_ASYMMETRY = 7.0
"""The ratio of the outer hair cell's largest response to its most negative one."""
ZERO_TERMS = 12
_NODES = np.cos(np.pi * (np.arange(ZERO_TERMS) + 0.5) / ZERO_TERMS)


class Place(NamedTuple):
    """One channel of one listener."""

    cf_hz: float
    tuning: Tuning
    ohc_health: float
    ihc_health: float
    moc_gain_db: float


class Coefficients(NamedTuple):
    """What the cochlear kernel needs to know of a channel.

    `tau` is the time constant of the signal path, in units of its healthy resting value. Poles and
    zeros are in units of the chirp filter's bilinear constant.
    """

    tau_min: float
    tau_floor: float
    """The asymptote of the outer hair cell's curve, which `tau_min` cuts off."""
    tau_decay: float
    """How fast that curve falls with the cell's output, in powers of two."""
    control_cos: float
    control_sin: float
    """The rotation in one sample at the control filter's centre frequency."""
    control_tau_offset: float
    control_tau_slope: float
    """The control filter's time constant in half samples, as a line in `tau`."""
    control_scale: float
    detuning_tan2: float
    """tan**2 of half the angle in one sample between the control filter's centre and CF."""
    damping: float
    """The real part of the sharpest pole, negated, at a `tau` of 1."""
    damping_spread: float
    pole_frequencies2: tuple[float, ...]
    """Squared imaginary parts of the three pole pairs, sharpest first."""
    tau_middle: float
    zero_series: tuple[float, ...]
    """The negated zero, as a polynomial in (tau - tau_middle) / (tau + tau_middle)."""
    chirp_gain: float
    c2_scale: float


def place_mm(frequency_hz: FloatArray) -> FloatArray:
    return np.asarray(MM_PER_DECADE * np.log10(1 + frequency_hz / APEX_HZ))


def latency_samples(cf_hz: float) -> int:
    """The delay to the hair cell's output. The model uses the cat's for humans too."""
    cat_place_mm = 11.9 * math.log10(0.8 + cf_hz / 456)
    return math.ceil(3e-3 * math.exp(-cat_place_mm / 12.5) * RATE_HZ)


def amplifier_db(cf_hz: float) -> float:
    """The nominal gain of healthy outer hair cells."""
    return max(26 * (math.tanh(2.2 * math.log10(cf_hz / 600) + 0.15) + 1), 15)


def shortest_tau(cf_hz: float) -> float:
    """The time constant without the amplifier's gain. The signal path compresses like a filter of
    order 2.5."""
    return float(10 ** (-amplifier_db(cf_hz) / 50))


def _q10(cf_hz: float, tuning: Tuning) -> float:
    cf_khz = cf_hz / 1000
    q_erb = 12.7 * cf_khz**0.3 if tuning == "shera" else cf_hz / (24.7 * (4.37 * cf_khz + 1))
    return float(0.505 * q_erb + 0.2085)


@lru_cache(maxsize=4096)
def coefficients(cf_hz: float, tuning: Tuning) -> Coefficients:
    narrow_tau_s = _q10(cf_hz, tuning) / (math.pi * cf_hz)
    tau_min = shortest_tau(cf_hz)
    control_ratio = 10 ** (-amplifier_db(cf_hz) / 60)  # The control path's filter is of order 3.

    tau_floor = 0.05 if tau_min >= 0.05 else tau_min / 2
    saturated_output = (OHC_ASYMMETRY - 1) / (OHC_ASYMMETRY + 1) / 2 - tau_floor

    control_hz = (cf_hz + APEX_HZ) * 10 ** (1.2 / MM_PER_DECADE) - APEX_HZ  # 1.2 mm to the base
    control_tau = 2 * RATE_HZ * narrow_tau_s * (0.2 + 0.8 * control_ratio)
    control_tau_slope = control_tau * (1 - control_ratio) / (1 - tau_min)

    omega = 2 * math.pi * cf_hz
    bilinear = omega / math.tan(omega / (2 * RATE_HZ))
    damping = 0.7 / narrow_tau_s
    damping_spread = 10**0.55 * cf_hz**0.9 + 2000
    position = np.array([0, 0.5, 1])  # of each pole pair, from the sharpest to the broadest
    repeats = np.array([2, 1, 2])
    pole_frequencies = 1.01 * omega - 50 - position * (0.2343 * omega - 1104)
    resting_zero = 10**1.6 * cf_hz**0.7 + 500

    def denominators(tau: float) -> NDArray[np.complex128]:
        """Of each kind of section, at CF."""
        dampings = damping / tau + position * damping_spread
        return np.asarray((dampings + 1j * omega) ** 2 + pole_frequencies**2)

    def zero(tau: float) -> float:
        """The zero moves so that the phase at CF stays as it is at rest."""
        lag = float(np.sum(repeats * np.angle(denominators(tau) / denominators(1))))
        return omega / math.tan(math.atan(omega / resting_zero) + lag / 5)

    # This variable keeps the singularities, at a tau near 0 and near infinity, equally far off.
    tau_middle = math.sqrt(tau_min)
    nodes = _NODES * (1 - tau_middle) / (1 + tau_middle)
    zeros = [zero(tau_middle * (1 + u) / (1 - u)) / bilinear for u in nodes]
    section_gains = math.hypot(omega, resting_zero) * bilinear / np.abs(denominators(1))

    return Coefficients(
        tau_min=tau_min,
        tau_floor=tau_floor,
        tau_decay=math.log2((tau_min - tau_floor) / (1 - tau_floor)) / saturated_output,
        control_cos=math.cos(2 * math.pi * control_hz / RATE_HZ),
        control_sin=math.sin(2 * math.pi * control_hz / RATE_HZ),
        control_tau_offset=control_tau - control_tau_slope,
        control_tau_slope=control_tau_slope,
        control_scale=1e4 * max(1, cf_hz / 5000) / control_tau**3,
        detuning_tan2=math.tan(math.pi * (control_hz - cf_hz) / RATE_HZ) ** 2,
        damping=damping / bilinear,
        damping_spread=damping_spread / bilinear,
        pole_frequencies2=tuple((pole_frequencies / bilinear) ** 2),
        tau_middle=tau_middle,
        zero_series=tuple(np.linalg.solve(np.vander(nodes, increasing=True), zeros)),
        chirp_gain=0.25 / float(np.prod(section_gains**repeats)),
        c2_scale=cf_hz**2 / 2e4,
    )
