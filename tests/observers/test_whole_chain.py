"""Observers in whole experiments, from protocol to database."""

import numpy as np
import pytest
from scipy import stats

from hearsim.base.errors import InputError
from hearsim.observers import ListeningObserver, Observer
from hearsim.observers.trained import TrainedObserver
from hearsim.periphery import Bruce2018
from hearsim.stimuli.sound import rms_pa

NERVE = {"kind": "bruce2018", "cfs_hz": [700, 882, 1111, 1400], "fibres": 64}
LISTENING = sorted(
    kind
    for kind, observer in Observer.kinds.items()
    if observer.__module__.startswith("hearsim.")
    and issubclass(observer, ListeningObserver)
    and not issubclass(observer, TrainedObserver)
)
LEARNING = ["template", "rate_place", "all_information", "hamacher", "softmax"]
TONE_MS, BAND_HZ, NOISE_DB_SPL = 20, (100, 10_000), 60


def tone_in_noise(observers, values, trials, periphery=NERVE, noise_db_spl=NOISE_DB_SPL, **more):
    tone = {"kind": "tone", "frequency_hz": 1000, "ramp_ms": 0, "level_db_spl": "$level_db_spl"}
    noise = {"kind": "noise", "low_hz": BAND_HZ[0], "high_hz": BAND_HZ[1], "ramp_ms": 0}
    parts = [tone, noise | {"level_db_spl": noise_db_spl}]
    return {
        "name": "chain",
        "stimulus": {"kind": "mix", "parts": [part | {"duration_ms": TONE_MS} for part in parts]},
        "periphery": periphery,
        "observers": observers,
        "procedure": {
            "kind": "nafc",
            "variable": "level_db_spl",
            "reference": {"level_db_spl": "off"},
            "easier": "higher",
            "track": {"kind": "constant", "values": values, "trials": trials},
        },
        **more,
    }


def on_waveform(observers, values, trials, **more):
    return tone_in_noise(observers, values, trials, {"kind": "waveform"}, **more)


def split(trials):
    """The evidence of the target intervals, and of the others."""
    evidence, target = np.stack(trials.evidence), trials.target.to_numpy(int)
    return evidence[np.arange(len(target)), target], evidence[np.arange(len(target)), 1 - target]


def d_prime(trials):
    target, reference = split(trials)
    return (target.mean() - reference.mean()) / np.sqrt((target.var() + reference.var()) / 2)


def is_likely(correct, p):
    return stats.binomtest(int(np.sum(correct)), len(correct), p).pvalue > 0.001


def test_the_template_on_the_waveform_is_the_ideal_detector(run):
    observers = {kind: {"kind": kind} for kind in ("template", "energy")}
    trials = run(on_waveform(observers, [40, 46], 2000)).trials
    density = rms_pa(NOISE_DB_SPL) ** 2 / np.ptp(BAND_HZ)
    for level, at_level in trials.groupby("level_db_spl"):
        ideal = np.sqrt(2 * rms_pa(level) ** 2 * TONE_MS / 1000 / density)
        template, energy = (at_level[at_level.observer == name] for name in observers)
        assert 20 * np.log10(d_prime(template) / ideal) == pytest.approx(0, abs=0.5)
        assert is_likely(template.correct, stats.norm.cdf(ideal / np.sqrt(2)))
        assert 0.5 < energy.correct.mean() < template.correct.mean()


def test_every_observer_is_at_chance_without_a_target_and_hears_a_loud_one(run):
    observers = {kind: {"kind": kind, "bin_ms": 0.2} for kind in LISTENING}
    observers["neurometric"]["smoothing_ms"] = 1
    del observers["general"]["bin_ms"]
    # A memory of a real target, and one of nothing at all.
    observers["hamacher"]["learn_at"] = "easiest"
    observers |= {f"{k} current": observers[k] | {"learn_at": "current"} for k in LEARNING}
    trials = run(tone_in_noise(observers, ["off", 70], 200, noise_db_spl=20)).trials
    for name, cell in trials.groupby("observer"):
        absent, present = cell[cell.level_db_spl != 70], cell[cell.level_db_spl == 70]
        assert is_likely(absent.correct, 0.5), name
        assert is_likely(absent.response, 0.5), name
        assert present.correct.mean() > 0.85, name


