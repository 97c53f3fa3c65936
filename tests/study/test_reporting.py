import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import hearsim
from hearsim import InputError
from hearsim.base.errors import RunFailed
from hearsim.cli import main
from hearsim.store.database import Database
from hearsim.store.writes import set_table
from hearsim.study.printing import run_summary
from hearsim.study.reporting import report
from tests.examples import write
from tests.report.protocols import (
    HOSTILE,
    STAIRCASE,
    figure_texts,
    procedure,
    simulated,
    tones,
    words,
)

PLUGIN = '''
    from pathlib import Path
    from typing import Literal

    from hearsim.observers.detectors.energy import Energy


    class Moody(Energy):
        """Listens only when it feels like it."""

        kind: Literal["moody"] = "moody"
        patience_ms: float = 7
        """How long it waits."""

        def evidence(self, *arguments):
            if Path(__file__).with_name("sulking").exists():
                raise RuntimeError("not <b>today</b>")
            return super().evidence(*arguments)
'''
EAR = {"kind": "gammatone", "cfs_hz": [125, 679, 3684, 20000]}


def test_the_report_needs_only_the_database(cli, tmp_path):
    (home := tmp_path / "home").mkdir()
    soundfile.write(home / "word.wav", np.sin(np.arange(800) / 3) / 10, 16000)
    spec = tones(
        conditions=None,
        stimulus={"kind": "file", "path": "word.wav", "level_db_spl": "$level_db_spl"},
        periphery=EAR,
        observers={"m": {"kind": "moody"}},
        procedure=procedure(track={"kind": "constant", "values": [20, 40], "trials": 3}),
    )
    options = "--plugin", write(home / "own.py", PLUGIN), "--db", home / "r.duckdb"
    printed = cli("run", write(home / "p.yaml", json.dumps(spec)), *options).stdout
    (first,) = (home / "r-reports").glob("*.html")
    assert f"Plot: {first.with_suffix('.png')}\nReport: {first}" in printed
    written = first.read_text()
    (home / "r.duckdb").rename(tmp_path / "copy.duckdb")
    shutil.rmtree(home)
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)

    cli("report", "Tone test", "--db", "copy.duckdb", "--figures", "out")
    again = tmp_path / "tone_test.html"
    assert again.read_text() == written
    assert "CF (kHz)" in figure_texts(again)["stimuli"]
    expected = "“moody”, described as “Listens only when it feels like it”, with the settings"
    assert expected in words(again)
    assert "patience_ms = 7" in words(again)
    for name in ("stimuli", "psychometric", "thresholds"):
        assert (tmp_path / "out" / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert b"<svg" in (tmp_path / "out" / f"{name}.svg").read_bytes()
    views = hearsim.sql("SELECT view_name FROM duckdb_views()", db=tmp_path / "copy.duckdb")
    assert not views.view_name.str.startswith("_").any()


def test_an_unchanged_rerun_leaves_the_report_and_loads_no_matplotlib(run):
    first = run(tones(), report=True)
    before = first.report.stat().st_mtime_ns
    script = (
        f"import hearsim, sys; r = hearsim.run({tones()!r}, db={str(first.db)!r});"
        "from hearsim.study.printing import run_summary; print(run_summary(r));"
        "assert not {'matplotlib', 'jinja2'} & set(sys.modules)"
    )
    assert str(first.report) in subprocess.check_output([sys.executable, "-c", script], text=True)
    assert first.report.stat().st_mtime_ns == before


def test_failed_cells_are_reported_until_they_succeed(run, tmp_path):
    plugin, flag = write(tmp_path / "own.py", PLUGIN), write(tmp_path / "sulking", "")
    track = {"kind": "constant", "values": [20, 40], "trials": 2}
    spec = tones(
        periphery=EAR, observers={"m": {"kind": "moody"}}, procedure=procedure(track=track)
    )
    with pytest.raises(RunFailed) as caught:
        run(spec, plugin=[plugin], report=True)
    text = words(caught.value.results.report)
    assert "What went wrong" in text
    assert text.partition("Cells without a threshold")[2].count("not <b>today</b>") >= 3
    flag.unlink()
    assert "today" not in words(run(spec, plugin=[plugin], report=True).report)


def test_every_cell_without_a_threshold_is_listed_with_why(run):
    conditions = {"frequency_hz": {"from": 1001, "to": 1510, "step": 1}}  # past the cap on tables
    track = {"kind": "constant", "values": [20, 40], "trials": 12}
    spec = tones(
        conditions=conditions, observers={"s": simulated(0)}, procedure=procedure(track=track)
    )
    text = words(run(spec, report=True).report)
    reason = "below_range The threshold lies below the lowest tested value."
    assert text.count(f"{reason} 12 of 12 at 20 12 of 12 at 40") == 510
    assert "The view has 10 more rows" in text


def test_measures_alone_are_reported_and_printed_with_unreached_losses(run):
    spec = {
        "name": "ear",
        "conditions": {"level_db_spl": [40, 80]},
        "stimulus": {"kind": "noise", "duration_ms": 60, "level_db_spl": "$level_db_spl"},
        "periphery": EAR,
        "listeners": {"sloping": {"audiogram": {250: 20, 4000: 90}}},
        "measures": {"likeness": {"kind": "nsim"}},
    }
    results = run(spec, report=True)
    assert list(figure_texts(results.report)) == ["stimuli", "stimuli-2", "measure-likeness"]
    assert "levels of 20 dB HL at 250 Hz and 90 dB HL at 4000 Hz" in words(results.report)
    assert run_summary(results).startswith("likeness:\nlistener")
    assert "does not reach" not in run_summary(results) + words(results.report)

    short = results.view("hearing_loss").assign(reached_db_hl=[19.5, 71.0])
    with Database(results.db).writing() as connection:
        set_table(connection, results.run, "hearing_loss", short)
    missed = run_summary(results).partition("does not reach")[2]
    assert missed.splitlines()[2].split() == ["sloping", "4000", "90", "71"]
    assert missed.splitlines()[3] == ""
    (page,) = report("ear", results.db, results.db.with_suffix(".html"))
    assert "sloping 4000 90 71" in words(page)


def test_names_find_presets_and_earlier_runs(run, tmp_path):
    spec = tones(presets={"quick": {"procedure.track.trials": 2}})
    first, _, _ = run(spec), run(spec | {"seed": 2}), run(spec, preset="quick")
    output = tmp_path / "r.html"
    for name, expected in (
        ("tone_test", "random seed 2"),
        ("Tone test__quick", "2 trials at each"),
        (first.run[:8], "random seed 1"),
    ):
        report(name, first.db, output)
        assert expected in words(output)
    assert "No examples were stored" in words(output)


def test_bad_requests_change_nothing(run, tmp_path, monkeypatch):
    db = run(tones()).db
    monkeypatch.chdir(tmp_path)
    before = db.read_bytes(), sorted(tmp_path.iterdir())
    for options, message in (
        ({"name": "tone_tset"}, "did you mean 'tone_test'"),
        ({"output": db}, "name a file FILE.html"),
        ({"output": "no/r.html"}, "in an existing folder"),
        ({"figures": db}, "need a folder"),
        ({"figures": "out", "formats": ["jpg"]}, "choose from svg, pdf, png"),
    ):
        with pytest.raises(InputError, match=message):
            report(**{"name": "tone_test", "db": db} | options)
    assert main(["report", "tone_test", "--db", "none.duckdb"]) == 2
    assert (db.read_bytes(), sorted(tmp_path.iterdir())) == before


def test_results_survive_a_report_that_cannot_be_written(run, tmp_path):
    write(tmp_path / "results-reports", "in the way")
    with pytest.warns(UserWarning, match="results are stored, but no report"):
        results = run(tones(), report=True)
    assert results.report is None
    assert len(results.thresholds) == 3


def test_in_a_browser_the_page_is_whole_and_labels_stay_text(run):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    listeners = {HOSTILE: {}, "_正常\x07" + "long" * 60: {"fibre_loss": 0.5}}
    spec = tones(
        name=HOSTILE,
        description=HOSTILE,
        subjects=3,
        listeners=listeners,
        procedure=procedure("yes_no", STAIRCASE),
        thresholds={HOSTILE: {"kind": "reversals"}},
        analyses={HOSTILE: {"kind": "anova", "within": ["frequency_hz"]}},
    )
    results = run(spec, report=True)
    assert any("$x^$" in text for text in figure_texts(results.report)["psychometric"])
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        events, requests = [], []
        for event in ("dialog", "pageerror", "console"):
            page.on(event, lambda each: events.append(each))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(results.report.as_uri())
        assert (events, requests) == ([], [results.report.as_uri()])
        assert page.locator("script").count() == 0
        assert page.locator("h1").inner_text() == HOSTILE
        assert page.get_by_role("cell", name=HOSTILE, exact=True).count() >= 9
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == len(results.figures) == 5
        assert min(widths) > 300
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        anova = page.locator("section", has=page.get_by_role("heading", name="ANOVA"))
        (view,) = (name for name in results.views if name.startswith("script"))
        assert f"{results.view(view).f[0]:.4g}" in anova.inner_text()
