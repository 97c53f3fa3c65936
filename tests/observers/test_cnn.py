import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
import torch

from benchmarks.cnn import plain
from hearsim.base.errors import InputError
from hearsim.base.plugins import Plugins
from hearsim.base.seeds import Seed
from hearsim.observers import Cnn
from hearsim.observers.cnn import training as cnn_training
from hearsim.observers.cnn.memory import weight_sets
from hearsim.observers.cnn.networks import LayeredNetwork
from hearsim.observers.trained import Checkpoints, Examples
from hearsim.periphery.neurogram import Neurogram

LAYERS = [
    {"kind": "conv", "filters": 4, "kernel": [3, 3]},
    {"kind": "response_norm"},
    {"kind": "pool", "kernel": [1, 3], "stride": [1, 2]},
    {"kind": "conv", "filters": 4, "kernel": [2, 3]},
    {"kind": "dense", "units": 16},
]
SMALL = {"kind": "layers", "layers": LAYERS}
DROPPING = {"kind": "layers", "layers": [*LAYERS, {"kind": "dropout", "share": 0.2}]}
SEED = Seed("test")


class Bands(Examples):
    """The class is the channel with more spikes."""

    def __init__(self, count=96, seed=0, extra=4.0, shape=(3, 4, 20), classes="abc"):
        self.classes, self.labels = classes, np.arange(count) % max(len(classes), 1)
        self.groups, self.reads = np.arange(count) // 6, []
        rates = np.full((count, *shape), 3.0)
        rates[np.arange(count), :, self.labels] += extra
        self.counts = list(np.random.default_rng(seed).poisson(rates).astype(np.uint8))

    def __getitem__(self, index):
        self.reads.append(index)
        counts = self.counts[index]
        return Neurogram(counts, np.ones(counts.shape[1]), 1.0, counts.shape[2])


PLUGIN = """
from typing import Literal
from hearsim.observers.cnn_networks import Network

class WithBatchNorm(Network):
    kind: Literal["with_batch_norm"] = "with_batch_norm"

    def module(self, shape):
        from torch import nn
        return nn.Sequential(nn.Conv2d(shape[0], 3, 3), nn.BatchNorm2d(3))
"""


@pytest.fixture(autouse=True)
def plugin(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    Plugins.load(tmp_path / "mine.py")
    yield tmp_path / "mine.py"
    del LayeredNetwork.kinds["with_batch_norm"]


def small(**settings):
    defaults = {"network": SMALL, "epochs": 3, "batch_size": 16, "learning_rate": 0.01}
    return Cnn(**defaults | {"device": "cpu"} | settings)


def scores(cnn, memory, examples):
    return np.concatenate([cnn.class_scores(examples[i], memory) for i in range(len(examples))])


def accuracy(cnn, memory, examples):
    return np.mean(scores(cnn, cnn.tested(memory), examples).argmax(1) == examples.labels)


def same(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"normalisation": "input", "fibre_types": "separate"},
        {"normalisation": "none", "learning_rate": 0.003, "epochs": 15},
        {"precision": "bfloat16"},
        {"network": {"kind": "with_batch_norm"}},
        {"network": {"kind": "layers", "layers": []}},
    ],
)
def test_it_learns_what_can_be_learned(settings):
    cnn = small(**settings)
    assert accuracy(cnn, cnn.train(Bands(), SEED), Bands(seed=1)) > 0.95


def test_without_a_cue_it_is_at_chance():
    memory = small().train(Bands(extra=0), SEED)
    assert accuracy(small(), memory, Bands(600, seed=1, extra=0)) == pytest.approx(1 / 3, abs=0.06)


