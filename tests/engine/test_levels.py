"""Sensation levels, from protocol to the sound that is played."""

import math

import numpy as np
import pytest

from hearsim.base.errors import InputError
from hearsim.engine.nodes.thresholds import StimulusThreshold, ToneThreshold
from hearsim.periphery import Gammatone
from hearsim.periphery.listener import Listener
from hearsim.protocol.cells.sensation import sensation_parts
from hearsim.stimuli import Stimulus
from tests.examples import write

EAR = {"kind": "gammatone", "cfs_hz": [125, 250, 500, 1000, 2000, 4000, 8000]}
SLOPING = {"audiogram": {125: 10, 1000: 20, 8000: 50}}
TONE = {"kind": "tone", "frequency_hz": 1000, "duration_ms": 20}
NOISE = {"kind": "noise", "duration_ms": 20}
FILE = "frequency_hz,threshold_db_spl\n500,10\n2000,30\n"
ON_WAVEFORM = {"periphery": {"kind": "waveform"}, "observer": {"kind": "energy", "bin_ms": 0.01}}


def in_sl(source, sl_re, level="$level_db_sl"):
    return source | {"level_db_sl": level, "sl_re": sl_re}


def protocol(stimulus, periphery=EAR, observer=None, listeners=None, track=None, **procedure):
    task = {"kind": "nafc", "variable": "level_db_sl", "reference": {"level_db_sl": "off"}}
    track = track or {"kind": "constant", "values": [20], "trials": 2}
    return {
        "name": "levels",
        "stimulus": stimulus,
        "periphery": periphery,
        "listeners": listeners or {"normal": {}},
        "observers": {"o": observer or {"kind": "energy"}},
        "procedure": task | {"track": track} | procedure,
    }


def in_target(trials, column="played_db_spl"):
    return np.array([row[at] for row, at in zip(trials[column], trials.target, strict=True)])


def heard_db_spl(trials, duration_ms=20):
    """The target's level, from the energy that reached the observer through `waveform`."""
    return 10 * np.log10(in_target(trials, "evidence") / (100 * duration_ms) / 20e-6**2)


def threshold(frequency_hz, listener=SLOPING):
    return Gammatone(**EAR).threshold_db_spl(frequency_hz, Listener(**listener))


@pytest.fixture
def file(tmp_path):
    return str(write(tmp_path / "thresholds.csv", FILE))


@pytest.mark.parametrize(
    ("source", "sl_re", "frequencies_hz"),
    [
        (TONE, "audiogram", [1000]),
        (TONE, "pta", EAR["cfs_hz"]),
        (NOISE | {"low_hz": 900, "high_hz": 5000}, "audiogram", [1000, 2000, 4000]),
    ],
)
def test_each_listener_has_the_models_own_audiogram(run, source, sl_re, frequencies_hz):
    listeners = {"normal": {}, "sloping": SLOPING}
    trials = run(protocol(in_sl(source, sl_re), listeners=listeners)).trials
    for name, listener in listeners.items():
        expected = 20 + np.mean([threshold(hz, listener) for hz in frequencies_hz])
        assert in_target(trials[trials.listener == name]) == pytest.approx(expected)
    assert {min(row) for row in trials.played_db_spl} == {-math.inf}


def test_a_tone_is_heard_from_0_db_sl_on(run):
    tone = in_sl(TONE | {"duration_ms": 100, "ramp_ms": 20}, "audiogram")
    track = {"kind": "constant", "values": [-1, 1], "trials": 1}
    trials = run(protocol(tone, listeners={"sloping": SLOPING}, track=track)).trials
    assert list(in_target(trials.sort_values("level_db_sl"), "evidence") > 0) == [False, True]


@pytest.mark.parametrize("sl_re", ["audiogram", "stimulus"])
def test_on_the_nerve_a_damaged_ear_gets_a_louder_tone_and_hears_it(run, sl_re):
    nerve = {"kind": "bruce2018", "cfs_hz": [2000], "fibres": 100}
    tone = in_sl(TONE | {"frequency_hz": 2000, "duration_ms": 50, "ramp_ms": 5}, sl_re)
    listeners = {"normal": {}, "damaged": {"ohc_health": 0.1}}
    track = {"kind": "constant", "values": [-25, 15], "trials": 40}
    observer = {"kind": "energy", "exponent": 1}
    trials = run(protocol(tone, nerve, observer, listeners, track)).trials
    thresholds = (in_target(trials) - trials.level_db_sl).groupby(trials.listener).mean()
    assert -15 < thresholds["normal"] < 25
    assert thresholds["damaged"] > thresholds["normal"] + 15
    accuracy = trials.groupby(["level_db_sl", "listener"]).correct.mean()
    assert accuracy[-25].max() < 0.75 < 0.9 < accuracy[15].min()


