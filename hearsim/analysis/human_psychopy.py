"""The trial files of PsychoPy and Pavlovia: which rows are trials, and where staircases start."""

import re
from collections.abc import Collection, Iterator

import numpy as np

from hearsim.base.component import split_unit
from hearsim.base.errors import ParameterError, suggest
from hearsim.base.table_cells import Table, folded

_COUNTER = re.compile(r"(.*)\.this(N|TrialN|RepN)", re.IGNORECASE)
_OWN_COLUMNS = re.compile(
    r"this\w+|ran|order|exp(Name|Start)|psychopyVersion|frameRate|OS|label|intensity|response"
    r"|direction|step(Size|Sizes|Type)|(start|min|max)Val(Sd)?|n(Up|Down|Trials|Reversals)"
    r"|pThreshold|beta|delta|gamma|grain|range|method|stopInterval|applyInitialRule",
    re.IGNORECASE,
)
"""What PsychoPy and its staircase handlers write."""
_RIGHT_KEY = re.compile(r"corr(ect)? ?(ans|key|resp|int)\w*")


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
    """Every row of the loop that has the answers, since no key press leaves a cell empty."""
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


def own_conditions(
    table: Table, taken: Collection[str], known: list[str], answer: str
) -> list[str]:
    """The experimenter's own columns that tell apart trials which the `known` columns do not."""
    import pandas as pd

    loops, cells, found = _loops(table), table.cells, list[str]()
    right = cells[cells[answer].isin(["1", "1.0", "True"])] if answer else cells
    keys = [c for c in table.columns if c.endswith(".keys") and cells[c].nunique() > 1]
    for heading in table.columns:
        owner, _, name = heading.rpartition(".")
        if heading in taken or (owner and owner not in loops) or _OWN_COLUMNS.fullmatch(name):
            continue
        values = cells[heading]
        if (
            values.nunique() == 1
        ):  # It may differ between files, as a frequency from the dialog does.
            unit = split_unit("_".join(folded(name).split()))[1]
            is_condition = bool(unit or re.search("cond|freq", folded(name)))
        else:
            by = [cells[c] for c in (*known, *found)] or [pd.Series(0, cells.index)]
            is_right_key = _RIGHT_KEY.fullmatch(folded(name)) or any(
                len(right[[heading, c]].drop_duplicates()) == right[c].nunique() == values.nunique()
                for c in keys
            )
            is_roved = values.nunique() > max(10, len(cells) / 2)
            is_condition = values.groupby(by).nunique().max() > 1 and not (is_right_key or is_roved)
        if is_condition:
            found.append(heading)
    return found
