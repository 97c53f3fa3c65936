"""The report as one HTML file."""

import base64
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import jinja2
import pandas as pd

from hearsim.base.methods import counted
from hearsim.report.board_text import remarks
from hearsim.report.figures.canvas import encoded
from hearsim.report.figures.gallery import Gallery
from hearsim.report.figures.summaries import shortfalls
from hearsim.report.findings import Findings
from hearsim.report.labels import heading
from hearsim.report.methods.assembly import Methods, methods
from hearsim.report.methods.board import board_methods
from hearsim.report.methods.fit import fit_methods
from hearsim.report.tables import MOST_ROWS, ReportTable, readable, without_threshold

_FIGURES_PER_TOPIC = 4
_SHOWN_APART = ("accuracy", "thresholds", "problems", "hearing_loss")


class Image(NamedTuple):
    name: str
    caption: str
    svg_base64: str


@dataclass
class Section:
    title: str
    notes: list[str] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    tables: list[tuple[str, ReportTable]] = field(default_factory=list)
    """Each with the name of its view, if it is one."""
    warns: bool = False


def page(findings: Findings, gallery: Gallery, stamp: str) -> str:
    """`stamp` tells one state of a run from another."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hearsim.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    layout = _FitSections if findings.is_fit else _BoardSections if findings.is_board else _Sections
    sections = layout(findings, gallery)
    return environment.get_template("page.html").render(
        run=findings,
        stamp=stamp,
        facts=_facts(findings),
        sections=[each for each in sections if each.images or each.tables or each.notes],
        methods=methods_of(findings),
        protocol=json.dumps(findings.protocol, indent=2, ensure_ascii=False),
    )


def methods_of(findings: Findings) -> Methods:
    """For a fit, a scoreboard or an experiment, whichever the run is."""
    if findings.is_fit:
        return fit_methods(findings)
    return board_methods(findings) if findings.is_board else methods(findings)


def _facts(findings: Findings) -> list[str]:
    facts = [f"run {findings.run}", findings.status]
    if findings.finished_utc:
        facts.append(f"{findings.finished_utc:%Y-%m-%d %H:%M} UTC")
    if len(findings.cells):
        facts += [counted(len(findings.cells), "cell"), findings.trials_text]
    if len(thresholds := findings.views["thresholds"]):
        found = (thresholds["status"] == "ok").sum()
        facts.append(f"{found:,} of {counted(len(thresholds), 'threshold')} found")
    return facts


@dataclass(frozen=True)
class _Sections:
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
            own = [view, *[f"{view}_points"] * findings.has_people(view)]
            what = titles.get(view) or kind.replace("_", " ")
            section = self._section(
                view if view == what else f"{view}: {what}", f"view-{view}", *own
            )
            if any(name in views[view] for name in ("p", "p_corrected")):
                section.notes.append(
                    "A p value over virtual subjects reflects what was drawn anew for each of them "
                    "(subjects_differ_in), and not a population of people."
                )
            yield section
            shown.update(own)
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


class _FitSections(_Sections):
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
        # In full, since the values are there to be copied.
        best.tables.append(("parameters", readable(views["parameters"], ["value"])))
        yield best
        yield self._section("Error surface", "surface")
        against = self._section("Against the people", "points", "summary", "points")
        if views["summary"]["scale"].iloc[0] == "ratio":
            against.notes.append("RMSE, bias and standard errors are factors, and 1 is perfect.")
        yield against
        yield self._section("Evaluations", "", "evaluations")


class _BoardSections(_Sections):
    def __iter__(self) -> Iterator[Section]:
        views = self.findings.views
        errors = self._section("Errors against people", "errors", "board")
        errors.notes += remarks(views["board"], views["scores"])
        yield errors
        yield self._section("Thresholds", "thresholds", "points")
        yield self._section("Tasks", "", "scores")
