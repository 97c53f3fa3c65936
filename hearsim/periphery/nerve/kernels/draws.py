"""Random numbers that depend only on a lane's 64-bit key and on a counter."""

import math

import numpy as np
from numpy.typing import NDArray

from hearsim.base.jit import inlined
from hearsim.base.simd.elementary import LOG2_E, exp2, log2, log2_1p
from hearsim.base.simd.vectors import (
    Floats,
    Mask,
    Record,
    Words,
    any_lane,
    floor,
    fma,
    lanes,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    to_floats,
    to_words,
    where,
)

STREAM = np.dtype([("key", lanes(2, dtype=np.uint32)), ("drawn", lanes(dtype=np.uint32))])
_MANY = 6.0  # From this mean up, a count is drawn from a skewed normal distribution.
_SINE = tuple((-1) ** n * math.pi ** (2 * n + 1) / math.factorial(2 * n + 1) for n in range(5))


def keys(seed: int, names: NDArray[np.uint64]) -> NDArray[np.uint32]:
    """The STREAM key of each name, for rows of names: outputs of SplitMix64."""
    x = names * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
    x ^= x >> 31
    return np.stack([x, x >> 32], axis=1).astype(np.uint32)


@inlined
def _scramble(x: Words) -> Words:
    """The finaliser of MurmurHash3."""
    x = (x ^ (x >> 16)) * 0x85EBCA6B
    x = (x ^ (x >> 13)) * 0xC2B2AE35
    return x ^ (x >> 16)


@inlined
def word(stream: Record, ahead: int) -> Words:
    """32 random bits, `ahead` places along the stream, which does not move."""
    counter = (load(stream.drawn) + ahead) * 0x9E3779B9
    return _scramble(_scramble(counter + load(stream.key, 0)) ^ load(stream.key, 1))


@inlined
def uniform(stream: Record, ahead: int) -> Floats:
    """A draw between 0 and 1, `ahead` places along the stream, which does not move."""
    return fma(to_floats(word(stream, ahead) >> 9), 2.0**-23, 2.0**-24)


@inlined
def exponential(stream: Record, ahead: int) -> Floats:
    """A draw with mean 1, `ahead` places along the stream, which does not move."""
    return log2(uniform(stream, ahead)) * (-1 / LOG2_E)


@inlined
def advance(stream: Record, draws: int, moving: Mask) -> None:
    """Move the `moving` lanes along their streams."""
    store(stream.drawn, load(stream.drawn) + to_words(where(moving, draws, 0)))


@inlined
def normal(stream: Record) -> Floats:
    """The next standard normal draw in every lane, by the Box-Muller transform."""
    radius = sqrt(2.0 * exponential(stream, 0))
    x = uniform(stream, 1) - 0.5
    store(stream.drawn, load(stream.drawn) + 2)
    c, square = _SINE, x * x
    sine = x * fma(fma(fma(fma(c[4], square, c[3]), square, c[2]), square, c[1]), square, c[0])
    return radius * sine


@inlined
def binomial(stream: Record, mean: Floats, chance: Floats) -> Floats:
    """The next count with a positive `mean`, from tries that each succeed with about `chance`.

    The number of tries is rounded up, so the mean is kept. The work is bounded whatever the mean.
    """
    tries = floor(mean / minimum(maximum(chance, 1e-4), 0.99)) + 1.0
    chance = mean / tries
    odds = mean / (tries - mean)
    z, skew = normal(stream), fma(chance, -1 / 3, 1 / 6)
    # The skew and the rounding bring some variance of their own.
    variance = maximum(fma(mean, -chance, mean) - fma(2.0 * skew, skew, 1 / 12), 0.0)
    many = floor(fma(sqrt(variance), z, fma(fma(z, z, -1.0), skew, mean + 0.5)))
    count = where(mean < _MANY, 0.0, maximum(many, 0.0))

    term = where(mean < _MANY, exp2(-tries * log2_1p(odds)), 1.0)
    # The draw stays short of the sum of the terms, however that is rounded.
    left = fma(uniform(stream, 0), fma(mean, -4e-6, 1.0), -term)
    store(stream.drawn, load(stream.drawn) + 1)
    successes = 0
    while True:
        term = term * (odds * (tries - successes) * (1 / (successes + 1)))
        term = where(left > 0.0, term, 0.0)
        if not any_lane(term > 0.0):
            return count
        successes += 1
        left, count = left - term, where(term > 0.0, successes, count)
