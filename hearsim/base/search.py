"""Searching for the lowest value at which a test passes."""

from collections.abc import Callable

import numpy as np


def lowest_passing(
    passes: Callable[[float], bool], lowest: float, highest: float, stride: float, bisections: int
) -> float | None:
    """Step upwards and then bisect the last step, since a test may fail again far above."""
    steps = np.arange(lowest, highest + stride / 10, stride).tolist()
    high: float | None = next(filter(passes, steps), None)
    if high is None:
        return None
    low = high - stride
    for _ in range(bisections):
        middle = (low + high) / 2
        low, high = (low, middle) if passes(middle) else (middle, high)
    return (low + high) / 2
