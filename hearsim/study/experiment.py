"""A validated protocol with its graph of work, and the rows that describe it in the database."""

import json
import platform
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

from hearsim.base.code.libraries import installed_versions
from hearsim.base.errors import ParameterError
from hearsim.base.hashing import digest
from hearsim.base.plugins import PluginFiles
from hearsim.base.version import __version__
from hearsim.engine.graph import Graph
from hearsim.engine.nodes.training import TrainingNode
from hearsim.procedures.track import AdaptiveTrack
from hearsim.protocol.cells.conditions import Scalar
from hearsim.protocol.protocol import Protocol, Spec, load
from hearsim.protocol.reading.extends import stored_form
from hearsim.protocol.reading.overrides import Overrides
from hearsim.store.database import Database
from hearsim.store.views import is_reserved
from hearsim.store.writes import Rows
from hearsim.study.comparing import with_human_data
from hearsim.study.run.variation import check_replicates

_SQL_TYPES = {float: "DOUBLE", bool: "BOOLEAN", str: "VARCHAR"}


def checked(spec: Spec, preset: str | None, overrides: Overrides, plugin: PluginFiles) -> Protocol:
    """Load and validate a protocol, with the checks that depend on the store and the statistics."""
    protocol = load(spec, preset, overrides, plugin)
    if is_reserved(protocol.schema):
        reason = f"'{protocol.schema}' is reserved in the database; choose another name"
        raise protocol.document.error([ParameterError("name", reason)])
    with protocol.document.located():
        check_replicates(protocol)
    return protocol


@dataclass(frozen=True, eq=False)
class Experiment:
    """A protocol that is ready to plan or run, with any human data that it is compared with."""

    protocol: Protocol
    db: str | PathLike[str] | None = None
    """The database in which imported human data are looked up."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "protocol", with_human_data(self.protocol, Database.at(self.db)))

    @cached_property
    def graph(self) -> Graph:
        graph = Graph(self.protocol)
        nodes = filter(None, map(TrainingNode.of, self.protocol.cells))
        trainings = {node.content_key: node for node in nodes}
        with self.protocol.document.located():
            for training in trainings.values():
                _ = training.cpu_s  # Estimating the cost refuses a training that is too large.
        return graph

    @property
    def keys(self) -> list[str]:
        return [each.key for each in self.graph.series]

    @cached_property
    def content_key(self) -> str:
        """A hash of the protocol, its inputs and its components, from which a run's ID is made."""
        protocol = self.protocol
        written = json.dumps(self._written), protocol.preset
        measured = [(m.needs, m.cell.periphery, m.cell.listener) for m in self.graph.measurements]
        parts = self.keys, measured, protocol.rows, protocol.rules, protocol.analyses
        # Patients' names and kept columns come from a file, so the protocol's text does not cover
        # them.
        rows = repr([cell.row for cell in protocol.cells])
        return digest(written, rows, parts)

    @property
    def _written(self) -> dict[str, Any]:
        data = self.protocol.document.data
        return {key: stored_form(part) for key, part in data.items() if key != "presets"}

    def header(self) -> dict[str, Any]:
        """Return the run's row of `main.runs`, without its ID."""
        protocol = self.protocol
        designs = {cell.design for cell in protocol.cells}
        parts = [design.at(design.first_value) for design in designs]
        versions = {"hearsim": __version__, "python": platform.python_version()}
        return {
            "name": protocol.outline.name,
            "preset": protocol.preset,
            "schema_name": protocol.schema,
            "seed": protocol.outline.seed,
            "source": protocol.document.source,
            "protocol": json.dumps(self._written, indent=1, ensure_ascii=False),
            "versions": versions | installed_versions() | dict(protocol.plugins.versions),
            "variable": protocol.variable,
            "conditions": {name: self._sql_type(name) for name in protocol.columns},
            "notes": protocol.notes,
            "classes": list(protocol.cells[0].design.procedure.classes) if protocol.cells else [],
            "has_probabilities": any(each.observer.gives == "probabilities" for each in parts),
            "has_items": any(design.procedure.has_corpus for design in designs),
            "has_frames": any(design.procedure.by_frame for design in designs),
            "has_tracks": any(isinstance(d.procedure.track, AdaptiveTrack) for d in designs),
        }

    def _sql_type(self, column: str) -> str:
        values = (row.get(column) for row in self.protocol.rows)
        return _SQL_TYPES[type(next((value for value in values if value is not None), ""))]

    def cells(self) -> Rows:
        """Return the rows of `main.cells`."""
        cells = self.protocol.cells
        components = {design: json.dumps(design.resolved()) for design in {c.design for c in cells}}
        return {
            "cell": range(len(cells)),
            "listener": [cell.listener for cell in cells],
            "observer": [cell.observer for cell in cells],
            "subject": [cell.subject for cell in cells],
            "conditions": [{k: _text(v) for k, v in cell.columns.items()} for cell in cells],
            "fibres_seed": [cell.fibres for cell in cells],
            "components": [components[cell.design] for cell in cells],
        }

    def series(self) -> Rows:
        """Return a row for each series of trials, with the cell that it belongs to."""
        listed = self.graph.series
        return {
            "cell": self.graph.cell_numbers,
            "position": range(len(listed)),
            "series": self.keys,
            "track": [each.series.track for each in listed],
            "trials": [each.series.trials for each in listed],
        }


def _text(value: Scalar) -> str | None:
    return None if value is None else str(value)
