"""The observers that give each interval a score of its own."""

import numpy as np
import pytest
from scipy import stats

from hearsim.base.errors import InputError
from hearsim.observers import AllInformation, Energy, Neurometric, RatePlace, Template
from hearsim.observers.detectors.averaging import Average
from hearsim.periphery import Bruce2018
from tests.observers.responses import neurogram, poisson_d_prime, poisson_pairs


@pytest.mark.parametrize(("bin_ms", "width"), [(1.0, 15), (0.5, 8), (2.0, 1)])
def test_neurometric_is_the_range_of_the_smoothed_slope(bin_ms, width):
    counts = np.random.default_rng(0).poisson(5, (3, 4, 200))
    smoothed = np.convolve(counts.sum(axis=(0, 1)) / bin_ms, np.ones(width) / width, "valid")
    observer = Neurometric(bin_ms=bin_ms, smoothing_ms=width * bin_ms)
    expected = np.ptp(np.diff(smoothed) / bin_ms)
    assert observer.score(neurogram(counts, bin_ms), {}) == pytest.approx(expected)


def test_neurometric_sees_a_gap_in_its_window_alone():
    counts = np.full(200, 30)
    counts[:20] = counts[100:120] = 0
    scores = [
        Neurometric(window_ms=window).score(neurogram(counts), {})
        for window in ([40, 180], [40, 90], [40, 112])
    ]
    assert scores == pytest.approx([2 * 30 / 15, 0, 30 / 15])


def test_neurometric_rectifies_sound_pressure():
    carrier = np.tile([1.0, -1.0], 100)
    gapped = carrier * (np.arange(200) // 20 != 5)
    scores = [Neurometric(smoothing_ms=10).score(neurogram(x), {}) for x in (carrier, gapped)]
    assert scores == pytest.approx([0, 0.2])


def test_energy_pools_types_within_whole_bins_of_its_window():
    response = neurogram([[[1, 2, 3, 4]], [[1, 0, -5, 0]]])
    assert Energy().score(response, {}) == 4 + 4 + 4 + 16
    assert Energy(exponent=1, window_ms=(0.5, 3.5)).score(response, {}) == 2 + 2


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 5, 37), (1, 16, 64)])
@pytest.mark.parametrize("count", [1, 2, 21])
def test_the_average_of_what_does_not_vary_is_itself(shape, count):
    pattern, average = np.random.default_rng(0).normal(size=shape), Average()
    for _ in range(count):
        average.add(pattern)
    np.testing.assert_allclose(average.denoised(), pattern, atol=1e-5)


def changes():
    channel, time = np.ogrid[:32, :300]
    place = np.exp(-(((channel - 12) / 3) ** 2))
    yield "long", 0.05 * place * np.ones_like(time)
    yield "brief", 0.4 * place * (abs(time - 140) < 3)
    yield "periodic", 0.08 * place * np.sin(2 * np.pi * time / 7.3)


@pytest.mark.parametrize(
    "observer", [Template(modulation_q=None), AllInformation()], ids=lambda each: each.kind
)
@pytest.mark.parametrize(("name", "change"), list(changes()), ids=lambda each: str(each)[:8])
def test_learning_from_noisy_spikes_comes_near_the_ideal(observer, name, change):
    reference = np.full((1, 32, 300), 0.5)
    target = reference + 2 * change
    memory = observer.learn(poisson_pairs(target, reference))
    weights = memory["template" if observer.kind == "template" else "weights"]
    ideal = poisson_d_prime(np.log(target / reference), target, reference)
    practice = poisson_pairs(target, reference)
    plain = np.mean([t.counts - r.counts for t, r in map(practice, range(64))], axis=0)
    assert poisson_d_prime(plain, target, reference) < 0.5 * ideal
    assert poisson_d_prime(weights, target, reference) > 0.8 * ideal


