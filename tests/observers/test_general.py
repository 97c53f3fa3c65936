"""The general observer, with the weights that ship."""

from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from hearsim.base.errors import InputError
from hearsim.base.seeds import Seed
from hearsim.engine.graph import Graph
from hearsim.observers import General
from hearsim.observers.general import weights as general_weights
from hearsim.observers.general.maps import BIN_MS, MAPS, maps_of, rows_of
from hearsim.observers.general.network import contrast
from hearsim.observers.general.tasks import KINDS, drawn_task
from hearsim.protocol.protocol import load
from tests.observers.responses import neurogram, poisson_pairs

NERVE = {"kind": "bruce2018", "channels": 4, "low_hz": 700, "high_hz": 1400, "fibres": 128}
SEED = Seed("general")


def gap(observers, values=(20,), trials=20, periphery=NERVE, intervals=3, **more):
    carrier = {"kind": "noise", "duration_ms": 60, "level_db_spl": 65, "high_hz": 4000}
    track = {"kind": "constant", "values": list(values), "trials": trials}
    task = {"kind": "nafc", "intervals": intervals, "variable": "gap_ms", "track": track}
    return {
        "name": "general",
        "stimulus": {"kind": "gap", "carrier": carrier, "gap_ms": "$gap_ms", "ramp_ms": 1},
        "periphery": periphery,
        "observers": {name: {"kind": "general", **each} for name, each in observers.items()},
        "procedure": task | {"reference": {"gap_ms": 0}},
        **more,
    }


def dipped(rate, channels=4, bins=600, depth=0.5):
    """Spikes in a bin, with and without a dip of 10 ms."""
    reference = np.full((3, channels, bins), float(rate))
    target = reference.copy()
    target[..., 200:300] *= 1 - depth
    return target, reference


def scores(observer, memory, rates, count, seed=2):
    generator = np.random.default_rng(seed)
    heard = [neurogram(generator.poisson(rates), BIN_MS) for _ in range(count)]
    return np.array(observer.evidence(heard, memory, SEED))


def test_it_hears_a_task_that_it_never_met_and_guesses_without_a_target(run):
    observers = {"practised": {}, "unpractised": {"pairs": 0}}
    for name, cell in run(gap(observers, [0, 20], 90)).trials.groupby("observer"):
        absent, present = cell[cell.gap_ms == 0], cell[cell.gap_ms == 20]
        assert stats.binomtest(int(absent.correct.sum()), 90, 1 / 3).pvalue > 0.001, name
        assert stats.chisquare(np.bincount(absent.response.astype(int))).pvalue > 0.001, name
        assert present.correct.mean() > 0.85, name


@pytest.mark.parametrize("pairs", [0, 4])
def test_the_order_of_the_intervals_does_not_matter(pairs):
    observer, rates = General(pairs=pairs), dipped(0.2)
    memory = observer.learn(poisson_pairs(*rates, BIN_MS)) if pairs else {}
    heard = [neurogram(np.random.default_rng(n).poisson(rates[n > 0]), BIN_MS) for n in range(3)]
    usual = np.array(observer.evidence(heard, memory, SEED))
    for order in map(list, permutations(range(3))):
        assert observer.evidence([heard[n] for n in order], memory, SEED) == usual[order].tolist()


@pytest.mark.parametrize(
    ("rate", "channels", "bins", "depth"),
    [(0.02, 1, 400, 1), (0.3, 8, 600, 0.1), (20, 3, 3000, 0.9)],
)
def test_the_unit_is_the_sd_of_the_references_score(rate, channels, bins, depth):
    observer, (target, reference) = General(pairs=64), dipped(rate, channels, bins, depth)
    found = scores(
        observer, observer.learn(poisson_pairs(target, reference, BIN_MS)), reference, 200
    )
    # 64 and 200 responses give a ratio of SDs a standard error of 10 %.
    assert found.std() == pytest.approx(1, abs=0.3)
    assert observer.in_fixed_unit() == observer


def test_a_few_pairs_promise_no_fixed_unit():
    observer, (target, reference) = General(pairs=1), dipped(0.3)
    memory = observer.learn(poisson_pairs(target, reference, BIN_MS))
    assert scores(observer, memory, reference, 50).std() > 2
    assert [General(pairs=n).in_fixed_unit().pairs for n in (0, 1, 7, 9)] == [0, 8, 8, 9]


def test_it_comes_near_the_ideal_observer_of_poisson_spikes():
    observer, (target, reference) = General(), dipped(0.3, depth=0.12)
    memory = observer.learn(poisson_pairs(*dipped(0.3), BIN_MS))
    signal, noise = (scores(observer, memory, r, 200, n) for n, r in enumerate((target, reference)))
    ideal = 2 * np.linalg.norm(np.sqrt(target) - np.sqrt(reference))
    assert 0.6 < (signal.mean() - noise.mean()) / noise.std() / ideal < 1.15


def test_poisson_spikes_give_every_map_an_sd_near_one():
    rows, generator = rows_of((500.0, 1000.0, 1010.0, 4000.0)), np.random.default_rng(1)
    heard = [maps_of(generator.poisson(0.5, (3, 4, 3000)), rows) for _ in range(100)]
    for name, same in zip(MAPS, zip(*heard, strict=True), strict=True):
        expected = np.sqrt(2 / 3) if "profile" in name else 1  # less the mean of three
        assert np.std(same, axis=0)[:3].mean() == pytest.approx(expected, abs=0.2), name


