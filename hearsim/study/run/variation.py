"""Finds what differs between subjects, which decides whether they count as replicates."""

from hearsim.base.errors import ParameterError
from hearsim.protocol.checks.subjects import can_vary
from hearsim.protocol.protocol import Protocol


def varying(protocol: Protocol, observer: str | None = None) -> list[str]:
    """Return the entries of `subjects.vary` that affect one observer's cells.

    Without `observer`, all cells and measures are considered.
    """
    cells = [cell for cell in protocol.cells if observer in (None, cell.observer)]
    drawn = can_vary(cells, protocol.measure_cells if observer is None else [])
    return [what for what in drawn if what in protocol.outline.subjects.vary]


def check_replicates(protocol: Protocol) -> None:
    """Refuse analyses that take dependent trials as independent, which would make p too small."""
    for name, analysis in protocol.analyses.items():
        several = protocol.outline.subjects.count > 1
        if "subject" in analysis.replicates and several and set(varying(protocol)) <= {"weights"}:
            raise ParameterError(
                ("analyses", name),
                "would count each trial once for every subject, since all judge the same "
                "responses; leave `subject` out for an analysis of each, or let `noise` vary",
            )
        if "frame" in analysis.replicates and any(
            cell.design.procedure.by_frame for cell in protocol.cells
        ):
            raise ParameterError(
                ("analyses", name),
                "would count the frames of one recording as independent trials; use "
                "`decide: recording`, or choose one frame with `where`",
            )
