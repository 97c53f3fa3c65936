"""Assembles a run's Methods from its stored passages and its results."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hearsim.analysis.human.published import cited_as
from hearsim.base.methods import counted, listed, quoted, sentences, settings_text
from hearsim.report.findings import Findings
from hearsim.report.methods.passages import Passage

_MOST_SETTINGS = 12


class Methods(NamedTuple):
    """The Methods section: paragraphs separated by blank lines, and the references that they
    cite."""

    text: str
    references: list[str]

    def __str__(self) -> str:
        return "\n\n".join(filter(None, (self.text, "\n".join(self.references))))


def assembled(passages: Iterable[Passage]) -> Methods:
    """Join passages into paragraphs, which are ordered by their first passage."""
    paragraphs: dict[str, list[str]] = {}
    references = set()
    for each in passages:
        paragraphs.setdefault(each.paragraph, []).append(each.text)
        references.update(each.references)
    texts = filter(None, (sentences(*parts) for parts in paragraphs.values()))
    return Methods("\n\n".join(f"{text}." for text in texts), sorted(references, key=str.lower))


def human_source(citation: object) -> tuple[str, list[str]]:
    """Return the citation that follows a dataset's name in the text, and its reference entry."""
    if not isinstance(citation, str) or not citation.strip():
        return "", []
    return f" ({cited_as(citation)})", [citation]


def methods(findings: Findings) -> Methods:
    return assembled(_passages(findings))


def _passages(findings: Findings) -> Iterator[Passage]:
    version = findings.versions.get("hearsim", "")
    opening = f"The experiment was simulated with hearsim {version} (random seed {findings.seed})"
    yield Passage("design", opening, [])
    for each in findings.passages or _stored_settings(findings):
        if each.view and each.view not in findings.views:
            yield Passage(
                each.paragraph, f"The {each.paragraph} {quoted(each.view)} gave no result", []
            )
        else:
            yield each
            yield from _people(findings, each)
    yield Passage("listeners", _reached_loss(findings), [])
    yield Passage("procedure", _trials(findings), [])
    yield Passage("thresholds", _missing_thresholds(findings), [])


def _stored_settings(findings: Findings) -> Iterator[Passage]:
    """List the settings of a run that stored no passages, such as one from an earlier release."""
    yield Passage("design", "The run holds no description of itself, so its settings follow", [])
    parts = dict.fromkeys(part for design in findings.designs for part in design)
    for part in parts:
        variants = (design.get(part) for design in findings.designs)
        texts = [
            *dict.fromkeys(settings_text(s, skipped=()) for s in variants if isinstance(s, dict))
        ]
        shown = "; or ".join(texts[:_MOST_SETTINGS])
        if more := len(texts[_MOST_SETTINGS:]):
            shown += f"; or one of {more} others"
        yield Passage(part, f"{part.capitalize()}: {shown}" * bool(shown), [])
    for section in ("thresholds", "measures", "analyses"):
        for name, settings in findings.section(section).items():
            text = f"{section.capitalize()}, {quoted(name)}: {settings_text(settings, skipped=())}"
            yield Passage(section, text, [])


def _people(findings: Findings, analysis: Passage) -> Iterator[Passage]:
    if analysis.view and findings.has_people(analysis.view):
        first = findings.views[f"{analysis.view}_points"].iloc[0]
        source, references = human_source(first["citation"])
        text = f"The human data were the dataset {quoted(first['dataset'])}{source}"
        yield Passage(analysis.paragraph, text, references)


def _reached_loss(findings: Findings) -> str:
    table = findings.views.get("hearing_loss")
    if table is None or table.empty:
        return ""
    miss_db = (table["reached_db_hl"] - table["requested_db_hl"]).abs().max()
    return (
        "At the audiograms' frequencies, the model's threshold shifts were within "
        f"{max(1, math.ceil(miss_db))} dB of those requested"
    )


def _trials(findings: Findings) -> str:
    if findings.cells.empty:
        return ""
    cells = counted(len(findings.cells), "cell")
    failed = int(findings.cells["#error"].notna().sum())
    return sentences(
        "The run is not finished" * (findings.status == "incomplete"),
        f"The results hold {findings.trials_text} in {cells}, where a cell is one combination of "
        "listener, observer, subject and conditions",
        f"Of these cells, {failed} failed" * bool(failed),
    )


def _missing_thresholds(findings: Findings) -> str:
    statuses = findings.views["thresholds"]["status"]
    missing = statuses[statuses != "ok"].value_counts()
    if not missing.sum():
        return ""
    reasons = listed(f"{count} {quoted(status)}" for status, count in missing.items() if count)
    return f"Of {counted(len(statuses), 'threshold')}, {missing.sum()} had no estimate ({reasons})"