def test_synchrony_does_not_depend_on_phase():
    rows, cycles = rows_of((1000.0,)), 2 * np.pi * np.arange(1280) / 20
    first, second = (maps_of(1 + np.sin(cycles + p)[None, None], rows)[-2] for p in (0, 1))
    assert first.max() > 10
    assert first == pytest.approx(second, abs=1e-2)


def test_intervals_may_differ_in_length_from_each_other_and_from_practice():
    observer, generator = General(pairs=6), np.random.default_rng(1)

    def heard(is_target, bins):
        return neurogram(generator.poisson(dipped(1, bins=bins)[not is_target]), BIN_MS)

    memory = observer.learn(lambda n: (heard(True, 500 + 20 * n), heard(False, 600 - 20 * n)))
    for bins in (350, 2000):
        assert np.argmax(observer.evidence([heard(n == 1, bins) for n in range(2)], memory, SEED))
    assert np.isfinite(observer.evidence([heard(False, 1)], memory, SEED)).all()


def test_an_ear_without_spikes_gives_a_tie():
    silence = neurogram(np.zeros((3, 2, 100), int), BIN_MS)
    for observer in (General(pairs=0), General(pairs=1)):
        memory = observer.learn(lambda _: (silence, silence)) if observer.pairs else {}
        assert np.ptp(observer.evidence([silence] * 3, memory, SEED)) == 0


@pytest.mark.parametrize(
    ("periphery", "listener", "intervals"),
    [
        (NERVE, {"fibre_loss": 0.5, "ohc_health": 0.3}, 2),
        (NERVE | {"kind": "zilany2014"}, {}, 5),
        (NERVE | {"frozen": True}, {}, 2),
        ({"kind": "bruce2018", "cfs_hz": [1000], "fibres": 100}, {}, 2),
        ({"kind": "gammatone", "channels": 8, "high_hz": 4000}, {}, 2),
    ],
)
def test_other_ears_and_listeners(run, periphery, listener, intervals):
    protocol = gap({"g": {}}, periphery=periphery, intervals=intervals, listeners={"a": listener})
    assert run(protocol).trials.correct.mean() > 0.85


@pytest.mark.parametrize(
    ("observer", "more", "message"),
    [
        ({"pairs": 0}, {"intervals": 2}, "pairs: is 0.*three or more intervals"),
        ({"pairs": 7, "internal_noise": 1}, {}, "pairs: must be 8 or more"),
        ({"pairs": 0, "learn_at": 3}, {}, "learn_at: has no effect"),
        ({"bin_ms": 1}, {}, "bin_ms: must be 0.1"),
        ({}, {"periphery": {"kind": "waveform"}}, "needs spikes or firing rates"),
        ({}, {"periphery": {"kind": "mrcg"}}, "but would get features"),
        ({"weights": __file__}, {}, "weights: .* is not a whole file"),
    ],
)
def test_what_cannot_work_is_refused(run, observer, more, message):
    with pytest.raises(InputError, match=message):
        run(gap({"g": observer}, **more))


def test_without_practice_a_threshold_in_quiet_is_refused_before_the_run():
    protocol = gap({"g": {"pairs": 0}})
    carrier = protocol["stimulus"]["carrier"]
    carrier |= {"level_db_sl": carrier.pop("level_db_spl"), "sl_re": "stimulus"}
    with pytest.raises(InputError, match=r"stimulus\.carrier\.sl_re: .* two intervals"):
        Graph(load(protocol)).remaining({})


def test_a_long_interval_needs_a_window(run):
    protocol = gap({"g": {}})
    protocol["stimulus"]["pad_ms"] = [0, 30_000]
    with pytest.raises(InputError, match="at most 20,000 ms"):
        run(protocol)


def test_the_bytes_of_the_weights_are_in_the_key(tmp_path, monkeypatch):
    weights, usual = general_weights.read(general_weights.bundled()), General().content_key
    general_weights.write(weights | {"row": -weights["row"]}, tmp_path / "own.npz", {})
    own = General(weights=tmp_path / "own.npz")
    monkeypatch.setattr(general_weights, "bundled", lambda: own.weights)
    assert len({usual, own.content_key, General().content_key}) == 3


def test_training_leaves_out_gaps_modulation_and_forward_masking():
    generator, kinds, parts = np.random.default_rng(1), set(), set()
    for _ in range(150):
        task = drawn_task(generator)
        kinds.add(task.kind)
        parts |= {part.stimulus.kind for each in task.stimuli(0) for part in each.walk()}
    assert kinds == set(KINDS)
    assert parts == {"tone", "noise", "harmonic_complex", "mix", "rove"}


def test_numpy_runs_the_network_that_pytorch_trains():
    torch = pytest.importorskip("torch")
    from hearsim.observers.general.network import attention

    weights = general_weights.read(general_weights.bundled())
    cells = np.random.default_rng(1).normal(5, 1, (8, 3, 3 * len(MAPS))).astype(np.float32)
    given = contrast(cells[:4] + 1, cells[4:], rows_of((1000.0, 1100.0)), [3] * len(MAPS))
    tensors = {name: torch.tensor(array) for name, array in weights.items()}
    theirs = attention(torch, tensors, given.tensors(torch), torch.tensor(cells[4:]))
    for ours, other in zip(attention(np, weights, given, cells[4:]), theirs, strict=True):
        assert ours == pytest.approx(other.numpy(), rel=1e-3, abs=1e-6)
