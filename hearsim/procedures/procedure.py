"""The base class of procedures, which lay out a trial and turn evidence into an answer."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from hearsim.base.component import Component
from hearsim.base.errors import ParameterError, inside
from hearsim.base.hashing import code_key, digest
from hearsim.base.methods import MethodsContext, amount, listed, quantity, quoted, setting_text
from hearsim.base.seeds import Seed
from hearsim.base.units import OFF, FloatArray, IntArray
from hearsim.observers.observer import ListeningObserver, Memory, Observer
from hearsim.periphery.neurogram import Neurogram
from hearsim.procedures.outcome import Answer
from hearsim.procedures.track import AdaptiveTrack, Direction, TaskInfo, Track
from hearsim.stimuli.corpora.corpus import Item


class Layout(NamedTuple):
    """The plan of one trial: what each interval holds, and which answer is right."""

    signal: tuple[bool, ...]
    """For each interval, whether it holds the target stimulus or the reference."""
    target: int
    """The right answer."""
    catch: bool = False
    """Whether the trial only measures false alarms, and so does not move a track."""
    item: Item | None = None
    """The recording that is played. The evidence is then for each class, not each interval."""


class Procedure(Component, family="procedure"):
    """The base class of procedures, which say how a trial is laid out and answered.

    A subclass defines `answers`, `intervals_per_trial`, `layout` and `choose`.
    """

    has_corpus: ClassVar[bool] = False
    """Whether each trial plays one recording of a corpus."""
    layout_keys: ClassVar[frozenset[str]] = frozenset({"variable", "reference", "easier", "track"})
    """The names of parameters that only select which trials are run, and change no single trial."""

    variable: str | None = None
    """The name of the value that the track sets. Without one, the procedure measures accuracy."""
    reference: dict[str, Any] = Field(min_length=1)
    """The values of the variable, or of conditions, in the intervals without the target."""
    easier: Direction | None = None
    """Which values make the task easier; by default those further from the reference's."""
    track: Track
    """How the values are chosen."""

    @property
    @abstractmethod
    def answers(self) -> int:
        """The number of possible answers."""

    @property
    @abstractmethod
    def intervals_per_trial(self) -> int:
        """The number of intervals that are played in each trial."""

    @abstractmethod
    def layout(self, seed: Seed) -> Layout:
        """Draw the `Layout` of one trial. All randomness must come from `seed`."""

    @abstractmethod
    def choose(
        self, evidence: Sequence[float], observer: Observer, criterion: float | None, seed: Seed
    ) -> int:
        """Return the answer, from 0 to `answers` - 1, given a score or vote for each interval.

        `criterion` is what `learn_criterion` returned, if it was called. `seed` breaks ties. The
        evidence already includes the observer's internal noise, and lapses are applied afterwards.
        """

    def score(self, layout: Layout, response: int) -> float:
        """How much of an answer is right: 1 for the right answer, and otherwise from 0 to below 1.

        An adaptive track is given this score. A procedure whose answer has several parts, such as
        three digits, can override it to give partial credit.
        """
        return response == layout.target

    def evidence(
        self,
        observer: ListeningObserver,
        responses: Sequence[Neurogram],
        memory: Memory,
        seed: Seed,
    ) -> Sequence[Sequence[float]]:
        """Return the observer's evidence for one trial's responses, as a row for each decision."""
        evidence = observer.evidence(responses, memory, seed)
        if len(evidence) != len(responses):
            raise ValueError(
                f"{observer.kind} gave {len(evidence)} numbers for {len(responses)} intervals"
            )
        return [evidence]

    def with_noise(
        self, observer: Observer, evidence: Sequence[Sequence[float]], seed: Seed
    ) -> list[list[float]]:
        """Return the rows of `evidence` with the observer's internal noise added."""
        return [observer.with_noise(row, seed.child("internal noise")) for row in evidence]

    def practice_value(self, observer: Observer, value: float | None) -> float | None:
        """The value of the variable at which an observer practises for a trial at `value`."""
        if value is None or not isinstance(observer, ListeningObserver):
            return value
        return observer.practice_value(value, self.easiest) if observer.practice_pairs else value

    def learns_criterion(self, observer: Observer) -> bool:
        """Whether `learn_criterion` has to be called before this observer can answer."""
        return self.criterion_trials > 0 and observer.gives != "probabilities"

    def trial_layout(self, seed: Seed, track: int, trial: int) -> Layout:
        """Return the layout of trial number `trial` of track number `track`.

        By default this calls `layout`. Override it if the trials follow an order.
        """
        return self.layout(seed)

    def for_fold(self, fold: int, seed: Seed) -> "Procedure":
        """Return the procedure for one cross-validation fold, if it holds recordings out."""
        return self

    @property
    def extremes(self) -> Sequence[Item]:
        """The shortest and the longest recording of the corpus."""
        return ()

    @property
    def by_frame(self) -> bool:
        """Whether each frame of a recording gets an answer of its own."""
        return False

    def check_observer(self, observer: Observer) -> None:
        """Raise a ParameterError if the observer's kind of evidence cannot answer the question."""

    @property
    def criterion_trials(self) -> int:
        """The number of trials without a target that `learn_criterion` needs."""
        return 0 if type(self).learn_criterion is Procedure.learn_criterion else 200

    def learn_criterion(self, evidence: Sequence[Sequence[float]]) -> float | None:
        """Return the criterion for `choose`, given the evidence of trials without a target."""
        return None

    @property
    def classes(self) -> Sequence[str]:
        """The names of the answers, if accuracy is to be shown separately for each right answer."""
        return ()

    @property
    def chance(self) -> float:
        """The probability that a random answer is right."""
        return 1 / self.answers

    @property
    def guess_rate(self) -> float:
        """The expected share of targets that are found by guessing; 0 if that is not known."""
        return self.chance

    def success_rate(self, d_prime: float, false_alarm_rate: float, gives: str) -> float:
        """Return the share of targets found, for Gaussian scores of equal variance, d' apart.

        `gives` is the observer's kind of evidence. By default the target's score must be the
        largest; only a procedure with catch trials reads the false-alarm rate.
        """
        from scipy.special import ndtr

        score, weight = np.polynomial.hermite_e.hermegauss(96)
        return float(weight @ ndtr(score + d_prime) ** (self.answers - 1) / weight.sum())

    def decision_variables(
        self, evidence: FloatArray, target: IntArray, gives: str
    ) -> tuple[FloatArray, NDArray[np.bool_]]:
        """Return the numbers that decide each trial, and a mask of those that belong to a target.

        `evidence` and both results have a row for each trial. `target` holds the right answers.
        """
        return evidence, np.arange(evidence.shape[1]) == target[:, None]

    def answer(
        self,
        evidence: Sequence[float],
        target: int,
        observer: Observer,
        criterion: float | None,
        seed: Seed,
    ) -> Answer:
        """Return the observer's answer to one row of evidence, including any lapse."""
        lapse, p_correct = observer.lapse_rate, None
        if observer.gives == "probabilities":
            total = sum(evidence)
            draw = seed.child("draw").uniform() * total
            response = sum(edge <= draw for edge in accumulate(evidence[:-1]))
            p_correct = (1 - lapse) * evidence[target] / total + lapse * self.chance
        else:
            response = self.choose(evidence, observer, criterion, seed)
        if lapse and seed.child("lapse").uniform() < lapse:
            response = pick(self.answers, seed.child("guess"))
        return Answer(response, p_correct)

    @property
    def reference_value(self) -> float | None:
        """The variable's value in the reference intervals, if they have one of their own."""
        value = self.reference.get(self.variable or "")
        if isinstance(value, str):
            if value.lower() == "off":
                return OFF
            with suppress(ValueError):  # a stimulus takes a number in quotes as that number
                return float(value)
        return float(value) if isinstance(value, int | float) else None

    @property
    def direction(self) -> Direction | None:
        """Which values are easier, if that is given or follows from the reference."""
        reference, values = self.reference_value, self.track.known_values()
        if self.easier or reference is None or not values:
            return self.easier
        if min(values) >= reference:
            return "higher"
        return "lower" if max(values) <= reference else None

    def easiest(self) -> float:
        """Return a value of the variable at which the target is clearly audible."""
        if (value := self.track.easiest(self.direction)) is None:
            raise self._needs_direction()
        return value

    def task_info(self) -> TaskInfo:
        """Return what an adaptive track needs to know about this task."""
        if self.direction is None:
            raise self._needs_direction()
        return TaskInfo(self.variable or "", self.direction, self.reference_value, self.guess_rate)

    def _needs_direction(self) -> ParameterError:
        return ParameterError(
            "easier",
            f"say whether `higher` or `lower` values of {self.variable} make the task easier, "
            "since the reference does not show it",
        )

    @property
    def answer_key(self) -> str:
        """A key of how a trial is laid out and answered."""
        own = {k: v for k, v in self if k not in self.layout_keys}
        return digest(code_key(type(self).__module__), own)

    @property
    def trial_key(self) -> str:
        """A key of everything that decides a trial, apart from its stimuli and its number."""
        track = {k: v for k, v in self.track if k not in self.track.layout_keys}
        task = self.task_info() if isinstance(self.track, AdaptiveTrack) else None
        return digest(self.answer_key, code_key(type(self.track).__module__), track, task)

    @model_validator(mode="after")
    def _check_track(self) -> Self:
        if self.variable is None and self.track.known_values():
            raise ParameterError((), "the track has values, so the procedure needs a `variable`")
        if self.variable is not None and not self.track.known_values():
            raise ParameterError("track", f"needs `values` for {self.variable}")
        if isinstance(self.track, AdaptiveTrack):
            task = self.task_info()
            with inside("track"):
                self.track.tracker(task)
        return self

    def methods_additions(self, context: MethodsContext) -> list[str]:
        changes = []
        for name, value in self.reference.items():
            text = setting_text(value)
            if text != "off" and type(value) in (int, float):
                text = amount(value, quantity(name)[1])
            changes.append(f"{'x' if name == self.variable else quoted(name)} was {text}")
        silenced = " (that is, -∞ dB)" * any(each.endswith(" off") for each in changes[-1:])
        track = context.describe(self.track)
        if track.startswith("of "):
            track = f"a track {track}"
        return [
            "The target was the stimulus as described, and the reference was the same except "
            f"that {listed(changes)}{silenced}" * bool(changes),
            f"The value of x was set by {track}" if self.variable else f"Each cell had {track}",
            f"{str(self.direction).capitalize()} values made the task easier"
            * bool(self.easier and self.variable),
        ]


def pick(count: int, seed: Seed) -> int:
    """Draw a whole number from 0 to `count` - 1, each equally likely."""
    return int(seed.uniform() * count)


def largest(numbers: Sequence[float], seed: Seed) -> int:
    """The index of the largest number, with ties broken at random."""
    top = max(numbers)
    tied = [index for index, number in enumerate(numbers) if number == top]
    return tied[0] if len(tied) == 1 else tied[pick(len(tied), seed.child("tie"))]
