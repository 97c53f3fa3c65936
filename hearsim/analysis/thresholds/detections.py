"""Targets found and false alarms."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearsim.analysis.rule import Trials
from hearsim.analysis.thresholds.counts import Counts
from hearsim.analysis.thresholds.paths import paths_of
from hearsim.base.units import FloatArray
from hearsim.procedures.tasks.detection import Detection
from hearsim.procedures.track import AdaptiveTrack


@dataclass(frozen=True, eq=False)
class Detections:
    """One array element for each trial."""

    value: FloatArray
    found: NDArray[np.bool_]
    """Whether the target was picked or, with catch trials, whether one was reported."""
    catch: NDArray[np.bool_] | None
    """Which trials had no target; None in forced choice."""
    chance: float
    adaptive: bool = False

    @classmethod
    def of(cls, trials: Trials) -> "Detections":
        value, record = np.asarray(trials.value, dtype=float), trials.record
        found, catch = np.asarray(trials.correct, dtype=bool), None
        if record and isinstance(record.procedure, Detection):
            found, catch = record.response == 1, record.target == 0
        adaptive = bool(record and isinstance(record.procedure.track, AdaptiveTrack))
        return cls(value, found, catch, trials.chance, adaptive or paths_of(trials) is not None)

    @property
    def has_target(self) -> NDArray[np.bool_]:
        return np.ones(len(self.value), dtype=bool) if self.catch is None else ~self.catch

    @property
    def false_alarms(self) -> dict[str, float]:
        """How often a reference was taken for a target, for a threshold's details.

        In forced choice each wrong answer takes one of the reference intervals for the target.
        """
        if self.catch is None:
            references = len(self.found) * round(1 / self.chance - 1, 6) if self.chance else 0
            return false_alarm_details(int(np.sum(~self.found)), references)
        return false_alarm_details(int(self.found[self.catch].sum()), int(self.catch.sum()))

    @property
    def floor(self) -> float:
        """The share of targets that guessing finds."""
        if self.catch is None:
            return self.chance
        return float(corrected_rate(self.found[self.catch].sum(), self.catch.sum()))

    @property
    def bias_varies(self) -> bool:
        """Whether false alarms change with the value, so that hits say little by themselves."""
        if self.catch is None or not self.catch.any():
            return False
        counts = Counts.of(self.value[self.catch], self.found[self.catch]).pooled(16)
        # Criteria that are learned at each value differ a little by luck.
        return any(
            np.ptp(each.isotonic()) > 0.15 and each.p_flat() < 0.001
            for each in (counts, counts.mirrored())
        )


def false_alarm_details(false_alarms: int, references: float) -> dict[str, float]:
    rate = {"false_alarm_rate": false_alarms / references} if references else {}
    return {"false_alarms": false_alarms, "references": references} | rate


def corrected_rate(count: float, trials: float) -> float:
    """The log-linear correction: half a trial more of each outcome, so never 0 or 1."""
    return (count + 0.5) / (trials + 1)
