"""The model's values between the candidates that were simulated, with their steps smoothed out.

It is the mean of a Gaussian process for each point. All share a Matérn 3/2 kernel with a length for
each parameter. On common random numbers, the simulation's error is no independent noise: a share of
it changes from one candidate to the next, and it also drifts across the range. Both are left out of
the surface, or a drift would pass for the effect of a parameter that has none.
"""

import math

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from hearsim.base.units import FloatArray

_POINTS_CONSULTED = 8
"""The hyperparameters are learned from at most this many points, to limit the time."""
_LENGTHS, _AMPLITUDES, _NOISE_SHARES = (0.05, 100.0), (0.3, 1000.0), (0.02, 2.0)
_DRIFT_LENGTH = 0.5
_JITTER = 1e-8
_ROWS_AT_ONCE = 10_000


class Surface:
    """A Gaussian process regression of the model's value at each point on the parameters."""

    def __init__(
        self,
        places: FloatArray,
        values: FloatArray,
        variances: FloatArray,
        drift_variance: FloatArray,
    ) -> None:
        """Fit the surface.

        `places` is (candidates, parameters), scaled to 0..1. `values` and `variances` are
        (candidates, points), and `drift_variance` is (points,).
        """
        self._places, self._mean = places, values.mean(axis=0)
        self._drift_variance = drift_variance
        moving = np.flatnonzero(np.ptp(values, axis=0) > 1e-12)
        size = values[:, moving].std(axis=0)
        standard = ((values - self._mean)[:, moving] / size).T
        noise, drift = (variances[:, moving] / size**2).T, drift_variance[moving] / size**2
        settings = np.log([0.7] * places.shape[1] + [2.0, 0.3])
        if len(moving):
            stride = math.ceil(len(moving) / _POINTS_CONSULTED)
            bounds = np.log([_LENGTHS] * places.shape[1] + [_AMPLITUDES, _NOISE_SHARES])
            consulted = places, standard[::stride], noise[::stride], drift[::stride]
            settings = minimize(
                _deviance,
                settings,
                consulted,
                method="L-BFGS-B",
                jac=True,
                bounds=bounds.tolist(),
                options={"maxiter": 25, "ftol": 1e-4},
            ).x
        self._lengths, (amplitude, share) = np.exp(settings[:-2]), np.exp(settings[-2:])
        signal, drifting = self._kernels(places)
        signal = amplitude * (signal + _JITTER * np.eye(len(places)))
        self._signal_weights, self._drift_weights = np.zeros((2, *values.shape))
        for row, point in enumerate(moving):
            covariance = signal + drift[row] * drifting + np.diag(share * noise[row])
            solved = size[row] * cho_solve(cho_factor(covariance), standard[row])
            self._signal_weights[:, point] = amplitude * solved
            self._drift_weights[:, point] = drift[row] * solved

    def __call__(self, places: FloatArray) -> FloatArray:
        """Return the smoothed values, as (places, points)."""
        parts = np.array_split(places, math.ceil(len(places) / _ROWS_AT_ONCE))
        return np.vstack([self._at(part) for part in parts])

    def _at(self, places: FloatArray) -> FloatArray:
        signal, drifting = self._kernels(places)
        drift, most = drifting @ self._drift_weights, np.sqrt(self._drift_variance)
        # Drift beyond one standard error is kept as a real effect, as where the model's values
        # change steeply.
        deviation = signal @ self._signal_weights + drift - np.clip(drift, -most, most)
        return np.asarray(self._mean + deviation)

    def _kernels(self, places: FloatArray) -> tuple[FloatArray, FloatArray]:
        signal = _matern(cdist(places / self._lengths, self._places / self._lengths))
        return signal, _matern(cdist(places, self._places) / _DRIFT_LENGTH)


def _matern(distance: FloatArray) -> FloatArray:
    r = math.sqrt(3) * distance
    return np.asarray((1 + r) * np.exp(-r))


def _deviance(
    settings: FloatArray,
    places: FloatArray,
    standard: FloatArray,
    noise: FloatArray,
    drift: FloatArray,
) -> tuple[float, FloatArray]:
    """Minus twice the log marginal likelihood, and its gradient in the settings' logarithms."""
    lengths, (amplitude, share) = np.exp(settings[:-2]), np.exp(settings[-2:])
    squares = ((places[:, None] - places[None]) / lengths) ** 2
    distance, identity = np.sqrt(squares.sum(axis=2)), np.eye(len(places))
    signal = amplitude * (_matern(distance) + _JITTER * identity)
    drifting = _matern(cdist(places, places) / _DRIFT_LENGTH)
    total, pull, noise_pull = 0.0, np.zeros_like(signal), 0.0
    for values, scatter, wander in zip(standard, noise, drift, strict=True):
        covariance = signal + wander * drifting + np.diag(share * scatter)
        factor = cho_factor(covariance, check_finite=False)
        inverse = cho_solve(factor, identity, check_finite=False)
        solved = inverse @ values
        total += values @ solved + 2 * np.log(np.diag(factor[0])).sum()
        pull += (point_pull := inverse - np.outer(solved, solved))
        noise_pull += share * np.diag(point_pull) @ scatter
    slope = 3 * amplitude * np.exp(-math.sqrt(3) * distance)
    by_length = np.einsum("ij,ijk->k", pull * slope, squares)
    return float(total), np.r_[by_length, np.sum(pull * signal), noise_pull]
