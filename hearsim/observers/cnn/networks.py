"""The built-in architectures of the `cnn` observer."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from cachetools import LRUCache, cached
from pydantic import Field

from hearsim.base.methods import Citation, MethodsContext, amounts, listed
from hearsim.base.units import Count, Flag, Positive
from hearsim.observers.cnn.layers import (
    Convolution,
    Dense,
    Layer,
    Pooling,
    ResponseNorm,
)
from hearsim.observers.cnn_networks import Network, Shape, Size
from hearsim.observers.detectors.neurometric import LINDAHL

if TYPE_CHECKING:
    from torch import nn

HARO = Citation(
    "Haro, S.; Smalt, C. J.; Ciccarelli, G. A.; Quatieri, T. F.",
    2020,
    "Deep neural network model of hearing-impaired speech-in-noise perception",
    "Frontiers in Neuroscience 14, 588448",
)


class LayeredNetwork(Network):
    """A network that is a sequence of layers."""

    @abstractmethod
    def sequence(self) -> Sequence[Layer]:
        """Return the layers in order, as they would act on all channels."""

    @property
    def starts_as(self) -> Literal["he", "xavier"]:
        """The scheme by which the weights are initialised."""
        return "he"

    def thinned(self) -> tuple[int, list[Layer]]:
        """Return the step between the channels that are read, and the layers for those channels.

        Until a layer combines channels, a stride across channels only drops some of the input.
        """
        step, layers = 1, list(self.sequence())
        for index, layer in enumerate(layers):
            if (unstrided := layer.unstrided()) is None:
                break
            step, layers[index] = step * unstrided[0], unstrided[1]
        return step, layers

    @property
    def channel_step(self) -> int:
        return _channel_step(self)

    def _placed(self, shape: Shape) -> list[tuple[Layer, Shape]]:
        placed = []
        for layer in self.thinned()[1]:
            placed.append((layer, shape))
            shape = layer.output(shape)
        return placed

    def module(self, shape: Shape) -> "nn.Module":
        from hearsim.observers.cnn.modules import stacked

        modules = [(layer.kind, layer.module(given)) for layer, given in self._placed(shape)]
        return stacked(modules, self.starts_as)

    def size(self, shape: Shape) -> Size:
        sizes = [layer.size(given) for layer, given in self._placed(shape)]
        return Size(*map(sum, zip(*sizes, strict=True)))

    def examples_at_once(self, shape: Shape) -> int:
        """Balance small parts, which save memory, against the pass over the weights that each
        needs."""
        size = self.size(shape)
        return max(1, max(16_000_000, 8 * size.weights) // max(size.activations, 1))

    def methods_sizes(self) -> str:
        """The widths of the convolutions and the dense layers."""
        filters = [each.filters for each in self.sequence() if isinstance(each, Convolution)]
        units = [each.units for each in self.sequence() if isinstance(each, Dense)]
        return (
            f"convolutions of {amounts(filters)} filters, and then "
            f"{'dense layers' if units[1:] else 'a dense layer'} of {amounts(units)} units"
        )


class Layers(LayeredNetwork):
    """A network of your own layers."""

    kind: Literal["layers"] = "layers"
    layers: Annotated[tuple[Layer, ...], Field(max_length=200)]
    """The layers from the input on, without the output layer. An empty list gives a linear
    classifier."""
    initialisation: Literal["he", "xavier"] = "he"
    """`he` draws all weights from He's normal distribution, with biases of zero. `xavier` draws
    convolutions from Xavier's, with biases of zero, and dense layers as PyTorch does."""

    def sequence(self) -> Sequence[Layer]:
        return self.layers

    @property
    def starts_as(self) -> Literal["he", "xavier"]:
        return self.initialisation

    def methods_text(self, context: MethodsContext) -> str:
        if not self.layers:
            return "an output layer alone, which made it a linear classifier"
        texts = [context.describe(layer) for layer in self.layers]
        layers = listed("a layer " * text.startswith("of ") + text for text in texts)
        return (
            f"a sequence of {layers} before the output layer, with "
            f"{self.initialisation.capitalize()} initialisation and with windows given as "
            "channels by time bins"
        )


