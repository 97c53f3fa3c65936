import os
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from hearsim import Listener, Sound
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.seeds import Seed
from hearsim.periphery import Bruce2018, Cochlea
from hearsim.periphery.nerve import cochlea_package
from tests.examples import small

MODELS = ["zilany2014", "holmberg2007"]
NOISE = Sound(np.random.default_rng(1).normal(0, 0.02, 4000), 100_000)


@pytest.fixture
def package():
    if find_spec("cochlea") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("cochlea is not installed")
    import cochlea

    return cochlea


def ear(model, **settings):
    return Cochlea(**{"model": model, "cfs_hz": [1000, 4000], "fibres": 60} | settings)


def test_it_is_not_imported_with_hearsim():
    script = "import sys, hearsim.periphery, hearsim.analysis; assert 'cochlea' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_missing_package_gets_both_commands(monkeypatch):
    monkeypatch.setitem(sys.modules, "cochlea", None)
    with pytest.raises(ValueError, match=r'"cython<3".*--no-build-isolation cochlea'):
        Cochlea()


def test_holmberg_counts_the_packages_own_spikes(package, monkeypatch):
    monkeypatch.setattr(cochlea_package, "_key", lambda seed: 7)
    model = ear("holmberg2007", fibres=20, fibre_shares={"low": 0.2, "medium": 0.3, "high": 0.5})
    sound = NOISE.resampled(48_000)
    response = model.neurogram(sound)
    cfs_hz = [package.get_nearest_cf_holmberg2007(cf_hz) for cf_hz in (1000, 4000)]
    table = package.run_holmberg2007(sound.pascals.copy(), 48_000, (5, 3, 2), 7, cfs_hz)
    assert response.cfs_hz.tolist() == cfs_hz
    for (cf_hz, name), trains in table.groupby(["cf", "type"])["spikes"]:
        expected, _ = np.histogram(np.concatenate(trains.tolist()) + 1e-9, 40, (0, 0.04))
        found = response.counts[["lsr", "msr", "hsr"].index(name), cfs_hz.index(cf_hz)]
        assert np.array_equal(found, expected)


def test_zilany_counts_the_packages_own_spikes(package, monkeypatch):
    monkeypatch.setattr(cochlea_package, "_key", lambda seed: 7)
    model = ear("zilany2014", cfs_hz=[2000], fibres=1, fibre_shares={"high": 1}, species="cat")
    listener = Listener(ohc_health=0.8, ihc_health=0.5)
    counts = model.neurogram(NOISE, listener, bin_ms=0.01).counts
    # It does all its work before the line that fails on NumPy 2.
    monkeypatch.setattr(np.fft, "fftpack", type("", (), {"_fft_cache": None}), raising=False)
    table = package.run_zilany2014(NOISE.pascals.copy(), 1e5, (1, 0, 0), 2000, "cat", 7, 0.8, 0.5)
    assert counts.sum() > 3
    assert (np.flatnonzero(counts[2, 0]) + 1) / 1e5 == pytest.approx(table["spikes"][0])


@pytest.mark.parametrize("model", MODELS)
def test_noise_follows_the_seed_and_leaves_numpys_own_alone(package, model):
    np.random.seed(3)  # noqa: NPY002
    expected = np.random.RandomState(3).standard_normal(4)
    drawn = [np.random.standard_normal()]  # noqa: NPY002
    one, two = Seed.of(1).at(1), Seed.of(1).at(2)
    first, again, other = (ear(model).neurogram(NOISE, seed=s).counts for s in (one, one, two))
    assert [*drawn, *np.random.standard_normal(3)] == list(expected)  # noqa: NPY002
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert np.array_equal(
        *(ear(model, frozen=True).neurogram(NOISE, seed=s).counts for s in (one, two))
    )


@pytest.mark.parametrize("model", MODELS)
def test_fibre_loss_keeps_a_subset_whoever_shares_the_call(package, model):
    listeners = [Listener(), Listener(fibre_loss=0.5), Listener(dead_regions_hz=[2000, 8000])]
    healthy, lossy, dead = (
        r.counts for r in ear(model).respond(NOISE, listeners, 0, Seed.of(1), 1)
    )
    assert np.array_equal(lossy, ear(model).neurogram(NOISE, listeners[1]).counts)
    assert (lossy <= healthy).all()
    assert lossy.sum() / healthy.sum() == pytest.approx(0.5, abs=0.1)
    assert np.array_equal(dead, healthy * [[1], [0]])


@pytest.mark.parametrize(
    "change",
    [{"species": "human_glasberg1990"}, {"power_law": "actual"}, {"fractional_noise": True}],
)
def test_zilanys_settings_reach_the_package(package, change):
    before, after = (ear("zilany2014", **c).neurogram(NOISE, bin_ms=0.01) for c in ({}, change))
    assert not np.array_equal(before.counts, after.counts)
    with pytest.raises(ValueError, match="belongs to the model zilany2014"):
        ear("holmberg2007", **change)


def test_bins_that_cut_through_samples_do_not_beat():
    bins = cochlea_package._bins(np.repeat(np.arange(48.0), 2000), 4.8, 10, Seed.of(1))
    assert np.bincount(bins) == pytest.approx(np.full(10, 9600), rel=0.01)


def test_channels(package):
    assert np.array_equal(Cochlea(channels=5).channel_cfs_hz, Bruce2018(channels=5).channel_cfs_hz)
    assert np.array_equal(
        Cochlea(model="holmberg2007").channel_cfs_hz, package.freq_map_holmberg2007
    )
    assert Cochlea(model="holmberg2007", low_hz=1000, high_hz=1100).channel_count == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"channels": 200}, "two channels fall on"),
        ({"cfs_hz": [16_000]}, "ends at 14197 Hz"),
        ({"channels": 4, "low_hz": 15_000}, "low_hz"),
        ({"low_hz": 1000, "high_hz": 1010}, "has no place"),
    ],
)
def test_places_that_holmberg_lacks_are_refused(package, settings, message):
    with pytest.raises(ValueError, match=message):
        Cochlea(model="holmberg2007", **settings)


def test_what_it_cannot_do_is_refused(package):
    with pytest.raises(ParameterError, match="ohc_health: the model holmberg2007 cannot"):
        ear("holmberg2007").neurogram(NOISE, Listener(ohc_health=0.5))
    with pytest.raises(InputError, match="peaks at 2000 Pa"):
        ear("zilany2014").neurogram(Sound(2000 * np.eye(1, 1000)[0], 100_000))


@pytest.mark.parametrize("model", MODELS)
def test_it_runs_in_a_protocol(package, run, model):
    periphery = ear(model, cfs_hz=[3000, 4000, 6000], fibres=150).settings()
    trials = run(small(periphery=periphery, conditions={"level_db_spl": [60]})).trials
    assert trials.query("gap_ms == 8 and listener == 'normal'")["correct"].mean() > 0.8
