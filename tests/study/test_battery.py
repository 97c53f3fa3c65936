"""The battery, mostly on two tiny tasks whose ideal thresholds are known in closed form."""

import json

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.special import ndtri

import hearsim
from hearsim.analysis.compare.scoreboard import WORST_DB, errors_db
from hearsim.base.errors import InputError, RunFailed
from hearsim.study.battery.models import ComponentSpec, Model
from hearsim.study.battery.tasks import BatteryTask
from hearsim.study.bundled import battery_tasks
from hearsim.study.reporting import report
from tests.examples import write

PLUGIN = """
    from typing import Literal

    from hearsim.observers import ScoringObserver, Template

    class Fragile(Template):
        kind: Literal["fragile"] = "fragile"

        def score(self, response, memory):
            return super().score(response, memory) / int(response.duration_ms < 20)

    class Deaf(ScoringObserver):
        kind: Literal["deaf"] = "deaf"

        def score(self, response, memory):
            return 0.0
"""


def ideal_db_spl(noise_pa, duration_ms):
    """A matched filter on samples at 8 kHz with this noise has d' = sqrt(energy) / noise."""
    d_prime = np.sqrt(2) * ndtri(0.707)
    return 20 * np.log10(d_prime * noise_pa / np.sqrt(8 * duration_ms) / 20e-6)


def task(folder, name, duration_ms, human_db_spl, trials):
    (folder / f"{name}.csv").write_text(
        f"duration_ms,threshold_db_spl\n{duration_ms},{human_db_spl}\n"
    )
    values = {"from": round(human_db_spl) - 20, "to": round(human_db_spl) + 20, "step": 5}
    protocol = {
        "name": name,
        "rate_hz": 8000,
        "conditions": {"duration_ms": [duration_ms]},
        "stimulus": {
            "kind": "tone",
            "frequency_hz": 1000,
            "duration_ms": "$duration_ms",
            "level_db_spl": "$level_db_spl",
        },
        "periphery": {"kind": "waveform"},
        "observers": {"it": {"kind": "template", "pairs": 1}},
        "procedure": {
            "kind": "nafc",
            "variable": "level_db_spl",
            "reference": {"level_db_spl": "off"},
            "track": {"kind": "constant", "values": values, "trials": trials},
        },
        "thresholds": {"fit": {"kind": "psychometric", "shape": "weibull"}},
        "analyses": {"people": {"kind": "compare", "human": f"{name}.csv"}},
    }
    return write(folder / f"{name}.yaml", json.dumps(protocol))


@pytest.fixture
def battery(tmp_path, request):
    """People have a noise of 0.01 Pa in the short task, and do 8 dB worse than that in the long."""
    trials = getattr(request, "param", 12)
    short = task(tmp_path, "short", 10, ideal_db_spl(0.01, 10), trials)
    long = task(tmp_path, "long", 40, ideal_db_spl(0.01, 40) + 8, trials)

    def battery(observer="template", **options):
        usual = {"periphery": "waveform", "tasks": [long], "fit_on": short, "preset": "full"}
        usual |= {"db": tmp_path / "a.duckdb", "workers": 1, "progress": False, "report": False}
        return hearsim.battery(observer=observer, **usual | options)

    battery.short, battery.long = short, long
    return battery


@pytest.mark.parametrize("battery", [100], indirect=True)
def test_the_noise_is_fitted_on_one_task_and_predicts_the_other(battery):
    board = battery()
    assert 20 * np.log10(board.board.internal_noise[0] / 0.01) == pytest.approx(0, abs=2)
    errors = board.points.set_index("task").error_db
    assert errors["short"] == pytest.approx(0, abs=1.5)
    assert errors["long"] == pytest.approx(-8, abs=3)
    assert board.board.overall_db[0] == pytest.approx(-errors["long"])
    assert "without short (*)" in str(board)
    for run in board.scores.run:
        query = f"SELECT components FROM main.cells WHERE run = '{run}'"
        used = json.loads(hearsim.sql(query, board.db).components[0])["observer"]
        assert used["internal_noise"] == board.board.internal_noise[0]

    again = battery()
    assert (again.new_trials, again.run) == (0, board.run)


def test_models_share_a_board_on_which_failing_never_pays(battery, tmp_path):
    plugin = write(tmp_path / "mine.py", PLUGIN)
    both = {"tasks": [battery.short, battery.long], "plugin": plugin}
    battery([{"kind": "template", "internal_noise": 0.01}, "deaf"], **both)
    battery("rate_place", **both)
    with pytest.raises(RunFailed, match="long: ZeroDivisionError") as raised:
        battery("{kind: fragile, internal_noise: 0.01}", **both)

    board = raised.value.results
    assert board.board.model[0] == "waveform + template (internal_noise: 0.01)"
    assert list(board.board.overall_db[1:]) == [WORST_DB] * 3
    assert list(board.board.internal_noise) == [0.01, 0, 0.01, 0]
    assert list(board.scores.status) == [*["ok"] * 2, "failed", "ok", *["cannot"] * 2, *["ok"] * 2]
    assert "rate_place cannot do long and short: observer.kind: rate_place needs" in str(board)
    pd.testing.assert_frame_equal(hearsim.sql("FROM battery.board", board.db), board.board)

    (html,) = report("battery", board.db, tmp_path / "board.html")
    text = html.read_text("utf-8")
    assert text.count("<img") == 2
    assert all(model in text for model in board.board.model)


