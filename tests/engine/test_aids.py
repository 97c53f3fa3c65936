"""An aid acts once on every path from sound to ear. A flat gain must equal a louder sound."""

import numpy as np
import pytest
import soundfile

from hearsim import InputError, Listener, Sound
from hearsim.base.seeds import Seed
from hearsim.engine.costs import interval_cost
from hearsim.periphery import Bruce2018, Gammatone
from hearsim.protocol.protocol import load
from hearsim.stimuli import Linear, Tone
from hearsim.study.previewing import preview
from tests.engine.test_levels import EAR, ON_WAVEFORM, TONE, heard_db_spl, in_sl, in_target
from tests.engine.test_levels import protocol as in_sensation_level

PLUS_20 = {"kind": "linear", "gain_db": 20}
BOTH = {"bare": {}, "aided": {"aid": PLUS_20}}
NERVE = {"kind": "bruce2018", "cfs_hz": [500, 1000, 2000], "fibres": 48}


def protocol(listeners=BOTH, periphery=ON_WAVEFORM["periphery"], observer=None, **sections):
    track = {"kind": "constant", "values": [40], "trials": 2}
    task = {"kind": "nafc", "variable": "level_db_spl", "reference": {"level_db_spl": "off"}}
    return {
        "name": "aids",
        "stimulus": TONE | {"level_db_spl": "$level_db_spl"},
        "periphery": periphery,
        "listeners": listeners,
        "observers": {"o": observer or {"kind": "energy"}},
        "procedure": task | {"track": track},
    } | sections


def by(column, trials, values):
    return dict(zip(trials[column], values, strict=True))


def test_trials_pass_each_aid_of_a_chain_once_and_in_order(run):
    limited = PLUS_20 | {"limit_db_spl": 50}
    aids = {"none": "off", "one": PLUS_20, "ab": [PLUS_20, limited], "ba": [limited, PLUS_20]}
    trials = run(protocol({"wearer": {"aid": "$aid"}}, conditions={"aid": aids})).trials
    expected = {"none": 40, "one": 60, "ab": 50, "ba": 70}
    assert by("aid", trials, heard_db_spl(trials)) == pytest.approx(expected, abs=0.3)


def test_the_variable_can_be_a_parameter_of_the_aid(run):
    spec = protocol({"wearer": {"aid": PLUS_20 | {"gain_db": "$gain_db"}}})
    track = {"kind": "constant", "values": [5, 10], "trials": 1}
    task = {"kind": "nafc", "variable": "gain_db", "reference": {"level_db_spl": "off"}}
    spec |= {"conditions": {"level_db_spl": [40]}, "procedure": task | {"track": track}}
    trials = run(spec).trials
    assert by("gain_db", trials, heard_db_spl(trials)) == pytest.approx({5: 45, 10: 50})


def test_each_patient_gets_their_own_prescription(run, tmp_path):
    (table := tmp_path / "patients.csv").write_text("ID,250,8000\na,20,20\nb,40,40\n")
    patients = {"each": str(table), "aid": {"kind": "nal_r"}}
    found = run(protocol({"patients": patients}, EAR, measures={"m": {"kind": "audiogram"}}))
    aided = found.view("m").query("frequency_hz == 1000")
    expected = {"a": 20 - (0.46 * 20 + 1), "b": 40 - (0.46 * 40 + 1)}
    assert by("listener", aided, aided.threshold_db_hl) == pytest.approx(expected, abs=0.1)
    for name, loss_db in (("a", 20), ("b", 40)):
        own = {"audiogram": {1000: loss_db}, "aid": {"kind": "nal_r"}}
        alone = run(protocol({"alone": own}, EAR), db=tmp_path / name, cache=tmp_path / f"{name}c")
        together = found.trials[found.trials.listener == name]
        assert in_target(together, "evidence") == pytest.approx(in_target(alone.trials, "evidence"))


def test_practice_is_aided(run):
    template = {"kind": "template", "pairs": 2}
    aided = run(protocol({"aided": {"aid": PLUS_20}}, EAR, template)).trials
    louder = protocol({"bare": {}}, EAR, template)
    louder["stimulus"] |= {"gain_db": 20}
    assert in_target(aided, "evidence") == pytest.approx(in_target(run(louder).trials, "evidence"))


