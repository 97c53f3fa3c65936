"""The search for an observer's threshold in quiet, to which a sensation level can refer."""

import math
from dataclasses import replace

import numpy as np

from hearsim.analysis.rule import Trials
from hearsim.analysis.thresholds.psychometric import Psychometric
from hearsim.base.errors import ParameterError
from hearsim.base.units import MAX_LEVEL_DB_SPL, OFF
from hearsim.central.pathway import ResponseStore
from hearsim.observers.observer import KeyedMemory
from hearsim.procedures.models.group import ModelGroup, practise, run_sessions
from hearsim.procedures.models.setup import Setup
from hearsim.procedures.session import Session
from hearsim.procedures.tasks.nafc import Nafc
from hearsim.procedures.track import Series
from hearsim.procedures.tracks.constant import Constant
from hearsim.stimuli.source import Source, absolute_level

_BISECTIONS, _BISECTION_TRIALS, _BISECTION_ERRORS = 4, 16, 2
_SEARCHES = 2
_PRACTICE_ABOVE_DB = 10.0
# These reach well above the level that bisection found, since that may have passed by luck.
_FIT_OFFSETS_DB = (12.0, 6.0, 3.0, 0.0, -3.0, -6.0, -9.0, -12.0, -15.0, -18.0, -24.0, -30.0)
_FIT_TRIALS, _FIT_ROUNDS, _WANTED_INTERVAL_DB = 15, 6, 3.0
_DETECTION = Nafc(reference={"level_db_spl": "off"}, track=Constant(trials=1))

SEARCHED_DB_SPL = (-30.0, MAX_LEVEL_DB_SPL - max(_FIT_OFFSETS_DB))
MOST_TRIALS = _BISECTIONS * _BISECTION_TRIALS + _FIT_ROUNDS * len(_FIT_OFFSETS_DB) * _FIT_TRIALS
PRACTICE_ROUNDS = _BISECTIONS + 1


def silent_setup(setup: Setup, source: Source, start_ms: float) -> Setup:
    """A setup with only one source of another's stimulus, turned off.

    The source keeps its place in the interval, since an observer's window is fixed in it.
    """
    try:
        _DETECTION.check_observer(setup.observer)
    except ParameterError:
        raise ParameterError(
            "sl_re",
            f"`stimulus` finds a threshold in two intervals, which the observer "
            f"{setup.observer.kind} cannot judge with its settings; choose `audiogram`",
        ) from None
    source = source.unshifted()
    before_ms = start_ms + source.lead_ms
    after_ms = max(0.0, setup.target.total_ms - before_ms - source.body_ms)
    alone = source.changed(
        (), gain_db=0, onset_ms=0, pad_ms=(before_ms, after_ms), **absolute_level(OFF)
    )
    seed = setup.seed.frozen().at("quiet")
    return replace(setup, target=alone, reference=alone, value=None, seed=seed, fixed_timing=None)


def threshold_db_spl(silent: Setup, store: ResponseStore | None = None) -> float:
    """The level at which the observer picks the sound from silence in 70.7 % of 2-interval trials.

    Bisection finds a level that is clearly heard, and a psychometric fit to trials around that
    level gives the threshold. It is NaN if there is none.
    """
    lowest_db_spl, highest_db_spl = SEARCHED_DB_SPL
    for _ in range(_SEARCHES):
        heard_db_spl = _bisected(silent, store, lowest_db_spl, highest_db_spl)
        test = _Test(silent, heard_db_spl + _PRACTICE_ABOVE_DB, store)
        found_db_spl = _fitted(test, heard_db_spl)
        if not math.isnan(found_db_spl) or heard_db_spl == highest_db_spl:
            break
        lowest_db_spl = heard_db_spl  # A level far below threshold may have passed by luck.
    return found_db_spl


def _bisected(
    silent: Setup, store: ResponseStore | None, unheard_db_spl: float, heard_db_spl: float
) -> float:
    for _ in range(_BISECTIONS):
        level_db_spl = (unheard_db_spl + heard_db_spl) / 2
        test = _Test(silent, level_db_spl + _PRACTICE_ABOVE_DB, store)
        if test.run(level_db_spl, 0, _BISECTION_TRIALS).count(False) <= _BISECTION_ERRORS:
            heard_db_spl = level_db_spl
        else:
            unheard_db_spl = level_db_spl
    return heard_db_spl


class _Test:
    """Detection trials for an observer that has practised at one level."""

    def __init__(self, silent: Setup, practice_db_spl: float, store: ResponseStore | None) -> None:
        self._silent, self._store = silent, store
        self._memory = KeyedMemory(practise(self._at(practice_db_spl), store))

    def _at(self, level_db_spl: float) -> Setup:
        target = self._silent.target.changed((), level_db_spl=level_db_spl)
        return replace(self._silent, target=target, value=level_db_spl)

    def run(self, level_db_spl: float, track: int, count: int) -> list[bool]:
        """Whether each answer was right. Each `track` has other trials."""
        series = Series(track, level_db_spl, count)
        session = Session(_DETECTION, self._silent.seed, [series])
        model = ModelGroup([self._at(level_db_spl)], self._store, [self._memory])
        run_sessions([session], lambda *_: model)
        return [each.response == each.target for each in session.outcomes[series]]


def _fitted(test: _Test, heard_db_spl: float) -> float:
    """Each round of trials goes where the fit to the earlier rounds puts the threshold."""
    levels = wide = heard_db_spl + np.array(_FIT_OFFSETS_DB)
    played: list[float] = []
    correct: list[bool] = []
    found_db_spl = math.nan
    for track in range(1, _FIT_ROUNDS + 1):
        for level_db_spl in levels.tolist():
            played += [level_db_spl] * _FIT_TRIALS
            correct += test.run(level_db_spl, track, _FIT_TRIALS)
        trials = Trials("level_db_spl", 0.5, np.array(played), np.array(correct))
        fit = Psychometric(direction="rising").estimate(trials)
        if fit.threshold is None or fit.lower is None or fit.upper is None:
            levels = wide  # One unlucky round must not leave the sound without a threshold.
            continue
        found_db_spl = fit.threshold
        if fit.upper - fit.lower < _WANTED_INTERVAL_DB:
            break
        levels = np.linspace(fit.lower, min(fit.upper, wide.max()), len(wide))
    return found_db_spl
