"""`exclude`: cells that a protocol leaves out."""

from collections.abc import Iterable, Mapping
from typing import Any

from hearsim.base.errors import Mistakes, suggest
from hearsim.base.units import OFF
from hearsim.protocol.cells.conditions import is_off
from hearsim.protocol.cells.scope import Scope
from hearsim.protocol.reading.outline import Outline


class Exclusion:
    """The rules under `exclude`. Creating one raises Mistakes for an unknown column or value."""

    def __init__(self, outline: Outline, scope: Scope) -> None:
        shown: dict[str, Iterable[Any]] = {
            "listener": scope.listeners.members,
            "observer": outline.observers,
            "subject": range(outline.subjects.count),
            **{column: scope.listeners.values(column) for column in scope.listeners.columns},
        }
        for levels in scope.levels.values():
            for column in levels[0].columns:
                shown[column] = [level.columns[column] for level in levels]
        self._rules: list[dict[str, list[Any]]] = []
        mistakes = Mistakes()
        for index, rule in enumerate(outline.exclude):
            self._rules.append({})
            for column, given in rule.items():
                place = ("exclude", index, column)
                if column not in shown:
                    mistakes.add(place, f"cells have no such column; {suggest(column, shown)}")
                    continue
                self._rules[-1][column] = []
                for wanted in given if isinstance(given, list) else [given]:
                    forms = (wanted, str(wanted), OFF if is_off(wanted) else wanted)
                    matches = [value for value in shown[column] if value in forms]
                    if not matches:
                        options = suggest(wanted, map(str, shown[column]))
                        mistakes.add(place, f"no cell has the value {wanted}; {options}")
                    self._rules[-1][column] += matches
        mistakes.raise_any()
        self._unapplied = set(range(len(self._rules)))

    def covers(self, row: Mapping[str, Any]) -> bool:
        """Whether the cell with these columns is left out. Records which rules matched it."""
        applied = {
            index
            for index, rule in enumerate(self._rules)
            if all(column in row and row[column] in values for column, values in rule.items())
        }
        self._unapplied -= applied
        return bool(applied)

    def check_applied(self, remaining: int) -> None:
        """Raise Mistakes if a rule has matched no cell, or if no cell remains."""
        mistakes = Mistakes()
        for index in sorted(self._unapplied):
            mistakes.add(("exclude", index), "matches no cell")
        if remaining == 0:
            mistakes.add(("exclude",), "leaves no cell")
        mistakes.raise_any()
