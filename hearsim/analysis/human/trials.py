"""Converts human trials to the form that the threshold rules take."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator

from hearsim.analysis.human.tracks import first_impossible_move
from hearsim.analysis.rule import Record, Threshold, ThresholdRule, Trials, out_of_range
from hearsim.analysis.thresholds.convergence import checked_estimate
from hearsim.analysis.thresholds.reversals import Reversals
from hearsim.base.component import Parameters
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.units import Count, Flag, FloatArray
from hearsim.procedures.procedure import Procedure
from hearsim.procedures.tasks.nafc import Nafc
from hearsim.procedures.tasks.yes_no import YesNo
from hearsim.procedures.track import Direction, Track, TrackEnd
from hearsim.procedures.tracks.constant import Constant
from hearsim.procedures.tracks.staircase import Staircase

if TYPE_CHECKING:
    from pandas import DataFrame

_ENDLESS = 10**6
_UNSETTLED = ("no_fit", "at_bound")
_FEWEST_TRIALS = 15
"""Fewer trials cannot show that a person was unable to do the task."""


def _known_task(name: str) -> str:
    name = name.lower()
    count = name.removesuffix("afc")
    if name != "yes_no" and not (name != count and count.isdecimal() and int(count) > 1):
        raise ValueError(f"expected yes_no, or 2afc, 3afc and so on, not '{name}'")
    return name


class UpDown(Parameters):
    """The rule by which people's tracks moved."""

    down: Count = 2
    """The number of right answers in a row after which the task got harder."""
    up: Count = 1
    """The number of wrong answers in a row after which it got easier."""
    multiplicative: Flag = False
    """Whether steps were factors, so that the mean of reversals is geometric."""


class HumanTask(Parameters):
    """How people's trials were run."""

    task: Annotated[str, AfterValidator(_known_task)] | None = None
    """`2afc`, `3afc` and so on, for the number of possible answers, or `yes_no`. Threshold rules
    need it."""
    staircase: UpDown | None = None
    """`{down, up, multiplicative}`, for the rule `reversals`."""

    @property
    def chance(self) -> float | None:
        if self.task is None:
            return None
        return 0.5 if self.task == "yes_no" else 1 / int(self.task.removesuffix("afc"))


LIMIT_COLUMNS = {"above_range": "lower", "below_range": "upper"}
"""For each out-of-range status, the column that holds the limit that the threshold exceeds."""


def thresholds_from(
    trials: DataFrame,
    cell: list[str],
    variable: str,
    task: HumanTask,
    rule: ThresholdRule,
    easier: Direction | None = None,
) -> DataFrame:
    """Return a threshold for each cell.

    If it is known which values are `easier`, someone who could not do the task at any value is out
    of range on that side.
    """
    import pandas as pd

    found = []
    for values, rows in trials.groupby(cell, dropna=False, sort=False):
        try:
            result = _estimate(rows, variable, task, rule)
        except ParameterError as error:
            raise InputError(f"the rule {rule.kind} cannot take these trials: {error}") from None
        limits = (result.threshold, result.lower, result.upper)
        if result.status != "ok":
            played = rows[rows["target"] == 1] if task.task == "yes_no" else rows
            if (
                easier
                and result.status in _UNSETTLED
                and _fails(played, variable, task, rule, easier)
            ):
                result = Threshold(out_of_range(1 if easier == "higher" else -1, easy_end=True))
            tested = played[variable][np.isfinite(played[variable])]
            above, below = (result.status == side for side in LIMIT_COLUMNS)
            limits = (None, tested.max() if above else None, tested.min() if below else None)
        found.append((*values, *limits, result.status))
    numbers = dict.fromkeys(("threshold", "lower", "upper"), float)
    return pd.DataFrame(found, columns=[*cell, *numbers, "status"]).astype(numbers)


def _fails(
    targets: DataFrame, variable: str, task: HumanTask, rule: ThresholdRule, easier: Direction
) -> bool:
    """Whether accuracy stays below the threshold's at the easiest value, and in each third of the
    trials."""
    needed = getattr(rule, "p_correct", None) or 0.707
    if isinstance(rule, Reversals) and task.staircase:
        needed = Staircase.model_construct(**dict(task.staircase)).converges_on
    ranked = targets.sort_values(variable, ascending=easier == "lower", kind="stable")
    value, correct = ranked[variable].to_numpy(float), ranked["correct"].to_numpy(bool)
    if len(correct) < _FEWEST_TRIALS:
        return False
    parts = correct[value == value[0]], *np.array_split(correct, 3)
    return all(part.mean() < needed for part in parts)


