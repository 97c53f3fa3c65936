"""Lindahl's three rules, which fit a logistic function to the evidence and not to the answers."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hearsim.analysis.rule import Threshold, ThresholdRule, Trials, out_of_range
from hearsim.analysis.thresholds.convergence import fault_in_tracks
from hearsim.analysis.thresholds.detections import Detections, corrected_rate, false_alarm_details
from hearsim.analysis.thresholds.guessing import differ_from_reference
from hearsim.analysis.thresholds.least_squares import fit_logistic
from hearsim.analysis.thresholds.limits import within_possible
from hearsim.analysis.thresholds.sigmoids import sigmoid
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.methods import MethodsContext, number
from hearsim.base.units import Flag, FloatArray, Number
from hearsim.observers.detectors.neurometric import LINDAHL
from hearsim.procedures.procedure import Procedure

_RESAMPLES = 400


@dataclass(frozen=True, eq=False)
class _Scores:
    """A cell's decision variables."""

    x: FloatArray
    """The tested values, times -1 if lower ones are easier, in ascending order."""
    targets: list[FloatArray]
    """The targets' evidence at each value, sorted."""
    references: FloatArray
    reference_x: float | None

    @property
    def trials(self) -> FloatArray:
        return np.array([len(each) for each in self.targets], dtype=float)


class _Points(NamedTuple):
    """What the function is fitted to. Row 0 of `y` is the data, and the others are resamples."""

    x: FloatArray
    y: FloatArray
    weights: FloatArray


def _mean(scores: FloatArray, rng: np.random.Generator) -> FloatArray:
    """The mean, and then resamples of it."""
    error = scores.std(ddof=1) / math.sqrt(len(scores)) if len(scores) > 1 else 0.0
    return np.asarray(scores.mean() + error * _noise(rng))


def _noise(rng: np.random.Generator) -> FloatArray:
    return np.asarray(np.r_[0, rng.standard_normal(_RESAMPLES)])


class EvidenceRule(ThresholdRule):
    """Fits a logistic function of the value from 0 to 1, by least squares."""

    p_correct: Annotated[Number, Field(gt=0, lt=1)] = 0.707
    """The height of the function at threshold."""

    @abstractmethod
    def _points(self, scores: _Scores, rng: np.random.Generator) -> _Points: ...

    def _criterion(self, scores: _Scores) -> float:
        return float(scores.references.mean() + scores.targets[-1].mean()) / 2

    def check(self, procedure: Procedure) -> None:
        if procedure.variable not in procedure.reference:
            raise ParameterError(
                "kind",
                f"{self.kind} compares every value with one reference, so the procedure's "
                f"`reference` must set {procedure.variable}; or use the rule d_prime",
            )
        if procedure.direction is None:
            raise ParameterError("kind", f"{self.kind} needs the procedure's `easier`")

    def estimate(self, trials: Trials) -> Threshold:
        if (record := trials.record) is None:
            raise InputError(f"the rule {self.kind} needs the record of the evidence")
        self.check(procedure := record.procedure)
        direction = 1 if procedure.direction == "higher" else -1
        decided, is_target = procedure.decision_variables(
            record.evidence, record.target, record.gives
        )
        scores = _scores(decided, is_target, trials.value, procedure.reference_value, direction)
        if not len(scores.x) or not len(scores.references):
            return Threshold("no_fit", details=false_alarm_details(0, 0))
        criterion = self._criterion(scores)
        false_alarms = int(np.sum(scores.references > criterion))
        details = false_alarm_details(false_alarms, len(scores.references))
        details |= {"criterion": criterion, "p_correct": self.p_correct}

        detections = Detections.of(trials)
        if detections.catch is None:
            # The intervals of a trial need not be independent, but any may be the largest.
            found = decided[is_target] > np.where(is_target, -np.inf, decided).max(axis=1)
        else:
            found = decided[:, 0] > criterion
        if (
            len(scores.x) < 2
            or scores.targets[-1].mean() <= scores.references.mean()
            or details["false_alarm_rate"] >= self.p_correct
            or not differ_from_reference(trials, replace(detections, found=found), direction)
        ):
            return Threshold("no_fit", details=details)
        if fault := fault_in_tracks(trials):
            return Threshold(fault, details=details)
        return within_possible(self._fit(scores, direction, details), trials)

    def _fit(self, scores: _Scores, direction: int, details: dict[str, float]) -> Threshold:
        # The resamples are the same on every call, so that a result depends on its trials alone.
        x, y, weights = self._points(scores, np.random.default_rng(0))
        at, spread = fit_logistic(x, y, weights, self.p_correct)
        tested = y[0, -len(scores.x) :]
        too_hard = bool(at[0] > scores.x[-1] or tested.max() < self.p_correct)
        if too_hard or at[0] < scores.x[0] or tested.min() > self.p_correct:
            return Threshold(out_of_range(direction, easy_end=too_hard), details=details)
        lower, upper = np.quantile(at[1:], [0.025, 0.975]).tolist()
        centre = at[0] - spread[0] * math.log(self.p_correct / (1 - self.p_correct))
        if np.sum(np.abs(sigmoid("logistic", (x - centre) / spread[0]) - 0.5) < 0.45) < 2:
            # With fewer than two values on the slope, the data only say between which it lies.
            after = min(max(int(np.searchsorted(x, at[0])), 1), len(x) - 1)
            lower, upper = min(lower, x[after - 1]), max(upper, x[after])
        lower, upper = sorted(direction * float(v) for v in (min(lower, at[0]), max(upper, at[0])))
        details |= {"centre": direction * centre, "spread": direction * spread[0]}
        return Threshold("ok", direction * float(at[0]), lower, upper, details)

    def methods_fit(self, context: MethodsContext, what: str) -> str:
        """The description of a threshold from a function that is fitted to `what`."""
        return (
            f"the value at which a logistic function of x reached {number(self.p_correct)}, after "
            f"{context.cite_by_name(LINDAHL)}. The function was fitted by least squares to {what}"
        )


