"""A plugin's threshold rule gets the same checks on tracks as the built-in rules."""

import pytest

PLUGIN = '''
from typing import Literal
from hearsim.analysis import Threshold, ThresholdRule

class LastValue(ThresholdRule):
    """The value of the last trial."""

    kind: Literal["last_value"] = "last_value"

    def estimate(self, trials):
        return Threshold("ok", float(trials.value[-1]))
'''


@pytest.mark.parametrize(("lowest_db_spl", "status"), [(0, "ok"), (33, "at_bound")])
def test_a_track_that_leans_on_its_bound_is_not_ok(run, tmp_path, lowest_db_spl, status):
    (plugin := tmp_path / "last_value.py").write_text(PLUGIN)
    track = {"kind": "staircase", "start": 45, "steps": [4, 2], "bounds": [lowest_db_spl, None]}
    spec = {
        "name": "bounded",
        "stimulus": {"kind": "tone", "frequency_hz": 1000, "duration_ms": 10, "level_db_spl": "$x"},
        "observers": {"known": {"kind": "simulated", "threshold": 30, "spread": 2}},
        "procedure": {"kind": "nafc", "variable": "x", "reference": {"x": "off"}, "track": track},
        "thresholds": {"own": {"kind": "last_value"}},
    }
    assert run(spec, plugin=plugin).thresholds["status"].tolist() == [status]
