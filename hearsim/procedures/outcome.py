"""The records that a session leaves."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hearsim.procedures.track import TrackEnd

Notes = Mapping[str, Sequence[float | None]]
"""For each name, what was drawn at random or played in each interval."""


class Answer(NamedTuple):
    """What a model or a person answers to one trial. Only a model has more than a `response`."""

    response: int
    p_correct: float | None = None
    """The probability of a right answer, if the answer was drawn from probabilities."""
    evidence: Sequence[float] = ()
    notes: Notes | None = None
    frame: int | None = None
    """The frame's number, where each frame of a recording gets an answer."""
    gives: str = "scores"
    """The observer's kind of evidence."""


class TrialOutcome(NamedTuple):
    """One trial with its answer: a row of the table `trials`."""

    trial: int
    value: float | None
    seed: int
    target: int
    item: str | None
    response: int
    p_correct: float | None
    evidence: Sequence[float]
    notes: Notes | None
    frame: int | None


class SeriesOutcome(NamedTuple):
    """Some trials of a constant series, or one whole adaptive track."""

    key: str
    trials: Sequence[TrialOutcome]
    end: TrackEnd | None = None
