"""The listeners of a protocol, where each row of a table of patients becomes a listener."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hearsim.base.errors import KeyPath, Mistakes, ParameterError
from hearsim.periphery.audiograms.patients import Patients
from hearsim.protocol.cells.conditions import Scalar
from hearsim.protocol.cells.names import unescaped, uses
from hearsim.protocol.reading.errors import checking, collecting
from hearsim.protocol.reading.outline import Outline, Section

_MAY_VARY = ("ear", "no_response_db_hl")


class ListenerEntry(NamedTuple):
    """One listener's settings, as plain data that may still contain `$names`."""

    entry: str
    """The key under `listeners` that the listener comes from."""
    settings: Section
    kept: Mapping[str, Scalar] | None = None
    """A patient's result columns; None for a listener who is written out in the protocol."""


class ListenerTable:
    """All listeners of a protocol, by name.

    Creating one raises Mistakes if a file cannot be read, or two listeners would share a name.
    """

    def __init__(self, outline: Outline, context: Mapping[str, Any]) -> None:
        self.members: dict[str, ListenerEntry] = {}
        self.columns: dict[str, KeyPath] = {}
        """The columns named under `keep`, each with the key that first asks for it."""
        self._context = context
        mistakes = Mistakes()
        for entry, settings in outline.listeners.items():
            with collecting(mistakes, "listeners", entry):
                if "each" in settings:
                    self._add_patients(entry, settings)
                else:
                    self._add(entry, ListenerEntry(entry, settings))
        for column, path in self.columns.items():
            if len({type(value) for value in self.values(column) if value is not None}) > 1:
                mistakes.add(path, f"'{column}' holds numbers in one file and text in another")
        mistakes.raise_any()

    def values(self, column: str) -> list[Scalar]:
        """The distinct values of a kept column."""
        kept = (member.kept or {} for member in self.members.values())
        return list(dict.fromkeys(each[column] for each in kept if column in each))

    def _add(self, name: str, member: ListenerEntry) -> None:
        if name in self.members:
            raise ParameterError(
                (), f"listeners.{self.members[name].entry} has a listener '{name}' already"
            )
        self.members[name] = member

    def _add_patients(self, entry: str, settings: Section) -> None:
        each, shared = settings["each"], {k: v for k, v in settings.items() if k != "each"}
        if "audiogram" in shared:
            raise ParameterError("audiogram", "contradicts `each`, which gives the audiograms")
        each = {"file": each} if isinstance(each, str) else each
        with checking("each"):
            people = self._read(each)
        source = {key: value for key, value in each.items() if key != "keep"}
        for name, kept in people.items():
            row = "$" * name.startswith("$") + name
            self._add(
                name, ListenerEntry(entry, shared | {"audiogram": source | {"row": row}}, kept)
            )
            for column in kept:
                self.columns.setdefault(column, ("listeners", entry, "each", "keep"))

    def _read(self, each: Any) -> Mapping[str, Mapping[str, Scalar]]:
        varied = {use.path[0] for use in uses(each)}
        for key in varied.difference(_MAY_VARY):
            raise ParameterError((key,), f"cannot vary; only {' and '.join(_MAY_VARY)} can")
        fixed = {k: v for k, v in each.items() if k not in varied} if varied else each
        patients = Patients.model_validate(unescaped(fixed), context=self._context)
        if "ear" not in varied:
            patients.check_ear()
        return patients.read()
