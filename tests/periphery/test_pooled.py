"""The pooled nerve against the exact one, and the rules that every ear keeps."""

import tracemalloc

import numpy as np
import pytest

from hearsim.base.errors import ParameterError
from hearsim.base.seeds import Seed
from hearsim.periphery import Bruce2018, Listener, Request, Zilany2014
from hearsim.periphery.nerve.bruce2018 import SMALLEST_POOL
from hearsim.periphery.nerve.quadrature import gauss_rule
from hearsim.stimuli import Sound, Tone
from tools.pooled_cases import Case, source
from tools.pooled_counts import errors, rms_error
from tools.pooled_drift import ratios

# Two sectors, and low-rate pools on both sides of the smallest.
EAR = Bruce2018(channels=19, fibres=4000, sampling="pooled")
LISTENERS = [
    Listener(),
    Listener(fibre_loss=0.4),
    Listener(fibre_loss={"high": 0.9}, dead_regions_hz=[100, 400]),
    Listener(ohc_health=0.3),
]


def both(**settings):
    return [Bruce2018(**settings, sampling=sampling) for sampling in ("exact", "pooled")]


@pytest.mark.parametrize("settings", [{}, {"mapping": "2023", "fractional_noise": False}])
def test_psth_of_each_type_is_within_three_percent(settings):
    burst = Tone(frequency_hz=900, level_db_spl=80, duration_ms=25, pad_ms=(5, 15)).render(100_000)
    layout = {"cfs_hz": [1010], "fibres_per_channel": {"low": 3000, "medium": 1500, "high": 1500}}
    exact, pooled = (
        np.array([ear.neurogram(burst, seed=seed, bin_ms=0.1).counts for seed in range(60)])
        for ear in both(**layout, **settings)
    )
    for fibre_type in range(3):
        assert rms_error(pooled[:, fibre_type], exact[:, fibre_type]).estimate < 3


def test_variances_are_within_fifteen_percent():
    case = Case(source("noise", 70, 100), (3000, 4000, 5500, 7000, 9000), (SMALLEST_POOL,) * 3)
    for row in errors(case, subject=1, trials=1000).values():
        assert max(error.estimate for error in row[2:]) < 15


def test_fractional_noise_gives_the_spontaneous_rates_and_their_drift():
    silence = Sound(np.zeros(100_000), 100_000)
    layout = {"channels": 16, "fibres_per_channel": {"low": 160, "medium": 48, "high": 48}}
    exact, pooled = (
        np.array([ear.neurogram(silence, seed=seed, bin_ms=100).counts for seed in range(24)])
        for ear in both(**layout)
    )
    np.testing.assert_allclose(pooled.mean(axis=(0, 2, 3)), exact.mean(axis=(0, 2, 3)), rtol=0.03)
    variances = [counts.var(axis=0).mean(axis=(1, 2)) for counts in (pooled, exact)]
    np.testing.assert_allclose(*variances, rtol=0.15)


def test_pools_are_independent_so_the_variances_of_their_sums_hold_too():
    # Like pools in two sectors, which would move together if they shared any random numbers.
    layout = {"low_hz": 4000, "high_hz": 4010, "channels": 18, "fibres": 9000}
    ear, silence = Bruce2018(**layout, sampling="pooled"), Sound(np.zeros(5000), 100_000)
    counts = np.array([ear.neurogram(silence, seed=seed, bin_ms=0.1).counts for seed in range(400)])
    pools = (counts - counts.mean(axis=0)).reshape(len(counts), 3 * 18, -1)
    for samples in (np.concatenate(pools, axis=1), pools.sum(axis=-1).T):
        correlations = np.corrcoef(samples)[np.triu_indices(len(samples), 1)]
        assert np.abs(correlations).max() < 5 / np.sqrt(samples.shape[1])


def test_the_ratio_of_variances_has_its_stated_error():
    pooled, exact = np.random.default_rng(1).chisquare(79, (2, 2000, 16))
    found, standard_errors = ratios(1.3 * pooled, exact)
    assert found.mean() == pytest.approx(1.3, abs=0.01)
    assert standard_errors.mean() == pytest.approx(found.std(), rel=0.1)


def test_the_error_measure_sees_a_bias_through_noise():
    counts = np.random.default_rng(1).poisson([[[20]], [[20]], [[21]]], (3, 20, 2000))
    assert rms_error(counts[1], counts[0]).low == 0  # though the means differ by 7 % RMS
    error = rms_error(counts[2], counts[0])
    assert 4 < error.low < 5 < error.high < 6


def test_response_is_bit_identical_whatever_shares_the_call(noise):
    together = EAR.respond(noise, LISTENERS, 0, Seed.of(1), 1.0)
    thinned = EAR.count_spikes(noise, LISTENERS[::-1], 0, Seed.of(1), 1.0, 3)[::-1]
    for listener, shared, thin in zip(LISTENERS, together, thinned, strict=True):
        alone = EAR.neurogram(noise, listener).counts
        np.testing.assert_array_equal(shared.counts, alone)
        np.testing.assert_array_equal(thin.counts, alone[:, ::3])


def test_small_pools_are_those_of_the_exact_nerve(noise):
    exact = EAR.model_copy(update={"sampling": "exact"})
    same = (EAR.neurogram(noise).counts == exact.neurogram(noise).counts).all(axis=-1)
    np.testing.assert_array_equal(same, EAR.fibre_counts().T < SMALLEST_POOL)
    assert same.any()


