"""Checks that a run's schema and views do not replace those of another protocol or of the user."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hearsim.base.errors import InputError, ParameterError
from hearsim.protocol.protocol import Spec
from hearsim.protocol.reading.document import Document
from hearsim.protocol.reading.extends import read_protocol
from hearsim.protocol.reading.outline import sql_name
from hearsim.store.database import Connection, Database
from hearsim.store.names import Origin, origins, record_file, tell_of_takeover
from hearsim.store.views import name_clash, users_objects
from hearsim.study.bundled import bundled
from hearsim.study.experiment import Experiment


def result_views(experiment: Experiment) -> list[str]:
    """Return the names of the views that a run makes at its end for its measures and analyses."""
    views = ["problems", *(sql_name(each.cell.view) for each in experiment.graph.measurements)]
    for name, analysis in experiment.protocol.analyses.items():
        views += [sql_name(name) + suffix for suffix in analysis.view_suffixes]
    return views


def claim_names(
    connection: Connection,
    database: Database,
    spec: Spec,
    document: Document,
    header: Mapping[str, Any],
    views: Iterable[str],
) -> None:
    """Refuse a run whose schema or views are taken, and otherwise record its protocol's file."""
    schema, run, folder = header["schema_name"], header["run"], database.path.resolve().parent
    taken = users_objects(connection, schema)
    for view in ("trials", "accuracy", "thresholds", *["tracks"] * header["has_tracks"], *views):
        if view in taken:
            raise InputError(name_clash(schema, view, taken[view]))
    file = None if isinstance(spec, Mapping) else Path(spec).resolve()
    earlier = origins(connection, schema, folder)
    # Repeating a stored run from a copy or an export of its protocol does not change its owner.
    file = next((e.file for e in earlier if e.run == run and e.file and e.file.is_file()), file)
    if earlier and earlier[0].run != run:
        try:
            _check_takeover(earlier[0], header, file)
        except ParameterError as error:
            origin = document.where(("name",))
            if origin.startswith("--set") or origin.rpartition(":")[0] in ("", document.source):
                raise document.error([error]) from None
            raise InputError(
                f"{document.source} inherits its name from {origin}; give it a "
                f"`name` of its own.\n{error.reason}"
            ) from None
    record_file(connection, run, file, folder)


def _check_takeover(shown: Origin, header: Mapping[str, Any], file: Path | None) -> None:
    """Refuse to take over the schema of what is certainly another protocol, and warn if unsure."""
    same_file = _is_same_file(shown.file, file)
    same_name = (shown.name, shown.preset) == (header["name"], header["preset"])
    if same_name and (same_file or shown.file is file is None):
        return
    schema = header["schema_name"]
    if not same_file and not same_name:
        raise ParameterError(
            "name",
            f"'{header['name']}' and '{shown.name}' (of {shown.place}) both become {schema} in the "
            "database, so this run would take the other's views; choose another name",
        )
    if not same_file and _both_claim_name(shown.file, file, schema):
        raise ParameterError(
            "name",
            f"{shown.place} has this name too, and the views in {schema} show its results. Choose "
            "another name, which reuses the stored trials, or move that file if this replaces it",
        )
    tell_of_takeover(schema, shown)


def _is_same_file(first: Path | None, second: Path | None) -> bool:
    return bool(first and second and first.exists() and second.exists() and first.samefile(second))


def _both_claim_name(earlier: Path | None, file: Path | None, schema: str) -> bool:
    """Whether both are files of the user's, and the earlier one still has the schema's name."""
    if earlier is None or file is None or not earlier.is_file():
        return False
    if {earlier.resolve(), file.resolve()} & {path.resolve() for path in bundled().values()}:
        return False
    try:
        data = read_protocol(earlier).data
    except InputError:  # The file is probably being edited.
        return True
    return sql_name(str(data.get("name"))) == schema.partition("__")[0]
