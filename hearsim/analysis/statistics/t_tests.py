"""The difference between two means, with its 95 % interval and two-sided test."""

from typing import Any

import numpy as np

from hearsim.analysis.statistics.factorial_table import NO_VARIANCE, FactorialTable
from hearsim.base.units import FloatArray


def t_test(design: FactorialTable, a: FloatArray, b: FloatArray, *, paired: bool) -> dict[str, Any]:
    """Test `a` minus `b`, which are scores of `design`. Independent samples get Welch's test."""
    from scipy.special import stdtr, stdtrit

    samples = [a - b] if paired else [a, b]
    difference = float(a.mean() - b.mean())
    result = {"difference": difference} | dict.fromkeys(("lower", "upper", "t", "df", "p"), np.nan)
    sizes = np.array([len(sample) for sample in samples])
    if sizes.min() < 2:
        return result | {"note": "no test: a group has only one subject"}
    variances = np.array([sample.var(ddof=1) for sample in samples]) / sizes
    error = np.sqrt(variances.sum())
    if design.is_rounding_error(error):
        return result | {"note": NO_VARIANCE}
    df = len(a) - 1.0 if paired else error**4 / np.sum(variances**2 / (sizes - 1))
    t, margin = difference / error, stdtrit(df, 0.975) * error
    interval = {"lower": difference - margin, "upper": difference + margin}
    return result | interval | {"t": t, "df": df, "p": 2 * stdtr(df, -abs(t)), "note": None}
