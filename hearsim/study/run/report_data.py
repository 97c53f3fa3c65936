"""Reads everything that a report shows from the database."""

import json
from typing import Any

import numpy as np
import pandas as pd

from hearsim.protocol.reading.outline import sql_name
from hearsim.report.figures.sketches import unpacked
from hearsim.report.findings import Findings
from hearsim.report.methods.passages import Passage
from hearsim.store.database import Connection, Database
from hearsim.store.excerpts import (
    answer_counts,
    distinct_components,
    run_header,
    shown_run,
    track_trials,
)
from hearsim.store.views import RunViews
from hearsim.study.run.stored_methods import METHODS

EXAMPLES, SETTINGS = "_examples", "_settings"
"""The names of two tables that a run stores for its report. They have no views."""
_CELLS_WITH_TRACKS = 12
_TRACKS_PER_CELL = 10


def run_named(database: Database, name: str) -> str:
    """Return the ID of a run, given an experiment's name, its schema or the start of the ID."""
    schemas = "__".join(map(sql_name, name.split("__"))), sql_name(name)
    with database.reading() as connection:
        return shown_run(connection, name, schemas)


def gather(database: Database, run: str) -> Findings:
    with database.reading() as connection:
        header, layout = run_header(connection, run), RunViews.of(connection, run)
        selects = {name: sql for name, sql in layout.selects().items() if name != "trials"}
        views = {name: connection.execute(sql).df() for name, sql in selects.items()}
        cells = connection.execute(layout.cells()).df()
        components = distinct_components(connection, run)
        tracks = _tracks(connection, layout, cells) if layout.has_tracks else pd.DataFrame()
        classifies = layout.classes and "detection" not in views
        confusions = (
            _labelled(answer_counts(connection, run), cells) if classifies else pd.DataFrame()
        )
    stored, examples = views.pop(SETTINGS, None), views.pop(EXAMPLES, None)
    resolved: dict[str, Any] = {} if stored is None else json.loads(stored["settings"].iloc[0])
    passages = json.loads(views[METHODS]["passages"].iloc[0]) if METHODS in views else []
    designs = [
        json.loads(text) | {"listener_name": listener, "observer_name": observer}
        for listener, observer, text in components
    ]
    return Findings(
        **{key: header[key] for key in ("run", "name", "preset", "status", "finished_utc", "seed")},
        schema=layout.schema,
        versions=header["versions"],
        variable=layout.variable,
        conditions=list(layout.conditions),
        classes=layout.classes,
        by_frame=layout.has_frames,
        protocol=json.loads(header["protocol"]),
        resolved=resolved,
        passages=[Passage(*each) for each in passages],
        designs=designs or resolved.get("designs", []),
        cells=cells.drop(columns="#"),
        views={name: table for name, table in views.items() if not name.startswith("_")},
        tracks=tracks,
        confusions=confusions,
        examples=[] if examples is None else unpacked(examples),
    )


def _tracks(connection: Connection, layout: RunViews, cells: pd.DataFrame) -> pd.DataFrame:
    chosen = np.linspace(0, len(cells) - 1, _CELLS_WITH_TRACKS).round().astype(int).tolist()
    trials = track_trials(connection, layout.run, chosen, _TRACKS_PER_CELL)
    return _labelled(trials.rename(columns={"value": "#value"}), cells).rename(
        columns={"#value": layout.variable}
    )


def _labelled(rows: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """Replace the cell numbers in `rows` by the cells' identifying columns."""
    labels = cells.drop(columns="#error")
    return labels.merge(rows.rename(columns={"cell": "#"}), on="#").drop(columns="#")
