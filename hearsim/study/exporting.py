"""`hearsim sql`: writes a query's result to the screen or to a file."""

import shutil
import sys
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

from hearsim.base.drafts import replacing
from hearsim.base.errors import InputError
from hearsim.store.database import Database
from hearsim.store.exports import export
from hearsim.store.queries import querying, selected

_FORMATS = {".csv": "csv", ".json": "json", ".parquet": "parquet", ".txt": "table"}
_DATABASES = (".duckdb", ".waiting", ".wal")
_SCREEN_ROWS = 10_000


def write_query(
    query: str,
    db: str | PathLike[str] | None = None,
    format: str | None = None,
    output: str | PathLike[str] | None = None,
) -> None:
    """An existing `output` is replaced only once the whole result has been written."""
    target = None if output is None else Path(output).expanduser().resolve()
    format = _format(format, target)
    if target is not None:
        if target == Database.at(db).path.resolve() or target.suffix.lower() in _DATABASES:
            raise InputError(f"{target} is for a database; export to another file")
        if not target.parent.is_dir() or (target.exists() and not target.is_file()):
            raise InputError(f"cannot write {target}: it must be a file in an existing folder")
        with replacing(target) as draft:
            _write_result(query, db, format, draft)
        return
    # The result goes through a file, so that a pager does not hold the database open.
    with TemporaryDirectory() as folder:
        _write_result(query, db, format, draft := Path(folder, "result"))
        with draft.open("rb") as result:
            shutil.copyfileobj(result, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _write_result(query: str, db: str | PathLike[str] | None, format: str, path: Path) -> None:
    with querying(db) as connection:
        rows = selected(connection, query)
        if format == "table":
            from hearsim.study.printing import table_text  # pandas is slow to load

            first = rows.limit(_SCREEN_ROWS + 1).df()
            more = f"\nand more after {_SCREEN_ROWS:,} rows; --format csv gives them all"
            text = table_text(first.head(_SCREEN_ROWS)) + more * (len(first) > _SCREEN_ROWS)
            path.write_text(text + "\n", encoding="utf-8")
        else:
            export(rows, format, path)


def _format(format: str | None, target: Path | None) -> str:
    if target is None:
        if format == "parquet":
            raise InputError("Parquet is binary; name a file for it with -o FILE.parquet")
        return format or "table"
    by_name = _FORMATS.get(target.suffix.lower())
    if format is None and by_name is None:
        raise InputError(f"give --format, or a file that ends in one of {', '.join(_FORMATS)}")
    if format and by_name not in (None, "table", format):
        raise InputError(f"--format {format} contradicts the name {target.name}")
    return format or str(by_name)
