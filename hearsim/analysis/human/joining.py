"""Joins several files into one dataset, and refuses data that would be counted twice."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hearsim.analysis.human.dataset import Dataset, row_keys
from hearsim.analysis.human.trials import HumanTask
from hearsim.base.errors import InputError
from hearsim.base.tables.cells import label_key, normalised

_TRIALS_NO_ACCIDENT = 20


def joined(parts: Sequence[Dataset]) -> Dataset:
    """Later parts may add a task, and change the citation and the caveat."""
    import pandas as pd

    first, tables, tracks = parts[0], [], 0
    # An age may be a condition in one file and a trait in another; it is then a condition of all.
    conditions = list(dict.fromkeys(name for part in parts for name in part.conditions))
    for part in parts:
        if (shape := _shape(part, conditions)) != (expected := _shape(first, conditions)):
            raise InputError(
                f"{part.file} has {shape}, but {first.file} has {expected}; they cannot be one "
                "dataset"
            )
        rows = part.rows
        if "track" in rows and rows["track"].notna().any():  # Each file numbers its tracks from 0.
            rows = rows.assign(track=rows["track"] + tracks)
            tracks = int(rows["track"].max()) + 1
        tables.append(rows)
    task: dict[str, Any] = {}
    for name in HumanTask.model_fields:
        given = {getattr(part.task, name) for part in parts} - {None}
        if len(given) > 1:
            raise InputError(f"{first.name} has another `{name}`; use another name, or --replace")
        task[name] = given.pop() if given else None
    notes: dict[str, Any] = {
        name: next(filter(None, (getattr(part, name) for part in reversed(parts))), "")
        for name in ("citation", "caveat")
    }
    notes["left_out"] = tuple(note for part in parts for note in part.left_out)
    whole = pd.concat(tables, ignore_index=True)
    whole = whole[[*whole.columns.drop("file"), "file"]]
    result = replace(first, rows=whole, conditions=conditions, task=HumanTask(**task), **notes)
    _refuse_two_spellings(result)
    _refuse_overlap(result)
    _refuse_copies(result)
    return result


def _refuse_two_spellings(dataset: Dataset) -> None:
    """Refuse labels such as `ab` in one file and `AB` in another, which may or may not be the
    same."""
    for name in ("listener", *dataset.conditions):
        seen: dict[str, tuple[str, str]] = {}
        if dataset.rows[name].dtype.kind == "O":
            for text, file in dataset.rows[[name, "file"]].dropna().drop_duplicates().to_numpy():
                first, other = seen.setdefault(label_key(text), (text, file))
                if first != text and other != file:
                    raise InputError(
                        f"{file} has the {name} '{text}' and {other} has '{first}', which differ "
                        "only in letter case, spacing or Unicode form; write them alike, or rename "
                        "one, and import with --replace"
                    )


def _shape(part: Dataset, names: list[str]) -> str:
    kinds = {name: part.rows[name].dtype.kind for name in sorted(names) if name in part.rows}
    conditions = ", ".join(name + " (text)" * (kind == "O") for name, kind in kinds.items())
    yes_no = "yes/no " * ("target" in part.rows and part.rows["target"].dtype.kind != "O")
    return f"{yes_no}{part.holds} of {part.variable or 'no variable'} by {conditions or 'listener'}"


def _stem(file: str) -> str:
    return normalised(Path(file).stem)


def _refuse_overlap(dataset: Dataset) -> None:
    """Refuse a file that begins with another's rows, as a later export often does."""
    rows = dataset.rows
    if rows["file"].nunique() < 2:
        return
    keys = row_keys(rows.drop(columns="track", errors="ignore"))
    seen: dict[Any, list[tuple[Any, bytes]]] = defaultdict(list)
    groups: Any = rows.groupby([rows["listener"].fillna("the group"), "file"], sort=False).indices
    for (listener, file), places in groups.items():
        content = keys[places].tobytes()
        for other, other_content in seen[listener]:
            if listener == _stem(file) == _stem(other):
                raise InputError(
                    f"{file} and {other} name no listener, and would both be taken for "
                    f"'{listener}'; import each with its `listener`"
                )
            if content.startswith(other_content) or other_content.startswith(content):
                raise InputError(
                    f"{file} repeats the rows that {other} has for {listener}; import only the "
                    "fuller file, with --replace if need be, or tell them apart by a condition"
                )
        seen[listener].append((file, content))


def _refuse_copies(dataset: Dataset) -> None:
    """Refuse a copy such as `S1 - Copy.csv`, whose name would make it a second person."""
    rows, seen = dataset.rows, dict[bytes, str]()
    if dataset.holds != "trials" or rows["file"].nunique() < 2:
        return
    for file, file_rows in rows.groupby("file", sort=False):
        errors = int((~file_rows["correct"]).sum())
        by_name = (file_rows["listener"] == _stem(str(file))).all()
        if by_name and len(file_rows) >= _TRIALS_NO_ACCIDENT and errors > 2:
            key = row_keys(file_rows.drop(columns=["listener", "track"])).tobytes()
            if (other := seen.setdefault(key, str(file))) != file:
                raise InputError(
                    f"{file} has the same trials and answers as {other}, and would count as a "
                    "second listener; leave it out or, if it is one, name it with `listener`"
                )
