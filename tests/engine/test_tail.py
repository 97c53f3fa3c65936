"""Observers and measures get the response that follows the end of a sound."""

import numpy as np
import pytest

from hearsim import InputError, Listener
from hearsim.base.seeds import Seed
from hearsim.engine.nodes.measures import Measurement
from hearsim.observers.cnn.observer import Cnn
from hearsim.periphery.tail import aid_tail_ms
from hearsim.procedures.models.group import ModelGroup
from hearsim.protocol.protocol import load
from hearsim.stimuli import Stimulus, Tone, as_aid

PIP = {"kind": "tone", "duration_ms": 4, "ramp_ms": 1, "level_db_spl": "$level_db_spl"}
NERVE = {"kind": "bruce2018", "cfs_hz": [500], "fibres": 100}


def detection(stimulus, periphery, observer, level_db_spl, trials=40, **sections):
    track = {"kind": "constant", "values": [level_db_spl], "trials": trials}
    task = {"kind": "nafc", "variable": "level_db_spl", "reference": {"level_db_spl": "off"}}
    return {
        "name": "tail",
        "stimulus": stimulus,
        "periphery": periphery,
        "observers": {"o": observer},
        "procedure": task | {"track": track},
    } | sections


def heard(spec, signal=True):
    protocol = load(spec)
    (cell,) = protocol.cells
    setup = cell.at(cell.design.first_value)
    return setup.observer, ModelGroup([setup]).play(signal, Seed("sound"))[0].response


@pytest.mark.parametrize("window_ms", [None, [0, 4]])
@pytest.mark.parametrize("frequency_hz", [125, 8000])
@pytest.mark.parametrize("kind", ["bruce2018", "zilany2014"])
def test_a_brief_tone_is_heard_whatever_silence_follows_it(run, kind, frequency_hz, window_ms):
    stimulus = PIP | {"frequency_hz": frequency_hz, "pad_ms": [0, "$after_ms"]}
    ear = NERVE | {"kind": kind, "cfs_hz": [frequency_hz]}
    observer = {"kind": "rate_place", "pairs": 10, "window_ms": window_ms}
    trials = run(detection(stimulus, ear, observer, 50, conditions={"after_ms": [0, 100]})).trials
    assert (trials.groupby("after_ms")["correct"].mean() > 0.9).all()


@pytest.mark.parametrize(
    "ear",
    [
        {"kind": "gammatone", "cfs_hz": [125]},
        {"kind": "gammatone", "cfs_hz": [125], "bandwidth_erbs": 0.25},
        {"kind": "gammatone", "cfs_hz": [125], "low_pass_hz": 10},
    ],
)
@pytest.mark.parametrize("bin_ms", [1, 4])
def test_the_tail_holds_nearly_all_of_the_response(ear, bin_ms):
    stimulus = PIP | {"frequency_hz": 125}
    observer, response = heard(detection(stimulus, ear, {"kind": "energy", "bin_ms": bin_ms}, 70))
    tone = Tone.model_validate(stimulus | {"level_db_spl": 70, "pad_ms": [0, 1000]})
    periphery = (
        load(detection(stimulus, ear, {"kind": "energy"}, 70)).cells[0].design.pathway.periphery
    )
    whole = periphery.at(None).neurogram(tone.render(), bin_ms=bin_ms)
    assert observer.score(response, {}) > 0.95 * np.square(whole.counts).sum() > 0


@pytest.mark.parametrize("kind", ["mrcg", "aim"])
def test_features_cover_a_sound_in_the_last_part_of_a_hop(kind):
    stimulus = PIP | {"frequency_hz": 1000, "onset_ms": 50}
    spec = detection(stimulus, {"kind": kind}, {"kind": "template", "bin_ms": 50}, 60)
    (observer, target), (_, reference) = heard(spec), heard(spec, False)
    assert np.abs(observer.attended(target) - observer.attended(reference)).max() > 3


