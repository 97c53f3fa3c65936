"""Cells, which are the rows of an experiment's design."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from hearsim.base.errors import KeyPath, Mistakes
from hearsim.base.files import InputFile
from hearsim.base.seeds import Seed
from hearsim.observers.observer import ListeningObserver, Observer
from hearsim.procedures.models.setup import Setup
from hearsim.procedures.procedure import Procedure
from hearsim.protocol.cells.conditions import Scalar
from hearsim.protocol.cells.sensation import sensation_parts, with_filed_thresholds
from hearsim.protocol.cells.templates import MOST_KEPT, ComponentTemplate, PathwayTemplate
from hearsim.protocol.reading.errors import collecting
from hearsim.protocol.training.plan import TrainingPlan
from hearsim.stimuli.stimulus import Stimulus


@dataclass(frozen=True, eq=False)
class Design:
    """What a cell does, apart from its labels and its subject. The cell's subjects share it."""

    target: ComponentTemplate[Stimulus]
    reference: ComponentTemplate[Stimulus]
    pathway: PathwayTemplate
    observer: ComponentTemplate[Observer]
    procedure: Procedure
    rate_hz: float
    stimulus_reads: str
    """A key of the conditions' values that the stimulus reads. Seeds depend on nothing else."""
    training: TrainingPlan | None
    """How the observer is trained, if it is."""
    _setups: dict[float | None, Setup] = field(default_factory=dict, init=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_setups": {}}

    def at(self, value: float | None) -> Setup:
        """The components at one value of the variable, checked together. Raises Mistakes."""
        if value not in self._setups:
            if len(self._setups) >= MOST_KEPT:
                self._setups.clear()
            self._setups[value] = self._build(value)
        return self._setups[value]

    def _build(self, value: float | None) -> Setup:
        mistakes, built = Mistakes(), list[Any]()
        for template in (self.target, self.reference, self.pathway, self.observer):
            with collecting(mistakes):
                built.append(template.at(value))
        mistakes.raise_any()
        target, reference, pathway, observer = built
        with collecting(mistakes, *self.observer.path):
            self.procedure.check_observer(observer)
        if isinstance(observer, ListeningObserver):
            if pathway is None:
                mistakes.add(("periphery",), f"is required by the observer {observer.kind}")
                raise mistakes
            with collecting(mistakes, *self.target.path):
                name = self.pathway.listener_name
                target, reference = with_filed_thresholds(
                    target, reference, pathway.periphery, name
                )
        setup = Setup.of(target, reference, pathway, observer, value, self.rate_hz)
        if setup.pathway:
            with collecting(mistakes):
                self.pathway.check_observer(
                    pathway, observer, self.observer.path, setup.target.total_ms
                )
        mistakes.raise_any()
        return setup

    @property
    def _templates(self) -> dict[str, ComponentTemplate[Any]]:
        stimuli = {"target": self.target, "reference": self.reference}
        return stimuli | self.pathway.parts | {"observer": self.observer}

    @property
    def variable_paths(self) -> dict[str, list[KeyPath]]:
        """For each component, the parameters that read the variable."""
        return {name: sorted(t.variable_paths, key=str) for name, t in self._templates.items()}

    @cached_property
    def reads_threshold_file(self) -> bool:
        """Whether a sensation level refers to a file, in which the listener is found by name."""
        stimuli = (each.at(self.first_value) for each in (self.target, self.reference))
        parts = (part for each in stimuli for part in sensation_parts(each))
        return any(isinstance(part.source.sl_re, InputFile) for part in parts)

    def key_at(self, value: float | None) -> str:
        """A key of the components at one value. It is quicker to find than the setup's own."""
        observer = self.observer.at(value)
        keys = [each.at(value).content_key for each in (self.target, self.reference)]
        if isinstance(observer, ListeningObserver) and (pathway := self.pathway.at(value)):
            keys.append(pathway.content_key)
        if self.reads_threshold_file:
            keys += [self.at(value).content_key, self.pathway.listener_name]
        number = None if value is None else value + 0.0
        return f"{keys} {observer.content_key} {number} {float(self.rate_hz)}"

    @cached_property
    def first_value(self) -> float | None:
        return self.procedure.track.series()[0].value

    def resolved(self) -> dict[str, Any]:
        """Every parameter of every component, to be stored with the results."""
        value = self.first_value
        stimuli = {
            "target": self.target.resolved(value),
            "reference": self.reference.resolved(value),
        }
        components = (
            stimuli | self.pathway.resolved(value) | {"observer": self.observer.resolved(value)}
        )
        training = {"training": self.training.resolved()} if self.training else {}
        return components | training | {"procedure": self.procedure.settings(defaults=True)}


@dataclass(frozen=True, eq=False)
class Cell:
    """One subject with one listener's ears and one observer, in one combination of conditions."""

    listener: str
    observer: str
    subject: int
    columns: Mapping[str, Scalar]
    """The conditions that the cell reads."""
    design: Design
    fibres: int
    """The number that picks the subject's nerve fibres."""
    seed: Seed
    """The root of the subject's noise in sounds, spikes and answers."""
    weights: Seed
    """The root of a trained observer's initial weights."""

    def at(self, value: float | None) -> Setup:
        """The design's setup at this value, with the subject's fibres and noise."""
        return self.design.at(value).for_subject(self.fibres, self.seed)

    @property
    def row(self) -> dict[str, Scalar]:
        """The columns that identify the cell in the results."""
        labels = {"listener": self.listener, "observer": self.observer}
        return {**labels, "subject": self.subject, **self.columns}

    def __str__(self) -> str:
        return described(self.row)


def described(columns: Mapping[str, Any]) -> str:
    """Columns with their values as text, for a message."""
    return ", ".join(
        f"{name} = {value:g}" if isinstance(value, float) else f"{name} = {value}"
        for name, value in columns.items()
    )
