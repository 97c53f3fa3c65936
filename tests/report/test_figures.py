"""The figures draw the numbers of the views."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from matplotlib.backends.backend_agg import FigureCanvasAgg

from hearsim import Sound
from hearsim.periphery.neurogram import Neurogram
from hearsim.report.figures.arrangement import AxisScale, factors
from hearsim.report.figures.by_condition import Outcome, condition_pictures
from hearsim.report.figures.sketches import Example, activity_of, packed, sketch_interval, unpacked
from tests.report.protocols import STAIRCASE, figure_texts, marked, procedure, simulated, tones


def test_thresholds_are_drawn_with_their_intervals(run):
    results = run(tones())
    (axes,) = results.figures["thresholds"].axes
    table = results.thresholds
    assert marked(axes, "o") == pytest.approx(table[["frequency_hz", "threshold"]].to_numpy())
    assert marked(axes, "_")[:, 1] == pytest.approx(table[["lower", "upper"]].to_numpy().ravel())
    assert axes.get_ylabel() == "level at threshold (dB SPL)"


def test_each_curve_passes_through_its_threshold_among_its_points(run):
    results = run(tones())
    (axes,) = results.figures["psychometric"].axes
    cells = results.accuracy.groupby("frequency_hz")
    for curve, points, (_, cell), threshold in zip(
        axes.lines, axes.collections, cells, results.thresholds.threshold, strict=True
    ):
        assert np.interp(threshold, *curve.get_xydata().T) == pytest.approx(0.707, abs=0.002)
        expected = cell[["level_db_spl", "p_correct"]].to_numpy()
        assert np.asarray(points.get_offsets()) == pytest.approx(expected)


def test_yes_no_shows_hits_and_false_alarms_not_accuracy(run):
    results = run(tones(conditions={"frequency_hz": [500]}, procedure=procedure("yes_no")))
    (axes,), detection = results.figures["psychometric"].axes, results.view("detection")
    assert np.asarray(axes.collections[0].get_offsets())[:, 1] == pytest.approx(detection.hit_rate)
    assert marked(axes, "x")[:, 1] == pytest.approx(detection.false_alarm_rate)


def test_a_mean_is_not_drawn_over_only_some_subjects():
    table = pd.DataFrame(
        {
            "level_db": [10.0, 10, 20, 20],
            "y": [1, 3, 5, np.nan],
            "status": ["ok", "ok", "ok", "above_range"],
        }
    )
    (picture,) = condition_pictures("", "", table, ["level_db"], Outcome("y", "y"))
    (axes,) = picture.draw().axes
    assert marked(axes, "o").tolist() == [[10, 2]]
    assert marked(axes, "^")[:, 0].tolist() == [20]


def test_tracks_show_every_trial(run):
    results = run(
        tones(procedure=procedure(track=STAIRCASE), thresholds={"r": {"kind": "reversals"}})
    )
    cells = results.trials.groupby("frequency_hz")
    for axes, (_, cell), threshold in zip(
        results.figures["tracks"].axes, cells, results.thresholds.threshold, strict=True
    ):
        first = cell[cell.track == 0]
        assert marked(axes, "o")[:, 1].tolist() == first.level_db_spl.tolist()
        assert axes.lines[-1].get_ydata()[0] == threshold


def test_people_are_drawn_over_the_model(run):
    noise = {"kind": "noise", "duration_ms": "$marker_duration_ms", "level_db_spl": 60}
    track = {"kind": "constant", "values": [1, 2, 4, 8, 16], "trials": 40}
    compare = {"kind": "compare", "human": "schneider1999", "human_where": {"group": "younger"}}
    results = run(
        tones(
            conditions={"marker_duration_ms": [40, 100, 200]},
            stimulus={"kind": "gap", "carrier": noise, "gap_ms": "$gap_ms"},
            observers={"s": simulated(3) | {"axis": "log", "spread": 0.4}},
            procedure={
                "kind": "nafc",
                "variable": "gap_ms",
                "reference": {"gap_ms": 0},
                "track": track,
            },
            analyses={"People": compare},
        ),
        report=True,
    )
    (axes,) = results.figures["analysis-people"].axes
    assert marked(axes, "s").tolist() == [[40, 1.81], [200, 2.31]]  # as published
    assert marked(axes, ".")[:, 0].tolist() == [100]  # interpolated
    assert marked(axes, "o")[:, 1] == pytest.approx(results.thresholds.threshold)
    assert "the dataset “schneider1999” (Schneider and Hamstra, 1999)" in results.methods.text
    assert any("Schneider, B. A., and Hamstra" in each for each in results.methods.references)


def test_classification_has_confusions_learning_curves_and_its_training(run, tmp_path):
    pytest.importorskip("torch")
    for name, pitch_hz in {"low": 400, "high": 2500}.items():
        (folder := tmp_path / "corpus" / name).mkdir(parents=True)
        for take in range(8):
            samples = 0.1 * np.sin(2 * np.pi * (pitch_hz + take) * np.arange(400) / 8000)
            soundfile.write(folder / f"{take}.wav", samples, 8000)
    network = {"kind": "cnn", "epochs": 2, "network": {"kind": "layers", "layers": []}}
    noise = {"kind": "noise", "duration_ms": 50, "level_db_spl": 60}
    spec = {
        "name": "classes",
        "subjects": 1,
        "rate_hz": 8000,
        "stimulus": {"kind": "in_noise", "signal": {"kind": "item"}, "noise": noise, "snr_db": -12},
        "periphery": {"kind": "gammatone", "cfs_hz": [125, 361, 1040, 3000]},
        "observers": {"net": network | {"bin_ms": 10, "validation": 0.25, "training": {}}},
        "procedure": {
            "kind": "classification",
            "corpus": {"folder": str(tmp_path / "corpus")},
            "split": {"by": "recording", "folds": 2},
        },
    }
    results = run(spec, report=True)
    (axes,), trials = results.figures["confusions"].axes, results.trials
    names = [label.get_text() for label in axes.get_yticklabels()]
    expected = pd.crosstab(trials.target, trials.response, normalize="index")
    expected = expected.reindex(index=names, columns=names, fill_value=0)
    assert np.asarray(axes.images[0].get_array()) == pytest.approx(100 * expected.to_numpy())
    drawn = results.figures["learning-loss"].axes[0].lines[-1].get_ydata()
    assert drawn == pytest.approx(results.view("learning_curves").validation_loss)
    assert marked(results.figures["accuracy"].axes[0], "o")[0, 1] == trials.correct.mean()
    text = results.methods.text
    assert "of each training recording, made as in the test" in text
    assert "16 recordings from the folder “corpus”" in text
    assert str(tmp_path) not in text


def test_12_listeners_and_21_levels_stay_apart_and_on_the_sheet(run):
    track = {"kind": "constant", "values": [20, 30, 40], "trials": 20}
    listeners = {f"listener number {n}": {"fibre_loss": n / 20} for n in range(12)}
    conditions = {"frequency_hz": {"from": 500, "to": 5500, "step": 250}}
    results = run(
        tones(listeners=listeners, conditions=conditions, procedure=procedure(track=track))
    )
    for name, panels, keys in (("psychometric", 12, 21), ("thresholds", 1, 12)):
        figure = results.figures[name]
        FigureCanvasAgg(figure).draw()
        assert len(figure.axes) == panels
        assert len({str(each.get_color()) for each in figure.legends[0].get_lines()[:keys]}) == keys
        boxes = [each.get_tightbbox() for each in (*figure.axes, *figure.legends)]
        for index, box in enumerate(boxes):
            assert figure.bbox.contains(box.x0, box.y0)
            assert figure.bbox.contains(box.x1, box.y1)
            assert not box.count_overlaps(boxes[:index])


def test_many_panels_continue_in_further_figures(run):
    conditions = {"frequency_hz": {f"pitch {n}": 500 + n for n in range(13)}}
    results = run(tones(conditions=conditions))
    assert [len(results.figures[n].axes) for n in ("psychometric", "psychometric-2")] == [12, 1]
    assert results.figures["psychometric"]._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(KeyError, match="did you mean 'thresholds'"):
        results.figures["threshold"]


@pytest.mark.parametrize(
    ("column", "values", "log", "ticks"),
    [
        ("gap_ms", [0, 1, 4, 16], True, ["0", "1", "4", "16"]),
        ("gap_ms", [1, 5, 9], False, ["1", "5", "9"]),
        ("level_db", [-np.inf, 1, 30, 80], False, ["off", "1", "30", "80"]),
        ("loss", [np.nan, 0.5], False, ["n/a", "0.5"]),
    ],
)
def test_every_value_has_a_place_on_its_axis(column, values, log, ticks):
    values = pd.Series(values, dtype=float)
    scale = AxisScale.of(values, column)
    assert scale.log == log
    assert [scale.ticks[place] for place in scale.place(values)] == ticks
    assert scale.limits[0] < min(scale.ticks) < max(scale.ticks) < scale.limits[1]


def test_a_column_that_describes_listeners_is_no_factor():
    table = pd.DataFrame({"listener": list("aabb"), "group": list("xxyy"), "hz": [1, 2, 1, 2]})
    assert factors(table.assign(observer="o"), ["listener", "observer", "group", "hz"]) == [
        "listener",
        "hz",
    ]


def test_stored_sketches_keep_level_frequency_and_activity():
    tone = Sound(np.sqrt(2) * 0.02 * np.sin(2 * np.pi * 4000 * np.arange(10**6) / 1e5), 1e5)
    counts = np.random.default_rng(1).poisson(3, (3, 16, 100))
    response = Neurogram(counts, np.geomspace(125, 8000, 16), 1.0, 100.0)
    table = packed([Example("title", [sketch_interval("target", tone, {"ear": response})])])
    assert table.npz_base64.str.len().sum() < 50_000
    ((_, ((_, sound, responses),)),) = unpacked(table)
    middle = sound["spectrogram_db"][:, 200]
    assert (middle.max(), middle.argmax() * sound["step_hz"]) == (60, 4000)
    assert activity_of(responses["ear"]) == pytest.approx(counts.sum(axis=0), abs=0.1)


def test_accuracy_that_is_scaled_to_people_has_a_figure(run, tmp_path):
    people = {20: 0.5, 25: 0.56, 30: 0.7, 35: 0.84, 40: 0.88}
    table = pd.DataFrame({"level_db_spl": people.keys(), "p_correct": people.values()})
    table.to_csv(file := tmp_path / "people.csv", index=False)
    compare = {"kind": "compare", "human": str(file), "source": "accuracy"}
    analyses = {"people": compare | {"scale_to_human": "normal"}}
    results = run(tones(conditions={"frequency_hz": [500]}, analyses=analyses), report=True)
    (axes,), points = results.figures["analysis-people-scaled"].axes, results.view("people_points")
    assert marked(axes, "o") == pytest.approx(points[["level_db_spl", "scaled"]].to_numpy())
    assert marked(axes, "s") == pytest.approx(table.to_numpy())
    assert points.scaled.iloc[-1] == pytest.approx(0.88, abs=0.03) != points.model.iloc[-1]
    assert "analysis-people-scaled" in figure_texts(results.report)


def test_patients_who_were_measured_at_different_levels_are_not_joined_into_one():
    table = pd.DataFrame({"listener": list("aabb"), "level_db": [40.0, 60, 40, 60], "y": 1.0})
    table = table.assign(human=[2, np.nan, np.nan, 5], human_lower=np.nan, human_upper=np.nan)
    table["human_status"] = ["ok", "out_of_range", "above_range", "ok"]
    outcome, columns = Outcome("y", "y", with_people=True), ["listener", "level_db"]
    (picture,) = condition_pictures("", "", table.assign(interpolated=False), columns, outcome)
    (axes,) = picture.draw().axes
    assert marked(axes, "^")[:, 0].tolist() == [40]  # censored, unlike what was not measured
    squares = [line for line in axes.lines if line.get_marker() == "s"]
    assert [np.nanmax(line.get_ydata()) for line in squares] == [2, 5]
    assert len({line.get_color() for line in squares}) == 2
