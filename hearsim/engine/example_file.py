"""Responses as they are stored: in the cache, and in a scratch file while an observer trains on
them, so that memory does not grow with their number."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hearsim.base.units import FloatArray, IntArray
from hearsim.engine.cache import Arrays
from hearsim.observers.trained import Examples
from hearsim.periphery.neurogram import Neurogram


def _compact(counts: NDArray[Any]) -> NDArray[Any]:
    if counts.dtype.kind in "iu" and counts.min(initial=0) >= 0:
        return counts.astype(np.min_scalar_type(counts.max(initial=0)))
    return counts


def packed(responses: Sequence[Neurogram]) -> Arrays:
    """Responses of one ear, end to end, in the smallest type that holds them."""
    first = responses[0]
    return {
        "counts": _compact(np.concatenate([each.counts.ravel() for each in responses])),
        "type": np.zeros(0, first.counts.dtype),
        "shapes": np.array([each.counts.shape for each in responses]),
        "times_ms": np.array([(r.duration_ms, r.sound_ms, r.tail_ms) for r in responses]),
        "cfs_hz": first.cfs_hz,
        "bin_ms": np.array(first.bin_ms),
    }


def unpacked(arrays: Arrays) -> Neurogram:
    """The reverse of `packed`, for one response."""
    (shape,), (times_ms,) = arrays["shapes"], arrays["times_ms"].tolist()
    counts = arrays["counts"].astype(arrays["type"].dtype).reshape(shape)
    return Neurogram(counts, arrays["cfs_hz"], float(arrays["bin_ms"]), *times_ms)


class _Part(NamedTuple):
    """What the examples of one shard share."""

    stored_type: np.dtype[Any]
    type: np.dtype[Any]
    cfs_hz: FloatArray
    bin_ms: float


class ExampleFile(Examples):
    def __init__(self, classes: Sequence[str], folder: Path) -> None:
        self.classes = classes
        # Beside the cache, since the system's own temporary folder may be held in memory.
        folder.mkdir(parents=True, exist_ok=True)
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115
        self._places: list[tuple[int, list[int], list[float], _Part]] = []
        self._labels: list[int] = []
        self._groups: list[str] = []

    def add(self, shard: Arrays, labels: Sequence[int], groups: Sequence[str]) -> None:
        counts, shapes = shard["counts"], shard["shapes"]
        part = _Part(counts.dtype, shard["type"].dtype, shard["cfs_hz"], float(shard["bin_ms"]))
        sizes = shapes.prod(axis=1) * counts.itemsize
        starts = self._file.tell() + np.cumsum(sizes) - sizes
        self._file.write(counts.data)
        rows = zip(starts.tolist(), shapes.tolist(), shard["times_ms"].tolist(), strict=True)
        self._places += [(*row, part) for row in rows]
        self._labels += labels
        self._groups += groups

    @cached_property
    def labels(self) -> IntArray:  # type: ignore[override]
        return np.array(self._labels, dtype=int)

    @cached_property
    def groups(self) -> IntArray:  # type: ignore[override]
        return np.unique(self._groups, return_inverse=True)[1]

    def __getitem__(self, index: int) -> Neurogram:
        start, shape, times_ms, part = self._places[index]
        counts = np.empty(shape, part.stored_type)
        self._file.seek(start)
        self._file.readinto(counts.data)
        return Neurogram(counts.astype(part.type, copy=False), part.cfs_hz, part.bin_ms, *times_ms)

    def close(self) -> None:
        self._file.close()
