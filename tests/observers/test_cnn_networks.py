"""The quick networks against the same layers in plain PyTorch, on all channels."""

import pytest
import torch

from benchmarks.cnn import plain
from hearsim.base.errors import ParameterError
from hearsim.observers import Cnn
from hearsim.observers.cnn.model import built
from hearsim.observers.cnn.modules import PoolingModule, RectifiedNorm
from hearsim.periphery import Bruce2018, Gammatone

ODD_LAYERS = [
    {"kind": "pool", "kernel": [1, 2], "stride": [3, 1]},
    {"kind": "conv", "filters": 3, "kernel": [1, 4], "stride": [2, 3]},
    {"kind": "response_norm", "alpha": 0.5},
    {"kind": "pool", "kernel": [4, 5], "stride": [2, 3]},
    {"kind": "conv", "filters": 530, "kernel": [2, 2]},
    {"kind": "response_norm", "alpha": 0.1},
    {"kind": "pool", "take": "max", "kernel": [2, 4], "stride": [1, 2]},
    {"kind": "dense", "units": 6},
]


def lindahl(**settings):
    return {"kind": "lindahl", "channel_factor": 2, "hidden_units": 16, **settings}


def both_forms(network, shape):
    cnn = Cnn(network=network, normalisation="none")
    thinned = (shape[0], len(range(0, shape[1], cnn.channel_step)), shape[2])
    quick, full = built(cnn, thinned, 4, seed=3), plain(cnn.network.sequence(), shape, 4)
    with torch.no_grad():
        for ours, theirs in zip(quick.parameters(), full.parameters(), strict=True):
            theirs.copy_(ours.add_(0.01))
    counts = 200 * torch.rand(3, *shape, generator=torch.Generator().manual_seed(1))
    return cnn, quick, full, counts


@pytest.mark.parametrize(
    ("network", "shape"),
    [
        *((lindahl(variant=name), (1, 200, 130)) for name in ("L3", "L4", "L5", "L6")),
        (lindahl(pool_channels=True), (3, 37, 101)),
        ({"kind": "haro", "width": 1 / 32}, (1, 128, 70)),
        ({"kind": "haro", "width": 1 / 32}, (1, 2, 3)),
        ({"kind": "layers", "layers": ODD_LAYERS}, (2, 41, 50)),
        ({"kind": "layers", "layers": ODD_LAYERS}, (2, 30, 37)),
    ],
)
def test_outputs_and_gradients_are_those_of_the_plain_network(network, shape):
    cnn, quick, full, counts = both_forms(network, shape)
    ours, theirs = quick(counts[:, :, :: cnn.channel_step]), full(counts)
    ours.square().sum().backward()
    theirs.square().sum().backward()
    gradients = zip(quick.parameters(), full.parameters(), strict=True)
    for one, other in [(ours, theirs), *((a.grad, b.grad) for a, b in gradients)]:
        assert (one - other).norm() < 1e-4 * other.norm()


@pytest.mark.parametrize(
    ("network", "step", "end"),
    [
        (lindahl(variant="L3"), 32, 200),
        (lindahl(variant="L5"), 32, 200),
        (lindahl(variant="L4"), 1, 200),
        (lindahl(variant="L6"), 1, 199),  # its last window is centred on channel 196
        (lindahl(pool_channels=True), 1, 200),
    ],
)
def test_the_plain_network_depends_on_just_the_channels_of_the_step(network, step, end):
    cnn, _, full, counts = both_forms(network, (1, 200, 130))
    full(counts.requires_grad_()).square().sum().backward()
    assert cnn.channel_step == step
    assert counts.grad.abs().sum((0, 1, 3)).nonzero().ravel().tolist() == list(range(0, end, step))


@pytest.mark.parametrize("maximum", [False, True])
@pytest.mark.parametrize(
    ("kernel", "stride"), [((3, 3), (2, 2)), ((2, 4), (3, 1)), ((1, 7), (1, 3))]
)
def test_the_forms_for_cpu_and_gpu_agree_even_on_ties(kernel, stride, maximum, monkeypatch):
    model = torch.nn.Sequential(PoolingModule(kernel, stride, maximum), RectifiedNorm(0.3))
    x = torch.randint(-2, 3, (2, 3, 7, 10), generator=torch.Generator().manual_seed(1)) + 0.111
    results = []
    for on_cpu in (True, False):
        monkeypatch.setattr(torch.Tensor, "is_cpu", on_cpu)
        y = model(x.requires_grad_())
        results.append((y, *torch.autograd.grad(y.square().sum(), x)))
    torch.testing.assert_close(*results)


def test_lindahls_network_flattens_to_256_by_7_by_4():
    cnn = Cnn(network={"kind": "lindahl"})
    model = built(cnn, (1, 7, 700), 2)
    assert model.body.dense1.weight.shape == (512, 256 * 7 * 4)
    weights = [p for name, p in model.body.named_parameters() if name.endswith("weight")]
    assert cnn.network.size((1, 7, 700)).weights == sum(p.numel() for p in weights)
    xavier_sd = (2 / (4 * (256 + 256))) ** 0.5
    assert model.body.conv5.weight.std().item() == pytest.approx(xavier_sd, rel=0.01)


def test_haros_network_has_ten_layers_of_weights():
    model = built(Cnn(network={"kind": "haro", "width": 0.05}), (1, 128, 70), 10)
    assert [p.ndim for p in model.parameters() if p.ndim > 1] == 5 * [4] + 5 * [2]


def test_an_ear_of_which_only_the_lowest_channel_would_be_read_is_refused():
    with pytest.raises(ParameterError, match="only the lowest"):
        Cnn(network=lindahl()).check(Bruce2018(channels=32), 100)
    with pytest.raises(ParameterError, match="only the lowest"):
        Cnn(network=lindahl()).check(Gammatone(channels=32), 100)
    Cnn(network=lindahl()).check(Bruce2018(channels=33), 100)
    Cnn(network=lindahl(pool_channels=True)).check(Bruce2018(channels=32), 100)
