"""Scoring responses with trained networks, which are cached between calls."""

from typing import NamedTuple

import numpy as np
import torch
from cachetools import LRUCache

from hearsim.base.units import FloatArray
from hearsim.observers.cnn import memory as cnn_memory
from hearsim.observers.cnn.model import NetworkWithOutput, built
from hearsim.observers.cnn.modules import one_thread
from hearsim.observers.cnn.settings import CnnSettings
from hearsim.observers.cnn_networks import Shape
from hearsim.observers.observer import Memory, memory_key
from hearsim.periphery.neurogram import Neurogram

_MOST_BYTES, _MOST_NETWORKS = 400e6, 256


class _Ready(NamedTuple):
    model: NetworkWithOutput
    shape: Shape
    bytes: int


def _room(ready: _Ready) -> float:
    """A network's size in the cache, clipped to limit the number and to admit a large one."""
    return min(max(ready.bytes, _MOST_BYTES / _MOST_NETWORKS), _MOST_BYTES)


_ready: LRUCache[tuple[str, str], _Ready] = LRUCache(_MOST_BYTES, _room)


def _network(cnn: CnnSettings, memory: Memory) -> _Ready:
    key = (cnn.content_key, memory_key(memory))
    if key not in _ready:
        tested = cnn.tested(memory)
        facts = cnn_memory.about(tested)
        model = built(cnn, tuple(facts["shape"]), len(facts["classes"]))
        model.load(cnn_memory.weight_sets(tested)[cnn_memory.FINAL])
        size = sum(array.nbytes for array in memory.values())
        _ready[key] = _Ready(model.eval(), tuple(facts["shape"]), size)
    return _ready[key]


def class_scores(cnn: CnnSettings, response: Neurogram, memory: Memory) -> FloatArray:
    """Score one response on the CPU, which is quick for a single input and reproducible."""
    ready = _network(cnn, memory)
    batch = np.empty((1, *ready.shape), np.float32)
    cnn.fill(batch[0], response)
    with one_thread(), torch.inference_mode():
        scores = np.array(ready.model(torch.from_numpy(batch)).numpy(), np.float64)
    if not np.isfinite(scores).all():
        raise FloatingPointError(f"the network gave the scores {scores[0].tolist()}")
    return scores
