import shutil

import numpy as np
import pytest
import soundfile

from hearsim import InputError
from hearsim.base.seeds import Seed
from hearsim.engine.nodes.training import TrainingNode
from hearsim.procedures import Classification
from hearsim.procedures.models.group import ModelGroup
from hearsim.protocol.protocol import load
from hearsim.study.weights import export_weights
from tests.examples import rows

PITCHES_HZ = {"low": 400, "mid": 1000, "high": 2500}
TALKERS = ("ann", "bo", "cy", "di")


@pytest.fixture
def corpus(tmp_path):
    """Three tones by four talkers in two takes. The higher the tone, the longer the file."""
    generator = np.random.default_rng(1)
    for rank, (name, pitch_hz) in enumerate(PITCHES_HZ.items()):
        (folder := tmp_path / "corpus" / name).mkdir(parents=True)
        for talker in TALKERS:
            for take in range(2):
                time_s = np.arange(400 + 200 * rank) / 8000
                samples = 0.1 * np.sin(
                    2 * np.pi * pitch_hz * generator.uniform(0.97, 1.03) * time_s
                )
                soundfile.write(folder / f"{talker}_{take}.wav", samples, 8000)
    return tmp_path / "corpus"


def task(corpus, **settings):
    files = {"folder": str(corpus), "pattern": "{class}/{talker}_{take}.wav"}
    split = {"by": "talker", "folds": 4}
    return {"kind": "classification", "corpus": files, "split": split} | settings


def spec(corpus, stimulus=None, observer=None, **procedure):
    return {
        "name": "tones",
        "rate_hz": 8000,
        "subjects": {"count": 4, "vary": ["fold"]},
        "stimulus": stimulus or {"kind": "item", "level_db_spl": 60},
        "periphery": {"kind": "gammatone", "cfs_hz": [200, 294, 434, 638, 940, 1384, 2038, 3000]},
        "observers": {"n": {"kind": "nearest_mean", "bin_ms": 10} | (observer or {})},
        "procedure": task(corpus, **procedure),
    }


def in_noise(**signal):
    noise = {"kind": "noise", "duration_ms": 120, "level_db_spl": 60, "high_hz": 3800}
    return {
        "kind": "in_noise",
        "signal": {"kind": "item"} | signal,
        "noise": noise,
        "snr_db": "$snr_db",
    }


def test_each_recording_is_tested_once_by_an_observer_that_never_heard_its_talker(learner, corpus):
    results = learner.run(spec(corpus))
    trials = results.trials
    assert trials["item"].is_unique
    assert len(trials) == 24
    assert (trials.target == trials["item"].str.split("/").str[0]).all()
    assert (trials.response == trials.target).all()
    talkers = trials["item"].str.extract(r"/(\w+)_")[0]
    assert talkers.groupby(trials.subject).nunique().tolist() == [1] * 4
    assert set(results.accuracy["class"]) == set(PITCHES_HZ)
    for fold, training in enumerate(learner.TRAININGS):
        tested = {each.counts.tobytes() for each in learner.HEARD[6 * fold : 6 * fold + 6]}
        trained = {each.counts.tobytes() for each in training["responses"]}
        assert (len(tested), len(trained), tested & trained) == (6, 18, set())


def test_accuracy_against_snr_gives_a_threshold_and_confusions(learner, corpus):
    track = {"kind": "constant", "values": ["off", -30, -20, -10, 0, 10]}
    protocol = spec(corpus, in_noise(), variable="snr_db", track=track, passes=8)
    protocol["thresholds"] = {"srt": {"kind": "psychometric", "p_correct": 0.67}}
    protocol["analyses"] = {"mixed": {"kind": "confusions", "where": {"snr_db": 10}}}
    protocol["subjects"]["vary"].append("noise")
    results = learner.run(protocol)
    by_snr = results.trials.groupby("snr_db").correct.mean()
    assert by_snr[10] > 0.95
    assert by_snr[-np.inf] == pytest.approx(1 / 3, abs=0.1)  # although length tells the class
    assert results.thresholds.threshold.between(-30, 10).all()
    confusions = results.view("mixed")
    assert set(confusions.target) == set(PITCHES_HZ)
    assert confusions.query("target == response").trials.sum() == round(192 * by_snr[10])


