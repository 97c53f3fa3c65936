"""Least-squares logistic functions for a set of data and its resamples at once."""

import math

import numpy as np
from numpy.typing import NDArray

from hearsim.analysis.thresholds.sigmoids import sigmoid
from hearsim.base.units import FloatArray

_PLACES, _SPREADS = 40, 14


def fit_logistic(
    x: FloatArray, y: FloatArray, weights: FloatArray, height: float
) -> tuple[FloatArray, FloatArray]:
    """For each row of `y`, where its rising function reaches `height`, and the function's spread.

    `x` ascends. Row 0 is solved exactly. The others, which only give an interval, are solved on
    grids, since an optimiser would take a hundred times as long.
    """
    from scipy.optimize import least_squares

    span, anchor = x[-1] - x[0], math.log(height / (1 - height))
    unit = (x - x[0]) / span

    def curves(place: FloatArray, log_spread: FloatArray) -> FloatArray:
        return sigmoid("logistic", (unit - place) / np.exp(log_spread) + anchor)

    limits = np.array([[-0.5, math.log(np.diff(unit).min() / 20)], [1.5, math.log(2)]])
    box = limits
    for zoom in range(4):
        axes = (
            np.linspace(box[0, 0], box[1, 0], _PLACES),
            np.linspace(box[0, 1], box[1, 1], _SPREADS),
        )
        grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
        fitted = curves(grid[:, :1], grid[:, 1:])
        best = grid[np.argmin(fitted**2 @ weights - 2 * (y * weights) @ fitted.T, axis=1)]
        # A few wild resamples must not keep the grid coarse. They end up at its edge.
        held = np.quantile(best, [0.01, 0.99], axis=0)
        margin = np.ptp(box, axis=0) / [_PLACES, _SPREADS] * 1.5
        ends = np.minimum(held[0], best[0]) - margin, np.maximum(held[1], best[0]) + margin
        box = np.clip(ends, *limits)
        if zoom == 0:  # the places were too coarse to judge the spread
            box[:, 1] = limits[:, 1]

    def errors(found: FloatArray) -> NDArray[np.float64]:
        return np.asarray(np.sqrt(weights) * (curves(found[0], found[1]) - y[0]), dtype=float)

    best[0] = least_squares(errors, best[0], bounds=(limits[0], limits[1])).x
    return x[0] + span * best[:, 0], span * np.exp(best[:, 1])
