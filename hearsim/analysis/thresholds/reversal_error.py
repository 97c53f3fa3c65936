"""How far the mean of a staircase's reversals may lie from the point on which it converges.

That depends on the slope of the psychometric function, of which a short track shows little. Two
things tell of it: how far the track wanders, and the answers at each value. The constants that
combine them were fitted to simulated listeners; docs/thresholds.md gives the method and a check.
"""

import math

import numpy as np

from hearsim.analysis.thresholds.counts import Counts
from hearsim.analysis.thresholds.sigmoids import sigmoid
from hearsim.base.units import FloatArray

_THRESHOLDS = 0.5 * np.sinh(np.linspace(-1, 1, 81) * math.asinh(40))
"""The grid of thresholds, in steps from the reversals' mean, up to 20. It is densest near the
mean."""
_SPREADS = 2.0 ** np.linspace(-4, 3, 11)[:, None]
"""The grid of spreads of the logistic function, in steps."""
_LOG_PRIOR = np.log(np.gradient(_THRESHOLDS)) - 0.5 * np.log(_SPREADS / 1.1) ** 2
_LAPSE = 0.015
_FITTED_VALUES = 48
_WORTH_TRACKS, _WORTH_DF = 3.5, 6
"""The weight of the error that is predicted from within tracks: as a number of extra tracks in the
mean of the variances, and as degrees of freedom."""


def half_width(reversals: FloatArray, counts: Counts, target: float, floor: float) -> float:
    """Return half the width of the 95 % interval. `reversals` is (tracks, reversals).

    The result, the reversals and the values in `counts` are all in steps from the reversals' mean.
    """
    from scipy.special import stdtrit

    tracks, count = reversals.shape
    offset, deviation = _posterior(counts.pooled(_FITTED_VALUES), target, floor)
    # The midpoints of runs leave out the zigzag, which is the same for any listener.
    midpoints = (reversals[:, 1:] + reversals[:, :-1]) / 2
    wander = math.sqrt(midpoints.var(axis=1, ddof=1).mean()) if count > 2 else 1.0
    predicted = 2.3 * (0.25 + wander) ** (4 / 3) * (deviation * tracks**0.5) ** 0.45 / count**0.5
    between = float(np.sum(reversals.mean(axis=1) ** 2))
    variance = (_WORTH_TRACKS * predicted**2 + between) / (_WORTH_TRACKS + tracks - 1)
    scatter = stdtrit(_WORTH_DF + tracks - 1, 0.975) * math.sqrt(variance / tracks)
    # More tracks do not remove the bias that the start and the size of the steps give a mean.
    half = math.hypot(scatter, 1.5 * offset)
    # If the function rises within one step, no number of tracks says where in that step.
    return max(half, min(1.96 * deviation, 0.5))


def _posterior(counts: Counts, target: float, floor: float) -> tuple[float, float]:
    """The mean and standard deviation of the threshold, given the answers."""
    rise = 1 - min(_LAPSE, (1 - target) / 2) - floor
    anchor = math.log((target - floor) / (floor + rise - target))
    z = (counts.x - _THRESHOLDS[:, None]) / _SPREADS[..., None] + anchor
    log_mass = _LOG_PRIOR + counts.log_likelihood(floor + rise * sigmoid("logistic", z))
    mass = np.exp(log_mass - log_mass.max()).sum(axis=0)
    mean = float(mass @ _THRESHOLDS / mass.sum())
    return mean, math.sqrt(mass @ (_THRESHOLDS - mean) ** 2 / mass.sum())
