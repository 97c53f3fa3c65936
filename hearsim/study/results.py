"""The object that `hearsim.run` returns."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from hearsim.store.database import Database
from hearsim.store.queries import view
from hearsim.store.views import RunViews

if TYPE_CHECKING:
    from hearsim.report.figures.gallery import Gallery
    from hearsim.report.methods.assembly import Methods


@dataclass(frozen=True)
class Results:
    """The results of one run. Each view is read on first use, and later runs do not change it."""

    db: Path
    run: str
    schema: str
    new_trials: int
    """How many trials this call added to the database."""
    plot: Path | None = None
    """The main figure as a PNG file: the psychometric functions, if there are any."""
    report: Path | None = None
    """The HTML report."""

    def view(self, name: str) -> pd.DataFrame:
        """Return any view of the run by name, such as that of an analysis."""
        return view(Database(self.db), self.run, name)

    @cached_property
    def views(self) -> list[str]:
        """The names of the run's views."""
        with Database(self.db).reading() as connection:
            names = RunViews.of(connection, self.run).selects()
        return [name for name in names if not name.startswith("_")]

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A table with a row for each trial."""
        return self.view("trials")

    @cached_property
    def accuracy(self) -> pd.DataFrame:
        """A table of the proportion correct for each cell and value of the variable."""
        return self.view("accuracy")

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        """A table with a row for each cell and threshold rule."""
        return self.view("thresholds")

    @cached_property
    def figures(self) -> "Gallery":
        """The report's Matplotlib figures by name, such as `figures["thresholds"]`."""
        from hearsim.report.contents import Contents
        from hearsim.study.run.report_data import gather

        return Contents(gather(Database(self.db), self.run)).gallery

    @cached_property
    def methods(self) -> "Methods":
        """The report's Methods paragraph, as `text`, and its `references`."""
        from hearsim.report.contents import Contents
        from hearsim.study.run.report_data import gather

        return Contents(gather(Database(self.db), self.run)).methods()
