"""The models that the battery scores, each a periphery with an observer."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from hearsim.base.component import Component
from hearsim.base.errors import InputError
from hearsim.observers import Observer
from hearsim.periphery import Periphery
from hearsim.protocol.reading.document import Document
from hearsim.study.battery.tasks import YAML_SUFFIXES, BatteryTask

Part = str | PathLike[str] | Mapping[str, Any] | Component
"""A kind, YAML as text or in a file, a mapping, or the component itself."""
_Family = TypeVar("_Family", bound=Component)

_IN_PLACE_OF = {"cfs_hz": ("channels", "low_hz", "high_hz"), "fibres_per_channel": ("fibres",)}


@dataclass(frozen=True)
class ComponentSpec:
    """A periphery or an observer as the user specified it, before a task's defaults are added."""

    document: Document

    @classmethod
    def read(cls, part: Part, option: str) -> "ComponentSpec":
        if isinstance(part, Component):
            document = Document.read(part.settings())
        elif isinstance(part, str) and not part.endswith(YAML_SUFFIXES):
            document = Document.parse(part, option, Path.cwd())
        else:
            document = Document.read(part)
        if isinstance(part, Component | Mapping):
            document.source = option
        if isinstance(document.data, str):
            document.data = {"kind": document.data}
        if not isinstance(document.data, dict):
            raise InputError(f"{document.source}: expected a kind, or a mapping with a `kind`")
        return cls(document)

    @property
    def label(self) -> str:
        data = self.document.data
        settings = ", ".join(f"{key}: {data[key]}" for key in sorted(data) if key != "kind")
        return f"{data['kind']} ({settings})" if settings else str(data["kind"])

    def built(self, family: type[_Family], defaults: Any, rate_hz: float) -> _Family:
        """Build the component. `defaults` fill in the parameters that it has and the user left
        out."""
        given = self.document.data
        known = getattr(family.kinds.get(str(given.get("kind"))), "model_fields", {})
        # A feature front end has `channels` too, but there the number is part of the model.
        if not isinstance(defaults, dict) or (family is Periphery and "cfs_hz" not in known):
            defaults = {}
        ruled_out = {
            *(key for one, others in _IN_PLACE_OF.items() if one in given for key in others),
            *(one for one, others in _IN_PLACE_OF.items() if given.keys() & set(others)),
        }
        kept = {k: v for k, v in defaults.items() if k in known and k not in {"kind", *ruled_out}}
        context = {"rate_hz": rate_hz, "folder": self.document.folder, "files": {}}
        with self.document.located():
            return family.model_validate(kept | given, context=context)


@dataclass(frozen=True)
class Model:
    """A periphery and an observer that are scored together."""

    periphery: ComponentSpec
    observer: ComponentSpec

    @property
    def label(self) -> str:
        return f"{self.periphery.label} + {self.observer.label}"

    @property
    def has_given_noise(self) -> bool:
        """Whether the user gave the internal noise, which is then not fitted."""
        return "internal_noise" in self.observer.document.data

    def parts(self, task: BatteryTask) -> tuple[Periphery, Observer]:
        """Build the periphery and the observer for a task."""
        outline = task.protocol.outline
        defaults = outline.observers[task.observer]
        periphery = self.periphery.built(Periphery, task.ear, outline.rate_hz)
        observer = self.observer.built(Observer, defaults, outline.rate_hz)
        fixed = (observer.in_fixed_unit() or observer).settings()
        return periphery, self.observer.built(Observer, fixed, outline.rate_hz)

    def overrides(self, task: BatteryTask, noise: float) -> dict[str, Any]:
        """Return the overrides that put this model into the task's protocol."""
        periphery, observer = self.parts(task)
        settings = observer.settings() | {"internal_noise": noise}
        return {"periphery": periphery.settings(), "observers": {task.observer: settings}}
