"""Placing stimuli in time, within one that holds them."""

import numpy as np

from hearsim.base.errors import ParameterError
from hearsim.base.units import FloatArray
from hearsim.stimuli.sound import samples_in
from hearsim.stimuli.stimulus import Stage, Stimulus

TOLERANCE_MS = 1e-9


def add_at(total: FloatArray, samples: FloatArray, start_ms: float, rate_hz: float) -> None:
    """Add samples in place. If rounding would push them past the end, they start a sample
    earlier."""
    first = min(samples_in(start_ms, rate_hz), len(total) - len(samples))
    total[first : first + len(samples)] += samples


def overlaid(parent: Stimulus, stage: Stage) -> FloatArray:
    """The sum of the children, each at its start."""
    total = np.zeros(samples_in(parent.body_ms, stage.rate_hz))
    for part, samples in zip(parent.children(), parent.child_samples(stage), strict=True):
        add_at(total, samples, part.start_ms, stage.rate_hz)
    return total


def check_steady(key: str, child: Stimulus) -> None:
    """Refuse a child whose timing varies, if the parent is timed by its start or end."""
    if child.timing_varies:
        raise ParameterError(
            key,
            "its timing is roved, and the stimulus around it cannot follow; put the `rove` around "
            f"both, with a `parameter` that starts with '{key}.'",
        )


def check_placeable(key: str, child: Stimulus) -> None:
    """Refuse a child that the parent's `delay_ms` could not place."""
    check_steady(key, child)
    if child.onset_ms:
        raise ParameterError(
            (key, "onset_ms"), f"cannot be set, because `delay_ms` says when the {key} starts"
        )
