"""`hearsim battery`: runs models in classic experiments, and scores them against people."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from os import PathLike
from typing import Any

from hearsim.base.component import Component
from hearsim.base.errors import InputError, RunFailed
from hearsim.base.plugins import PluginFiles
from hearsim.store.database import Database
from hearsim.study.battery.board import Board, publish
from hearsim.study.battery.model_run import ModelRun
from hearsim.study.battery.models import ComponentSpec, Model, Part
from hearsim.study.battery.tasks import BatteryTask
from hearsim.study.bundled import battery_tasks
from hearsim.study.reporting import write_files
from hearsim.study.run.workers import WorkerOptions

_Path = str | PathLike[str]


def battery(
    periphery: Part | Sequence[Part] = (),
    observer: Part | Sequence[Part] = (),
    *,
    tasks: _Path | Sequence[_Path] = (),
    fit_on: _Path = "intensity",
    preset: str = "quick",
    plugin: PluginFiles = (),
    db: _Path | None = None,
    cache: _Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    cluster: _Path | None = None,
    progress: bool = True,
    report: bool = True,
) -> Board:
    """Score each periphery with each observer, and add them to the scoreboard in the database.

    The default model is `bruce2018` with `template`. `tasks` are names or protocol files, by
    default all bundled tasks. The internal noise is fitted on the task `fit_on`, unless the
    observer is given one. `preset` is `smoke`, `quick` or `full`.
    """
    WorkerOptions.of(workers, scheduler, cluster)
    size, plugin = None if preset == "full" else preset, _listed(plugin)
    given = [fit_on, *(_listed(tasks) or battery_tasks())]
    fit_task, *chosen = _distinct([BatteryTask.read(each, size, plugin, db) for each in given])
    # The fitted noise is valid only for one ear, so every task uses the ear settings of the task on
    # which it is fitted.
    chosen = [replace(task, ear=fit_task.ear) for task in chosen]
    peripheries = [
        ComponentSpec.read(each, "periphery") for each in _listed(periphery) or ["bruce2018"]
    ]
    observers = [ComponentSpec.read(each, "observer") for each in _listed(observer) or ["template"]]
    models = [Model(*parts) for parts in product(peripheries, observers)]
    for model, task in product(models, (fit_task, *chosen)):
        model.parts(task)  # This reports mistakes before any simulation.

    options: dict[str, Any] = {"preset": size, "plugin": plugin, "db": db, "cache": cache}
    options |= {"workers": workers, "scheduler": scheduler, "cluster": cluster}
    database, new_trials, failures = Database.at(db, for_run=True), 0, []
    for model in models:
        model_run = ModelRun(model, options | {"progress": progress})
        scores, points = model_run.tables(
            list({task.name: task for task in chosen}.values()), fit_task
        )
        board = publish(database, size, scores, points)
        new_trials += model_run.new_trials
        failures += scores.query("status == 'failed'").to_dict("records")
    written = write_files(database, board.run, board.schema) if report else {}
    board = replace(
        board, new_trials=new_trials, plot=written.get("plot"), report=written.get("report")
    )
    if failures:
        lines = [f"{row['model']}, {row['task']}: {row['note']}" for row in failures]
        error = RunFailed(
            "\n".join(["these tasks failed; all others are on the scoreboard:", *lines])
        )
        error.results = board
        raise error
    return board


def _listed(given: Any) -> list[Any]:
    is_one = isinstance(given, str | PathLike | Mapping | Component)
    return [given] if is_one or not isinstance(given, Iterable) else list(given)


def _distinct(tasks: list[BatteryTask]) -> list[BatteryTask]:
    first: dict[str, BatteryTask] = {}
    for task in tasks:
        if (other := first.setdefault(task.name, task)).key != task.key:
            raise InputError(f"{other.path} and {task.path} are both the task {task.name}")
    return tasks
