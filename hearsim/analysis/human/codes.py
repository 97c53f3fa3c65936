"""Numbers such as -99 and 999, which people type where a value is missing."""

import re
from collections.abc import Collection

import numpy as np

from hearsim.base.units import FloatArray

_CODE = re.compile(r"-?(9{2,}[78]?(\.9+)?|8{3,}|7{3,}|6{3,})|-(9\d|88|77|66)")
_SMALL_CODES = (-1, -9)
_FURTHEST_DB = 200
_APART_DB = 20


def likely_code(
    values: FloatArray, unit: str, is_threshold: bool, trusted: Collection[float]
) -> float | None:
    """A value that is impossible, or that is a usual code and lies apart from the other values."""
    distinct = np.unique(values[np.isfinite(values)]).tolist()
    in_db = unit.startswith("db")

    def is_suspect(value: float) -> bool:
        if is_threshold and (value in _SMALL_CODES or (unit and not in_db and value <= 0)):
            return bool(value % 1 == 0)
        return bool(_CODE.fullmatch(f"{value:.10g}"))

    suspects = [value for value in distinct if is_suspect(value)]
    others = sorted(set(distinct) - set(suspects))
    for value in distinct:
        if value in trusted:
            continue
        if in_db and abs(value) > _FURTHEST_DB:
            return float(value)
        if value in suspects and _lies_apart(value, others, unit):
            return float(value)
    return None


def _lies_apart(value: float, others: list[float], unit: str) -> bool:
    if not others:
        is_impossible = value <= 0 and unit and not unit.startswith("db")
        return bool(is_impossible or value <= -99 or value >= 999)
    low, high = others[0], others[-1]
    if unit.startswith("db"):
        return not low - _APART_DB <= value <= high + _APART_DB
    if value <= 0:
        return value < 2 * min(low, 0) or low > 0
    return value > (2 * high if value < 100 else high)
