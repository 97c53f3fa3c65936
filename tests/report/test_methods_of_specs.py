"""The Methods of every bundled protocol. Nothing is simulated."""

import re

from hearsim.base.methods import number
from hearsim.protocol.protocol import load
from hearsim.report.methods.assembly import assembled
from hearsim.report.methods.passages import passages
from tests.report.prose import check_prose
from tests.test_specs import each_spec, with_data_if_needed  # noqa: F401


@each_spec
def test_the_methods_of_a_bundled_protocol_agree_with_it(spec, with_data_if_needed):  # noqa: F811
    loaded = with_data_if_needed(lambda: load(spec))
    found = passages(loaded, ["noise"])
    check_prose(*assembled(found))
    texts = {each.paragraph: each.text for each in found}
    numbers = set(re.findall(r"-?[\d,.]*\d", texts["stimuli"]))
    for cell in loaded.cells[:1] + loaded.cells[-1:]:
        design, value = cell.design, cell.design.first_value
        assert f"“{cell.observer}”" in texts[f"observer {cell.observer}"]
        assert f"“{cell.listener}”" in texts["listeners"]
        if design.variable_paths["target"]:
            assert re.search(r"\bx\b", texts["stimuli"])
        varied = set(design.variable_paths["target"])
        for path, part, _ in design.target.at(value).walk():
            for name in ("duration_ms", "frequency_hz", "f0_hz", "modulation_hz", "ramp_ms"):
                if (given := getattr(part, name, None)) and (*path, name) not in varied:
                    assert number(given) in numbers, name
