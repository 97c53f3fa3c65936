"""The sections of a report: their figures, tables and notes."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from hearsim.report.board_text import remarks
from hearsim.report.figures.canvas import encoded
from hearsim.report.figures.gallery import Gallery
from hearsim.report.figures.summaries import shortfalls
from hearsim.report.findings import Findings
from hearsim.report.labels import heading
from hearsim.report.tables import MOST_ROWS, ReportTable, readable, without_threshold

_FIGURES_PER_TOPIC = 4
_SHOWN_APART = ("accuracy", "thresholds", "problems", "hearing_loss")


class Image(NamedTuple):
    """A figure as it is embedded in the page."""

    name: str
    caption: str
    svg_base64: str


@dataclass
class Section:
    """One titled part of a report."""

    title: str
    notes: list[str] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    tables: list[tuple[str, ReportTable]] = field(default_factory=list)
    """Each table comes with the name of its view, which is empty if it is not a view."""
    warns: bool = False


@dataclass(frozen=True)
class Sections:
    """The sections of an experiment's report, in order."""

    findings: Findings
    gallery: Gallery

    def __iter__(self) -> Iterator[Section]:
        findings, views = self.findings, self.findings.views
        yield self._problems()
        stimuli = self._section("Stimuli and responses", "stimuli")
        if not findings.resolved:
            stimuli.notes.append("No examples were stored. Running the protocol again adds them.")
        yield stimuli
        yield self._hearing_loss()
        yield self._section("Psychometric functions", "psychometric")
        yield self._section("Accuracy", "accuracy", *["accuracy"] * views["thresholds"].empty)
        yield self._section("Tracks", "tracks")
        thresholds = self._section("Thresholds", "thresholds", "thresholds")
        if thresholds.tables:
            what = heading(findings.variable or "", after=" at threshold")
            thresholds.notes.append(f"The table has the {what}, and the ends of its 95 % interval.")
        yield thresholds
        yield self._missing()
        yield self._section("Confusions", "confusions")
        yield self._section("Learning curves", "learning")
        shown, titles = set(_SHOWN_APART), {each.view: each.title for each in findings.passages}
        for view, kind, _ in findings.tables("analyses") + findings.tables("measures"):
            names = [view, *[f"{view}_points"] * findings.has_people(view)]
            what = titles.get(view) or kind.replace("_", " ")
            section = self._section(
                view if view == what else f"{view}: {what}", f"view-{view}", *names
            )
            if any(name in views[view] for name in ("p", "p_corrected")):
                section.notes.append(
                    "A p value over virtual subjects reflects what was drawn anew for each of them "
                    "(subjects_differ_in), and not a population of people."
                )
            yield section
            shown.update(names)
        yield self._section("Other views", "", *(name for name in views if name not in shown))

    def _table(self, table: pd.DataFrame, most: int | None = MOST_ROWS) -> ReportTable:
        return readable(table, [*self.findings.identifying(table), "subject"], most)

    def _section(self, title: str, topic: str, *views: str) -> Section:
        section, pictures = Section(title), self.gallery.topics.get(topic, [])
        for name, caption, _ in pictures[:_FIGURES_PER_TOPIC]:
            svg = encoded(self.gallery[name], "svg")
            section.images.append(Image(name, caption, base64.b64encode(svg).decode()))
        if len(pictures) > _FIGURES_PER_TOPIC:
            section.notes.append(
                f"These are the first {_FIGURES_PER_TOPIC} of {len(pictures)} figures. "
                "“hearsim report --figures DIR” writes them all."
            )
        tables = ((view, self.findings.views[view]) for view in views)
        section.tables += [(view, self._table(table)) for view, table in tables if len(table)]
        return section

    def _problems(self) -> Section:
        section = Section("What went wrong", warns=True)
        if self.findings.status == "incomplete":
            section.notes.append("This run is not finished. The same command goes on with it.")
        if len(problems := self.findings.views.get("problems", pd.DataFrame())):
            section.tables.append(("problems", self._table(problems)))
        return section

    def _hearing_loss(self) -> Section:
        if (table := self.findings.views.get("hearing_loss")) is None:
            return Section("")
        if (missed := shortfalls(table)).empty:
            return self._section("Hearing loss", "", "hearing_loss")
        note = "The model does not reach the requested loss at these frequencies."
        return Section("Hearing loss", [note], [], [("", self._table(missed, None))], warns=True)

    def _missing(self) -> Section:
        section = Section("Cells without a threshold")
        if len(missing := without_threshold(self.findings)):
            section.tables.append(("", self._table(missing, None)))
        elif len(self.findings.views["thresholds"]):
            section.notes.append("Every cell has a threshold.")
        return section


class FitSections(Sections):
    """The sections of a fit's report."""

    def __iter__(self) -> Iterator[Section]:
        views = self.findings.views
        yield self._problems()
        if "parameters" not in views:
            errors = self.findings.cells.dropna(subset="#error").rename(columns={"#error": "error"})
            yield Section(
                "Cells that failed", tables=[("", self._table(errors))] * (not errors.empty)
            )
            return
        yield Section(
            "Before you use these values", views["remarks"]["remark"].tolist(), warns=True
        )
        best = Section("Best values", ["From lower to upper is the 95 % interval."])
        # The values are not rounded, because users copy them.
        best.tables.append(("parameters", readable(views["parameters"], ["value"])))
        yield best
        yield self._section("Error surface", "surface")
        against = self._section("Against the people", "points", "summary", "points")
        if views["summary"]["scale"].iloc[0] == "ratio":
            against.notes.append("RMSE, bias and standard errors are factors, and 1 is perfect.")
        yield against
        yield self._section("Evaluations", "", "evaluations")


class BoardSections(Sections):
    """The sections of the report of the battery's scoreboard."""

    def __iter__(self) -> Iterator[Section]:
        views = self.findings.views
        errors = self._section("Errors against people", "errors", "board")
        errors.notes += remarks(views["board"], views["scores"])
        yield errors
        yield self._section("Thresholds", "thresholds", "points")
        yield self._section("Tasks", "", "scores")
