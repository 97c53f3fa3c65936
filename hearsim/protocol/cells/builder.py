"""Building a protocol's templates. Cells share one wherever they give it the same values."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from hearsim.base.errors import KeyPath, ParameterError
from hearsim.central import CentralStage
from hearsim.observers import Observer
from hearsim.periphery import Listener, Periphery
from hearsim.procedures import Procedure
from hearsim.protocol.cells.conditions import Scalar
from hearsim.protocol.cells.exclusion import Exclusion
from hearsim.protocol.cells.names import stimulus_reads, substitute
from hearsim.protocol.cells.scope import Scope
from hearsim.protocol.cells.templates import Built, ComponentTemplate, PathwayTemplate
from hearsim.protocol.reading.outline import Outline
from hearsim.stimuli import Stimulus
from hearsim.stimuli.corpora.corpus import Item

MAX_CELLS = 100_000


class Builder:
    """Makes the templates of one protocol for given values of its conditions, each only once."""

    def __init__(self, outline: Outline, scope: Scope, context: Mapping[str, Any]) -> None:
        self.outline, self.scope, self.listeners = outline, scope, scope.listeners.members
        self.exclusion, self._context = Exclusion(outline, scope), context
        self._templates: dict[tuple[Any, ...], ComponentTemplate[Any]] = {}
        self._pathways: dict[tuple[Any, ...], PathwayTemplate] = {}

    def combinations(
        self, listener: str, names: list[str]
    ) -> Iterator[tuple[dict[str, Any], dict[str, Scalar]]]:
        """Each combination of these conditions' values, with the result columns that show it."""
        if math.prod(len(self.scope.levels[name]) for name in names) > MAX_CELLS:
            raise ParameterError("conditions", f"there are over {MAX_CELLS:,} combinations")
        for levels in product(*(self.scope.levels[name] for name in names)):
            values = {name: level.value for name, level in zip(names, levels, strict=True)}
            columns = {key: shown for level in levels for key, shown in level.columns.items()}
            yield values, {**(self.listeners[listener].kept or {}), **columns}

    def template(
        self,
        model: type[Built],
        path: KeyPath,
        data: Any,
        values: Mapping[str, Any],
        item: Item | None = None,
    ) -> ComponentTemplate[Built]:
        data = substitute(data, values)
        if (key := (path, repr(data), item and (item.file, item.channel))) not in self._templates:
            self._templates[key] = ComponentTemplate(model, path, data, self.context(item))
        return self._templates[key]

    def context(self, item: Item | None) -> Mapping[str, Any]:
        """The context for validation. Until a trial picks a recording, `item` is played."""
        return {**self._context, "item": item} if item else self._context

    def procedure(self, values: Mapping[str, Any]) -> Procedure:
        return self.template(Procedure, ("procedure",), self.outline.procedure, values).at(None)

    def stimulus(
        self, values: Mapping[str, Any], procedure: Procedure | None
    ) -> ComponentTemplate[Stimulus]:
        item = longest_item(procedure)
        return self.template(Stimulus, ("stimulus",), self.outline.stimulus, values, item)

    def stimulus_reads(self, values: Mapping[str, Any]) -> str:
        return stimulus_reads(self.outline.stimulus, values, self.scope.variable)

    def observer(self, name: str, values: Mapping[str, Any]) -> ComponentTemplate[Observer]:
        data = {k: v for k, v in self.outline.observers[name].items() if k != "training"}
        return self.template(Observer, ("observers", name), data, values)

    def written(self, listener: str, section: str) -> tuple[KeyPath, Any]:
        """A listener's own `periphery` or `central`, or else the protocol's, with its place."""
        entry, settings, _ = self.listeners[listener]
        if section in settings:
            return ("listeners", entry, section), settings[section]
        return (section,), getattr(self.outline, section)

    def written_profile(self, listener: str) -> dict[str, Any]:
        """A listener's settings, without any `periphery` or `central`."""
        settings = self.listeners[listener].settings
        return {k: v for k, v in settings.items() if k not in ("periphery", "central")}

    def pathway(
        self,
        listener: str,
        values: Mapping[str, Any],
        profile: ComponentTemplate[Listener] | None = None,
        has_stages: bool = True,
    ) -> PathwayTemplate:
        """A listener's ear and stages, with that listener's hearing profile or another."""
        if profile is None:
            place = "listeners", self.listeners[listener].entry
            profile = self.template(Listener, place, self.written_profile(listener), values)
        path, data = self.written(listener, "periphery")
        ear = None if data is None else self.template(Periphery, path, data, values)
        key = ear, profile, self._stages(listener, values) if has_stages else (), listener
        if key not in self._pathways:
            self._pathways[key] = PathwayTemplate(*key)
        return self._pathways[key]

    def _stages(
        self, listener: str, values: Mapping[str, Any]
    ) -> tuple[ComponentTemplate[CentralStage], ...]:
        path, written = self.written(listener, "central")
        stages = substitute(written, values)
        if isinstance(stages, dict):
            return (self.template(CentralStage, path, stages, {}),)
        if not isinstance(stages, list | None):
            raise ParameterError(path, "expected a list of stages, as in [{kind: forward_masking}]")
        listed = enumerate(stages or ())
        return tuple(self.template(CentralStage, (*path, at), each, {}) for at, each in listed)


def longest_item(procedure: Procedure | None) -> Item | None:
    """The recording with which a stimulus is checked, if the procedure has a corpus."""
    return procedure.extremes[-1] if procedure and procedure.has_corpus else None
