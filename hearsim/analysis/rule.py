"""The base class of threshold rules, with the types of their input and output."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hearsim.base.component import Component
from hearsim.base.units import FloatArray, IntArray
from hearsim.procedures.procedure import Procedure
from hearsim.procedures.session import Session
from hearsim.procedures.tasks.detection import Detection
from hearsim.procedures.track import TrackEnd

Status = Literal[
    "ok",
    "below_range",
    "above_range",
    "no_fit",
    "at_bound",
    "not_converged",
    "max_trials",
    "incomplete",
    "failed",
]


@dataclass(frozen=True, eq=False)
class Record:
    """What happened in each trial of a cell, in the order of track and trial."""

    procedure: Procedure
    track: IntArray
    target: IntArray
    response: IntArray
    evidence: FloatArray
    """The observer's evidence, as (trials, intervals)."""
    track_ends: Mapping[int, TrackEnd]
    """How each track ended. It is empty unless the tracks are adaptive."""
    gives: str = "scores"
    """The observer's kind of evidence."""

    @property
    def simulated(self) -> bool:
        """Whether an observer gave the answers. People's trials have no evidence."""
        return not np.isnan(self.evidence[:1]).all()

    @property
    def has_target(self) -> NDArray[np.bool_]:
        """False for catch trials."""
        if isinstance(self.procedure, Detection):
            return np.asarray(self.target == 1)
        return np.ones(len(self.target), dtype=bool)


@dataclass(frozen=True, eq=False)
class Trials:
    """The trials of one cell, one array element each."""

    variable: str
    """The name of what was varied, which ends in its unit."""
    chance: float
    """The proportion correct that guessing gives."""
    value: FloatArray
    """The variable's value; `off` is minus infinity."""
    correct: NDArray[np.bool_]
    record: "Record | None" = None
    """Everything else about the same trials, if hearsim ran them."""

    @classmethod
    def of(cls, session: Session) -> "Trials":
        """The answered trials of a session."""
        procedure, by_series = session.procedure, session.outcomes.items()
        rows = [each for _, outcomes in by_series for each in outcomes]
        track = np.array([series.track for series, outcomes in by_series for _ in outcomes], int)
        target, response = np.array([(r.target, r.response) for r in rows], int).reshape(-1, 2).T
        width = procedure.intervals_per_trial
        evidence = np.array([[*r.evidence, *[np.nan] * width][:width] for r in rows], float)
        record = Record(
            procedure, track, target, response, evidence, session.track_ends, session.gives
        )
        value = np.array([each.value for each in rows], float)
        return cls(procedure.variable or "", procedure.chance, value, response == target, record)


@dataclass(frozen=True)
class Threshold:
    """An estimate with its 95 % interval, or else the reason why there is none."""

    status: Status
    threshold: float | None = None
    lower: float | None = None
    upper: float | None = None
    details: Mapping[str, float] = field(default_factory=dict)
    """Whatever else the rule found, such as the parameters of a fitted curve."""


def out_of_range(direction: int, *, easy_end: bool) -> Status:
    """Return the status of a threshold beyond the tested values. `direction` is 1 if higher is
    easier."""
    return "above_range" if easy_end == (direction > 0) else "below_range"


class ThresholdRule(Component, family="threshold rule"):
    """Turns the trials of one cell into a threshold."""

    @abstractmethod
    def estimate(self, trials: Trials) -> Threshold: ...

    def check(self, procedure: Procedure) -> None:
        """Raise a ParameterError if the rule cannot work on this procedure's trials."""

    def curve(self, result: Threshold, values: FloatArray) -> FloatArray | None:
        """The fitted proportion correct, or hit rate, at `values`, if the rule fits a curve."""
        return None
