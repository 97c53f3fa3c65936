"""The trial files of PsychoPy and Pavlovia: which rows are trials, and where staircases start."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from hearsim.analysis.human.columns import column_name, is_bookkeeping, is_personal
from hearsim.base.component import split_unit
from hearsim.base.errors import ParameterError, suggest
from hearsim.base.tables.cells import Table

if TYPE_CHECKING:
    from pandas import DataFrame

_COUNTER = re.compile(r"(.*)\.this(N|TrialN|RepN)", re.IGNORECASE)
_PSYCHOPY_COLUMNS = re.compile(
    r"this\w+|ran|order|exp(Name|Start)|psychopyVersion|frameRate|OS|label|intensity|response"
    r"|direction|step(Size|Sizes|Type)|(start|min|max)Val(Sd)?|n(Up|Down|Trials|Reversals)"
    r"|pThreshold|beta|delta|gamma|grain|range|method|stopInterval|applyInitialRule",
    re.IGNORECASE,
)
"""What PsychoPy and its staircase handlers write."""
_OUTCOME = re.compile(r"corr|answer|resp|key|acc|score|rating|confiden|feedback|revers|^target$")
"""Columns that say what the listener did or should have done."""


def _loops(table: Table) -> dict[str, frozenset[int]]:
    """The rows of each loop."""
    loops: dict[str, frozenset[int]] = {}
    for counter in filter(None, map(_COUNTER.fullmatch, table.columns)):
        loops[counter[1]] = loops.get(counter[1], frozenset()) | _filled(table, counter[0])
    return loops


def _filled(table: Table, heading: str) -> frozenset[int]:
    return frozenset(table.cells.index[np.array(table.texts(heading)) != ""])


def _rows_of(table: Table, loop: str | None) -> frozenset[int]:
    if loop is None:
        return frozenset(table.cells.index)
    if loop not in (loops := _loops(table)):
        raise ParameterError("loop", f"{table.source} has no '{loop}'; {suggest(loop, loops)}")
    return loops[loop]


def with_roles(table: Table, loop: str | None) -> tuple[Table, dict[str, str]]:
    """The table, with a column of tracks if a staircase handler ran, and its headings by role."""
    roles, rows, loops = {}, _rows_of(table, loop), _loops(table)
    for role, ending in (("correct", ".corr"), ("value", ".intensity")):
        found = [
            c for c in table.columns if c.lower().endswith(ending) and _filled(table, c) & rows
        ]
        # Since 2024, PsychoPy writes key_resp.corr a second time as trials.key_resp.corr.
        found = [c for c in found if c.partition(".")[2] not in found]
        if len(found) == 1:
            roles[role] = found[0]
    if "value" in roles:
        staircase = roles["value"].rpartition(".")[0]
        if answer := table.find(f"{staircase}.response"):
            roles["correct"] = answer
        roles["track"] = f"{staircase}.thisTrack"
        tracks = list(_tracks(table, staircase, loops))
        table = table.with_cells(table.cells.assign(**{roles["track"]: tracks}))
    return table, roles


def _tracks(table: Table, staircase: str, loops: Collection[str]) -> Iterator[str]:
    """A staircase starts anew when its counter falls, or when a loop around it moves on."""
    label = table.find(f"{staircase}.label", f"{staircase}.thisIndex")
    counter = table.find(*(f"{staircase}.this{each}" for each in ("N", "TrialN", "RepN")))
    outer = [
        table.find(f"{name}.thisN", f"{name}.thisTrialN") for name in loops if name != staircase
    ]
    keys = [table.texts(heading) for heading in (label, *outer) if heading]
    counts = table.numbers(counter) if counter else np.zeros(len(table.cells))
    state: dict[tuple[str, ...], tuple[int, float]] = {}
    for count, *parts in zip(counts, *keys, strict=True):
        starts, last = state.get(key := tuple(parts), (0, 0))
        if not np.isnan(count):
            state[key] = (starts := starts + int(count < last)), count
        yield str((*key, starts))


def trial_rows(table: Table, answers: list[str], loop: str | None) -> Table:
    """Select all rows of the loop that has the answers, including trials without a key press."""
    loops = _loops(table)
    answered = frozenset[int]().union(*(_filled(table, heading) for heading in answers))
    answered = _rows_of(table, loop) & answered if answers else _rows_of(table, loop)
    used = {name: rows for name, rows in loops.items() if rows & answered}
    if loop is None and len({rows & answered for rows in used.values()}) > 1:
        raise ParameterError(
            "loop", f"is required: {table.source} has answers in the loops {', '.join(used)}"
        )
    innermost = [rows for rows in used.values() if not any(r < rows for r in used.values())]
    trials = _rows_of(table, loop)
    if innermost:
        trials &= frozenset[int]().union(*innermost) | (answered if loop else frozenset())
    # Escape ends an experiment within a trial, whose row then has neither an answer nor a score.
    if len(answers) > 1 and (last := table.cells.index[-1]) not in answered:
        trials -= {last}
    return table.only(row in trials for row in table.cells.index)


def experimenter_columns(
    table: Table, roles: Mapping[str, str], named: Collection[str]
) -> list[str]:
    """The experimenter's columns that are conditions or traits; `named` ones are left aside."""
    loops, cells, found = _loops(table), table.cells, list[str]()
    answers = [roles[role] for role in ("response", "correct") if role in roles]
    answers += [c for c in table.columns if c.endswith(".keys") and c not in answers]
    design = [heading for role, heading in roles.items() if role in ("value", "target")]

    def follows(heading: str, *others: str, rows: DataFrame = cells) -> bool:
        """Whether the other columns together determine it."""
        count = len(rows[list({*others})].drop_duplicates()) if others else 1
        return len(rows[list({heading, *others})].drop_duplicates()) == count

    def is_condition(heading: str, name: str) -> bool:
        sounds_like_one = bool(split_unit(name)[1] or re.search("cond|freq", name))
        if follows(heading):  # It may differ between files, as an entry in the first dialog does.
            return sounds_like_one or is_personal(heading)
        people = [roles["listener"]] if "listener" in roles else []
        if "track" in roles:
            is_new = not follows(heading, *found) or is_personal(heading)
            return is_new and follows(heading, roles["track"], *people)
        right = cells[cells[roles["correct"]].isin(["1", "1.0"])] if "correct" in roles else cells
        # The right key is the one that was pressed in the trials that were answered rightly.
        is_outcome = _OUTCOME.search(name) or any(follows(heading, a, rows=right) for a in answers)
        is_roved = cells[heading].nunique() > max(10, len(cells) / 2)
        is_rare = (cells[heading] != "").mean() < 0.1
        is_copy = any(follows(heading, c) and follows(c, heading) for c in (*design, *found))
        is_implied = follows(heading, *design, *found) and not sounds_like_one
        return not (is_outcome or is_roved or is_rare or is_copy or is_implied)

    for heading in table.columns:
        owner, _, name = heading.rpartition(".")
        is_free = heading not in (*named, *roles.values()) and (not owner or owner in loops)
        is_free = is_free and not is_bookkeeping(heading, table.texts(heading))
        if (
            is_free
            and not _PSYCHOPY_COLUMNS.fullmatch(name)
            and is_condition(heading, column_name(name))
        ):
            found.append(heading)
    return found
