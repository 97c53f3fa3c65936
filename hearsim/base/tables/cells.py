"""A table's cells, and the numbers and IDs in them. Cells stay text until they are parsed."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from hearsim.base.errors import InputError, suggest
from hearsim.base.units import FloatArray

if TYPE_CHECKING:
    import pandas as pd

# Keys hold the values that were read, not this code.
KEYED_SEPARATELY = True

Value = TypeVar("Value")

ID_COLUMNS = (
    *("listener", "id", "subject", "participant", "patient"),
    *("listener id", "subject id", "participant id", "patient id", "seqn", "name"),
)
"""What people call the column that says whose row it is."""

_MISSING = frozenset(["", "na", "n/a", "n.a.", "#n/a", "nan", "none", "null", "-", "--", "."])
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|median|sd|std)\W*", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<group>[.,' ])\d{3}((?P=group)\d{3})*([.,]\d+)?")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_DASHES = str.maketrans("\u2212\u2013\u2014\u2019", "---'")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_ODD_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")


def normalised(text: str) -> str:
    """One form for texts that look the same: composed accents, plain spaces and none outside."""
    if not text.isascii():
        text = _ODD_SPACE.sub(" ", unicodedata.normalize("NFC", _INVISIBLE.sub("", text)))
    return text.strip()


def label_key(text: str) -> str:
    """A key that is equal for labels that differ only in Unicode form, spacing, case or a final
    dot."""
    return " ".join(unicodedata.normalize("NFKC", normalised(text)).casefold().split()).rstrip(".")


def matching(label: str, labels: Iterable[str]) -> str | None:
    """The one of `labels` that the user means, however its accents, spaces and case were typed."""
    if label in (labels := list(labels)):
        return label
    for key in (normalised, label_key):
        if len(found := [each for each in labels if key(each) == key(label)]) == 1:
            return found[0]
    return None


def folded(name: str) -> str:
    """A heading or label without what people vary: letter case, spaces and punctuation."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold()))


@dataclass(frozen=True, eq=False)
class Table:
    """The rows below a file's header."""

    source: str
    cells: pd.DataFrame
    """Normalised text. The index is the row's number in the file, from 1."""
    title: str = ""
    """Whatever stood above the header."""
    separator: str = ""
    """Empty for a spreadsheet."""
    sheet: str = ""
    """The name of a spreadsheet's sheet."""

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def find(self, *names: str) -> str | None:
        """The heading of the first of these columns that the table has, however it is spelled."""
        for name in names:
            alike = [column for column in self.columns if folded(column) == folded(name)]
            found = [column for column in alike if column == name] or alike
            if len(found) > 1:
                raise InputError(f"{self.source} has {len(found)} columns '{name}'; rename one")
            if found:
                return found[0]
        return None

    def column(self, name: str) -> str:
        """The heading of a column that must be there."""
        if (found := self.find(name)) is None:
            raise InputError(f"{self.source} has no column '{name}'; {suggest(name, self.columns)}")
        return found

    def fault(self, row: int, column: str, cause: str) -> InputError:
        return InputError(f"{self.source}, row {row}, column '{column}': {cause}")

    def only(self, rows: Iterable[bool]) -> Table:
        return self.with_cells(self.cells[np.fromiter(rows, bool)])

    def with_cells(self, cells: pd.DataFrame) -> Table:
        """Return a table of other cells, whose numbers are read in this table's number format."""
        part = replace(self, cells=cells)
        vars(part)["_decimal_marks"] = self._decimal_marks
        return part

    def texts(self, name: str) -> list[str]:
        return list(self.cells[self.column(name)].tolist())

    def parsed(self, name: str, parse: Callable[[str], Value]) -> list[Value]:
        """Apply `parse` to a column, and report a ValueError at the first cell that causes it."""
        column, texts = self.column(name), self.texts(name)
        known: dict[str, Value] = {}
        for text in dict.fromkeys(texts):
            try:
                known[text] = parse(text)
            except ValueError as error:
                raise self.fault(self.cells.index[texts.index(text)], column, str(error)) from None
        return [known[text] for text in texts]

    def numbers(self, name: str) -> FloatArray:
        """Read a column as numbers, with NaN for missing values. Any other text is an error."""
        return np.array(self.parsed(name, self.number), dtype=float)

    def typed(self, name: str) -> list[float | None] | list[str | None]:
        """Read a column as numbers if it holds nothing else, or else as text. 007 is text."""
        texts = self.texts(name)
        given = {text for text in set(texts) if not is_missing(text)}
        if given and all(is_number(text) and not re.match(r"0\d", text) for text in given):
            return [None if math.isnan(n) else n for n in self.parsed(name, self.number)]
        return [text or None for text in texts]

    def number(self, text: str) -> float:
        """One cell's number, or NaN if it is missing. Raises ValueError with the cause."""
        plain = _plain(text)
        if is_missing(plain):
            return math.nan
        if either := _EITHER.fullmatch(plain):
            return float(plain.replace(either[1], "." if self._is_decimal(either[1], text) else ""))
        if not _NUMBER.fullmatch(plain):
            if not (grouped := _GROUPED.fullmatch(plain)):
                raise ValueError(f"expected a number, not '{text}'")
            plain = plain.replace(grouped["group"], "")
        return float(plain.replace(",", "."))

    def refuse_two_spellings(self, name: str) -> None:
        """Refuse labels such as `s` and `S`, which could be one label or two phonemes."""
        spellings: dict[str, str] = {}

        def check(text: str) -> None:
            if (first := spellings.setdefault(label_key(text), text)) != text:
                raise ValueError(
                    f"'{text}' and '{first}' differ only in letter case, spacing or the like; "
                    "write them alike if they are the same, or else rename one"
                )

        self.parsed(name, check)

    def refuse_summary_row(self) -> None:
        """Refuse a last row of totals or means, which would be read as one more person."""
        last = self.cells.iloc[-1]
        for place, text in enumerate(last):
            if _SUMMARY.fullmatch(text):
                above = self.cells.iloc[:-1, place]
                if len(above) and above.iloc[0] != text:
                    cause = f"'{text}' sums up the other rows; take that row out"
                    raise self.fault(self.cells.index[-1], self.columns[place], cause)

    def _is_decimal(self, mark: str, text: str) -> bool:
        """1.234 and 1,234 are read as the file's other numbers are written."""
        if mark == "." and self.separator in ("", ","):
            return True
        marks = self._decimal_marks
        if len(marks) == 1 and self.separator:
            return mark in marks
        if mark == "." and self.separator != ";" and not marks:
            return True
        whole, fraction = text.replace(mark, ""), text + "0"
        raise ValueError(f"'{text}' may have decimals or thousands; write {fraction} or {whole}")

    @cached_property
    def _decimal_marks(self) -> set[str]:
        texts = set(self.cells.to_numpy().ravel().tolist())
        clear = (t for t in map(_plain, texts) if _NUMBER.fullmatch(t) and not _EITHER.fullmatch(t))
        return {mark for text in clear for mark in ".," if mark in text}


def is_missing(text: str) -> bool:
    return _plain(text).lower() in _MISSING


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(plain := _plain(text)) or _GROUPED.fullmatch(plain))


def read_id(text: str) -> str:
    """A person's ID stays text, but 7.0 is 7: that is a column of whole numbers saved as floats."""
    if not text or text.lower() in ("n/a", "#n/a", "nan", "null", "-", "--", "."):
        raise ValueError("the ID is missing")
    return re.sub(r"^(\d+)[.,]0$", r"\1", text)


def _plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_DASHES)