@pytest.mark.parametrize(
    ("name", "biases"), [("Adam", True), ("AdamW", True), ("AdamW", False)]
)  # fmt: skip
def test_training_in_parts_is_plain_training_on_lindahls_loss(name, biases, monkeypatch):
    monkeypatch.setattr(LayeredNetwork, "examples_at_once", lambda self, shape: 5)
    settings = {"betas": (0.8, 0.99), "weight_decay": 0.5}
    cnn = small(
        optimiser=name.lower(), decay_biases=biases, epsilon=1e-5, normalisation="input",
        validation=0, keep_epochs=[0], **settings,
    )  # fmt: skip
    examples = Bands(16, classes="ab")
    sets = weight_sets(cnn.train(examples, SEED))
    model = plain(cnn.network.sequence(), (1, 4, 20), 2)
    for weights, initial in zip(model.parameters(), sets["epoch0.0"].values(), strict=True):
        weights.data = torch.tensor(initial)
    groups = [
        {"params": [p for p in model.parameters() if p.ndim > 1]},
        {"params": [p for p in model.parameters() if p.ndim == 1], "weight_decay": 0.5 * biases},
    ]
    optimiser = getattr(torch.optim, name)(groups, lr=0.01, eps=1e-5, **settings)
    summed = [counts.sum(0, keepdims=True) for counts in examples.counts]
    inputs = torch.tensor(np.array([(x - x.mean()) / x.std() for x in summed])).float()
    for _ in range(3):
        optimiser.zero_grad()
        loss = torch.nn.BCELoss()(model(inputs).softmax(1), torch.eye(2)[examples.labels])
        loss.backward()
        optimiser.step()
    for theirs, ours in zip(model.parameters(), sets["final"].values(), strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=2e-5)


@pytest.mark.parametrize("adapt", ["all", "last"])
def test_the_seed_alone_decides_even_across_a_resumption(adapt, monkeypatch):
    monkeypatch.setattr(cnn_training, "SAVE_EVERY_S", 0)
    cnn = small(
        network=DROPPING, window_ms=(0, 16), jitter_ms=4 * (adapt == "all"), epochs=2.5,
        keep_epochs=[0, 0.5], patience=1, adapt=adapt,
    )  # fmt: skip
    first = small(network=DROPPING, window_ms=(0, 16), epochs=0.3)
    start = first.tested(first.train(Bands(), SEED)) if adapt == "last" else None
    saved, generator = [], torch.get_rng_state()
    whole = cnn.train(Bands(), SEED, start, Checkpoints(None, saved.append))
    assert torch.equal(generator, torch.get_rng_state())
    assert len(saved) == 15
    for checkpoint in [None, *saved]:
        torch.rand(1)
        assert same(whole, cnn.train(Bands(), SEED, start, Checkpoints(checkpoint)))
    assert not same(whole, cnn.train(Bands(), Seed("other"), start))


def test_validation_takes_whole_groups_and_shapes_nothing():
    examples = Bands()
    fitted, held = cnn_training.split(examples, 0.25, SEED.child("validation"))
    assert len(held) == 24
    assert not set(examples.groups[fitted]) & set(examples.groups[held])
    cnn = small(validation=0.25)
    weights = weight_sets(cnn.train(examples, SEED))["final"]
    summed = np.array(examples.counts)[fitted].sum(1)
    np.testing.assert_allclose(weights["mean"].ravel(), summed.mean((0, 2)), rtol=1e-6)
    np.testing.assert_allclose(weights["sd"].ravel(), summed.std((0, 2)), rtol=1e-6)
    for index in held:
        examples.counts[index] *= 3
    assert same(weights, weight_sets(cnn.train(examples, SEED))["final"])


def test_early_stopping_returns_to_the_best_epoch():
    cnn = small(epochs=50, patience=3, validation=0.3)
    memory = cnn.train(Bands(extra=0.3), SEED)
    curve = cnn.progress(memory)["learning_curves"]
    best = min(curve, key=lambda row: row["validation_loss"])["epoch"]
    assert curve[-1]["epoch"] == best + 3 < 50
    shorter = small(epochs=best, validation=0.3)
    assert same(cnn.tested(memory), shorter.tested(shorter.train(Bands(extra=0.3), SEED)))


