"""The layers from which a network is built. Pairs of sizes are [channels, time bins]."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field

from hearsim.base.component import Component
from hearsim.base.methods import MethodsContext, counted, number, percent
from hearsim.base.units import Count, Fraction, Positive
from hearsim.observers.cnn_networks import Shape, Size

if TYPE_CHECKING:
    from torch import nn

Pair = tuple[Count, Count]


class Layer(Component, family="layer"):
    """The base class of a network's layers. A subclass defines `module`."""

    @abstractmethod
    def module(self, shape: Shape) -> "nn.Module":
        """Return the layer as a new PyTorch module, for an input of this shape."""

    def output(self, shape: Shape) -> Shape:
        """Return the shape of the output for an input of this shape."""
        return shape

    def size(self, shape: Shape) -> Size:
        """Return the counts that decide the layer's cost for an input of this shape."""
        return Size(activations=math.prod(shape))

    def unstrided(self) -> "tuple[int, Self] | None":
        """Return the layer's stride across channels, and a copy of the layer without that stride.

        Return None if the layer combines channels.
        """
        return 1, self


class _Sliding(Layer):
    kernel: Pair
    """The window's extent, as [channels, time bins]. The input is padded so that only the stride
    shrinks it; an even window reaches one further forwards than back."""
    stride: Pair = (1, 1)
    """The window's step, as [channels, time bins]. A stride s turns n values into ceil(n / s)."""

    def output(self, shape: Shape) -> Shape:
        return shape[0], -(-shape[1] // self.stride[0]), -(-shape[2] // self.stride[1])

    def unstrided(self) -> "tuple[int, Self] | None":
        if self.kernel[0] > 1:
            return None
        return self.stride[0], self.model_copy(update={"stride": (1, self.stride[1])})

    def methods_window(self) -> str:
        return "{} by {}, stride {} by {}".format(*self.kernel, *self.stride)


class Convolution(_Sliding):
    """A convolution with biases, followed by ReLU."""

    kind: Literal["conv"] = "conv"
    filters: Count
    """The number of feature maps that it makes."""

    def module(self, shape: Shape) -> "nn.Module":
        from hearsim.observers.cnn.modules import RectifiedConvolution

        return RectifiedConvolution(shape[0], self.filters, self.kernel, self.stride)

    def output(self, shape: Shape) -> Shape:
        return self.filters, *super().output(shape)[1:]

    def size(self, shape: Shape) -> Size:
        inputs, outputs = shape[0] * math.prod(self.kernel), math.prod(self.output(shape))
        return Size(inputs * outputs, outputs, inputs * self.filters)

    def methods_text(self, context: MethodsContext) -> str:
        return (
            f"a convolution with ReLU ({counted(self.filters, 'filter')} of "
            f"{self.methods_window()})"
        )


class Pooling(_Sliding):
    """The mean or the maximum in a sliding window."""

    kind: Literal["pool"] = "pool"
    take: Literal["mean", "max"] = "mean"
    """Whether to take the `mean`, in which padding counts as zero, or the `max`, which ignores
    it."""

    def module(self, shape: Shape) -> "nn.Module":
        from hearsim.observers.cnn.modules import PoolingModule

        return PoolingModule(self.kernel, self.stride, self.take == "max")

    def methods_text(self, context: MethodsContext) -> str:
        return f"{self.take} pooling ({self.methods_window()})"


class ResponseNorm(Layer):
    """ReLU and local response normalisation: a / (1 + alpha m)^0.75, where m is the mean of a
    squared over five neighbouring feature maps."""

    kind: Literal["response_norm"] = "response_norm"
    alpha: Positive = 1e-3
    """The strength of the normalisation."""

    def module(self, shape: Shape) -> "nn.Module":
        from hearsim.observers.cnn.modules import RectifiedNorm

        return RectifiedNorm(self.alpha)

    def methods_text(self, context: MethodsContext) -> str:
        return f"local response normalisation (alpha {number(self.alpha)})"


class Dense(Layer):
    """A fully connected layer with biases, followed by ReLU."""

    kind: Literal["dense"] = "dense"
    units: Count
    """The number of outputs."""

    def module(self, shape: Shape) -> "nn.Module":
        from hearsim.observers.cnn.modules import RectifiedDense

        return RectifiedDense(math.prod(shape), self.units)

    def output(self, shape: Shape) -> Shape:
        return self.units, 1, 1

    def size(self, shape: Shape) -> Size:
        weights = math.prod(shape) * self.units
        return Size(weights, self.units, weights)

    def unstrided(self) -> None:
        return None

    def methods_text(self, context: MethodsContext) -> str:
        return f"a dense layer with ReLU ({counted(self.units, 'unit')})"


class Dropout(Layer):
    """Silences random units during training."""

    kind: Literal["dropout"] = "dropout"
    share: Annotated[Fraction, Field(lt=1)] = 0.5
    """The probability that a unit is silenced."""

    def module(self, shape: Shape) -> "nn.Module":
        from torch import nn

        return nn.Dropout(self.share)

    def methods_text(self, context: MethodsContext) -> str:
        return f"dropout ({percent(self.share)})"
