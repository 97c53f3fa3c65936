"""The Methods of every kind. Nothing is simulated."""

import re
from typing import Literal

import pytest

from hearsim.analysis.human.published import catalogue
from hearsim.base.component import Component
from hearsim.base.methods import Citation, MethodsContext, number
from hearsim.observers import Energy
from hearsim.periphery import Listener
from hearsim.protocol.protocol import load
from hearsim.report.methods.assembly import assembled
from hearsim.report.methods.passages import passages
from hearsim.stimuli import Noise, Stimulus
from hearsim.stimuli.source import Source
from tests.parameter_examples import LISTENER, NOISE, TASK, TONE
from tests.report.prose import check_prose
from tests.test_parameters import KINDS, NERVE, _files, examples, protocol  # noqa: F401

UNSTATED = {
    ("rove", "column"): "only names a column of the results",
    ("cnn", "weights"): "its example needs a training",
    ("cnn", "adapt"): "its example needs a training",
}


def methods_of(spec, preset=None):
    found = assembled(passages(load(spec, preset), ["noise"]))
    check_prose(*found)
    return found


def spec_with(family, settings):
    if family not in ("periphery", "aid", "listener"):
        return protocol(family, settings)
    spec = protocol("observer", {"kind": "energy"})
    if family == "periphery":
        noises = [NOISE | {"level_db_spl": name} for name in ("$signal_db_spl", "$noise_db_spl")]
        return spec | {"periphery": settings, "stimulus": {"kind": "mix", "parts": noises}}
    listener = settings if family == "listener" else {"audiogram": "N3", "aid": settings}
    return spec | {"periphery": NERVE, "listeners": {"one": listener}}


@pytest.mark.parametrize("family", sorted(Component.families))
def test_every_kind_has_its_own_text(family):
    for kind, model in Component.families[family].kinds.items():
        assert "methods_text" in vars(model) or not model.__module__.startswith("hearsim."), kind


@pytest.mark.parametrize(("family", "kind"), [*KINDS, ("listener", None)])
def test_every_parameter_that_changes_the_simulation_changes_the_methods(family, kind, tmp_path):
    if kind == "cochlea":
        pytest.importorskip("cochlea")
    named, unstated = {"kind": kind} if kind else {}, []
    for settings, changes in examples(family, kind) if kind else LISTENER:
        if "weights" in settings:
            continue
        usual = methods_of(spec_with(family, named | settings)).text
        for name, value in changes.items():
            if (kind, name) not in UNSTATED and name != "weights":
                text = methods_of(spec_with(family, named | settings | {name: value})).text
                assert str(tmp_path) not in text
                unstated += [name] * (text == usual)
                if type(value) is int and name.endswith(("_ms", "_hz", "_db", "_db_spl")):
                    is_approximate = kind == "implant"  # it gives the fibres that lie nearest
                    unstated += [name] * (number(value) not in text and not is_approximate)
    assert not unstated


@pytest.mark.parametrize(
    ("noise", "stated", "absent"),
    [
        ({}, "white noise that lasted 40 ms. Its band extended from 20 to 10,000 Hz", "speech"),
        ({"spectrum": "speech"}, "spectrum of speech (Byrne et al., 1994)", "white"),
        ({"spectrum_of": {"folder": "corpus"}}, "16 recordings from the folder “corpus”", "white"),
        ({"spectrum_of": {"folder": "corpus"}}, "from 20 to 4000 Hz", "10,000"),
    ],
)
def test_a_noise_has_its_true_spectrum_and_band(noise, stated, absent):
    text = MethodsContext(20_000).describe(Noise(**NOISE | noise))
    assert stated in text
    assert absent not in text


def test_a_level_that_the_ratio_overrules_is_left_out():
    stimulus = {"kind": "in_noise", "signal": TONE | {"level_db_spl": 33}, "noise": NOISE}
    text = MethodsContext(20_000).describe(Stimulus.model_validate(stimulus | {"snr_db": 5}))
    assert "60 dB SPL" in text
    assert "33" not in text


@pytest.mark.parametrize(
    ("track", "stated"),
    [
        ({"down": 2}, "(Levitt, 1971), which converges on 70.7 % correct"),
        ({"down": 3}, "79.4 % correct"),
        ({"down": 1, "up_weight": 3}, "(Levitt, 1971; Kaernbach, 1991), which converges on 75 %"),
        ({"start": 0, "bounds": [None, 0]}, "level was x dB SPL"),
    ],
)
def test_a_staircase_states_its_target(track, stated):
    track = {"kind": "staircase", "start": 60, "steps": 2} | track
    assert stated in methods_of(protocol("track", track)).text


