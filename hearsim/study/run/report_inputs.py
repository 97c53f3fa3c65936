"""Stores example sounds and settings, so that a report can be written from the database alone."""

import json
from contextlib import suppress
from typing import Any

import pandas as pd

from hearsim.engine.cache.cache import Cache
from hearsim.engine.nodes.node import Context
from hearsim.protocol.protocol import Protocol
from hearsim.report.figures.sketches import Example, packed, sketch_interval
from hearsim.report.labels import cell_text
from hearsim.store.database import Database
from hearsim.store.writes import set_table
from hearsim.study.examples import choices
from hearsim.study.experiment import Experiment
from hearsim.study.run.report_data import EXAMPLES, SETTINGS

_STIMULI = 2
_LISTENERS = 3
_EXAMPLES_S = 2.0
"""Examples after the first are left out once their estimated CPU time reaches this limit."""


def store_report_inputs(experiment: Experiment, run: str, database: Database, cache: Cache) -> None:
    examples = packed(_examples(experiment, cache))
    settings = pd.DataFrame(
        {"settings": [json.dumps(_settings(experiment.protocol), default=_name)]}
    )
    with database.writing() as connection:
        set_table(connection, run, EXAMPLES, examples)
        set_table(connection, run, SETTINGS, settings)


def _examples(experiment: Experiment, cache: Cache) -> list[Example]:
    context, found, spent_s = Context(cache), list[Example](), 0.0
    for choice in choices(experiment.protocol, experiment.graph, _STIMULI, _LISTENERS):
        # If an example fails, so did its cells, and the report gives the reason there.
        with suppress(Exception):
            spent_s += choice.cpu_s
            if not found or spent_s < _EXAMPLES_S:
                intervals = [sketch_interval(*each) for each in choice.play(context)]
                found.append(Example(cell_text(choice.labels), intervals))
    return found


def _settings(protocol: Protocol) -> dict[str, Any]:
    """Return the settings of the rules, analyses and measures, which `main.cells` does not hold.

    Defaults are included, because a later release may have other defaults.
    """
    measures: dict[str, dict[str, Any]] = {}
    for cell in protocol.measure_cells:
        if measure := cell.measure:
            measures.setdefault(cell.view, {})[measure.content_key] = measure.settings(True)
    return {
        "thresholds": {name: each.settings(True) for name, each in protocol.rules.items()},
        "analyses": {name: each.settings(True) for name, each in protocol.analyses.items()},
        "measures": {name: list(variants.values()) for name, variants in measures.items()},
    }


def _name(value: object) -> str:
    """Return the text that is stored for a value that JSON cannot hold, such as a human dataset."""
    return str(getattr(value, "name", value))
