"""Wide sheets, which have a column for each condition, as tables with a row for each value."""

import re
from typing import NamedTuple

from hearsim.analysis.human.columns import NUMBERED, column_name, is_threshold
from hearsim.base.component import split_unit
from hearsim.base.errors import ParameterError
from hearsim.base.tables.cells import ID_COLUMNS, Table, folded, is_number

_VALUE = re.compile(
    r"(?P<number>((?<![^\s(_=:])[-+\u2212])?\d+([.,]\d+)*)[ _]?"
    r"((?P<unit>k?hz|k|ms(ec)?|[uµ\u03bc]s|s|db([ _]?(spl|sl|hl))?|%)(?![a-z]))?",
    re.IGNORECASE,
)
_EAR = re.compile(r"(?<![a-z])(left|right|l|r)([ _]ear)?(?![a-z])", re.IGNORECASE)
_REPEAT = re.compile(rf"(?<![a-z])(run|rep|repeat|block|session){NUMBERED}[ _]?\d+", re.IGNORECASE)
_SUMMARY = re.compile(r"mean|average|avg|median|sd|std")
"""Columns that sum up a row's values, and say nothing about any one of them."""
_RESULT = re.compile(r"[<>≤≥= \u2212+-]*[\d.,]*\d|NR")
_SCORE = re.compile(r"\b(correct|accuracy)\b", re.IGNORECASE)
_PERSON = re.compile(r"(s|p|l|subj|subject|listener|participant)[ _]?\d\d?", re.IGNORECASE)
_AUDIOMETRIC_HZ = {
    *("125", "250", "500", "750", "1000", "1500", "2000", "3000", "4000", "6000", "8000"),
    *("9000", "10000", "11200", "12000", "12500", "14000", "16000", "18000", "20000"),
}
_QUANTITIES = {"hz": "frequency", "db": "level"} | dict.fromkeys(("s", "ms", "us"), "duration")


class _Column(NamedTuple):
    """A heading such as `Threshold left 4 kHz (dB)`, taken apart."""

    value: str
    unit: str
    ear: str
    measure: str


def _parts(heading: str) -> _Column | None:
    rest, repeats = _REPEAT.subn(" ", heading)
    values = [found for found in _VALUE.finditer(rest) if is_number(found["number"])]
    value = unit = ""
    if len(values) == 1:
        value, unit = values[0]["number"], column_name(f"x {values[0]['unit'] or ''}")[2:]
        rest = f"{rest[: values[0].start()]} {rest[values[0].end() :]}"
    elif values or not repeats:
        return None
    if unit in ("k", "khz"):
        value, unit = f"{float(value.replace(',', '.')) * 1000:.10g}", "hz"
    ear = _EAR.search(rest)
    rest = re.sub(r"(?i)\bat\b|\(\s*\)", "", _EAR.sub(" ", rest))
    side = "" if ear is None else "left" if ear[0][0] in "lL" else "right"
    return _Column(value, unit, side, " ".join(rest.replace("_", " ").split()))


def _columns(table: Table, free: list[str], across: str | None) -> dict[str, _Column]:
    """The columns of results."""
    numeric = [c for c in free if any(map(_RESULT.fullmatch, table.texts(c)))]
    if across != "listener":
        parsed = {heading: _parts(heading) for heading in free}
        found = {c: parts for c, parts in parsed.items() if parts and _is_result(parts)}
        if len(found) > 1 or across is None:
            return found
    # The headings are labels. Beside them, `frequency_hz` is a condition of the rows.
    units = {c: split_unit(column_name(c))[1] for c in numeric if folded(c) != "group"}
    labels = [heading for heading, unit in units.items() if not unit]
    return {c: _Column(c, "", "", units[c]) for c in (labels if len(labels) > 1 else units)}


def _is_result(column: _Column) -> bool:
    """Whether a column holds results. The numbers in `item 1` and `F0` are not values of a
    condition."""
    is_known = not column.measure or is_threshold(column.measure) or _SCORE.search(column.measure)
    return bool(column.unit or is_known or column.value in _AUDIOMETRIC_HZ)


def lengthened(table: Table, free: list[str], across: str | None) -> Table | None:
    """Return the table with a row for each value, or None if the sheet is not wide.

    A sheet is wide if several of the `free` columns are headed by values, or if `across` is given.
    """
    import pandas as pd

    summaries = [c for c in table.columns if _SUMMARY.fullmatch(folded(c))]
    free = [heading for heading in free if heading not in summaries]
    if (
        across is None
        and not table.find(*ID_COLUMNS)
        and sum(map(bool, map(_PERSON.fullmatch, free))) > 1
    ):
        across = "listener"
    if len(columns := _columns(table, free, across)) < 2 and across is None:
        return None
    if len({folded(each.measure) for each in columns.values()}) != 1:
        raise ParameterError(
            "ignore",
            f"{table.source} needs columns of one measure, and has {', '.join(columns) or 'none'}; "
            "ignore those that hold no thresholds",
        )
    name = _condition(table, list(columns.values()), across)
    measure = next(iter(columns.values())).measure
    if not measure and _SCORE.search(folded(table.title)) and not is_threshold(table.title):
        cause = "seems to hold scores, by its title; head the columns as '% correct 0 dB'"
        raise ParameterError("across", f"{table.source} {cause}")
    if not is_threshold(measure) and not _SCORE.search(folded(measure)):
        measure = f"threshold {measure}".strip()
    shared, parts = table.cells.drop(columns=[*columns, *summaries]), []
    for heading, each in columns.items():
        added = {"ear": each.ear, name: each.value, measure: table.texts(heading)}
        added = {key: cells for key, cells in added.items() if cells}
        if twice := set(added) & set(shared.columns):
            cause = f"has '{min(twice)}' in its headings and as a column; rename the column"
            raise ParameterError("across", f"{table.source} {cause}")
        parts.append(shared.assign(**added))
    return table.with_cells(pd.concat(parts).fillna("").sort_index(kind="stable"))


def _condition(table: Table, columns: list[_Column], across: str | None) -> str:
    """The name of what the headings are values of."""
    units = {each.unit for each in columns}
    bare = {each.value for each in columns if not each.unit}
    if bare <= _AUDIOMETRIC_HZ and ("hz" in units or (bare and across is None)):
        units = units - {""} | {"hz"}
    unit = min(units)
    if len(units) > 1 or (across and unit and not split_unit(across)[1].startswith(unit)):
        stated = ", ".join(sorted(each or "none" for each in units))
        cause = (
            f"the headings need one unit, that of {across or 'the condition'}, and have {stated}"
        )
        raise ParameterError("across", f"{table.source}: {cause}")
    return across or f"{_QUANTITIES.get(unit.split('_')[0], 'condition')}_{unit}".rstrip("_")
