"""Confidence intervals of fitted parameters, and whether parameters trade off against each
other."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hearsim.analysis.fit.landscape import Landscape
from hearsim.base.units import FloatArray

_AT_END = 0.01
_WHOLE_RANGE = 0.9
_WIDE = 0.2
"""A region of good fit counts as a ridge only if it spans this share of a parameter's range."""
_THIN = 0.4
"""Two parameters trade off if fixing one leaves less than this share of the other's interval. For
an ellipse that is a correlation of about 0.9."""
_SLICES = 16
_GRID, _OTHERS = 41, 24


class ParameterInterval(NamedTuple):
    """A parameter's profile interval, scaled to 0..1 between its bounds.

    It holds every value that fits well enough with some values of the other parameters.
    """

    lower: float
    upper: float
    at_bound: bool
    """Whether the best value lies at a bound."""
    status: str
    """`ok`, `confounded`, `unconstrained`, or `upper_limit` or `lower_limit` for a one-sided
    interval."""
    trades_with: list[int]


def intervals(landscape: Landscape) -> list[ParameterInterval]:
    best = landscape.evaluations.places[landscape.best]
    region = np.vstack([best, landscape.samples[landscape.excess <= landscape.limit]])
    widths = np.ptp(region, axis=0)
    partners: list[list[int]] = [[] for _ in best]
    for pair in combinations(range(len(best)), 2):
        if widths[list(pair)].max() > _WIDE and _is_ridge(region[:, pair]):
            partners[pair[0]].append(pair[1])
            partners[pair[1]].append(pair[0])
    # Three parameters can trade off although no pair does. Each is then determined once all the
    # others are fixed.
    pinned = [
        index
        for index, width in enumerate(widths)
        if width > _WIDE and _width_alone(landscape, region, index) < _THIN * width
    ]
    found = []
    for index, (values, at) in enumerate(zip(region.T, best, strict=True)):
        lower, upper, others = float(values.min()), float(values.max()), partners[index]
        if not others and index in pinned and len(pinned) > 2:
            others = [other for other in pinned if other != index]
        status = "ok"
        if others:
            status = "confounded"
        elif upper - lower > _WHOLE_RANGE:
            status = "unconstrained"
        elif lower < _AT_END or upper > 1 - _AT_END:
            status = "upper_limit" if lower < _AT_END else "lower_limit"
        found.append(
            ParameterInterval(lower, upper, not _AT_END <= at <= 1 - _AT_END, status, others)
        )
    return found


def _is_ridge(region: FloatArray) -> bool:
    """Whether fixing either of two parameters leaves little of the other's interval."""
    if np.ptp(region, axis=0).min() == 0:
        return False
    shares = []
    for fixed, other in (region.T, region.T[::-1]):
        slices = np.minimum((fixed - fixed.min()) / np.ptp(fixed) * _SLICES, _SLICES - 1).astype(
            int
        )
        sections = [other[slices == each] for each in np.unique(slices)]
        shares.append(np.median([np.ptp(each) for each in sections if len(each) > 2] or [0]))
    return bool(np.max(shares / np.ptp(region, axis=0)[::-1]) < _THIN)


def _width_alone(landscape: Landscape, region: FloatArray, index: int) -> float:
    """The interval's typical width while all other parameters are fixed."""
    starts, line = region[:: len(region) // 9 + 1], np.linspace(0, 1, 101)
    places = np.repeat(starts[:, None], len(line), axis=1)
    places[:, :, index] = line
    excess = landscape.smoothed(places.reshape(-1, landscape.size)) - landscape.least
    return float(np.median(np.mean(excess.reshape(len(starts), -1) <= landscape.limit, axis=1)))


def profiles(landscape: Landscape) -> Iterator[tuple[tuple[int, ...], FloatArray, FloatArray]]:
    """Return the error profile of the only parameter, or of each pair of parameters.

    A profile is a grid of scaled values, with the least excess error over the other parameters at
    each node. The grid is finer where the fit is good.
    """
    size = landscape.size
    valley = landscape.samples[landscape.excess <= landscape.limit]
    others = valley[:: len(valley) // _OTHERS + 1] if size > 2 else valley[:0]
    others = np.vstack([landscape.samples[np.argmin(landscape.excess)], others])
    count = {1: 4 * _GRID, 2: _GRID}.get(size, _GRID // 2)
    lines = [
        np.union1d(np.linspace(0, 1, count), np.linspace(values.min(), values.max(), count // 2))
        for values in valley.T
    ]
    for shown in combinations(range(size), min(size, 2)):
        grid = np.stack(np.meshgrid(*(lines[i] for i in shown)), axis=-1).reshape(-1, len(shown))
        least = np.full(len(grid), np.inf)
        for other in others:
            places = np.tile(other, (len(grid), 1))
            places[:, shown] = grid
            least = np.minimum(least, landscape.smoothed(places))
        yield shown, grid, np.maximum(least - landscape.least, 0)