def test_a_criterion_is_learned_through_the_aid(run):
    noise = {"kind": "noise", "duration_ms": 20, "level_db_spl": "$level_db_spl"}
    track = {"kind": "constant", "values": [40.3], "trials": 60}
    task = {"kind": "yes_no", "variable": "level_db_spl", "reference": {"level_db_spl": 40}}
    task |= {"track": track, "false_alarm_rate": 0.3, "practice_trials": 50}
    observer = {"kind": "energy", "window_ms": [0, 5]}  # the whole has the same energy each time
    spec = protocol(observer=observer, stimulus=noise, procedure=task)
    trials = run(spec).trials.sort_values("trial")
    bare, aided = (trials[trials.listener == name] for name in BOTH)
    assert np.stack(aided.evidence) / np.stack(bare.evidence) == pytest.approx(100)
    assert aided.response.tolist() == bare.response.tolist()
    assert aided.response.nunique() == 2


@pytest.mark.parametrize(("training", "level_db_spl"), [({}, 60), ({"listener": {}}, 40)])
def test_training_hears_the_aid_of_its_own_listener(learner, training, level_db_spl):
    observer = {"kind": "nearest_mean", "training": {"tokens": 2} | training}
    learner.run(protocol({"aided": {"aid": PLUS_20}}, observer=observer))

    def loudest(responses):
        return max(Sound(each.counts.ravel(), 1e5).level_db_spl for each in responses)

    assert loudest(learner.TRAININGS[0]["responses"]) == pytest.approx(level_db_spl)
    assert loudest(learner.HEARD) == pytest.approx(60)


@pytest.mark.parametrize(("sl_re", "within_db"), [("audiogram", 0.02), ("stimulus", 2)])
def test_sensation_levels_refer_to_the_aided_threshold(run, sl_re, within_db):
    listeners = {name: own | {"audiogram": "N3"} for name, own in BOTH.items()}
    trials = run(in_sensation_level(in_sl(TONE, sl_re), listeners=listeners)).trials
    played = by("listener", trials, in_target(trials))
    assert played["bare"] - played["aided"] == pytest.approx(20, abs=within_db)


def test_a_measure_compares_the_aided_ear_with_an_unaided_one(run):
    measures = {"m": {"kind": "nsim", "clean": {"level_db_spl": 60}}}
    spec = protocol(periphery=EAR, measures=measures)
    spec["stimulus"] |= {"duration_ms": 50}
    scores = run(spec).view("m")
    scores = by("listener", scores, scores.score)
    assert scores["aided"] == pytest.approx(1)
    assert scores["bare"] < 0.9


def test_the_python_calls_are_aided():
    ear, aided = Bruce2018(**NERVE), Listener(aid=PLUS_20)
    soft = Tone(**TONE, level_db_spl=30).render()
    loud = Sound(soft.pascals * 10, soft.rate_hz)
    assert np.array_equal(ear.neurogram(soft, aided).counts, ear.neurogram(loud).counts)
    assert np.array_equal(ear.hair_cells(soft, aided), ear.hair_cells(loud))
    assert all(map(np.array_equal, ear.spike_times(soft, aided), ear.spike_times(loud)))
    for each in (ear, Gammatone(**EAR)):
        benefit_db = each.threshold_db_spl(1000) - each.threshold_db_spl(1000, aided)
        assert benefit_db == pytest.approx(20, abs=0.01)


@pytest.mark.parametrize("ear", [Bruce2018(**NERVE), Gammatone(**EAR)], ids=lambda ear: ear.kind)
def test_an_ear_that_is_called_directly_does_not_ignore_the_aid(ear):
    sound, listeners = Tone(**TONE, level_db_spl=30).render(), [Listener(), Listener(aid=PLUS_20)]
    with pytest.raises(InputError, match="applies no aid; call `neurogram`"):
        ear.respond(sound, listeners, 0, Seed.of(1), bin_ms=1)


