"""Keeps the ends of a threshold's interval within the values that the variable can have."""

import math
import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hearsim.analysis.rule import Threshold, Trials
from hearsim.base.component import split_unit

_HALVINGS = 20


def within_possible(
    result: Threshold, trials: Trials, can_play: Callable[[float], bool] | None = None
) -> Threshold:
    """Clip the interval at the reference's value, at 0 if the variable ends there, and at invalid
    stimuli.

    The true threshold cannot lie beyond these, so the interval's coverage is unchanged.
    """
    tested = np.asarray(trials.value, dtype=float)
    tested = tested[np.isfinite(tested)]
    if result.lower is None or result.upper is None or not len(tested):
        return result
    low, high = float(tested.min()), float(tested.max())
    lower, upper = result.lower, result.upper
    reference = trials.record.procedure.reference_value if trials.record else None
    for end in (reference, 0.0 if _ends_at_zero(trials.variable, low, high) else None):
        if end is not None and math.isfinite(end):
            lower = max(lower, end) if end <= low else lower
            upper = min(upper, end) if end >= high else upper
    if can_play and lower < low:
        lower = _last_playable(low, lower, can_play)
    if can_play and upper > high:
        upper = _last_playable(high, upper, can_play)
    return replace(result, lower=lower, upper=upper)


def _ends_at_zero(variable: str, low: float, high: float) -> bool:
    """Whether the variable ends at 0, judged by its name because human data have no stimulus."""
    quantity, unit = split_unit(variable.lower())
    if not unit.startswith("db"):
        return low >= 0
    words = set(re.split(r"[\W_]+", quantity))
    return ("depth" in words and high <= 0) or (bool(words & {"inc", "increment"}) and low >= 0)


def _last_playable(played: float, wanted: float, can_play: Callable[[float], bool]) -> float:
    if can_play(wanted):
        return wanted
    for _ in range(_HALVINGS):
        middle = (played + wanted) / 2
        played, wanted = (middle, wanted) if can_play(middle) else (played, middle)
    return 0.0 if played * wanted <= 0 else played
