"""The tasks that run trials, from sound to answer: blocks, and whole adaptive tracks."""

import math
import time
import traceback
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hearsim.base.errors import InputError, Mistakes
from hearsim.base.plugin_errors import plugin_failure
from hearsim.base.seeds import Seed
from hearsim.engine.judging import classify, judge
from hearsim.engine.learning import recalled
from hearsim.engine.levels import playable
from hearsim.engine.node import Workbench
from hearsim.engine.participant import Participant, Sitting
from hearsim.procedures.outcome import SeriesOutcome, TrialOutcome
from hearsim.procedures.procedure import Layout, Procedure
from hearsim.procedures.track import AdaptiveTrack, Series, TrackEnd


class Failure(NamedTuple):
    """A series that could not be run. The others go on."""

    key: str
    message: str
    is_bad_input: bool
    trace: str

    @classmethod
    def of(cls, key: str, error: Exception) -> "Failure":
        if failure := plugin_failure(error):
            return cls(key, str(failure), False, "")
        bad_input = isinstance(error, InputError)
        message = str(error) if bad_input else f"{type(error).__name__}: {error}"
        return cls(key, message, bad_input, "".join(traceback.format_exception(error)))


class Entrant(NamedTuple):
    """One cell's share of a task."""

    key: str
    participant: Participant
    stored: Collection[int] = ()
    """The trials that need not be run."""

    def check_key(self, series: Series) -> None:
        if self.participant.series_key(series) != self.key:
            raise InputError("a worker has other code than the process that planned the run")


class _Group:
    """Sittings that share their procedure and seeds, with what they have learned."""

    def __init__(self, bench: Workbench, procedure: Procedure, sittings: Sequence[Sitting]) -> None:
        self._bench, self._procedure = bench, procedure
        self._setups = [playable(sitting.setup, bench) for sitting in sittings]
        self._memories = [recalled(s.memory, s.setup.parts.observer, bench) for s in sittings]
        self._criteria = [
            float(bench.result(s.criterion)["criterion"]) if s.criterion else None for s in sittings
        ]

    def run(self, track: int, trial: int) -> tuple[Layout, list[list[TrialOutcome]]]:
        """For each sitting one outcome, or one for each frame."""
        setups, procedure, booth = self._setups, self._procedure, self._bench.booth
        seed = setups[0].trial_seed(track, trial)
        layout, key = layout_of(procedure, seed, track, trial), seed.integer()
        if item := layout.item:
            setups = [setup.playing(item) for setup in setups]
            judged = classify(booth, setups, self._memories, procedure.by_frame, seed)
        else:
            judged = [[each] for each in judge(booth, setups, self._memories, layout.signal, seed)]
        outcomes: list[list[TrialOutcome]] = []
        for setup, criterion, own in zip(setups, self._criteria, judged, strict=True):
            outcomes.append([])
            for frame, judgement in enumerate(own):
                answer_seed = seed.child("answer", frame) if frame else seed.child("answer")
                answer = procedure.answer(
                    judgement.evidence, layout.target, setup.parts.observer, criterion, answer_seed
                )
                played = item and item.name, frame if procedure.by_frame else None
                outcomes[-1].append(
                    TrialOutcome(
                        trial, setup.value, key, layout.target, *answer, *judgement, *played
                    )
                )
        return layout, outcomes


def layout_of(procedure: Procedure, trial_seed: Seed, track: int, trial: int) -> Layout:
    return procedure.trial_layout(trial_seed.child("layout"), track, trial)


@dataclass(frozen=True)
class Block:
    """Consecutive trials at one value, for cells that hear the same sound tokens."""

    entrants: Sequence[Entrant]
    series: Series
    trials: range
    cpu_s: float
    deadline_s: float = math.inf
    """By `time.monotonic`. It then stops after the trial in hand, and the rest are sent again."""

    def run(self, bench: Workbench) -> Iterator[SeriesOutcome | Failure]:
        try:
            yield from self._together(bench, self.entrants)
        except Exception:
            # A trial does not depend on what shares its block, so each cell can try alone.
            for entrant in self.entrants:
                try:
                    yield from self._together(bench, [entrant])
                except Exception as error:
                    yield Failure.of(entrant.key, error)

    def _together(self, bench: Workbench, entrants: Sequence[Entrant]) -> list[SeriesOutcome]:
        procedure = entrants[0].participant.design.procedure
        for entrant in entrants:
            entrant.check_key(self.series)
        sittings = [entrant.participant.at(self.series.value) for entrant in entrants]
        groups: dict[tuple[int, ...], _Group] = {}
        done: list[list[TrialOutcome]] = [[] for _ in entrants]
        for trial in self.trials:
            if taking := tuple(i for i, each in enumerate(entrants) if trial not in each.stored):
                if taking not in groups:
                    groups[taking] = _Group(bench, procedure, [sittings[i] for i in taking])
                _, outcomes = groups[taking].run(self.series.track, trial)
                for index, outcome in zip(taking, outcomes, strict=True):
                    done[index] += outcome
                if time.monotonic() > self.deadline_s:
                    break
        return [SeriesOutcome(e.key, trials) for e, trials in zip(entrants, done, strict=True)]


@dataclass(frozen=True)
class WholeTrack:
    """One adaptive track of one cell."""

    entrant: Entrant
    series: Series
    cpu_s: float

    def run(self, bench: Workbench) -> Iterator[SeriesOutcome | Failure]:
        try:
            yield self._run(bench)
        except Exception as error:
            yield Failure.of(self.entrant.key, error)

    def _run(self, bench: Workbench) -> SeriesOutcome:
        self.entrant.check_key(self.series)
        participant, procedure = self.entrant.participant, self.entrant.participant.design.procedure
        assert isinstance(procedure.track, AdaptiveTrack)
        tracker = procedure.track.tracker(procedure.terrain())
        groups: dict[float, _Group] = {}
        done: list[TrialOutcome] = []
        stopped = None
        while tracker.stopped is None and len(done) < self.series.trials:
            if (value := tracker.value) not in groups:
                try:
                    groups[value] = _Group(bench, procedure, [participant.at(value)])
                except Mistakes:  # a value that cannot be played, like a gap below 0 ms
                    stopped = "at_bound"
                    break
            layout, ((outcome,),) = groups[value].run(self.series.track, len(done))
            done.append(outcome)
            if not layout.catch:
                tracker.update(outcome.response == layout.target)
        end = TrackEnd(stopped or tracker.stopped or tracker.at_last_trial, tracker.summary())
        return SeriesOutcome(self.entrant.key, done, end)