def test_listeners_share_an_aid_and_a_cochlea_and_the_ear_sees_no_aid(run, monkeypatch):
    processed, passes = [], []
    process, respond = Linear.process, Bruce2018.count_spikes

    def counted(self, sound, listeners, *rest):
        passes.append([each.aid for each in listeners])
        return respond(self, sound, listeners, *rest)

    monkeypatch.setattr(Bruce2018, "count_spikes", counted)
    monkeypatch.setattr(Linear, "process", lambda *given: processed.append(1) or process(*given))
    listeners = {"aided": {"aid": PLUS_20}, "lossy": {"aid": PLUS_20, "fibre_loss": 0.5}}
    spec = protocol(listeners, NERVE)
    spec["observers"]["coarse"] = {"kind": "energy", "bin_ms": 1.5}
    run(spec)
    assert len(passes) >= 8
    assert passes[:8] == [[None, None]] * 8  # two trials of two intervals, in two widths of bin
    assert len(processed) == len(passes) - 4  # the rest are the report's examples


def test_the_plan_prices_the_aid():
    def cpu_s(listener):
        cell = load(protocol({"one": listener})).cells[0]
        return interval_cost([cell.at(40)])[0]

    aid = {"kind": "compression", "fitted_to": 50}
    assert cpu_s({"aid": aid}) - cpu_s({}) == pytest.approx(Listener(aid=aid).aiding_s(20))
    assert cpu_s({"aid": aid}) > 2 * cpu_s({})


def test_new_weights_or_code_of_a_plugin_give_new_results_in_workers(run, tmp_path):
    plugin, table = tmp_path / "mine.py", tmp_path / "factor.txt"
    source = (
        "from pathlib import Path\nfrom hearsim.stimuli import as_aid\n"
        "@as_aid\ndef mine(samples, table: Path):\n"
        "    return {} * samples * float(table.read_text())\n"
    )
    spec = protocol({"wearer": {"aid": {"kind": "mine", "table": str(table)}}})
    with pytest.raises(InputError, match=r"listeners\.wearer\.aid\.kind: unknown aid 'mine'"):
        run(spec)
    for in_code, in_file, workers in ((1, 10, 1), (1, 100, 1), (10, 100, 2)):
        plugin.write_text(source.format(in_code))
        table.write_text(str(in_file))
        trials = run(spec, plugin=plugin, workers=workers).trials
        assert heard_db_spl(trials) == pytest.approx(40 + 20 * np.log10(in_code * in_file))


def test_the_preview_has_the_sound_behind_each_aid(tmp_path):
    aids = {"none": None, "one": PLUS_20}
    spec = protocol({"wearer": {"aid": "$aid"}}, conditions={"aid": aids})
    files, full_scale_db_spl = preview(spec, output=tmp_path)
    assert [file.name for file in files if file.suffix == ".png"] == ["1.png", "1-aid1.png"]
    for name, level_db_spl in (("1-target.wav", 40), ("1-aid1-target.wav", 60)):
        size = soundfile.read(tmp_path / name)[0].std()
        assert full_scale_db_spl + 20 * np.log10(size) == pytest.approx(level_db_spl, abs=0.05)


def test_the_methods_name_the_aids_and_their_sources(run):
    listeners = {
        "chained": {"aid": [PLUS_20, {"kind": "nal_r", "fitted_to": 40}]},
        "varied": {"aid": "$aid"},
    }
    aids = {"none": None, "fast": {"kind": "compression", "fitted_to": {1000: 30}}}
    text, references = run(protocol(listeners, conditions={"aid": aids}), report=True).methods
    for expected in (
        "first passed through a linear hearing aid with a gain of 20 dB",
        "then passed through a linear hearing aid with the NAL-R prescription (Byrne and Dillon, "
        "1986) for a hearing loss of 40 dB HL",
        "Where “aid” was “fast”, sounds reached the ear through a compression hearing aid",
        "attack and release times were 5 and 50 ms",
    ):
        assert expected in text
    assert any(each.startswith("Moore, B. C. J., Alcántara") for each in references)
