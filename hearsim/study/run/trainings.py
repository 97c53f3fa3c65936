"""The tables that describe a run's trained observers."""

from collections import defaultdict
from collections.abc import Container, Sequence
from typing import Any

from hearsim.engine.cache.cache import Cache
from hearsim.engine.nodes.node import Context
from hearsim.engine.nodes.training import TrainingNode
from hearsim.protocol.cells.cell import Cell
from hearsim.protocol.cells.conditions import Scalar
from hearsim.store.database import Database
from hearsim.store.trainings import add_progress, stored_progress
from hearsim.study.experiment import Experiment
from hearsim.study.run.tables import Tables, labelled

_Labelled = tuple[TrainingNode, dict[str, Scalar]]


def labelled_trainings(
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
    if not (trainings := labelled_trainings(experiment, False, failed)):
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
