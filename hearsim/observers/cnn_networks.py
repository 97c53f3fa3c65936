"""The base class of the architectures that the `cnn` observer can train."""

import math
from abc import abstractmethod
from typing import TYPE_CHECKING, NamedTuple

from hearsim.base.component import Component
from hearsim.base.methods import Citation

if TYPE_CHECKING:
    from torch import nn

HARO = Citation(
    "Haro, S.; Smalt, C. J.; Ciccarelli, G. A.; Quatieri, T. F.",
    2020,
    "Deep neural network model of hearing-impaired speech-in-noise perception",
    "Frontiers in Neuroscience 14, 588448",
)


Shape = tuple[int, int, int]
"""The numbers of feature maps, channels and time bins. The input's maps are its fibre types."""


class Size(NamedTuple):
    """The counts that decide the cost of passing one example through a network."""

    products: int = 0
    activations: int = 0
    weights: int = 0


class Network(Component, family="network"):
    """All of a network but its output layer, which has one unit for each class."""

    @abstractmethod
    def module(self, shape: Shape) -> "nn.Module":
        """Maps a batch of fibre types x channels x bins to features of any shape.

        PyTorch's generator is seeded before the call. Only `state_dict()` is kept of the module.
        """

    @property
    def channel_step(self) -> int:
        """`module` gets only channels 0, `channel_step`, 2 `channel_step` and so on."""
        return 1

    def examples_at_once(self, shape: Shape) -> int | None:
        """On the CPU a batch goes through in parts of this size; None keeps it whole."""
        return None

    def size(self, shape: Shape) -> Size:
        """For the estimate of training time. This guess is that of a small network."""
        inputs = math.prod(shape)
        return Size(3000 * inputs, 20 * inputs, 500_000)
