"""Loading a protocol, and finding all that is wrong with it before any computing starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from cachetools import LRUCache, cached

from hearsim.analysis import Analysis, ThresholdRule
from hearsim.analysis.thresholds.signal_detection import DETECTION_COLUMNS
from hearsim.base.component import Component
from hearsim.base.errors import InputError, Mistakes, ParameterError, inside
from hearsim.base.result_columns import RESERVED_COLUMNS
from hearsim.observers.observer import ListeningObserver
from hearsim.procedures.models.setup import Setup
from hearsim.procedures.tasks.detection import Detection
from hearsim.protocol.cells.builder import Builder
from hearsim.protocol.cells.cell import Cell, Design, described
from hearsim.protocol.cells.conditions import Scalar
from hearsim.protocol.cells.crossing import cross
from hearsim.protocol.cells.listeners import ListenerTable
from hearsim.protocol.cells.measures import MeasureCell, probes
from hearsim.protocol.cells.scope import Scope
from hearsim.protocol.cells.sensation import sensation_parts
from hearsim.protocol.checks.analyses import check_analyses, check_view_names
from hearsim.protocol.checks.coverage import check_trials
from hearsim.protocol.checks.levels import check_levels_count
from hearsim.protocol.checks.subjects import check_classes, check_subjects
from hearsim.protocol.fit.section import Fit, read_fit
from hearsim.protocol.reading.document import Document
from hearsim.protocol.reading.errors import collecting, mistakes_in
from hearsim.protocol.reading.extends import read_protocol
from hearsim.protocol.reading.outline import Outline, sql_name
from hearsim.protocol.reading.overrides import Overrides, apply_overrides, apply_preset
from hearsim.protocol.reading.plugins import PluginFiles, Plugins
from hearsim.protocol.training.build import CheckedSets, TrainingBuilder, check_trainable
from hearsim.stimuli.corpora.corpus import Item
from hearsim.stimuli.sources.item import playing, plays_item
from hearsim.stimuli.stimulus import Stimulus

Spec = str | PathLike[str] | Mapping[str, Any]
Family = TypeVar("Family", bound=Component)

MAX_SERIES = 1_000_000
MAX_TRIALS = 1_000_000_000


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
    probes: list[MeasureCell]
    analyses: Mapping[str, Analysis]
    plugins: Plugins
    fit: Fit | None
    shared_inputs: SharedInputs

    @property
    def rows(self) -> list[Mapping[str, Scalar]]:
        """What identifies each cell and each measurement."""
        return [cell.row for cell in self.cells] + [probe.row for probe in self.probes]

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
    _check_size(cells)
    mistakes = Mistakes()
    _check_cells(cells, mistakes)
    check_classes(cells, mistakes)
    rules = _components(ThresholdRule, outline, "thresholds", mistakes)
    _check_rules(rules, cells, mistakes)
    _check_detection_columns(cells, scope, mistakes)
    analyses = _components(Analysis, outline, "analyses", mistakes)
    check_view_names(outline, mistakes)
    fit = read_fit(outline, mistakes)
    mistakes.raise_any()
    check_levels_count(outline, scope, cells)
    notes, found = _note_names(cells, scope), probes(builder)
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


def _note_names(cells: list[Cell], scope: Scope) -> list[str]:
    """Within a stimulus each note needs a name of its own, and no other column may have it."""
    taken = {name.lower() for name in (*RESERVED_COLUMNS, *scope.columns, scope.variable or "")}
    templates = {
        s: c.design.first_value for c in cells for s in (c.design.target, c.design.reference)
    }
    names: list[str] = []
    for template, value in templates.items():
        own = set(taken)
        stimulus = template.at(value)
        drawn = [(path, name) for path, part, _ in stimulus.walk() for name in part.note_names()]
        for path, name in drawn + [(each.path, each.column) for each in sensation_parts(stimulus)]:
            if name.lower() in own:
                raise ParameterError(
                    ("stimulus", *path), f"stores the column '{name}', and that name is taken"
                )
            own.add(name.lower())
            names.append(name)
    return list(dict.fromkeys(names))


def _components(
    family: type[Family], outline: Outline, section: str, mistakes: Mistakes
) -> dict[str, Family]:
    built = {}
    for name, data in getattr(outline, section).items():
        with collecting(mistakes, section, name):
            built[name] = family.model_validate(data)
    return built


def _check_size(cells: list[Cell]) -> None:
    series_count = trials = 0
    for cell in cells:
        series = cell.design.procedure.track.series()
        series_count += len(series)
        trials += sum(each.trials for each in series)
        if series_count > MAX_SERIES or trials > MAX_TRIALS:
            raise ParameterError(
                ("procedure", "track"),
                f"over all cells the limits are {MAX_SERIES:,} values or tracks, and "
                f"{MAX_TRIALS:,} trials",
            )


def _check_cells(cells: list[Cell], mistakes: Mistakes) -> None:
    """Try each design at each value that is known in advance; report each faulty key once."""
    faulty, tried = set(), set()
    for design, cell in {cell.design: cell for cell in cells}.items():
        values: Sequence[float | None] = design.procedure.track.known_values() or [None]
        if (varying := _varying_parts(design)) in tried:
            values = values[:1]  # Only the listener is new, and the value does not change it.
        tried.add(varying)
        for value in values:
            try:
                _check_design(design, value)
            except InputError as error:
                for mistake in mistakes_in(error):
                    if mistake.path not in faulty:
                        faulty.add(mistake.path)
                        mistakes.add(mistake.path, mistake.reason + _occasion(cell, value))


def _varying_parts(design: Design) -> tuple[Any, ...]:
    """The parts of a design whose checks can come out differently at another value."""
    pathway = design.pathway
    try:
        listener = pathway.reads_variable or design.reads_threshold_file
    except Mistakes:
        listener = True
    stimuli = design.target, design.reference, design.procedure.content_key
    return *stimuli, design.observer, pathway.periphery, pathway.central, listener and pathway


def _check_design(design: Design, value: float | None) -> None:
    setup = design.at(value)
    observer = setup.observer
    if design.training:
        with inside(*design.target.path):
            check_trainable(setup.target)
    if design.procedure.has_corpus:
        _check_recordings(design, setup)
    if design.pathway.periphery:
        with inside(*design.pathway.periphery.path):
            check_trials(design, setup)
    with inside("procedure"):
        practice_value = design.procedure.practice_value(observer, value)
    design.at(practice_value)


def _check_recordings(design: Design, setup: Setup) -> None:
    """The stimulus has been tried with the longest recording, which leaves the shortest."""
    with inside(*design.target.path):
        if not plays_item(setup.target):
            raise ParameterError((), "needs the corpus's recording in it, as {kind: item}")
    mistakes = Mistakes()
    with collecting(mistakes, *design.target.path):
        shortest_ms = _checked_duration_ms(
            setup.target, design.procedure.extremes[0], design.rate_hz
        )
    mistakes.raise_any()
    pathway, observer = design.pathway.at(setup.value), setup.observer
    if pathway and isinstance(observer, ListeningObserver):
        design.pathway.check_observer(pathway, observer, design.observer.path, shortest_ms)


@cached(
    LRUCache[Any, float](4096),
    key=lambda target, item, rate_hz: (target.content_key, item.samples_key, item.rate_hz, rate_hz),
)
def _checked_duration_ms(target: Stimulus, item: Item, rate_hz: float) -> float:
    played = playing(target, item)
    played.check(rate_hz)
    return played.total_ms


def _occasion(cell: Cell, value: float | None) -> str:
    values = {
        **cell.columns,
        **({} if value is None else {str(cell.design.procedure.variable): value}),
    }
    return f" (first found with {described(values)})" if values else ""


def _check_detection_columns(cells: list[Cell], scope: Scope, mistakes: Mistakes) -> None:
    has_catch = any(isinstance(cell.design.procedure, Detection) for cell in cells)
    for name in (*scope.columns, scope.variable or ""):
        if has_catch and name.lower() in DETECTION_COLUMNS:
            path = ("procedure", "variable") if name == scope.variable else ("conditions", name)
            mistakes.add(path, f"'{name}' clashes with a column of the view detection; rename it")


def _check_rules(rules: Mapping[str, ThresholdRule], cells: list[Cell], mistakes: Mistakes) -> None:
    procedures = {cell.design.procedure.content_key: cell.design.procedure for cell in cells}
    for name, rule in rules.items():
        with collecting(mistakes, "thresholds", name):
            for procedure in procedures.values():
                if procedure.variable is None:
                    raise ParameterError((), "a threshold needs a procedure with a `variable`")
                if procedure.by_frame:
                    raise ParameterError(
                        (), "needs `decide: recording`, since frames are not independent trials"
                    )
                rule.check(procedure)
