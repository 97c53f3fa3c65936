"""A table of patients in a protocol."""

import pandas as pd
import pytest

import hearsim
from hearsim.base.errors import InputError
from tests.examples import rows, small

PATIENTS = "ID,Group,Age,L1000,L4000,R1000,R4000\n007,old,71,0,0,30,110\n$2,young,,20,25,0,0\n"


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "patients.csv").write_text(PATIENTS)
    return str(path)


def test_each_patient_is_the_listener_written_out(run, file):
    each = {"file": file, "ear": "right", "keep": ["Group", "Age"]}
    written = {"audiogram": {1000: 30, 4000: 110}, "fibre_loss": 0.2}
    listeners = {"patients": {"each": each, "fibre_loss": 0.2}, "written": written}
    trials = run(small(listeners=listeners)).trials
    kept = trials.drop_duplicates("listener").set_index("listener")
    assert kept.Group.dropna().to_dict() == {"007": "old", "$2": "young"}
    assert kept.Age.dropna().to_dict() == {"007": 71}
    trials = trials.drop(columns=["Group", "Age"])
    assert rows(trials, listener="007") == rows(trials, listener="written")
    assert rows(trials, listener="007") != rows(trials, listener="$2")


def test_the_ear_can_be_a_condition_and_the_loss_reached_is_stored(run, file, tmp_path):
    conditions = {"level_db_spl": [60], "side": ["left", "right"]}
    run(small(conditions=conditions, listeners={"p": {"each": {"file": file, "ear": "$side"}}}))
    query = "SELECT * FROM small.hearing_loss WHERE listener = '007' AND frequency_hz = 4000"
    found = hearsim.sql(query, db=tmp_path / "results.duckdb").set_index("side")
    assert found.requested_db_hl.to_dict() == {"left": 0, "right": 110}
    assert found.reached_db_hl.to_dict() == pytest.approx({"left": 0, "right": 110}, abs=1)


@pytest.mark.parametrize(
    ("each", "beside", "message"),
    [
        ({}, {}, "ear: is required"),
        ({"ear": "left", "keep": ["Gruop"]}, {}, "keep: .*Group"),
        ({"ear": "left", "id": "Name"}, {}, "Name"),
        ({"ear": "left", "keep": {"subject": "Group"}}, {}, "subject"),
        ({"ear": "left"}, {"audiogram": "N1"}, "contradicts `each`"),
        ({"ear": "left"}, {"ohc_health": 0.5}, "contradicts the audiogram"),
        ({"ear": "left", "sheet": "$level_db_spl"}, {}, "cannot vary"),
    ],
)
def test_mistakes(run, file, each, beside, message):
    with pytest.raises(InputError, match=message):
        run(small(listeners={"p": {"each": {"file": file} | each, **beside}}))


def test_a_name_may_not_be_used_twice(run, file):
    with pytest.raises(InputError, match="has a listener '007' already"):
        run(small(listeners={"007": {}, "p": {"each": {"file": file, "ear": "left"}}}))


def test_real_files(run, data):
    wide, sheet = (
        data / "native/audiogram" / name for name in ("aud_data.csv", "comparison_aud.xlsx")
    )
    listeners = {
        "course": {"each": {"file": str(wide), "id": "ID", "ear": "right", "keep": ["Group"]}},
        "studies": {"each": str(sheet)},
    }
    procedure = small()["procedure"] | {"track": {"kind": "constant", "values": [8], "trials": 1}}
    spec = small(
        listeners=listeners, procedure=procedure, conditions={"level_db_spl": [60]}, thresholds=None
    )
    groups = run(spec).trials.set_index("listener").Group
    table = pd.read_csv(wide, dtype={"ID": str}).set_index("ID")
    assert groups.dropna().to_dict() == table.Group.to_dict()
    assert sorted(groups.index[groups.isna()]) == ["P1", "P2", "P3", "P4", "P5"]