def test_shuffled_labels_end_at_chance(learner, corpus):
    protocol = spec(corpus, shuffle_labels=True)
    correct = [learner.run(protocol | {"seed": seed}).trials.correct.mean() for seed in range(6)]
    assert np.mean(correct) == pytest.approx(1 / 3, abs=0.12)


def test_each_frame_can_be_answered_and_more_passes_keep_the_earlier_ones(learner, corpus):
    protocol = spec(corpus, observer={"frames": True}, decide="frame")
    first = learner.run(protocol)
    frames = first.trials.groupby("item").frame.agg(list)
    assert frames["low/ann_0.wav"] == list(range(5))
    assert frames["high/ann_0.wav"] == list(range(10))
    assert learner.run(protocol).new_trials == 0
    more = learner.run(protocol, set={"procedure.passes": 2}).trials
    assert rows(more[more.trial < 6]) == rows(first.trials)
    assert len(more) == 2 * len(first.trials)


def test_a_staircase_can_track_the_snr(learner, corpus):
    track = {"kind": "staircase", "start": 10, "steps": [4], "reversals": 4, "max_trials": 80}
    training = {"training": {"conditions": {"snr_db": [0, 10]}}}
    trials = learner.run(spec(corpus, in_noise(), training, variable="snr_db", track=track)).trials
    assert trials.snr_db.min() < 0


def test_a_fixed_duration_centres_short_recordings_and_keeps_the_level(learner, corpus):
    protocol = spec(
        corpus, {"kind": "item", "level_db_spl": 60, "duration_ms": 75}, {"bin_ms": 0.125}
    )
    learner.run(protocol | {"periphery": {"kind": "waveform"}})
    for response in learner.HEARD:
        samples = response.counts.ravel()
        sounding = samples if samples[:100].any() else samples[100:500]
        assert len(samples) == 600
        assert np.sum(sounding**2) == pytest.approx(np.sum(samples**2))
        assert np.sqrt(np.mean(sounding**2)) == pytest.approx(0.02, rel=1e-3)


def test_a_measure_is_taken_on_the_test_recordings(learner, corpus):
    protocol = spec(corpus, {"kind": "item", "level_db_spl": 60, "duration_ms": 100})
    protocol["listeners"] = {"impaired": {"audiogram": {500: 0, 2000: 50}}}
    protocol["measures"] = {"similar": {"kind": "nsim", "tokens": 6}}
    results = learner.run(protocol)
    similar, played = results.view("similar"), ["subject", "item"]
    assert similar.score.nunique() == 24
    assert rows(similar[played]) == rows(results.trials[played])


def test_a_recording_that_is_too_short_for_a_measure_is_refused_before_the_run(learner, corpus):
    soundfile.write(corpus / "mid" / "di_1.wav", 0.1 * np.sin(np.arange(160)), 8000)
    with pytest.raises(InputError, match=r"nsim needs a sound of 25\.6 ms or more, not 20 ms"):
        learner.run(spec(corpus) | {"measures": {"similar": {"kind": "nsim"}}})
    assert not learner.TRAININGS


@pytest.mark.parametrize(
    ("vary", "observer", "split"),
    [
        ("fold", "bagged_trees", {"test_on": "ann"}),
        ("weights", "logistic", {"folds": 4}),
        ("weights", "svm", {"folds": 4}),
    ],
)
def test_subjects_that_could_not_differ_are_refused(run, corpus, vary, observer, split):
    protocol = spec(corpus, observer={"kind": observer}, split={"by": "talker"} | split)
    with pytest.raises(InputError, match="would be identical copies"):
        run(protocol | {"subjects": {"count": 4, "vary": [vary]}})


