"""Loading a protocol: reading it, crossing its cells, and running the checks in order."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from hearsim.analysis import Analysis, ThresholdRule
from hearsim.base.component import Component
from hearsim.base.errors import Mistakes
from hearsim.base.plugins import PluginFiles, Plugins
from hearsim.protocol.cells.builder import Builder
from hearsim.protocol.cells.cell import Cell
from hearsim.protocol.cells.conditions import Scalar
from hearsim.protocol.cells.crossing import cross
from hearsim.protocol.cells.listeners import ListenerTable
from hearsim.protocol.cells.measures import MeasureCell, cross_measures
from hearsim.protocol.cells.scope import Scope
from hearsim.protocol.checks.analyses import check_analyses, check_view_names
from hearsim.protocol.checks.designs import check_designs, check_size
from hearsim.protocol.checks.levels import check_levels_count
from hearsim.protocol.checks.results import check_detection_columns, check_rules, note_names
from hearsim.protocol.checks.subjects import check_classes, check_subjects
from hearsim.protocol.fit.section import Fit, read_fit
from hearsim.protocol.reading.document import Document
from hearsim.protocol.reading.errors import collecting
from hearsim.protocol.reading.extends import read_protocol
from hearsim.protocol.reading.outline import Outline, sql_name
from hearsim.protocol.reading.overrides import Overrides, apply_overrides, apply_preset
from hearsim.protocol.training.build import CheckedSets, TrainingBuilder

Spec = str | PathLike[str] | Mapping[str, Any]
Family = TypeVar("Family", bound=Component)


class SharedInputs:
    """What variants of one protocol share: the files as they were read, and training sounds,
    which take seconds to check."""

    def __init__(self) -> None:
        self.sets: CheckedSets = {}
        self._contexts: dict[tuple[float, Path], dict[str, Any]] = {}

    def context(self, rate_hz: float, folder: Path) -> dict[str, Any]:
        fresh = {"rate_hz": rate_hz, "folder": folder, "files": {}}
        return self._contexts.setdefault((rate_hz, folder), fresh)


@dataclass(frozen=True, eq=False)
class Protocol:
    """A protocol that has been read and checked, with its cells."""

    document: Document
    """With the preset and overrides applied."""
    outline: Outline
    preset: str | None
    variable: str | None
    columns: list[str]
    """The names of the conditions' columns."""
    notes: list[str]
    """The names of the columns that hold what was drawn or played in each interval."""
    cells: list[Cell]
    rules: Mapping[str, ThresholdRule]
    measure_cells: list[MeasureCell]
    analyses: Mapping[str, Analysis]
    plugins: Plugins
    fit: Fit | None
    shared_inputs: SharedInputs

    @property
    def rows(self) -> list[Mapping[str, Scalar]]:
        """What identifies each cell and each measurement."""
        return [cell.row for cell in self.cells] + [cell.row for cell in self.measure_cells]

    @property
    def listeners(self) -> list[str]:
        return list(dict.fromkeys(str(row["listener"]) for row in self.rows))

    @property
    def schema(self) -> str:
        """The name of the experiment's views in the database."""
        names = filter(None, (self.outline.name, self.preset))
        return "__".join(map(sql_name, names))


def load(
    spec: Spec, preset: str | None = None, overrides: Overrides = (), plugin: PluginFiles = ()
) -> Protocol:
    """Raises an InputError that lists each mistake with its file, line and key."""
    plugins, document = Plugins.load(plugin), read_protocol(spec)
    with document.located():
        if preset is not None:
            apply_preset(document, preset)
        apply_overrides(document, overrides)
        return build(document, preset, plugins, SharedInputs())


def build(
    document: Document, preset: str | None, plugins: Plugins, shared_inputs: SharedInputs
) -> Protocol:
    """Raises mistakes that have their keys, and not yet their lines."""
    outline = Outline.model_validate(document.data)
    context = shared_inputs.context(outline.rate_hz, document.folder)
    scope = Scope(outline, ListenerTable(outline, context))
    builder = Builder(outline, scope, context)
    cells = cross(builder, TrainingBuilder(builder, shared_inputs.sets))
    check_size(cells)
    mistakes = Mistakes()
    check_designs(cells, mistakes)
    check_classes(cells, mistakes)
    rules = _components(ThresholdRule, outline, "thresholds", mistakes)
    check_rules(rules, cells, mistakes)
    check_detection_columns(cells, scope, mistakes)
    analyses = _components(Analysis, outline, "analyses", mistakes)
    check_view_names(outline, mistakes)
    fit = read_fit(outline, mistakes)
    mistakes.raise_any()
    check_levels_count(outline, scope, cells)
    notes, found = note_names(cells, scope), cross_measures(builder)
    builder.exclusion.check_applied(len(cells) if outline.procedure else len(found))
    check_subjects(outline, cells, found, mistakes)
    check_analyses(analyses, cells, scope.columns, notes, list(rules), mistakes)
    mistakes.raise_any()
    names = scope.variable, scope.columns, notes
    return Protocol(
        document,
        outline,
        preset,
        *names,
        cells,
        rules,
        found,
        analyses,
        plugins,
        fit,
        shared_inputs,
    )


def _components(
    family: type[Family], outline: Outline, section: str, mistakes: Mistakes
) -> dict[str, Family]:
    built = {}
    for name, data in getattr(outline, section).items():
        with collecting(mistakes, section, name):
            built[name] = family.model_validate(data)
    return built
