"""A whole run, from YAML to report. `make oldest` runs it on the oldest libraries."""

import json

import numpy as np
import pytest
from sklearn import __version__ as sklearn_version

import hearsim
from tests.examples import rows, small, write

EAR = {"kind": "gammatone", "channels": 4, "low_hz": 2000, "high_hz": 8000}
TRACK = {"kind": "constant", "values": [0.5, 2, 8], "trials": 8}


@pytest.fixture
def spec(tmp_path):
    procedure = small()["procedure"] | {"track": TRACK}
    data = small(periphery=EAR, listeners=None, procedure=procedure)
    return write(tmp_path / "p.yaml", json.dumps(data))


def test_a_run_with_two_workers_is_stored_reported_and_not_repeated(run, spec, tmp_path):
    first = run(spec, workers=2, report=True)
    again = run(spec)
    assert (first.new_trials, again.new_trials) == (48, 0)
    assert rows(first.trials) == rows(run(spec, db=tmp_path / "other.duckdb").trials)
    assert list(tmp_path.rglob("*.html"))
    (versions,) = hearsim.sql("SELECT versions FROM runs", db=tmp_path / "results.duckdb").versions
    assert (versions["numpy"], versions["scikit-learn"]) == (np.__version__, sklearn_version)
