"""Scaling a model's accuracy to human performance, after Haro et al. (2020), Fig. 6.

The paper computes a factor for each SNR, once, from sigmoids fitted to the people and to the normal
model, and gives no formula. Here it is their ratio, which takes the one curve onto the other.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from hearsim.analysis.columns import cell_name, place
from hearsim.analysis.compare.lookup import looked_up
from hearsim.analysis.compare.pairing import Pairing
from hearsim.base.component import split_unit
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.units import FloatArray

if TYPE_CHECKING:
    from pandas import DataFrame

_PARAMETERS = 4
_LEAST_ACCURACY = 0.01
"""Below this, a ratio to the model's curve is mostly noise."""


def scaling_factors(
    points: DataFrame, cell: list[str], pairing: Pairing, listener: str
) -> FloatArray:
    """Return each point's factor, or NaN outside the range that the people and `listener` both
    cover."""
    if (variable := pairing.variable) not in pairing.axes or variable is None:
        raise ParameterError((), "needs a variable that the model and the people share")
    try:
        place(listener, points["listener"].unique().tolist(), "listener")
    except InputError as error:
        raise ParameterError((), str(error)) from None
    reference = points[points["listener"] == listener]
    # A condition that the reference listener does not use, such as a loss, gets no separate curve.
    apart = [n for n in cell if n not in ("listener", variable) and reference[n].notna().any()]
    apart = [n for n in apart if n in pairing.shared or reference[n].nunique() > 1]
    factors = np.full(len(points), np.nan)
    for key, rows in points.groupby(apart or np.zeros(len(points)), dropna=False):
        reference_rows = rows[rows["listener"] == listener].dropna(subset="model")
        if reference_rows.empty or rows["human"].isna().all():
            continue
        curves = [
            (reference_rows[variable].to_numpy(float), reference_rows["model"].to_numpy(float))
        ]
        curves.append(_human_curve(reference_rows, pairing, variable))
        x = rows[variable].to_numpy(float)
        log = not split_unit(variable)[1].startswith("db") and all(c[0].min() > 0 for c in curves)
        try:
            model, human = (_fitted(*curve, x, log) for curve in curves)
        except InputError as error:
            named = cell_name(dict(zip(apart, key, strict=False))) if apart else ""
            raise ParameterError((), f"{error}{f' for {named}' * bool(named)}") from None
        factors[rows.index] = human / np.where(model < _LEAST_ACCURACY, np.nan, model)
    return factors


def _human_curve(
    reference_rows: DataFrame, pairing: Pairing, variable: str
) -> tuple[FloatArray, FloatArray]:
    """Return the values at which people were tested, which may not be the model's, and their
    accuracy."""
    values = pairing.rows[variable].dropna().unique()
    cells = (
        reference_rows.iloc[[0] * len(values)].assign(**{variable: values}).reset_index(drop=True)
    )
    found = looked_up(cells, pairing, ratio=False, interpolate=True).dropna(subset="human")
    # If all are interpolated, it is along another condition, and they are kept.
    if not found["interpolated"].all():
        found = found[~found["interpolated"]]
    return values[found.index], found["human"].to_numpy(float)


def _fitted(x: FloatArray, y: FloatArray, at: FloatArray, log: bool) -> FloatArray:
    """A logistic function with free asymptotes, by least squares, inside the range of `x`."""
    from scipy.optimize import least_squares
    from scipy.special import expit

    x, y = x[np.isfinite(x)], y[np.isfinite(x)]
    if (count := len(set(x.tolist()))) < _PARAMETERS:
        raise InputError(f"a sigmoid needs {_PARAMETERS} values of the variable, not {count}")
    at = np.where((x.min() <= at) & (at <= x.max()), at, np.nan)
    x, at = (np.log(x), np.log(at)) if log else (x, at)
    x, at = ((each - x.min()) / np.ptp(x) for each in (x, at))

    def curve(parameters: Any, x: FloatArray) -> Any:
        first, last, middle, slope = parameters
        return first + (last - first) * expit(slope * (x - middle))

    def errors(parameters: Any) -> Any:
        return curve(parameters, x) - y

    ends = y[x == 0].mean(), y[x == 1].mean()
    bounds = [0, 0, -1, 0], [1, 1, 2, 200]
    fits = [least_squares(errors, [*ends, middle, 10], bounds=bounds) for middle in (0.2, 0.5, 0.8)]
    return np.asarray(curve(min(fits, key=lambda fit: fit.cost).x, at))
