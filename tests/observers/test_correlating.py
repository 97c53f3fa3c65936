"""Hamacher's detector and its softmax form, against the paper's equations taken literally."""

import numpy as np
import pytest
from scipy import special, stats

from hearsim.base.seeds import Seed
from hearsim.central import ForwardMasking
from hearsim.observers import Hamacher, Softmax
from tests.observers.responses import neurogram

CFS_HZ = [500, 1000, 1010, 2000, 4000]


def spikes(seed, bins=200):
    """Random spikes, behind the stage that these observers add to their pathway."""
    counts = np.random.default_rng(seed).poisson(2, (3, 5, bins))
    return ForwardMasking().process(neurogram(counts, 0.2, CFS_HZ), Seed.of(1))


def memory_of(observer, target, reference):
    return observer.learn(lambda _: (target, reference))


def pearson(observer, responses, target, reference):
    clean = observer.representation(reference)
    detector = observer.representation(target) - clean
    heard = np.array([observer.representation(each) - clean for each in responses])
    return stats.pearsonr(heard, detector, axis=-1).statistic


def test_without_noise_the_evidence_follows_from_pearsons_r():
    target, reference, *responses = map(spikes, range(5))
    quiet = {"relative_noise": 0, "pairs": 1, "window_ms": (5, 35)}
    softmax, hamacher = Softmax(temperature=0.1, **quiet), Hamacher(**quiet)
    r, memory = (
        pearson(softmax, responses, target, reference),
        memory_of(softmax, target, reference),
    )
    assert r.shape == (3, 4)
    expected = special.softmax(r / 0.1, axis=0).mean(axis=1)
    assert softmax.evidence(responses, memory, Seed.of(1)) == pytest.approx(expected)
    votes = np.bincount(r.argmax(axis=0), minlength=3)
    assert hamacher.evidence(responses, memory, Seed.of(1)) == votes.tolist()


def test_a_cold_softmax_picks_each_bands_largest_correlation():
    target, reference, *responses = map(spikes, range(5))
    cold, hamacher = Softmax(temperature=1e-9, pairs=1), Hamacher(pairs=1)
    memory, winners = memory_of(cold, target, reference), set()
    for seed in map(Seed.of, range(50)):
        picks = cold.correlations(responses, memory, seed).argmax(axis=0)
        votes = np.bincount(picks, minlength=3)
        assert cold.evidence(responses, memory, seed) == pytest.approx(votes / 4)
        assert hamacher.evidence(responses, memory, seed) == votes.tolist()
        winners.add(tuple(picks))
    assert len(winners) > 1


@pytest.mark.parametrize("bins", [6, 60])
def test_the_noise_has_the_distribution_of_noise_on_every_bin(bins):
    target, reference, other = (spikes(seed, bins) for seed in range(3))
    observer, draws = Softmax(relative_noise=0.5, pairs=1), 2000
    memory, responses = memory_of(observer, target, reference), [target, reference, other]
    ours = np.array([observer.correlations(responses, memory, Seed.of(n)) for n in range(draws)])
    clean, *heard = (observer.representation(each) for each in [reference, *responses])
    noise = np.random.default_rng(0).normal(0, 0.5 * clean.std(), (draws, 3, *clean.shape))
    literal = stats.pearsonr(heard + noise - clean, heard[0] - clean, axis=-1).statistic
    assert stats.ks_2samp(ours, literal, axis=0).pvalue.min() > 0.001


@pytest.mark.parametrize("relative_noise", [0, 0.6])
def test_bands_with_nothing_to_remember_favour_no_interval(relative_noise):
    reference, *responses = map(spikes, range(4))
    for observer, share in ((Hamacher, 4 / 3), (Softmax, 1 / 3)):
        observer = observer(relative_noise=relative_noise, pairs=3)
        memory = memory_of(observer, reference, reference)
        assert observer.evidence(responses, memory, Seed.of(1)) == pytest.approx([share] * 3)


def test_intervals_may_differ_in_length():
    long = spikes(0, 300)
    short = long.changed(counts=long.counts[..., :200], duration_ms=40)
    observer = Hamacher(pairs=1)
    for target, reference in ((long, short), (short, long)):
        memory = memory_of(observer, target, reference)
        assert observer.evidence([reference, target], memory, Seed.of(1)) == [0, 4]
