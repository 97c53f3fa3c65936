"""Finding the table in a file as people save it: CSV, TSV or a spreadsheet."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from hearsim.base.errors import InputError, suggest
from hearsim.base.files import InputFile
from hearsim.base.tables.cells import Table, folded, is_number, matching, normalised

if TYPE_CHECKING:
    import pandas as pd

# Keys hold the values that were read, not this code.
KEYED_SEPARATELY = True

IsHeading = Callable[[str], object]

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SEPARATORS = "\t;,"
_SAMPLE_ROWS = 200


def headed(*names: str) -> IsHeading:
    """Return a test for `read_table` that recognises the header by any of these names."""
    wanted = set(map(folded, names))
    return lambda text: folded(text) in wanted


def read_text(file: InputFile) -> str:
    """A text file as Excel or an editor saved it, with \\n at the ends of its lines."""
    from charset_normalizer import from_bytes

    encodings = ["utf_8", "utf_16", "utf_32", "cp1252"]
    found = from_bytes(file.read(), cp_isolation=encodings, threshold=1.0)
    # Valid UTF-8 is no accident, but with one sign such as a minus in it, cp1252 may score higher.
    best = next((each for each in found if "utf_8" in each.could_be_from_charset), found.best())
    if best is None or "\0" in (text := str(best)):
        raise InputError(f"{file.path} is not text that can be read; save it as CSV (UTF-8)")
    return io.StringIO(text, newline=None).read()


def read_table(
    file: InputFile, is_heading: IsHeading | None = None, sheet: str | None = None
) -> Table:
    """Read the table in a file. `is_heading` recognises a header cell, and so selects the header
    row and the sheet."""
    source = str(file.path)
    if file.path.suffix.lower() in _WORKBOOKS:
        return _read_workbook(file, is_heading, sheet)
    if sheet is not None:
        raise InputError(f"{source} is not a spreadsheet, so it has no sheet '{sheet}'")
    return parse_table(read_text(file), source, is_heading)


def parse_table(text: str, source: str, is_heading: IsHeading | None = None) -> Table:
    """The table in delimited text. `source` names it in messages."""
    import pandas as pd

    lines = text.split("\n")
    separator = max(_SEPARATORS, key=lambda mark: _fit(lines[:_SAMPLE_ROWS], mark))
    try:
        grid = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            names=range(max(line.count(separator) for line in lines) + 1),
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"{source}: cannot read the table, is a quote unclosed? {error}") from None
    return _below_header(_tidied(grid), source, separator, is_heading)


def _fit(lines: list[str], separator: str) -> tuple[bool, int]:
    """Rate a separator: the right one splits the rows, and leaves most numbers in cells of their
    own."""
    rows = [next(csv.reader([line[:10_000]], delimiter=separator)) for line in lines if line]
    numbers = sum(is_number(cell.strip()) for row in rows if len(row) > 1 for cell in row)
    return sum(len(row) > 1 for row in rows) >= max(2, len(rows) / 4), numbers


def _read_workbook(file: InputFile, is_heading: IsHeading | None, sheet: str | None) -> Table:
    import pandas as pd
    from python_calamine import CalamineError

    content = io.BytesIO(file.read())
    try:
        sheets = pd.read_excel(
            content, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except CalamineError as error:
        raise InputError(f"{file.path} is not a spreadsheet that can be read: {error}") from None
    grids = {name: _tidied(grid.fillna("").map(str)) for name, grid in sheets.items()}
    if sheet is None:
        filled = [name for name, grid in grids.items() if len(grid)] or list(grids)[:1]
        names = [name for name in filled if _known_header(grids[name], is_heading)] or filled
        if len(names) > 1:
            raise InputError(f"{file.path} has the sheets {', '.join(names)}; choose a `sheet`")
    elif (chosen := matching(sheet, grids)) is not None:
        names = [chosen]
    else:
        raise InputError(f"{file.path} has no sheet '{sheet}'; {suggest(sheet, grids)}")
    source = f"{file.path}, sheet '{names[0]}'" if len(grids) > 1 else str(file.path)
    return replace(_below_header(grids[names[0]], source, "", is_heading), sheet=names[0])


def _tidied(grid: pd.DataFrame) -> pd.DataFrame:
    """Normalise the cells, drop empty rows, and number the rest as a spreadsheet would."""
    import pandas as pd

    cells = np.frompyfunc(normalised, 1, 1)(grid.to_numpy(dtype=object))
    filled = (cells != "").any(axis=1)
    return pd.DataFrame(cells[filled], index=np.flatnonzero(filled) + 1, dtype=object)


def _wide_rows(grid: pd.DataFrame) -> pd.DataFrame:
    """The first rows that are about as wide as the table, unlike titles and notes."""
    sample = grid.iloc[:_SAMPLE_ROWS]
    counts = (sample != "").sum(axis=1)
    return sample.iloc[np.flatnonzero(counts > counts.max() / 2)]


def _known_header(grid: pd.DataFrame, is_heading: IsHeading | None) -> int | None:
    header, width = None, 0
    for row, *texts in _wide_rows(grid).itertuples():
        filled = list(filter(None, texts))
        known = is_heading is not None and any(map(is_heading, filled))
        # A title such as "Thresholds, 2024" gives way to a wider row of headings right below it.
        if header and not (known and len(filled) > width and not any(map(is_number, filled))):
            break
        if known:
            header, width = int(row), len(filled)
    return header


def _first_full_row(grid: pd.DataFrame) -> int:
    """The first row with a cell above every busy column but the first, which may be an index."""
    filled = _wide_rows(grid) != ""
    busy = filled.mean() > 0.5
    busy.iloc[0] = False
    return int(filled.index[int(filled.loc[:, busy].all(axis=1).argmax())])


def _below_header(
    grid: pd.DataFrame, source: str, separator: str, is_heading: IsHeading | None
) -> Table:
    if grid.empty:
        raise InputError(f"{source} is empty")
    header = _known_header(grid, is_heading) or _first_full_row(grid)
    above, body = grid[grid.index < header], grid[grid.index > header]
    names = _under_groups(grid.iloc[len(above)].tolist(), above)
    named = [place for place, name in enumerate(names) if name]
    if separator == "," and (spills := (body.iloc[:, named[-1] + 1 :] != "").any(axis=1)).any():
        raise InputError(
            f"{source}, row {spills.idxmax()}: has more cells than the header in row {header} "
            "has names; a comma inside a cell needs quotes around the cell"
        )
    cells = body.iloc[:, named].set_axis([names[place] for place in named], axis=1)
    cells = cells[(cells != "").any(axis=1) & (cells != list(cells.columns)).any(axis=1)]
    if cells.empty:
        raise InputError(f"{source} has no rows below its header, row {header}")
    title = "\n".join(" ".join(filter(None, row)) for row in above.to_numpy())
    return Table(source, cells, title, separator)


def _under_groups(names: list[str], above: pd.DataFrame) -> list[str]:
    """Repeated headings take the label that spans them in the row above: Left 250, Right 250."""
    labels: list[str] = above.iloc[-1].tolist() if len(above) else []
    if sum(map(bool, labels)) < 2:
        return names
    spans = np.cumsum(list(map(bool, labels))).tolist()
    repeats = {s for s, name in zip(spans, names, strict=True) if name and names.count(name) > 1}
    label, full = "", []
    for name, own, span in zip(names, labels, spans, strict=True):
        label = own or label
        full.append(f"{label} {name}".strip() if name and span in repeats else name or own)
    return full
