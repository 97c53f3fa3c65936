"""The trial loop: a session gives the next trial, and takes its answer."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hearsim.base.errors import InputError
from hearsim.base.seeds import Seed
from hearsim.procedures.outcome import Answer, TrialOutcome
from hearsim.procedures.procedure import Layout, Procedure
from hearsim.procedures.track import AdaptiveTrack, Series, TrackEnd, Tracker


class Trial(NamedTuple):
    """One trial that is waiting for its answer."""

    track: int
    number: int
    """Counts from 0 within a series."""
    value: float | None
    """The value of the procedure's variable."""
    layout: Layout
    """Which intervals hold the target, and the right answer."""
    seed: Seed
    """The root of the trial's random streams: sound tokens, neural noise and guesses."""


def trial_seed(root: Seed, track: int | str, value: float | None, number: int) -> Seed:
    """Test trials have numbered tracks and practice has named ones, so they never share a seed."""
    return root.at(track, "" if value is None else repr(value + 0.0), number)


def make_trial(
    procedure: Procedure, root: Seed, track: int, value: float | None, number: int
) -> Trial:
    """A trial depends only on these, so any trial can be made without those before it."""
    seed = trial_seed(root, track, value, number)
    layout = procedure.trial_layout(seed.child("layout"), track, number)
    return Trial(track, number, value, layout, seed)


class Session:
    """One participant's way through a procedure, whether that is a model or a person.

    Iterate over the session, and `record` an answer to each trial before asking for the next.
    By default it runs all series of the procedure's track in turn: each constant value, or each
    repeat of an adaptive track. `series` and `numbers` choose some series, and some trials of each.
    """

    def __init__(
        self,
        procedure: Procedure,
        seed: Seed | int = 1,
        series: Sequence[Series] | None = None,
        numbers: Sequence[int] | None = None,
    ) -> None:
        self.procedure, self._seed, self._only = procedure, Seed.of(seed), numbers
        self._waiting = iter(procedure.track.series() if series is None else series)
        self.outcomes: dict[Series, list[TrialOutcome]] = {}
        """The answered trials of each series that has begun."""
        self.track_ends: dict[int, TrackEnd] = {}
        """How each adaptive track has ended."""
        self.gives = "scores"
        """The kind of evidence in the answers."""
        self.next_number: int | None = None
        """The number of the next trial in its series; None once the session is over."""
        self._start_series()

    def __iter__(self) -> Iterator[Trial]:
        while trial := self.next_trial():
            answered = len(outcomes := self.outcomes[self._series])
            yield trial
            if len(outcomes) == answered and self.next_trial() == trial:
                raise InputError("`record` an answer to each trial before taking the next")

    @property
    def is_adaptive(self) -> bool:
        """Whether each value depends on the answers before it."""
        return self._tracker is not None

    @property
    def next_value(self) -> float | None:
        """The variable's value in the next trial."""
        return self._tracker.value if self._tracker else self._series.value

    def next_trial(self) -> Trial | None:
        """The trial to answer now; None once the session is over."""
        if self.next_number is None:
            return None
        place = self._series.track, self.next_value, self.next_number
        return make_trial(self.procedure, self._seed, *place)

    def record(self, trial: Trial, *answers: Answer | int) -> float:
        """Take the answer to the current trial, or one for each frame, and return its score."""
        if (trial.track, trial.number, trial.value) != (
            self._series.track,
            self.next_number,
            self.next_value,
        ):
            raise InputError(f"trial {trial.number} is not the one that is waiting for an answer")
        if not answers:
            raise InputError("`record` takes the trial and its answer")
        layout, total = trial.layout, 0.0
        item = layout.item.name if layout.item else None
        played = trial.number, trial.value, trial.seed.integer(), layout.target, item
        given = [each if isinstance(each, Answer) else self._checked(each) for each in answers]
        for answer in given:
            self.outcomes[self._series].append(TrialOutcome._make(played + answer[:-1]))
            self.gives = answer.gives
            total += (score := self.procedure.score(layout, answer.response))
        if self._tracker and not layout.catch:
            self._tracker.take(score)
        if self._tracker and self._tracker.stopped:
            self.end_series(self._tracker.stopped)
        elif (number := next(self._numbers, None)) is None:
            self.end_series(self._tracker.at_last_trial if self._tracker else "")
        else:
            self.next_number = number
        return total / len(given)

    def end_series(self, reason: str) -> None:
        """Go on to the next series. An adaptive track keeps `reason` as why it stopped."""
        if self._tracker:
            self.track_ends[self._series.track] = TrackEnd(reason, self._tracker.summary())
        self._start_series()

    def _start_series(self) -> None:
        self.next_number, track = None, self.procedure.track
        for series in self._waiting:
            self._series, self.outcomes[series] = series, []
            self._numbers = iter(range(series.trials) if self._only is None else self._only)
            self._tracker: Tracker | None = None
            if isinstance(track, AdaptiveTrack):
                self._tracker = track.tracker(self.procedure.task_info())
            if (number := next(self._numbers, None)) is not None:
                self.next_number = number
                return

    def _checked(self, response: int) -> Answer:
        if response not in range(self.procedure.answers):
            raise InputError(f"the answer {response!r} is not 0 to {self.procedure.answers - 1}")
        return Answer(int(response))