@pytest.mark.parametrize("window_ms", [None, [20, 100]])
def test_the_gap_detector_does_not_take_the_end_of_the_sound_for_a_gap(window_ms):
    ear = {"kind": "gammatone", "cfs_hz": [4000]}
    observer = {"kind": "neurometric", "smoothing_ms": 5, "window_ms": window_ms}
    tone = PIP | {"frequency_hz": 4000, "duration_ms": 100}

    def score(**more):
        judge, response = heard(detection(tone | more, ear, observer, 60))
        return judge.score(response, {})

    judge, response = heard(detection(tone, ear, observer | {"counts_offset": True}, 60))
    assert score() == pytest.approx(score(pad_ms=[0, 80]), abs=1e-6)
    assert score() < 0.7 * judge.score(response, {})


def test_the_delay_of_an_aid_lengthens_the_tail():
    @as_aid(delay_ms=0)
    def slow(samples, rate_hz):
        return np.concatenate([np.zeros(int(0.06 * rate_hz)), samples])[: len(samples)]

    assert aid_tail_ms(Listener(aid={"kind": "slow"}), 100_000) == 60


def test_a_room_sounds_after_its_carrier_has_ended():
    tone = PIP | {"frequency_hz": 500, "level_db_spl": 60, "pad_ms": [0, 20]}
    room = {"kind": "reverb", "carrier": tone, "reverberation_time_ms": 200, "tail_ms": 100}
    assert Stimulus.model_validate({"kind": "mix", "parts": [tone]}).end_ms == 4
    assert Stimulus.model_validate(room | {"pad_ms": [0, 30]}).end_ms == 124


def test_a_measure_compares_the_same_tail_with_and_without_padding(run):
    stimulus = PIP | {"frequency_hz": 500, "duration_ms": 100, "level_db_spl": 60}
    spec = {
        "name": "measured",
        "conditions": {"after_ms": [0, 10]},
        "stimulus": stimulus | {"pad_ms": [0, "$after_ms"]},
        "periphery": {"kind": "gammatone", "channels": 32, "high_hz": 2000},
        "listeners": {"impaired": {"audiogram": "N2"}},
        "measures": {"m": {"kind": "nsim"}},
    }
    bare, padded = run(spec).view("m")["score"]
    assert bare == padded < 1


def test_a_network_that_was_trained_without_a_tail_reads_as_much_as_it_knows():
    pytest.importorskip("torch")
    network = Cnn(network={"kind": "layers", "layers": []})
    _, response = heard(detection(PIP | {"frequency_hz": 500}, NERVE, {"kind": "energy"}, 60))
    network.fill(known := np.empty((1, 1, 4)), response)
    assert np.array_equal(known[0], response.counts.sum(axis=0)[:, :4])
    with pytest.raises(InputError, match="window_ms"):  # This would cut the sound itself.
        network.fill(np.empty((1, 1, 3)), response)


def test_a_measure_gets_what_an_aid_delays_past_the_end_of_the_sound(run):
    @as_aid(delay_ms=0)
    def late(samples, rate_hz):
        return np.concatenate([np.zeros(int(0.2 * rate_hz)), samples])[: len(samples)]

    spec = {
        "name": "measured",
        "stimulus": PIP | {"frequency_hz": 500, "duration_ms": 100, "level_db_spl": 60},
        "periphery": {"kind": "gammatone", "channels": 32, "high_hz": 2000},
        "listeners": {"late": {"aid": {"kind": "late"}}},
        "measures": {"m": {"kind": "nsim"}},
    }
    protocol = load(spec)
    (score,) = Measurement(protocol.measure_cells[0], protocol.outline).needs
    played = score.stimulus.render()
    heard_energy = np.sum(score.ear.listener.aided(played).pascals ** 2)
    assert heard_energy == pytest.approx(np.sum(played.pascals**2))
    assert run(spec).view("m")["score"].item() == pytest.approx(1)