def test_a_manifest_gives_the_same_as_a_pattern(corpus):
    names = [(pitch, talker, take) for pitch in PITCHES_HZ for talker in TALKERS for take in (0, 1)]
    lines = ["Talker;File;Class", *(f"{t};{p}\\{t}_{k}.wav;{p}" for p, t, k in names)]
    (corpus / "list.csv").write_text("\r\n".join(lines), encoding="utf-8-sig")
    listed = task(corpus) | {"corpus": {"manifest": str(corpus / "list.csv")}}
    folds = [
        Classification.model_validate(t).for_fold(1, Seed.of(1)) for t in (listed, task(corpus))
    ]
    first, second = ([(e.item.name, e.label, e.group) for e in fold.test] for fold in folds)
    assert first == second
    (corpus / "low" / "bo_1.wav").unlink()
    with pytest.raises(ValueError, match=r"list\.csv, row 5, column 'File': .* no audio file"):
        Classification.model_validate(listed)


@pytest.mark.parametrize("split", [{"folds": 4}, {"test": 6}])
def test_a_folder_for_each_class_is_split_evenly(corpus, split):
    plain = Classification(corpus={"folder": str(corpus)}, split={"by": "recording"} | split)
    folds = [plain.for_fold(fold, Seed.of(1)).test for fold in range(8)]
    assert all(sorted(each.label for each in fold) == [0, 0, 1, 1, 2, 2] for fold in folds)
    assert len({frozenset(each.item.name for each in fold) for fold in folds}) == 8


def test_named_values_are_held_out_for_every_subject(corpus):
    split = {"by": "take", "test_on": "01", "may_share": ["talker"]}
    fixed = Classification.model_validate(task(corpus, split=split))
    for fold in (fixed.for_fold(number, Seed.of(number)) for number in range(3)):
        assert [each.item.fields["take"] for each in fold.test] == 12 * ["1"]
        assert [each.item.fields["take"] for each in fold.training] == 12 * ["0"]


def test_a_copy_of_a_recording_is_a_leak(learner, corpus):
    samples, rate_hz = soundfile.read(corpus / "low" / "ann_0.wav")
    soundfile.write(corpus / "low" / "bo_7.wav", samples, rate_hz, subtype="FLOAT")
    with pytest.raises(
        InputError, match=r"low/ann_0\.wav and low/bo_7\.wav are the same recording"
    ):
        learner.run(spec(corpus))


def test_imported_weights_are_not_tested_on_their_own_training(run, corpus, tmp_path):
    network = {"kind": "layers", "layers": [{"kind": "dense", "units": 4}]}
    cnn = {"kind": "cnn", "network": network, "window_ms": [0, 50]}
    held_out = {"by": "talker", "test_on": "ann"}
    trained = spec(corpus, observer=cnn | {"epochs": 1}, split=held_out) | {"subjects": 1}
    (path,) = export_weights(trained, output=tmp_path)
    loaded = cnn | {"weights": str(path)}
    again = spec(corpus, observer=loaded, split=held_out) | {"subjects": 1}
    assert np.array_equal(*(np.stack(run(each).trials.evidence) for each in (trained, again)))
    with pytest.raises(InputError, match=r"observers\.n: its `weights` were trained on high/"):
        run(spec(corpus, observer=loaded))


@pytest.mark.parametrize(
    ("heading", "by", "last", "message"),
    [
        ("talker", "talker", "low,Ann", "talker has both 'Ann' and 'ann'|both 'ann' and 'Ann'"),
        ("talker", "talker", "Low,ann", "label: class has both 'Low' and 'low'"),
        ("Speaker name", "recording", "low,ann", "would leak the Speaker name"),
    ],
)
def test_a_manifest_that_hides_a_leak_or_a_class_is_refused(
    run, corpus, heading, by, last, message
):
    lines = [f"{name}/{who}_0.wav,{name},{who}" for name in PITCHES_HZ for who in TALKERS]
    manifest = corpus / "list.csv"
    manifest.write_text("\n".join([f"file,class,{heading}", *lines, f"low/ann_1.wav,{last}"]))
    protocol = spec(corpus, observer={"kind": "logistic"}, split={"by": by, "folds": 4})
    protocol["procedure"]["corpus"] = {"manifest": str(manifest)}
    with pytest.raises(InputError, match=message):
        run(protocol)