def test_all_information_is_the_poisson_likelihood_ratio():
    generator = np.random.default_rng(0)
    target, reference = generator.uniform(2, 6, (2, 3, 4, 20))
    observer, counts = AllInformation(pairs=1000), generator.poisson(target)
    memory = observer.learn(lambda _: (neurogram(target), neurogram(reference)))
    expected = np.sum(
        stats.poisson.logpmf(counts, target) - stats.poisson.logpmf(counts, reference)
    )
    assert observer.score(neurogram(counts), memory) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("kind", [RatePlace, AllInformation])
@pytest.mark.parametrize(("rate", "bins", "rise"), [(2, 10, 1.1), (30, 200, 4)])
def test_in_its_fixed_unit_poisson_spikes_spread_the_score_by_one(kind, rate, bins, rise):
    generator = np.random.default_rng(0)
    reference = rate * generator.uniform(0.5, 1.5, (1, 4, bins))
    heard = [neurogram(generator.poisson(reference)) for _ in range(1000)]
    scores = []
    for observer in (kind(), kind().in_fixed_unit()):
        memory = observer.learn(lambda _: (neurogram(rise * reference), neurogram(reference)))
        scores.append(np.array([observer.score(each, memory) for each in heard]))
    plain, fixed = scores
    assert np.std(fixed) == pytest.approx(1, abs=0.07)
    assert abs(np.log10(np.std(plain))) > 0.05
    np.testing.assert_allclose(fixed / np.std(fixed), plain / np.std(plain))


def test_rate_place_is_the_likelihood_ratio_of_totals_and_ignores_timing():
    generator = np.random.default_rng(0)
    target, reference = generator.uniform(2, 6, (2, 3, 4, 20))
    observer, counts = RatePlace(), generator.poisson(target)
    memory = observer.learn(lambda _: (neurogram(target), neurogram(reference)))
    log_p = [stats.poisson.logpmf(counts.sum(2), rate.sum(2)).sum() for rate in (target, reference)]
    score = observer.score(neurogram(counts), memory)
    assert score == pytest.approx(log_p[0] - log_p[1], rel=1e-3)
    assert score == observer.score(neurogram(counts[..., ::-1]), memory)


@pytest.mark.parametrize("observer", [RatePlace(), AllInformation()], ids=lambda each: each.kind)
def test_a_spike_where_practice_had_none_is_finite_evidence(observer):
    silence, target = np.zeros((1, 2, 10)), np.zeros((1, 2, 10))
    target[0, 0] = 1
    memory = observer.learn(poisson_pairs(target, silence))
    quiet, heard = (observer.score(neurogram(x), memory) for x in (silence, 1 + silence))
    assert -15 < quiet < 0 < heard < 100


@pytest.mark.parametrize("kind", [Template, RatePlace, AllInformation])
def test_intervals_may_differ_in_length(kind):
    observer, long, short = kind(pairs=20), np.full((1, 2, 30), 4), np.full((1, 2, 20), 4)
    for target, reference in ((long, short), (short, long)):
        memory = observer.learn(poisson_pairs(target, reference))
        assert observer.score(neurogram(target), memory) > observer.score(
            neurogram(reference), memory
        )
        assert np.isfinite(observer.score(neurogram(np.full((1, 2, 40), 4)), memory))


def test_poisson_observers_refuse_negative_activity():
    response = neurogram([1.0, -2.0])
    with pytest.raises(InputError, match=r"needs spikes or firing rates, but got .* value -2"):
        RatePlace().learn(lambda _: (response, response))


@pytest.mark.parametrize("model", [Template, AllInformation])
def test_a_response_too_large_to_average_is_refused_in_advance(model):
    ear = Bruce2018(channels=400)
    with pytest.raises(ValueError, match="responses of 1,440 MB, and the limit is 200"):
        model(bin_ms=0.1).check(ear, 30_000)
    model(bin_ms=0.1, window_ms=(0, 4000)).check(ear, 30_000)
    RatePlace(bin_ms=0.1).check(ear, 30_000)
