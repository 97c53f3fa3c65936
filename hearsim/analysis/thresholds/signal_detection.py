"""Hits, false alarms, d' and criterion at each value."""

import math
from statistics import NormalDist

import numpy as np

from hearsim.analysis.rule import Trials
from hearsim.analysis.thresholds.detections import Detections, corrected_rate
from hearsim.procedures.tasks.detection import Detection

DETECTION_COLUMNS = (
    *("target_trials", "hits", "hit_rate", "catch_trials", "false_alarms", "false_alarm_rate"),
    *("d_prime", "criterion"),
)


def detection_table(trials: Trials) -> list[tuple[float, ...]]:
    """For each value, the value and then `DETECTION_COLUMNS`. No rows without catch trials.

    d' follows the procedure's model, and the criterion is c = -(z(hits) + z(false alarms)) / 2.
    Both take corrected rates, and are NaN unless the value has trials of both kinds.
    """
    if not (trials.record and isinstance(procedure := trials.record.procedure, Detection)):
        return []
    detections, z = Detections.of(trials), NormalDist().inv_cdf
    values, place = np.unique(detections.value, return_inverse=True)
    counts = np.zeros((len(values), 2, 2), dtype=int)
    np.add.at(counts, (place, detections.has_target.astype(int), detections.found.astype(int)), 1)
    rows: list[tuple[float, ...]] = []
    for value, (without, with_target) in zip(values.tolist(), counts.tolist(), strict=True):
        hits, false_alarms = _tally(*with_target), _tally(*without)
        d_prime = criterion = math.nan
        if sum(with_target) and sum(without):
            rates = [corrected_rate(yes, no + yes) for no, yes in (with_target, without)]
            d_prime, criterion = procedure.sensitivity(*rates), -(z(rates[0]) + z(rates[1])) / 2
        rows.append((value, *hits, *false_alarms, d_prime, criterion))
    return rows


def _tally(no: int, yes: int) -> tuple[int, int, float]:
    return no + yes, yes, yes / (no + yes) if no + yes else math.nan
