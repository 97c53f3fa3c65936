"""The trial loop, with people's answers and with a model's, and without the engine."""

from functools import partial
from typing import Literal

import numpy as np
import pytest

from hearsim import InputError, Pathway, Session, VirtualListener
from hearsim.analysis import Psychometric, Reversals, Trials
from hearsim.observers import Energy, Logistic, Softmax, Template
from hearsim.periphery import Gammatone, Waveform
from hearsim.procedures import AdaptiveTrack, Constant, Nafc, Series, Staircase, Tracker, YesNo
from hearsim.stimuli import Tone

TONE = partial(Tone, frequency_hz=1000, duration_ms=20)
DETECTION = {"variable": "level_db_spl", "reference": {"level_db_spl": "off"}}
# The score of a matched filter is the root of the tone's energy, so d' is 1 at 30 dB SPL.
MATCHED = Template(pairs=1, internal_noise=20e-6 * 10 ** (30 / 20) * np.sqrt(400))
IDEAL = {"pathway": Pathway(Waveform()), "observer": MATCHED, "rate_hz": 20_000}


def test_a_staircase_follows_a_persons_answers():
    track = Staircase(start=10, steps=[2], down=1, up=1, reversals=4)
    session = Session(Nafc(**DETECTION, intervals=4, track=track))
    played = []
    for trial in session:
        played.append(trial.value)
        is_heard = trial.value > 5
        assert session.record(trial, trial.layout.target ^ (not is_heard)) == is_heard
    assert played == [10, 8, 6, 4, 6, 4, 6]
    assert session.next_trial() is None
    assert session.track_ends[0].stopped == "reversals"


def test_a_trial_takes_one_valid_answer():
    session = Session(Nafc(**DETECTION, track=Constant(values=[10], trials=3)))
    trial = session.next_trial()
    assert session.next_trial() == trial
    with pytest.raises(InputError, match="the answer 2 is not 0 to 1"):
        session.record(trial, 2)
    session.record(trial, 0)
    with pytest.raises(InputError, match="not the one that is waiting"):
        session.record(trial, 0)
    with pytest.raises(InputError, match="`record` an answer"):
        list(session)


def test_a_track_gets_the_score_of_an_answer_that_is_partly_right():
    scores = []

    class Pairs(Nafc):
        kind: Literal["pairs"] = "pairs"

        def score(self, layout, response):
            return 1 - (layout.target ^ response).bit_count() / 2

    class Listing(Tracker):
        value, take, update, summary = 1.0, scores.append, None, dict

    class Three(AdaptiveTrack):
        kind: Literal["three"] = "three"
        typical_trials = property(lambda _: 3)

        def series(self):
            return [Series(0, 1.0, 3)]

        def known_values(self):
            return [1.0]

        def easiest(self, easier):
            return 1.0

        def tracker(self, task):
            return Listing()

    session = Session(Pairs(**DETECTION, intervals=4, track=Three()))
    for trial, wrong_bits in zip(session, (0, 1, 3), strict=True):
        session.record(trial, trial.layout.target ^ wrong_bits)
    assert scores == [1, 0.5, 0]


def test_a_virtual_listener_finds_the_threshold_of_theory():
    track = Staircase(start=45, steps=[4, 2], reversals=40, repeats=6)
    model = VirtualListener(task := Nafc(**DETECTION, track=track), TONE, **IDEAL)
    for trial in (session := Session(task)):
        session.record(trial, model.answer(trial))
    assert session.outcomes == model.run().outcomes
    found = Psychometric().estimate(Trials.of(session))
    assert found.threshold == pytest.approx(30 + 20 * np.log10(0.771), abs=1)  # 70.7 % correct
    assert Reversals().estimate(Trials.of(session)).status == "ok"


def test_a_virtual_listener_learns_its_criterion():
    task = YesNo(**DETECTION, false_alarm_rate=0.2, track=Constant(values=[50], trials=600))
    trials = Trials.of(VirtualListener(task, TONE, **IDEAL).run())
    has_target = trials.record.has_target
    assert trials.correct[has_target].all()
    assert 1 - trials.correct[~has_target].mean() == pytest.approx(0.2, abs=0.08)


def test_a_track_ends_at_a_value_that_cannot_be_played():
    task = Nafc(**DETECTION, intervals=8, track=Staircase(start=130, steps=[20]))
    session = VirtualListener(task, TONE, Pathway(Waveform()), Energy(lapse_rate=1)).run()
    assert session.track_ends[0].stopped == "at_bound"


def test_a_trained_observer_needs_its_memory():
    task = Nafc(**DETECTION, track=Constant(values=[50], trials=1))
    with pytest.raises(InputError, match="give it its `memory`"):
        VirtualListener(task, TONE, Pathway(Waveform()), Logistic())


def test_trials_know_the_kind_of_their_evidence():
    task = Nafc(**DETECTION, track=Constant(values=[50], trials=1))
    model = VirtualListener(task, TONE, Pathway(Gammatone(cfs_hz=[1000])), Softmax(pairs=1))
    assert Trials.of(model.run()).record.gives == "probabilities"


def test_a_virtual_listener_needs_a_channel_near_the_cue():
    task = Nafc(**DETECTION, track=Staircase(start=60, steps=[4]))
    with pytest.raises(InputError, match="what tells target from reference"):
        VirtualListener(task, TONE, Pathway(Gammatone(low_hz=4000)), Energy()).run()
