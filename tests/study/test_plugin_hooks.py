"""A method that a plugin writes is called, and an exception in it gives one message."""

import json

import pytest

from hearsim.base.component import Component
from hearsim.cli import main
from tests.examples import small, write

PLUGIN = """\
from typing import Literal
import numpy as np
from hearsim.observers import ScoringObserver
from hearsim.procedures.tasks.nafc import Nafc

class Learner(ScoringObserver):
    kind: Literal["learner"] = "learner"
    fails_in: str = ""

    def check(self, periphery, duration_ms):
        {}["gone"] if self.fails_in == "check" else None

    def learn(self, practice):
        {}["gone"] if self.fails_in == "learn" else None
        pairs = map(practice, range(4))
        change = np.mean([a.counts.astype(float) - b.counts for a, b in pairs], axis=0)
        return change if self.fails_in == "return" else {"change": change}

    def score(self, response, memory):
        {}["gone"] if self.fails_in == "score" else None
        return float(np.sum(memory["change"] * response.counts))

class Unfinished(ScoringObserver):
    kind: Literal["unfinished"] = "unfinished"

class Calibrated(Nafc):
    kind: Literal["calibrated"] = "calibrated"

    def learn_criterion(self, evidence):
        raise ValueError(f"{len(evidence)} trials of references")
"""


@pytest.fixture
def said(tmp_path, monkeypatch, capsys):
    for family in Component.families.values():
        monkeypatch.setattr(family, "kinds", dict(family.kinds))
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "mine.py", PLUGIN)

    def said(status, procedure="nafc", **observer):
        write(tmp_path / "p.yaml", json.dumps(protocol(procedure, **observer)))
        assert main(["run", "p.yaml", "--plugin", "mine.py", "--workers", "1"]) == status
        text = capsys.readouterr().err
        assert "Traceback" not in text
        return text

    return said


def protocol(procedure="nafc", **observer):
    tone = {
        "kind": "tone",
        "frequency_hz": "$frequency_hz",
        "duration_ms": 10,
        "level_db_spl": "$db_spl",
    }
    return small(
        conditions={"frequency_hz": [500, 1000]},
        listeners=None,
        thresholds=None,
        stimulus=tone,
        periphery={"kind": "waveform"},
        observers={"o": {"kind": "learner"} | observer},
        procedure={
            "kind": procedure,
            "variable": "db_spl",
            "reference": {"db_spl": "off"},
            "track": {"kind": "constant", "values": [60], "trials": 20},
        },
    )


def test_learn_is_called(said, run):
    assert run(protocol(), plugin="mine.py").trials.correct.all()


def test_a_procedure_s_learn_criterion_is_called(said):
    assert "200 trials of references" in said(1, "calibrated")


@pytest.mark.parametrize(("method", "line"), [("check", 11), ("learn", 14), ("score", 20)])
def test_an_exception_is_reported_once_with_its_line(said, method, line):
    message = f"KeyError: 'gone' (in the plugin mine.py:{line}, in Learner.{method})"
    assert said(1, fails_in=method).count(message) == 1


def test_a_memory_that_is_no_dict_is_refused(said):
    assert "must return a dict of arrays" in said(2, fails_in="return")


def test_a_missing_method_is_named(said):
    assert "score" in said(2, kind="unfinished")
