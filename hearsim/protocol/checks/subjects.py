"""Checks that a protocol's subjects, folds and classes fit together."""

from collections.abc import Sequence

from hearsim.base.errors import Mistakes
from hearsim.procedures.tasks.classification import Classification, Fold
from hearsim.protocol.cells.cell import Cell
from hearsim.protocol.cells.measures import MeasureCell
from hearsim.protocol.reading.outline import Outline, Variation


def can_vary(cells: Sequence[Cell], measure_cells: Sequence[MeasureCell]) -> list[Variation]:
    """The sources of variation between subjects that these cells and measures have."""
    designs = {cell.design for cell in cells}
    pathways = filter(None, (design.at(design.first_value).pathway for design in designs))
    ears = [each.periphery for each in pathways] + [each.periphery for each in measure_cells]
    splits = [d.procedure.split for d in designs if isinstance(d.procedure, Classification)]
    is_drawn: dict[Variation, bool] = {
        "fibres": any(ear.fibre_types for ear in ears),
        "noise": True,
        "weights": any(d.training and d.training.observer.draws_at_random for d in designs),
        "fold": any(not split.test_on for split in splits),
    }
    return [what for what, drawn in is_drawn.items() if drawn]


def check_subjects(
    outline: Outline,
    cells: Sequence[Cell],
    measure_cells: Sequence[MeasureCell],
    mistakes: Mistakes,
) -> None:
    """Refuse identical subjects, folds without subjects, and tests on training recordings."""
    subjects, procedures = outline.subjects, (cell.design.procedure for cell in cells)
    only_some = subjects.count > 1 and "noise" not in subjects.vary
    if only_some and set(drawn := can_vary(cells, measure_cells)).isdisjoint(subjects.vary):
        options = " or ".join(f"`{each}`" for each in drawn)
        mistakes.add(
            ("subjects", "vary"), f"the subjects would be identical copies; let {options} vary"
        )
    splits = [each.split for each in procedures if isinstance(each, Classification)]
    if splits and (folds := splits[0].folds) and "subjects" not in outline.model_fields_set:
        mistakes.add(
            ("procedure", "split", "folds"),
            f"each subject tests one fold, so add `subjects: {folds}`, or fewer to test only some",
        )
    _check_imported_weights(cells, mistakes)


def _check_imported_weights(cells: Sequence[Cell], mistakes: Mistakes) -> None:
    for cell in cells:
        plan, fold = cell.design.training, cell.design.procedure
        if plan and isinstance(fold, Fold) and (known := plan.known_recordings):
            for item in (each.item for each in fold.test if each.item.samples_key in known):
                mistakes.add(
                    plan.path,
                    f"its `weights` were trained on {item.name}, which subject {cell.subject} is "
                    "tested on; hold out the same recordings as then, as with `split.test_on`",
                )
                return


def check_classes(cells: Sequence[Cell], mistakes: Mistakes) -> None:
    """All cells share one view of trials, so they must classify in the same way."""
    procedures = {cell.design.procedure.content_key: cell.design.procedure for cell in cells}
    if len({(tuple(each.classes), each.by_frame) for each in procedures.values()}) > 1:
        mistakes.add(("procedure",), "needs the same classes, and the same `decide`, in all cells")
