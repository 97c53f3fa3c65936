"""The values of the variable at which an observer is trained for a staircase."""

import math

import numpy as np

from hearsim.base.component import split_unit
from hearsim.procedures.procedure import Procedure
from hearsim.procedures.tracks.staircase import Staircase

_INTERVALS = 8
_HARDER_STEPS, _EASIER_STEPS = 12, 4
_LEAST_STEP_DB, _MOST_STEP_DB = 2.5, 5.0


def staircase_values(procedure: Procedure) -> list[float]:
    """Further values to train at, evenly spread over a staircase's range; none for other tracks.

    The start and the bounds are left out, since the track lists them itself. The range ends at the
    bounds and at the reference's value. Where it is open, it reaches three times as far to the hard
    side of the start as to the easy side, since a start is meant to be clearly audible.
    """
    if not isinstance(track := procedure.track, Staircase):
        return []
    scale = track.scale(task := procedure.task_info())
    start = scale.position(track.start)
    named = [v for v in (*track.bounds, task.reference) if v is not None and math.isfinite(v)]
    offsets = [each for v in named if math.isfinite(each := scale.position(v) - start)]
    step = _step(track, task.variable)
    harder = min((-each for each in offsets if each < 0), default=_HARDER_STEPS * step)
    easier = min((each for each in offsets if each > 0), default=_EASIER_STEPS * step)
    low, high = track.bounds[:: scale.sign]
    harder, easier = harder * (track.start != low), easier * (track.start != high)
    below = round(_INTERVALS * harder / (harder + easier))
    below = min(max(below, bool(harder)), _INTERVALS - bool(easier))
    places = [
        *np.linspace(0, -harder, below + 1)[1:],
        *np.linspace(0, easier, _INTERVALS - below + 1)[1:],
    ]
    values = [scale.value(start + float(place)) for place in places]
    return [
        round(value, 12 - math.ceil(math.log10(abs(track.start) + abs(value)))) + 0.0
        for value in values
        if not np.isclose(named, value, rtol=1e-9, atol=1e-12).any()
    ]


def _step(track: Staircase, variable: str) -> float:
    """The step that sizes an open range: about the track's first, kept within usual limits."""
    if track.multiplicative:
        return math.log(2) / 2
    if split_unit(variable)[1].startswith("db"):
        return min(max(track.steps[0], _LEAST_STEP_DB), _MOST_STEP_DB)
    return max(track.steps[0], abs(track.start) / _HARDER_STEPS)
