"""Counts of spikes without the fibres, with a pool in each lane.

A few nodes, each a weighted group of like fibres, stand for a pool. At each step they give the mean
and variance of the pool's count, one count is drawn, and the nodes share out its surprise. Steps
are counted from the start of the sound, so each channel's signals wait in a queue.
"""

import numpy as np

from hearsim.base.jit import inlined, kernel
from hearsim.base.simd.lanes import LANES
from hearsim.base.simd.vectors import (
    Floats,
    Record,
    broadcast,
    copysign,
    fma,
    from_bits,
    lanes,
    load,
    maximum,
    sqrt,
    store,
)
from hearsim.base.units import FloatArray, IntArray
from hearsim.periphery.grid import BLOCK_STEPS, STEP
from hearsim.periphery.nerve.kernels.draws import STREAM, binomial, word
from hearsim.periphery.nerve.kernels.fractional_noise import (
    KNOT_STEPS,
    NOISE,
    SEGMENT_STEPS,
    SETTLED_STEP,
    SQUARE_VARIANCES,
    noise_at,
    sds,
)
from hearsim.periphery.nerve.kernels.mean_release import (
    HAZARD_PER_HZ,
    MEAN_TERMINAL,
    REFRACTORINESS,
    expect,
    observe,
    run_in,
)
from hearsim.periphery.nerve.kernels.mean_synapse import MEAN_SYNAPSE, mean_rate

AHEAD = 2  # A step of the sound lies between three of its channel's.
QUEUE_STEPS = 2048  # a block, and room for the channels' clocks to differ
_NOISE_SIZES = sds()

POOLS = np.dtype(
    [
        ("stream", STREAM),
        ("refractoriness", REFRACTORINESS),
        ("overlaps", lanes(AHEAD + 1)),  # from the rate at each of those three to the hazard
        ("warm_up", lanes()),
        ("noise_size", lanes()),
        ("count", lanes()),  # not yet handed over
        ("place", lanes(dtype=np.int64)),
        ("row", lanes(dtype=np.int64)),  # of the counts, or -1 in a lane that is not in use
    ]
)
NODE = np.dtype(
    [
        ("fibres", lanes()),
        ("synapse", MEAN_SYNAPSE),
        ("terminal", MEAN_TERMINAL),
        ("rates_hz", lanes(AHEAD + 1)),
        ("rate_sds_hz", lanes(2)),
        ("drifts_hz", lanes(2)),  # of the sum of the fibres' rates
        ("variance", lanes()),
        ("own_surprise", lanes()),
        ("noise", NOISE),
        ("square_noise", NOISE),
    ]
)


