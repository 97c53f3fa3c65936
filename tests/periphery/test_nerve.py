"""The nerve models' interface: seeds, listeners, bins, errors and memory."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from hearsim.base.seeds import Seed
from hearsim.periphery import Bruce2018, Listener, Periphery
from hearsim.periphery.listener import FIBRE_TYPES
from hearsim.periphery.nerve.kernels import sector
from hearsim.periphery.periphery import Request
from hearsim.stimuli.sound import Sound

LISTENERS = [
    Listener(fibre_loss=0.8),
    Listener(ohc_health=0.5, fibre_loss=0.3),
    Listener(fibre_loss={"low": 1, "high": 0.5}),
    Listener(fibre_loss=1),
    Listener(fibre_loss=0.99),
    Listener(ihc_health=0.2),
    Listener(audiogram="N3", moc_gain_db=20),
    Listener(audiogram="N3", dead_regions_hz=[1000, 3000]),
    Listener(),
]


@pytest.fixture
def ear(kind):
    return kind(channels=19, fibres=700)


@pytest.mark.parametrize("bin_ms", [0.01, 0.07, 1, 33.3, 1000])
@pytest.mark.parametrize("listener", LISTENERS[2:5] + LISTENERS[-1:])
def test_binned_spike_times_are_the_neurogram(ear, noise, listener, bin_ms):
    neurogram = ear.neurogram(noise, listener, subject=3, seed=5, bin_ms=bin_ms)
    expected = np.zeros((3, 19, int(np.ceil(noise.duration_ms / bin_ms - 1e-9))), int)
    trains = ear.spike_times(noise, listener, subject=3, seed=5)
    for fibre, times in zip(ear.population(listener, 3).itertuples(), trains, strict=True):
        cell = FIBRE_TYPES.index(fibre.type), list(neurogram.cfs_hz).index(fibre.cf_hz)
        np.add.at(expected[cell], (1000 * times / bin_ms).astype(int), 1)
        assert (1000 * np.diff(times) >= fibre.abs_refractory_ms - 1e-4).all()
    np.testing.assert_array_equal(neurogram.counts, expected)


def test_response_is_bit_identical_whatever_shares_the_call(ear, noise, monkeypatch):
    together = ear.respond(noise, LISTENERS, 0, Seed.of(1), 0.01)
    monkeypatch.setattr(sector, "_BUNDLES_AT_ONCE", 3)
    for listener, shared in zip(LISTENERS, together, strict=True):
        alone = ear.neurogram(noise, listener, bin_ms=0.01)
        np.testing.assert_array_equal(alone.counts, shared.counts)


@pytest.mark.parametrize("step", [2, 7, 32])
def test_thinned_response_is_those_rows_of_the_whole(ear, noise, step):
    requests = [Request(listener, 0.05, step) for listener in LISTENERS]
    thinned = ear.simulate(noise, requests, 2, Seed.of(1))
    for thin, whole in zip(
        thinned, ear.respond(noise, LISTENERS, 2, Seed.of(1), 0.05), strict=True
    ):
        np.testing.assert_array_equal(thin.counts, whole.counts[:, ::step], strict=True)
        np.testing.assert_array_equal(thin.cfs_hz, whole.cfs_hz[::step])
    cost = ear.cost(noise.duration_ms, LISTENERS, 0.05)
    assert cost.bytes_per_response == whole.counts.nbytes
    assert ear.simulation_s(noise.duration_ms, requests) < 0.7 * cost.cpu_s


def test_loss_by_range_and_dead_regions_take_only_their_own_fibres(kind, noise):
    ear = kind(cfs_hz=[500, 1000, 2000, 4000], fibres_per_channel={"low": 40, "high": 60})
    ranges = [{"from_hz": 2000, "loss": {"low": 1, "high": 0.5}}]
    listener = Listener(fibre_loss=ranges, dead_regions_hz=[800, 1200])
    fibres = ear.population(listener).value_counts(["cf_hz", "type"]).to_dict()
    half = pytest.approx(30, abs=2)
    assert fibres == {
        (500, "low"): 40,
        (500, "high"): 60,
        (2000, "high"): half,
        (4000, "high"): half,
    }
    counts, healthy = ear.neurogram(noise, listener).counts, ear.neurogram(noise).counts
    np.testing.assert_array_equal(counts[:, 0], healthy[:, 0])
    assert not counts[:, 1].any()
    assert not counts[0, 2:].any()
    assert (counts <= healthy).all()


def test_fibres_can_be_counted_by_type_and_channel(kind):
    counts = {"low": 20, "medium": np.array([0, 5, 1]), "high": [60, 0, 7]}
    ear = kind(channels=3, fibres_per_channel=counts)
    found = ear.population().pivot_table(
        index="cf_hz", columns="type", aggfunc="size", fill_value=0
    )
    assert found[list(FIBRE_TYPES)].to_numpy().tolist() == [[20, 0, 60], [20, 5, 0], [20, 1, 7]]
    assert Periphery.model_validate(ear.model_dump()) == ear


def test_losses_nest_and_keep_the_healthy_spikes(ear, noise):
    def fibres(loss):
        listener = Listener(fibre_loss=loss)
        rows = ear.population(listener).itertuples(index=False)
        return set(zip(rows, map(tuple, ear.spike_times(noise, listener)), strict=True))

    assert fibres(0.9) < fibres(0.4) < fibres({"low": 0.4, "high": 0.1}) < fibres(0)


def test_noise_follows_the_seed_unless_frozen(kind, ear, noise):
    def counts(ear, seed):
        return ear.neurogram(noise, seed=seed).counts

    first, second = Seed("a").at(1), Seed("a").at(2)
    frozen = kind(channels=19, fibres=700, frozen=True)
    assert (counts(ear, first) == counts(ear, first)).all()
    assert (counts(ear, first) != counts(ear, second)).any()
    assert (counts(frozen, first) == counts(frozen, second)).all()
    assert (counts(frozen, first) != counts(frozen, Seed("b").at(1))).any()


@pytest.mark.parametrize(
    "change",
    [
        {"tuning": "glasberg_moore"},
        {"fractional_noise": False},
        {"mapping": 2023},
        {"kind": "zilany2014"},
        {"low_hz": 200},
        {"high_hz": 9000},
        {"fibres": 81},
        {"fibre_shares": {"low": 0.5, "high": 0.5}},
        {"fibre_density": {500: 1, 4000: 0}},
    ],
)
def test_every_parameter_changes_the_response_and_the_key(noise, change):
    settings = {"kind": "bruce2018", "channels": 4, "fibres": 80}
    plain, changed = Periphery.model_validate(settings), Periphery.model_validate(settings | change)
    assert plain.content_key != changed.content_key
    assert (plain.neurogram(noise).counts != changed.neurogram(noise).counts).any()
    assert pickle.loads(pickle.dumps(changed)) == changed
    assert Periphery.model_validate(changed.model_dump()) == changed


@pytest.mark.parametrize("samples", [1, 9, 150, 9999, 10_000, 10_001])
def test_spontaneous_rate_holds_for_any_length(kind, samples):
    counts = kind(fibres=20_000).neurogram(Sound(np.zeros(samples), 100_000), bin_ms=0.01).counts
    assert counts.shape == (3, 200, samples)
    assert counts.sum() < 3 + 20_000 * 100 * samples / 100_000


def test_the_loudest_sounds_give_possible_rates(kind, noise):
    ear = kind(channels=8, fibres_per_channel={"low": 5, "medium": 5, "high": 5})
    loud = Sound(noise.pascals * 9900, 100_000)
    for listener in (Listener(moc_gain_db=60), Listener(ohc_health=0, ihc_health=0.01)):
        rates_hz = ear.neurogram(loud, listener).counts.sum(axis=2) / 5 / 0.235
        assert 10 < rates_hz.min() < rates_hz.max() < 500


def test_no_seam_between_blocks(kind):
    ear = kind(cfs_hz=[2000], fibres=30_000, fibre_shares={"high": 1}, fractional_noise=False)
    psth = ear.neurogram(Sound(np.zeros(35_000), 100_000), bin_ms=0.1).counts[2, 0, 500:-20]
    trend = np.polynomial.Polynomial.fit(np.arange(len(psth)), psth, 3)(np.arange(len(psth)))
    assert np.abs((psth - trend) / np.sqrt(trend)).max() < 5


def test_counts_are_signed_and_can_be_squared(kind, ear, noise):
    counts = kind(cfs_hz=[1000], fibres=4000).neurogram(noise, bin_ms=1000).counts
    assert counts.max() > 2**16
    np.testing.assert_array_equal(counts**2, counts.astype(float) ** 2)
    assert ear.neurogram(noise).counts.dtype == np.int32


def test_cost_knows_the_size_and_what_is_shared(ear, noise):
    one = ear.cost(noise.duration_ms, [Listener()], 1)
    assert one.bytes_per_response == ear.neurogram(noise).counts.nbytes
    assert ear.cost(noise.duration_ms, [Listener(), Listener(fibre_loss=0.5)], 1) == one
    assert ear.cost(noise.duration_ms, [Listener(), Listener(ohc_health=0)], 1).cpu_s > one.cpu_s


def test_memory_is_flat_in_duration(ear):
    def peak_bytes(seconds):
        sound = Sound(np.random.default_rng(1).normal(0, 0.02, 100_000 * seconds), 100_000)
        tracemalloc.start()
        result = ear.neurogram(sound)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak - result.counts.nbytes

    peak_bytes(1)
    assert peak_bytes(10) < peak_bytes(1) + 100_000


def test_import_and_cost_need_no_heavy_library():
    script = (
        "import sys; from hearsim.periphery import Bruce2018, Listener;"
        "Bruce2018().cost(100, [Listener()], 1); Bruce2018().content_key;"
        "assert not {'numba', 'scipy', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_cfs_may_be_an_array():
    assert Bruce2018(cfs_hz=np.array([500, 4000])) == Bruce2018(cfs_hz=[500.0, 4000.0])
    assert Bruce2018(cfs_hz=np.logspace(np.log10(125), np.log10(20_000), 5)).channel_count == 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"channels": 4, "cfs_hz": [500]}, "either cfs_hz or channels"),
        ({"low_hz": 200, "cfs_hz": [500]}, "either cfs_hz or low_hz"),
        ({"cfs_hz": []}, "give 1 to 4000"),
        ({"cfs_hz": [100]}, "100 Hz is outside the model's range"),
        ({"cfs_hz": [float("nan")]}, "finite"),
        ({"cfs_hz": [900, 500]}, "must rise"),
        ({"low_hz": 0}, "outside the model's range"),
        ({"high_hz": 22_000}, "outside the model's range"),
        ({"low_hz": 900, "high_hz": 500}, "not below high_hz"),
        ({"channels": 0}, "greater than or equal to 1"),
        ({"channels": 4001}, "less than or equal to 4000"),
        ({"fibres": 10**7}, "less than or equal to 1000000"),
        ({"fibres": 50}, "this is the total"),
        ({"fibre_shares": {"low": 0.5}}, "add up to 1, not 0.5"),
        ({"fibre_density": {}}, "above 0 at some channel"),
        ({"fibre_density": {1000: 0}}, "above 0 at some channel"),
        ({"fibre_density": {1000: -1}}, "greater than or equal to 0"),
        ({"fibres": 900, "fibres_per_channel": {"high": 1}}, "either fibres_per_channel or fibres"),
        ({"fibres_per_channel": {"high": [1, 2]}}, "2 counts for 200 channels"),
        ({"fibres_per_channel": {}}, "comes to 0 fibres"),
        ({"fibres_per_channel": {"low": 10**30}}, "must be 1 to 1000000"),
        ({"fibres_per_channel": {"low": -1}}, "greater than or equal to 0"),
        ({"mapping": 2014}, "'2018' or '2023'"),
    ],
)
def test_bad_parameters(settings, message):
    with pytest.raises(ValueError, match=message):
        Bruce2018(**settings)


@pytest.mark.parametrize("bin_ms", [0, -1, 0.004, 0.015, float("nan"), float("inf")])
def test_bad_bins(noise, bin_ms):
    with pytest.raises(ValueError, match=r"bin_ms: .* whole number"):
        Bruce2018(channels=2).neurogram(noise, bin_ms=bin_ms)


@pytest.mark.parametrize("subject", [-1, 1.0, True, "a"])
def test_bad_subjects(noise, subject):
    with pytest.raises(ValueError, match="subject: expected a whole number"):
        Bruce2018(channels=2).neurogram(noise, subject=subject)
