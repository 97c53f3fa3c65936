"""The import paths that the manual of release 0.1 shows. Users' programs depend on them."""

from importlib import import_module

import pytest

RELEASED = {
    "hearsim": "run fit battery sql Sound Listener InputError Results",
    "hearsim.stimuli": "Stimulus Source Aid as_aid Noise AmplitudeModulation",
    "hearsim.periphery": "Periphery Bruce2018 Gammatone Aim Mrcg Zilany2014",
    "hearsim.observers": "ScoringObserver ListeningObserver TrainedObserver",
    "hearsim.procedures": "Procedure Track AdaptiveTrack",
    "hearsim.analysis": "anova compare_with_human nsim stmi Nsim Stmi Psychometric Trials "
    "ThresholdRule Analysis",
    "hearsim.analysis.measure": "Ear SoundMeasure",
    "hearsim.analysis.stmi_index": "base_sound",
    "hearsim.observers.cnn_networks": "Network",
    "hearsim.study.human": "import_human list_human load_human remove_human",
    "hearsim.study.reporting": "report",
    "hearsim.base.files": "FilePath",
    # The manual names no path for these, but a plugin that follows it has to return them.
    "hearsim.periphery.periphery": "Cost",
    "hearsim.periphery.neurogram": "Neurogram",
    "hearsim.procedures.procedure": "Layout",
    "hearsim.procedures.track": "Series Tracker",
    "hearsim.analysis.rule": "Threshold",
    "hearsim.base.seeds": "Seed",
}


@pytest.mark.parametrize("module", RELEASED)
def test_released_names_are_where_they_were(module):
    assert not [
        name for name in RELEASED[module].split() if not hasattr(import_module(module), name)
    ]
