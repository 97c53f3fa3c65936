"""An observer that is a trained network. PyTorch is imported only to train and to test."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from hearsim.base.errors import InputError, ParameterError
from hearsim.base.methods import (
    Citation,
    MethodsContext,
    amount,
    amounts,
    counted,
    listed,
    number,
    percent,
    quoted,
    sentences,
)
from hearsim.base.seeds import Seed
from hearsim.base.units import FloatArray
from hearsim.observers.cnn import memory as cnn_memory
from hearsim.observers.cnn.settings import CnnSettings
from hearsim.observers.observer import Memory
from hearsim.observers.trained import NO_CHECKPOINTS, Checkpoints, Examples, TrainedObserver
from hearsim.periphery.neurogram import Neurogram

_ADAM = Citation(
    "Kingma, D. P.; Ba, J. L.",
    2015,
    "Adam: a method for stochastic optimization",
    "International Conference on Learning Representations",
)
_ADAMW = Citation(
    "Loshchilov, I.; Hutter, F.",
    2019,
    "Decoupled weight decay regularization",
    "International Conference on Learning Representations",
)


class Cnn(CnnSettings):
    """A convolutional network, trained by Adam on the cross-entropy of its classes."""

    reads_internal_noise = False

    kind: Literal["cnn"] = "cnn"

    def check_start(self, other: TrainedObserver) -> None:
        if not isinstance(other, Cnn):
            raise ParameterError((), f"a cnn cannot start from a {other.kind}")
        if self.weights:
            raise ParameterError(
                "weights", "cannot be given if training starts from another observer"
            )
        self._check_design(other.design, "the observer that it starts from")

    def train(
        self,
        examples: Examples,
        seed: Seed,
        start: Memory | None = None,
        checkpoints: Checkpoints = NO_CHECKPOINTS,
    ) -> Memory:
        if self.weights:
            start = cnn_memory.read(self.weights)
        if start is not None:
            source, facts = (
                self.weights.path if self.weights else "the start",
                cnn_memory.about(start),
            )
            self._check_design(facts["design"], source)
            if examples.classes and list(examples.classes) != facts["classes"]:
                raise InputError(
                    f"the classes are {list(examples.classes)}, but {facts['classes']} in {source}"
                )
            if not self.needs_examples:
                return start
        elif self.adapt == "last":
            raise ParameterError("adapt", "needs `weights`, or another observer to start from")
        if len(examples) == 0 or len(examples.classes) < 2:
            raise InputError("training needs examples of at least two classes")
        from hearsim.observers.cnn.training import Trainer

        return Trainer(self, examples, seed, start).run(checkpoints)

    def class_scores(self, response: Neurogram, memory: Memory) -> FloatArray:
        from hearsim.observers.cnn.scoring import class_scores

        return class_scores(self, response, memory)

    def progress(self, memory: Memory) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        return dict(cnn_memory.about(memory).get("progress", {}))

    @property
    def known_recordings(self) -> frozenset[str]:
        return frozenset(cnn_memory.read_about(self.weights)["recordings"] if self.weights else ())

    def export(self, memory: Memory, path: Path, recordings: Iterable[str] = ()) -> None:
        cnn_memory.write(self.tested(memory), path, sorted(recordings))

    def training_s(self, examples: int, shape: tuple[int, int, int], classes: int) -> float:
        """Estimate the training time from constants that benchmarks/cnn.py measures."""
        if not self.needs_examples:
            return 0.0
        size = self.network.size(self._cropped(shape))
        reading_s = 2e-5 + 2e-10 * math.prod(shape)
        forward_s = 1e-11 * size.products + 0.8e-9 * size.activations
        rows = self.epoch_count + len(self.keep_epochs) + 1
        trained = examples * (1 - self.validation) * self.epoch_count
        read = trained + examples * self.validation * rows
        steps_s = trained / self.batch_size * 1e-3 + rows * 5e-9 * size.weights
        if self.adapt == "last":
            return steps_s + (read if self.jitter_ms else examples) * (reading_s + forward_s)
        steps_s += trained / self.batch_size * 2e-9 * size.weights
        speed = 0.8 if self.precision == "bfloat16" else 1.0
        return steps_s + read * (reading_s + forward_s) + trained * forward_s * (3 * speed - 1)

    def methods_window_end(self) -> str:
        return ""

    def methods_text(self, context: MethodsContext) -> str:
        scaling = {
            "none": "was not normalised",
            "input": "was normalised to zero mean and unit variance for each sound",
            "training": "was standardised by each channel's mean and standard deviation in the "
            "first training set",
        }[self.normalisation]
        types = (
            "summed any fibre types" if self.fibre_types == "summed" else "kept fibre types apart"
        )
        step = f", held one channel in {self.channel_step}," * (self.channel_step > 1)
        return sentences(
            "a neural network",
            f"Its architecture was {context.describe(self.network)}",
            f"Its input {types}{step} and {scaling}",
            f"Its weights were loaded from {quoted(self.weights.path.name)}"
            if self.weights
            else "",
            self.methods_training(context) if self.needs_examples else "",
        )

    def methods_training(self, context: MethodsContext) -> str:
        """Sentences on the optimisation."""
        is_decoupled = self.optimiser == "adamw" and bool(self.weight_decay)
        name = f"AdamW {context.cite(_ADAMW)}" if is_decoupled else f"Adam {context.cite(_ADAM)}"
        settings = [
            f"a learning rate of {number(self.learning_rate)}",
            f"batches of {self.batch_size}",
            "a weight decay of "
            f"{number(self.weight_decay)}{' (not on biases)' * (not self.decay_biases)}"
            * bool(self.weight_decay),
            f"betas of {amounts(self.betas)}" * (self.betas != (0.9, 0.999)),
            f"an epsilon of {number(self.epsilon)}" * (self.epsilon != 1e-8),
            "bfloat16 convolutions" * (self.precision == "bfloat16"),
        ]
        stopping = (
            f"It stopped early after {counted(self.patience or 0, 'epoch')} without a lower "
            "validation loss, and went back to the weights with the lowest"
        )
        return sentences(
            f"It minimised cross-entropy with {name} for {'up to ' * bool(self.patience)}"
            f"{counted(self.epoch_count, 'epoch')}, with {listed(settings)}",
            "It adapted only its last layer" * (self.adapt == "last"),
            f"It set about {percent(self.validation)} of the training set aside for validation"
            * bool(self.validation),
            stopping * bool(self.patience),
            "Its time window was delayed in training by a random time of up to "
            f"{amount(self.jitter_ms, 'ms')}" * bool(self.jitter_ms),
            f"It was tested with the weights that it had at epoch {number(self.test_epoch or 0)}"
            * (self.test_epoch is not None),
        )
