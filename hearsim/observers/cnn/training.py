"""Training of the `cnn` observer. Random draws are seeded by epoch or step, so it can resume."""

import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adam import adam

from hearsim.base.errors import InputError, ParameterError
from hearsim.base.seeds import Seed
from hearsim.base.units import IntArray
from hearsim.observers.cnn import memory as cnn_memory
from hearsim.observers.cnn.memory import FINAL, at_epoch
from hearsim.observers.cnn.model import as_array, built
from hearsim.observers.cnn.modules import one_thread
from hearsim.observers.cnn.settings import CnnSettings
from hearsim.observers.observer import Memory
from hearsim.observers.trained import Checkpoints, Examples

SAVE_EVERY_S = 45.0


def split(examples: Examples, share: float, seed: Seed) -> tuple[IntArray, IntArray]:
    """Return the indices of the training and validation examples, keeping groups whole."""
    held = np.zeros(len(examples), bool)
    if share:
        groups, sizes = np.unique(examples.groups, return_counts=True)
        if len(groups) < 2:
            raise ParameterError(
                "validation", "all examples share one recording, talker or token; set it to 0"
            )
        order = seed.generator().permutation(len(groups))
        count = 1 + np.abs(sizes[order].cumsum()[:-1] - share * len(examples)).argmin()
        held = np.isin(examples.groups, groups[order[:count]])
    present = set(np.unique(examples.labels[~held]).tolist())
    if absent := [name for label, name in enumerate(examples.classes) if label not in present]:
        aside = ", once the validation set is taken out" if share else ""
        raise InputError(f"there is no training example of the class '{absent[0]}'{aside}")
    return np.flatnonzero(~held), np.flatnonzero(held)


def _device(choice: str) -> str:
    if choice == "auto" and torch.cuda.is_available():
        return "cuda"
    return "mps" if choice == "auto" and torch.backends.mps.is_available() else "cpu"


