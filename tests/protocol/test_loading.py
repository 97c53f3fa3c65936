import math

import jsonschema
import pytest

from hearsim import InputError
from hearsim.protocol.protocol import load
from hearsim.protocol.reading.document import Document
from hearsim.protocol.reading.extends import read_protocol
from hearsim.study import reference
from hearsim.study.bundled import bundled
from hearsim.study.json_schema import json_schema
from tests.examples import ROOT, small, write

EXAMPLE = ROOT / "specs" / "gap-detection.yaml"


def parsed(text):
    return Document.parse(text, "test", ROOT).data


def test_scalars_follow_yaml_1_2():
    data = parsed("[1e-3, no, off, yes, true, 010, 1:30, 2020-01-01, ~]")
    assert data == [0.001, "no", "off", "yes", True, 10, "1:30", "2020-01-01", None]


def test_anchors_and_merges_work_and_may_override():
    assert parsed("a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}")["b"] == {"p": 1, "q": 3}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "p.yaml").write_text(EXAMPLE.read_text(), encoding=encoding, newline="\r\n")
    assert load(tmp_path / "p.yaml").document.data == load(EXAMPLE).document.data


def levels(protocol):
    return [cell.design.at(1.0).target.carrier.level_db_spl for cell in protocol.cells]


@pytest.mark.parametrize(
    ("given", "shown", "played"),
    [
        ({"from": 0, "to": 0.3, "step": 0.1}, [0, 0.1, 0.2, 0.3], [0, 0.1, 0.2, 0.3]),
        ({"from": 30, "to": 15, "step": 10}, [30, 20], [30, 20]),
        ({"soft": 30, "loud": 70}, ["soft", "loud"], [30, 70]),
        ([30, "off"], [30, -math.inf], [30, -math.inf]),
        (30, [30], [30]),
    ],
)
def test_forms_of_a_condition(given, shown, played):
    protocol = load(small(conditions={"level_db_spl": given}, listeners=None))
    assert [cell.columns["level_db_spl"] for cell in protocol.cells] == shown
    assert levels(protocol) == played


def test_records_keep_values_together_with_a_column_for_each_field():
    sites = [
        {"level_db_spl": 30, "top_hz": 900, "note": "a"},
        {"level_db_spl": 50, "top_hz": 8000, "note": "b"},
    ]
    spec = small(conditions={"site": sites}, listeners=None, periphery={"kind": "waveform"})
    spec["stimulus"]["carrier"] |= {"level_db_spl": "$site.level_db_spl", "high_hz": "$site.top_hz"}
    spec["procedure"]["reference"]["site.top_hz"] = 500
    protocol = load(spec)
    assert [cell.columns for cell in protocol.cells] == sites
    parts = protocol.cells[1].design.at(1.0)
    assert (parts.target.carrier.high_hz, parts.reference.carrier.high_hz) == (8000, 500)
    del spec["stimulus"]["carrier"]["high_hz"]
    with pytest.raises(InputError, match=r"nothing reads \$site.top_hz"):
        load(spec)


def test_a_condition_may_hold_whole_components_that_read_other_names():
    noise = small()["stimulus"]["carrier"]
    spec = small(listeners=None, periphery={"kind": "waveform"})
    spec["conditions"]["carrier"] = {
        "noise": noise,
        "tone": noise | {"kind": "tone", "frequency_hz": 500},
    }
    spec["stimulus"]["carrier"] = "$carrier"
    protocol = load(spec)
    assert [cell.columns["carrier"] for cell in protocol.cells] == ["noise", "tone"] * 2
    assert levels(protocol) == [40, 40, 60, 60]


def test_a_condition_is_crossed_only_with_the_cells_that_read_it():
    spec = small(listeners={"normal": None, "lossy": {"fibre_loss": "$loss"}}, subjects=2)
    spec["conditions"]["loss"] = [0.2, 0.4, 0.6]
    cells = load(spec).cells
    assert sum(cell.listener == "normal" for cell in cells) == 2 * 2
    assert sum(cell.listener == "lossy" for cell in cells) == 2 * 2 * 3
    assert all(("loss" in cell.columns) == (cell.listener == "lossy") for cell in cells)


def test_exclude_removes_the_cells_that_match_all_of_an_item():
    cells = load(small(exclude=[{"listener": "lossy", "level_db_spl": [40]}])).cells
    kept = [(cell.listener, cell.columns["level_db_spl"]) for cell in cells]
    assert kept == [("normal", 40), ("normal", 60), ("lossy", 60)]


def test_a_listener_may_have_a_periphery_of_their_own():
    listeners = {"normal": {}, "ideal": {"periphery": {"kind": "waveform"}}}
    cells = load(small(listeners=listeners)).cells
    assert {c.listener: c.design.at(1.0).pathway.periphery.kind for c in cells} == {
        "normal": "bruce2018",
        "ideal": "waveform",
    }


def test_set_applies_after_the_preset():
    overrides = [
        "periphery.channels=3",
        "procedure.track.values.0=0.5",
        "listeners.synaptopathy=null",
    ]
    protocol = load(EXAMPLE, "smoke", overrides)
    design = protocol.cells[0].design
    assert (design.at(2.0).pathway.periphery.channels, design.procedure.track.trials) == (3, 2)
    assert design.procedure.track.values[:2] == (0.5, 2)
    assert (protocol.listeners, protocol.schema) == (["normal"], "gap_detection__smoke")


def test_loading_leaves_the_callers_mapping_alone():
    spec = small()
    load(spec, overrides={"procedure.track.trials": 9})
    assert spec == small()


def test_an_override_does_not_reach_through_an_alias(tmp_path):
    text = EXAMPLE.read_text().replace("normal: {}", "normal: &ear {}\n  twin: *ear")
    data = load(
        write(tmp_path / "p.yaml", text), overrides=["listeners.twin.ohc_health=0"]
    ).document.data
    assert (data["listeners"]["normal"], data["listeners"]["twin"]) == ({}, {"ohc_health": 0})


def test_the_json_schema_takes_every_bundled_protocol_and_refuses_slips():
    schema = json_schema()
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for path in bundled().values():
        validator.validate(Document.read(path).data)
        validator.validate(read_protocol(path).data)
    for slip in ({"ramp_s": 1}, {"kind": "gaps"}, {"ramp_ms": -1}, {"carrier": {"kind": "noise"}}):
        assert not validator.is_valid(small(stimulus=small()["stimulus"] | slip))
    assert not validator.is_valid({"extends": "base.yaml", "stimulus": {"ramp_s": 1}})


def test_every_parameter_is_documented_and_the_reference_page_is_current():
    for _, name, model in reference.topics():
        assert model.__doc__, name
        undocumented = [k for k, text in model.descriptions().items() if not text and k != "kind"]
        assert not undocumented, name
    page = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert page == reference.markdown(), "run `make docs`"
