"""The data from which a report is made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pandas as pd

from hearsim.base.methods import counted
from hearsim.base.result_columns import CELL_COLUMNS
from hearsim.protocol.reading.outline import sql_name
from hearsim.report.figures.sketches import Example
from hearsim.report.methods.passages import Passage

Settings = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Findings:
    """Everything that was read from the database for one run's report."""

    run: str
    name: str
    preset: str | None
    schema: str
    status: str
    finished_utc: datetime | None
    seed: int
    versions: Mapping[str, str]
    variable: str | None
    conditions: Sequence[str]
    classes: Sequence[str]
    by_frame: bool
    """Whether a row of trials is one frame of a recording."""
    protocol: Settings
    """The protocol as written, with its preset and overrides applied."""
    resolved: Settings
    """`thresholds`, `analyses` and `measures` with their defaults; a measure has a list of its
    variants. Empty after `report=False`."""
    passages: Sequence[Passage]
    """The passages of the Methods that the run stored."""
    designs: Sequence[Settings]
    """The distinct sets of resolved components, with `listener_name` and `observer_name`."""
    cells: pd.DataFrame
    """The identifying columns of each cell, and its `#error`."""
    views: Mapping[str, pd.DataFrame]
    """Every view of the run except `trials`."""
    tracks: pd.DataFrame
    """The trials of some of the adaptive tracks."""
    confusions: pd.DataFrame
    """Counts of `trials` by cell, `target` and `response`, if the answers are classes."""
    examples: Sequence[Example]

    @property
    def keys(self) -> list[str]:
        """The columns that identify a cell."""
        return [*CELL_COLUMNS, *self.conditions]

    @property
    def trials_text(self) -> str:
        rows = int(self.views["accuracy"]["trials"].sum())
        return counted(rows, "frame decision" if self.by_frame else "trial")

    def section(self, name: str) -> dict[str, Settings]:
        """The rules, analyses or measures, by the names that the protocol gives them."""
        entries = self.resolved.get(name) or self.protocol.get(name) or {}
        return {
            str(key): settings[0] if isinstance(settings, list) else settings or {}
            for key, settings in entries.items()
        }

    def tables(self, section: str) -> list[tuple[str, str, pd.DataFrame]]:
        """The view's name, the kind and the table of each analysis or measure that has one."""
        named = ((sql_name(name), each) for name, each in self.section(section).items())
        return [(n, str(s.get("kind")), self.views[n]) for n, s in named if n in self.views]

    def identifying(self, table: pd.DataFrame, *others: str) -> list[str]:
        """Return the columns that identify a table's points after subjects are pooled."""
        names = ["listener", "observer", "rule", *self.conditions, self.variable, *others]
        return [name for name in dict.fromkeys(names) if name and name in table]

    def has_people(self, view: str) -> bool:
        """Whether an analysis has a view NAME_points with the model's and the human values."""
        return {"model", "human", "citation"} <= set(self.views.get(f"{view}_points", ()))
