"""Runs one model through the battery. Its internal noise is fitted on one task and then fixed."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hearsim.analysis.compare.scoreboard import task_score
from hearsim.base.errors import HearsimError, InputError
from hearsim.base.hashing import digest
from hearsim.study.battery.models import Model
from hearsim.study.battery.tasks import BatteryTask
from hearsim.study.experiment import checked
from hearsim.study.fit.command import fit
from hearsim.study.results import Results
from hearsim.study.run.command import run

_EVALUATIONS = 16
_BOUNDS = 1 / 300, 3
"""The search range of the noise, in multiples of the SD of the evidence without noise."""


class FittedNoise(NamedTuple):
    """A model's internal noise, with a note on how it was chosen."""

    value: float
    note: str
    fitted_on: str | None = None


class Attempt(NamedTuple):
    """The outcome of running one model on one task."""

    status: str
    """`ok`; `cannot` if the task is invalid for this model; or `failed` after any other error."""
    note: str = ""
    results: Results | None = None


@dataclass
class ModelRun:
    """Runs the battery's tasks for one model, and counts the new trials."""

    model: Model
    options: Mapping[str, Any]
    """The keyword arguments that are passed to `run` and `fit`."""
    new_trials: int = field(default=0, init=False)

    def tables(
        self, tasks: list[BatteryTask], fit_on: BatteryTask
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Run the tasks, and return the model's rows of the views `scores` and `points`."""
        if not self.model.has_given_noise:
            tasks = [fit_on, *(task for task in tasks if task.name != fit_on.name)]
        periphery, observer = self.model.parts(fit_on)
        noise = FittedNoise(observer.internal_noise, "given")
        if not self.model.has_given_noise:
            noise = FittedNoise(*self._fitted(fit_on), fit_on.name)
        caveat = "; its unit may differ between tasks" * (observer.in_fixed_unit() != observer)
        model_columns = {
            "periphery": json.dumps(periphery.settings()),
            "observer": json.dumps(observer.settings()),
            "internal_noise": noise.value,
            "fitted_on": noise.fitted_on,
            "noise_note": noise.note + caveat * (noise.value > 0),
            "model_key": digest(periphery, observer, noise.value, noise.fitted_on)[:12],
        }
        scores, points = [], []
        for task in tasks:
            self._show_progress(task.name)
            status, note, results = self._attempt(task, noise.value)
            task_points = task.points(results if status == "ok" else None)
            names = {"model": self.model.label, "task": task.name}
            outcome = {"status": status, "note": note, "run": results and results.run}
            source = {"citation": task.human.citation, "caveat": task.human.caveat}
            scores.append(
                names
                | task_score(task_points)
                | outcome
                | model_columns
                | source
                | {"task_key": task.key}
            )
            points.append(task_points.assign(**names)[[*names, *task_points.columns]])
        return pd.DataFrame(scores), pd.concat(points, ignore_index=True)

    def _show_progress(self, doing: str) -> None:
        if self.options["progress"]:
            print(f"{self.model.label}: {doing}", file=sys.stderr)

    def _attempt(self, task: BatteryTask, noise: float) -> Attempt:
        overrides = self.model.overrides(task, noise)
        try:
            checked(task.path, self.options["preset"], overrides, self.options["plugin"])
        except InputError as error:
            reason = str(error).partition("\n")[0].partition(" (first found with")[0]
            reason = reason.replace(f"observers.{task.observer}", "observer", 1)
            return Attempt("cannot", reason.removeprefix("set: "))
        try:
            results = run(task.path, set=overrides, **self.options, report=False)
        except HearsimError as error:
            if error.results is None:  # An error such as a full disk says nothing about the model.
                raise
            self.new_trials += error.results.new_trials
            status = "cannot" if isinstance(error, InputError) else "failed"
            return Attempt(status, error.results.view("problems")["reason"][0], error.results)
        self.new_trials += results.new_trials
        return Attempt("ok", "", results)

    def _fitted(self, task: BatteryTask) -> tuple[float, str]:
        """Fit the internal noise on a task, and return its value and a note on its precision."""
        self._show_progress(f"fitting the internal noise on {task.name}")
        status, _, noiseless = self._attempt(task, 0.0)
        if status != "ok" or noiseless is None:
            return 0.0, "none, since the task could not be done"
        easier = task.protocol.cells[0].design.procedure.direction
        if task.points(noiseless)["error_db"].mean() * (-1 if easier == "lower" else 1) >= 0:
            return 0.0, "none, since the model does no better than people even without noise"
        spread, key = self._spread(task, noiseless), f"observers.{task.observer}.internal_noise"
        low, high = (float(f"{spread * share:.1g}") for share in _BOUNDS)
        section = task.protocol.outline.analyses[task.analysis] | {
            "free": {key: {"from": low, "to": high, "log": True}},
            "hold_out": "none",  # The other tasks serve as held-out data.
            "evaluations": _EVALUATIONS,
        }
        overrides = self.model.overrides(task, 0.0) | {"fit": section}
        found = fit(task.path, set=overrides, **self.options, report=False)
        self.new_trials += found.new_trials
        (best,) = found.parameters.to_dict("records")
        lower, upper, status = best["lower"], best["upper"], best["status"]
        doubt = f" ({status})".replace("_", " ") * (status != "ok")
        interval = "no interval" if pd.isna(lower) else f"95 % interval {lower:.3g} to {upper:.3g}"
        return found.values[key], interval + doubt

    def _spread(self, task: BatteryTask, noiseless: Results) -> float:
        """Return the SD of the evidence within a cell, which sets the scale of the noise."""
        trials, cell = noiseless.trials, ["listener", "subject", *task.protocol.columns]
        cells = [
            np.concatenate(list(evidence))
            for _, evidence in trials.groupby(cell, dropna=False).evidence
        ]
        if self.model.parts(task)[1].gives == "probabilities":
            cells = [np.log(np.maximum(evidence, np.finfo(float).tiny)) for evidence in cells]
        return float(np.sqrt(np.mean([np.var(evidence) for evidence in cells]))) or 1.0
