"""Turns column names and values into labels for figures and tables."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hearsim.base.methods import quantity

_NAMES_ITSELF = ("listener", "observer", "rule")


def heading(column: str, after: str = "") -> str:
    name, unit = quantity(column)
    return f"{name}{after}" + f" ({unit})" * bool(unit)


def value_text(value: Any, digits: int = 6) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "n/a"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, float | np.floating):
        return str(value)
    if value == -math.inf:
        return "off"
    return f"{value:.0f}" if 10**digits <= abs(float(value)) < 1e15 else f"{value + 0.0:.{digits}g}"


def cell_text(cell: Mapping[str, Any]) -> str:
    """Describe a cell, as in `normal, level 30 dB SPL`. Conditions that it does not use are
    omitted."""
    parts = []
    for column, value in cell.items():
        if pd.isna(value):
            continue
        if column in _NAMES_ITSELF:
            parts.append(str(value))
        else:
            name, unit = quantity(column)
            has_unit = isinstance(value, float) and math.isfinite(value)
            parts.append(f"{name} {value_text(value)} {unit * has_unit}".strip())
    return ", ".join(parts)


def short(text: str, width: int) -> str:
    """Shorten a label to one line of valid XML text. The middle is cut, as labels often differ at
    the ends."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    if len(text) <= width:
        return text
    return f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"
