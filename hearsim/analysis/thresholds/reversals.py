"""The threshold as the mean of a staircase's last reversals."""

import math
from collections import Counter
from typing import Literal

import numpy as np

from hearsim.analysis.rule import Status, Threshold, ThresholdRule, Trials
from hearsim.analysis.thresholds.convergence import fault_in_tracks
from hearsim.analysis.thresholds.counts import Counts
from hearsim.analysis.thresholds.detections import Detections
from hearsim.analysis.thresholds.guessing import differ_from_reference
from hearsim.analysis.thresholds.limits import within_possible
from hearsim.analysis.thresholds.paths import converges_on, paths_of
from hearsim.analysis.thresholds.reversal_error import half_width
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.methods import MethodsContext, amount, counted
from hearsim.base.units import Count
from hearsim.procedures.procedure import Procedure
from hearsim.procedures.tracks.staircase import Staircase


class Reversals(ThresholdRule):
    """The mean of the last reversals of all of a cell's staircases; geometric if steps are factors.

    There is no number unless every track made all its reversals, since those that did would be a
    biased sample.
    """

    kind: Literal["reversals"] = "reversals"
    last: Count | None = None
    """How many reversals of each track to average. By default all after the last change of step
    size, or after the first reversal, less one if that leaves an odd number."""

    def check(self, procedure: Procedure) -> None:
        track = self._staircase(procedure)
        if self._count(track) > track.reversals:
            raise ParameterError(
                "last",
                f"needs {self._count(track)} reversals, and tracks stop at {track.reversals}",
            )

    def estimate(self, trials: Trials) -> Threshold:
        if (record := trials.record) is None:
            raise InputError("the rule reversals needs the record of the tracks that were run")
        count = self._count(track := self._staircase(record.procedure))
        if (paths := paths_of(trials)) is None:
            return Threshold("no_fit")
        scale, detections, target = paths.scale, Detections.of(trials), converges_on(trials, paths)
        ends = list(record.track_ends.values())
        stopped = Counter(end.stopped for end in ends)
        details = detections.false_alarms | {
            "p_correct": target,
            "last": count,
            "tracks": len(ends),
            "tracks_at_bound": stopped["at_bound"],
            "tracks_max_trials": stopped["max_trials"],
        }
        status: Status | None = None
        if len(ends) < track.repeats:
            status = "incomplete"
        elif not differ_from_reference(trials, detections, scale.sign):
            status = "no_fit"
        elif stopped["reversals"] < len(ends):
            status = "at_bound" if stopped["at_bound"] else "max_trials"
        elif detections.floor >= target or detections.bias_varies:
            status = "no_fit"
        if status:
            return Threshold(status, details=details)

        details["on_bound"] = float(np.mean([end.summary["on_bound"][-count:] for end in ends]))
        if fault := fault_in_tracks(trials, count):
            return Threshold(fault, details=details)
        last = np.array([list(map(scale.position, e.summary["reversals"][-count:])) for e in ends])
        mean, step = float(last.mean()), math.sqrt(math.prod(paths.last_steps()))
        targets = detections.has_target
        played = np.array(list(map(scale.position, detections.value[targets].tolist())))
        counts = Counts.of((played - mean) / step, detections.found[targets])
        half = step * half_width((last - mean) / step, counts, target, detections.floor)
        lower, upper = sorted(map(scale.value, (mean - half, mean + half)))
        return within_possible(Threshold("ok", scale.value(mean), lower, upper, details), trials)

    def _staircase(self, procedure: Procedure) -> Staircase:
        if not isinstance(procedure.track, Staircase):
            raise ParameterError(
                "kind",
                f"a {procedure.track.kind} track has no reversals; use a staircase, or the rule "
                "psychometric",
            )
        return procedure.track

    def _count(self, track: Staircase) -> int:
        settled = track.reversals - max(track.changes, default=1)
        return self.last or max(settled - settled % 2, 2)

    def methods_text(self, context: MethodsContext) -> str:
        track = self._staircase(context.procedure)
        mean = "geometric mean" if track.multiplicative else "mean"
        origin = track.scale(context.procedure.task_info()).origin
        return (
            f"the {mean} of x at the last {counted(self._count(track), 'reversal')} of "
            + ("all staircases of a cell" if track.repeats > 1 else "the staircase")
            + f", taken on its distance from {amount(origin or 0, context.variable_unit)}"
            * bool(origin)
            + f", which estimates the value for {track.methods_target(context)}"
            + ". Its 95 % interval followed from the answers and from the scatter of the reversals"
        )
