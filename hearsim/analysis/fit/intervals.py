"""What the data say of each parameter: its interval, and whether it trades off against others."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hearsim.analysis.fit.landscape import Landscape
from hearsim.base.units import FloatArray

_AT_END = 0.01
_WHOLE_RANGE = 0.9
_WIDE = 0.2
"""A valley that is shorter than this share of both ranges is no ridge, however thin it is."""
_THIN = 0.4
"""The share of an interval that is left when another parameter is fixed. For an ellipse it is a
correlation of about 0.9."""
_SLICES = 16
_GRID, _OTHERS = 41, 24


class ParameterInterval(NamedTuple):
    """As places. It holds every value at which some values of the others fit well enough."""

    lower: float
    upper: float
    at_bound: bool
    """Whether the best value is."""
    status: str
    """`ok`, `confounded`, `unconstrained`, or `upper_limit` or `lower_limit` if that is all."""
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
    # Three can trade off although no two do: then each is pinned down once all others are.
    pinned = [
        index
        for index, width in enumerate(widths)
        if width > _WIDE and _width_alone(landscape, region, index) < _THIN * width
    ]
    found = []
    for index, (own, at) in enumerate(zip(region.T, best, strict=True)):
        lower, upper, others = float(own.min()), float(own.max()), partners[index]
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
        own = [other[slices == each] for each in np.unique(slices)]
        shares.append(np.median([np.ptp(each) for each in own if len(each) > 2] or [0]))
    return bool(np.max(shares / np.ptp(region, axis=0)[::-1]) < _THIN)


def _width_alone(landscape: Landscape, region: FloatArray, index: int) -> float:
    """The interval's typical width while all other parameters are fixed."""
    starts, line = region[:: len(region) // 9 + 1], np.linspace(0, 1, 101)
    places = np.repeat(starts[:, None], len(line), axis=1)
    places[:, :, index] = line
    excess = landscape.smoothed(places.reshape(-1, landscape.size)) - landscape.least
    return float(np.median(np.mean(excess.reshape(len(starts), -1) <= landscape.limit, axis=1)))


def profiles(landscape: Landscape) -> Iterator[tuple[tuple[int, ...], FloatArray, FloatArray]]:
    """For the one parameter, or for each pair: a grid of their places, and the least excess that
    the others allow there. The grid is finer across the valley."""
    size = landscape.size
    valley = landscape.samples[landscape.excess <= landscape.limit]
    others = valley[:: len(valley) // _OTHERS + 1] if size > 2 else valley[:0]
    others = np.vstack([landscape.samples[np.argmin(landscape.excess)], others])
    count = {1: 4 * _GRID, 2: _GRID}.get(size, _GRID // 2)
    lines = [
        np.union1d(np.linspace(0, 1, count), np.linspace(own.min(), own.max(), count // 2))
        for own in valley.T
    ]
    for shown in combinations(range(size), min(size, 2)):
        grid = np.stack(np.meshgrid(*(lines[i] for i in shown)), axis=-1).reshape(-1, len(shown))
        least = np.full(len(grid), np.inf)
        for other in others:
            places = np.tile(other, (len(grid), 1))
            places[:, shown] = grid
            least = np.minimum(least, landscape.smoothed(places))
        yield shown, grid, np.maximum(least - landscape.least, 0)
