"""`hearsim weights`: writes the weights of a protocol's trained observers to files."""

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path

from hearsim.base.errors import InputError
from hearsim.base.hashing import digest
from hearsim.base.plugins import PluginFiles
from hearsim.engine.cache.cache import Cache
from hearsim.engine.executors.threads import one_thread
from hearsim.engine.nodes.node import Context
from hearsim.engine.nodes.training import TrainingNode
from hearsim.protocol.cells.cell import described
from hearsim.protocol.protocol import Spec
from hearsim.protocol.reading.overrides import Overrides
from hearsim.study.experiment import Experiment, checked
from hearsim.study.run.trainings import labelled_trainings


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
        for node, columns in labelled_trainings(experiment, True, ())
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