# Lindahl's Table 1: the kernels of the five blocks, the strides of the first two, the pooling
# window. The table gives L6 a window of (3, 3), but the author's code has (1, 3).
_VARIANTS = {
    "L3": ([(1, 16), (1, 12), (1, 8), (1, 4), (1, 4)], [(1, 3), (1, 2)], (1, 3)),
    "L4": ([(5, 5), (3, 3), (3, 3), (3, 3), (3, 3)], [(2, 2), (1, 1)], (3, 3)),
    "L5": ([(1, 5), (1, 3), (1, 3), (1, 3), (1, 3)], [(1, 2), (1, 1)], (1, 3)),
    "L6": ([(5, 16), (3, 12), (3, 8), (3, 4), (3, 4)], [(2, 3), (1, 2)], (1, 3)),
}


class LindahlNetwork(LayeredNetwork):
    """Lindahl's gap detector: five blocks of convolution, response normalisation and mean pooling,
    and one dense layer."""

    kind: Literal["lindahl"] = "lindahl"
    variant: Literal["L3", "L4", "L5", "L6"] = "L3"
    """L3, the paper's choice, and L5 convolve in time only, and so read only every 32nd channel.
    L4 and L6 convolve across channels too."""
    channel_factor: Count = 32
    """C: the blocks have C, 2C, 4C, 8C and 8C filters."""
    hidden_units: Count = 512
    """The size of the dense layer."""
    pool_channels: Flag = False
    """Pool over three channels as well as three bins, so that every channel is read. The number
    of weights stays the same."""

    def sequence(self) -> Sequence[Layer]:
        kernels, strides, window = _VARIANTS[self.variant]
        layers: list[Layer] = []
        for factor, kernel, stride in zip(
            (1, 2, 4, 8, 8), kernels, strides + 3 * [(1, 1)], strict=True
        ):
            layers += [
                Convolution(filters=factor * self.channel_factor, kernel=kernel, stride=stride),
                ResponseNorm(),
                Pooling(kernel=(3, 3) if self.pool_channels else window, stride=(2, 2)),
            ]
        return [*layers, Dense(units=self.hidden_units)]

    @property
    def starts_as(self) -> Literal["xavier"]:
        return "xavier"

    def methods_text(self, context: MethodsContext) -> str:
        return (
            f"variant {self.variant} of the gap detector of {context.cite_by_name(LINDAHL)}, with "
            + self.methods_sizes()
            + ", and with pooling over three channels as well as three time bins"
            * self.pool_channels
        )


class HaroNetwork(LayeredNetwork):
    """Haro's digit recogniser: five convolutions with max pooling after the first, second and
    fifth, and five dense layers, counting the output. The paper's text gives no widths."""

    kind: Literal["haro"] = "haro"
    width: Positive = 1.0
    """Scales the numbers of filters (96, 256, 512, 1024, 512) and of dense units (1024, 512, 256,
    128, but never fewer than 32). The cost goes with its square."""

    def sequence(self) -> Sequence[Layer]:
        filters = [math.ceil(count * self.width) for count in (96, 256, 512, 1024, 512)]
        units = [max(32, math.ceil(count * self.width)) for count in (1024, 512, 256, 128)]
        pooling = Pooling(take="max", kernel=(3, 3), stride=(2, 2))
        return [
            Convolution(filters=filters[0], kernel=(5, 5), stride=(2, 2)),
            ResponseNorm(),
            pooling,
            Convolution(filters=filters[1], kernel=(3, 3)),
            ResponseNorm(),
            pooling,
            *(Convolution(filters=count, kernel=(3, 3)) for count in filters[2:]),
            pooling,
            *(Dense(units=count) for count in units),
        ]

    def methods_text(self, context: MethodsContext) -> str:
        return (
            f"modelled on the digit recogniser of {context.cite_by_name(HARO)}, with "
            f"{self.methods_sizes()}"
        )


@cached(LRUCache[str, int](256), key=lambda network: network.content_key)
def _channel_step(network: LayeredNetwork) -> int:
    """Loading a protocol asks for this in every cell, and building the layers is slow."""
    return network.thinned()[0]
