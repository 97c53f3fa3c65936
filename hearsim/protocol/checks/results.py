"""Checks of the columns and the thresholds that a protocol's results will have."""

from collections.abc import Mapping

from hearsim.analysis import ThresholdRule
from hearsim.analysis.thresholds.signal_detection import DETECTION_COLUMNS
from hearsim.base.errors import Mistakes, ParameterError
from hearsim.base.result_columns import RESERVED_COLUMNS
from hearsim.procedures.tasks.detection import Detection
from hearsim.protocol.cells.cell import Cell
from hearsim.protocol.cells.scope import Scope
from hearsim.protocol.cells.sensation import sensation_parts
from hearsim.protocol.reading.errors import collecting


def note_names(cells: list[Cell], scope: Scope) -> list[str]:
    """The columns for what is drawn or played in each interval. Their names must not be taken."""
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


def check_detection_columns(cells: list[Cell], scope: Scope, mistakes: Mistakes) -> None:
    """The view detection shows the conditions and the variable beside columns of its own."""
    has_catch = any(isinstance(cell.design.procedure, Detection) for cell in cells)
    for name in (*scope.columns, scope.variable or ""):
        if has_catch and name.lower() in DETECTION_COLUMNS:
            path = ("procedure", "variable") if name == scope.variable else ("conditions", name)
            mistakes.add(path, f"'{name}' clashes with a column of the view detection; rename it")


def check_rules(rules: Mapping[str, ThresholdRule], cells: list[Cell], mistakes: Mistakes) -> None:
    """Each threshold rule must suit each procedure."""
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
