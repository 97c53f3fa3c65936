"""What the observers that scikit-learn fits have in common: responses as rows of a table."""

from abc import abstractmethod
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hearsim.base.errors import InputError, ParameterError
from hearsim.base.methods import MethodsContext
from hearsim.base.seeds import Seed
from hearsim.base.units import FloatArray, IntArray, Positive
from hearsim.observers.learner import with_bins
from hearsim.observers.observer import Memory
from hearsim.observers.trained import NO_CHECKPOINTS, Checkpoints, Examples, TrainedObserver
from hearsim.observers.window import WindowedObserver
from hearsim.periphery.neurogram import Neurogram

Rows = NDArray[np.float32]
"""Input x value."""

MAX_BYTES = 4e9
MAX_CPU_S = 3600.0
_READ_VALUE_CPU_S = 5e-9
_SEGMENTS = 10


class Price(NamedTuple):
    """The estimated time and memory of fitting a model, without the table of inputs."""

    cpu_s: float
    bytes: float


class Classifier(TrainedObserver, WindowedObserver):
    """The base class of observers that fit a scikit-learn model to standardised responses.

    Each value is standardised by its mean and SD in training. A subclass defines `fit`, `predict`
    and `price`.
    """

    bin_ms: Positive = 10.0
    """The width of the time bins in which the ear's response is counted; for `mrcg` and `aim`,
    the hop between frames."""
    input: Literal["segments", "frame", "mean", "whole"] = "segments"
    """What is classified: the means of ten equal `segments` of the response; each `frame` (time
    bin) by itself; the `mean` over time; or the `whole` response, cut or continued with zeros to
    the length of the longest in training."""

    @property
    def framewise(self) -> bool:
        return self.input == "frame"

    @abstractmethod
    def fit(self, rows: Rows, labels: IntArray, random_state: int) -> Memory:
        """Fit the model to standardised rows, input x value, and return it as arrays by name.

        `labels` holds each row's class. Every label from 0 to the largest occurs.
        """

    @abstractmethod
    def predict(self, rows: Rows, memory: Memory) -> FloatArray:
        """Return the scores of standardised rows as row x class. `memory` holds what `fit` gave."""

    @abstractmethod
    def price(self, class_rows: FloatArray, values: int) -> Price:
        """Estimate the cost of `fit` from each class's number of rows and the values in a row."""

    def train(
        self,
        examples: Examples,
        seed: Seed,
        start: Memory | None = None,
        checkpoints: Checkpoints = NO_CHECKPOINTS,
    ) -> Memory:
        # Imported first, since the limit on threads reaches only libraries that are loaded.
        import sklearn  # noqa: F401
        from threadpoolctl import threadpool_limits

        rows, labels, layout = self._table(examples)
        mean = rows.mean(axis=0, dtype=float).astype(np.float32)
        rows -= mean
        sd = np.sqrt(np.einsum("ij,ij->j", rows, rows, dtype=float) / len(rows)).astype(np.float32)
        sd[sd == 0] = 1
        rows /= sd
        with threadpool_limits(1):
            model = self.fit(rows, labels, seed.integer() % 2**31)
        return {"mean": mean, "sd": sd, **layout, **model}

    def class_scores(self, response: Neurogram, memory: Memory) -> FloatArray:
        _check_layout(response, memory)
        part = self._part(response)
        if self.input == "whole":
            part = with_bins(part, len(memory["mean"]) // len(part)).reshape(-1, 1)
        rows = np.ascontiguousarray((part.T - memory["mean"]) / memory["sd"], np.float32)
        # The rounding of a matrix product depends on the number of threads.
        with _thread_pools().limit(limits=1):
            return self.predict(rows, memory)

    def training_s(self, examples: int, shape: tuple[int, int, int], classes: int) -> float:
        """Estimate the training time, and refuse too large a set before any of it is simulated."""
        types, channels, bins = shape
        bins = len(range(bins)[self.window_bins(self.bin_ms, bins)])
        rows = examples * (bins if self.framewise else 1)
        values = types * channels * {"whole": bins, "segments": _SEGMENTS}.get(self.input, 1)
        return self._affordable_s(np.full(classes, rows / classes), values)

    def _affordable_s(self, class_rows: FloatArray, values: int) -> float:
        cpu_s, size = self.price(class_rows, values)
        cells = float(class_rows.sum()) * values
        cpu_s, size = cpu_s + _READ_VALUE_CPU_S * cells, size + 8 * cells
        if size > MAX_BYTES or cpu_s > MAX_CPU_S:
            raise ParameterError(
                "input",
                f"training {self.kind} on {class_rows.sum():,.0f} inputs of {values:,} values "
                f"would take about {size / 1e9:.1f} GB and {cpu_s / 60:.0f} minutes, and the "
                f"limits are {MAX_BYTES / 1e9:g} GB and {MAX_CPU_S / 60:g} minutes; use fewer "
                "sounds or channels, a longer `bin_ms`, or a simpler model"
                + ("" if self.input == "mean" else ", or `input: mean`"),
            )
        return cpu_s

    def _part(self, response: Neurogram) -> Rows:
        """Return the values to classify, value x time bin. A mean or segments count as one bin."""
        attended = self.attended(response)
        if attended.shape[-1] == 0:
            raise ParameterError(
                "window_ms" if self.window_ms else "bin_ms",
                f"a sound of {response.duration_ms:g} ms has no whole bin to classify",
            )
        part = attended.reshape(-1, attended.shape[-1])
        if self.input == "mean":
            part = part.mean(axis=1, keepdims=True, dtype=float)
        elif self.input == "segments":
            part = _segment_means(part).reshape(-1, 1)
        if not np.isfinite(part).all():
            raise InputError("the response to be classified is not finite")
        return np.asarray(part, np.float32)

    def _table(self, examples: Examples) -> tuple[Rows, IntArray, Memory]:
        """The rows, their labels, and what a response must be like to be comparable."""
        labels = np.asarray(examples.labels, np.intp)
        class_rows = np.bincount(labels, minlength=len(examples.classes)).astype(float)
        if len(class_rows) < 2:
            raise InputError(f"{self.kind} needs at least two classes to tell apart")
        if not class_rows.all():
            missing = examples.classes[int(class_rows.argmin())]
            raise InputError(f"the class '{missing}' has no sounds to train {self.kind} on")
        parts: list[Rows] = []
        layout: Memory = {}
        bins = 1
        for index, label in enumerate(labels):
            response = examples[index]
            layout = layout or _layout(response)
            _check_layout(response, layout)
            parts.append(part := self._part(response))
            if self.framewise:
                class_rows[label] += part.shape[1] - 1
            else:
                bins = max(bins, part.shape[1])
            self._affordable_s(class_rows, len(part) * bins)
        if self.framewise:
            labels = np.repeat(labels, [part.shape[1] for part in parts])
        rows, filled = np.empty((len(labels), len(parts[0]) * bins), np.float32), 0
        for part in parts:
            block = part.T if self.framewise else with_bins(part, bins).reshape(1, -1)
            rows[filled : (filled := filled + len(block))] = block
        return rows, labels, layout

    def methods_additions(self, context: MethodsContext) -> list[str]:
        inputs = {
            "segments": f"the means of {_SEGMENTS} equally long segments of the response",
            "frame": "each time bin of the response by itself",
            "mean": "the response's mean over time",
            "whole": "the whole response as one vector",
        }[self.input]
        return [
            f"It classified {inputs}, with each value standardised by its mean and standard "
            "deviation in training",
            *super().methods_additions(context),
        ]


def _segment_means(part: NDArray[Any]) -> FloatArray:
    """Return means as value x segment. A bin that straddles two segments counts towards both."""
    bins = part.shape[1]
    edges = np.linspace(0, bins, _SEGMENTS + 1)
    before = np.clip(edges[:, None] - np.arange(bins), 0, 1)
    shares = np.diff(before, axis=0) * _SEGMENTS / bins
    # Not BLAS, whose rounding depends on its number of threads.
    return np.asarray(np.einsum("vb,sb->vs", part.astype(float), shares))


def _layout(response: Neurogram) -> dict[str, NDArray[Any]]:
    return {
        "shape": np.array(response.counts.shape[:2]),
        "cfs_hz": np.array(response.cfs_hz, float),
        "bin_ms": np.array([response.bin_ms], float),
    }


def _check_layout(response: Neurogram, known: Memory) -> None:
    # Frequencies may differ in their last bit between the machines of a cluster.
    if not all(np.allclose(known[name], now, 1e-9) for name, now in _layout(response).items()):
        raise InputError(
            f"a response has {_described(_layout(response))}, but training began with "
            f"{_described(known)}; use the same periphery and sample rate throughout"
        )


def _described(layout: Memory) -> str:
    (types, channels), cfs_hz = layout["shape"], layout["cfs_hz"]
    return (
        f"{types} x {channels} values from {cfs_hz[0]:g} to {cfs_hz.max():g} Hz "
        f"every {layout['bin_ms'][0]:g} ms"
    )


@cache
def _thread_pools() -> Any:
    """The thread pools, cached because finding them takes a millisecond."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
