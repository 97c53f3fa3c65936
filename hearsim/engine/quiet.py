"""Thresholds in quiet, to which sensation levels refer."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hearsim.analysis.measure import Ear
from hearsim.analysis.psychometric import Psychometric
from hearsim.analysis.rule import Trials
from hearsim.base.errors import ParameterError
from hearsim.base.seeds import Seed
from hearsim.base.units import MAX_LEVEL_DB_SPL, OFF
from hearsim.engine.cache import Arrays
from hearsim.engine.judging import judge, trial_cost
from hearsim.engine.node import Node, Workbench
from hearsim.engine.practice import practice_s, practise
from hearsim.engine.setup import Setup
from hearsim.observers.observer import Memory
from hearsim.procedures.constant import Constant
from hearsim.procedures.nafc import Nafc
from hearsim.protocol.sensation import SensationPart
from hearsim.stimuli.aid_threshold import SEARCH_MS
from hearsim.stimuli.source import absolute_level

KEYED_SEPARATELY = True  # Trials in dB SL have these nodes in their keys, and no others need them.

_BISECTIONS, _BISECTION_TRIALS, _BISECTION_ERRORS = 4, 16, 2
_PRACTICE_ABOVE_DB = 10.0
# These reach well above the level that bisection found, which may have passed by luck.
_FIT_OFFSETS_DB = (12.0, 6.0, 3.0, 0.0, -3.0, -6.0, -9.0, -12.0, -15.0, -18.0, -24.0, -30.0)
SEARCHED_DB_SPL = (-30.0, MAX_LEVEL_DB_SPL - max(_FIT_OFFSETS_DB))
_FIT_TRIALS, _FIT_ROUNDS, _WANTED_INTERVAL_DB = 15, 6, 3.0
_DETECTION = Nafc(reference={"level_db_spl": "off"}, track=Constant(trials=1))


@dataclass(frozen=True, eq=False)
class ToneThreshold(Node):
    """One point of the model's own audiogram, in dB SPL; NaN if the ear never responds."""

    title = "model audiogram"
    ear: Ear
    frequency_hz: float
    seed: Seed

    @property
    def inputs(self) -> list[Any]:
        return [self.ear, self.frequency_hz, self.seed]

    @property
    def cpu_s(self) -> float:
        return 0.3 + self.ear.listener.aiding_s(SEARCH_MS)

    def compute(self, bench: Workbench) -> Arrays:
        seed = self.seed.child("audiogram", repr(self.frequency_hz))
        periphery, listener, fibres = self.ear
        found = periphery.threshold_db_spl(self.frequency_hz, listener.unaided, fibres, seed)
        found = listener.aided_threshold_db_spl(self.frequency_hz, found)
        return {"db_spl": np.array(math.nan if found is None else found)}


@dataclass(frozen=True, eq=False)
class StimulusThreshold(Node):
    """The level at which an observer picks a sound from silence in 70.7 % of two-interval trials.

    Bisection finds a level that is clearly heard, and trials around it give the threshold. It is
    NaN if there is none.
    """

    title = "threshold in quiet"
    silent: Setup
    """Its target and reference are both the sound alone, turned off."""

    @classmethod
    def of(cls, setup: Setup, part: SensationPart, interval_ms: float) -> "StimulusThreshold":
        """The sound keeps its place in the interval, since an observer's window is fixed in it."""
        try:
            _DETECTION.check_observer(setup.parts.observer)
        except ParameterError:
            raise ParameterError(
                ("stimulus", *part.path, "sl_re"),
                f"`stimulus` finds a threshold in two intervals, which the observer "
                f"{setup.parts.observer.kind} cannot judge with its settings; choose `audiogram`",
            ) from None
        source = part.source.unshifted()
        before_ms = part.start_ms + source.lead_ms
        after_ms = max(0.0, interval_ms - before_ms - source.body_ms)
        alone = source.changed(
            (), gain_db=0, onset_ms=0, pad_ms=(before_ms, after_ms), **absolute_level(OFF)
        )
        parts = setup.parts._replace(target=alone, reference=alone)
        return cls(Setup(parts, None, setup.rate_hz, setup.fibres, setup.seed.frozen().at("quiet")))

    @property
    def inputs(self) -> list[Any]:
        return [self.silent]

    @property
    def cpu_s(self) -> float:
        trials = _BISECTIONS * _BISECTION_TRIALS + _FIT_ROUNDS * len(_FIT_OFFSETS_DB) * _FIT_TRIALS
        return trials * trial_cost([self.silent], 2)[0] + (_BISECTIONS + 1) * practice_s(
            self.silent
        )

    def compute(self, bench: Workbench) -> Arrays:
        unheard_db_spl, heard_db_spl = SEARCHED_DB_SPL
        for _ in range(_BISECTIONS):
            level_db_spl = (unheard_db_spl + heard_db_spl) / 2
            memory = practise(bench.booth, self._at(level_db_spl + _PRACTICE_ABOVE_DB))
            outcomes = self._trials(bench, memory, level_db_spl, "search", _BISECTION_TRIALS)
            if sum(not correct for correct in outcomes) <= _BISECTION_ERRORS:
                heard_db_spl = level_db_spl
            else:
                unheard_db_spl = level_db_spl
        memory = practise(bench.booth, self._at(heard_db_spl + _PRACTICE_ABOVE_DB))
        return {"db_spl": np.array(self._fitted(bench, memory, heard_db_spl))}

    def _fitted(self, bench: Workbench, memory: Memory, heard_db_spl: float) -> float:
        """Each round of trials goes where the fit of those before puts the threshold."""
        levels = wide = heard_db_spl + np.array(_FIT_OFFSETS_DB)
        played: list[float] = []
        correct: list[bool] = []
        threshold_db_spl = math.nan
        for round_ in range(_FIT_ROUNDS):
            for level_db_spl in levels.tolist():
                played += [level_db_spl] * _FIT_TRIALS
                correct += self._trials(bench, memory, level_db_spl, f"fit {round_}", _FIT_TRIALS)
            trials = Trials("level_db_spl", 0.5, np.array(played), np.array(correct))
            fit = Psychometric(direction="rising").estimate(trials)
            if fit.threshold is None or fit.lower is None or fit.upper is None:
                levels = wide  # one unlucky sample must not cost a cell all its trials
                continue
            threshold_db_spl = fit.threshold
            if fit.upper - fit.lower < _WANTED_INTERVAL_DB:
                break
            levels = np.linspace(fit.lower, min(fit.upper, wide.max()), len(wide))
        return threshold_db_spl

    def _at(self, level_db_spl: float) -> Setup:
        target = self.silent.parts.target.changed((), level_db_spl=level_db_spl)
        parts = self.silent.parts._replace(target=target)
        return replace(self.silent, parts=parts, value=level_db_spl)

    def _trials(
        self, bench: Workbench, memory: Memory, level_db_spl: float, stage: str, count: int
    ) -> Iterator[bool]:
        setup = self._at(level_db_spl)
        for seed in (setup.trial_seed(stage, trial) for trial in range(count)):
            layout = _DETECTION.layout(seed.child("layout"))
            ((evidence, _),) = judge(bench.booth, [setup], [memory], layout.signal, seed)
            answer = _DETECTION.answer(evidence, layout.target, setup.parts.observer, None, seed)
            yield answer.response == layout.target
