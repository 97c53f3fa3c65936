"""The base class of the architectures that the `cnn` observer can train."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, NamedTuple

from hearsim.base.component import Component

if TYPE_CHECKING:
    from torch import nn

Shape = tuple[int, int, int]
"""The numbers of feature maps, channels and time bins. The input's maps are its fibre types."""


class Size(NamedTuple):
    """The counts that decide the cost of passing one example through a network."""

    products: int = 0
    activations: int = 0
    weights: int = 0


class Network(Component, family="network"):
    """The base class of network architectures.

    A subclass defines `module`. The observer adds the output layer, with a unit for each class.
    """

    @abstractmethod
    def module(self, shape: Shape) -> "nn.Module":
        """Return a new PyTorch module for inputs of `shape`: fibre types x channels x bins.

        The module maps a batch of inputs to features of any shape. PyTorch's generator is seeded
        before the call. Only the module's `state_dict()` is stored.
        """

    @property
    def channel_step(self) -> int:
        """The step between the channels that the network reads: 0, step, 2 step and so on."""
        return 1

    def examples_at_once(self, shape: Shape) -> int | None:
        """Return how many examples of this shape the CPU takes at once; None for a whole batch."""
        return None

    def size(self, shape: Shape) -> Size:
        """Return the network's size for inputs of this shape, to estimate the training time.

        The default is a guess that suits a small network.
        """
        inputs = math.prod(shape)
        return Size(3000 * inputs, 20 * inputs, 500_000)
