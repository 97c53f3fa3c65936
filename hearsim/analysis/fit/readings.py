"""The model's value at each point of a fit, with its simulation error."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hearsim.analysis.fit.targets import CELL, Z_95, Targets, binomial_variance
from hearsim.analysis.rule import Threshold, Trials
from hearsim.base.component import split_unit
from hearsim.base.errors import InputError

_PAST_THE_END = 1 / 8
"""How far beyond the tested range a missing threshold is placed, as a share of that range."""
_LEAST_PAST_DB, _LEAST_PAST_FACTOR = 3.0, 1.4
_LEAST_ERRORS_OFF = 3


class Reading(NamedTuple):
    """A candidate's value at one point of a fit, with its simulation variance."""

    value: float
    variance: float
    status: str = "ok"
    """If this is not `ok`, no threshold was found and `value` is a substitute."""
    trials: float = math.nan
    """The number of trials behind a proportion."""


def readings(
    targets: Targets,
    trials: Mapping[int, Trials],
    thresholds: Mapping[tuple[int, str], Threshold],
    shared_noise: bool,
) -> list[Reading]:
    """Return one candidate's reading at each point. `trials` and `thresholds` are keyed by cell.

    `shared_noise` says that all subjects heard the same noise tokens.
    """
    found = []
    for point, rows in enumerate(targets.members):
        members = [
            _threshold(thresholds[row[CELL], row["rule"]], trials[row[CELL]], targets, point)
            if "rule" in row
            else _proportion(trials[row[CELL]], row)
            for row in rows
        ]
        found.append(_mean(members, [row["subject"] for row in rows], shared_noise))
    return found


def _mean(members: list[Reading], subjects: list[int], shared_noise: bool) -> Reading:
    if len(members) == 1:
        return members[0]
    values, count = np.array([each.value for each in members]), len(set(subjects))
    independent = len(members) / (count if shared_noise else 1)
    variance = np.mean([each.variance for each in members]) / independent
    if count > 1:  # subjects also differ in their fibres and weights
        means = [values[np.equal(subjects, each)].mean() for each in set(subjects)]
        variance = max(variance, np.var(means, ddof=1) / count)
    status = next((each.status for each in members if each.status != "ok"), "ok")
    trials = np.mean([each.trials for each in members]) * independent
    return Reading(float(values.mean()), float(variance), status, float(trials))


def _proportion(trials: Trials, row: Mapping[object, object]) -> Reading:
    assert trials.record
    chosen = np.ones(len(trials.correct), bool)
    if trials.variable:
        chosen &= trials.value == row[trials.variable]
    if "class" in row:
        chosen &= trials.record.target == trials.record.procedure.classes.index(str(row["class"]))
    if not (count := int(chosen.sum())):
        raise InputError(f"no trial is of the class {row.get('class')}; run more trials")
    share = float(trials.correct[chosen].mean())
    return Reading(share, float(binomial_variance(share, count)), "ok", count)


def _threshold(found: Threshold, trials: Trials, targets: Targets, point: int) -> Reading:
    def scaled(value: float | None) -> float:
        if value is None or not math.isfinite(value) or (targets.ratio and value <= 0):
            return math.nan
        return math.log(value) if targets.ratio else value

    tested = [scaled(value) for value in np.unique(trials.value).tolist()]
    low, high = float(np.nanmin(tested)), float(np.nanmax(tested))
    human = float(targets.human[point])
    if targets.ratio:
        least = math.log(_LEAST_PAST_FACTOR)
    elif split_unit(trials.variable)[1].startswith("db"):
        least = _LEAST_PAST_DB
    else:
        least = (_LEAST_PAST_FACTOR - 1) * abs(human)
    past = max(_PAST_THE_END * (high - low), least)
    if found.status == "ok" and not math.isnan(value := scaled(found.threshold)):
        sides = [abs(scaled(end) - value) for end in (found.lower, found.upper)]
        half = np.mean([side for side in sides if not math.isnan(side)] or [high - low])
        return Reading(value, (min(float(half), high - low) / Z_95) ** 2)
    # The substitute lies beyond the tested values, and well away from the human value even if that
    # is near their end.
    status = "below_range" if found.status == "ok" else found.status
    off = _LEAST_ERRORS_OFF * math.sqrt(np.nan_to_num(targets.human_variance[point]))
    if status == "above_range" or (status != "below_range" and _lies_above(trials)):
        return Reading(max(high, human + off) + past, past**2, status)
    return Reading(min(low, human - off) - past, past**2, status)


def _lies_above(trials: Trials) -> bool:
    """Guess the side of a missing threshold. If most answers are right, it lies on the hard
    side."""
    direction = trials.record and trials.record.procedure.direction
    is_easy = trials.correct.mean() > (1 + trials.chance) / 2
    return bool(is_easy == (direction == "lower"))
