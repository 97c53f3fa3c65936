"""The parameters of the `cnn` observer, and how they turn a response into a network's input."""

import json
import math
import sys
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from hearsim.base.errors import InputError, ParameterError
from hearsim.base.extras import require
from hearsim.base.files import FilePath
from hearsim.base.units import Count, Flag, FloatArray, Fraction, NonNegative, Positive
from hearsim.observers.cnn import memory as cnn_memory
from hearsim.observers.cnn_networks import Network, Shape
from hearsim.observers.observer import Memory
from hearsim.observers.trained import TrainedObserver
from hearsim.observers.window import WindowedObserver
from hearsim.periphery.neurogram import Neurogram
from hearsim.periphery.periphery import Periphery
from hearsim.stimuli.stimulus import DEFAULT_RATE_HZ

_BelowOne = Annotated[Fraction, Field(lt=1)]
_Epochs = Annotated[NonNegative, Field(le=100_000)]
_MOST_WEIGHTS = 1e9


class CnnSettings(TrainedObserver, WindowedObserver):
    """The part of `Cnn` that its training and scoring code reads. It does not need PyTorch."""

    decision_keys = TrainedObserver.decision_keys | {"test_epoch"}

    network: Network
    """The architecture: `lindahl`, `haro`, `layers` or a plugin's."""
    fibre_types: Literal["summed", "separate"] = "summed"
    """Whether the fibre types are `summed` into one input map or kept as `separate` maps."""
    window_ms: tuple[NonNegative, NonNegative] | None = None
    """The start and end of the input, counted from the start of the interval with its padding.
    Without a window, all responses must be equally long."""
    jitter_ms: NonNegative = 0.0
    """In training, the window is delayed by a random time up to this."""
    normalisation: Literal["none", "input", "training"] = "training"
    """`input` gives each input a mean of 0 and an SD of 1, over all that the network reads.
    `training` scales each channel by its mean and SD in the first training set."""
    epochs: _Epochs | None = None
    """The number of passes through the training set, which may be fractional. The default is 10, or
    0 with `weights`."""
    batch_size: Count = 64
    """The number of examples in each step."""
    optimiser: Literal["adam", "adamw"] = "adamw"
    """`adam` adds the weight decay to the gradient; `adamw` shrinks the weights apart from it."""
    learning_rate: Positive = 1e-3
    """The optimiser's learning rate, which stays constant."""
    weight_decay: NonNegative = 0.0
    """The strength of weight decay, which acts as `optimiser` describes."""
    decay_biases: Flag = True
    """Whether weight decay acts on biases too."""
    betas: tuple[_BelowOne, _BelowOne] = (0.9, 0.999)
    """The decay of Adam's running means of the gradient and of its square."""
    epsilon: Positive = 1e-8
    """The constant that is added to the denominator of Adam's step."""
    validation: _BelowOne = 0.1
    """The share of the examples that is set aside, in whole recordings, talkers or tokens."""
    patience: Count | None = None
    """Stop after this many epochs without a lower validation loss, but not before the last of
    `keep_epochs`, and go back to the weights with the lowest."""
    keep_epochs: tuple[_Epochs, ...] = ()
    """Epochs after which the weights are kept for `test_epoch`; 0 and fractions are allowed."""
    test_epoch: _Epochs | None = None
    """The epoch, one of `keep_epochs`, whose weights are tested in place of the final ones. A sweep
    over it trains only once."""
    adapt: Literal["all", "last"] = "all"
    """The layers that learn, when training starts from another observer or from `weights`."""
    weights: FilePath | None = None
    """A safetensors file that hearsim exported, to be tested or trained further."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """The number format of convolutions in training. bfloat16 is quicker only on processors that
    support it."""
    device: Literal["auto", "cpu"] = "auto"
    """Where to train. `auto` uses CUDA or MPS if available. Only `cpu` is exactly reproducible."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        require("torch", "nn")
        require("safetensors", "nn")
        if self.window_ms and self._crop.stop <= self._crop.start:
            raise ParameterError("window_ms", f"holds no whole bin of {self.bin_ms:g} ms")
        if self.jitter_ms and not self.window_ms:
            raise ParameterError("jitter_ms", "needs a `window_ms` to move")
        if self.jitter_ms and not self.jitter_bins:
            raise ParameterError("jitter_ms", f"is less than one bin of {self.bin_ms:g} ms")
        if self.patience and not self.validation:
            raise ParameterError("patience", "needs a `validation` share above 0")
        if (last := max(self.keep_epochs, default=0)) > self.epoch_count:
            raise ParameterError(
                "keep_epochs", f"has {last:g}, but training ends at epoch {self.epoch_count:g}"
            )
        if self.test_epoch is not None and self.test_epoch not in self.keep_epochs:
            raise ParameterError("test_epoch", f"{self.test_epoch:g} is not in `keep_epochs`")
        if self.weights:
            self._check_design(cnn_memory.read_about(self.weights)["design"], self.weights.path)
        return self

    @property
    def _crop(self) -> slice:
        return self.window_bins(self.bin_ms, sys.maxsize)

    @property
    def jitter_bins(self) -> int:
        return int(self.jitter_ms / self.bin_ms + 1e-9)

    @property
    def epoch_count(self) -> float:
        return (0.0 if self.weights else 10.0) if self.epochs is None else self.epochs

    @property
    def channel_step(self) -> int:
        return self.network.channel_step

    def check(self, periphery: Periphery, duration_ms: float) -> None:
        super().check(periphery, duration_ms)
        if self.channel_step == 1 or periphery.quantity == "features":
            return
        resolution = periphery.frequency_resolution(DEFAULT_RATE_HZ)
        channels = len(resolution.cfs_hz) if resolution and resolution.is_thinned else 0
        if 1 < channels <= self.channel_step:
            raise ParameterError(
                "network",
                f"reads one channel in {self.channel_step}, so of this ear's "
                f"{channels} it would hear only the lowest; give the periphery "
                "more `channels`, or the network `pool_channels: true`",
            )

    @property
    def needs_examples(self) -> bool:
        return self.weights is None or self.epoch_count > 0

    @property
    def design(self) -> dict[str, Any]:
        """The settings that two observers must share in order to exchange weights."""
        design = {key: getattr(self, key) for key in ("bin_ms", "fibre_types", "normalisation")}
        design |= {f"network.{k}": v for k, v in self.network.settings(defaults=True).items()}
        return dict(json.loads(json.dumps(design, default=str)))

    def _check_design(self, theirs: Mapping[str, Any], source: object) -> None:
        for key, ours in self.design.items():
            if theirs.get(key) != ours:
                raise ParameterError(
                    tuple(key.split(".")), f"is {ours}, but {theirs.get(key)} in {source}"
                )

    def _cropped(self, shape: Sequence[int]) -> Shape:
        types, channels, bins = shape
        if self.window_ms:
            bins = self._crop.stop - self._crop.start
        return 1 if self.fibre_types == "summed" else types, channels, bins

    def input_shape(self, response: Neurogram) -> Shape:
        """Return the shape of the network's input for this response, or refuse too large a
        network."""
        shape = self._cropped(response.counts.shape)
        if (weights := self.network.size(shape).weights) > _MOST_WEIGHTS:
            raise ParameterError(
                "network", f"has {weights:.2g} weights; the limit is {_MOST_WEIGHTS:.0g}"
            )
        return shape

    def fill(self, out: FloatArray, response: Neurogram, shift: int | None = None) -> None:
        """Write a response into `out` as network input. `shift` is its training jitter in bins."""
        counts = response.counts
        if self.window_ms:
            crop = self._crop
            if not math.isclose(response.bin_ms, self.bin_ms):
                raise ParameterError("bin_ms", f"a response has bins of {response.bin_ms:g} ms")
            if counts.shape[2] < crop.stop + (0 if shift is None else self.jitter_bins):
                jitter = "" if shift is None else f" and `jitter_ms` adds {self.jitter_ms:g}"
                raise ParameterError(
                    "window_ms",
                    f"ends at {self.window_ms[1]:g} ms{jitter}, but a response has only "
                    f"{counts.shape[2]} bins of {self.bin_ms:g} ms",
                )
            counts = counts[:, :, crop.start + (shift or 0) : crop.stop + (shift or 0)]
        elif (out.shape[2] + 1) * response.bin_ms > response.sound_ms + 1e-6:
            # The network may have been trained with a shorter tail, or with none.
            counts = counts[:, :, : out.shape[2]]
        summed = self.fibre_types == "summed"
        if (shape := (1 if summed else len(counts), *counts.shape[1:])) != out.shape:
            advice = "; set `window_ms` to crop them all" if shape[:2] == out.shape[:2] else ""
            raise InputError(
                f"the network takes fibre types x channels x bins of {out.shape}, but a response "
                f"gives {shape}{advice}"
            )
        if summed:
            np.add.reduce(counts, axis=0, dtype=np.float32, out=out[0])
        else:
            out[:] = counts

    def tested(self, memory: Memory) -> Memory:
        facts = cnn_memory.about(memory)
        if facts.pop("progress", None) is None:  # chosen already, or read from a file
            return memory
        epoch, sets = self.test_epoch, cnn_memory.weight_sets(memory)
        chosen = cnn_memory.FINAL if epoch is None else cnn_memory.at_epoch(epoch)
        if chosen not in sets:
            raise ParameterError("test_epoch", f"the weights of epoch {epoch:g} were not kept")
        return cnn_memory.packed(facts, {cnn_memory.FINAL: sets[chosen]})
