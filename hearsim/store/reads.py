"""What a run reads from the database: which trials are stored, and the trials of each cell."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hearsim.base.errors import RunFailed
from hearsim.procedures.track import TrackEnd
from hearsim.store.connection import Connection
from hearsim.store.database import Database

_ROWS_AT_ONCE = 1_000_000


class CellTrials(NamedTuple):
    """The stored trials of one cell."""

    cell: int
    columns: dict[str, NDArray[Any]]
    """`value`, `track`, `target`, `response`, and `evidence` as trial by interval."""
    track_ends: dict[int, TrackEnd]


@dataclass(frozen=True)
class _TrialNumbers(Collection[int]):
    """Trial numbers with gaps. Those before the first gap are a range, which saves memory."""

    start: range
    rest: frozenset[int]

    def __contains__(self, trial: object) -> bool:
        return trial in self.start or trial in self.rest

    def __iter__(self) -> Iterator[int]:
        return chain(self.start, self.rest)

    def __len__(self) -> int:
        return len(self.start) + len(self.rest)


def stored_trials(connection: Connection, keys: Sequence[str]) -> dict[str, Collection[int]]:
    """The numbers of the trials under each key that has any."""
    connection.register("wanted", pd.DataFrame({"key": pd.Series(list(set(keys)), dtype=object)}))
    counted = connection.execute(
        "SELECT key, count(*), max(trial) FROM wanted "
        "JOIN main.trials ON series = CAST(key AS UUID) WHERE coalesce(frame, 0) = 0 GROUP BY key"
    ).fetchall()
    stored: dict[str, Collection[int]] = {key: range(count) for key, count, _ in counted}
    # Blocks finish out of order, so a run that was stopped may have left gaps.
    with_gaps = [key for key, count, last in counted if last >= count]
    listed = connection.execute(
        "SELECT key, count(*) FILTER (trial = place), list(trial) FILTER (trial > place) FROM ("
        "SELECT key, trial, row_number() OVER (PARTITION BY key ORDER BY trial) - 1 AS place "
        "FROM (SELECT unnest(?::VARCHAR[]) AS key) JOIN main.trials ON series = CAST(key AS UUID) "
        "WHERE coalesce(frame, 0) = 0) GROUP BY key",
        [with_gaps],
    ).fetchall()
    connection.unregister("wanted")
    return stored | {key: _TrialNumbers(range(n), frozenset(rest)) for key, n, rest in listed}


def run_status(connection: Connection, run: str) -> str | None:
    found = connection.execute("SELECT status FROM main.runs WHERE run = ?", [run]).fetchall()
    return found[0][0] if found else None


class RunHandle(NamedTuple):
    """A run and its start time, by which a process notices that the run has been deleted."""

    run: str
    started_utc: datetime | None

    @classmethod
    def of(cls, connection: Connection, run: str) -> "RunHandle":
        query = "SELECT max(started_utc) FROM main.runs WHERE run = ?"
        return cls(run, connection.execute(query, [run]).fetchall()[0][0])

    def check(self, connection: Connection) -> None:
        """Stop if the run was deleted, since its thresholds would then lack the earlier trials."""
        if self != RunHandle.of(connection, self.run):
            raise RunFailed(
                f"run {self.run} was deleted from the database while it ran, so it has stopped; "
                "the same command starts it anew"
            )


def trials_by_cell(
    database: Database, run: str, intervals: int, among: range = range(2**31)
) -> Iterator[CellTrials]:
    """Yield each cell's trials. They are read in batches, between which the file is closed."""
    with database.reading() as connection:
        spans = connection.execute(
            "SELECT min(cell), max(cell) FROM (SELECT cell, "
            "sum(sum(trials)) OVER (ORDER BY cell) // ? AS part FROM main.series WHERE run = ? "
            "AND cell >= ? AND cell < ? GROUP BY cell) GROUP BY part ORDER BY part",
            [_ROWS_AT_ONCE, run, among.start, among.stop],
        ).fetchall()
    for first, last in spans:
        with database.reading() as connection:
            columns, ends = _read_cells(connection, [run, first, last], intervals)
        cells, starts = np.unique(columns.pop("cell"), return_index=True)
        for cell, start, stop in zip(cells.tolist(), starts, [*starts[1:], None], strict=False):
            yield CellTrials(cell, {k: v[start:stop] for k, v in columns.items()}, ends[cell])


def _read_cells(
    connection: Connection, span: list[Any], intervals: int
) -> tuple[dict[str, Any], dict[int, dict[int, TrackEnd]]]:
    within = "s.run = ? AND s.cell BETWEEN ? AND ?"
    evidence = "".join(f", coalesce(evidence[{n + 1}], 'nan') AS e{n}" for n in range(intervals))
    columns: dict[str, Any] = connection.execute(
        f"SELECT cell, value, track, target, response{evidence} FROM main.series s "
        f"JOIN main.trials t ON t.series = s.series AND t.trial < s.trials WHERE {within} "
        "ORDER BY cell, track, CASE WHEN s.series IN (SELECT series FROM main.tracks) "
        "THEN 0 ELSE value END, trial",
        span,
    ).fetchnumpy()
    columns["evidence"] = np.column_stack([columns.pop(f"e{n}") for n in range(intervals)])
    ends: dict[int, dict[int, TrackEnd]] = defaultdict(dict)
    for cell, track, stopped, summary in connection.execute(
        "SELECT cell, track, stopped, summary FROM main.series s JOIN main.tracks USING (series) "
        f"WHERE {within} ORDER BY cell, track",
        span,
    ).fetchall():
        ends[cell][track] = TrackEnd(stopped, summary)
    return columns, ends
