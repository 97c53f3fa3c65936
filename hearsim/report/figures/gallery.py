"""Which figures a run has."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from matplotlib.figure import Figure

from hearsim.analysis.human.published import cited_as
from hearsim.base.errors import suggest
from hearsim.base.methods import listed
from hearsim.report.figures.board import board_pictures
from hearsim.report.figures.by_condition import Outcome, condition_pictures
from hearsim.report.figures.canvas import Picture
from hearsim.report.figures.confusions import confusion_pictures
from hearsim.report.figures.fit import fit_pictures
from hearsim.report.figures.intervals import interval_pictures
from hearsim.report.figures.learning import learning_pictures
from hearsim.report.figures.psychometric import psychometric_pictures
from hearsim.report.figures.summaries import pooled_accuracy
from hearsim.report.figures.tracks import track_pictures
from hearsim.report.findings import Findings
from hearsim.report.labels import heading


class Gallery(Mapping[str, Figure]):
    """A run's Matplotlib figures by name. Each is drawn when it is first asked for."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._drawn: dict[str, Figure] = {}

    @cached_property
    def topics(self) -> dict[str, list[Picture]]:
        """The figures of each topic. That of an analysis or measure is `view-` and its name."""
        findings = self._findings
        if findings.is_board:
            return board_pictures(findings)
        if findings.is_fit:
            return fit_pictures(findings)
        topics = {
            "psychometric": psychometric_pictures(findings),
            "accuracy": _accuracy(findings),
            "thresholds": _thresholds(findings),
            "tracks": track_pictures(findings),
            "confusions": _confusions(findings),
            "learning": learning_pictures(findings),
            **{f"view-{view}": pictures for view, pictures in _of_views(findings)},
            "stimuli": interval_pictures(findings.examples),
        }
        return {topic: pictures for topic, pictures in topics.items() if pictures}

    @cached_property
    def _pictures(self) -> dict[str, Picture]:
        return {each.name: each for pictures in self.topics.values() for each in pictures}

    def __getitem__(self, name: str) -> Figure:
        if name not in self._pictures:
            raise KeyError(f"the run has no figure '{name}'; {suggest(name, self._pictures)}")
        if name not in self._drawn:
            self._drawn[name] = self._pictures[name].draw()
        return self._drawn[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._pictures)

    def __len__(self) -> int:
        return len(self._pictures)

    def __contains__(self, name: object) -> bool:
        return name in self._pictures

    def __repr__(self) -> str:
        return f"<figures: {', '.join(self)}>"


def _threshold(findings: Findings, column: str, **options: bool) -> Outcome:
    variable = findings.variable or ""
    return Outcome(column, heading(variable, after=" at threshold"), variable, **options)


def _thresholds(findings: Findings) -> list[Picture]:
    table, outcome = findings.views["thresholds"], _threshold(findings, "threshold", interval=True)
    columns = findings.identifying(table)
    return condition_pictures("thresholds", "Thresholds by condition.", table, columns, outcome)


def _accuracy(findings: Findings) -> list[Picture]:
    """Takes the place of psychometric functions if nothing is varied within a cell."""
    table = findings.views["accuracy"]
    if findings.variable or table.empty:
        return []
    table = pooled_accuracy(table, findings.keys)
    outcome, columns = Outcome("p_correct", "proportion correct"), findings.identifying(table)
    return condition_pictures("accuracy", "Accuracy by condition.", table, columns, outcome)


def _confusions(findings: Findings) -> list[Picture]:
    counts = findings.confusions
    pooled = ["subjects"] * (findings.cells["subject"].nunique() > 1)
    pooled += [f"all values of {findings.variable}"] * bool(findings.variable)
    caption = "Confusion matrices" + f", pooled over {listed(pooled)}" * bool(pooled) + "."
    columns = findings.identifying(counts)
    return confusion_pictures("confusions", caption, counts, columns, findings.classes)


def _of_views(findings: Findings) -> Iterator[tuple[str, list[Picture]]]:
    for view, _, table in findings.tables("analyses"):
        name = f"analysis-{view}"
        if findings.has_people(view):
            yield view, _with_people(findings, name, view)
        elif {"target", "response", "trials", "proportion"} <= set(table):
            columns = findings.identifying(table, "subject")
            caption = "Confusion matrices."
            yield view, confusion_pictures(name, caption, table, columns, findings.classes)
    for view, kind, table in findings.tables("measures"):
        columns = findings.identifying(table, "frequency_hz")
        if "threshold_db_hl" in table:
            caption, outcome = "Model audiograms.", Outcome("threshold_db_hl", "threshold (dB HL)")
        elif "score" in table:
            caption, outcome = f"{kind.upper()} by condition.", Outcome("score", kind.upper())
        else:
            continue
        yield view, condition_pictures(f"measure-{view}", caption, table, columns, outcome)


def _with_people(findings: Findings, name: str, view: str) -> list[Picture]:
    points = findings.views[f"{view}_points"]
    if "rule" in points:
        outcome = _threshold(findings, "model", with_people=True)
    else:
        outcome = Outcome("model", "proportion correct", with_people=True)
    sources = [cited_as(each) for each in points["citation"].dropna().unique() if each]
    sources = sources or [str(each) for each in points["dataset"].dropna().unique()]
    spread = listed(points["human_spread"].dropna().unique(), "or")
    people = f"people, from {'; '.join(sources)}." + f" Their bars: {spread}." * bool(spread)
    people += " Dots are interpolated between measured values." * bool(points["interpolated"].any())
    points = points.astype(dict.fromkeys(["human", "human_lower", "human_upper"], float))
    columns = findings.identifying(points, "class")
    pictures = condition_pictures(name, f"The model beside {people}", points, columns, outcome)
    if "scaled" in points:
        caption = f"The model, scaled to human performance, beside {people}"
        scaled = Outcome("scaled", "scaled proportion correct", with_people=True)
        pictures += condition_pictures(f"{name}-scaled", caption, points, columns, scaled)
    return pictures