def _scores(
    decided: FloatArray,
    is_target: NDArray[np.bool_],
    value: FloatArray,
    reference: float | None,
    direction: int,
) -> _Scores:
    reference = reference if reference is not None and math.isfinite(reference) else None
    x, targets = np.asarray(value, dtype=float)[is_target.any(axis=1)], decided[is_target]
    tested = np.isfinite(x) & (x != reference)
    x, targets = direction * x[tested], targets[tested]
    order = np.lexsort((targets, x))
    values, starts = np.unique(x[order], return_index=True)
    reference_x = None if reference is None else direction * reference
    return _Scores(values, np.split(targets[order], starts[1:]), decided[~is_target], reference_x)


def _hit_rates(
    scores: _Scores, criteria: Sequence[FloatArray], rng: np.random.Generator
) -> _Points:
    rates = []
    for targets, criterion in zip(scores.targets, criteria, strict=True):
        hits = len(targets) - np.searchsorted(targets, criterion, side="right")
        rate = corrected_rate(hits[0], len(targets))
        rates.append(
            hits / len(targets) + math.sqrt(rate * (1 - rate) / len(targets)) * _noise(rng)
        )
    return _Points(scores.x, np.column_stack(rates), scores.trials)


class DecisionVariable(EvidenceRule):
    """The value at which the mean evidence is `p_correct` of the way from the reference's mean to
    the easiest value's, on a fitted logistic function.

    False alarms are counted at the midpoint of those two means.
    """

    kind: Literal["decision_variable"] = "decision_variable"

    def _points(self, scores: _Scores, rng: np.random.Generator) -> _Points:
        floor = _mean(scores.references, rng)[:, None]
        rise = np.column_stack([_mean(each, rng) for each in scores.targets]) - floor
        y = rise / np.maximum(rise[:, -1:], 1e-6 * rise[0, -1])
        if scores.reference_x is None:
            return _Points(scores.x, y, scores.trials)
        weights = np.r_[scores.trials.mean(), scores.trials]
        return _Points(np.r_[scores.reference_x, scores.x], np.c_[np.zeros(len(y)), y], weights)

    def methods_text(self, context: MethodsContext) -> str:
        return self.methods_fit(
            context,
            "the mean evidence for the target, on a scale from 0 for the reference to 1 for the "
            "easiest value",
        )


class FixedCriterion(EvidenceRule):
    """The value at which `p_correct` of the targets exceed a given criterion, on a fitted logistic
    function."""

    kind: Literal["fixed_criterion"] = "fixed_criterion"
    criterion: Number = 0.5
    """In the observer's own units. The default suits a classifier's probability."""

    def _criterion(self, scores: _Scores) -> float:
        return self.criterion

    def _points(self, scores: _Scores, rng: np.random.Generator) -> _Points:
        return _hit_rates(scores, [np.array([self.criterion])] * len(scores.x), rng)

    def methods_text(self, context: MethodsContext) -> str:
        return self.methods_fit(
            context, f"the proportion of targets whose evidence exceeded {number(self.criterion)}"
        )


class IdealCriterion(EvidenceRule):
    """The value at which `p_correct` of the targets exceed the midpoint between the reference's
    mean evidence and the easiest value's, on a fitted logistic function."""

    kind: Literal["ideal_criterion"] = "ideal_criterion"
    per_value: Flag = False
    """Whether each value has its own midpoint. The stored criterion and false alarms are still
    those of the easiest value."""

    def _points(self, scores: _Scores, rng: np.random.Generator) -> _Points:
        floor = _mean(scores.references, rng)
        midpoints = [(floor + _mean(each, rng)) / 2 for each in scores.targets]
        return _hit_rates(
            scores, midpoints if self.per_value else midpoints[-1:] * len(scores.x), rng
        )

    def methods_text(self, context: MethodsContext) -> str:
        which = "the same value" if self.per_value else "the easiest value"
        return self.methods_fit(
            context,
            "the proportion of targets whose evidence exceeded the midpoint between the mean "
            f"evidence for the reference and that for targets at {which}",
        )