def _estimate(rows: DataFrame, variable: str, task: HumanTask, rule: ThresholdRule) -> Threshold:
    value, correct = rows[variable].to_numpy(float, copy=True), rows["correct"].to_numpy(bool)
    target = np.ones(len(rows), dtype=int)
    if task.task == "yes_no":
        target = rows["target"].to_numpy(int)
        if target.all() or not target.any():
            return Threshold("no_fit")
        # hearsim's own catch trials have the value of the targets among which they fall.
        stray = (target == 0) & ~np.isin(value, value[target == 1])
        value[stray] = np.resize(value[target == 1], stray.sum())
    tracked = bool(rows["track"].notna().all())
    track = rows["track"].factorize(use_na_sentinel=False)[0]
    course: Track = Constant.model_construct(values=tuple(np.unique(value).tolist()), trials=1)
    ends: dict[int, TrackEnd] = {}
    easier = None
    if task.staircase and not tracked:
        raise InputError("a `staircase` needs a column `track`, which tells one run from the next")
    if task.staircase:
        tracks = [np.flatnonzero((track == each) & (target == 1)) for each in np.unique(track)]
        easier = _easier([(value[each], correct[each]) for each in tracks])
        _check_tracks(rows, variable, track, target == 1, easier)
        for number, each in enumerate(tracks):
            turns = _reversals(value[each], correct[each], task.staircase, easier)
            ends[number] = TrackEnd("reversals", {"reversals": turns, "on_bound": [0] * len(turns)})
        course = Staircase.model_construct(
            **dict(task.staircase), start=float(value[0]), steps=(2.0,), repeats=len(ends)
        )
        rule.check(_procedure(variable, task, _stopping_at(course, _ENDLESS), easier))
        course = _stopping_at(course, min(len(end.summary["reversals"]) for end in ends.values()))
    procedure = _procedure(variable, task, course, easier)
    try:
        rule.check(procedure)
    except ParameterError:
        if ends:  # it would take longer tracks
            return Threshold("incomplete")
        raise
    evidence = np.full((len(rows), procedure.intervals_per_trial), np.nan)
    record = Record(procedure, track, target, np.where(correct, target, 1 - target), evidence, ends)
    return checked_estimate(rule, Trials(variable, procedure.chance, value, correct, record))


def _check_tracks(
    rows: DataFrame, variable: str, track: Any, moving: NDArray[np.bool_], easier: Direction
) -> None:
    """Refuse a track that seems to hold several staircases, since its reversals would be
    meaningless."""
    for number, track_rows in rows.groupby(track):
        value, correct = track_rows[variable].to_numpy(float), track_rows["correct"].to_numpy(bool)
        sign = 1 if easier == "higher" else -1
        if (at := first_impossible_move(value, correct, moving[track == number], sign)) is not None:
            raise InputError(
                f"{track_rows['file'].iloc[at]}: "
                f"a track of {track_rows['listener'].iloc[at]} comes to "
                f"{value[at]:g} in its trial {at + 1}, which the staircase cannot have done; if it "
                "restarts there, or several are interleaved, name the column that tells them apart "
                "as `track`, and keep the rows in the order of the trials"
            )


def _stopping_at(staircase: Track, reversals: int) -> Track:
    return staircase.model_copy(update={"reversals": reversals})


def _procedure(variable: str, task: HumanTask, track: Track, easier: Direction | None) -> Procedure:
    """Build a procedure that describes the trials. It is never run, so it is not validated."""
    common: dict[str, Any] = {"variable": variable, "reference": {}, "easier": easier}
    if task.task == "yes_no":
        return YesNo.model_construct(**common, track=track, criterion=0.0)
    intervals = int(str(task.task).removesuffix("afc"))
    return Nafc.model_construct(**common, track=track, intervals=intervals)


def _easier(tracks: Sequence[tuple[FloatArray, NDArray[np.bool_]]]) -> Direction:
    """Infer the easier direction, since a staircase gets easier after wrong answers."""
    votes = sum(np.sign(np.diff(value)) @ np.where(right[:-1], -1, 1) for value, right in tracks)
    return "higher" if votes >= 0 else "lower"


def _reversals(
    value: FloatArray, correct: NDArray[np.bool_], rule: UpDown, easier: Direction
) -> list[float]:
    """The values at which a track turned, including a turn that its last answers called for."""
    moves = np.append(np.sign(np.diff(value)) * (1 if easier == "higher" else -1), 0)
    since_move = correct[np.flatnonzero(moves).max(initial=-1) + 1 :]
    if since_move[-rule.down :].sum() == rule.down:
        moves[-1] = -1
    elif (~since_move[-rule.up :]).sum() == rule.up:
        moves[-1] = 1
    moved = np.flatnonzero(moves)
    return list(value[moved[1:][np.diff(moves[moved]) != 0]].tolist())
