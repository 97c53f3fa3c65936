"""The result files of PsychoPy, pychoacoustics and Oldenburg AFC, as tables."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from hearsim.analysis.human.psychopy import with_roles
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.files import InputFile
from hearsim.base.tables.cells import Table, folded, normalised
from hearsim.base.tables.reading import IsHeading, headed, parse_table, read_table, read_text

_PYCHOACOUSTICS_RESULTS = re.compile(
    r"threshold.*|sd(track\d+)?|duration|adaptivedifference|perccorr.*|percentcorrect|dprime.*"
)


class Recognised(NamedTuple):
    """A table, with the roles of its columns in the program that wrote it."""

    table: Table
    listener: str
    """Whose data these are, if no column says."""
    roles: Mapping[str, str] = {}
    """Headings by role; `value` is the variable's."""
    ignored: Collection[str] = ()
    is_psychopy: bool = False


def recognise(
    file: InputFile, is_heading: IsHeading, sheet: str | None, loop: str | None
) -> Recognised:
    stem = normalised(file.path.stem)
    if file.path.suffix.lower() in (".dat", ".pro"):
        text = read_text(file)
        if text.lstrip().startswith("%"):
            return _afc(file, text)
    table = read_table(file, is_heading, sheet)
    if table.find("psychopyVersion", "expName"):
        table, roles = with_roles(table, loop)
        return Recognised(table, stem, roles, table.columns, is_psychopy=True)
    if loop is not None:
        raise ParameterError("loop", f"{table.source} is not from PsychoPy")
    if {"paradigm", "experimentlabel"} <= set(map(_letters, table.columns)):
        return _pychoacoustics(_sections(file, table) if table.separator else table, stem)
    return Recognised(table, stem)


def _sections(file: InputFile, table: Table) -> Table:
    """pychoacoustics writes a new header whenever a block has other parameters than the last."""
    import pandas as pd

    lines, is_heading = read_text(file).split("\n"), headed("paradigm")
    starts = [
        n for n, line in enumerate(lines) if any(map(is_heading, line.split(table.separator)))
    ]
    parts = [
        parse_table("\n" * start + "\n".join(lines[start:end]), table.source, is_heading).cells
        for start, end in zip(starts, [*starts[1:], len(lines)], strict=True)
    ]
    names = {folded(name): name for part in parts for name in part.columns}
    parts = [part.rename(columns=lambda name: names[folded(name)]) for part in parts]
    return replace(table, cells=pd.concat(parts).fillna(""))


def _pychoacoustics(table: Table, stem: str) -> Recognised:
    """Read a pychoacoustics table. Its SD is over one track's reversals, and not between
    listeners."""
    cells, roles = table.cells.copy(), {}
    results = [c for c in table.columns if _PYCHOACOUSTICS_RESULTS.fullmatch(_letters(c))]
    notes = [c for c in table.columns if _letters(c) in ("sd", "duration", "response")]
    for column in table.columns:
        texts = set(table.texts(column))
        if column in results:  # These have a decimal point whatever the computer's language.
            cells[column] = cells[column].str.replace(r"^(-?\d+\.\d{3})$", r"\g<1>0", regex=True)
        elif _letters(column) in ("experiment", "experimentlabel", "paradigm") and len(texts) == 1:
            notes.append(column)
        elif any(texts) and _letters(column) not in ("listener", "session", "response"):
            cells[column] = cells[column].replace("", "NA")  # A parameter of other blocks only.
    if value := table.find("adaptive_difference"):
        parts = map(table.texts, filter(None, map(table.find, ("date", "time", "block", "track"))))
        cells["track"] = list(map(" ".join, zip(*parts, strict=True)))
        roles = {"value": value, "correct": table.column("response"), "track": "track"}
    # The parameters use the computer's locale, so the decimal mark is detected from them alone.
    parameters = replace(table, cells=table.cells.drop(columns=results))
    return Recognised(parameters.with_cells(cells), stem, roles, notes)


def _letters(heading: str) -> str:
    return folded(heading).replace(" ", "")


def _afc(file: InputFile, text: str) -> Recognised:
    """AFC names its results EXPERIMENT_SUBJECT_CONDITION."""
    source, lines = str(file.path), text.split("\n")
    if "% new entry" in text:
        roles = {"value": "expvar", "target": "signalpos", "listener": "subject"}
        rows, ignored = list(_afc_trials(source, lines)), ["date"]
    elif "expvar" in (header := next(line for line in lines if line.strip())):
        names = re.findall(r"exp(?:par\d+|var)(?:\[.*?\])?", header)
        roles, ignored = {"threshold": "expvar"}, []
        rows = [(lines.index(header) + 1, names), *_afc_thresholds(source, lines, len(names))]
    else:
        raise InputError(
            f"{source} has no results; AFC keeps those in the .dat file without control_ in its "
            "name, and in the .pro file"
        )
    table = parse_table("\n".join("\t".join(cells) for _, cells in rows), source, rows[0][1].count)
    table.cells.index = [line for line, _ in rows[1:]]
    return Recognised(table, _afc_subject(normalised(file.path.stem))[0], roles, ignored)


def _afc_subject(name: str) -> tuple[str, str]:
    """The subject, and the rest of the name."""
    experiment, *rest = name.split("_")
    return rest[0] if rest else name, "_".join([experiment, *rest[1:]])


def _afc_thresholds(source: str, lines: list[str], width: int) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines, start=1):
        if (cells := line.split()) and not line.lstrip().startswith("%"):
            # An extra, unnamed column holds the SD within the track.
            if len(cells) not in (width, width + 1):
                raise InputError(f"{source}, row {number}: has {len(cells)} numbers, not {width}")
            yield number, cells[:width]


def _afc_trials(source: str, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Each entry is one track, with a line for each field that its first line lists."""
    header = None
    starts = [place for place, line in enumerate(lines) if line.startswith("% new entry")]
    for track, (start, end) in enumerate(zip(starts, [*starts[1:], len(lines)], strict=True)):
        listed = lines[start].partition("(")[2].rpartition(")")[0]
        names = re.split(r"/(?![^\[]*\])", listed)
        body = [s.strip() for s in lines[start + 1 : end] if s.strip() and not s.startswith("%")]
        fields = dict(zip(names, body, strict=False))
        by_trial = [name for name in names if name.startswith(("signalpos", "response", "expvar"))]
        series = [fields.get(name, "").split() for name in by_trial]
        if len(body) != len(names) or len(series) != 3 or len(set(map(len, series))) > 1:
            raise InputError(
                f"{source}, row {start + 1}: this entry is cut short, or lacks a position, a "
                "response or a value for some trial"
            )
        parameters = [name for name in names if name.startswith("exppar")]
        headings = ["subject", "experiment", "track", *parameters, *by_trial]
        if header is None:
            yield start + 1, (header := headings)
        elif headings != header:
            raise InputError(f"{source}, row {start + 1}: has other fields than the first entry")
        shared = [*_afc_subject(fields.get("experiment", "")), str(track)]
        for trial in zip(*series, strict=True):
            yield start + 1, [*shared, *(fields[name] for name in parameters), *trial]
