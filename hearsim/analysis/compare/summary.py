"""How close the model comes to people, over many cells."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from pandas import DataFrame

OUTCOMES = ("compared", "censored", "out_of_range")
_ROUNDING = 1e-9


def summary(points: DataFrame, cell: list[str], scale: str) -> dict[str, Any]:
    """Summarise the errors. Rows that agree in the columns `cell`, such as subjects, are averaged
    first."""
    counts = {name: int((points["comparison"] == name).sum()) for name in OUTCOMES}
    compared = points[points["comparison"] == "compared"]
    forth, back = (np.log, np.exp) if scale == "ratio" else (np.asarray, np.asarray)
    values = compared.assign(model=forth(compared["model"]), human=forth(compared["human"]))
    groups = values.groupby(cell or np.zeros(len(values)), dropna=False)
    means = groups[["model", "human", "human_lower", "human_upper"]].mean()
    model, human, lower, upper = means.to_numpy(float).T
    found = dict.fromkeys(("rmse", "bias", "correlation", "within_spread"), np.nan)
    if len(model):
        found["rmse"] = float(back(np.sqrt(np.mean((model - human) ** 2))))
        found["bias"] = float(back(np.mean(model - human)))
    # A correlation needs three points, because two always lie on a line.
    if len(model) > 2 and min(np.ptp(model), np.ptp(human)) > _ROUNDING:
        found["correlation"] = float(np.corrcoef(model, human)[0, 1])
    if (known := np.isfinite(lower + upper)).any():
        within = (lower - _ROUNDING <= back(model)) & (back(model) <= upper + _ROUNDING)
        found["within_spread"] = float(within[known].mean())
    sizes = {"points": len(model), "points_with_spread": int(known.sum())}
    return found | sizes | counts | {"scale": scale}
