"""Which protocol an experiment's schema belongs to."""

import logging
import os
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hearsim.store.connection import Connection
from hearsim.store.writes import set_table

_FILE = "_file"
"""The entry of `main.tables` with the path of a run's protocol from the database's folder."""


class Origin(NamedTuple):
    """The protocol that a stored run came from."""

    run: str
    name: str
    preset: str | None
    source: str
    """The file as the user named it."""
    file: Path | None
    """Where the file was; None if the protocol was a Python mapping."""

    @property
    def place(self) -> str:
        """The protocol as a message names it."""
        if self.file is None:
            return "a protocol given in Python"
        return str(self.file.resolve()) if self.file.is_file() else self.source


def origins(connection: Connection, schema: str, folder: Path) -> list[Origin]:
    """The origins of a schema's runs, the shown one first. `folder` holds the database."""
    found = connection.execute(
        "SELECT r.run, r.name, preset, source, t.name IS NOT NULL, content[1][1] FROM main.runs r "
        "LEFT JOIN main.tables t ON t.run = r.run AND t.name = ? "
        "WHERE schema_name = ? ORDER BY asked_utc DESC",
        [_FILE, schema],
    ).fetchall()
    # A run from before this entry existed has only its source, which is a path as it was typed.
    return [
        Origin(run, name, preset, source, (path and folder / path) if recorded else Path(source))
        for run, name, preset, source, recorded, path in found
    ]


def tell_of_takeover(schema: str, shown: Origin) -> None:
    """Say that a schema's views pass to another protocol, and where the earlier results are."""
    logging.getLogger("hearsim").warning(
        "Until now the views in %s showed '%s' from %s. Its results stay: `hearsim report %s`.",
        *(schema, shown.name, shown.place, shown.run),
    )


def record_file(connection: Connection, run: str, file: Path | None, folder: Path) -> None:
    """The path is stored as a relative one, so that a project can be moved or copied whole."""
    path = None
    if file is not None:
        same_drive = file.drive == folder.drive
        path = Path(os.path.relpath(file, folder) if same_drive else file).as_posix()
    set_table(connection, run, _FILE, pd.DataFrame({"path": pd.Series([path], dtype="string")}))
