"""Every protocol that ships with hearsim."""

import json
import re

import pytest

from hearsim.protocol.protocol import load
from hearsim.protocol.reading.extends import read_protocol
from hearsim.study.bundled import bundled
from tests.examples import ROOT
from tools.pin_trials import PINNED, fingerprint

FOLDER = ROOT / "specs"
SPECS = sorted(bundled().values())
each_spec = pytest.mark.parametrize("spec", SPECS, ids=lambda p: p.relative_to(FOLDER).as_posix())


@pytest.fixture
def with_data_if_needed(request, monkeypatch):
    """Calls without HEARSIM_DATA, and again with it if the error asks for it."""

    def call(work):
        with monkeypatch.context() as without:
            without.delenv("HEARSIM_DATA", raising=False)
            try:
                return work()
            except ValueError as error:
                if "HEARSIM_DATA" not in str(error):
                    raise
        monkeypatch.setenv("HEARSIM_DATA", str(request.getfixturevalue("data")))
        return work()

    return call


def test_the_examples_are_found():
    assert FOLDER / "absolute-threshold.yaml" in SPECS
    whole = [path for path in FOLDER.rglob("*.yaml") if path.parent.name != "parts"]
    assert sorted(whole) == SPECS, "`hearsim new` finds them by name, so each needs its own"


@each_spec
def test_the_first_line_says_what_it_is(spec):
    assert re.match(r"# \S.{20,}\n", spec.read_text(encoding="utf-8"))


@each_spec
def test_the_smoke_preset_gives_the_pinned_trials(spec, run, with_data_if_needed):
    protocol = with_data_if_needed(lambda: load(spec, "smoke"))
    results = run(spec, preset="smoke")
    if protocol.cells:
        assert len(results.trials) >= len(protocol.cells)
    assert fingerprint(results.trials) == json.loads(PINNED.read_text())[spec.stem]
    if protocol.outline.thresholds:
        assert not {"failed", "incomplete"} & set(results.thresholds.status)


@each_spec
def test_every_other_preset_loads(spec, with_data_if_needed):
    for preset in [None, *(p for p in read_protocol(spec).data["presets"] if p != "smoke")]:
        protocol = with_data_if_needed(lambda preset=preset: load(spec, preset))
        assert protocol.cells or protocol.measure_cells