def test_internal_noise_adds_its_variance_to_each_interval(run):
    observers = {"e": {"kind": "energy", "internal_noise": "$sd"}}
    protocol = on_waveform(observers, [40], 600, noise_db_spl="off", conditions={"sd": [0, 0.006]})
    trials = run(protocol).trials
    clean, noisy = (trials[trials.sd == sd].sort_values("trial") for sd in (0, 0.006))
    noise = np.stack(noisy.evidence) - np.stack(clean.evidence)
    assert stats.kstest(noise.ravel() / 0.006, "norm").pvalue > 0.001
    assert clean.correct.all()
    assert is_likely(noisy.correct, stats.norm.cdf(split(clean)[0][0] / 0.006 / np.sqrt(2)))


def test_a_lapse_is_a_guess(run):
    protocol = on_waveform({"e": {"kind": "energy", "lapse_rate": 0.6}}, [90], 600)
    protocol["procedure"]["intervals"] = 3
    assert is_likely(run(protocol).trials.correct, 0.4 + 0.6 / 3)


def test_a_softmax_answer_is_drawn_from_its_probabilities(run):
    plain = {"kind": "softmax", "temperature": 1, "pairs": 1}
    observers = {"plain": plain, "faulty": plain | {"lapse_rate": 0.5, "internal_noise": 1}}
    trials = run(tone_in_noise(observers, [70], 400, NERVE | {"frozen": True}, "off")).trials
    for name, cell in trials.groupby("observer"):
        lapse = observers[name].get("lapse_rate", 0)
        assert np.stack(cell.evidence).sum(axis=1) == pytest.approx(1)
        assert cell.p_correct.tolist() == pytest.approx((1 - lapse) * split(cell)[0] + lapse / 2)
        assert is_likely(cell.correct, cell.p_correct.mean())
    plain, faulty = (np.log(np.divide(*split(trials[trials.observer == n]))) for n in observers)
    assert plain.min() > 0
    assert faulty.std() == pytest.approx(np.hypot(plain.std(), np.sqrt(2)), rel=0.15)


def test_a_cold_softmax_gives_each_band_to_its_largest_correlation(run):
    shared = {"pairs": 1, "learn_at": "easiest", "relative_noise": 2}
    observers = {"cold": {"kind": "softmax", "temperature": 1e-9}, "vote": {"kind": "hamacher"}}
    observers = {name: observer | shared for name, observer in observers.items()}
    trials = run(tone_in_noise(observers, [20, 50], 20, NERVE | {"frozen": True}, "off")).trials
    trials = trials.sort_values(["level_db_spl", "trial"])
    cold, votes = (np.stack(trials[trials.observer == name].evidence) for name in observers)
    assert cold == pytest.approx(votes / len(NERVE["cfs_hz"]))
    assert len(np.unique(votes)) > 2


@pytest.fixture
def heard(monkeypatch):
    """The level of every sound for which the nerve is computed."""
    levels, respond = [], Bruce2018.count_spikes

    def counted(self, sound, *rest):
        without_tail_db = 10 * np.log10(sound.duration_ms / TONE_MS)
        levels.append(max(round(sound.level_db_spl + without_tail_db, 1), 0))
        return respond(self, sound, *rest)

    monkeypatch.setattr(Bruce2018, "count_spikes", counted)
    return levels


