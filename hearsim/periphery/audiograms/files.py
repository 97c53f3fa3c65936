"""Thresholds by frequency from people's files: audiograms, and thresholds in dB SPL."""

import math
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from hearsim.base.component import Parameters
from hearsim.base.errors import InputError, ParameterError, suggest
from hearsim.base.files import FilePath, InputFile
from hearsim.base.tables.cells import (
    ID_COLUMNS,
    Table,
    folded,
    is_missing,
    is_number,
    matching,
    read_id,
)
from hearsim.base.tables.reading import read_table
from hearsim.base.units import MAX_LEVEL_DB_SPL, FloatArray, Number
from hearsim.periphery.audiograms.audiogram import Audiogram, checked_hearing_level
from hearsim.periphery.audiograms.headings import NHANES, is_heading
from hearsim.periphery.audiograms.layouts import AudiogramEntry, entries
from hearsim.periphery.audiograms.xml import read_export

# Keys hold the values that were read, not this code.
KEYED_SEPARATELY = True

Label = Annotated[str, BeforeValidator(lambda v: str(v) if type(v) in (int, float) else v)]
"""A name that YAML may have read as a number."""

_UNIT = re.compile(r"(?<![a-z])(?:db ?)?(hl|spl|sl)(?![a-z])")
_NO_RESPONSE = re.compile(r"(>=?|≥).*|.*\d ?[+↓]|[\d ]*\(?(n\.?r\.?|no response)\)?[\d ]*|↓")
_LOWEST_DB_SPL = -40.0
_NHANES_NO_RESPONSE, _NHANES_NOT_OBTAINED = r"666(\.0+)?", r"888(\.0+)?"
_CODE = re.compile(r"(-1|-9+|99+|-?(777|888)\d?)(\.0+)?")


class AudiogramTable(Parameters):
    """A CSV, TSV or xlsx file of audiograms in dB HL, with a row or a column for each frequency."""

    file: FilePath
    """The file."""
    sheet: Label | None = None
    """Which sheet, if a spreadsheet has audiograms on several."""
    id: Label | None = None
    """The column that tells people apart. By default one called ID, listener, subject or the like,
    or else the first that holds no thresholds."""
    ear: Annotated[
        Literal["left", "right", "both"] | None,
        BeforeValidator(lambda ear: ear.lower() if isinstance(ear, str) else ear),
    ] = None
    """Which ear, if the file has more than one. `both` picks rows that say so."""
    no_response_db_hl: Annotated[Number, AfterValidator(checked_hearing_level)] | None = None
    """The threshold to assume where the file says NR, >110 or, as NHANES does, 666. Without it
    such a cell is an error, since the threshold is unknown."""

    def people(self) -> tuple[Table, dict[str | None, list[AudiogramEntry]]]:
        """The table, and each person's cells. Without a column of IDs, the one person is None."""
        table, people, _ = _read(self.file, self.sheet, self.id, "hl")
        return table, people

    def check_ear(self) -> None:
        table, _, ears = _read(self.file, self.sheet, self.id, "hl")
        if self.ear is None and len(ears) > 1:
            raise ParameterError("ear", f"is required: {table.source} has {' and '.join(ears)}")
        if self.ear is not None and self.ear not in ears:
            has = f"only {' and '.join(ears)}" if ears else "no ears marked, so leave `ear` out"
            raise ParameterError("ear", f"{table.source} has {has}")

    def of_ear(self, cells: list[AudiogramEntry]) -> list[AudiogramEntry]:
        return [entry for entry in cells if self.ear in (None, entry.ear)]

    def _level(self, table: Table, text: str) -> float:
        is_code = re.fullmatch(_NHANES_NO_RESPONSE, text)
        if not is_code and not _NO_RESPONSE.fullmatch(text.lower()):
            level = table.number(re.sub(r"(?i)(?<=\d) ?db( ?hl)?$", "", text))
            return level if math.isnan(level) else checked_hearing_level(round(level, 9))
        if self.no_response_db_hl is None:
            raise ValueError(
                f"'{text}' means no response, so the threshold is unknown; say what to assume "
                "with `no_response_db_hl`"
            )
        limit = None if is_code else re.search(r"\d+", text)
        if limit and float(limit[0]) > self.no_response_db_hl:
            raise ValueError(f"'{text}' is above `no_response_db_hl`, {self.no_response_db_hl:g}")
        return self.no_response_db_hl


class AudiogramFile(AudiogramTable):
    """One audiogram in a CSV, TSV or xlsx file, or in the XML of Equinox Suite."""

    row: Label | None = None
    """The person whose audiogram is used, if the file has several: a value in the column `id`."""

    def read(self) -> Audiogram:
        table, people = self.people()
        self.check_ear()
        if self.row is None and len(people) > 1:
            some = ", ".join(map(str, list(people)[:5])) + ", ..." * (len(people) > 5)
            raise ParameterError("row", f"is required: {table.source} has audiograms of {some}")
        name = next(iter(people)) if self.row is None else self.row
        if name not in people:
            name = matching(str(name), filter(None, people)) or name
        if name not in people:
            options = suggest(name, filter(None, people))
            raise ParameterError("row", f"{table.source} has no '{name}'; {options}")
        cells = self.of_ear(people[name])
        return Audiogram(_levels(table, name, cells, lambda text: self._level(table, text)))


