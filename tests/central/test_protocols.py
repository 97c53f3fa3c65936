"""Central stages in a protocol."""

import numpy as np
import pytest

from hearsim import InputError
from hearsim.protocol.fit.candidates import Candidates
from hearsim.protocol.protocol import load

PLUGIN = """
from typing import Literal
from hearsim.central import CentralStage

class Scale(CentralStage):
    '''Multiplies the response.'''

    kind: Literal["scale"] = "scale"
    by: float = 2.0

    def process(self, response, seed):
        return response.changed(counts=self.by * response.counts, quantity="signed activity")
"""


def protocol(**sections):
    track = {"kind": "constant", "values": [60], "trials": 2}
    return {
        "name": "central",
        "stimulus": {"kind": "noise", "duration_ms": 20, "level_db_spl": "$level_db_spl"},
        "periphery": {"kind": "gammatone", "channels": 4},
        "observers": {"o": {"kind": "energy"}},
        "procedure": {
            "kind": "nafc",
            "variable": "level_db_spl",
            "reference": {"level_db_spl": 50},
            "track": track,
        },
    } | sections


@pytest.fixture
def plugin(tmp_path):
    (path := tmp_path / "scale.py").write_text(PLUGIN)
    return path


def evidence(results, column):
    return {label: np.stack(own.evidence) for label, own in results.trials.groupby(column)}


@pytest.mark.parametrize("workers", [1, 2])
def test_stages_apply_in_turn_and_can_be_conditions_or_a_listeners_own(run, plugin, workers):
    scale = {"kind": "scale"}
    chains = {"none": [], "one": [scale], "two": [scale, scale | {"by": 3}]}
    listeners = {"usual": {}, "own": {"central": scale | {"by": 5}}}
    spec = protocol(conditions={"chain": chains}, central="$chain", listeners=listeners)
    results = run(spec, plugin=plugin, workers=workers)
    found = evidence(results, "chain") | evidence(results, "listener")
    for name, gain in (("one", 2), ("two", 6), ("own", 5)):
        np.testing.assert_allclose(found[name], gain**2 * found["none"], rtol=1e-5)


def test_a_changed_stage_runs_again_and_the_methods_state_it(run):
    first = run(protocol(central=[{"kind": "forward_masking"}]))
    second = run(protocol(central=[{"kind": "forward_masking", "release_ms": 9}]), report=True)
    assert second.new_trials == 2
    assert (np.stack(second.trials.evidence) < np.stack(first.trials.evidence)).all()
    assert "fell with one of 9 ms" in second.methods.text


def test_a_trained_observer_learns_behind_the_stages(run, plugin):
    observers = {"o": {"kind": "logistic", "training": {"tokens": 8}}}
    spec = protocol(central=[{"kind": "scale", "by": -1}], observers=observers)
    assert run(spec, plugin=plugin).trials.correct.all()


def test_hamachers_detector_does_not_apply_its_stage_twice(run):
    observers = {"o": {"kind": "softmax", "pairs": 1}}
    implied = run(protocol(observers=observers)).trials
    written = run(protocol(observers=observers, central=[{"kind": "forward_masking"}])).trials
    np.testing.assert_array_equal(np.stack(written.evidence), np.stack(implied.evidence))


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"central": [{"kind": "forward_masks"}]}, "central.0.kind: .* 'forward_masking'"),
        ({"central": "forward_masking"}, "central: expected a list of stages"),
        (
            {"central": [{"kind": "scale"}, {"kind": "forward_masking"}]},
            "central.1.kind: forward_masking needs spikes or firing rates, but would get signed",
        ),
        (
            {"central": [{"kind": "scale"}], "observers": {"o": {"kind": "rate_place"}}},
            "observers.o.kind: rate_place needs spikes",
        ),
    ],
)
def test_a_mistake_is_named_before_any_simulation(plugin, sections, message):
    with pytest.raises(InputError, match=message):
        load(protocol(**sections), plugin=plugin)


def test_measures_are_taken_before_the_stages_whatever_those_read():
    stages = [{"kind": "forward_masking", "release_ms": "$release_ms"}]
    spec = protocol(
        conditions={"release_ms": [10, 70]},
        central=stages,
        listeners={"usual": {"audiogram": "N2"}, "own": {"audiogram": "N2", "central": stages}},
    )
    assert [each.row for each in load(spec).measure_cells] == [
        {"listener": name, "subject": 0} for name in ("usual", "own")
    ]


SUBCLASSES = """
from typing import Literal
from hearsim.central import ForwardMasking
from hearsim.observers import Energy

class NoisyMasking(ForwardMasking):
    kind: Literal["noisy_masking"] = "noisy_masking"

    def process(self, response, seed):
        masked = super().process(response, seed)
        return masked.changed(counts=masked.counts + seed.generator().random(masked.counts.shape))

class Offset(Energy):
    kind: Literal["offset"] = "offset"

    def score(self, response, memory):
        return 1e6 * self.internal_noise
"""


def test_a_subclass_does_not_inherit_its_parents_promise_to_ignore_noise(run, tmp_path):
    (path := tmp_path / "subclasses.py").write_text(SUBCLASSES)
    tone = {"kind": "tone", "frequency_hz": 1000, "duration_ms": 300, "level_db_spl": "$x"}
    track = {"kind": "constant", "values": [60], "trials": 4}
    procedure = {"kind": "nafc", "variable": "x", "reference": {"x": "off"}, "track": track}
    ear = {"kind": "gammatone", "low_hz": 500, "high_hz": 2000, "channels": 40}
    spec = protocol(stimulus=tone, periphery=ear, procedure=procedure)
    noisy = run(spec | {"central": {"kind": "noisy_masking"}}, plugin=path)
    assert len(np.unique(np.stack(noisy.trials.evidence))) == 8
    observers = {name: {"kind": "offset", "internal_noise": int(name)} for name in "12"}
    found = evidence(run(spec | {"observers": observers}, plugin=path), "observer")
    for name, own in found.items():
        np.testing.assert_allclose(own, 1e6 * int(name), atol=20)


def test_a_fit_can_free_a_parameter_of_a_stage():
    fit = {"free": {"central.0.release_ms": [10, 100]}, "human": "people.csv"}
    loaded = load(protocol(central=[{"kind": "forward_masking"}], fit=fit))
    (cell,) = Candidates(loaded, loaded.fit).at((25.0,)).cells
    assert cell.at(60).pathway.central[0].release_ms == 25
