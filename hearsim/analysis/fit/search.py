"""Which candidates to simulate next: an even spread first, then rounds where the error is low.

Candidates that differ only in `shared` parameters cost little more than one, since they share a
pass through the ear. So each round comes in groups that agree in all the other parameters.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import qmc, rankdata

from hearsim.analysis.fit.landscape import NEAR, Landscape
from hearsim.analysis.fit.targets import Mask
from hearsim.base.units import FloatArray

Snap = Callable[[FloatArray], FloatArray]
"""A function that rounds a place to the nearest one whose parameter values can be simulated."""

_NEAR_PER_PARAMETER = 6
_WIDEST_GAP_PER_PARAMETER = 0.1
_NEGLIGIBLE = 0.1
"""An excess of chi-square that is a third of a standard error."""


def first_round(shared: Mask, most: int) -> FloatArray:
    """Return the first candidates, in which each parameter is evenly spaced from bound to bound.

    A third of the `most` candidates that are allowed is kept for later rounds.
    """
    cheap, costly = int(shared.sum()), int((~shared).sum())
    groups = (4 * costly + 1 if cheap else 8 * costly - 1) if costly else 1
    each = (4 * cheap if costly else 8 * cheap - 1) if cheap else 1
    each = min(each, max(2 * most // 3 // groups, 1))
    groups = min(groups, 2 * most // 3)
    places = np.zeros((groups * each, len(shared)))
    places[:, ~shared] = np.repeat(_spread(groups, costly), each, axis=0)
    places[:, shared] = _spread(groups * each, cheap)
    return places


def _spread(count: int, size: int) -> FloatArray:
    if not size:
        return np.zeros((count, 0))
    ranks = rankdata(qmc.Halton(size, scramble=False).random(count), axis=0)
    return np.asarray((ranks - 1) / (count - 1))


def is_settled(landscape: Landscape) -> bool:
    """Whether the best place has been simulated, and enough others all over the valley."""
    near = landscape.candidates_excess <= NEAR
    valley = landscape.samples[landscape.excess <= NEAR]
    gap = cdist(valley, landscape.evaluations.places).min(axis=1).max()
    return bool(
        near.sum() >= _NEAR_PER_PARAMETER * landscape.size
        and gap <= _WIDEST_GAP_PER_PARAMETER * landscape.size
        and landscape.candidates_excess.min() <= _NEGLIGIBLE
    )


def lowest_place(landscape: Landscape) -> FloatArray:
    return np.asarray(landscape.samples[np.argmin(landscape.excess)])


def next_round(landscape: Landscape, shared: Mask, snap: Snap) -> list[FloatArray]:
    """The best place so far, and those in the valley that are farthest from any candidate."""
    size, cheap = landscape.size, int(shared.sum())
    level = max(NEAR, np.sort(landscape.candidates_excess)[: size + 1][-1])
    valley = landscape.samples[landscape.excess <= level]
    extent = np.maximum(np.ptp(valley, axis=0), 1e-3)
    tried = list(landscape.evaluations.places)
    known = len(tried)

    def farthest(among: FloatArray) -> FloatArray:
        distance = cdist(among / extent, np.array(tried) / extent).min(axis=1)
        return np.asarray(among[np.argmax(distance)])

    def take(place: FloatArray) -> FloatArray:
        place = snap(place)
        if cdist([place], tried).min() > 1e-12:
            tried.append(place)
        return place

    costly = size - cheap
    groups = (costly + 2 if cheap else 2 * costly + 2) if costly else 1
    each = (2 * cheap + 1 if costly else 3 * cheap + 2) if cheap else 1
    for group in range(groups):
        leader = take(farthest(valley) if group else lowest_place(landscape))
        fellows = valley
        if costly and cheap:
            fellows = np.tile(leader, (256 * cheap, 1))
            fellows[:, shared] = _spread(len(fellows), cheap)
            errors = landscape.smoothed(fellows) - landscape.least
            fellows = fellows[errors <= max(level, errors.min() + NEAR)]
        for _ in range(each - 1):
            take(farthest(fellows))
    return tried[known:]