@pytest.mark.parametrize(("per_value", "stated"), [(True, "same"), (False, "easiest")])
def test_the_ideal_criterion_says_whose_midpoint_it_takes(per_value, stated):
    rules = {"own": {"kind": "ideal_criterion", "per_value": per_value}}
    spec = protocol("procedure", {"kind": "yes_no", **TASK}) | {"thresholds": rules}
    assert f"targets at the {stated} value" in methods_of(spec).text


def test_every_rule_measure_and_analysis_is_described_in_clean_prose():
    track = {"kind": "staircase", "start": 60, "steps": 2}
    spec = protocol("track", track) | {"subjects": 2, "listeners": {"a": {}, "b": {}}}
    spec["thresholds"] = {
        kind: {"kind": kind} for kind in Component.families["threshold rule"].kinds
    }
    spec["analyses"] = {
        "one": {"kind": "anova", "within": "listener"},
        "two": {"kind": "post_hoc", "within": "listener"},
        "three": {"kind": "logistic_regression", "predictors": "listener"},
        "four": {"kind": "threshold_shift", "reference": "a"},
        "five": {"kind": "confusions", "reference": "a"},
    }
    spec["measures"] = {"quiet": {"kind": "audiogram", "frequencies_hz": [1000]}}
    text = methods_of(spec).text
    assert all(
        f"“{name}” was" in text for name in {*spec["thresholds"], *spec["analyses"], "quiet"}
    )


def test_training_through_the_ears_of_listeners_with_and_without_a_loss():
    spec = protocol("observer", {"kind": "logistic"})
    spec["listeners"] = {"normal": {}, "impaired": {"audiogram": "N3"}}
    assert "used the ear of the listener who was tested" in methods_of(spec).text
    spec["observers"]["observer"]["training"] |= {"listener": "normal"}
    assert "The ear in training had normal hearing" in methods_of(spec).text


def test_many_listeners_are_described_by_their_range():
    listeners = {f"p{n}": {"audiogram": {500: n, 2000: 40}} for n in range(10, 30)}
    text = methods_of(spec_with("listener", {}) | {"listeners": listeners}).text
    assert "between 10 and 29 dB HL at 500 Hz and 40 dB HL at 2000 Hz" in text


def test_a_plugin_gets_a_generic_text_and_none_that_it_inherits():
    class Loudest(Energy):
        """Takes the largest bin."""

        kind: Literal["loudest"] = "loudest"

    ear = load(protocol("observer", {"kind": "energy"})).cells[0].design.pathway.periphery.at(None)
    context = MethodsContext(20_000, periphery=ear)
    text = context.describe(Loudest(lapse_rate=0.1))
    assert text.startswith("of the kind “loudest”, described as “Takes the largest bin”")
    assert "exponent = 2" in text
    assert "guessed at random on 10 % of trials" in text
    assert "energy" not in text
    assert not context.references


def test_a_plugin_can_describe_itself_and_cite():
    work = Citation("Smith, A.; de Wit, B.", 1999, "On buzzing", "Journal of Buzz 3, 10-12")

    class Buzz(Source):
        kind: Literal["buzz"] = "buzz"
        body_ms = property(lambda self: 10)

        def waveform(self, stage):
            raise NotImplementedError

        def methods_text(self, context):
            return f"a buzz {context.cite(work)}."

    context = MethodsContext(20_000)
    text = context.describe(Buzz(level_db_spl=50))
    assert text.startswith("a buzz (Smith and de Wit, 1999). Its level was 50 dB SPL")
    assert context.references == {
        "Smith, A., and de Wit, B. (1999). On buzzing. Journal of Buzz 3, 10\N{EN DASH}12."
    }


def test_a_healthy_listener_has_no_unused_setting():
    assert MethodsContext(20_000).describe(Listener()) == "normal hearing"


@pytest.mark.parametrize("name", catalogue())
def test_bundled_human_data_are_cited_by_their_authors_and_year(name):
    entry = catalogue()[name]
    names, year = entry["cited_as"].rsplit(", ", 1)
    assert entry["citation"].startswith(re.split(" and | et al", names)[0])
    assert re.search(rf"\({year}\)\. \S.+\. \S.+\.$", entry["citation"])