def test_the_stored_level_is_the_one_that_reaches_the_ear(run, file):
    stimulus = {"kind": "mix", "gain_db": 5, "parts": [in_sl(TONE, file) | {"gain_db": -2}]}
    trials = run(protocol(stimulus, **ON_WAVEFORM)).trials
    assert in_target(trials) == pytest.approx(20 + 20 + 3)  # halfway on a log axis
    assert heard_db_spl(trials) == pytest.approx(43)


def test_a_file_may_name_listeners_and_its_contents_are_in_the_key(run, tmp_path):
    header, listeners = "listener,frequency_hz,threshold_db_spl\n", {"a": {}, "b": {}}
    for own in (35, 40):
        file = write(tmp_path / f"{own}.csv", f"{header}a,1000,5\nb,1000,{own}\n")
        file = file.replace(tmp_path / "both.csv")
        trials = run(protocol(in_sl(TONE, str(file)), listeners=listeners, **ON_WAVEFORM)).trials
        assert heard_db_spl(trials.sort_values("listener")) == pytest.approx(
            [25, 25, own + 20, own + 20]
        )


def test_the_threshold_for_the_stimulus_is_that_of_theory(run):
    """A matched filter's score is the root of the tone's energy, so d' is that over the noise."""
    noise_pa = 20e-6 * 10 ** (30 / 20) * math.sqrt(2000)  # d' is 1 at 30 dB SPL
    observer = {"kind": "template", "bin_ms": 0.01, "pairs": 1, "internal_noise": noise_pa}
    spec = protocol(in_sl(TONE, "stimulus"), {"kind": "waveform"}, observer) | {"subjects": 20}
    errors = in_target(run(spec).trials) - 20 - (30 + 20 * math.log10(0.771))  # 70.7 % correct
    print(f"\nmean error {errors.mean():.2f} dB, SD {errors.std():.2f} dB")
    assert abs(errors.mean()) < 3 * errors.std() / math.sqrt(len(set(errors)))
    assert errors.std() < 1.2


def test_a_shift_of_frequency_brings_no_level_cue(run, monkeypatch):
    computed = counted(monkeypatch, StimulusThreshold)
    tone = in_sl(TONE | {"shift_percent": "$shift"}, "stimulus", 30)
    track = {"kind": "constant", "values": [5, 50], "trials": 1}
    trials = run(protocol(tone, track=track, variable="shift", reference={"shift": 0})).trials
    assert np.ptp(np.stack(trials.played_db_spl)) == 0
    assert len(computed) == 1


@pytest.mark.parametrize(("key", "value"), [("frequency_hz", 1800), ("duration_ms", 40)])
@pytest.mark.parametrize("sl_re", ["audiogram", "stimulus"])
def test_the_target_takes_its_threshold_from_the_reference(run, sl_re, key, value):
    tone = in_sl(TONE | {key: f"${key}"}, sl_re, 30)
    task = {"variable": key, "reference": {key: TONE[key]}}
    track = {"kind": "constant", "values": [value], "trials": 1}
    trials = run(protocol(tone, listeners={"sloping": SLOPING}, track=track, **task)).trials
    assert np.ptp(np.stack(trials.played_db_spl)) == 0
    if sl_re == "audiogram":
        assert in_target(trials) == pytest.approx(threshold(1000) + 30)


def test_a_staircase_whose_gain_passes_the_limit_stops_at_bound(run):
    tone = TONE | {"level_db_spl": 130, "gain_db": "$gain_db"}
    deaf = {"kind": "energy", "lapse_rate": 1}
    track = {"kind": "staircase", "start": 9, "steps": [4], "down": 6, "repeats": 3}
    task = {"variable": "gain_db", "reference": {"gain_db": 0}}
    results = run(protocol(tone, {"kind": "waveform"}, deaf, track=track, **task))
    assert list(results.view("tracks").stopped) == ["at_bound"] * 3


