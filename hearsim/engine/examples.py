"""Example intervals, for previews and reports."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from hearsim.analysis.measure import MEASURED_BIN_MS
from hearsim.engine.booth import interval_cost, render
from hearsim.engine.graph import Graph
from hearsim.engine.levels import playable
from hearsim.engine.measuring import Score
from hearsim.engine.node import Workbench
from hearsim.engine.participant import Participant
from hearsim.engine.trials import layout_of
from hearsim.observers.observer import ListeningObserver
from hearsim.periphery.neurogram import Neurogram
from hearsim.protocol.protocol import Protocol
from hearsim.stimuli.sound import Sound

Item = TypeVar("Item")


def example_interval(
    bench: Workbench, participant: Participant, value: float | None, signal: bool
) -> tuple[Sound, Neurogram | None]:
    """A sound at any value, and the ear's response to it if the cell's observer listens."""
    setup = playable(participant.at(value).setup, bench)
    seed = setup.trial_seed("example", 0).at(int(signal))
    if heard := bench.booth.play([setup], signal, seed).get(0):
        return heard.sound, heard.response
    return render(setup, signal, seed)[0], None


class Played(NamedTuple):
    name: str
    sound: Sound
    responses: dict[str, Neurogram]
    """By listener; only of those whose observer listens."""


@dataclass(frozen=True)
class TrialExample:
    """Target and reference of the first trial at the easiest value, or a corpus's first two
    recordings. A run has played the same, so its cache may hold the responses."""

    labels: Mapping[str, Any]
    value: float | None
    participants: Mapping[str, Participant]
    """By listener."""

    @property
    def cpu_s(self) -> float:
        return 2 * interval_cost([p.at(self.value).setup for p in self.participants.values()])[0]

    def play(self, bench: Workbench) -> list[Played]:
        names, participants = list(self.participants), list(self.participants.values())
        setups = [playable(each.at(self.value).setup, bench) for each in participants]
        procedure, played = participants[0].design.procedure, []
        for number, (name, signal) in enumerate((("target", True), ("reference", False))):
            trial = number if procedure.has_corpus else 0
            seed = setups[0].trial_seed(0, trial)
            layout = layout_of(procedure, seed, 0, trial)
            if layout.item:
                name, signal = f"class {procedure.classes[layout.target]}", True
            own = [setup.playing(layout.item) for setup in setups]
            seed = seed.at([*layout.signal, True, False].index(signal))
            heard = bench.booth.play(own, signal, seed)
            responses = {names[index]: heard[index].response for index in sorted(heard)}
            played.append(Played(name, render(own[0], signal, seed)[0], responses))
        return played


@dataclass(frozen=True)
class MeasureExample:
    """The sound of a measure, for a protocol that has no trials."""

    labels: Mapping[str, Any]
    scores: Mapping[str, Score]
    """By listener."""

    @property
    def cpu_s(self) -> float:
        return sum(score.cpu_s for score in self.scores.values())

    def play(self, bench: Workbench) -> list[Played]:
        sounds, responses = [], {}
        for name, score in self.scores.items():
            sounds.append(score.sound(bench)[0])
            periphery, listener, subject = score.ear
            noise = periphery.noise_seed(score.seed.child("ear"))
            (responses[name],) = periphery.respond(
                listener.aided(sounds[-1]), [listener.unaided], subject, noise, MEASURED_BIN_MS
            )
        return [Played("stimulus", sounds[0], responses)]


def choices(
    protocol: Protocol, graph: Graph, stimuli: int, listeners: int
) -> list[TrialExample] | list[MeasureExample]:
    """For a spread of the stimuli, each with a spread of the listeners."""
    if not protocol.cells:
        return _of_measures(graph, stimuli, listeners)
    by_stimulus: dict[str, dict[str, int]] = {}
    hears = {
        design: isinstance(design.observer.at(design.first_value), ListeningObserver)
        for design in {cell.design for cell in protocol.cells}
    }
    for index, cell in enumerate(protocol.cells):
        own = by_stimulus.setdefault(cell.design.stimulus_reads, {})
        if hears[cell.design] > hears[protocol.cells[own.setdefault(cell.listener, index)].design]:
            own[cell.listener] = index
    found = []
    for own in _spread(list(by_stimulus.values()), stimuli):
        shown = dict(_spread(list(own.items()), listeners))
        cell = protocol.cells[next(iter(shown.values()))]
        procedure, value = cell.design.procedure, cell.design.first_value
        if protocol.variable and procedure.direction:
            value = procedure.easiest()
        labels = {**cell.columns, **({protocol.variable: value} if protocol.variable else {})}
        participants = {name: graph.participants[index] for name, index in shown.items()}
        found.append(TrialExample(labels, value, participants))
    return found


def _of_measures(graph: Graph, stimuli: int, listeners: int) -> list[MeasureExample]:
    by_stimulus: dict[str, tuple[dict[str, Any], dict[str, Score]]] = {}
    for measurement in graph.measurements:
        if measurement.needs and isinstance(score := measurement.needs[0], Score):
            row = measurement.probe.row
            labels = {name: row[name] for name in row if name not in ("listener", "subject")}
            _, scores = by_stimulus.setdefault(measurement.probe.stimulus_reads, (labels, {}))
            scores.setdefault(str(row["listener"]), score)
    return [
        MeasureExample(labels, dict(_spread(list(scores.items()), listeners)))
        for labels, scores in _spread(list(by_stimulus.values()), stimuli)
    ]


def _spread(items: Sequence[Item], most: int) -> list[Item]:
    """Evenly from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    return [items[place] for place in places]
