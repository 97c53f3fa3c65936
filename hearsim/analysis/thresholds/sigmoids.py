"""The shapes of psychometric function, and a curve that is anchored at its threshold."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hearsim.base.units import FloatArray

Shape = Literal["logistic", "gaussian", "weibull"]
Numbers = FloatArray | float


def sigmoid(shape: Shape, z: Numbers) -> FloatArray:
    """Rises from 0 to 1. The Weibull function of x is this Gumbel function of log x."""
    z = np.asarray(z)
    if shape == "logistic":
        return np.asarray(0.5 + 0.5 * np.tanh(0.5 * z))
    if shape == "weibull":
        return np.asarray(-np.expm1(-np.exp(np.minimum(z, 10.0))))
    from scipy.special import ndtr

    return np.asarray(ndtr(z))


def inverse_sigmoid(shape: Shape, p: Numbers) -> FloatArray:
    p = np.asarray(p)
    if shape == "logistic":
        return np.asarray(np.log(p / (1 - p)))
    if shape == "weibull":
        return np.asarray(np.log(-np.log1p(-p)))
    from scipy.special import ndtri

    return np.asarray(ndtri(p))


@dataclass(frozen=True, eq=False)
class Curve:
    """A rising function that passes through `target` at `threshold`. Arrays broadcast."""

    shape: Shape
    target: float
    threshold: Numbers
    width: Numbers
    """The distance in which it goes from 5 % to 95 % of the way from floor to ceiling."""
    floor: Numbers
    lapse: Numbers
    """One minus the ceiling."""

    def __call__(self, x: Numbers) -> FloatArray:
        rise = 1 - self.lapse - self.floor
        anchor = inverse_sigmoid(self.shape, (self.target - self.floor) / rise)
        low, high = inverse_sigmoid(self.shape, np.array([0.05, 0.95]))
        z = (x - self.threshold) * ((high - low) / self.width) + anchor
        return self.floor + rise * sigmoid(self.shape, z)

    def slope(self) -> float:
        """The derivative at the threshold."""
        step = 1e-5 * self.width
        return float((self(self.threshold + step) - self(self.threshold - step)) / (2 * step))
