"""The battery's scoreboard. Each state of it is stored as a run that has tables but no cells."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from hearsim.base.hashing import digest
from hearsim.store.connection import Connection
from hearsim.store.names import origins, tell_of_takeover
from hearsim.store.views import RunViews
from hearsim.store.writes import begin_run, finish_run, set_table

_SOURCE = "hearsim battery"
_PROTOCOL = "{}"
"""No experiment has an empty protocol, so this marks a board for the report."""


def read_board(connection: Connection, schema: str) -> dict[str, pd.DataFrame]:
    """The tables of the latest board by name. The result is empty if there is no board yet."""
    ((run,),) = connection.execute(
        "SELECT arg_max(run, asked_utc) FROM main.runs WHERE schema_name = ? AND source = ?",
        [schema, _SOURCE],
    ).fetchall()
    if run is None:
        return {}
    views = RunViews.of(connection, run)
    return {name: connection.execute(views.selects()[name]).df() for name in views.tables}


def write_board(
    connection: Connection, header: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]
) -> str:
    """Store a board and return its run id, which depends only on the schema and the tables."""
    run = digest(header["schema_name"], [table.to_json() for table in tables.values()])[:12]
    blank: dict[str, Any] = {"protocol": _PROTOCOL, "conditions": {}, "notes": [], "classes": []}
    blank |= {f"has_{what}": False for what in ("probabilities", "tracks", "items", "frames")}
    described = {**blank, **header, "run": run, "source": _SOURCE}
    earlier = origins(connection, header["schema_name"], Path())
    if earlier and earlier[0].source != _SOURCE:  # the user has an experiment named `battery`
        tell_of_takeover(header["schema_name"], earlier[0])
    begin_run(connection, described, {"cell": []}, {"cell": []}, ())
    for name, table in tables.items():
        set_table(connection, run, name, table)
    finish_run(connection, run, "complete")
    return run
