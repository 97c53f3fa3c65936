"""Loads the human data of a protocol's comparisons, and checks them before any simulation."""

from dataclasses import replace

from hearsim.analysis.compare.compare import Compare
from hearsim.analysis.human.dataset import Dataset
from hearsim.analysis.human.files import HumanFile
from hearsim.base.errors import InputError, Mistakes
from hearsim.protocol.checks.analyses import check_further_views, identifying, rehearse
from hearsim.protocol.protocol import Protocol
from hearsim.protocol.reading.errors import collecting
from hearsim.store.database import Database
from hearsim.study.human import load_human


def with_human_data(protocol: Protocol, database: Database) -> Protocol:
    """Return a copy of the protocol in which each comparison holds its human data."""
    analyses, mistakes = dict(protocol.analyses), Mistakes()
    with protocol.document.located():
        check_further_views(protocol.outline, analyses)
        for name, analysis in protocol.analyses.items():
            if isinstance(analysis, Compare):
                human = None
                with collecting(mistakes, "analyses", name, "human"):
                    human = read_human(analysis.human, protocol, database)
                with collecting(mistakes, "analyses", name):
                    analyses[name] = _bound(analysis, human, protocol) if human else analysis
        mistakes.raise_any()
    return replace(protocol, analyses=analyses)


def read_human(human: str | HumanFile | Dataset, protocol: Protocol, database: Database) -> Dataset:
    """Return the dataset that a comparison or a fit names."""
    if isinstance(human, HumanFile):
        return human.read(protocol.document.folder, likely_variable=protocol.variable)
    return load_human(human, database.path) if isinstance(human, str) else human


def check_chance(human: Dataset, protocol: Protocol) -> None:
    """Refuse to compare proportions correct between tasks with different chance levels."""
    chances = {cell.design.procedure.chance for cell in protocol.cells}
    if (chance := human.task.chance) is not None and chances != {chance}:
        raise InputError(
            f"the task of {human.name} is {human.task.task}, whose chance level differs from "
            "that of the model's task; compare thresholds instead"
        )


def _bound(analysis: Compare, human: Dataset, protocol: Protocol) -> Compare:
    bound = analysis.bound(human, protocol.variable, protocol.rules)
    values: list[float] = []
    if analysis.source == "accuracy":
        check_chance(human, protocol)
        values = human.rows[human.variable].unique().tolist() if human.variable else []
    keys = identifying(protocol.cells, protocol.columns)[analysis.source]
    rehearse(bound, protocol.cells, list(protocol.rules), keys, values)
    return bound
