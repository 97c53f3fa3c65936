"""A query's result as CSV, JSON or Parquet. DuckDB streams it, at full precision."""

from pathlib import Path

import duckdb

from hearsim.store.quoting import identifier, literal

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NESTED = ("list", "array", "map", "struct", "union")
_OPTIONS = {"csv": "FORMAT csv, HEADER", "json": "FORMAT json, ARRAY", "parquet": "FORMAT parquet"}
# A string, or one of the words that DuckDB writes for numbers which JSON cannot hold.
_STRING_OR_WORD = literal(r'"((?:[^"\\]|\\.)*)"|(-?Infinity|NaN)')


def export(rows: duckdb.DuckDBPyRelation, format: str, path: Path) -> None:
    fields = []
    for number, (name, sql_type) in enumerate(zip(rows.columns, rows.types, strict=True), start=1):
        field = f"#{number}"  # a join may give two columns one name
        if format == "csv":
            field, name = (
                _for_csv(field, sql_type.id),
                "'" * name.startswith(_FORMULA_STARTS) + name,
            )
        elif format == "json" and ("DOUBLE" in str(sql_type) or "FLOAT" in str(sql_type)):
            field = _for_json(field)
        fields.append(f"{field} AS {identifier(name)}")
    copy = f"COPY (SELECT {', '.join(fields)} FROM hearsim__rows) TO {literal(str(path))}"
    rows.query("hearsim__rows", f"{copy} ({_OPTIONS[format]})")


def _for_csv(field: str, type_id: str) -> str:
    """Put an apostrophe before text such as `+aid`, which a spreadsheet would run as a formula."""
    if type_id in _NESTED:
        return f"to_json({field})"
    if type_id not in ("varchar", "enum"):
        return field
    text, starts = f"CAST({field} AS VARCHAR)", ", ".join(map(literal, _FORMULA_STARTS))
    return f"CASE WHEN left({text}, 1) IN ({starts}) THEN '''' || {text} ELSE {text} END"


def _for_json(field: str) -> str:
    """Write NaN and infinities, such as `off`, as strings. JSON has no numbers for them."""
    text = f"CAST(to_json({field}) AS VARCHAR)"
    quoted = f"""regexp_replace({text}, {_STRING_OR_WORD}, '"\\1\\2"', 'g')"""
    return (
        f"CAST(CASE WHEN contains({text}, 'Infinity') OR contains({text}, 'NaN') "
        f"THEN {quoted} ELSE {text} END AS JSON)"
    )
