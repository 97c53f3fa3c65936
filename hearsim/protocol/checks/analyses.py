"""The views that a protocol will have, and whether its analyses can work on them."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from hearsim.analysis.analysis import Analysis, FactorialAnalysis
from hearsim.analysis.fit.targets import CELL
from hearsim.base.errors import Mistakes, ParameterError
from hearsim.base.result_columns import (
    ACCURACY_COLUMNS,
    CELL_COLUMNS,
    THRESHOLD_COLUMNS,
    TRIAL_COLUMNS,
)
from hearsim.procedures.track import AdaptiveTrack
from hearsim.protocol.cells.cell import Cell
from hearsim.protocol.reading.errors import collecting
from hearsim.protocol.reading.outline import Outline, sql_name

if TYPE_CHECKING:
    from pandas import DataFrame

_BUILT_IN = (
    "learning_curves",
    "weight_changes",
    "trials",
    "accuracy",
    "thresholds",
    "tracks",
    "detection",
    "hearing_loss",
    "problems",
)


def check_view_names(outline: Outline, mistakes: Mistakes) -> None:
    """Each measure and analysis becomes a view, so their SQL names must differ."""
    taken = set(_BUILT_IN)
    for section in ("measures", "analyses"):
        for name in getattr(outline, section):
            if not sql_name(name) or sql_name(name) in taken:
                mistakes.add((section, name), "becomes a view, and needs a name that no other has")
            taken.add(sql_name(name))


def check_further_views(outline: Outline, analyses: Mapping[str, Analysis]) -> None:
    """The extra views of an analysis, such as NAME_points, must not take another's name."""
    taken = {sql_name(name) for name in (*outline.measures, *analyses)}
    for name, analysis in analyses.items():
        for view in (sql_name(name) + end for end in analysis.view_suffixes if end):
            if view in taken:
                raise ParameterError(("analyses", name), f"also makes the view {view}; rename one")


def identifying(cells: Sequence[Cell], columns: Sequence[str]) -> dict[str, list[str]]:
    """For each view that analyses can read, the columns that say which cell a row is from."""
    if not cells:
        return {}
    procedure, cell = cells[0].design.procedure, [*CELL_COLUMNS, *columns]
    value = [procedure.variable] if procedure.variable else []
    return {
        "trials": cell + value,
        "accuracy": cell + value + ["class"] * bool(procedure.classes),
        "thresholds": [*cell, "rule"],
    }


def check_analyses(
    analyses: Mapping[str, Analysis],
    cells: Sequence[Cell],
    columns: Sequence[str],
    notes: Sequence[str],
    rules: Sequence[str],
    mistakes: Mistakes,
) -> None:
    """Check each analysis against the columns and rows that its source view will have."""
    procedure = cells[0].design.procedure if cells else None
    played = ["item", *["frame"] * procedure.by_frame] if procedure and procedure.has_corpus else []
    measured = {
        "trials": [*TRIAL_COLUMNS, *played, *notes],
        "accuracy": [*ACCURACY_COLUMNS],
        "thresholds": [name for name in THRESHOLD_COLUMNS if name != "details"] if rules else [],
    }
    keys = identifying(cells, columns)
    views = {view: names + measured[view] for view, names in keys.items() if measured[view]}
    adaptive = any(isinstance(cell.design.procedure.track, AdaptiveTrack) for cell in cells)
    known = ("thresholds",) if adaptive else ("thresholds", "accuracy")
    for name, analysis in analyses.items():
        with collecting(mistakes, "analyses", name):
            analysis.check(views)
            if isinstance(analysis, FactorialAnalysis) and analysis.source in known:
                rehearse(analysis, cells, rules, keys[analysis.source])


def foreseen(
    source: str,
    cells: Sequence[Cell],
    rules: Sequence[str],
    keys: Sequence[str],
    values: Sequence[float] = (),
) -> "DataFrame":
    """The columns `keys` of the rows that a view will have. `CELL` is the index into `cells`.

    `values` are further values of the variable that an adaptive track may play.
    """
    import pandas as pd

    rows = []
    for place, cell in enumerate(cells):
        procedure, row = cell.design.procedure, {**cell.row, CELL: place}
        if source == "thresholds":
            rows += [{**row, "rule": rule} for rule in rules]
            continue
        played = [*procedure.track.known_values()]
        played += values if isinstance(procedure.track, AdaptiveTrack) else ()
        rows += [
            {**row, str(procedure.variable): value, "class": name}
            for value in played or [math.nan]
            for name in procedure.classes or [""]
        ]
    return pd.DataFrame(rows, columns=list(keys))


def rehearse(
    analysis: Analysis,
    cells: Sequence[Cell],
    rules: Sequence[str],
    keys: Sequence[str],
    values: Sequence[float] = (),
) -> None:
    """Run the analysis on made-up results, to find too few subjects or missing cells early."""
    table = foreseen(analysis.source, cells, rules, keys, values)
    made_up = np.random.default_rng(0).uniform(2, 3, len(table))
    if analysis.source == "thresholds":
        table = table.assign(threshold=made_up, lower=made_up - 1, upper=made_up + 1, status="ok")
    else:
        table = table.assign(trials=1, p_correct=made_up / 3)
    analysis.views(table, keys)
