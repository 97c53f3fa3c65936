"""A check that a level which the protocol varies does change the sound."""

from collections.abc import Sequence

from hearsim.base.errors import ParameterError
from hearsim.base.units import OFF
from hearsim.protocol.cells.cell import Cell
from hearsim.protocol.cells.names import Use, uses
from hearsim.protocol.cells.scope import Scope
from hearsim.protocol.reading.outline import Outline
from hearsim.stimuli.transforms.in_noise import snr_that_sets


def check_levels_count(outline: Outline, scope: Scope, cells: Sequence[Cell]) -> None:
    """Refuse to vary a level that `snr_db` overrides: the results would show unplayed levels."""
    templates = {cell.design.target: cell.design.first_value for cell in cells}
    stimuli = [template.at(value) for template, value in templates.items()]
    by_name: dict[str, list[Use]] = {}
    for use in uses(outline.stimulus):
        by_name.setdefault(str(use), []).append(use)
    for first, *others in by_name.values():
        if (
            stimuli
            and _varies(first, scope)
            and all(u.path and snr_that_sets(s, u.path) for u in (first, *others) for s in stimuli)
        ):
            raise ParameterError(
                ("stimulus", *first.path),
                f"snr_db sets this level, so {first} would change nothing; vary snr_db or the "
                "other part's level, or keep this part's level with `fixed`",
            )


def _varies(use: Use, scope: Scope) -> bool:
    """Whether the name takes several levels, and does not merely turn a sound on and off."""
    if use.name == scope.variable:
        return True
    values = [level.value for level in scope.levels[use.name]]
    levels = [value[use.field] if use.field else value for value in values]
    return len({v for v in levels if isinstance(v, int | float)} - {OFF}) > 1