@pytest.mark.parametrize("bin_ms", [0.3, 1, 7])
def test_wider_bins_are_sums_of_the_finest(noise, bin_ms):
    finest = EAR.neurogram(noise, bin_ms=0.1).counts
    sums = np.add.reduceat(finest, np.arange(0, finest.shape[-1], round(10 * bin_ms)), axis=-1)
    assert finest.min() == 0
    np.testing.assert_array_equal(EAR.neurogram(noise, bin_ms=bin_ms).counts, sums)


@pytest.mark.parametrize("samples", [1, 19, 9_904, 10_000, 10_001])
def test_sounds_of_any_length_are_counted_to_their_end(samples):
    silence = Sound(np.zeros(samples), 100_000)
    exact, pooled = (
        np.array([ear.neurogram(silence, seed=seed, bin_ms=0.1).counts[2, 0] for seed in range(8)])
        for ear in both(cfs_hz=[20_000], fibres_per_channel={"high": 4000})
    )
    ours, theirs = (counts.sum(axis=0)[-8:] for counts in (pooled, exact))
    assert (np.abs(ours - theirs) <= 4 * np.sqrt(ours + theirs)).all()


def test_the_loudest_sounds_give_the_exact_rates(noise):
    loudest = Sound(noise.pascals[:5000] * 9000, 100_000)
    exact, pooled = (ear.neurogram(loudest).counts for ear in both(channels=8, fibres=8000))
    np.testing.assert_allclose(pooled.sum(axis=(1, 2)), exact.sum(axis=(1, 2)), rtol=0.03)


def test_noise_follows_the_seed_and_the_subject_unless_frozen(noise):
    def counts(ear, subject, occasion):
        return ear.neurogram(noise, subject=subject, seed=Seed("run").at(occasion)).counts[2]

    frozen = EAR.model_copy(update={"frozen": True})
    assert np.array_equal(counts(frozen, 0, 1), counts(frozen, 0, 2))
    assert not np.array_equal(counts(EAR, 0, 1), counts(EAR, 0, 2))
    assert not np.array_equal(counts(EAR, 0, 1), counts(EAR, 1, 1))


@pytest.mark.parametrize(("frozen", "bin_ms"), [(True, 1), (False, 0.25)])
def test_every_fibre_is_simulated_where_pools_would_be_wrong(noise, frozen, bin_ms):
    ears = both(channels=2, fibres=1000, frozen=frozen)
    np.testing.assert_array_equal(*(ear.neurogram(noise, bin_ms=bin_ms).counts for ear in ears))
    assert len({ear.cost(100, [Listener()], bin_ms) for ear in ears}) == 1
    fine, wide = (Request(Listener(), each) for each in (0.05, 1))
    assert (ears[1].simulation_s(9, [fine, wide]) == ears[1].simulation_s(9, [fine])) == frozen


def test_half_a_millisecond_has_the_spontaneous_spikes_of_a_longer_silence():
    def spikes(ear, samples):
        silence = Sound(np.zeros(samples), 100_000)
        each = (ear.neurogram(silence, seed=seed, bin_ms=0.1).counts for seed in range(40))
        return sum(counts[..., :3].sum() for counts in each)

    exact, pooled = both(cfs_hz=[8000], fibres_per_channel={"high": 6000})
    found = [spikes(exact, 50), spikes(pooled, 50)]
    assert found == pytest.approx([spikes(exact, 1000)] * 2, rel=0.1)


def test_low_rate_fibres_drift_over_seconds_as_in_the_exact_nerve():
    silence = Sound(np.zeros(200_000), 100_000)
    exact, pooled = both(low_hz=4000, channels=16, fibres_per_channel={"low": 64})
    # Fibres are independent, so the variances of single ones add up, which needs few trials.
    singles = [list(map(len, exact.spike_times(silence, seed=seed))) for seed in range(20)]
    pools = [pooled.neurogram(silence, seed=seed, bin_ms=2000).counts for seed in range(60)]
    variances = [np.var(counts, axis=0, ddof=1).sum() for counts in (pools, singles)]
    np.testing.assert_allclose(*variances, rtol=0.15)


def test_cost_does_not_grow_with_the_fibres():
    (exact, pooled), (_, larger) = both(channels=16), both(channels=16, fibres=320_000)
    costs = [ear.cost(500, [Listener()], 1).cpu_s for ear in (larger, pooled, exact)]
    assert costs[0] == costs[1] < costs[2] / 5


def test_memory_is_flat_in_duration():
    (_, ear), peaks = both(channels=1, fibres=210), []
    for seconds in (0.3, 0.3, 3):
        sound = Sound(np.zeros(round(seconds * 100_000)), 100_000)
        tracemalloc.start()
        ear.neurogram(sound, bin_ms=10)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.05 * peaks[1]


def test_thresholds_in_quiet_and_the_population_are_the_exact_nerves():
    exact, pooled = both(channels=4, fibres=800)
    assert pooled.at_one_place(1000, "high", 50) == exact.at_one_place(1000, "high", 50)
    assert pooled.population(LISTENERS[1]).equals(exact.population(LISTENERS[1]))


def test_what_pooling_cannot_give_is_refused(noise):
    with pytest.raises(ParameterError, match="no spike times"):
        EAR.spike_times(noise)
    with pytest.raises(ValueError, match="sampling"):
        Zilany2014(sampling="pooled")


def test_gauss_rule_sums_polynomials_even_with_few_values():
    values = np.r_[np.random.default_rng(1).random(50), 0.3, 0.3, 0.7]
    group = np.repeat([0, 2], [50, 3])
    nodes, weights = gauss_rule(values, group, groups=3, nodes=4)
    for power in range(8):
        sums = np.bincount(group, values**power)
        np.testing.assert_allclose((weights * nodes**power).sum(axis=1), sums, atol=1e-9)
