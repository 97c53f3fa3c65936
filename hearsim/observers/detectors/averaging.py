"""The mean of noisy responses, without the part that does not repeat from one to the next.

A neurogram has many more cells than there are responses to average, so a plain mean of spike
counts is mostly noise, and no one smoothing suits both a click and a long tone. The mean is
therefore written in an orthonormal basis, and each coefficient is shrunk by its own standard error
(the non-negative garrote). The basis and the threshold are those with the least squared error by
Stein's unbiased estimate. Responses that do not vary come back unchanged.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hearsim.base.units import FloatArray
from hearsim.observers.learner import added, with_bins

_BATCHES = 16
"""Enough for a standard error, while the transforms stay cheap beside the ear."""
_THRESHOLDS = (0, 1, 2, 4, 8, 16, 32)
"""In squared standard errors."""
_NEIGHBOURS = 9
_BLOCK_CELLS = 8192


class Average:
    """A running mean of arrays of type x channel x bin, which may differ in length."""

    def __init__(self) -> None:
        self._sums: list[FloatArray] = []
        self._count = 0

    def add(self, activity: NDArray[Any]) -> None:
        batch = self._count % _BATCHES
        if batch == self._count:
            self._sums.append(activity.astype(np.float32))
        else:
            self._sums[batch] = added(self._sums[batch], activity.astype(np.float32))
        self._count += 1

    def denoised(self) -> FloatArray:
        if len(self._sums) == 1:
            return self._sums[0].astype(np.float64)
        bins = max(total.shape[-1] for total in self._sums)
        moments = [_Moments(basis) for basis in _bases()]
        for batch, total in enumerate(self._sums):
            size = len(range(batch, self._count, _BATCHES))
            across_channels = _to_haar(with_bins(total, bins) / size, axis=1)
            for each in moments:
                each.add(across_channels, size)
        choices = [(*each.least_risk(), each) for each in moments]
        _, threshold, best = min(choices, key=lambda choice: choice[0])
        return _from_haar(best.basis.inverse(best.shrunk(threshold)), axis=1).astype(np.float64)


class _Moments:
    """Each coefficient's mean and the variance of that mean, by West's weighted update."""

    def __init__(self, basis: "_Basis") -> None:
        self.basis, self._batches, self._seen = basis, 0, 0
        self._mean: Any = 0.0
        self._scatter: Any = 0.0

    def add(self, batch_mean: FloatArray, size: int) -> None:
        self._batches, self._seen = self._batches + 1, self._seen + size
        step = self.basis.forward(batch_mean) - self._mean
        self._mean += step * (size / self._seen)
        self._scatter += np.square(step) * (size * (1 - size / self._seen))

    def _blocks(self) -> Iterator[tuple[FloatArray, FloatArray, FloatArray, FloatArray]]:
        """Mean, variance, power and the noise's share of it, in rows that fit the CPU's cache."""
        from scipy.ndimage import uniform_filter1d

        bins = self._mean.shape[-1]
        means, scatters = self._mean.reshape(-1, bins), self._scatter.reshape(-1, bins)
        for first in range(0, len(means), rows := math.ceil(_BLOCK_CELLS / bins)):
            mean = means[first : first + rows].ravel()
            variance = scatters[first : first + rows] / ((self._batches - 1) * self._seen)
            # Among so many variances some are far too small by chance, and would let noise through.
            typical = np.maximum(variance, uniform_filter1d(variance, _NEIGHBOURS)).ravel()
            power = np.square(mean, dtype=np.float64)
            yield mean, variance.ravel(), power, typical / np.where(power > 0, power, np.inf)

    def least_risk(self) -> tuple[float, int]:
        """The estimated squared error at the best threshold, and that threshold.

        At a threshold t, a coefficient that is dropped costs its power, and one that is kept costs
        (t share)^2 power + 2 variance (1 + t share). So one pass sums these terms by the number of
        thresholds that a coefficient survives.
        """
        sums = np.zeros((5, len(_THRESHOLDS) + 1))
        for _, variance, power, share in self._blocks():
            share = np.minimum(share, 1)
            survived = sum((share * each < 1).view(np.uint8) for each in _THRESHOLDS) * (power > 0)
            terms = None, power, share**2 * power, variance, variance * share
            sums += [np.bincount(survived, term, sums.shape[1]) for term in terms]
        risks = []
        for index, threshold in enumerate(_THRESHOLDS, start=1):
            kept, _, bias, variances, shares = sums[:, index:].sum(axis=1)
            if threshold and not kept:
                break  # A noisy estimate is better than all zeros.
            risk = (
                sums[1, :index].sum() + threshold**2 * bias + 2 * (variances + threshold * shares)
            )
            risks.append((float(risk), threshold))
        return min(risks)

    def shrunk(self, threshold: int) -> FloatArray:
        parts = [
            mean * np.maximum(1 - threshold * share, 0) for mean, _, _, share in self._blocks()
        ]
        return np.concatenate(parts).reshape(self._mean.shape)


class _Basis(NamedTuple):
    """A transform along time."""

    forward: Callable[[FloatArray], FloatArray]
    inverse: Callable[[FloatArray], FloatArray]


def _bases() -> list[_Basis]:
    """The transforms to try. Haar wavelets suit brief events, and cosines suit periodic ones."""
    from scipy.fft import dct, idct

    return [
        _Basis(lambda x: _to_haar(x, axis=2), lambda x: _from_haar(x, axis=2)),
        _Basis(lambda x: dct(x, norm="ortho"), lambda x: idct(x, norm="ortho")),
    ]


def _levels(length: int) -> Iterator[tuple[int, int]]:
    """The numbers of values and of pairs at each scale. An odd value is left for the next scale."""
    while length > 1:
        yield length, length // 2
        length -= length // 2


def _to_haar(array: FloatArray, axis: int) -> FloatArray:
    result = array.copy()
    view = np.moveaxis(result, axis, 0)
    for length, pairs in _levels(len(view)):
        even, odd = view[: 2 * pairs : 2], view[1 : 2 * pairs : 2]
        sums, differences = (even + odd) / math.sqrt(2), (even - odd) / math.sqrt(2)
        view[pairs : length - pairs] = view[2 * pairs : length]
        view[:pairs], view[length - pairs : length] = sums, differences
    return result


def _from_haar(array: FloatArray, axis: int) -> FloatArray:
    result = array.copy()
    view = np.moveaxis(result, axis, 0)
    for length, pairs in reversed(list(_levels(len(view)))):
        sums, differences = view[:pairs], view[length - pairs : length]
        even, odd = (sums + differences) / math.sqrt(2), (sums - differences) / math.sqrt(2)
        view[2 * pairs : length] = view[pairs : length - pairs]
        view[: 2 * pairs : 2], view[1 : 2 * pairs : 2] = even, odd
    return result
