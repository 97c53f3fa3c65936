"""Vector mathematics and random draws."""

import numba
import numpy as np
from scipy import stats

from hearsim.base.simd.elementary import exp2, log2, log2_1p
from hearsim.base.simd.lanes import LANES
from hearsim.base.simd.vectors import load, store
from hearsim.periphery.nerve.kernels.draws import STREAM, binomial, exponential, keys, normal


def test_exponential_and_logarithms():
    @numba.njit
    def evaluate(powers, sizes, out):
        for row in range(len(powers) // LANES):
            store(out[0], exp2(load(powers, row)), row)
            store(out[1], log2(load(sizes, row)), row)
            store(out[2], log2_1p(load(sizes, row)), row)

    powers = np.r_[0, np.linspace(-99, 99, 1000 * LANES - 1)].astype(np.float32)
    sizes, out = np.exp2(powers), np.empty((3, len(powers)), np.float32)
    evaluate(powers, sizes, out)
    exact = [np.exp2(powers, dtype=float), np.log2(sizes, dtype=float)]
    np.testing.assert_allclose(out, [*exact, np.log1p(sizes, dtype=float) / np.log(2)], rtol=3e-6)
    assert out[0, 0] == 1


def test_draws_have_their_distributions_and_are_uncorrelated():
    @numba.njit
    def draw(streams, out):
        for row in range(out.shape[1]):
            store(out[0], exponential(streams[0], 2**30), row)
            store(out[1], normal(streams[0]), row)

    streams, out = np.zeros(1, STREAM), np.empty((2, 50_000, LANES), np.float32)
    streams["key"] = keys(1, np.arange(LANES, dtype=np.uint64)[None])
    draw(streams, out)
    for draws, distribution in zip(out, ("expon", "norm"), strict=True):
        assert stats.kstest(draws.ravel(), distribution).pvalue > 0.001
        correlations = np.corrcoef(np.c_[draws[1:], draws[:-1]].T) - np.eye(2 * LANES)
        assert np.abs(correlations).max() < 4.5 / np.sqrt(len(draws))


def test_counts_keep_their_mean_and_variance_however_small_or_large():
    @numba.njit
    def draw(streams, means, chances, out):
        for row in range(len(out)):
            store(out, binomial(streams[0], load(means), load(chances)), row)

    tries = np.array([1, 1, 40, 3, 20, 2000, 6, 60, 12, 20, 70, 50, 10_000, 3, 1000, 1e6])
    means = np.array([0.002, 0.9, 0.05, 1, 1, 2, 5, 5.9, 6, 6.1, 7, 45, 300, 0.01, 20, 3e5])
    streams, out = np.zeros(1, STREAM), np.empty((400_000, LANES), np.float32)
    streams["key"] = keys(1, np.arange(LANES, dtype=np.uint64)[None])
    draw(streams, means.astype(np.float32), (means / (tries - 0.5)).astype(np.float32), out)
    variances = means * (1 - means / tries)
    assert (out == np.abs(np.rint(out))).all()
    assert (np.abs(out.mean(axis=0, dtype=float) - means) < 4 * np.sqrt(variances / len(out))).all()
    np.testing.assert_allclose(out.var(axis=0, dtype=float), variances, rtol=0.02, atol=3e-4)
