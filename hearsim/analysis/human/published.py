"""The published results of people that come with hearsim."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from hearsim.analysis.human.dataset import Dataset, Holds
from hearsim.base.errors import InputError, suggest

_UNLESS_GIVEN: dict[Holds, dict[str, Any]] = {
    "thresholds": {"threshold": None, "lower": None, "upper": None, "status": "ok"},
    "accuracy": {"trials": None, "p_correct": None},
}


@cache
def catalogue() -> dict[str, dict[str, Any]]:
    return tomllib.loads((files(__package__) / "published.toml").read_text("utf-8"))


def published(name: str) -> Dataset:
    import pandas as pd

    if name not in catalogue():
        raise InputError(f"no dataset '{name}' comes with hearsim; {suggest(name, catalogue())}")
    entry = catalogue()[name]
    holds: Holds = "accuracy" if "p_correct" in entry["columns"] else "thresholds"
    measured = _UNLESS_GIVEN[holds] | {"sd": None, "listeners": None}
    given = pd.DataFrame(entry["rows"], columns=entry["columns"])
    cell = [column for column in given.columns if column not in (*measured, "listener")]
    rows = pd.DataFrame({"listener": None, **measured, **{c: given[c] for c in given.columns}})
    rows = rows[["listener", *cell, *measured]]
    texts = {"listener", "status", *given.select_dtypes(exclude="number").columns}
    rows = rows.astype({column: "string" if column in texts else float for column in rows.columns})
    conditions = [column for column in cell if column != entry["variable"]]
    source = {"citation": entry["citation"], "caveat": entry["caveat"]}
    return Dataset(name, holds, entry["variable"], conditions, rows, **source)


def cited_as(citation: str) -> str:
    """How a text cites a dataset: by author and year if it is bundled, or else as it was given."""
    bundled = {entry["citation"]: entry["cited_as"] for entry in catalogue().values()}
    return str(bundled.get(citation, citation.rstrip(". ")))
