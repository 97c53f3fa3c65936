"""Which upgrades simulate again, tried on an edited copy of the package in a process of its own."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.examples import ROOT, small, write

KEYS = """
import json, sys
from hearsim.study.experiment import Experiment
from hearsim.protocol.protocol import load
print(json.dumps([Experiment(load(spec)).keys for spec in json.loads(sys.argv[1])]))
"""
IN_DB_SL = {"kind": "noise", "duration_ms": 40, "level_db_sl": 40, "sl_re": "stimulus"}
IN_DB_SPL = {"kind": "noise", "duration_ms": 40, "level_db_spl": 60}


def gap_in(carrier):
    return small()["stimulus"] | {"carrier": carrier}


def trained_on(carrier):
    observer = {"kind": "logistic", "training": {"stimulus": gap_in(carrier), "tokens": 20}}
    return small(observers={"learner": observer})


SPECS = [
    small(),
    small(conditions=None, stimulus=gap_in(IN_DB_SL)),
    trained_on(IN_DB_SPL),
    trained_on(IN_DB_SL | {"sl_re": "audiogram"}),
]


@pytest.fixture
def keys(tmp_path):
    """The keys of the trials of SPECS, after adding text to some of hearsim's modules."""
    ignored = shutil.ignore_patterns("*.kernel")
    shutil.copytree(ROOT / "hearsim", tmp_path / "hearsim", ignore=ignored)

    def keys(*edits):
        for name, text in edits:
            (path,) = (tmp_path / "hearsim").rglob(name)
            path.write_text(path.read_text(encoding="utf-8") + text, encoding="utf-8")
        command = [sys.executable, "-c", KEYS, json.dumps(SPECS)]
        return json.loads(subprocess.check_output(command, cwd=tmp_path))

    return keys


def test_only_what_computes_a_trial_is_in_its_key(keys, tmp_path):
    def upgrade(library):
        (info := tmp_path / f"{library}-99.dist-info").mkdir()
        write(info / "METADATA", f"Metadata-Version: 2.1\nName: {library}\nVersion: 99\n")

    def changed(*edits):
        before, known[:] = known.copy(), keys(*edits)
        return [one != other for one, other in zip(before, known, strict=True)]

    known, code = keys(), "\nEDITED = 1\n"
    for library in ("torch", "matplotlib", "pandas", "duckdb"):
        upgrade(library)
    unrelated = [(name, code) for name in ("audiograms/xml.py", "tables/cells.py", "svm.py")]
    comments = ("bruce2018.py", '\n# A comment.\n"""Text."""\n')
    assert changed(*unrelated, comments) == [False] * 4
    assert changed(("posterior.py", code)) == [False, True, False, True]
    assert changed(("audio_files.py", code)) == [True] * 4
    upgrade("numpy")
    assert changed() == [True] * 4
