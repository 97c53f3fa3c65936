"""Chooses the figures for the report of an experiment."""

from collections.abc import Iterator

from hearsim.analysis.human.published import cited_as
from hearsim.base.methods import listed
from hearsim.report.figures.by_condition import Outcome, condition_pictures
from hearsim.report.figures.canvas import Picture
from hearsim.report.figures.confusions import confusion_pictures
from hearsim.report.figures.intervals import interval_pictures
from hearsim.report.figures.learning import learning_pictures
from hearsim.report.figures.psychometric import psychometric_pictures
from hearsim.report.figures.summaries import pooled_accuracy
from hearsim.report.figures.tracks import track_pictures
from hearsim.report.findings import Findings
from hearsim.report.labels import heading


def experiment_pictures(findings: Findings) -> dict[str, list[Picture]]:
    """Return the figures by topic. The topic of an analysis or a measure is `view-NAME`."""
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


def _threshold(findings: Findings, column: str, **options: bool) -> Outcome:
    variable = findings.variable or ""
    return Outcome(column, heading(variable, after=" at threshold"), variable, **options)


def _thresholds(findings: Findings) -> list[Picture]:
    table, outcome = findings.views["thresholds"], _threshold(findings, "threshold", interval=True)
    columns = findings.identifying(table)
    return condition_pictures("thresholds", "Thresholds by condition.", table, columns, outcome)


def _accuracy(findings: Findings) -> list[Picture]:
    """Plot accuracy by condition, for a run that has no variable and so no psychometric
    functions."""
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