class Trainer:
    """One training run, which `run` takes from the initial weights to the observer's memory."""

    def __init__(
        self, cnn: CnnSettings, examples: Examples, seed: Seed, start: Memory | None
    ) -> None:
        self.cnn, self.examples, self.seed = cnn, examples, seed
        self.fitted, self.held = split(examples, cnn.validation, seed.child("validation"))
        self.shape = cnn.input_shape(examples[0])
        self.facts = {"design": cnn.design, "shape": self.shape, "classes": list(examples.classes)}
        self.device, self.fresh = _device(cnn.device), start is None
        self.model = built(cnn, self.shape, len(examples.classes), seed.child("weights").integer())
        if start is not None:
            if (known := tuple(cnn_memory.about(start)["shape"])) != self.shape:
                raise InputError(
                    f"the weights to start from are for fibre types x channels x bins of {known}, "
                    f"but the training examples give {self.shape}"
                )
            self.model.load(cnn_memory.weight_sets(start)[FINAL])
        self.initial = {name: as_array(p) for name, p in self.model.named_parameters()}
        self.model.to(self.device)
        if cnn.precision == "bfloat16":
            self.model.shorten_floats()
        if cnn.adapt == "last":
            self.model.body.requires_grad_(False)
        self.free = {name: p for name, p in self.model.named_parameters() if p.requires_grad}
        self.moments = {
            kind: {
                name: p.new_zeros(()) if kind == "steps" else torch.zeros_like(p)
                for name, p in self.free.items()
            }
            for kind in ("first", "second", "steps")
        }
        self.steps_per_epoch = math.ceil(len(self.fitted) / cnn.batch_size)
        at_once = cnn.network.examples_at_once(self.shape) if self.device == "cpu" else None
        self.at_once = min(at_once or cnn.batch_size, cnn.batch_size)
        self.features: Any = None
        self.kept: dict[str, Memory] = {}
        self.progress: dict[str, list[dict[str, Any]]] = {
            "learning_curves": [],
            "weight_changes": [],
        }
        # `loss`, `correct` and `seen` are sums since the last row of the learning curve.
        self.state: dict[str, Any] = {"step": 0, "loss": 0.0, "correct": 0, "seen": 0, "best": None}

    def run(self, checkpoints: Checkpoints) -> Memory:
        with ExitStack() as stack:
            stack.enter_context(one_thread())
            stack.enter_context(torch.random.fork_rng(devices=[]))
            # Weight decay drives unused weights towards denormal numbers, which are slow.
            torch.set_flush_denormal(True)
            stack.callback(torch.set_flush_denormal, False)
            if checkpoints.last is not None:
                self._resume(checkpoints.last)
            elif self.fresh and self.cnn.normalisation == "training":
                self._standardise()
            if self.cnn.adapt == "last" and not self.cnn.jitter_ms:
                self._store_features(stack.enter_context(tempfile.TemporaryFile()))
            self._fit(checkpoints)
        sets = {FINAL: self.model.weights(), **self.kept}
        return cnn_memory.packed({**self.facts, "progress": self.progress}, sets)

    def _fit(self, checkpoints: Checkpoints) -> None:
        cnn, saved = self.cnn, time.monotonic()
        marks = sorted({0.0, *range(math.ceil(cnn.epoch_count)), *cnn.keep_epochs, cnn.epoch_count})
        batches = self._batches(self.state["step"])
        for epoch in marks[len(self.progress["learning_curves"]) :]:
            self.model.train(cnn.adapt == "all")
            while self.state["step"] < math.ceil(epoch * self.steps_per_epoch - 1e-9):
                self._step(*next(batches))
                if time.monotonic() - saved >= SAVE_EVERY_S:
                    checkpoints.save(self._checkpoint())
                    saved = time.monotonic()
            self._record(float(epoch))
            patience = cnn.patience if epoch >= max(cnn.keep_epochs, default=0) else None
            if patience and epoch - self.state["best"][1] >= patience:
                break

    def _batches(self, step: int) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield each batch from this step on: its examples, and the shift of each in bins."""
        epoch, skipped = divmod(step, self.steps_per_epoch)
        size = self.cnn.batch_size
        while True:
            random = self.seed.child("order", epoch).generator()
            order = random.permutation(self.fitted)
            shifts = random.integers(self.cnn.jitter_bins + 1, size=len(order))
            for first in range(skipped * size, len(order), size):
                yield order[first : first + size], shifts[first : first + size]
            epoch, skipped = epoch + 1, 0

    def _parts(self, indices: IntArray) -> list[IntArray]:
        at_once = self.at_once if self.features is None else self.cnn.batch_size
        return np.array_split(indices, -(-len(indices) // at_once)) if len(indices) else []

    def _inputs(self, indices: IntArray, shifts: IntArray | None = None) -> Tensor:
        batch = np.empty((len(indices), *self.shape), np.float32)
        for row, index in enumerate(indices.tolist()):
            shift = None if shifts is None else int(shifts[row])
            self.cnn.fill(batch[row], self.examples[index], shift)
        return torch.from_numpy(batch)

    def _loss(self, indices: IntArray, shifts: IntArray | None = None) -> tuple[Tensor, int]:
        """The summed cross-entropy, and the number of right answers."""
        if self.features is None:
            scores = self.model(self._inputs(indices, shifts).to(self.device))
        else:
            scores = self.model.output(torch.tensor(self.features[indices], device=self.device))
        labels = torch.tensor(self.examples.labels[indices].astype(np.int64), device=self.device)
        loss = functional.cross_entropy(scores, labels, reduction="sum")
        if not math.isfinite(loss.item()):
            raise self._diverged("the loss is")
        return loss, int((scores.argmax(1) == labels).sum())

    def _diverged(self, what: str) -> InputError:
        return InputError(
            f"{what} not finite at epoch {self.state['step'] / self.steps_per_epoch:.3g} of "
            "training; lower `learning_rate` or set `normalisation`, and see that the responses "
            "are finite"
        )

    def _step(self, indices: IntArray, shifts: IntArray) -> None:
        state = self.state
        seed_all = torch.default_generator if self.device == "cpu" else torch
        seed_all.manual_seed(self.seed.child("dropout", state["step"]).integer())
        for part, shifted in zip(self._parts(indices), self._parts(shifts), strict=True):
            loss, correct = self._loss(part, shifted)
            (loss / len(indices)).backward()  # type: ignore[no-untyped-call]
            state["loss"] += loss.item()
            state["correct"] += correct
        state["seen"] += len(indices)
        state["step"] += 1
        self._update()

    def _update(self) -> None:
        cnn = self.cnn
        used = [name for name, p in self.free.items() if p.grad is not None]
        spared = [name for name in used if self.free[name].ndim < 2 and not cnn.decay_biases]
        decayed = [name for name in used if name not in spared]
        # Adam is called as a function, since its class takes seconds to import the compiler.
        for names, decay in ((decayed, cnn.weight_decay), (spared, 0.0)):
            first, second, steps = ([each[n] for n in names] for each in self.moments.values())
            weights: list[Any] = [self.free[name] for name in names]
            with torch.no_grad():
                adam(
                    weights,
                    [p.grad for p in weights],
                    first,
                    second,
                    [],
                    steps,
                    fused=True,
                    decoupled_weight_decay=cnn.optimiser == "adamw",
                    amsgrad=False,
                    beta1=cnn.betas[0],
                    beta2=cnn.betas[1],
                    lr=cnn.learning_rate,
                    weight_decay=decay,
                    eps=cnn.epsilon,
                    maximize=False,
                )
        self.model.zero_grad()

    def _standardise(self) -> None:
        """Each fibre type's and channel's mean and SD, without the validation set."""
        sums, origin = np.zeros((2, *self.shape[:2], 1)), None
        for indices in self._parts(self.fitted):
            batch = self._inputs(indices).numpy().astype(np.float64)
            origin = batch[0, :, :, :1].copy() if origin is None else origin
            batch -= origin  # so that a constant channel has a variance of exactly 0
            sums[0, ..., 0] += np.einsum("ntcb->tc", batch)
            sums[1, ..., 0] += np.einsum("ntcb,ntcb->tc", batch, batch)
        mean, square = sums / (len(self.fitted) * self.shape[2])
        sd = np.sqrt(np.maximum(square - mean**2, 0))
        self.model.mean.copy_(torch.tensor(mean + origin).float())
        self.model.sd.copy_(torch.tensor(np.where(sd > 0, sd, 1)).float())

    @torch.no_grad()
    def _store_features(self, file: Any) -> None:
        """Compute the frozen layers' output once for all epochs, and keep it in a mapped file."""
        self.model.eval()
        shape = (len(self.examples), self.model.output.in_features)
        features = np.memmap(file, np.float32, "w+", shape=shape)
        for indices in self._parts(np.arange(len(self.examples))):
            inputs = self._inputs(indices).to(self.device)
            features[indices] = as_array(self.model.features(inputs))
        self.features = features

    @torch.no_grad()
    def _record(self, epoch: float) -> None:
        self.model.eval()
        state, held, loss, correct = self.state, len(self.held), 0.0, 0
        for indices in self._parts(self.held):
            summed, right = self._loss(indices)
            loss, correct = loss + summed.item(), correct + right
        epochs, steps = divmod(state["step"], self.steps_per_epoch)
        self.progress["learning_curves"].append(
            {
                "epoch": epoch,
                "examples": epochs * len(self.fitted) + steps * self.cnn.batch_size,
                "training_loss": _ratio(state["loss"], state["seen"]),
                "training_accuracy": _ratio(state["correct"], state["seen"]),
                "validation_loss": _ratio(loss, held),
                "validation_accuracy": _ratio(correct, held),
            }
        )
        state.update(loss=0.0, correct=0, seen=0)
        weights = self.model.weights()
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise self._diverged("the weights are")
        self.progress["weight_changes"] += [
            {"epoch": epoch, **_change(name, before, weights[name])}
            for name, before in self.initial.items()
        ]
        if epoch in self.cnn.keep_epochs:
            self.kept[at_epoch(epoch)] = weights
        if self.cnn.patience and (state["best"] is None or loss < state["best"][0]):
            state["best"], self.kept[FINAL] = [loss, epoch], weights

    def _checkpoint(self) -> Memory:
        moments = {
            kind: {name: as_array(tensor) for name, tensor in each.items()}
            for kind, each in self.moments.items()
        }
        sets = {"current": self.model.weights(), **moments, **self.kept}
        return cnn_memory.packed({"state": self.state, "progress": self.progress}, sets)

    def _resume(self, checkpoint: Memory) -> None:
        facts, sets = cnn_memory.about(checkpoint), cnn_memory.weight_sets(checkpoint)
        self.state, self.progress = facts["state"], facts["progress"]
        self.model.load(sets.pop("current"))
        for kind, each in self.moments.items():
            for name, array in sets.pop(kind).items():
                each[name].copy_(torch.tensor(array))  # in the layout of its weights
        self.kept = dict(sets)


def _ratio(total: float, count: float) -> float | None:
    return total / count if count else None


def _change(name: str, before: Any, after: Any) -> dict[str, Any]:
    layer, _, parameter = name.removeprefix("body.").rpartition(".")
    difference, sd = after - before, float(before.std())
    mean_change = float(np.abs(difference).mean())
    return {
        "layer": layer,
        "parameter": parameter,
        "mean_change": mean_change,
        "scaled_change": _ratio(mean_change, sd),
        "scaled_mean_shift": _ratio(abs(float(difference.mean())), sd),
    }
