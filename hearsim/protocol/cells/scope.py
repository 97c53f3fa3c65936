"""The `$names` of a protocol: which exist, which parts read them, and checks of their use."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hearsim.base.errors import KeyPath, Mistakes, suggest
from hearsim.base.result_columns import RESERVED_COLUMNS
from hearsim.protocol.cells.conditions import Level, read_levels
from hearsim.protocol.cells.listeners import ListenerTable
from hearsim.protocol.cells.names import Use, uses
from hearsim.protocol.reading.errors import collecting
from hearsim.protocol.reading.outline import Outline
from hearsim.protocol.training.section import without_training_names

_SECTIONS = ("stimulus", "periphery", "central", "listeners", "observers", "procedure", "measures")
_MAX_CHAIN = 3


class Scope:
    """The conditions and the variable of a protocol, and where each is read.

    Creating one raises Mistakes if a name is undefined, unused, misused or clashes with another.
    """

    def __init__(self, outline: Outline, listeners: ListenerTable) -> None:
        self.listeners = listeners
        variable = outline.procedure.get("variable")
        self.variable = variable if isinstance(variable, str) else None
        self._given = outline.conditions
        sections = {key: getattr(outline, key) for key in _SECTIONS}
        sections["observers"] = {
            k: without_training_names(v, self.variable) for k, v in outline.observers.items()
        }
        direct = list(uses(sections))
        every = [*direct, *uses(outline.conditions, ("conditions",))]
        records = {use.name for use in every if use.field is not None}
        mistakes = Mistakes()
        self.levels: dict[str, list[Level]] = {}
        for name, given in outline.conditions.items():
            with collecting(mistakes, "conditions", name):
                self.levels[name] = read_levels(name, given, name in records)
        mistakes.raise_any()
        self._check_columns(mistakes)
        for use in every:
            if reason := self._fault(use):
                mistakes.add(use.path, reason)
        for section in ("thresholds", "analyses", "exclude"):
            for use in uses(outline.model_dump(mode="json", include={section})):
                mistakes.add(use.path, f"{use} cannot be used under {section}")
        mistakes.raise_any()
        self._reached = {name: list(self._reach(name, (), mistakes)) for name in self.levels}
        mistakes.raise_any()
        self._check_used([inner for use in direct for inner in self._with_reached(use)], mistakes)
        self._check_reference(outline, mistakes)
        mistakes.raise_any()

    def reads(self, *data: Any) -> list[str]:
        """The conditions that this data reads, directly or through other conditions' values."""
        names = self._names(list(data))
        return [name for name in self.levels if name in names]

    def reads_variable(self, data: Any) -> bool:
        """Whether this data reads the variable, directly or through a condition's values."""
        return self.variable in self._names(data)

    @property
    def columns(self) -> list[str]:
        """The names of the result columns that show conditions and patients' details."""
        shown = [column for levels in self.levels.values() for column in levels[0].columns]
        return [*self.listeners.columns, *shown]

    def _names(self, data: Any) -> set[str]:
        return {inner.name for use in uses(data) for inner in self._with_reached(use)}

    def _with_reached(self, use: Use) -> list[Use]:
        return [use, *self._reached.get(use.name, [])]

    def _reach(self, name: str, chain: tuple[str, ...], mistakes: Mistakes) -> Iterator[Use]:
        """The uses inside a condition's values, at any depth."""
        if name in chain or len(chain) >= _MAX_CHAIN:
            route = " -> ".join((*chain, name))
            mistakes.add(("conditions", chain[0]), f"refers in a circle or too deeply: {route}")
            mistakes.raise_any()
        inside = {(u.name, u.field): u for u in uses(self._given.get(name), ("conditions", name))}
        for use in inside.values():
            yield use
            if use.name in self.levels:
                yield from self._reach(use.name, (*chain, name), mistakes)

    def _fault(self, use: Use) -> str | None:
        known = [*self.levels, *filter(None, [self.variable])]
        if use.name not in known:
            return f"{use} is neither a condition nor the variable; {suggest(use.name, known)}"
        if use.field is not None:
            fields = self.levels[use.name][0].value if use.name in self.levels else {}
            if use.field not in fields:
                return f"${use.name} has no field '{use.field}'; {suggest(use.field, fields)}"
        return f"{use} has the wrong unit for this key" if use.wrong_unit else None

    def _check_columns(self, mistakes: Mistakes) -> None:
        owners: list[tuple[str, KeyPath]] = [
            (column, ("conditions", name))
            for name, levels in self.levels.items()
            for column in dict.fromkeys([name, *levels[0].columns])
        ]
        if self.variable is not None:
            owners.append((self.variable, ("procedure", "variable")))
        taken = dict.fromkeys(RESERVED_COLUMNS, "a column of the results")
        for column, path in owners:
            if not re.fullmatch(r"[^\W\d]\w*", column):
                mistakes.add(
                    path, f"'{column}' is not a valid name: use letters, digits and _, without $"
                )
            elif column.lower() in taken:
                mistakes.add(path, f"'{column}' clashes with {taken[column.lower()]}; rename it")
            taken.setdefault(column.lower(), f"the condition {path[1]}")
        for column, path in self.listeners.columns.items():
            if clash := taken.get(column.lower()):
                rename = f"rename it with keep: {{new_name: {column}}}"
                mistakes.add(path, f"'{column}' clashes with {clash}; {rename}")
            taken.setdefault(column.lower(), f"the kept column '{column}'")

    def _check_used(self, reached: list[Use], mistakes: Mistakes) -> None:
        used = {(use.name, use.field) for use in reached}
        names = {name for name, _ in used}
        if self.variable is not None and self.variable not in names:
            mistakes.add(("procedure", "variable"), f"is unused: nothing reads ${self.variable}")
        for name, levels in self.levels.items():
            if name not in names:
                mistakes.add(("conditions", name), f"is unused: nothing reads ${name}")
            elif (name, None) not in used:
                # An unread text may describe its record, but an unread number is a mistake.
                for field, shown in levels[0].columns.items():
                    if isinstance(shown, float) and (name, field) not in used:
                        mistakes.add(("conditions", name), f"nothing reads ${name}.{field}")

    def _check_reference(self, outline: Outline, mistakes: Mistakes) -> None:
        if self.reads_variable(outline.procedure):
            mistakes.add(("procedure",), f"cannot read its own variable, ${self.variable}")
        reference = outline.procedure.get("reference")
        if not isinstance(reference, Mapping):
            return
        heard = self._names(outline.stimulus)
        for key in map(str, reference):
            name, dot, field = key.partition(".")
            place = ("procedure", "reference", key)
            if name not in heard:
                mistakes.add(place, f"the stimulus does not read ${name}; {suggest(name, heard)}")
            elif reason := self._fault(Use(("reference",), name, field if dot else None)):
                mistakes.add(place, reason)
            elif not dot and any(u.name == name and u.field for u in uses(outline.stimulus)):
                mistakes.add(place, f"${name} is a record; name one field, as in {name}.FIELD")
