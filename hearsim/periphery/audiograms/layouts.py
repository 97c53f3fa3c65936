"""Where a table keeps thresholds by frequency: a row for each (long) or a column (wide)."""

import math
import re
from typing import NamedTuple

from hearsim.base.errors import InputError
from hearsim.base.tables.cells import ID_COLUMNS, Table, folded, is_missing, is_number
from hearsim.periphery.audiograms.audiogram import LOWEST_HZ, checked_frequency
from hearsim.periphery.audiograms.conduction import air_rows, is_flag
from hearsim.periphery.audiograms.headings import BESIDE, LEVEL, NOT_AIR, UNITS, Heading


class AudiogramEntry(NamedTuple):
    """One cell that may hold a threshold."""

    row: int
    column: str
    ear: str | None
    frequency_hz: float
    text: str
    masked: bool


def entries(table: Table) -> tuple[list[AudiogramEntry], list[str]]:
    """The cells of thresholds, and the headings of the columns that say nothing about them."""
    headings = {column: Heading.of(column) for column in table.columns}
    table, masked_rows, test_columns = air_rows(table)
    # Beside the thresholds, "R500 masked" may only say whether they were.
    for column, heading in list(headings.items()):
        if heading.is_masked and is_flag(table.texts(column)) and _has_twin(heading, headings):
            del headings[column]
    wide = _wide(table, headings)
    by_row: list[float] = []
    if wide:
        levels, used = list(wide), []
    else:
        frequency_column, levels = _long(table, headings)
        in_khz = "khz" in headings[frequency_column].words
        by_row = table.parsed(frequency_column, lambda text: _frequency(table, text, in_khz))
        used = [frequency_column]
    if len({headings[column].ear is None for column in levels}) > 1:
        bare = next(column for column in levels if headings[column].ear is None)
        raise InputError(f"{table.source}: the column '{bare}' names no ear, while others do")
    # Where the headings name the ears, a column "side" is about something else, such as tinnitus.
    ear_column = None if headings[levels[0]].ear else _ear_column(table)
    ears = table.parsed(ear_column, _ear) if ear_column else [None] * len(table.cells)
    found = []
    for column in levels:
        heading = headings[column]
        cells = zip(table.cells.index, table.texts(column), ears, strict=True)
        for place, (row, text, ear) in enumerate(cells):
            frequency_hz = wide[column] if wide else by_row[place]
            if not math.isnan(frequency_hz):
                masked = heading.is_masked or row in masked_rows
                found.append(
                    AudiogramEntry(row, column, heading.ear or ear, frequency_hz, text, masked)
                )
            elif not is_missing(text):
                raise table.fault(row, used[0], "the frequency is missing")
    taken = {*levels, *used, *test_columns, ear_column}
    return found, [c for c in headings if c not in taken and not headings[c].words & NOT_AIR]


def _has_twin(masked: Heading, headings: dict[str, Heading]) -> bool:
    alike = (h for h in headings.values() if (h.ear, h.number) == (masked.ear, masked.number))
    return any(not h.is_masked and (h.is_one_frequency or h.lists_levels) for h in alike)


def _ear_column(table: Table) -> str | None:
    first = table.columns[0]
    labels = [Heading.of(text) for text in set(table.texts(first))]
    only_ears = all(not label.number and label.words <= BESIDE for label in labels)
    has_ears = only_ears and {label.ear for label in labels} == {"left", "right"}
    return table.find("ear", "side", "test ear", "ear side", "earside") or (
        first if has_ears else None
    )


def _ear(text: str) -> str | None:
    if not text:
        raise ValueError("the ear is missing")
    if folded(text).removesuffix(" ear") in ("both", "binaural"):
        return "both"
    if (label := Heading.of(text)).ear is None or label.number or not label.words <= BESIDE:
        raise ValueError(f"expected left, right or both, not '{text}'")
    return label.ear


def _frequency(table: Table, text: str, in_khz: bool) -> float:
    parts = re.fullmatch(r"(.*?)\s*(k?)(?:hz)?", text, re.IGNORECASE | re.DOTALL)
    assert parts is not None
    if re.fullmatch(r"\d\d?[.,]\d{3}", parts[1]):  # thousands of Hz, or decimals of kHz: the same
        return checked_frequency(float(re.sub(r"[.,]", "", parts[1])))
    number = table.number(parts[1])
    if math.isnan(number):
        return number
    return checked_frequency(round(number * 1000, 6) if in_khz or parts[2] else number)


def _wide(table: Table, headings: dict[str, Heading]) -> dict[str, float]:
    """The frequency of each column that has one."""
    numbers = {
        column: (heading.number or "").replace(",", ".")
        for column, heading in headings.items()
        if heading.is_one_frequency
    }
    if numbers:
        _refuse_unmarked_ears(table, headings)
    # 0.5, 1, 2 can only be kHz, and then 1.000 cannot be a thousand.
    values = list(map(float, numbers.values()))
    all_khz = bool(values) and min(values) < 1 and max(values) < LOWEST_HZ
    frequencies = {}
    for column, number in numbers.items():
        if all_khz or headings[column].words & {"k", "khz"}:
            frequency_hz = round(float(number) * 1000, 6)
        else:
            frequency_hz = float(re.sub(r"^(\d\d?)\.(\d{3})$", r"\1\2", number))
        try:
            frequencies[column] = checked_frequency(frequency_hz)
        except ValueError as error:
            if not any(heading.lists_frequencies for heading in headings.values()):
                raise InputError(f"{table.source}, column '{column}': {error}") from None
    return frequencies


def _refuse_unmarked_ears(table: Table, headings: dict[str, Heading]) -> None:
    for column, heading in headings.items():
        # pandas and R rename the second of two columns 500 so, and it would pass for 500.1 Hz.
        first = headings.get(column.removesuffix(".1")) if column.endswith(".1") else None
        if heading.may_mark_an_ear or (first and first.is_one_frequency):
            raise InputError(
                f"{table.source}: cannot tell which ear or test the column '{column}' holds; "
                "head thresholds as L500 and R500, and give other columns a longer name"
            )


def _holds_numbers(table: Table, column: str) -> bool:
    return folded(column) not in ID_COLUMNS and any(map(is_number, table.texts(column)))


def _long(table: Table, headings: dict[str, Heading]) -> tuple[str, list[str]]:
    frequencies = [column for column, heading in headings.items() if heading.lists_frequencies]
    if len(frequencies) != 1:
        if other := [c for c, h in headings.items() if h.is_audiometric and h.words & NOT_AIR]:
            raise InputError(
                f"{table.source} has no unaided air conduction: '{other[0]}' is bone conduction, "
                "aided hearing or another test"
            )
        raise InputError(
            f"{table.source} needs one column frequency_hz, or a column for each frequency, such "
            f"as 500 or R500; it has {', '.join(headings)}"
        )
    others = [column for column in headings if column != frequencies[0]]
    levels = [column for column in others if headings[column].lists_levels]
    if not levels:  # A heading with words that we do not know counts only if it has no rival.
        rivals = [
            c for c in others if _holds_numbers(table, c) and not headings[c].is_something_else
        ]
        if all(headings[column].words & (LEVEL | UNITS - {"in", "k"}) for column in rivals):
            levels = rivals
    if not levels or len({(headings[c].ear, headings[c].is_masked) for c in levels}) < len(levels):
        raise InputError(
            f"{table.source} needs one column of thresholds for unaided air conduction, such as "
            f"'threshold', or one for each ear, such as 'left'; it has "
            + (", ".join(levels or others) or "none")
        )
    return frequencies[0], levels
