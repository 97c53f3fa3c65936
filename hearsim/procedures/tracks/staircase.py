"""Transformed and weighted up-down staircases."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from hearsim.base.errors import ParameterError
from hearsim.base.methods import (
    Citation,
    MethodsContext,
    amount,
    counted,
    listed,
    number,
    percent,
    sentences,
    step_unit,
)
from hearsim.base.units import Count, Flag, Number, Positive
from hearsim.procedures.tasks.detection import Detection
from hearsim.procedures.track import AdaptiveTrack, Direction, Series, TaskInfo, Tracker

LEVITT = Citation(
    "Levitt, H.",
    1971,
    "Transformed up-down methods in psychoacoustics",
    "Journal of the Acoustical Society of America 49, 467-477",
)
_KAERNBACH = Citation(
    "Kaernbach, C.",
    1991,
    "Simple adaptive testing with the weighted up-down method",
    "Perception & Psychophysics 49, 227-229",
)

_LISTED = BeforeValidator(lambda given: [given] if isinstance(given, int | float) else given)
_REACH = math.log(1e6)
"""How far from its start a multiplicative track may go, so that its values stay distinct."""


class Scale(NamedTuple):
    """The axis on which a staircase's steps are even. Higher positions are easier."""

    sign: int
    origin: float | None
    """Where distances are measured from, if steps are factors."""
    side: int
    """Whether the values lie above the origin (1) or below (-1)."""

    def position(self, value: float) -> float:
        if self.origin is None:
            return self.sign * value
        distance = self.side * (value - self.origin)
        return self.sign * self.side * (math.log(distance) if distance > 0 else -math.inf)

    def value(self, position: float) -> float:
        if self.origin is None:
            return self.sign * position
        return self.origin + self.side * math.exp(self.sign * self.side * position)


class Staircase(AdaptiveTrack):
    """An up-down staircase, which gets harder after `down` right answers in a row and easier after
    `up` wrong ones."""

    layout_keys = frozenset({"repeats"})

    kind: Literal["staircase"] = "staircase"
    down: Annotated[Count, Field(le=100)] = 2
    """The number of right answers in a row after which the task gets harder."""
    up: Annotated[Count, Field(le=100)] = 1
    """The number of wrong answers in a row after which it gets easier."""
    start: Number
    """The first value, which should be clearly audible."""
    steps: Annotated[tuple[Positive, ...], Field(min_length=1), _LISTED]
    """The step sizes in order of use, in the variable's unit, or factors if `multiplicative`."""
    change_at: Annotated[tuple[Count, ...], _LISTED] | None = None
    """The reversals at which each later step size comes into use; by default 2, 4 and so on."""
    multiplicative: Flag = False
    """Whether steps multiply and divide the distance from the reference's value (from 0, if the
    reference has none or is `off`)."""
    up_weight: Positive = 1.0
    """How many steps a move to an easier value takes. With `down: 1`, 3 converges on 75 %."""
    bounds: tuple[Number | None, Number | None] = (None, None)
    """The lowest and highest value, either of which may be null. A track is held at a bound, and
    never passes the reference's value."""
    max_held: Count = 5
    """A track stops as `at_bound` once a bound has blocked this many moves in a row."""
    reversals: Count = 12
    """The number of reversals after which a track stops."""
    max_trials: Count = 1000
    """The number of trials, catch trials included, after which it stops in any case."""
    repeats: Annotated[Count, Field(le=1_000_000)] = 1
    """The number of independent tracks in each cell."""

    @property
    def changes(self) -> Sequence[int]:
        return range(2, 2 * len(self.steps), 2) if self.change_at is None else self.change_at

    @property
    def converges_on(self) -> float:
        """The proportion correct at which the moves up and down cancel."""
        low, high = 0.0, 1.0
        for _ in range(40):
            p = (low + high) / 2
            # The odds that a run of `down` successes comes before a run of `up` failures.
            harder = p ** (self.down - 1) * (1 - (1 - p) ** self.up)
            easier = (1 - p) ** (self.up - 1) * (1 - p**self.down)
            low, high = (low, p) if harder > easier * self.up_weight else (p, high)
        return low

    @property
    def typical_trials(self) -> int:
        return min(self.max_trials, math.ceil((1.7 * self.reversals + 4) * max(self.down, self.up)))

    def series(self) -> list[Series]:
        return [Series(track, self.start, self.max_trials) for track in range(self.repeats)]

    def known_values(self) -> list[float]:
        # Factors never take a track to 0, which need not be playable.
        unreached = (None, 0) if self.multiplicative else (None,)
        return [self.start, *(b for b in self.bounds if b is not None and b not in unreached)]

    def easiest(self, easier: Direction | None) -> float:
        return self.start

    def scale(self, task: TaskInfo) -> Scale:
        origin = _finite(task.reference) or 0.0
        sign, side = (1 if task.easier == "higher" else -1), (1 if self.start > origin else -1)
        return Scale(sign, origin if self.multiplicative else None, side)

    def tracker(self, task: TaskInfo) -> Tracker:
        scale, reference = self.scale(task), _finite(task.reference)
        if (p_correct := self.converges_on) <= task.chance + 1e-6:
            raise ParameterError(
                "down",
                f"this staircase converges on {p_correct:.1%} correct, and guessing gives "
                f"{task.chance:.1%}; raise `down` or `up_weight`",
            )
        if reference is not None:
            rule = f"must be {task.easier} than the reference's {task.variable}, {reference:g}"
            if scale.sign * (self.start - reference) <= 0:
                raise ParameterError("start", rule)
            if any(scale.sign * (value - reference) < 0 for value in self.known_values()):
                raise ParameterError("bounds", f"{rule}, or equal to it")
        if self.start == scale.origin:
            raise ParameterError("start", "a multiplicative track cannot move from 0")
        return _Climb(self, scale, reference)

    @model_validator(mode="after")
    def _check(self) -> Self:
        low, high = self.bounds
        if low is not None and high is not None and low >= high:
            raise ParameterError("bounds", "give the lowest value and then a higher one")
        if (low is not None and self.start < low) or (high is not None and self.start > high):
            raise ParameterError("start", f"{self.start:g} is outside the bounds")
        if self.multiplicative and min(self.steps) <= 1:
            raise ParameterError("steps", "multiplicative steps are factors above 1")
        if len(self.changes) != len(self.steps) - 1:
            raise ParameterError("change_at", "needs one reversal for each step after the first")
        if any(later <= earlier for earlier, later in pairwise(self.changes)):
            raise ParameterError("change_at", "must rise")
        if self.changes and self.changes[-1] >= self.reversals:
            raise ParameterError(
                "reversals", f"must be above {self.changes[-1]}, where the last step size begins"
            )
        return self

    def methods_target(self, context: MethodsContext) -> str:
        """Return the point of convergence as a phrase, such as "70.7 % correct"."""
        share = percent(round(self.converges_on, 3))
        return (
            f"a hit rate of {share}"
            if isinstance(context.procedure, Detection)
            else f"{share} correct"
        )

    def methods_text(self, context: MethodsContext) -> str:
        unit, is_weighted = context.variable_unit, self.up_weight != 1
        works = context.cite(LEVITT, *[_KAERNBACH] * is_weighted)
        first, *later = (
            amount(step, "" if self.multiplicative else step_unit(unit)) for step in self.steps
        )
        sizes = listed(
            [
                first,
                *(
                    f"{step} from reversal {at} on"
                    for step, at in zip(later, self.changes, strict=True)
                ),
            ]
        )
        steps = f"Its step size was {sizes}"
        if self.multiplicative:
            origin = _finite(context.procedure.reference_value)
            what = f"the distance of x from {amount(origin, unit)}" if origin else "x"
            steps = f"Its steps multiplied or divided {what} by a factor of {sizes}"
        limits = listed(
            f"{side} {amount(bound, unit)}"
            for side, bound in zip(("at or above", "at or below"), self.bounds, strict=True)
            if bound is not None
        )
        held = f", or when a bound had blocked {counted(self.max_held, 'move')} in a row"
        return sentences(
            f"a {self.down}-down {self.up}-up staircase {works}, which converges on "
            f"{self.methods_target(context)}",
            f"It started at {amount(self.start, unit)}" + f", and was kept {limits}" * bool(limits),
            steps,
            f"Its moves towards easier values were {number(self.up_weight)} steps long"
            * is_weighted,
            f"It ended after {counted(self.reversals, 'reversal')}, or after at most "
            f"{counted(self.max_trials, 'trial')}{held * bool(limits)}",
            f"Each cell had {counted(self.repeats, 'staircase')}",
        )


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