def test_signal_in_noise(run, file):
    signal, noise = in_sl(TONE, file, 0), in_sl(NOISE | {"low_hz": 500, "high_hz": 2000}, file, 10)
    stimulus = {"kind": "in_noise", "signal": signal, "noise": noise, "snr_db": "$snr_db"}
    track = {"kind": "constant", "values": [60], "trials": 2}
    task = {"variable": "snr_db", "reference": {"snr_db": "off"}, "track": track}
    trials = run(protocol(stimulus, **ON_WAVEFORM, **task)).trials
    assert in_target(trials, "played_noise_db_spl") == pytest.approx(30)
    assert in_target(trials, "played_signal_db_spl") == pytest.approx(90)
    assert heard_db_spl(trials) == pytest.approx(90, abs=0.01)


def test_masker_and_probe_have_their_own_thresholds(run, file):
    masker, probe = in_sl(TONE | {"frequency_hz": 500}, file, 30), in_sl(TONE, file)
    stimulus = {"kind": "masker_probe", "masker": masker, "probe": probe, "delay_ms": 5}
    trials = run(protocol(stimulus, **ON_WAVEFORM)).trials
    assert in_target(trials, "played_masker_db_spl") == pytest.approx(40)
    assert heard_db_spl(trials, 40) == pytest.approx(40)


def test_a_sensation_level_can_be_roved(run, file):
    rove = {"kind": "rove", "parameter": "level_db_sl", "plus_minus": 5}
    track = {"kind": "constant", "values": [20], "trials": 30}
    spec = protocol(rove | {"stimulus": in_sl(TONE, file)}, track=track, **ON_WAVEFORM)
    drawn = in_target(trials := run(spec).trials, "roved_level_db_sl")
    assert 15 <= drawn.min() < 17 < 23 < drawn.max() <= 25
    assert heard_db_spl(trials) == pytest.approx(20 + drawn)


def test_a_threshold_given_as_a_number_needs_no_listener():
    assert Stimulus.model_validate(in_sl(TONE, 12, 30)).render().level_db_spl == pytest.approx(42)


def counted(monkeypatch, node):
    calls, compute = [], node.compute
    monkeypatch.setattr(node, "compute", lambda *given: calls.append(1) or compute(*given))
    return calls


@pytest.mark.parametrize(
    ("sl_re", "node"), [("audiogram", ToneThreshold), ("stimulus", StimulusThreshold)]
)
def test_a_threshold_is_found_once_for_all_levels_and_runs(run, tmp_path, monkeypatch, sl_re, node):
    computed = counted(monkeypatch, node)
    track = {"kind": "staircase", "start": 20, "steps": 4, "max_trials": 8}
    spec = protocol(in_sl(TONE, sl_re), track=track)
    first, again = run(spec).trials, run(spec, db=tmp_path / "other.duckdb").trials
    assert len(computed) == 1
    assert list(in_target(first)) == list(in_target(again))
    assert in_target(first) - first.level_db_sl.to_numpy() == pytest.approx(
        threshold(1000, {}), abs=3
    )
    run(spec | {"listeners": {"normal": {}, "sloping": SLOPING}})
    assert len(computed) == 2


def test_measures_use_and_store_sensation_levels(run):
    measures = {"own": {"kind": "audiogram", "frequencies_hz": [1000]}, "nsim": {"kind": "nsim"}}
    tone = in_sl(TONE | {"duration_ms": 100}, "audiogram")
    task = {"variable": None, "track": {"kind": "constant", "trials": 1}}
    spec = protocol(tone, listeners={"sloping": SLOPING}, **task)
    results = run(spec | {"conditions": {"level_db_sl": [30]}, "measures": measures})
    assert results.view("own").threshold_db_hl.item() == pytest.approx(20, abs=0.01)
    assert results.view("nsim").played_db_spl.item() == pytest.approx(threshold(1000) + 30)