@pytest.mark.parametrize("epoch", [0, 0.5, 2])
def test_a_kept_epoch_is_training_that_ended_there(epoch):
    cnn, shorter = small(keep_epochs=[0, 0.5, 2], test_epoch=epoch), small(epochs=epoch)
    assert cnn.learner().content_key == small(keep_epochs=[0, 0.5, 2]).content_key
    memory = cnn.learner().train(Bands(), SEED)
    assert same(cnn.tested(memory), shorter.tested(shorter.train(Bands(), SEED)))
    curve = cnn.progress(memory)["learning_curves"]
    assert [row["epoch"] for row in curve] == [0, 0.5, 1, 2, 3]
    assert [row["examples"] for row in curve] == [0, 48, 84, 168, 252]


def test_the_crop_moves_in_training_only(monkeypatch):
    examples, starts, fill = Bands(), [], Cnn.fill
    examples.counts = [np.tile(np.arange(16 + i % 5), (1, 4, 1)) for i in range(96)]

    def noting(self, out, *arguments):
        fill(self, out, *arguments)
        starts.append(out[0, 0, 0])

    monkeypatch.setattr(Cnn, "fill", noting)
    cnn = small(window_ms=(2, 12), jitter_ms=4, epochs=1)
    memory = cnn.train(examples, SEED)
    assert set(starts) == {2, 3, 4, 5, 6}
    starts.clear()
    scores(cnn, memory, examples)
    assert set(starts) == {2}
    with pytest.raises(InputError, match="set `window_ms`"):
        small().train(examples, SEED)
    with pytest.raises(InputError, match=r"adds 5.* only 16 bins"):
        small(window_ms=(2, 12), jitter_ms=5).train(examples, SEED)


def test_feature_maps_of_floats_with_a_constant_channel():
    examples = Bands(shape=(1, 768, 6), extra=40)
    examples.counts = [counts * np.float32(0.1) - 50 for counts in examples.counts]
    for counts in examples.counts:
        counts[0, -1] = 0.1
    cnn = small(network={"kind": "layers", "layers": []})
    memory = cnn.train(examples, SEED)
    assert memory["final:sd"][0, -1] == 1
    assert accuracy(cnn, memory, examples) > 0.9


@pytest.mark.parametrize("network", [SMALL, {"kind": "with_batch_norm"}])
def test_adapting_the_last_layer_reads_each_example_once(network, monkeypatch):
    base, cnn = small(network=network), small(network=network, adapt="last", keep_epochs=[0])
    cnn.check_start(base)
    start, other = base.tested(base.train(Bands(), SEED)), Bands(seed=2, extra=1)
    memory = cnn.train(other, SEED, start)
    assert other.reads == [0, *range(96)]
    sets = weight_sets(memory)
    before, after = weight_sets(start)["final"], sets["final"]
    assert same(before, sets["epoch0.0"])
    assert {k for k in after if (after[k] != before[k]).any()} == {"output.weight", "output.bias"}
    rows = cnn.progress(memory)["weight_changes"]
    assert {row["layer"] for row in rows if row["mean_change"]} == {"output"}
    old, new = before["output.bias"], after["output.bias"]
    assert rows[-1]["scaled_change"] == pytest.approx(np.abs(new - old).mean() / old.std())
    shift = abs(np.mean((new - old.mean()) / old.std()))
    assert rows[-1]["scaled_mean_shift"] == pytest.approx(shift, abs=1e-5)
    monkeypatch.setattr(cnn_training.Trainer, "_store_features", lambda self, file: None)
    slowly = cnn.train(other, SEED, start)
    np.testing.assert_allclose(slowly["final:output.weight"], after["output.weight"], atol=1e-4)


def test_adapting_all_layers_changes_them_all():
    cnn = small()
    memory = cnn.train(Bands(extra=1), SEED, cnn.tested(cnn.train(Bands(), SEED)))
    assert all(row["mean_change"] for row in cnn.progress(memory)["weight_changes"] if row["epoch"])
    with pytest.raises(InputError, match="normalisation: is input, but training"):
        small(normalisation="input").check_start(cnn)