class _Climb(Tracker):
    def __init__(self, track: Staircase, scale: Scale, reference: float | None) -> None:
        self._track, self._scale = track, scale
        self._steps = [math.log(step) if track.multiplicative else step for step in track.steps]
        self._decimals = 8 - math.floor(math.log10(min(track.steps)))
        self.value, self._position = track.start, scale.position(track.start)
        low, high = track.bounds
        ends = (-math.inf if low is None else low, math.inf if high is None else high)
        self._hardest, self._easiest = sorted(map(scale.position, ends))
        self._reference = -math.inf if reference is None else scale.position(reference)
        reach = _REACH if track.multiplicative else math.inf
        self._hardest = max(self._hardest, self._reference, self._position - reach)
        self._easiest = min(self._easiest, self._position + reach)
        given = [*track.known_values(), *([] if reference is None else [reference])]
        self._as_given = {self._rounded(value): value for value in given}
        self._limits = [self._value_at(end) for end in (self._hardest, self._easiest)]
        self._right = self._wrong = self._heading = self._held = 0
        self._reversals: list[float] = []

    def _rounded(self, value: float) -> float:
        """Round a value so that every path to it gives the same float, since values seed trials."""
        # Rounding twice settles which way a value that ends in exactly 5 goes.
        if (origin := self._scale.origin) is None:
            return round(round(value, self._decimals + 2), self._decimals) + 0.0
        distance = float(f"{float(f'{value - origin:.11e}'):.8e}")
        return float(f"{origin + distance:.14e}")

    def _value_at(self, position: float) -> float:
        value = self._rounded(self._scale.value(position))
        return self._as_given.get(value, value)

    def update(self, correct: bool) -> None:
        self._right, self._wrong = (self._right + 1, 0) if correct else (0, self._wrong + 1)
        if self._right == self._track.down or self._wrong == self._track.up:
            self._right = self._wrong = 0
            self._move(-1 if correct else 1)

    def _move(self, heading: int) -> None:
        track = self._track
        if heading == -self._heading:
            self._reversals.append(self.value)
            if len(self._reversals) == track.reversals:
                self.stopped = "reversals"
                return
        self._heading = heading
        step = self._steps[bisect_right(track.changes, len(self._reversals))]
        wanted = self._position + (step * track.up_weight if heading > 0 else -step)
        self._position = min(max(wanted, self._hardest), self._easiest)
        before, self.value = self.value, self._value_at(self._position)
        # A track stays at the reference only by lucky guesses, so it returns by itself.
        held = self.value == before and self._position != self._reference
        self._held = self._held + 1 if held else 0
        if self._held == track.max_held:
            self.stopped = "at_bound"

    def summary(self) -> Mapping[str, Sequence[float]]:
        on_bound = [float(value in self._limits) for value in self._reversals]
        return {"reversals": self._reversals, "on_bound": on_bound}