@pytest.mark.parametrize(
    ("source", "frequencies_hz"),
    [
        (TONE | {"frequency_hz": 1500, "shift_percent": 10}, [1500]),
        (NOISE, EAR["cfs_hz"]),
        (NOISE | {"spectrum": "speech"}, EAR["cfs_hz"]),
        (NOISE | {"low_hz": 900, "high_hz": 1600}, [1200]),
        (NOISE | {"notch_hz": [600, 3000]}, [125, 250, 500, 4000, 8000]),
        (NOISE | {"notch_hz": [900, 1800], "flank_hz": 500}, [600, math.sqrt(1800 * 2300)]),
        ({"kind": "click"}, EAR["cfs_hz"]),
        ({"kind": "click", "width_ms": 1}, [125, 250, 500]),
        ({"kind": "click_train", "click_rate_hz": 2000, "duration_ms": 9}, [2000, 4000, 8000]),
        *(
            ({"kind": "harmonic_complex", "f0_hz": 200, "duration_ms": 9} | given, expected)
            for given, expected in [
                ({}, EAR["cfs_hz"][1:]),
                ({"lowest_harmonic": 4, "highest_harmonic": 10}, [1000, 2000]),
                ({"lowest_harmonic": 3, "highest_harmonic": 3}, [600]),
                ({"low_hz": 1500, "high_hz": 5000}, [2000, 4000]),
            ]
        ),
    ],
)
def test_where_an_audiogram_is_read(source, frequencies_hz):
    (part,) = sensation_parts(Stimulus.model_validate(in_sl(source, "audiogram", 0)))
    assert part.frequencies_hz == pytest.approx(frequencies_hz)


def test_recordings_cover_the_frequencies_that_they_have(tmp_path):
    import soundfile

    band = NOISE | {"low_hz": 900, "high_hz": 2200, "duration_ms": 1000, "level_db_spl": 70}
    soundfile.write(
        tmp_path / "a.wav", Stimulus.model_validate(band).render(16_000).pascals, 16_000
    )
    for source in (
        {"kind": "file", "path": tmp_path / "a.wav"},
        {"kind": "babble", "folder": tmp_path, "talkers": 1, "duration_ms": 100},
        NOISE | {"spectrum_of": {"folder": tmp_path}},
    ):
        built = Stimulus.model_validate(in_sl(source, "audiogram", 0))
        assert built.band_hz == pytest.approx((900, 2200), abs=20)


@pytest.mark.parametrize(
    ("stimulus", "periphery", "message"),
    [
        (TONE | {"level_db_sl": "$level_db_sl"}, EAR, "needs its reference"),
        (in_sl(TONE, "audigram"), EAR, "did you mean 'audiogram'"),
        (in_sl(TONE, True), EAR, "a threshold in dB SPL"),
        (in_sl(TONE, 130), EAR, "above the limit"),
        (in_sl(TONE, "pta"), {"kind": "waveform"}, "no audiogram of its own"),
        (in_sl(TONE | {"frequency_hz": 9000}, "audiogram"), EAR, "outside this ear's channels"),
        (in_sl(TONE | {"frequency_hz": 4000}, "two.csv"), EAR, "none for 4000 Hz"),
        (in_sl(TONE, "named.csv"), EAR, "no thresholds for the listener 'normal'"),
    ],
)
def test_refusals_come_before_the_run(run, tmp_path, monkeypatch, stimulus, periphery, message):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "two.csv", FILE)
    write(tmp_path / "named.csv", "listener,frequency_hz,threshold_db_spl\nother,1000,5\n")
    with pytest.raises(InputError, match=message):
        run(protocol(stimulus, periphery))
    assert not list(tmp_path.glob("*.duckdb"))


@pytest.mark.parametrize(
    ("sl_re", "listener", "level", "message"),
    [
        ("audiogram", {"dead_regions_hz": [[100, 9000]]}, 20, "no threshold at some frequency"),
        ("stimulus", {"dead_regions_hz": [[100, 9000]]}, 20, "no threshold for this sound"),
        ("audiogram", SLOPING, 130, "130 dB over a threshold of 23.4 dB SPL is above the limit"),
    ],
)
def test_a_level_that_cannot_be_played_names_its_listener(run, sl_re, listener, level, message):
    track = {"kind": "constant", "values": [level], "trials": 1}
    spec = protocol(in_sl(TONE, sl_re), listeners={"normal": {}, "deaf": listener}, track=track)
    with pytest.raises(InputError, match=f"(?s)deaf.*{message}"):
        run(spec)


def test_a_staircase_stops_at_the_highest_level_that_can_be_played(run):
    track = {"kind": "staircase", "start": 100, "steps": 10, "down": 9}
    observer = {"kind": "energy", "lapse_rate": 1}
    results = run(protocol(in_sl(TONE, "audiogram"), observer=observer, track=track))
    assert results.view("tracks").stopped.item() == "at_bound"
    assert 130 < in_target(results.trials).max() <= 140
