"""A battery's tasks, and the models that are put to them."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from hearsim.analysis.compare.compare import Compare
from hearsim.analysis.compare.scoreboard import errors_db
from hearsim.analysis.human.dataset import Dataset
from hearsim.base.component import Component, split_unit
from hearsim.base.errors import InputError, suggest
from hearsim.base.hashing import digest
from hearsim.observers import Observer
from hearsim.periphery import Periphery
from hearsim.protocol.protocol import Protocol
from hearsim.protocol.reading.document import Document
from hearsim.protocol.reading.outline import sql_name
from hearsim.protocol.reading.plugins import PluginFiles
from hearsim.report.labels import cell_text
from hearsim.study.bundled import battery_tasks
from hearsim.study.experiment import Experiment, checked
from hearsim.study.results import Results

Part = str | PathLike[str] | Mapping[str, Any] | Component
"""A kind, YAML as text or in a file, a mapping, or the component itself."""
_Family = TypeVar("_Family", bound=Component)

_SUFFIXES = (".yaml", ".yml")
_IN_PLACE_OF = {"cfs_hz": ("channels", "low_hz", "high_hz"), "fibres_per_channel": ("fibres",)}


@dataclass(frozen=True)
class BatteryTask:
    """A protocol with one observer, whose thresholds it compares with people's."""

    name: str
    path: Path
    protocol: Protocol
    analysis: str
    compare: Compare
    ear: Any
    """The settings that a model's periphery takes, where it leaves them open."""

    @classmethod
    def read(
        cls,
        given: str | PathLike[str],
        preset: str | None,
        plugin: PluginFiles,
        db: str | PathLike[str] | None,
    ) -> "BatteryTask":
        known, text = battery_tasks(), fspath(given)
        if text not in known and not text.endswith(_SUFFIXES):
            raise InputError(
                f"'{text}' is neither a task of the battery nor a YAML file; {suggest(text, known)}"
            )
        path = known.get(text) or Path(text).expanduser()
        protocol = Experiment(checked(path, preset, (), plugin), db).protocol
        compared = {
            name: analysis
            for name, analysis in protocol.analyses.items()
            if isinstance(analysis, Compare) and analysis.source == "thresholds"
        }
        if len(compared) != 1 or len(protocol.outline.observers) != 1:
            raise InputError(f"{path}: a task needs one observer, and one `compare` of thresholds")
        if any("periphery" in listener for listener in protocol.outline.listeners.values()):
            raise InputError(f"{path}: a task's listeners cannot have a periphery of their own")
        ((analysis, compare),) = compared.items()
        in_db = split_unit(str(protocol.variable))[1].startswith("db")
        if compare.scale != "ratio" and not in_db:
            raise InputError(
                f"{path}: {protocol.variable} is not in dB, so {analysis} needs `scale: ratio`"
            )
        name = protocol.outline.name.removeprefix("battery-")
        return cls(name, path, protocol, analysis, compare, protocol.outline.periphery)

    @property
    def human(self) -> Dataset:
        assert isinstance(self.compare.human, Dataset)
        return self.compare.human

    @property
    def observer(self) -> str:
        """The name under which the protocol lists it."""
        return next(iter(self.protocol.outline.observers))

    @property
    def key(self) -> str:
        """Scores stand on one board only if they are of the same task and the same people."""
        written = {k: v for k, v in self.protocol.document.data.items() if k != "presets"}
        # Recordings and audiograms come from files, so they are not in what is written.
        parts = [cell.design.at(cell.design.first_value) for cell in self.protocol.cells]
        heard = [
            (each.target, each.reference, each.pathway and each.pathway.listener) for each in parts
        ]
        return digest(written, heard, self.human.rows_key)[:12]

    def points(self, results: Results | None) -> pd.DataFrame:
        """The model's thresholds where people have one, with their errors; none without results."""
        rows = pd.DataFrame({"model": [], "status": [], "human": []}).astype({"status": str})
        if results:
            rows = results.view(f"{sql_name(self.analysis)}_points").query("human_status == 'ok'")
        shared = {*self.human.conditions, *self.compare.columns, self.compare.match}
        named = [name for name in ("listener", *self.protocol.columns) if name in shared]
        conditions = [cell_text({name: row[name] for name in named}) for _, row in rows.iterrows()]
        return pd.DataFrame(
            {
                "condition": pd.Series(conditions, rows.index, str),
                "variable": self.protocol.variable,
                "scale": self.compare.scale,
                "threshold": rows["model"].astype(float),
                "status": rows["status"],
                "human": rows["human"],
                "error_db": errors_db(rows, self.compare.scale),
            }
        )


@dataclass(frozen=True)
class Given:
    """A periphery or an observer, as the user wrote it."""

    document: Document

    @classmethod
    def read(cls, part: Part, option: str) -> "Given":
        if isinstance(part, Component):
            document = Document.read(part.settings())
        elif isinstance(part, str) and not part.endswith(_SUFFIXES):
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

    def built(self, family: type[_Family], usual: Any, rate_hz: float) -> _Family:
        """With those of the task's `usual` settings that the kind has and the user left open."""
        own = self.document.data
        known = getattr(family.kinds.get(str(own.get("kind"))), "model_fields", {})
        # A front end for classifiers has `channels` too, but they are part of its design.
        if not isinstance(usual, dict) or (family is Periphery and "cfs_hz" not in known):
            usual = {}
        ruled_out = {
            *(key for one, others in _IN_PLACE_OF.items() if one in own for key in others),
            *(one for one, others in _IN_PLACE_OF.items() if own.keys() & set(others)),
        }
        kept = {k: v for k, v in usual.items() if k in known and k not in {"kind", *ruled_out}}
        context = {"rate_hz": rate_hz, "folder": self.document.folder, "files": {}}
        with self.document.located():
            return family.model_validate(kept | own, context=context)


@dataclass(frozen=True)
class Model:
    periphery: Given
    observer: Given

    @property
    def label(self) -> str:
        return f"{self.periphery.label} + {self.observer.label}"

    @property
    def own_noise(self) -> bool:
        """Whether the user gave the internal noise, which is then not fitted."""
        return "internal_noise" in self.observer.document.data

    def parts(self, task: BatteryTask) -> tuple[Periphery, Observer]:
        outline = task.protocol.outline
        usual = outline.observers[task.observer]
        periphery = self.periphery.built(Periphery, task.ear, outline.rate_hz)
        observer = self.observer.built(Observer, usual, outline.rate_hz)
        fixed = (observer.in_fixed_unit() or observer).settings()
        return periphery, self.observer.built(Observer, fixed, outline.rate_hz)

    def overrides(self, task: BatteryTask, noise: float) -> dict[str, Any]:
        """What makes the task's protocol this model's."""
        periphery, observer = self.parts(task)
        settings = observer.settings() | {"internal_noise": noise}
        return {"periphery": periphery.settings(), "observers": {task.observer: settings}}
