"""The Methods of runs. The wording of each kind is tested in test_methods_wording.py."""

from dataclasses import replace

import pytest

from hearsim.base.errors import InputError
from hearsim.base.methods import MethodsContext
from hearsim.central import ForwardMasking
from hearsim.observers import Energy
from hearsim.periphery import Gammatone
from hearsim.protocol.protocol import load
from hearsim.report.methods.assembly import methods
from hearsim.report.methods.passages import passages
from hearsim.store.database import Database
from hearsim.study.run.report_data import gather
from tests.examples import small
from tests.report.prose import check_prose
from tests.report.protocols import STAIRCASE, procedure, tones


def test_methods_give_the_resolved_protocol_and_its_sources(run):
    results = run(small())
    check_prose(*results.methods)
    for expected in (
        "Gaussian white noise that lasted 40 ms",
        "40 or 60 dB SPL",
        "a gap of x ms",
        "cochlear tuning of Shera et al. (2002)",  # a default
        "had lost 50 % of its fibres",
        "from 10 to 36 ms",
        "a 2-interval forced choice",
        "4 trials at each of 1 and 8 ms",
        "32 trials in 4 cells",
    ):
        assert expected in results.methods.text
    earlier = replace(gather(Database(results.db), results.run), passages=[])
    assert "kind = “bruce2018”" in methods(earlier).text


def test_methods_say_what_a_rule_chose_and_how_subjects_differ(run):
    results = run(tones(subjects=2, procedure=procedure(track=STAIRCASE)))
    text, details = results.methods.text, results.thresholds.details[0]
    assert "2 virtual subjects, who differed in the random numbers of their trials." in text
    assert (details["p_correct"], details["log_axis"]) == (0.707, 0)
    assert "reached 70.7 % correct. The function was logistic in x," in text


def test_methods_give_the_fit_that_catch_trials_bring_and_no_analysis_that_failed(run):
    analyses = {"shift": {"kind": "threshold_shift", "reference": 1, "compare": "frequency_hz"}}
    with pytest.raises(InputError) as caught:
        run(tones(procedure=procedure("yes_no"), analyses=analyses))
    text = caught.value.results.methods.text
    assert "reached a hit rate of 70.7 %" in text
    assert "lower asymptote estimated with the help of the false alarms" in text
    assert text.endswith("The analysis “shift” gave no result.")


def test_methods_say_when_the_mean_of_reversals_is_geometric(run):
    track = STAIRCASE | {"multiplicative": True, "steps": [1.1]}
    results = run(tones(procedure=procedure(track=track), thresholds={"r": {"kind": "reversals"}}))
    last = results.thresholds.details[0]["last"]
    assert f"the geometric mean of x at the last {last:g} reversals" in results.methods.text


def test_a_mistake_in_the_wording_does_not_stop_a_run(run, monkeypatch):
    monkeypatch.setattr(Energy, "methods_text", lambda self, context: 1 / 0)
    with pytest.warns(UserWarning, match="only list the settings: ZeroDivisionError"):
        results = run(small() | {"observers": {"one": {"kind": "energy"}}})
    assert "kind = “energy”" in results.methods.text


def test_the_stated_silence_includes_the_tail_of_stages(monkeypatch):
    monkeypatch.setattr(ForwardMasking, "response_tail_ms", lambda self: 200.0)
    listeners = {"with": {"central": [{"kind": "forward_masking"}]}, "without": {}}
    protocol = load(small(periphery={"kind": "gammatone"}, listeners=listeners))
    text = " ".join(each.text for each in passages(protocol, []))
    ear_ms = int(Gammatone().response_tail_ms(1.0))
    assert f"at least {ear_ms + 200} ms of silence" in text
    assert f"at least {ear_ms} ms of silence" in text
    assert "“without”, the response of the periphery went straight to the observer" in text


def test_a_rerun_rewrites_the_report_only_if_the_wording_changed(run, monkeypatch):
    protocol = small(observers={"one": {"kind": "energy"}})
    written_ns = run(protocol, report=True).report.stat().st_mtime_ns
    assert run(protocol, report=True).report.stat().st_mtime_ns == written_ns
    monkeypatch.setattr(Energy, "methods_text", lambda self, context: "a reworded detector")
    assert "a reworded detector" in run(protocol, report=True).report.read_text(encoding="utf-8")


def test_citing_a_string_says_what_to_write():
    with pytest.raises(TypeError, match=r"Citation\(authors, .*'Dau 1997'"):
        MethodsContext(48_000).cite("Dau 1997")