def test_faulty_files_are_all_named(learner, corpus):
    (corpus / "low" / "ann_5.wav").write_text("not audio")
    soundfile.write(corpus / "mid" / "bo_5.wav", np.zeros(100), 8000)
    with pytest.raises(InputError, match=r"ann_5\.wav as audio.*bo_5\.wav is silent"):
        learner.run(spec(corpus))


def test_a_class_needs_training_recordings_in_every_fold(learner, corpus):
    shutil.copytree(corpus / "low", corpus / "rare", ignore=shutil.ignore_patterns("[bcd]*"))
    for name in ("ann_0.wav", "ann_1.wav"):
        (corpus / "low" / name).unlink()
    with pytest.raises(InputError, match="leaves no recording of 'rare' to train on"):
        learner.run(spec(corpus))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"procedure.split": {"by": "take", "folds": 2}}, "would leak the talker ann"),
        ({"procedure.split.by": "recording"}, "would leak the talker ann"),
        ({"procedure.split.folds": 5}, "split.folds: the corpus has only 4 values of talker"),
        ({"procedure.split.test_on": ["bo"]}, "exactly one of `folds`, `test` and `test_on`"),
        ({"procedure.split": {"by": "talker", "test_on": ["an"]}}, "test_on: .* mean 'ann'"),
        ({"procedure.split": {"by": "talker", "test_on": list(TALKERS)}}, "no talker to train on"),
        ({"procedure.label": "clas"}, "label: the corpus has no field 'clas'; did you mean"),
        ({"procedure.corpus.where": {"take": [0, 7]}}, "where.take: no recording has '7'"),
        ({"procedure.decide": "frame"}, "cannot `decide` for each frame"),
        ({"observers.n": {"kind": "energy"}}, "energy cannot name classes"),
        ({"subjects": None}, "add `subjects: 4`"),
        ({"stimulus.path": "a.wav"}, "stimulus.path: is set by the procedure's corpus"),
        ({"stimulus.ramp_ms": 30}, "stimulus.ramp_ms: two ramps"),
        ({"stimulus": in_noise()["noise"]}, "needs the corpus's recording in it"),
    ],
)
def test_mistakes(learner, corpus, changes, message):
    with pytest.raises(InputError, match=message):
        learner.run(spec(corpus), set=changes)


@pytest.mark.usefixtures("learner")
def test_folds_and_observers_make_each_shard_once_but_a_moved_corpus_has_its_own(corpus, tmp_path):
    def shards(folder):
        trainings = map(TrainingNode.of, load(spec(folder)).cells)
        return [shard for training in trainings for shard in training.needs]

    first, second = shards(corpus), shards(shutil.copytree(corpus, tmp_path / "moved"))
    assert len(set(first)) == len({s.content_key for s in first}) < len(first)
    assert set(first).isdisjoint(second)


def test_a_recording_is_rendered_once_for_all_observers(learner, corpus):
    protocol = spec(corpus) | {"subjects": 1}
    protocol["observers"]["other"] = protocol["observers"]["n"] | {"bin_ms": 5}
    cells = load(protocol).cells
    short, long = cells[0].design.procedure.extremes
    models = ModelGroup([cell.at(None) for cell in cells])
    first, second = (each.sound for each in models.play(True, Seed("any"), short).values())
    assert first is second
    assert not np.array_equal(first.pascals, models.play(True, Seed("any"), long)[0].sound.pascals)


def test_the_length_of_an_inaudible_recording_does_not_reveal_its_class(run, corpus):
    protocol = spec(corpus, {"kind": "item", "level_db_spl": -60}, passes=4)
    protocol["periphery"] = {"kind": "bruce2018", "cfs_hz": [400, 1000, 2500], "fibres": 60}
    protocol["observers"] = {
        "whole": {"kind": "logistic", "input": "whole"},
        "trees": {"kind": "bagged_trees"},
    }
    accuracy = run(protocol).trials.groupby("observer").correct.mean()
    assert accuracy.tolist() == pytest.approx([1 / 3, 1 / 3], abs=0.15)  # 3 standard errors