def test_only_like_is_compared_with_like(battery, tmp_path):
    first, second = ({"kind": "template", "internal_noise": noise} for noise in (0.01, 0.02))
    battery(first, tasks=[battery.short, battery.long])
    assert list(battery(second).board.overall_db.isna()) == [False, True]
    assert battery(second, tasks=battery.short).board.overall_db.notna().all()

    task(tmp_path, "long", 40, 30, trials=10)
    scores = battery(second).scores
    assert list(zip(scores.internal_noise, scores.task, strict=True)) == [
        *((0.01, "short"), (0.02, "long"), (0.02, "short"))
    ]


def test_a_model_leaves_the_board_if_the_task_of_its_noise_changes(battery, tmp_path):
    battery("deaf", plugin=write(tmp_path / "mine.py", PLUGIN))
    task(tmp_path, "short", 10, 30, trials=2)
    board = battery({"kind": "template", "internal_noise": 1}, tasks=battery.short).board
    assert list(board.internal_noise) == [1]


def edited(path, **sections):
    return write(path, json.dumps(json.loads(path.read_text()) | sections))


def test_every_task_has_the_ear_for_which_the_noise_holds(battery):
    for path, channels in ((battery.short, 3), (battery.long, 5)):
        ear = {"kind": "gammatone", "channels": channels, "low_hz": 500, "high_hz": 2000}
        edited(path, periphery=ear)
    board = battery({"kind": "template", "internal_noise": 1}, periphery="gammatone")
    (used,) = hearsim.sql("SELECT components FROM main.cells", board.db).components
    assert json.loads(used)["periphery"]["channels"] == 3


def test_a_task_is_known_by_what_its_files_hold_and_not_by_their_place(tmp_path):
    def key(folder, samples):
        folder.mkdir()
        soundfile.write(folder / "a.wav", np.sin(np.arange(samples)) / 2, 8000)
        played = {"kind": "file", "path": "a.wav", "level_db_spl": "$level_db_spl"}
        played["pad_ms"] = [0, "$duration_ms"]
        path = edited(task(folder, "t", 10, 30, trials=1), stimulus=played)
        return BatteryTask.read(path, None, (), None).key

    assert key(tmp_path / "a", 80) == key(tmp_path / "b", 80) != key(tmp_path / "c", 90)


def test_errors_are_in_db_and_a_missing_threshold_is_the_worst():
    points = pd.DataFrame(
        {
            "model": [4, 2000, np.nan, np.nan, np.nan],
            "human": 2.0,
            "status": ["ok", "ok", "below_range", "above_range", "no_fit"],
        }
    )
    assert errors_db(points, "ratio") == pytest.approx([6.02, 20, -20, 20, 20], abs=0.01)
    assert errors_db(points, "difference") == pytest.approx([2, 20, -20, 20, 20])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"observer": "templat"}, "observer:? .*did you mean 'template'"),
        ({"observer": "[1]"}, "expected a kind"),
        ({"periphery": ["waveform", {"kind": "gammatone", "chanels": 3}]}, "did you mean 'chan"),
        ({"tasks": "pich"}, "did you mean 'pitch'"),
        ({"tasks": hearsim.study.bundled.bundled()["gap-detection"]}, "one `compare`"),
        ({"preset": "quik"}, "no preset"),
    ],
)
def test_mistakes_are_found_before_anything_is_stored(battery, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        battery(**options)
    assert not (tmp_path / "a.duckdb").exists()


def test_a_model_takes_the_tasks_settings_that_it_has_and_leaves_open():
    quiet = BatteryTask.read("quiet", "quick", (), None)

    def settings(periphery, observer):
        model = Model(
            ComponentSpec.read(periphery, "periphery"), ComponentSpec.read(observer, "observer")
        )
        return [part.settings() for part in model.parts(quiet)]

    assert settings("{kind: gammatone, channels: 9}", "rate_place") == [
        {"kind": "gammatone", "channels": 9, "low_hz": 200, "high_hz": 5000},
        {"kind": "rate_place", "standardised": True},
    ]
    assert settings("{kind: zilany2014, cfs_hz: [500]}", "energy") == [
        {"kind": "zilany2014", "cfs_hz": [500], "fibres": 1500},
        {"kind": "energy"},
    ]
    assert settings("mrcg", "energy")[0] == {"kind": "mrcg"}


@pytest.mark.parametrize("name", battery_tasks())
def test_each_bundled_task_tests_20_db_on_either_side_of_measured_thresholds(name):
    task = BatteryTask.read(name, None, (), None)
    cells = task.protocol.cells
    rows = pd.DataFrame([{**cell.row, "rule": "fit", "threshold": 1.0} for cell in cells])
    _, points = task.compare.views(rows, list(rows.columns[:-1]))
    assert not points.interpolated.any()
    for cell, human in zip(cells, points.human, strict=True):
        ends = np.array(cell.design.procedure.track.known_values())[[0, -1]]
        off_db = 20 * np.log10(ends / human) if task.compare.scale == "ratio" else ends - human
        assert off_db == pytest.approx([-WORST_DB, WORST_DB], abs=0.51)
    assert "Assumed:" in task.path.read_text("utf-8")


def test_the_command_prints_the_board_and_writes_the_page(cli, tmp_path):
    model = "--periphery", "waveform", "--observer", "energy"
    done = cli("battery", *model, "--preset", "smoke", "--tasks", "gap-noise", "--workers", "1")
    assert done.stdout.split()[:4] == ["model", "overall", "gap-noise", "intensity*"]
    assert {path.suffix for path in (tmp_path / "db" / "hearsim-reports").iterdir()} == {
        *(".html", ".png")
    }
