"""Tracks choose the value of the variable for each trial."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal, NamedTuple

from hearsim.base.component import Component

Direction = Literal["higher", "lower"]


class Series(NamedTuple):
    """Trials that count up from 0: those at one constant value, or one whole adaptive track."""

    track: int
    value: float | None
    """The value, or the first value of an adaptive track; None without a variable."""
    trials: int
    """How many, or at most how many."""


class TaskInfo(NamedTuple):
    """What an adaptive track knows of the task."""

    variable: str
    easier: Direction
    reference: float | None
    """The variable's value in the reference intervals, if they have one of their own."""
    chance: float
    """The share of targets that are found by guessing; 0 if that is not known."""


class TrackEnd(NamedTuple):
    """How an adaptive track ended."""

    stopped: str
    """The reason: `reversals`, `max_trials`, `at_bound` and the like."""
    summary: Mapping[str, Sequence[float]]
    """What the track found, such as the values at its reversals."""


class Tracker(ABC):
    """The running state of one adaptive track."""

    value: float
    """The value for the next trial."""
    stopped: str | None = None
    """Why the track has ended, once it has."""
    at_last_trial: ClassVar[str] = "max_trials"
    """The reason that is stored if it uses up its trials."""

    @abstractmethod
    def update(self, correct: bool) -> None:
        """Take the outcome of a trial at `value`. Catch trials are not passed on."""

    def take(self, score: float) -> None:
        """Take an answer's score. Unless this is overridden, only a full score counts as right."""
        self.update(score >= 1)

    @abstractmethod
    def summary(self) -> Mapping[str, Sequence[float]]: ...


class Track(Component, family="track"):
    """A rule for the values of the variable."""

    layout_keys: ClassVar[frozenset[str]] = frozenset()
    """Parameters that only say which series there are, and change no trial within one."""

    @abstractmethod
    def series(self) -> Sequence[Series]: ...

    @abstractmethod
    def known_values(self) -> Sequence[float]:
        """The values that may be played and are known in advance, to be checked before a run."""

    @abstractmethod
    def easiest(self, easier: Direction | None) -> float | None:
        """A clearly audible value; None if that depends on a direction that is not known."""


class AdaptiveTrack(Track):
    """A track whose next value depends on the answers so far."""

    @property
    @abstractmethod
    def typical_trials(self) -> int:
        """About how long a track is, for estimates of time."""

    @abstractmethod
    def tracker(self, task: TaskInfo) -> Tracker:
        """A new track at its start. Raises a ParameterError if it cannot work on this task."""
