"""Whether a cell's adaptive tracks settled, away from their bounds and in one place."""

import math
from statistics import fmean

import numpy as np

from hearsim.analysis.rule import Status, Threshold, ThresholdRule, Trials
from hearsim.analysis.thresholds.paths import Move, Paths, paths_of, reversals
from hearsim.base.component import split_unit
from hearsim.procedures.tracks.staircase import Staircase

_MOST_ON_BOUND = 0.25
"""The largest share of reversals that may lie on a bound. A track that is held there makes up to
half of its reversals on it."""
_MOST_ON_REFERENCE = 0.4
"""The same for the reference's value, which a track can reach by chance like any hard value."""
_MOST_HELD = 5
_RUNAWAY_Z, _DESCENT_Z = 2.3, 3.0
"""Limits on a track's drift, in SDs of a random walk with the same steps. A track that has settled
moves about half as far as such a walk."""
_APART, _APART_IF_SHORT = 4.0, 24.0
"""Limits on the distance between tracks, in SDs of the values within a track. The second is divided
by the square root of the number of moves."""


def checked_estimate(rule: ThresholdRule, trials: Trials) -> Threshold:
    """The rule's threshold, which for a plugin is withheld if the tracks cannot be trusted.

    The built-in rules check the tracks themselves, since they know which part they read.
    """
    result = rule.estimate(trials)
    is_built_in = type(rule).estimate.__module__.startswith("hearsim.")
    if result.status == "ok" and not is_built_in and (fault := fault_in_tracks(trials)):
        return Threshold(fault, details=result.details)
    return result


def fault_in_tracks(trials: Trials, last: int | None = None) -> Status | None:
    """Return `at_bound` or `not_converged` if adaptive tracks cannot be trusted.

    `last` is the number of reversals that are averaged, for a rule that averages any.
    """
    record, paths = trials.record, paths_of(trials)
    ends = record.track_ends if record else {}
    if any(end.stopped == "at_bound" for end in ends.values()):
        return "at_bound"
    if paths is None:
        if any(any(end.summary.get("on_bound", ())) for end in ends.values()):
            return "at_bound"
        return "not_converged" if len(ends) > 1 and _disagree(*_late_values(trials)) else None

    skipped = 1
    if record and isinstance(record.procedure.track, Staircase):
        skipped = max(record.procedure.track.changes, default=1)
    settled, since_first = {}, []
    for number, moves in paths.moves.items():
        turns = reversals(moves) or [0]
        first = max(len(turns) - last, 0) if last else min(skipped, len(turns) - 1)
        if moves:
            settled[number] = moves[turns[first] :]
            since_first.append(moves[turns[0] :])
    if not settled:
        return None
    if _lean(trials, paths, settled):
        return "at_bound"

    # With more tracks, one of them goes further by luck.
    luck = math.log(len(settled))
    drifts = [_drift(moves) for moves in settled.values()]
    if max(*drifts, *map(_drift, since_first)) > math.sqrt(_RUNAWAY_Z**2 + luck):
        return "not_converged"
    # A fit can use the trials of a track that is still on its way down, and a mean cannot.
    if last and -min(drifts) > math.sqrt(_DESCENT_Z**2 + luck):
        return "not_converged"
    positions = [[move.position for move in moves] for moves in settled.values()]
    step = math.sqrt(math.prod(paths.last_steps()))
    return "not_converged" if _disagree(positions, step) else None


def _lean(trials: Trials, paths: Paths, settled: dict[int, list[Move]]) -> bool:
    """Whether the tracks are held at a bound, either declared or shown by a step that was not
    made."""
    record, scale = trials.record, paths.scale
    reference = record.procedure.reference_value if record else None
    at_reference = math.nan if reference is None else scale.position(reference)
    blocked = [move for moves in paths.moves.values() for move in moves if move.size == 0]
    bounds = {each.position for each in blocked if each.position == paths.range[each.heading > 0]}
    for end in record.track_ends.values() if record else ():
        pairs = zip(end.summary.get("reversals", ()), end.summary.get("on_bound", ()), strict=False)
        bounds |= {scale.position(value) for value, on_bound in pairs if on_bound}
    if not bounds:
        return False

    on_bound, on_reference = [], []
    for moves in settled.values():
        turns = [moves[index].position for index in (0, *reversals(moves))]
        on_reference.append(fmean(each == at_reference for each in turns))
        on_bound.append(fmean(each in bounds for each in turns) - on_reference[-1])
        held = 0
        for move in moves:
            stays = move.size == 0 and move.position in bounds and move.position != at_reference
            if (held := held + 1 if stays else 0) == _MOST_HELD:
                return True
    return (
        fmean(on_bound) > _MOST_ON_BOUND
        or max(on_bound) >= 0.5
        or fmean(on_reference) > _MOST_ON_REFERENCE
    )


def _drift(moves: list[Move]) -> float:
    """How far the moves lead towards easier values, as a z score."""
    steps = [move.heading * move.size for move in moves if 0 < move.size < math.inf]
    return sum(steps) / math.hypot(*steps) if steps else 0.0


def _disagree(tracks: list[list[float]], step: float) -> bool:
    """Whether the tracks' means lie much further apart than the values within each track."""
    if len(tracks) < 2:
        return False
    means = [fmean(each) for each in tracks]
    pairs = zip(tracks, means, strict=True)
    within = math.sqrt(fmean((x - mean) ** 2 for each, mean in pairs for x in each))
    limit = max(_APART, _APART_IF_SHORT / math.sqrt(fmean(map(len, tracks))))
    luck = math.sqrt((1 + math.log(len(tracks))) / (1 + math.log(2)))
    return max(means) - min(means) > limit * luck * max(within, step)


def _late_values(trials: Trials) -> tuple[list[list[float]], float]:
    """For tracks that are no staircases: the second half of each, and the spacing of the values."""
    assert trials.record
    targets = trials.record.has_target & np.isfinite(trials.value)
    value, track = trials.value[targets], trials.record.track[targets]
    if len(np.unique(value)) < 2:
        return [], 0.0
    if not split_unit(trials.variable)[1].startswith("db") and value.min() > 0:
        value = np.log(value)
    tracks = np.split(value, np.flatnonzero(np.diff(track)) + 1)
    spacing = float(np.median(np.diff(np.unique(value))))
    return [each[len(each) // 2 :].tolist() for each in tracks], spacing
