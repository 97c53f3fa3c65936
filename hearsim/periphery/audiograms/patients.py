"""A table of patients: one listener for each person in it."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from hearsim.base.errors import InputError, ParameterError
from hearsim.periphery.audiograms.files import AudiogramTable, Label

Kept = dict[str, float | str | None]


def _by_name(columns: Any) -> Any:
    columns = [columns] if isinstance(columns, str) else columns
    return {name: name for name in map(str, columns)} if isinstance(columns, list) else columns


class Patients(AudiogramTable):
    """A table of patients, which a protocol gives under `each`.

    It makes one listener for each person in a CSV, TSV or xlsx file of audiograms, named by their
    ID. A listener's other settings, beside `each`, apply to all of them.
    """

    keep: Annotated[
        dict[str, Label],
        BeforeValidator(_by_name, json_schema_input_type=str | list[str] | dict[str, str]),
    ] = {}
    """Columns of the file to show in the results: a list of headings, or new names for headings."""

    def read(self) -> dict[str, Kept]:
        """Each person's ID, in the file's order, with their values in the kept columns."""
        table, people = self.people()
        if None in people:
            raise ParameterError("id", f"{table.source} has no column of IDs; add one")
        found: dict[str, Kept] = {str(person): {} for person in people}
        for name, heading in self.keep.items():
            try:
                values = dict(zip(table.cells.index, table.typed(heading), strict=True))
            except InputError as error:
                raise ParameterError("keep", str(error)) from None
            for person, cells in people.items():
                rows = [entry.row for entry in self.of_ear(cells) if values[entry.row] is not None]
                if other := next((row for row in rows if values[row] != values[rows[0]]), None):
                    cause = f"'{person}' has another value in row {rows[0]}; is the ID used twice?"
                    raise table.fault(other, table.column(heading), cause)
                found[str(person)][name] = values[rows[0]] if rows else None
        return found
