"""`hearsim runs`: compares two stored runs, exports the protocol of a run, or deletes a run."""

import io
import json
from collections.abc import Iterator
from os import PathLike
from typing import Any

from ruamel.yaml import YAML

from hearsim.base.errors import KeyPath, dotted
from hearsim.store.database import Database
from hearsim.store.history import delete_run, find_run, trial_counts

_ABSENT = object()


def difference(first: str, second: str, db: str | PathLike[str] | None = None) -> str:
    """Describe the settings and versions in which two runs differ, and count their trials."""
    with Database.at(db).reading() as connection:
        old, new = find_run(connection, first), find_run(connection, second)
        only_old, shared, only_new = trial_counts(connection, old.run, new.run)
    lines = list(_changes(old.protocol, new.protocol, ()))
    if not lines and old.run != new.run:
        lines = ["The settings are the same; an input file, the code or the preset's name differs."]
    lines += _changes(old.versions, new.versions, ("versions",))
    lines.append(
        f"{shared:,} trials are shared; {only_old:,} are only in {old.run}, "
        f"and {only_new:,} only in {new.run}."
    )
    return "\n".join(lines)


def _changes(old: Any, new: Any, path: KeyPath) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _changes(old.get(key, _ABSENT), new.get(key, _ABSENT), (*path, key))
    elif _are_parallel(old, new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _changes(*pair, (*path, index))
    elif old != new:
        yield f"{dotted(path)}: {_shown(old)} -> {_shown(new)}"


def _are_parallel(old: Any, new: Any) -> bool:
    """Whether both are equally long lists of mappings, which can be compared item by item."""
    are_lists = isinstance(old, list) and isinstance(new, list)
    return are_lists and len(old) == len(new) and all(isinstance(i, dict) for i in old + new)


def _shown(value: Any) -> str:
    return "(not set)" if value is _ABSENT else json.dumps(value, ensure_ascii=False)


def exported(run: str, db: str | PathLike[str] | None = None) -> str:
    """Return the run's protocol as YAML that can be run again without editing."""
    with Database.at(db).reading() as connection:
        found = find_run(connection, run)
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = 100
    yaml.dump(found.protocol, text)
    return (
        f"# Run {found.run} of hearsim {found.versions['hearsim']}, with preset and overrides.\n"
        f"# Relative paths start in the folder of {json.dumps(found.source)}.\n{text.getvalue()}"
    )


def delete(run: str, db: str | PathLike[str] | None = None) -> str:
    """Delete a run and the trials that only it uses, and return a message for the user."""
    database = Database.at(db)
    with database.reading() as connection:
        found = find_run(connection, run)
    with database.writing() as connection:
        trials = delete_run(connection, found.run)
    return f"Deleted run {found.run}, and the {trials:,} trials that no other run uses."
