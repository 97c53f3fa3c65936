"""The posterior of a rising psychometric function, on grids that close in on its mass.

Each width gets its own grid of threshold, lapse and floor. One grid for all widths would miss the
thin ridge that many trials leave when only one value lies on the slope.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hearsim.analysis.thresholds.counts import Counts
from hearsim.analysis.thresholds.sigmoids import Curve, Shape
from hearsim.base.units import FloatArray

_WIDTH_CELLS, _THRESHOLD_CELLS, _ASYMPTOTE_CELLS = 24, 36, 8
_NEGLIGIBLE = 8.0
"""The fall in log density beyond which cells are dropped: 4 standard deviations of a Gaussian."""
_MAX_ZOOMS = 16
_STEPS_IN_WIDTH = 6.5
_QUANTILES = np.array([0.025, 0.5, 0.975])


@dataclass(frozen=True)
class PosteriorFit:
    """A fitted psychometric function, with credible intervals of its threshold and width."""

    curve: Curve
    """The curve through the median threshold. The other parameters are at their conditional
    means."""
    threshold_interval: tuple[float, float]
    width_interval: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Posterior:
    """The posterior distribution of a psychometric function's parameters, given counts of
    answers."""

    counts: Counts
    shape: Shape
    target: float
    floor: float | None
    """The fixed floor, or None if it is estimated. The same holds for `lapse`."""
    lapse: float | None
    few_lapses: bool = True
    """Whether an estimated lapse rate is expected to be small."""
    step: float | None = None
    """The size of a staircase's last steps, which were chosen to suit the function's width."""

    def fit(self) -> PosteriorFit:
        x = self.counts.finite_x
        span = x[-1] - x[0]
        limits = np.log([[max(np.diff(x).min() / 20, span / 1e4), 10 * span]])
        widths = limits
        for _ in range(_MAX_ZOOMS):
            log_width = _centres(widths, _WIDTH_CELLS)[0]
            boxes, log_mass = self._grids(np.exp(log_width))
            mass = np.exp(log_mass - log_mass.max())
            by_width = mass.sum(axis=(1, 2, 3))
            closer, settled = _zoom(widths, np.log(by_width + 1e-300)[None], limits[0])
            if settled[0]:
                break
            widths = closer

        lower, median, upper = _quantiles(boxes[:, 0], mass.sum(axis=(2, 3)))
        narrow, _, wide = np.exp(_quantiles(widths, by_width[None]))
        curves = self._curves(np.exp(log_width), boxes)
        cell = np.diff(boxes[:, 0])[..., None, None] / _THRESHOLD_CELLS
        density = mass / cell * (np.abs(curves.threshold - median) <= 0.501 * cell)
        width, floor, lapse = (
            float(np.sum(density * parameter) / density.sum())
            for parameter in (curves.width, curves.floor, curves.lapse)
        )
        curve = Curve(self.shape, self.target, float(median), width, floor, lapse)
        return PosteriorFit(curve, (float(lower), float(upper)), (float(narrow), float(wide)))

    @property
    def _cells(self) -> tuple[int, ...]:
        free = (_ASYMPTOTE_CELLS if given is None else 1 for given in (self.lapse, self.floor))
        return (_THRESHOLD_CELLS, *free)

    def _grids(self, width: FloatArray) -> tuple[FloatArray, FloatArray]:
        """For each width, the ends of its three axes and the log mass of each of its cells."""
        x = self.counts.finite_x
        # Thresholds beyond the tested values must be possible, or none would be found to lie there.
        margin = (x[-1] - x[0]) / 2
        limits = np.array([[x[0] - margin, x[-1] + margin], [0, 1], [0, 1]])
        boxes = np.tile(limits, (len(width), 1, 1))
        closer = boxes.copy()
        log_density = np.empty((len(width), *self._cells))
        todo = np.arange(len(width))
        for _ in range(_MAX_ZOOMS):
            boxes[todo] = closer[todo]
            log_density[todo] = latest = self._log_density(self._curves(width[todo], boxes[todo]))
            done = np.ones(len(todo), dtype=bool)
            for axis in range(3):
                profile = latest.max(axis=tuple({1, 2, 3} - {axis + 1}))
                closer[todo, axis], settled = _zoom(boxes[todo, axis], profile, limits[axis])
                done &= settled
            if not len(todo := todo[~done]):
                break
        return boxes, log_density + np.log(np.diff(boxes)).sum(axis=1)[..., None, None]

    def _curves(self, width: FloatArray, boxes: FloatArray) -> Curve:
        """Every curve of the grids, as width x threshold x lapse x floor."""
        threshold, lapse, floor = (
            _centres(boxes[:, axis], cells) for axis, cells in enumerate(self._cells)
        )
        return Curve(
            self.shape,
            self.target,
            threshold[:, :, None, None],
            width[:, None, None, None],
            floor[:, None, None, :] * self.target if self.floor is None else self.floor,
            # Squaring puts more cells near zero, where lapse rates usually are.
            lapse[:, None, :, None] ** 2 * (1 - self.target) if self.lapse is None else self.lapse,
        )

    def _log_density(self, curves: Curve) -> FloatArray:
        x = self.counts.finite_x
        if self.step:
            # A staircase's range says where it started, and not how wide the function is.
            prior = (
                -0.5 * (np.log(np.asarray(curves.width) / self.step / _STEPS_IN_WIDTH) / 0.7) ** 2
            )
        else:
            width = np.asarray(curves.width) / (x[-1] - x[0])
            # Flat in log width from a third of the tested range to twice it; less likely beyond.
            prior = np.log(width / (width + 1 / 3) / (1 + (width / 2) ** 2))
        if self.lapse is None:
            prior = prior + np.log(curves.lapse) / 2  # the Jacobian of the squared axis
            if self.few_lapses:
                prior = prior + 19 * np.log1p(-curves.lapse)  # Beta(1, 20)
        p = curves(self.counts.x[:, None, None, None, None])
        return np.asarray(prior + self.counts.log_likelihood(np.moveaxis(p, 0, -1)))


def allowing_for_shape(fit: PosteriorFit, counts: Counts) -> tuple[float, float]:
    """The interval of a logistic fit's threshold, if the function may as well be a Weibull one.

    Listeners whose d' is a power of the amplitude have about that shape, and a logistic fit to them
    is biased. Both shapes are tried on one small grid around the fit. The interval then takes the
    mean and variance of their mixture, in which each counts by how well it fits.
    """
    curve, (lower, upper) = fit.curve, fit.threshold_interval
    half, middle = (upper - lower) / 2, float(curve.threshold)
    thresholds = middle + half * np.linspace(-2.5, 2.5, 21)[:, None]
    narrow, wide = np.log(fit.width_interval)
    widths = np.exp(np.linspace(1.5 * narrow - 0.5 * wide, 1.5 * wide - 0.5 * narrow, 13))
    lapses = np.minimum(np.array([0.5, 1, 2]) * curve.lapse, (curve.lapse + 1 - curve.target) / 2)
    grid = replace(
        curve, threshold=thresholds, width=widths[:, None, None], lapse=lapses[:, None, None, None]
    )
    shapes: tuple[Shape, ...] = ("logistic", "weibull")
    log_mass = np.array([counts.log_likelihood(replace(grid, shape=s)(counts.x)) for s in shapes])
    mass = np.exp(log_mass - log_mass.max()).sum(axis=(1, 2)) + 1e-300
    share = float(mass[1].sum() / mass.sum())
    moved = float(np.diff(mass @ thresholds[:, 0] / mass.sum(axis=1))[0])
    stretch = math.sqrt(1 + share * (1 - share) * (1.96 * moved / half) ** 2)
    lower, upper = (middle + share * moved + stretch * (end - middle) for end in (lower, upper))
    return min(lower, middle - half / 2), max(upper, middle + half / 2)


def _centres(ends: FloatArray, cells: int) -> FloatArray:
    return np.asarray(ends[:, :1] + np.diff(ends) * (np.arange(cells) + 0.5) / cells)


def _zoom(
    ends: FloatArray, log_density: FloatArray, limits: FloatArray
) -> tuple[FloatArray, NDArray[np.bool_]]:
    """New ends for each row's axis, and whether the old ones held the mass and resolved it."""
    cells = log_density.shape[1]
    matters = log_density > log_density.max(axis=1, keepdims=True) - _NEGLIGIBLE
    first, stop = matters.argmax(axis=1), cells - matters[:, ::-1].argmax(axis=1)
    # A coarse grid can place a sharp peak wrongly, so an end that cuts through mass moves out.
    cut_low = (first == 0) & (ends[:, 0] > limits[0])
    cut_high = (stop == cells) & (ends[:, 1] < limits[1])
    low = np.where(cut_low, -cells / 2, first - 1)
    high = np.where(cut_high, 1.5 * cells, stop + 1)
    closer = np.clip(ends[:, :1] + np.diff(ends) * np.c_[low, high] / cells, *limits)
    settled = ~cut_low & ~cut_high & (stop - first >= cells / 2)
    return np.where(settled[:, None], ends, closer), settled


def _quantiles(ends: FloatArray, mass: FloatArray) -> FloatArray:
    """Return quantiles of a sum of histograms, one in each row, whose ranges differ."""
    edges = np.linspace(ends[:, 0], ends[:, 1], mass.shape[1] + 1, axis=1)
    x = np.unique(edges)
    below = np.c_[np.zeros(len(mass)), np.cumsum(mass, axis=1)] / mass.sum()
    cumulative = np.sum([np.interp(x, *row) for row in zip(edges, below, strict=True)], axis=0)
    return np.asarray(np.interp(_QUANTILES, cumulative, x))