@pytest.mark.parametrize(
    ("learn_at", "practised"), [("easiest", [50]), ("current", [30, 50]), (65, [65])]
)
def test_practice_is_at_the_chosen_value_and_apart_from_the_trials(run, heard, learn_at, practised):
    observer = {"kind": "template", "pairs": 3, "learn_at": learn_at, "internal_noise": "$sd"}
    run(tone_in_noise({"t": observer}, [30, 50], 2, noise_db_spl="off", conditions={"sd": [0, 1]}))
    targets = 3 * practised + 2 * [30, 50]
    assert sorted(heard) == [0] * len(targets) + sorted(targets)


@pytest.mark.parametrize(("frozen", "sounds"), [(True, 3), (False, 2 * (2 + 2 * 3))])
def test_a_sweep_over_observer_settings_computes_the_ear_once(run, heard, frozen, sounds):
    """Frozen: the reference and two targets. Otherwise each value's practice pair and trials."""
    shared = {"pairs": 1, "relative_noise": "$sigma", "learn_at": "$memory"}
    observers = {"vote": {"kind": "hamacher"}, "soft": {"kind": "softmax", "temperature": "$t"}}
    observers = {name: observer | shared for name, observer in observers.items()}
    conditions = {"sigma": [0.2, 2], "t": [0.02, 2], "memory": ["easiest", "current"]}
    ear = NERVE | {"frozen": frozen, "fibres": 2000}  # responses of under 1 ms are not kept
    protocol = tone_in_noise(observers, [30, 50], 3, ear, "off", conditions=conditions)
    assert (run(protocol).new_trials, len(heard)) == (12 * 6, sounds)
    assert (run(protocol, set={"conditions.t": [0.2]}).new_trials, len(heard)) == (4 * 6, sounds)


@pytest.mark.parametrize(
    ("observer", "periphery", "message"),
    [
        *[({"kind": k}, {"kind": "waveform"}, "needs spikes or firing") for k in LEARNING[1:]],
        ({"kind": "softmax", "bin_ms": 1}, NERVE, "bin_ms: must be below 1 ms"),
        ({"kind": "hamacher", "window_ms": [1, 1.5]}, NERVE, "at least 4 bins"),
        ({"kind": "energy", "window_ms": [0, 30]}, NERVE, "the interval lasts 20 ms"),
        ({"kind": "template", "window_ms": [9, 3]}, NERVE, "no whole bin"),
        ({"kind": "template", "learn_at": "loudest"}, NERVE, "learn_at.*easiest"),
        ({"kind": "template", "learn_at": 200}, NERVE, "200 dB SPL is above the limit"),
        ({"kind": "neurometric", "smoothing_ms": 2.5}, NERVE, "not a whole number of bins"),
        ({"kind": "neurometric", "smoothing_ms": 19}, NERVE, "leaves no slopes"),
    ],
)
def test_what_cannot_work_is_refused_before_any_computing(run, heard, observer, periphery, message):
    with pytest.raises(InputError, match=message):
        run(tone_in_noise({"o": observer}, [50], 2, periphery))
    assert not heard


def duration_discrimination(level_db_spl):
    tone = {"kind": "tone", "frequency_hz": 1000, "duration_ms": "$duration_ms"}
    track = {"kind": "constant", "values": [45], "trials": 60}
    task = {"kind": "nafc", "variable": "duration_ms", "reference": {"duration_ms": 15}}
    learners = {kind: {"kind": kind, "pairs": 4} for kind in ("template", "rate_place")}
    return {
        "name": "duration",
        "stimulus": tone | {"level_db_spl": level_db_spl},
        "periphery": NERVE,
        "observers": learners | {"energy": {"kind": "energy"}},
        "procedure": task | {"track": track},
    }


def test_the_length_of_an_interval_is_no_cue_to_a_sound_that_is_not_heard(run):
    for _, trials in run(duration_discrimination(-60)).trials.groupby("observer"):
        assert is_likely(trials.correct, 0.5)
    assert run(duration_discrimination(60)).accuracy.p_correct.min() > 0.95
