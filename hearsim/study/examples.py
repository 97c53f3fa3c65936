"""Example intervals, for previews and reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from hearsim.analysis.measure.measure import MEASURED_BIN_MS
from hearsim.central.pathway import Pathway
from hearsim.engine.costs import interval_cost
from hearsim.engine.graph import Graph
from hearsim.engine.levels import playable
from hearsim.engine.nodes.measures import Score
from hearsim.engine.nodes.node import Context
from hearsim.periphery.neurogram import Neurogram
from hearsim.procedures.models.group import ModelGroup
from hearsim.procedures.models.setup import Setup
from hearsim.procedures.session import make_trial
from hearsim.protocol.cells.cell import Cell
from hearsim.protocol.protocol import Protocol
from hearsim.stimuli.sound import Sound

_Choice = TypeVar("_Choice")


class Played(NamedTuple):
    """An example interval, with the response that it gets."""

    name: str
    sound: Sound
    responses: dict[str, Neurogram]
    """By listener. A listener whose observer does not listen has none."""


@dataclass(frozen=True)
class TrialExample:
    """Target and reference of the first trial at the easiest value, or a corpus's first two
    recordings. A run has played the same, so its cache may hold the responses."""

    labels: Mapping[str, Any]
    value: float | None
    cells: Mapping[str, Cell]
    """By listener."""

    @property
    def cpu_s(self) -> float:
        return 2 * interval_cost([cell.at(self.value) for cell in self.cells.values()]).cpu_s

    def play(self, context: Context) -> list[Played]:
        names, cells = list(self.cells), list(self.cells.values())
        setups = [playable(cell.at(self.value), context) for cell in cells]
        models = ModelGroup(list(map(_ear_alone, setups)), context.responses)
        procedure, played = cells[0].design.procedure, []
        for number, (name, signal) in enumerate((("target", True), ("reference", False))):
            trial = make_trial(
                procedure, cells[0].seed, 0, self.value, number * procedure.has_corpus
            )
            if item := trial.layout.item:
                name, signal = f"class {procedure.classes[trial.layout.target]}", True
            seed = trial.seed.at([*trial.layout.signal, True, False].index(signal))
            heard = models.play(signal, seed, item)
            responses = {names[index]: heard[index].response for index in sorted(heard)}
            played.append(Played(name, setups[0].render(signal, seed, item)[0], responses))
        return played


def _ear_alone(setup: Setup) -> Setup:
    """The setup without its central stages, since an example shows the response of the ear."""
    return replace(setup, pathway=setup.pathway and replace(setup.pathway, central=()))


@dataclass(frozen=True)
class MeasureExample:
    """The sound of a measure, for a protocol that has no trials."""

    labels: Mapping[str, Any]
    scores: Mapping[str, Score]
    """By listener."""

    @property
    def cpu_s(self) -> float:
        return sum(score.cpu_s for score in self.scores.values())

    def play(self, context: Context) -> list[Played]:
        sounds, responses = [], {}
        for name, score in self.scores.items():
            sounds.append(score.sound(context)[0])
            periphery, listener, subject = score.ear
            # The sound of a measure already ends in the silence that the ear's tail needs.
            pathway = Pathway(periphery, listener, (), subject, MEASURED_BIN_MS, has_tail=False)
            responses[name] = pathway.respond(sounds[-1], score.seed.child("ear"))
        return [Played("stimulus", sounds[0], responses)]


def choices(
    protocol: Protocol, graph: Graph, stimuli: int, listeners: int
) -> list[TrialExample] | list[MeasureExample]:
    """Examples of at most so many stimuli, each heard by at most so many listeners."""
    if not protocol.cells:
        return _of_measures(graph, stimuli, listeners)
    by_stimulus: dict[str, dict[str, int]] = {}
    hears = {c.design: bool(c.design.at(c.design.first_value).pathway) for c in protocol.cells}
    for index, cell in enumerate(protocol.cells):
        by_listener = by_stimulus.setdefault(cell.design.stimulus_reads, {})
        if (
            hears[cell.design]
            > hears[protocol.cells[by_listener.setdefault(cell.listener, index)].design]
        ):
            by_listener[cell.listener] = index
    found = []
    for by_listener in _spread(list(by_stimulus.values()), stimuli):
        shown = dict(_spread(list(by_listener.items()), listeners))
        cell = protocol.cells[next(iter(shown.values()))]
        procedure, value = cell.design.procedure, cell.design.first_value
        if protocol.variable and procedure.direction:
            value = procedure.easiest()
        labels = {**cell.columns, **({protocol.variable: value} if protocol.variable else {})}
        cells = {name: protocol.cells[index] for name, index in shown.items()}
        found.append(TrialExample(labels, value, cells))
    return found


def _of_measures(graph: Graph, stimuli: int, listeners: int) -> list[MeasureExample]:
    by_stimulus: dict[str, tuple[dict[str, Any], dict[str, Score]]] = {}
    for measurement in graph.measurements:
        if measurement.needs and isinstance(score := measurement.needs[0], Score):
            row = measurement.cell.row
            labels = {name: row[name] for name in row if name not in ("listener", "subject")}
            _, scores = by_stimulus.setdefault(measurement.cell.stimulus_reads, (labels, {}))
            scores.setdefault(str(row["listener"]), score)
    return [
        MeasureExample(labels, dict(_spread(list(scores.items()), listeners)))
        for labels, scores in _spread(list(by_stimulus.values()), stimuli)
    ]


def _spread(items: Sequence[_Choice], most: int) -> list[_Choice]:
    """At most so many items, evenly spread from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    return [items[place] for place in places]
