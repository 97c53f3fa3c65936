"""The whole PyTorch model of the `cnn` observer, from its input to its class scores."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hearsim.base.errors import InputError
from hearsim.observers.cnn.modules import RectifiedConvolution, one_thread
from hearsim.observers.cnn.settings import CnnSettings
from hearsim.observers.cnn_networks import Shape
from hearsim.observers.observer import Memory


class NetworkWithOutput(nn.Module):
    """Standardisation by the training set, a network and the output layer."""

    mean: Tensor
    sd: Tensor

    def __init__(self, body: nn.Module, shape: Sequence[int], classes: int, scaling: str) -> None:
        super().__init__()
        self.body, self.scaling = body.eval(), scaling
        if scaling == "training":
            self.register_buffer("mean", torch.zeros(*shape[:2], 1))
            self.register_buffer("sd", torch.ones(*shape[:2], 1))
        with torch.no_grad():
            self.output = nn.Linear(self.features(torch.zeros(1, *shape)).shape[1], classes)

    def features(self, x: Tensor) -> Tensor:
        if self.scaling == "training":
            x = (x - self.mean).div_(self.sd)
        elif self.scaling == "input":
            x = functional.layer_norm(x, x.shape[1:], eps=1e-30)
        features: Tensor = self.body(x)
        return features.flatten(1)

    def forward(self, x: Tensor) -> Any:
        return self.output(self.features(x))

    def shorten_floats(self) -> None:
        """Train convolutions in bfloat16, except the first, where it would round the counts."""
        for module in [m for m in self.modules() if isinstance(m, RectifiedConvolution)][1:]:
            module.short_floats = True

    def weights(self) -> Memory:
        return {name: as_array(tensor) for name, tensor in self.state_dict().items()}

    def load(self, weights: Memory) -> None:
        try:
            self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        except RuntimeError as error:
            raise InputError(f"the weights do not fit the network: {error}") from None


def built(cnn: CnnSettings, shape: Shape, classes: int, seed: int = 0) -> NetworkWithOutput:
    """Return a new model whose initial weights depend only on `seed`."""
    with torch.random.fork_rng(devices=[]), one_thread():
        torch.default_generator.manual_seed(seed)
        return NetworkWithOutput(cnn.network.module(shape), shape, classes, cnn.normalisation)


def as_array(tensor: Tensor) -> Any:
    return tensor.detach().cpu().numpy().copy()
