"""The tables that describe a run's trained observers."""

import re
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from hearsim.base.errors import InputError
from hearsim.base.hashing import digest
from hearsim.engine.cache.cache import Cache
from hearsim.engine.executors.threads import one_thread
from hearsim.engine.nodes.node import Context
from hearsim.engine.nodes.training import TrainingNode
from hearsim.protocol.cells.cell import Cell, described
from hearsim.protocol.cells.conditions import Scalar
from hearsim.protocol.protocol import Spec
from hearsim.protocol.reading.overrides import Overrides
from hearsim.protocol.reading.plugins import PluginFiles
from hearsim.store.database import Database
from hearsim.store.trainings import add_progress, stored_progress
from hearsim.study.experiment import Experiment, checked
from hearsim.study.run.tables import Tables, labelled

_Labelled = tuple[TrainingNode, dict[str, Scalar]]


def _trainings(
    experiment: Experiment, by_checkpoint: bool, failed: Container[int]
) -> list[_Labelled]:
    """Return the training of each observer and subject, with the columns that its cells share."""
    nodes, cells = {}, defaultdict(list)
    for index, cell in enumerate(experiment.protocol.cells):
        if (node := TrainingNode.of(cell)) and index not in failed:
            checkpoint = node.plan.observer.content_key * by_checkpoint
            key = node.content_key, cell.observer, cell.subject, checkpoint
            nodes[key] = node
            cells[key].append(cell)
    return [(node, _shared(cells[key])) for key, node in nodes.items()]


def _shared(cells: Sequence[Cell]) -> dict[str, Scalar]:
    rows = [cell.row for cell in cells]
    return {k: v if all(row.get(k) == v for row in rows) else None for k, v in rows[0].items()}


def training_tables(
    experiment: Experiment, database: Database, cache: Cache, failed: Container[int]
) -> Tables:
    """Return the observers' records of training, such as learning curves, and store new ones."""
    if not (trainings := _trainings(experiment, False, failed)):
        return {}
    nodes = {node.content_key: node for node, _ in trainings}
    with database.reading() as connection:
        progress = stored_progress(connection, nodes)
    for key in nodes.keys() - progress.keys():
        progress[key] = nodes[key].plan.observer.progress(Context(cache).result(nodes[key]))
    with database.writing() as connection:
        add_progress(connection, progress)
    rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for node, columns in trainings:
        for name, table_rows in progress[node.content_key].items():
            rows[name] += [columns | row for row in table_rows]
    return {
        name: labelled(experiment.protocol, table_rows)
        for name, table_rows in rows.items()
        if table_rows
    }


def _recordings(node: TrainingNode) -> frozenset[str]:
    """Return the keys of all recordings that the weights were trained on."""
    trained = node.fold.training if node.fold and (node.plan.sets or node.start) else ()
    return node.plan.known_recordings.union(each.item.samples_key for each in trained)


def export_weights(
    spec: Spec,
    *,
    preset: str | None = None,
    set: Overrides = (),
    plugin: PluginFiles = (),
    cache: str | PathLike[str] | None = None,
    output: str | PathLike[str] | None = None,
) -> dict[Path, str]:
    """Write each trained observer's weights to a file, training them first if they are not cached.

    The result maps each file to a description of its cells.
    """
    # The analyses are dropped, because their human data may be in a database that this command is
    # not given.
    protocol = replace(checked(spec, preset, set, plugin), analyses={})
    experiment, disk_cache = Experiment(protocol), Cache.at(cache)
    trainings = [
        (node, described({k: v for k, v in columns.items() if v is not None}))
        for node, columns in _trainings(experiment, True, ())
        if node.plan.observer.exports
    ]
    if not trainings:
        raise InputError("the protocol has no observer with weights, such as cnn")
    folder = Path(output or f"{experiment.protocol.schema}-weights")
    folder.mkdir(parents=True, exist_ok=True)
    written = {}
    for node, name in trainings:
        observer = node.plan.observer
        words = "-".join(re.findall(r"[\w.]+", name))[:150]
        path = folder / f"{words}-{digest(node, observer)[:8]}.safetensors"
        with one_thread():  # A run uses one thread too; more would change the order of sums.
            observer.export(node.tested(Context(disk_cache), observer), path, _recordings(node))
        written[path] = name
    return written
