"""Expresses errors against human data in dB, for each point, each task and the whole battery."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from pandas import DataFrame

WORST_DB = 20.0
"""The cap on a point's error. A point without a threshold gets it too, so failing gains nothing."""


def errors_db(points: DataFrame, scale: str) -> Any:
    """Return model minus human in dB for `compare`'s points. A ratio is converted like an
    amplitude."""
    model, human = points["model"].to_numpy(float), points["human"].to_numpy(float)
    error = 20 * np.log10(model / human) if scale == "ratio" else model - human
    missing = np.where(points["status"] == "below_range", -WORST_DB, WORST_DB)
    return np.where(points["status"] == "ok", np.clip(error, -WORST_DB, WORST_DB), missing)


def task_score(points: DataFrame) -> dict[str, Any]:
    """Score one model's points in one task. There are no points if it could not do the task."""
    return {
        "error_db": float(np.sqrt(np.mean(points["error_db"] ** 2))) if len(points) else WORST_DB,
        "points": len(points),
        "missing": int((points["status"] != "ok").sum()),
    }


def counted_tasks(scores: DataFrame) -> list[str]:
    """Return the tasks on which no model on the scoreboard was fitted."""
    fitted = set(scores["fitted_on"].dropna())
    return [task for task in scores["task"].drop_duplicates() if task not in fitted]


def ranking(scores: DataFrame) -> DataFrame:
    """Return a row for each model, the best first.

    Overall errors cover the same tasks for all models, so a model that lacks one of them has none.
    """
    counted = counted_tasks(scores)
    errors = scores.pivot(index="model", columns="task", values="error_db")[counted]
    model_columns = ["periphery", "observer", "internal_noise", "fitted_on", "noise_note"]
    models = scores.drop_duplicates("model").set_index("model")[model_columns]
    models.insert(0, "overall_db", errors.mean(axis=1, skipna=False).astype(float))
    models.insert(1, "overall_of", ", ".join(counted))
    return models.reset_index().sort_values(["overall_db", "model"], ignore_index=True)
