"""The threshold at which a fitted psychometric function reaches a proportion correct."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hearsim.analysis.rule import Status, Threshold, ThresholdRule, Trials, out_of_range
from hearsim.analysis.thresholds.convergence import fault_in_tracks
from hearsim.analysis.thresholds.counts import Counts
from hearsim.analysis.thresholds.detections import Detections
from hearsim.analysis.thresholds.guessing import differ_from_reference
from hearsim.analysis.thresholds.limits import within_possible
from hearsim.analysis.thresholds.paths import paths_of
from hearsim.analysis.thresholds.posterior import Posterior, PosteriorFit, allowing_for_shape
from hearsim.analysis.thresholds.sigmoids import Curve, Shape
from hearsim.base.component import split_unit
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.methods import MethodsContext, percent, sentences
from hearsim.base.units import FloatArray, Fraction
from hearsim.procedures.procedure import Procedure
from hearsim.procedures.tasks.detection import Detection
from hearsim.procedures.track import AdaptiveTrack, Direction

_TWO_DOWN_ONE_UP = 0.707
_FITTED_VALUES = 128
"""More distinct values than this are pooled, which bounds the time that a fit takes."""
_SCREENED_VALUES = 16
"""Tests of trend need several trials at each value."""
_P_FLAT = 0.01
_P_HINT = 0.05
"""The significance level for minor decisions, such as the choice between two statuses."""
_P_MISFIT = 0.01


@dataclass(frozen=True)
class _Axis:
    """The scale on which the function has its shape, turned so that accuracy rises along it."""

    log: bool
    direction: int

    def position(self, values: FloatArray) -> FloatArray:
        with np.errstate(divide="ignore"):
            return self.direction * (np.log10(np.maximum(values, 0)) if self.log else values)

    def value(self, position: float) -> float:
        return float(10 ** (self.direction * position) if self.log else self.direction * position)

    def beyond(self, *, easy_end: bool) -> Status:
        return out_of_range(self.direction, easy_end=easy_end)


class FittedRule(ThresholdRule):
    """Reads a threshold from a psychometric function that is fitted to the answers."""

    shape: Shape = "logistic"
    """The shape along the axis. `weibull` is the Weibull function of the value on a log axis, and
    its counterpart for decibels, the Gumbel function, on a linear one."""
    axis: Literal["auto", "linear", "log"] = "auto"
    """`auto` is log, unless the variable is in dB or has negative values. `off`, and 0 on a log
    axis, lie at the floor of a rising function and at the ceiling of a falling one."""
    direction: Literal["auto", "rising", "falling"] = "auto"
    """Whether accuracy rises with the value, or falls as it does with a masker's level. `auto`
    follows the procedure, or else the data. If they show no trend it assumes rising, except for a
    variable in dB whose name begins with `masker` or `noise`; that only chooses which out-of-range
    status."""
    asymptotes: Literal["chance", "free"] = "chance"
    """`chance` fixes the floor at the procedure's guess rate and expects few lapses, except from
    an observer that draws its answer from probabilities. `free` estimates floor and ceiling, for
    curves that level off above chance or well below 100 %. With catch
    trials the floor is always estimated, from the false alarms."""
    lapse: Fraction | None = None
    """The error rate that remains at the easiest values: one minus the ceiling. Estimated unless
    given."""

    @property
    def _ceiling(self) -> float:
        return 1 - (self.lapse or 0) - 1e-9

    def check(self, procedure: Procedure) -> None:
        self._check_axis(procedure.variable or "", procedure.track.known_values())

    def _check_axis(self, variable: str, values: Sequence[float]) -> None:
        if self.axis == "log" and (negative := [v for v in values if -math.inf < v < 0]):
            raise ParameterError(
                "axis", f"a log axis cannot hold {variable} = {negative[0]:g}; use linear"
            )

    def _estimate(self, trials: Trials, target: float) -> Threshold:
        """Where the share of targets that are found reaches `target`."""
        detections = Detections.of(trials)
        result = self._threshold(trials, detections, target)
        if result.status == "ok" and (fault := fault_in_tracks(trials)):
            result = Threshold(fault)
        result = replace(result, details={**result.details, **detections.false_alarms})
        return within_possible(result, trials)

    def _threshold(self, trials: Trials, detections: Detections, target: float) -> Threshold:
        values, targets = detections.value, detections.has_target
        if not np.all(values < math.inf):
            raise InputError(f"{trials.variable} must be a number or off in every trial")
        lowest = float(values.min(where=np.isfinite(values), initial=math.inf))
        # A staircase may go below 0 from any start, which is not a mistake in `axis`.
        if detections.adaptive and self.axis == "log":
            lowest = max(lowest, 0)
        self._check_axis(trials.variable, [lowest])
        in_db = split_unit(trials.variable)[1].startswith("db")
        log = self.axis == "log" or (self.axis == "auto" and not in_db and lowest >= 0)
        counts = Counts.of(_Axis(log, 1).position(values[targets]), detections.found[targets])
        counts = counts.pooled(_FITTED_VALUES)
        if len(counts.finite_x) < 2 or not detections.floor < target < self._ceiling:
            return Threshold("no_fit")
        masker = in_db and trials.variable.lower().startswith(("masker", "noise"))
        easier = trials.record.procedure.direction if trials.record else None
        axis = _Axis(log, self._direction(counts, easier, presumed=-1 if masker else 1))
        if axis.direction < 0:
            counts = counts.mirrored()
        if not differ_from_reference(trials, detections, axis.direction) or detections.bias_varies:
            return Threshold("no_fit")
        # A direction that is read from the data gives flat ones two chances to show a trend.
        tails = 1 if easier or self.direction != "auto" else 2
        if refusal := self._screen(counts, axis, target, detections.adaptive, tails):
            return refusal
        step = _step(trials, axis)
        # An observer that draws its answer from probabilities may level off at any accuracy.
        draws_answer = trials.record is not None and trials.record.gives == "probabilities"
        few_lapses = self.asymptotes == "chance" and not draws_answer
        if detections.catch is None:
            floor = None if self.asymptotes == "free" else trials.chance
            return self._fit(counts, axis, target, floor, step, few_lapses)
        # Catch trials measure the floor, as a value that is infinitely hard would.
        catch = detections.catch
        with_catch = Counts(
            np.r_[-math.inf, counts.x],
            np.r_[catch.sum(), counts.trials],
            np.r_[detections.found[catch].sum(), counts.correct],
        )
        return self._fit(with_catch, axis, target, None, step, few_lapses)

    def curve(self, result: Threshold, values: FloatArray) -> FloatArray | None:
        if result.threshold is None:
            return None
        found = result.details
        axis = _Axis(bool(found["log_axis"]), int(found["direction"]))
        at = axis.position(np.array(result.threshold))
        curve = Curve(
            self.shape, found["p_correct"], at, found["width"], found["floor"], found["lapse"]
        )
        return curve(axis.position(np.asarray(values, dtype=float)))

    def _direction(self, counts: Counts, easier: Direction | None, presumed: int) -> int:
        if self.direction != "auto":
            return 1 if self.direction == "rising" else -1
        if easier:
            return 1 if easier == "higher" else -1
        coarse = counts.pooled(_SCREENED_VALUES)
        p_flat, direction = min((coarse.p_flat(), 1), (coarse.mirrored().p_flat(), -1))
        return direction if p_flat < _P_HINT else presumed

    def _screen(
        self, counts: Counts, axis: _Axis, target: float, adaptive: bool, tails: int
    ) -> Threshold | None:
        """The result for data that can have no threshold, whatever the shape."""
        coarse = counts.pooled(_SCREENED_VALUES)
        if coarse.clearly_falls():
            return Threshold("no_fit")
        rising = counts.isotonic()[np.isfinite(counts.x)]
        crosses = rising[0] <= target <= rising[-1]
        if adaptive and crosses:
            # An adaptive track stays near threshold, where there is little trend to find. The
            # evidence is that it stays there with accuracy above chance.
            return None
        # An adaptive track heaps its trials near threshold, which leaves a test of trend weak.
        heaped = coarse.trials.max() >= 3 * coarse.trials.min()
        if coarse.p_flat() < (_P_HINT if heaped else _P_FLAT / tails):
            return None if crosses else Threshold(axis.beyond(easy_end=rising[-1] < target))
        # Flat data are out of range only if they lie clearly to one side of the target.
        if crosses or _P_HINT < counts.p_at_most(target, math.inf) < 1 - _P_HINT:
            return Threshold("no_fit")
        return Threshold(axis.beyond(easy_end=rising[-1] < target))

    def _fit(
        self,
        counts: Counts,
        axis: _Axis,
        target: float,
        floor: float | None,
        step: float | None,
        few_lapses: bool,
    ) -> Threshold:
        posterior = Posterior(counts, self.shape, target, floor, self.lapse, few_lapses, step)
        fit = posterior.fit()
        df = max(len(counts.x) - 2 - (floor is None) - (self.lapse is None), 0)
        fitted = fit.curve(counts.x)
        dispersion, p_fit = counts.misfit(fitted, df)
        if p_fit >= _P_MISFIT:
            dispersion = 1.0
        else:
            # Many trials would give a wrong shape a narrow interval: Finney's heterogeneity factor.
            fewer = Counts(counts.x, counts.trials / dispersion, counts.correct / dispersion)
            posterior = replace(posterior, counts=fewer)
            fit = posterior.fit()

        position = float(fit.curve.threshold)
        if counts.contradicts(position, posterior.target):
            return Threshold("no_fit")
        if not counts.finite_x[0] <= position <= counts.finite_x[-1]:
            return Threshold(axis.beyond(easy_end=position > counts.finite_x[-1]))
        interval = fit.threshold_interval
        if self.shape == "logistic":
            interval = allowing_for_shape(fit, posterior.counts)
        lower, upper = sorted(map(axis.value, interval))
        goodness = {"deviance": counts.deviance(fitted), "df": df, "dispersion": dispersion}
        details = _parameters(fit, axis) | goodness | ({"p_fit": p_fit} if df else {})
        return Threshold("ok", axis.value(position), lower, upper, details)

    def methods_fit(self, context: MethodsContext, criterion: str) -> str:
        """The description of a threshold at which the function reached `criterion`."""
        procedure = context.procedure
        has_negative = any(-math.inf < each < 0 for each in procedure.track.known_values())
        in_db, reference = context.variable_unit.startswith("dB"), procedure.reference_value
        stays_positive = (
            procedure.direction == "higher" and reference is not None and reference >= 0
        )
        axis = "the logarithm of x"
        if self.axis == "linear" or (self.axis == "auto" and (in_db or has_negative)):
            axis = "x"
        elif (
            self.axis == "auto"
            and isinstance(procedure.track, AdaptiveTrack)
            and not stays_positive
        ):
            axis += " (or in x itself, if a track reached negative values)"
        floor = f"fixed at chance ({percent(round(procedure.chance, 3))})"
        if isinstance(procedure, Detection):
            floor = "estimated with the help of the false alarms"
        elif self.asymptotes == "free":
            floor = "estimated"
        ceiling = "estimated" if self.lapse is None else f"fixed at {percent(1 - self.lapse)}"
        asymptotes = f"its lower asymptote {floor} and its upper asymptote {ceiling}"
        if floor == ceiling:
            asymptotes = "both asymptotes estimated"
        shape = {
            "logistic": "logistic",
            "gaussian": "a cumulative Gaussian",
            "weibull": "a Gumbel (log-Weibull) function",
        }[self.shape]
        return sentences(
            "the value at which a psychometric function, fitted to all trials of a cell, reached "
            f"{criterion}",
            f"The function was {shape} in {axis}, with {asymptotes}",
            "The fit was Bayesian, and gave the posterior median with a 95 % interval",
        )


class Psychometric(FittedRule):
    """Fits a psychometric function and gives the value at which it reaches `p_correct`.

    The threshold is the posterior median and its interval holds the central 95 %. Data that are
    flat, at chance or not monotonic, or that do not cross `p_correct`, get a status and no number.
    """

    kind: Literal["psychometric"] = "psychometric"
    p_correct: Fraction | None = None
    """The proportion correct at threshold. By default 0.707, where a 2-down 1-up staircase
    converges, or halfway from chance to 1 if guessing does that well. With catch trials it is
    the hit rate."""

    def check(self, procedure: Procedure) -> None:
        super().check(procedure)
        self._check_target(procedure.guess_rate)

    def estimate(self, trials: Trials) -> Threshold:
        guess_rate = trials.record.procedure.guess_rate if trials.record else trials.chance
        self._check_target(guess_rate)
        return self._estimate(trials, self._target(guess_rate))

    def _target(self, chance: float) -> float:
        if self.p_correct is not None:
            return self.p_correct
        return _TWO_DOWN_ONE_UP if chance < _TWO_DOWN_ONE_UP else (1 + chance) / 2

    def _check_target(self, chance: float) -> None:
        if (target := self._target(chance)) <= chance:
            raise ParameterError("p_correct", f"{target:g} must be above chance, {chance:.3g}")
        if target >= self._ceiling:
            raise ParameterError(
                "p_correct", f"{target:g} must be below the ceiling, {self._ceiling:g}"
            )

    def methods_text(self, context: MethodsContext) -> str:
        share = percent(self._target(context.procedure.guess_rate))
        has_catch = isinstance(context.procedure, Detection)
        return self.methods_fit(
            context, f"a hit rate of {share}" if has_catch else f"{share} correct"
        )


def _step(trials: Trials, axis: _Axis) -> float | None:
    """The size on the axis of a staircase's last steps, where it spent most of its moves."""
    if (paths := paths_of(trials)) is None:
        return None
    positions = [move.position for moves in paths.moves.values() for move in moves]
    if not positions:
        return None
    ends = np.median(positions) + np.array([0, math.sqrt(math.prod(paths.last_steps()))])
    first, second = axis.position(np.array([paths.scale.value(end) for end in ends])).tolist()
    return step if 0 < (step := abs(second - first)) < math.inf else None


def _parameters(fit: PosteriorFit, axis: _Axis) -> dict[str, float]:
    return {
        "p_correct": fit.curve.target,
        "log_axis": float(axis.log),
        "direction": float(axis.direction),
        "slope": axis.direction * fit.curve.slope(),
        "width": float(fit.curve.width),
        "width_lower": fit.width_interval[0],
        "width_upper": fit.width_interval[1],
        "floor": float(fit.curve.floor),
        "lapse": float(fit.curve.lapse),
    }
