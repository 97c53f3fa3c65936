"""The scoreboard: adding a model to the database's, and showing it."""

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
    """All the models that a database has scored at one size."""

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
    """Put one model's scores on the board."""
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
    """Scores of a model or of a task that has changed since are no longer comparable, and go."""
    old, new = earlier["scores"], scores.iloc[0]
    is_own, now = (
        old["model"] == new["model"],
        old["task"].map(scores.set_index("task")["task_key"]),
    )
    other_task = now.notna() & (now != old["task_key"])
    other_noise = old["fitted_on"].isin(old.loc[other_task, "task"])
    replaced = is_own & (now.notna() | (old["model_key"] != new["model_key"]))
    kept = old[~(other_task | other_noise | replaced)]
    kept_points = earlier["points"].merge(kept[["model", "task"]])

    def joined(*tables: pd.DataFrame) -> pd.DataFrame:
        filled = [table.dropna(axis=1, how="all") for table in tables if len(table)]
        return pd.concat(filled or tables[-1:]).reindex(columns=tables[-1].columns)

    return joined(kept, scores), joined(kept_points, points)