@kernel
def advance_pools(
    pools: Record,
    nodes: Record,
    queues: FloatArray,
    channels: Record,
    block: int,
    steps: tuple[int, int],
    samples: int,
    bin_steps: int,
    counts: IntArray,
) -> None:
    """Take in a block of the channels, and run from the first of `steps` up to the second."""
    for vector in range(len(pools)):
        pool, own, queue = pools[vector], nodes[vector], queues[vector]
        _enqueue(pool, channels, block, queue)
        for step in range(steps[0], steps[1]):
            if step % SEGMENT_STEPS == 0:
                _size_noise(pool, step)
            _adapt(pool, own, queue[(step + AHEAD) % QUEUE_STEPS], step + AHEAD)
            if step < 0:
                continue
            if step % SEGMENT_STEPS == 0:
                _begin_segment(pool, own, step)
            heard = min(samples - step * STEP, STEP)
            store(pool.count, load(pool.count) + _draw(pool, own, step, heard / STEP))
            # Counts leave with each segment too, before they can outgrow a float32.
            after = step + 1
            if after % bin_steps == 0 or after % SEGMENT_STEPS == 0 or after * STEP >= samples:
                _hand_over(pool, counts, step // bin_steps)


@inlined
def _hand_over(pool: Record, counts: IntArray, column: int) -> None:
    for lane in range(LANES):
        if pool.row[lane] >= 0:
            counts[pool.row[lane], column] += int(pool.count[lane])
    store(pool.count, broadcast(0.0))


@inlined
def _size_noise(pool: Record, step: int) -> None:
    """The fractional noise's SD over the coming segment, by each channel's own clock."""
    for lane in range(LANES):
        since = max(step + AHEAD + SEGMENT_STEPS + int(pool.warm_up[lane]), 0)
        since = min(since, SETTLED_STEP + since % KNOT_STEPS)
        pool.noise_size[lane] = _NOISE_SIZES[since // SEGMENT_STEPS]


@inlined
def _enqueue(pool: Record, channels: Record, block: int, queue: FloatArray) -> None:
    for lane in range(LANES):
        channel = channels[pool.place[lane]]
        start = channel.origin + block * BLOCK_STEPS - channel.warm_up // STEP
        for row in range(channel.first_row, channel.last_row + 1):
            for signal in range(2):
                queue[(start + row) % QUEUE_STEPS, signal, lane] = channel.signals[signal, row]


@inlined
def _adapt(pool: Record, nodes: Record, signals: FloatArray, step: int) -> None:
    evoked, resting, begun = load(signals, 0), load(signals, 1), load(pool.warm_up) >= -step
    store(signals, broadcast(0.0), 0)  # Nothing will be put there after the sound.
    store(signals, broadcast(0.0), 1)
    for i in range(len(nodes)):
        node = nodes[i]
        size = load(pool.noise_size)
        rate_hz, sd_hz, drift_hz = mean_rate(node.synapse, evoked, resting, size, begun)
        for row in range(AHEAD):
            store(node.rates_hz, load(node.rates_hz, row + 1), row)
        store(node.rates_hz, rate_hz, AHEAD)
        store(node.rate_sds_hz, load(node.rate_sds_hz, 1), 0)
        store(node.rate_sds_hz, sd_hz, 1)
        store(node.drifts_hz, load(node.drifts_hz, 1), 0)
        store(node.drifts_hz, drift_hz, 1)


@inlined
def _hazard(pool: Record, node: Record) -> Floats:
    hazard = load(pool.overlaps, 0) * load(node.rates_hz, 0)
    for row in range(1, AHEAD + 1):
        hazard = fma(load(pool.overlaps, row), load(node.rates_hz, row), hazard)
    return hazard


@inlined
def _begin_segment(pool: Record, nodes: Record, step: int) -> None:
    for i in range(len(nodes)):
        node = nodes[i]
        if step == 0:
            run_in(node.terminal, pool.refractoriness, _hazard(pool, node))
        noise, square, settled = broadcast(0.0), broadcast(0.0), SETTLED_STEP + step
        for each in range(settled * min(step, 1), settled + 1, KNOT_STEPS):
            noise = noise_at(node.noise, each)
            square = noise_at(node.square_noise, each, SQUARE_VARIANCES)
        store(node.synapse.noises, noise * sqrt(load(node.fibres)), 0)
        store(node.synapse.noises, square * sqrt(load(node.fibres)), 1)


@inlined
def _draw(pool: Record, nodes: Record, step: int, heard: float) -> Floats:
    """The pool's count in a step, of which the sound fills the share `heard`."""
    mean = deviation = variance = own_surprises = broadcast(0.0)
    signs = word(pool.stream, 0)
    store(pool.stream.drawn, load(pool.stream.drawn) + 1)
    for i in range(len(nodes)):
        node = nodes[i]
        hazard, sd = _hazard(pool, node) * heard, load(node.rate_sds_hz) * (HAZARD_PER_HZ * heard)
        drift = load(node.drifts_hz) * (HAZARD_PER_HZ * heard)
        spikes, predicted, spread = expect(node.terminal, pool.refractoriness, hazard, sd, drift)
        spread = spread * load(node.fibres)
        own_surprise = copysign(sqrt(spread), from_bits(signs << i))
        store(node.variance, spread)
        store(node.own_surprise, own_surprise)
        mean, deviation = fma(spikes, load(node.fibres), mean), deviation + predicted
        variance, own_surprises = variance + spread, own_surprises + own_surprise
    expected = mean + deviation
    count = binomial(pool.stream, maximum(expected, 1e-12), 1.0 - variance / mean)
    # Independent surprises, moved just so far that they add up to the pool's.
    shortfall = (count - expected - own_surprises) / variance
    for i in range(len(nodes)):
        node = nodes[i]
        surprise = fma(shortfall, load(node.variance), load(node.own_surprise))
        observe(node.terminal, pool.refractoriness, surprise)
    return count
