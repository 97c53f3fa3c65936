"""Adds a model's scores to the scoreboard in the database, and formats the scoreboard."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hearsim.analysis.compare.scoreboard import ranking
from hearsim.base.version import __version__
from hearsim.protocol.reading.outline import sql_name
from hearsim.report.board_text import explanation, overview, remarks
from hearsim.store.boards import read_board, write_board
from hearsim.store.database import Database
from hearsim.study.printing import file_lines, table_text


@dataclass(frozen=True, eq=False)
class Board:
    """The scoreboard: the scores of all the models that a database holds for one preset."""

    db: Path
    run: str
    schema: str
    board: pd.DataFrame
    """A row for each model, the best first."""
    scores: pd.DataFrame
    """A row for each model and task."""
    points: pd.DataFrame
    """A row for each threshold."""
    new_trials: int = 0
    """How many trials this call added to the database."""
    plot: Path | None = None
    report: Path | None = None

    def __str__(self) -> str:
        lines = [
            *(table_text(overview(self.board, self.scores)), ""),
            *(*explanation(self.scores), ""),
            *(*remarks(self.board, self.scores), ""),
            f"{self.new_trials:,} new trials in {self.db}; see {self.schema}.board",
            *file_lines(self.plot, self.report),
        ]
        return "\n".join(lines)


def publish(
    database: Database, preset: str | None, scores: pd.DataFrame, points: pd.DataFrame
) -> Board:
    """Store one model's scores, and return the updated scoreboard."""
    schema = "__".join(map(sql_name, filter(None, ("battery", preset))))
    header: dict[str, Any] = {"name": "battery", "preset": preset, "schema_name": schema}
    header["versions"] = {"hearsim": __version__}
    with database.writing() as connection:
        if earlier := read_board(connection, schema):
            scores, points = _merged(earlier, scores, points)
        texts = [name for name in ("fitted_on", "run") if name in scores]
        scores = scores.astype(dict.fromkeys(texts, "string"))
        scores, points = (
            table.sort_values(["model", "task"], kind="stable", ignore_index=True)
            for table in (scores, points)
        )
        tables = {"board": ranking(scores), "scores": scores, "points": points}
        run = write_board(connection, header, tables)
        stored = read_board(connection, schema)
    return Board(database.path, run, schema, stored["board"], stored["scores"], stored["points"])


def _merged(
    earlier: Mapping[str, pd.DataFrame], scores: pd.DataFrame, points: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Add the new scores to the earlier ones, and drop those whose model or task has changed."""
    old, new = earlier["scores"], scores.iloc[0]
    same_model, new_task_key = (
        old["model"] == new["model"],
        old["task"].map(scores.set_index("task")["task_key"]),
    )
    task_changed = new_task_key.notna() & (new_task_key != old["task_key"])
    noise_outdated = old["fitted_on"].isin(old.loc[task_changed, "task"])
    replaced = same_model & (new_task_key.notna() | (old["model_key"] != new["model_key"]))
    kept = old[~(task_changed | noise_outdated | replaced)]
    kept_points = earlier["points"].merge(kept[["model", "task"]])

    def joined(*tables: pd.DataFrame) -> pd.DataFrame:
        filled = [table.dropna(axis=1, how="all") for table in tables if len(table)]
        return pd.concat(filled or tables[-1:]).reindex(columns=tables[-1].columns)

    return joined(kept, scores), joined(kept_points, points)
