"""Formats results as text for the command line."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hearsim.report.figures.summaries import pooled_accuracy, shortfalls
from hearsim.store.quoting import identifier
from hearsim.study.results import Results

_SUMMARY_ROWS = 60
_SHORTFALL_ROWS = 20
_NOT_MEASURES = (
    *("trials", "accuracy", "thresholds", "tracks", "detection", "hearing_loss", "problems"),
)


def table_text(table: pd.DataFrame, digits: int = 6) -> str:
    """Format a table in aligned columns. Missing values are left blank."""

    def cell(value: Any) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return ""
        if isinstance(value, list | np.ndarray):
            items = value.tolist() if isinstance(value, np.ndarray) else value
            return f"[{', '.join(cell(item) or 'NULL' for item in items)}]"
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key}: {cell(item)}" for key, item in value.items()) + "}"
        return f"{value:.{digits}g}" if isinstance(value, float) else " ".join(str(value).split())

    columns = []
    for name, values in table.items():
        texts = [str(name), *map(cell, values)]
        align = str.rjust if values.dtype.kind in "iuf" else str.ljust
        width = max(map(len, texts))
        columns.append([align(text, width) for text in texts])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def run_summary(results: Results) -> str:
    """Return the text that `hearsim run` prints at its end."""
    schema = as_typed(results.schema)
    lines: list[str] = []
    main = [name for name in ("thresholds", "accuracy") if len(getattr(results, name))][:1]
    for name in main or [name for name in results.views if name not in _NOT_MEASURES]:
        table = results.view(name).drop(columns="details", errors="ignore")
        if name == "accuracy" and "class" in table and table["class"].nunique() > 2:
            table = pooled_accuracy(table, list(table.columns[:-3]))
        lines += [f"{name}:"] * (not main) + [*_table_lines(table, f"{schema}.{name}"), ""]
    if "hearing_loss" in results.views and len(missed := shortfalls(results.view("hearing_loss"))):
        lines.append("The model does not reach the requested hearing loss here:")
        lines += [*_table_lines(missed, f"{schema}.hearing_loss", _SHORTFALL_ROWS), ""]
    if main:
        lines.append(f"{results.new_trials:,} new trials in {results.db}; see {schema}.trials")
    else:
        lines.append(f"The results are in {results.db}, in the schema {schema}")
    if results.db.stem.lower() == results.schema:
        lines.append(
            f"The file is named like the schema, so other clients need {schema}.{schema}.trials"
        )
    return "\n".join(lines + file_lines(results.plot, results.report))


def as_typed(schema: str) -> str:
    """Return the schema's name as a user would type it in a query, with quotes if it needs them."""
    return schema if schema.isidentifier() else identifier(schema)


def file_lines(plot: Path | None, report: Path | None) -> list[str]:
    return [f"{name}: {path}" for name, path in (("Plot", plot), ("Report", report)) if path]


def _table_lines(table: pd.DataFrame, view: str, most: int = _SUMMARY_ROWS) -> list[str]:
    more = [f"and {len(table) - most:,} more rows in {view}"] * (len(table) > most)
    return [table_text(table.head(most), digits=5), *more]