def test_scores_do_not_depend_on_earlier_calls():
    cnn, examples = small(network=DROPPING), Bands(6)
    one, other = (cnn.train(Bands(), Seed(name)) for name in "ab")
    first = scores(cnn, one, examples)
    assert not np.array_equal(first, scores(cnn, other, examples))
    assert np.array_equal(first, scores(cnn, one, examples))
    assert np.array_equal(first[5:], cnn.class_scores(examples[5], dict(one)))


def test_weights_travel_as_safetensors(tmp_path):
    cnn, path = small(keep_epochs=[1], test_epoch=1), tmp_path / "weights.safetensors"
    memory = cnn.tested(cnn.train(Bands(), SEED))
    cnn.export(memory, path)
    assert safetensors.numpy.load_file(path)["body.conv1.weight"].shape == (4, 1, 3, 3)
    loaded = Cnn(network=SMALL, weights=path)
    assert not loaded.needs_examples
    again = loaded.tested(loaded.train(Bands(0), SEED))
    assert np.array_equal(scores(loaded, again, Bands(6)), scores(cnn, memory, Bands(6)))
    further = small(weights=path).train(Bands(), SEED)
    assert same(further, small().train(Bands(), SEED, memory))
    with pytest.raises(InputError, match="the classes are"):
        loaded.train(Bands(0, classes="acb"), SEED)
    with pytest.raises(InputError, match="a response gives"):
        loaded.class_scores(Bands(shape=(3, 5, 20))[0], again)
    with pytest.raises(ValueError, match="is haro, but layers"):
        Cnn(network={"kind": "haro"}, weights=path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="not a whole safetensors file"):
        Cnn(network=SMALL, weights=path)
    safetensors.numpy.save_file({"w": np.ones(2)}, path)
    with pytest.raises(ValueError, match="not exported by hearsim"):
        Cnn(network=SMALL, weights=path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"test_epoch": 1}, "not in `keep_epochs`"),
        ({"keep_epochs": [4]}, "ends at epoch 3"),
        ({"jitter_ms": 3}, "needs a `window_ms`"),
        ({"window_ms": [5, 5.5]}, "no whole bin"),
        ({"patience": 2, "validation": 0}, "needs a `validation`"),
        ({"adapt": "last"}, "another observer to start from"),
        ({"learning_rate": 1e30}, "not finite"),
        ({"network": {"kind": "haro", "width": 100}}, "the limit is"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        small(**settings).train(Bands(), SEED)


def test_unusable_examples_are_named():
    examples = Bands()
    examples.counts[40] = examples.counts[40] * np.nan
    with pytest.raises(InputError, match="not finite"):
        small(normalisation="none").train(examples, SEED)
    with pytest.raises(FloatingPointError, match="nan"):
        small().class_scores(examples[40], small().train(Bands(), SEED))
    with pytest.raises(InputError, match="has bins of 1 ms"):
        small(bin_ms=2, window_ms=(0, 10)).train(Bands(), SEED)
    with pytest.raises(InputError, match="share one recording"):
        small().train(Bands(6), SEED)
    with pytest.raises(InputError, match="no training example of the class 'c'"):
        small(validation=0).train(Bands(2), SEED)


def test_a_plugins_code_is_in_the_key(plugin):
    before = small(network={"kind": "with_batch_norm"}).content_key
    plugin.write_text(PLUGIN.replace("3, 3", "3, 2"))
    Plugins.load(plugin)
    assert small(network={"kind": "with_batch_norm"}).content_key != before


def test_planning_does_not_import_torch():
    script = (
        "import sys; from hearsim.observers import Cnn; cnn = Cnn(network={'kind': 'lindahl'});"
        "cnn.content_key, cnn.channel_step, cnn.training_s(100, (3, 7, 700), 2);"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
