"""Response normalisation and pooling with their gradients, for arrays with feature maps last.

In PyTorch these take longer than the convolutions between them.
"""

import numpy as np
from numpy.typing import NDArray

from hearsim.base.jit import inlined, kernel

Floats = NDArray[np.float32]
Pair = tuple[int, int]
_ZERO, _ONE, _LOWEST = np.float32(0), np.float32(1), np.float32(-np.inf)


def neighbours(maps: int) -> Floats:
    """For a run of whole positions: 1 where the value 2 or 1 before, or 1 or 2 after, is another
    map at the same position. One long loop then serves any number of maps."""
    index = np.arange(maps * -(-512 // maps)) % maps + np.array([[-2], [-1], [1], [2]])
    return np.asarray((index >= 0) & (index < maps), np.float32)


@inlined
def _rectified(value: np.float32) -> np.float32:
    return _ZERO if value < _ZERO else value  # NaN stays NaN


@inlined
def _sum_of_five(padded: Floats, near: Floats, out: Floats, count: int) -> None:
    a, b, c, d = near[0], near[1], near[2], near[3]
    for i in range(count):
        before = a[i] * padded[i] + b[i] * padded[i + 1]
        out[i] = before + padded[i + 2] + (c[i] * padded[i + 3] + d[i] * padded[i + 4])


@inlined
def _energy(run: Floats, near: Floats, padded: Floats, out: Floats) -> None:
    for i in range(len(run)):
        padded[i + 2] = _rectified(run[i]) * _rectified(run[i])
    _sum_of_five(padded, near, out, len(run))


@kernel
def normalise(x: Floats, gain: np.float32, near: Floats, work: Floats, y: Floats) -> None:
    """y = a (1 + gain * sum of five a^2)^-0.75 with a = max(x, 0). `work` starts as zeros."""
    length, padded, sums = near.shape[1], work[0], work[1]
    for first in range(0, len(x), length):
        run, out = x[first : first + length], y[first : first + length]
        _energy(run, near, padded, sums)
        for i in range(len(run)):
            root = np.sqrt(_ONE + gain * sums[i])
            out[i] = _rectified(run[i]) / (root * np.sqrt(root))


@kernel
def normalise_back(
    x: Floats, dy: Floats, gain: np.float32, near: Floats, work: Floats, dx: Floats
) -> None:
    length, padded, sums, direct = near.shape[1], work[0], work[1], work[2]
    slope = np.float32(1.5) * gain
    for first in range(0, len(x), length):
        run, given = x[first : first + length], dy[first : first + length]
        out = dx[first : first + length]
        _energy(run, near, padded, sums)
        for i in range(len(run)):
            sums[i] = _ONE / np.sqrt(_ONE + gain * sums[i])
        for i in range(len(run)):
            direct[i] = given[i] * sums[i] * np.sqrt(sums[i])
        for i in range(len(run)):
            padded[i + 2] = direct[i] * _rectified(run[i]) * sums[i] * sums[i]
        _sum_of_five(padded, near, sums, len(run))
        for i in range(len(run)):
            gradient = direct[i] - slope * run[i] * sums[i]
            out[i] = gradient if run[i] > _ZERO else _ZERO


@inlined
def _add(source: Floats, target: Floats, count: int) -> None:
    for i in range(count):
        target[i] += source[i]


@inlined
def _set(target: Floats, value: np.float32) -> None:
    for i in range(len(target)):
        target[i] = value


@inlined
def _rows(row: int, window: Pair, stride: Pair, rows: int) -> Pair:
    top = row * stride[0] - (window[0] - 1) // 2
    return max(top, 0), min(top + window[0], rows)


@inlined
def _copy_maps(
    source: Floats, step: int, target: Floats, gap: int, maps: int, count: int, scale: np.float32
) -> None:
    """The maps of every `step`th bin go to every `gap`th bin."""
    for column in range(count):
        here, there = np.uint64(column * maps * step), np.uint64(column * maps * gap)
        for i in range(np.uint64(maps)):  # unsigned, so that no index is checked for its sign
            target[there + i] = scale * source[here + i]


# The pooling kernels take examples x channels x (bins x maps). They work on whole rows at a stride
# of 1, which vectorises however few the maps, and then pick the bins of the stride.


@kernel
def mean_pool(x: Floats, maps: int, window: Pair, stride: Pair, work: Floats, y: Floats) -> None:
    length, before = x.shape[2], (window[1] - 1) // 2 * maps
    padded, sums, scale = work[0], work[1], np.float32(1 / (window[0] * window[1]))
    for example in range(len(x)):
        for row in range(y.shape[1]):
            _set(padded, _ZERO)
            _set(sums, _ZERO)
            for source in range(*_rows(row, window, stride, x.shape[1])):
                _add(x[example, source], padded[before:], length)
            for offset in range(window[1]):
                _add(padded[offset * maps :], sums, length)
            _copy_maps(sums, stride[1], y[example, row], 1, maps, y.shape[2] // maps, scale)


@kernel
def mean_pool_back(
    dy: Floats, maps: int, window: Pair, stride: Pair, work: Floats, dx: Floats
) -> None:
    length, before = dx.shape[2], (window[1] - 1) // 2 * maps
    padded, spread, scale = work[0], work[1], np.float32(1 / (window[0] * window[1]))
    _set(spread, _ZERO)
    for example in range(len(dx)):
        for row in range(dx.shape[1]):
            _set(dx[example, row], _ZERO)
        for row in range(dy.shape[1]):
            _set(padded, _ZERO)
            _copy_maps(dy[example, row], 1, spread, stride[1], maps, dy.shape[2] // maps, scale)
            for offset in range(window[1]):
                _add(spread, padded[offset * maps :], length)
            for source in range(*_rows(row, window, stride, dx.shape[1])):
                _add(padded[before:], dx[example, source], length)


@inlined
def _larger(source: Floats, target: Floats, count: int) -> None:
    for i in range(count):
        value = source[i]
        target[i] = value if (value > target[i]) | (value != value) else target[i]  # NaN wins


@inlined
def _hand_to_maxima(x: Floats, maxima: Floats, pending: Floats, dx: Floats, count: int) -> None:
    """Of equal maxima, only the first gets the gradient."""
    for i in range(count):
        share = pending[i] if x[i] == maxima[i] else _ZERO
        dx[i] += share
        pending[i] -= share


@kernel
def max_pool(x: Floats, maps: int, window: Pair, stride: Pair, work: Floats, y: Floats) -> None:
    length, before = x.shape[2], (window[1] - 1) // 2 * maps
    padded, maxima = work[0], work[1]
    for example in range(len(x)):
        for row in range(y.shape[1]):
            _set(padded, _LOWEST)
            _set(maxima, _LOWEST)
            for source in range(*_rows(row, window, stride, x.shape[1])):
                _larger(x[example, source], padded[before:], length)
            for offset in range(window[1]):
                _larger(padded[offset * maps :], maxima, length)
            _copy_maps(maxima, stride[1], y[example, row], 1, maps, y.shape[2] // maps, _ONE)


@kernel
def max_pool_back(
    x: Floats,
    y: Floats,
    dy: Floats,
    maps: int,
    window: Pair,
    stride: Pair,
    work: Floats,
    dx: Floats,
) -> None:
    length, maxima, pending = x.shape[2], work[0], work[1]
    _set(maxima, _ZERO)
    for example in range(len(x)):
        for row in range(x.shape[1]):
            _set(dx[example, row], _ZERO)
        for row in range(y.shape[1]):
            _set(pending, _ZERO)
            _copy_maps(y[example, row], 1, maxima, stride[1], maps, y.shape[2] // maps, _ONE)
            _copy_maps(dy[example, row], 1, pending, stride[1], maps, y.shape[2] // maps, _ONE)
            for source in range(*_rows(row, window, stride, x.shape[1])):
                for offset in range(window[1]):
                    shift = (offset - (window[1] - 1) // 2) * maps
                    seen, centre = max(shift, 0), max(-shift, 0)
                    _hand_to_maxima(
                        x[example, source, seen:],
                        maxima[centre:],
                        pending[centre:],
                        dx[example, source, seen:],
                        length - abs(shift),
                    )
