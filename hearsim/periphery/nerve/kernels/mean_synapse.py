"""The power law of `power_law`, averaged over the fractional noise, with a fibre in each lane.

The input of the noisy path's rectifier is taken to be Gaussian. Its mean adapts to the mean output.
Its spread adapts to the part of the output that follows the noise.
"""

import math

import numpy as np

from hearsim.base.jit import inlined
from hearsim.base.simd.elementary import LOG2_E, exp2, fit, polynomial
from hearsim.base.simd.vectors import (
    Floats,
    Mask,
    Record,
    fma,
    lanes,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    where,
)
from hearsim.periphery.nerve.kernels.bruce import NOISY_PATH
from hearsim.periphery.nerve.kernels.fractional_noise import correlation
from hearsim.periphery.nerve.kernels.power_law import (
    FLOOR_HZ,
    NOISY_ORDER,
    QUIET,
    QUIET_ORDER,
    Path,
    remember,
)

MEAN_SYNAPSE = np.dtype(
    [
        ("weights", lanes(2)),
        ("noise_sd_hz", lanes()),
        ("noisy_poles", lanes(NOISY_ORDER)),
        ("spread_poles", lanes(NOISY_ORDER)),
        ("quiet_poles", lanes(QUIET_ORDER)),
        ("noises", lanes(2)),  # summed over the fibres: each one's noise, and that for its square
        ("adaptation_hz", lanes(3)),  # from each set of poles
    ]
)
_LEAST_SD_HZ = 1e-6
_SKEW = 0.15
"""Adaptation acts only on fibres that pass the rectifier, so its input is not quite Gaussian. In
the steady state, which has a closed form, the first Hermite term is lower by about this share of
the density."""
_FAR = 4.0  # standard deviations, beyond which the normal tail's shape no longer matters


def _mills_ratio(z: float) -> float:
    """The normal distribution's tail beyond z, over its density at z."""
    return math.sqrt(math.pi / 2) * math.erfc(z / math.sqrt(2)) * math.exp(z * z / 2)


def _spread_path() -> Path:
    """Each pole counts as far as the noise that it remembers resembles the present noise."""
    direct, poles, weights = NOISY_PATH
    ages = -np.log((np.arange(100) + 0.5) / 100)  # quantiles, in time constants
    alike = [correlation(ages / (1 - pole)).mean() for pole in poles]
    return Path(direct, poles, tuple(np.multiply(weights, alike).tolist()))


_MILLS_RATIO = fit(np.vectorize(_mills_ratio), 6, 0, _FAR)
_SPREAD_PATH = _spread_path()


@inlined
def mean_rate(
    synapse: Record, evoked: Floats, resting: Floats, noise_size: Floats, begun: Mask
) -> tuple[Floats, Floats, Floats]:
    """One step on: a fibre's mean rate, its standard deviation, and the drift of the sum of all the
    fibres' rates. Lanes that have not `begun` rest."""
    drive_hz = fma(load(synapse.weights, 0), evoked, load(synapse.weights, 1) * resting)
    centre_hz = drive_hz - load(synapse.adaptation_hz, 0)
    noise_sd_hz = maximum(load(synapse.noise_sd_hz) * noise_size, _LEAST_SD_HZ)
    spread_hz = maximum(noise_sd_hz - load(synapse.adaptation_hz, 1), _LEAST_SD_HZ)
    z = minimum(abs(centre_hz) / spread_hz, 6.0)
    density = exp2(fma(z * z, -LOG2_E / 2, -math.log2(2 * math.pi) / 2))
    near = minimum(z, _FAR)
    tail = density * polynomial(_MILLS_RATIO, near)
    passed = where(centre_hz > 0.0, 1.0 - tail, tail)
    noisy = where(begun, fma(fma(-near, tail, density), spread_hz, maximum(centre_hz, 0.0)), 0.0)
    following = where(begun, passed * spread_hz, 0.0)
    quiet = where(begun, maximum(drive_hz - load(synapse.adaptation_hz, 2), FLOOR_HZ), 0.0)
    store(synapse.adaptation_hz, remember(synapse.noisy_poles, NOISY_PATH, noisy), 0)
    store(synapse.adaptation_hz, remember(synapse.spread_poles, _SPREAD_PATH, following), 1)
    store(synapse.adaptation_hz, remember(synapse.quiet_poles, QUIET, quiet), 2)
    # The rectifier's first two Hermite terms hold nearly all of its variance. Adaptation takes the
    # same share of the second as it has taken of the noise.
    second = density * spread_hz / noise_sd_hz
    sd_hz = spread_hz * sqrt(fma(passed, passed, 0.5 * second * second))
    # The first term follows the summed noise, and the second a noise with the correlation of its
    # square, which dies away sooner.
    first = fma(-_SKEW, density, passed) * load(synapse.noises, 0)
    drift_hz = spread_hz * fma(second * math.sqrt(0.5), load(synapse.noises, 1), first)
    return noisy + quiet, sd_hz, drift_hz