def read_thresholds_db_spl(file: InputFile) -> dict[str | None, tuple[FloatArray, FloatArray]]:
    """Rising frequencies with their thresholds, by listener; under None if the file names none."""
    table, people, ears = _read(file, None, None, "spl")

    def level(text: str) -> float:
        value = table.number(re.sub(r"(?i)(?<=\d) ?db( ?spl)?$", "", text))
        if value < _LOWEST_DB_SPL or value > MAX_LEVEL_DB_SPL:
            raise ValueError(f"{text} is outside {_LOWEST_DB_SPL:g} to {MAX_LEVEL_DB_SPL:g} dB SPL")
        return value

    if len(ears) > 1:
        raise InputError(f"{table.source} has thresholds of more than one ear; keep one")
    curves = {}
    for name, cells in people.items():
        frequencies_hz, levels = zip(
            *sorted(_levels(table, name, cells, level).items()), strict=True
        )
        curves[name] = np.array(frequencies_hz), np.array(levels)
    return curves


@lru_cache(maxsize=16)
def _read(
    file: InputFile, sheet: str | None, id_column: str | None, unit: str
) -> tuple[Table, dict[str | None, list[AudiogramEntry]], list[str]]:
    """The table, each person's cells, and the ears that it marks."""
    is_export = file.path.suffix.lower() == ".xml" and sheet is None
    table = read_export(file) if is_export else read_table(file, is_heading, sheet)
    table.refuse_summary_row()
    found, others = entries(table)
    found = _without_codes(table, found)
    labels = [entry.column for entry in found]
    if unit_column := table.find("unit", "units"):
        labels += [str(table.cells.at[entry.row, unit_column]) for entry in found]
    stated = _units(" ".join(set(labels))) or _units(table.title)
    if wrong := stated - {unit}:
        raise InputError(
            f"{table.source} has thresholds in dB {min(wrong).upper()}, and these must be in "
            f"dB {unit.upper()}"
        )
    people = _by_person(table, found, id_column or table.find(*ID_COLUMNS), others)
    return table, people, sorted({entry.ear for entry in found if entry.ear})


def _without_codes(table: Table, found: list[AudiogramEntry]) -> list[AudiogramEntry]:
    """NHANES's code for a threshold that could not be obtained becomes an empty cell."""
    if not table.find("seqn") and not any(map(NHANES.fullmatch, table.columns)):
        return found
    return [e._replace(text="") if re.fullmatch(_NHANES_NOT_OBTAINED, e.text) else e for e in found]


def _refuse_codes(table: Table, cells: list[AudiogramEntry]) -> None:
    """Refuse 99 and -9 as missing-value codes if all other levels are in steps of 5 dB."""
    others = [e.text for e in cells if is_number(e.text) and not _CODE.fullmatch(e.text)]
    in_steps = len(others) > 1 and all(re.fullmatch(r"-?\d*[05]([.,]0+)?", text) for text in others)
    for entry in cells:
        if _CODE.fullmatch(entry.text) and (in_steps or not -30 < float(entry.text) < 100):
            cause = f"{entry.text} looks like a code for a missing value; empty the cell, or write "
            cause += f"NR for no response, or '{entry.text} dB' if it is a threshold"
            raise table.fault(entry.row, entry.column, cause)


def _units(text: str) -> set[str]:
    return set(_UNIT.findall(re.sub(r"20 ?[uμ]pa", "spl", folded(text))))


def _by_person(
    table: Table, found: list[AudiogramEntry], id_column: str | None, others: list[str]
) -> dict[str | None, list[AudiogramEntry]]:
    points = {(entry.ear, entry.frequency_hz, entry.masked) for entry in found}
    is_wide = len({entry.column for entry in found}) > 2
    if id_column is None and others and (is_wide or len(points) < len(found)):
        id_column = others[0]
    if id_column is None:
        return {None: found}
    names = dict(zip(table.cells.index, table.parsed(id_column, read_id), strict=True))
    table.refuse_two_spellings(id_column)
    # A person who has only bone conduction is there too, and has no thresholds.
    people: dict[str | None, list[AudiogramEntry]] = {name: [] for name in names.values()}
    for entry in found:
        people[names[entry.row]].append(entry)
    return people


def _levels(
    table: Table, name: str | None, cells: list[AudiogramEntry], read: Callable[[str], float]
) -> dict[float, float]:
    """Frequencies that were not measured are left out, so that their neighbours stand in. A
    masked threshold replaces an unmasked one, which may be the other ear's."""
    _refuse_codes(table, cells)
    seen: dict[tuple[float, bool], AudiogramEntry] = {}
    levels = {}
    whose = "" if name is None else f" for '{name}'"
    masked = {e.frequency_hz for e in cells if e.masked and not is_missing(e.text)}
    for entry in cells:
        if (first := seen.setdefault((entry.frequency_hz, entry.masked), entry)) is not entry:
            cause = f"{entry.frequency_hz:g} Hz is given twice{whose}, first in row {first.row}"
            cause += "; each person needs an ID of their own" * (first.row != entry.row)
            raise table.fault(entry.row, entry.column, cause)
        if entry.frequency_hz in masked and not entry.masked:
            continue
        try:
            level = read(entry.text)
        except ValueError as error:
            raise table.fault(entry.row, entry.column, str(error)) from None
        if not math.isnan(level):
            levels[entry.frequency_hz] = level
    if not levels:
        ear = f" in the {cells[0].ear} ear" if cells and cells[0].ear else ""
        raise InputError(f"{table.source} has no thresholds{whose}{ear} by unaided air conduction")
    return levels
