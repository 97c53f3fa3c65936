"""Chooses what a report holds, according to whether its run is an experiment, fit or battery."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from hearsim.protocol.fit.section import SCHEMA_SUFFIX
from hearsim.report.figures.board import board_pictures
from hearsim.report.figures.canvas import Picture
from hearsim.report.figures.experiment import experiment_pictures
from hearsim.report.figures.fit import fit_pictures
from hearsim.report.figures.gallery import Gallery
from hearsim.report.findings import Findings
from hearsim.report.methods.assembly import Methods, methods
from hearsim.report.methods.board import board_methods
from hearsim.report.methods.fit import fit_methods
from hearsim.report.sections import BoardSections, FitSections, Section, Sections


class _RunKind(NamedTuple):
    pictures: Callable[[Findings], dict[str, list[Picture]]]
    sections: type[Sections]
    methods: Callable[[Findings], Methods]


def _kind_of(findings: Findings) -> _RunKind:
    if not findings.protocol:  # Only the battery's scoreboard has no protocol.
        return _RunKind(board_pictures, BoardSections, board_methods)
    if "fit" in findings.protocol and findings.schema.endswith(f"__{SCHEMA_SUFFIX}"):
        return _RunKind(fit_pictures, FitSections, fit_methods)
    return _RunKind(experiment_pictures, Sections, methods)


class Contents:
    """The figures, sections and Methods of one run's report."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self._kind = _kind_of(findings)

    @cached_property
    def gallery(self) -> Gallery:
        return Gallery(self._kind.pictures(self.findings))

    def sections(self) -> list[Section]:
        """Return the sections that have something to show."""
        sections = self._kind.sections(self.findings, self.gallery)
        return [each for each in sections if each.images or each.tables or each.notes]

    def methods(self) -> Methods:
        return self._kind.methods(self.findings)
