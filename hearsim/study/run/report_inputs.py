"""What a run stores so that its report needs no protocol file, input file, plugin or cache."""

import json
from contextlib import suppress
from typing import Any

import pandas as pd

from hearsim.engine.cache.cache import Cache
from hearsim.engine.nodes.node import Context
from hearsim.engine.previews import choices
from hearsim.protocol.protocol import Protocol
from hearsim.report.figures.sketches import Example, packed, sketch_interval
from hearsim.report.labels import cell_text
from hearsim.store.database import Database
from hearsim.store.writes import set_table
from hearsim.study.experiment import Experiment
from hearsim.study.run.report_data import EXAMPLES, SETTINGS

_STIMULI = 2
_LISTENERS = 3
_EXAMPLES_S = 2.0
"""If the ears might take longer than this, one stimulus is shown."""


def store_report_inputs(experiment: Experiment, database: Database, cache: Cache) -> None:
    examples = packed(_examples(experiment, cache))
    settings = pd.DataFrame(
        {"settings": [json.dumps(_settings(experiment.protocol), default=_name)]}
    )
    with database.writing() as connection:
        set_table(connection, experiment.run, EXAMPLES, examples)
        set_table(connection, experiment.run, SETTINGS, settings)


def _examples(experiment: Experiment, cache: Cache) -> list[Example]:
    context, found, spent_s = Context(cache), list[Example](), 0.0
    for choice in choices(experiment.protocol, experiment.graph, _STIMULI, _LISTENERS):
        with suppress(Exception):  # its cells failed too, and the report says why
            spent_s += choice.cpu_s
            if not found or spent_s < _EXAMPLES_S:
                intervals = [sketch_interval(*each) for each in choice.play(context)]
                found.append(Example(cell_text(choice.labels), intervals))
    return found


def _settings(protocol: Protocol) -> dict[str, Any]:
    """What `main.cells.components` lacks. Defaults are kept, since a later release may differ."""
    measures: dict[str, dict[str, Any]] = {}
    for probe in protocol.probes:
        if probe.measure:
            measures.setdefault(probe.view, {})[probe.measure.content_key] = probe.measure.settings(
                True
            )
    return {
        "thresholds": {name: each.settings(True) for name, each in protocol.rules.items()},
        "analyses": {name: each.settings(True) for name, each in protocol.analyses.items()},
        "measures": {name: list(own.values()) for name, own in measures.items()},
    }


def _name(value: object) -> str:
    """What stands for a parameter that is no plain data, as a human dataset is not."""
    return str(getattr(value, "name", value))
