"""Errors against people on one scale, for each point, each task and a whole battery."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from pandas import DataFrame

WORST_DB = 20.0
"""No point counts for more, and one without a threshold counts for this much. So a model cannot
gain by failing."""


def errors_db(points: DataFrame, scale: str) -> Any:
    """Model minus people, for a table like `compare`'s points. A ratio counts as an amplitude."""
    model, human = points["model"].to_numpy(float), points["human"].to_numpy(float)
    error = 20 * np.log10(model / human) if scale == "ratio" else model - human
    missing = np.where(points["status"] == "below_range", -WORST_DB, WORST_DB)
    return np.where(points["status"] == "ok", np.clip(error, -WORST_DB, WORST_DB), missing)


def task_score(points: DataFrame) -> dict[str, Any]:
    """Of one model's points in one task, of which there are none if it could not do the task."""
    return {
        "error_db": float(np.sqrt(np.mean(points["error_db"] ** 2))) if len(points) else WORST_DB,
        "points": len(points),
        "missing": int((points["status"] != "ok").sum()),
    }


def counted_tasks(scores: DataFrame) -> list[str]:
    """Those to which no model on the board was fitted."""
    fitted = set(scores["fitted_on"].dropna())
    return [task for task in scores["task"].drop_duplicates() if task not in fitted]


def ranking(scores: DataFrame) -> DataFrame:
    """A row for each model, the best first.

    Overall errors are over the same tasks, so a model that was not set one of them has none.
    """
    counted = counted_tasks(scores)
    errors = scores.pivot(index="model", columns="task", values="error_db")[counted]
    own = ["periphery", "observer", "internal_noise", "fitted_on", "noise_note"]
    models = scores.drop_duplicates("model").set_index("model")[own]
    models.insert(0, "overall_db", errors.mean(axis=1, skipna=False).astype(float))
    models.insert(1, "overall_of", ", ".join(counted))
    return models.reset_index().sort_values(["overall_db", "model"], ignore_index=True)
