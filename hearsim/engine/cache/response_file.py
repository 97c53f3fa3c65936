"""Responses as arrays for the cache, and the scratch file from which an observer trains."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hearsim.base.units import IntArray
from hearsim.engine.cache.cache import Arrays
from hearsim.observers.trained import Examples
from hearsim.periphery.neurogram import Axis, Neurogram


def _compact(counts: NDArray[Any]) -> NDArray[Any]:
    if counts.dtype.kind in "iu" and counts.min(initial=0) >= 0:
        return counts.astype(np.min_scalar_type(counts.max(initial=0)))
    return counts


def packed(responses: Sequence[Neurogram]) -> Arrays:
    """Responses of one ear, end to end, in the smallest type that holds them."""
    first = responses[0]
    name, labels = first.layers
    form = first.bin_ms, first.quantity, name, np.asarray(labels).tolist()
    return {
        "counts": _compact(np.concatenate([each.counts.ravel() for each in responses])),
        "type": np.zeros(0, first.counts.dtype),
        "shapes": np.array([each.counts.shape for each in responses]),
        "times_ms": np.array([(r.duration_ms, r.sound_ms, r.tail_ms) for r in responses]),
        "cfs_hz": first.cfs_hz,
        "form": np.frombuffer(json.dumps(form).encode(), np.uint8),
    }


def _restorer(arrays: Arrays) -> Callable[[NDArray[Any], Sequence[float]], Neurogram]:
    """A function that makes one of the packed responses from its counts and its times."""
    bin_ms, quantity, name, labels = json.loads(arrays["form"].tobytes())
    cfs_hz, original, layers = arrays["cfs_hz"], arrays["type"].dtype, Axis(name, tuple(labels))

    def restore(counts: NDArray[Any], times_ms: Sequence[float]) -> Neurogram:
        duration_ms, sound_ms, tail_ms = times_ms
        counts = counts.astype(original, copy=False)
        return Neurogram(counts, cfs_hz, bin_ms, duration_ms, sound_ms, tail_ms, quantity, layers)

    return restore


def unpacked(arrays: Arrays) -> Neurogram:
    """The reverse of `packed`, for one response."""
    (shape,), (times_ms,) = arrays["shapes"], arrays["times_ms"].tolist()
    return _restorer(arrays)(arrays["counts"].reshape(shape), times_ms)


class ExampleFile(Examples):
    """Training examples in a scratch file, so that memory does not grow with their number."""

    def __init__(self, classes: Sequence[str], folder: Path) -> None:
        self.classes = classes
        # Beside the cache, since the system's own temporary folder may be held in memory.
        folder.mkdir(parents=True, exist_ok=True)
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115
        self._places: list[tuple[int, list[int], list[float], np.dtype[Any], Any]] = []
        self._labels: list[int] = []
        self._groups: list[str] = []

    def add(self, shard: Arrays, labels: Sequence[int], groups: Sequence[str]) -> None:
        counts, shapes = shard["counts"], shard["shapes"]
        stored = counts.dtype, _restorer(shard)
        sizes = shapes.prod(axis=1) * counts.itemsize
        starts = self._file.tell() + np.cumsum(sizes) - sizes
        self._file.write(counts.data)
        rows = zip(starts.tolist(), shapes.tolist(), shard["times_ms"].tolist(), strict=True)
        self._places += [(*row, *stored) for row in rows]
        self._labels += labels
        self._groups += groups

    @cached_property
    def labels(self) -> IntArray:  # type: ignore[override]
        return np.array(self._labels, dtype=int)

    @cached_property
    def groups(self) -> IntArray:  # type: ignore[override]
        return np.unique(self._groups, return_inverse=True)[1]

    def __getitem__(self, index: int) -> Neurogram:
        start, shape, times_ms, stored_type, restore = self._places[index]
        counts = np.empty(shape, stored_type)
        self._file.seek(start)
        self._file.readinto(counts.data)
        response: Neurogram = restore(counts, times_ms)
        return response

    def close(self) -> None:
        self._file.close()
