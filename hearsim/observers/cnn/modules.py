"""The layers as PyTorch modules. They use the channels-last format, which is the quickest."""

from collections import Counter, OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hearsim.observers.cnn import kernels as cnn_kernels

_LAST = torch.channels_last
_neighbours = cache(cnn_kernels.neighbours)


def _padded(
    x: Tensor, kernel: Sequence[int], stride: Sequence[int], value: float = 0.0
) -> tuple[Tensor, tuple[int, int]]:
    """Pad as in Lindahl's Eq. 7. Return the input and the symmetric padding still to apply."""
    rows, bins = ((size - 1) // 2 for size in kernel)
    lacking = [
        int(size % 2 == 0 and (length - 1) % step == 0)
        for size, step, length in zip(kernel, stride, x.shape[2:], strict=True)
    ]
    if any(lacking):
        x = functional.pad(x, (0, lacking[1], 0, lacking[0]), value=value)
    return x, (rows, bins)


class RectifiedConvolution(nn.Conv2d):
    """A padded convolution followed by ReLU."""

    rectifies = True
    """False if the next layer does it anyway."""
    short_floats = False

    def forward(self, x: Tensor) -> Tensor:
        weight, bias = self.weight, self.bias
        if self.short_floats and self.training and bias is not None:
            x, weight, bias = x.bfloat16(), weight.bfloat16(), bias.bfloat16()
        x, padding = _padded(x, self.kernel_size, self.stride)
        y = functional.conv2d(x, weight, bias, self.stride, padding).float()
        return y.relu_() if self.rectifies else y


class RectifiedDense(nn.Linear):
    """A fully connected layer followed by ReLU."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(1)).relu()[:, :, None, None]


def _maps_last(x: Tensor) -> cnn_kernels.Floats:
    return np.ascontiguousarray(x.detach().numpy().transpose(0, 2, 3, 1))


def _maps_second(x: cnn_kernels.Floats) -> Tensor:
    return torch.from_numpy(x.transpose(0, 3, 1, 2))


class _Normalise(torch.autograd.Function):
    @staticmethod
    def run(kernel: Any, alpha: float, *tensors: Tensor) -> Tensor:
        arrays = [_maps_last(tensor) for tensor in tensors]
        near, out = _neighbours(arrays[0].shape[-1]), np.empty_like(arrays[0])
        work = np.zeros((3, near.shape[1] + 4), np.float32)
        kernel(*(a.ravel() for a in arrays), np.float32(alpha / 5), near, work, out.ravel())
        return _maps_second(out)

    @staticmethod
    def forward(ctx: Any, x: Tensor, alpha: float) -> Tensor:
        ctx.alpha = alpha
        ctx.save_for_backward(x)
        return _Normalise.run(cnn_kernels.normalise, alpha, x)

    @staticmethod
    def backward(ctx: Any, *dy: Tensor) -> tuple[Tensor, None]:
        return _Normalise.run(cnn_kernels.normalise_back, ctx.alpha, *ctx.saved_tensors, *dy), None


class RectifiedNorm(nn.Module):
    """ReLU followed by local response normalisation."""

    def __init__(self, alpha: float) -> None:
        super().__init__()
        self.alpha = alpha

    def forward(self, x: Tensor) -> Any:
        if x.is_cpu:
            return _Normalise.apply(x, self.alpha)  # type: ignore[no-untyped-call]
        return functional.local_response_norm(x.relu(), 5, self.alpha)


class _Pool(torch.autograd.Function):
    @staticmethod
    def run(kernel: Any, ctx: Any, extent: Sequence[int], *tensors: Tensor) -> Tensor:
        (count, maps), pool = tensors[0].shape[:2], ctx.pool
        out = np.empty((count, *extent, maps), np.float32)
        work = np.empty((2, (ctx.extent[1] + pool.kernel[1]) * maps), np.float32)
        *given, result = (a.reshape(*a.shape[:2], -1) for a in (*map(_maps_last, tensors), out))
        kernel(*given, maps, pool.kernel, pool.stride, work, result)
        return _maps_second(out)

    @staticmethod
    def forward(ctx: Any, x: Tensor, pool: "PoolingModule") -> Tensor:
        ctx.extent, ctx.pool = x.shape[2:], pool
        extent = [-(-length // step) for length, step in zip(ctx.extent, pool.stride, strict=True)]
        if not pool.maximum:
            return _Pool.run(cnn_kernels.mean_pool, ctx, extent, x)
        y = _Pool.run(cnn_kernels.max_pool, ctx, extent, x)
        ctx.save_for_backward(x, y)
        return y

    @staticmethod
    def backward(ctx: Any, *dy: Tensor) -> tuple[Tensor, None]:
        kernel = cnn_kernels.max_pool_back if ctx.pool.maximum else cnn_kernels.mean_pool_back
        return _Pool.run(kernel, ctx, ctx.extent, *ctx.saved_tensors, *dy), None


class PoolingModule(nn.Module):
    """Mean or maximum pooling with padding."""

    def __init__(self, kernel: tuple[int, int], stride: tuple[int, int], maximum: bool) -> None:
        super().__init__()
        self.kernel, self.stride, self.maximum = kernel, stride, maximum

    def forward(self, x: Tensor) -> Any:
        if x.is_cpu:
            return _Pool.apply(x, self)  # type: ignore[no-untyped-call]
        x, padding = _padded(x, self.kernel, self.stride, -np.inf if self.maximum else 0.0)
        pool = functional.max_pool2d if self.maximum else functional.avg_pool2d
        return pool(x, self.kernel, self.stride, padding)


def stacked(modules: Sequence[tuple[str, nn.Module]], initialisation: str) -> nn.Module:
    """Initialise the modules and chain them, named by kind and number: conv1, pool1, conv2, ..."""
    seen: Counter[str] = Counter()
    named, previous = OrderedDict(), None
    for kind, module in modules:
        seen[kind] += 1
        named[f"{kind}{seen[kind]}"] = module
        if isinstance(module, RectifiedNorm) and isinstance(previous, RectifiedConvolution):
            previous.rectifies = False
        if isinstance(module, RectifiedConvolution | RectifiedDense):
            assert module.bias is not None
            if initialisation == "he":
                nn.init.kaiming_normal_(module.weight, nonlinearity="relu")
                nn.init.zeros_(module.bias)
            elif isinstance(module, RectifiedConvolution):
                nn.init.xavier_normal_(module.weight)
                nn.init.zeros_(module.bias)
            if isinstance(module, RectifiedConvolution):
                module.weight.data = torch.empty_like(module.weight, memory_format=_LAST).copy_(
                    module.weight.data
                )
        previous = module
    return nn.Sequential(named)


@contextmanager
def one_thread() -> Iterator[None]:
    """Run PyTorch on one thread, because the number of threads changes the order of sums."""
    threads = torch.get_num_threads()
    if threads > 1:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        if threads > 1:
            torch.set_num_threads(threads)
