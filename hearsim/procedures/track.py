"""Tracks choose the value of the variable for each trial."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal, NamedTuple

from hearsim.base.component import Component

Direction = Literal["higher", "lower"]


class Series(NamedTuple):
    """A run of trials numbered from 0: those at one constant value, or one whole adaptive track."""

    track: int
    """The number of the track."""
    value: float | None
    """The value, or the first value of an adaptive track; None without a variable."""
    trials: int
    """The number of trials, or the most that an adaptive track may have."""


class TaskInfo(NamedTuple):
    """What an adaptive track is told about the procedure."""

    variable: str
    """The name of the variable that the track sets."""
    easier: Direction
    """Whether `higher` or `lower` values make the task easier."""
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
    """The running state of one adaptive track. A subclass defines `update` and `summary`."""

    value: float
    """The value for the next trial."""
    stopped: str | None = None
    """Why the track has ended, once it has."""
    at_last_trial: ClassVar[str] = "max_trials"
    """The reason that is stored if it uses up its trials."""

    @abstractmethod
    def update(self, correct: bool) -> None:
        """Record whether the trial at `value` was right, and set `value` or `stopped` accordingly.

        Catch trials are not passed on.
        """

    def take(self, score: float) -> None:
        """Record an answer's score, from 0 to 1. By default only a full score counts as right."""
        self.update(score >= 1)

    @abstractmethod
    def summary(self) -> Mapping[str, Sequence[float]]:
        """Return lists of numbers by name, such as the reversals, to be stored with the track."""


class Track(Component, family="track"):
    """The base class of rules that choose the value of the variable for each trial."""

    layout_keys: ClassVar[frozenset[str]] = frozenset()
    """The names of parameters that only select which series are run, and change no trial in one."""

    @abstractmethod
    def series(self) -> Sequence[Series]:
        """Return the series to run: one for each constant value, or for each adaptive track."""

    @abstractmethod
    def known_values(self) -> Sequence[float]:
        """Return the values that are known in advance, so that they can be checked before a run."""

    @abstractmethod
    def easiest(self, easier: Direction | None) -> float | None:
        """Return a clearly audible value, given whether `higher` or `lower` values are easier.

        Return None if the value depends on that direction and `easier` is None.
        """


class AdaptiveTrack(Track):
    """The base class of tracks whose next value depends on the answers so far."""

    @property
    @abstractmethod
    def typical_trials(self) -> int:
        """The typical number of trials in a track, for estimates of time."""

    @abstractmethod
    def tracker(self, task: TaskInfo) -> Tracker:
        """Return a new `Tracker` at its start, or raise a ParameterError if the task does not
        suit."""
