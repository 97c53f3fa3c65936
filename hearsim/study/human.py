"""`hearsim human`: importing, listing and removing people's data."""

import dataclasses
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pydantic import ValidationError

from hearsim.analysis import ThresholdRule
from hearsim.analysis.human.dataset import Dataset
from hearsim.analysis.human.files import HumanFile
from hearsim.analysis.human.joining import joined
from hearsim.analysis.human.published import catalogue, published
from hearsim.base.errors import InputError, Mistakes, suggest
from hearsim.base.tables.cells import normalised
from hearsim.protocol.reading.errors import collecting, mistakes_in
from hearsim.protocol.reading.outline import sql_name
from hearsim.store.database import Database
from hearsim.store.human import (
    Imported,
    imported_names,
    read_imported,
    remove_imported,
    write_imported,
)

AnyPath = str | PathLike[str]


class Import(NamedTuple):
    """The result of `import_human`."""

    dataset: Dataset
    """The whole dataset, including rows from earlier imports."""
    new_rows: int
    tables: list[str]
    """The names of the dataset's tables in the schema `human`."""


def import_human(
    file: AnyPath | Sequence[AnyPath],
    *,
    name: str | None = None,
    db: AnyPath | None = None,
    rules: Mapping[str, Any] | None = None,
    replace: bool = False,
    **options: Any,
) -> Import:
    """Add files to a dataset, which by default is named after the first file.

    If any file cannot be read, nothing is imported. `options` say how to read the files, as under
    `human` in a comparison. `rules` are threshold rules by name, as under `thresholds` in a
    protocol. With `replace`, the rows of earlier imports are removed.
    """
    try:
        given = HumanFile.model_validate({"file": file, **options})
    except ValidationError as error:
        raise Mistakes(mistakes_in(error)) from None
    if not (name := sql_name(normalised(Path(given.file[0]).stem if name is None else name))):
        raise InputError("the dataset's name needs a letter or a digit")
    if name in catalogue():
        raise InputError(f"{name} comes with hearsim; give the dataset another name")
    parts, database = given.parts(Path(), name), Database.at(db)
    new = Imported(joined(parts), dict(rules or {}), {p.file: p.rows_key for p in parts})
    # This comes before the database is created, so that bad input leaves no empty file.
    tables = _tables(new)
    with database.writing() as connection:
        old = None if replace else read_imported(connection, name)
        if old:
            new = _added(old, parts, rules)
            tables = _tables(new)
        write_imported(connection, new, tables)
    new_rows = len(new.dataset.rows) - (len(old.dataset.rows) if old else 0)
    return Import(new.dataset, new_rows, list(tables))


def _added(old: Imported, parts: list[Dataset], rules: Mapping[str, Any] | None) -> Imported:
    new_parts = [part for part in parts if part.rows_key not in old.files.values()]
    for part in new_parts:
        if part.file in old.files:
            raise InputError(
                f"{part.file} gave other rows when it was imported into {part.name}; to start the "
                "dataset anew, import all its files with --replace"
            )
    # A file that was imported before adds no rows, but may add a citation or a task.
    known = [dataclasses.replace(p, rows=p.rows.iloc[:0]) for p in parts if p not in new_parts]
    files = old.files | {part.file: part.rows_key for part in new_parts}
    return Imported(joined([old.dataset, *new_parts, *known]), dict(rules or old.rules), files)


def _tables(imported: Imported) -> dict[str, pd.DataFrame]:
    dataset, settings = imported.dataset, imported.rules
    tables = {dataset.name: dataset.rows}
    if dataset.holds == "trials":
        tables[f"{dataset.name}_accuracy"] = dataset.as_accuracy().rows
    if settings and dataset.holds == "thresholds":
        raise InputError(f"{dataset.name} holds thresholds already, so it takes no rules")
    if not settings and dataset.has_counts:
        settings = {"fit": {"kind": "psychometric"}}
        settings |= {"reversals": {"kind": "reversals"}} if dataset.task.staircase else {}
    rules, mistakes = {}, Mistakes()
    for name, data in settings.items():
        with collecting(mistakes, "rules", name):
            rules[name] = ThresholdRule.model_validate(data)
    mistakes.raise_any()
    if rules:
        tables[f"{dataset.name}_thresholds"] = dataset.by_rules(rules).rows
    return tables


def load_human(name: str, db: AnyPath | None = None) -> Dataset:
    """Return a bundled or imported dataset. Its `rows` are a DataFrame."""
    if sql_name(name) in catalogue():
        return published(sql_name(name))
    database, names = Database.at(db), list(catalogue())
    if database.path.exists():
        with database.reading() as connection:
            if found := read_imported(connection, sql_name(name)):
                return found.dataset
            names += imported_names(connection)
    raise InputError(
        f"no dataset '{name}' comes with hearsim or is in {database.path}; {suggest(name, names)}"
    )


def list_human(db: AnyPath | None = None) -> pd.DataFrame:
    """Return a table of the bundled datasets, followed by the imported ones."""
    database, datasets = Database.at(db), list(map(published, catalogue()))
    if db is not None or database.path.exists():
        with database.reading() as connection:
            found = [read_imported(connection, name) for name in imported_names(connection)]
        datasets += [each.dataset for each in found if each]
    return pd.DataFrame(
        {
            "dataset": each.name,
            "origin": "bundled" if each.name in catalogue() else "imported",
            "holds": each.holds,
            "variable": each.variable,
            "conditions": ", ".join(each.conditions),
            "rows": len(each.rows),
            "description": catalogue().get(each.name, {}).get("description", ""),
            "citation": each.citation,
            "caveat": each.caveat,
        }
        for each in datasets
    )


def remove_human(name: str, db: AnyPath | None = None) -> None:
    """Remove an imported dataset from the database. Stored comparisons with it are kept."""
    database = Database.at(db)
    with database.reading() as connection:
        names = imported_names(connection)
    if sql_name(name) not in names:
        raise InputError(
            f"{database.path} has no imported dataset '{name}'; {suggest(name, names)}"
        )
    with database.writing() as connection:
        remove_imported(connection, sql_name(name))
