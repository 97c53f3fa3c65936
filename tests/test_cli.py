import contextlib
import io
import json
import math
import os
import re
import shutil
import signal
import subprocess
import sys

import pandas as pd
import pytest
import soundfile

from hearsim import Sound, __version__
from hearsim.base.errors import RunFailed
from hearsim.cli import main
from tests.examples import ROOT, small, write


@pytest.fixture
def say(tmp_path, monkeypatch, capsys):
    """Run the command line in this process, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def say(*arguments, status=0):
        assert main(list(map(str, arguments))) == status, capsys.readouterr().err
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return say


def test_from_an_empty_folder_to_thresholds(say, tmp_path):
    assert re.search(r"^gap-detection +How short", say("new"), re.M)
    say("new", "gap-detection")
    options = ("gap-detection.yaml", "--preset", "smoke")
    assert "72 trials, 0 stored, 72 to run" in say("plan", *options)
    assert not (tmp_path / "db").exists()
    printed = say("run", *options, "--workers", 1)
    assert re.match(r"listener +observer +subject +level_db_spl +rule +threshold", printed)
    assert (tmp_path / re.search(r"Plot: (.*)", printed)[1]).read_bytes().startswith(b"\x89PNG")
    assert "72 stored, 0 to run" in say("plan", *options)
    other_observer = say("plan", *options, "--set", "observers.neurometric.smoothing_ms=5")
    assert "about 100% of those still needed are cached" in other_observer
    assert re.search(r"gap-detection +smoke +complete .* 6 +72", say("runs"))
    query = "SELECT listener, count(*) AS n FROM gap_detection__smoke.trials GROUP BY 1 ORDER BY 1"
    expected = [{"listener": "normal", "n": 36}, {"listener": "synaptopathy", "n": 36}]
    assert json.loads(say("sql", query, "--format", "json")) == expected
    assert (
        pd.read_csv(io.StringIO(say("sql", query, "--format", "csv"))).to_dict("records")
        == expected
    )
    assert re.search(r"synaptopathy +36", say("sql", query))


def test_preview_writes_calibrated_sounds_and_pictures(say, tmp_path):
    printed = say("preview", write(tmp_path / "p.yaml", json.dumps(small())))
    scale = float(re.search(r"full_scale_db_spl is ([\d.]+\d)", printed)[1])
    folder = tmp_path / "small-preview"
    levels = [
        Sound.read(folder / f"{n}-reference.wav", full_scale_db_spl=scale).level_db_spl
        for n in (1, 2)
    ]
    assert levels == pytest.approx([40, 60], abs=0.05)
    target, rate_hz = soundfile.read(folder / "2-target.wav")
    assert abs(target[math.ceil(0.018 * rate_hz) : int(0.022 * rate_hz)]).max() < 1e-3
    assert (folder / "2.png").stat().st_size > 10_000


def test_describe_and_schema(say):
    assert re.search(r"neurometric +Sums all fibres", say("describe"))
    assert "gap_ms (required)" in say("describe", "gap")
    assert "Gap" in json.loads(say("schema"))["$defs"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "none.yaml"], "cannot read none.yaml"),
        (["run", "."], "Is a directory"),
        (["run", ROOT / "specs/gap-detection.yaml", "--db", "."], "cannot open"),
        (["plan", ROOT / "specs/gap-detection.yaml", "--set", "seed=x"], "whole number"),
        (["sql", "SELECT 1"], "there is no database"),
        (["describe", "neurometrik"], "did you mean 'neurometric'"),
        (["new", "gap-detektion"], "did you mean 'gap-detection'"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(say, arguments, cause):
    assert cause in say(*arguments, status=2)


def test_new_never_overwrites(say, tmp_path):
    write(tmp_path / "gap-detection.yaml", "mine")
    assert "is here already" in say("new", "gap-detection", status=2)
    assert (tmp_path / "gap-detection.yaml").read_text() == "mine"


@pytest.mark.parametrize("words", [["--help"], ["preview", "-h"]])
def test_help_loads_no_heavy_library(words):
    command = [sys.executable, "-X", "importtime", ROOT / "runner.py", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "preview" in done.stdout
    assert not re.search(r"\| +(numpy|pydantic|pandas|duckdb|numba)$", done.stderr, re.M)


def test_the_version_is_printed(say):
    assert say("--version") == f"hearsim {__version__}\n"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_says_how_to_resume(say, monkeypatch, request, stop):
    # A shell makes its background jobs ignore SIGINT.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    monkeypatch.setattr("hearsim.study.bundled.bundled", lambda: signal.raise_signal(stop))
    assert re.fullmatch("hearsim: interrupted.* the same command .*\n", say("new", status=1))


def test_a_closed_pipe_is_no_failure():
    reader, writer = os.pipe()
    os.close(reader)
    command, buffered = [sys.executable, "-m", "hearsim", "new"], {"PYTHONUNBUFFERED": ""}
    with os.fdopen(writer) as pipe:
        done = subprocess.run(
            command, stdout=pipe, stderr=subprocess.PIPE, env=os.environ | buffered, cwd=ROOT
        )
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_closed_pipe_does_not_hide_a_failure(say, monkeypatch):
    def fail(**options):
        error = RunFailed("one model failed")
        error.results = "the scores of the others"
        raise error

    monkeypatch.setattr("hearsim.study.battery.command.battery", fail)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe, contextlib.redirect_stdout(pipe):
        assert say("battery", status=1) == "hearsim: one model failed\n"


def test_people_are_imported_listed_and_removed(say, tmp_path):
    write(tmp_path / "a.csv", "listener,level_db_spl,JND,note\nx,30,6,a\nx,70,3,b\n")
    options = ("--column", "threshold=JND", "--ignore", "note", "--missing", "-99")
    printed = say("human", "import", "a.csv", "--name", "lab", "--variable", "gap_ms", *options)
    assert "lab: 2 new rows of thresholds" in printed
    assert "conditions: level_db_spl\n" in printed
    assert re.search(r"x +70 +3", say("human", "list", "lab"))
    say("human", "remove", "lab")
    assert "lab (imported" not in say("human", "list")


def test_the_example_finds_gap_thresholds_of_a_few_milliseconds(run):
    """People hear gaps of 2 to 5 ms in loud broadband noise (Musiek et al. 2005: about 5 ms)."""
    results = run(ROOT / "specs" / "gap-detection.yaml", workers=2)
    loud = results.thresholds.query("listener == 'normal' and level_db_spl >= 50")
    assert len(results.trials) == 540
    assert list(loud.status) == ["ok", "ok"]
    assert loud.threshold.between(1, 6).all()


def test_the_example_runs_with_a_recording_as_its_carrier(say, tmp_path, data):
    shutil.copyfile(
        sorted((data / "speech" / "librispeech").rglob("*.flac"))[0], tmp_path / "talk.flac"
    )
    excerpt = "path: talk.flac, start_ms: 2000, duration_ms: 300"
    carrier = f"{{kind: file, {excerpt}, level_db_spl: $level_db_spl}}"
    say("new", "gap-detection")
    printed = say(
        "run", "gap-detection.yaml", "--preset", "smoke", "--set", f"stimulus.carrier={carrier}"
    )
    assert "72 new trials" in printed
