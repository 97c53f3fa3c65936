"""The Methods of runs. The wording of each kind is tested in test_methods_wording.py."""

from dataclasses import replace

import pytest

from hearsim.base.errors import InputError
from hearsim.observers import Energy
from hearsim.report.methods.assembly import methods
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
