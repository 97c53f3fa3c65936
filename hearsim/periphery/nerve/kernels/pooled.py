"""Bruce2018 with `sampling: pooled`: from a sector's fibres to the nodes of its pools."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hearsim.base.simd.lanes import LANES
from hearsim.base.simd.vectors import lanes, zeros
from hearsim.base.units import FloatArray, IntArray
from hearsim.periphery.grid import BLOCK_STEPS, RATE_HZ, STEP
from hearsim.periphery.listener import FIBRE_TYPES
from hearsim.periphery.nerve.kernels.bruce import (
    QUIET_BELOW_HZ,
    BruceSector,
    noise_sd_hz,
    signal_weights,
)
from hearsim.periphery.nerve.kernels.draws import keys
from hearsim.periphery.nerve.kernels.drive import clock
from hearsim.periphery.nerve.kernels.fractional_noise import SEGMENT_STEPS
from hearsim.periphery.nerve.kernels.mean_release import HAZARD_PER_HZ, still_refractory
from hearsim.periphery.nerve.kernels.pools import AHEAD, NODE, POOLS, QUEUE_STEPS, advance_pools
from hearsim.periphery.nerve.kernels.sector import Blocks
from hearsim.periphery.nerve.places import Place
from hearsim.periphery.nerve.population import FibrePool, Population
from hearsim.periphery.nerve.quadrature import gauss_rule

_NODES = 4
_STREAMS = 1 + 2 * _NODES  # of random numbers: one for the counts, and two noises for each node
_SPONT_POWER = 0.25  # The response is a smooth function of this power of the spontaneous rate.
_STEPS_PER_MS = RATE_HZ / STEP / 1000
_FIRST_NAME = 2**40  # of the streams, beyond those of any fibre
_QUEUE = np.dtype([("signals", lanes(QUEUE_STEPS, 2))])


class PooledSector(BruceSector):
    """A sector with `pools` beside the fibres that it runs one by one."""

    def __init__(
        self,
        population: Population,
        fibres_at: Sequence[tuple[Place, IntArray]],
        pools: Sequence[FibrePool],
        fractional_noise: bool,
        softplus: bool,
    ) -> None:
        super().__init__(population, fibres_at, fractional_noise, softplus)
        places, rows, members = zip(*pools, strict=True)
        fibres, sizes = np.concatenate(members), np.array([len(each) for each in members])
        starts = np.cumsum(sizes) - sizes
        channel, type_ = population.channel[fibres[starts]], population.type[fibres[starts]]
        names = (channel * len(FIBRE_TYPES) + type_)[:, None] * _STREAMS + np.arange(_STREAMS)
        self._names = _across_lanes(_FIRST_NAME + names).astype(np.uint64)

        _, warm_ups, origins = np.transpose([clock(place.cf_hz) for place in self.places])
        warm_up, offset = np.divmod(warm_ups[list(places)], STEP)
        self._first_step = (-AHEAD - int(warm_up.max())) // SEGMENT_STEPS * SEGMENT_STEPS
        self._lead = int(np.min(origins - warm_ups // STEP)) + 1 - AHEAD
        """The step up to which the pools can run before the cochlea's first block."""

        self._pools = vectors = zeros(-(-len(pools) // LANES), POOLS)
        vectors["place"], vectors["warm_up"] = _across_lanes(places), _across_lanes(warm_up)
        vectors["row"] = _across_lanes(np.r_[rows, np.full(-len(rows) % LANES, -1)])
        vectors["overlaps"] = _across_lanes(_overlaps(offset) * HAZARD_PER_HZ)
        absolute = still_refractory(population.abs_refractory_ms[fibres] * _STEPS_PER_MS)
        absolute = np.add.reduceat(absolute, starts) / sizes[:, None]
        relative = np.add.reduceat(population.rel_refractory_ms[fibres] * _STEPS_PER_MS, starts)
        vectors["refractoriness"]["absolute"] = _across_lanes(absolute)
        vectors["refractoriness"]["relative_ends"] = _across_lanes(sizes / relative)

        spont_hz, weights = map(_across_lanes, _nodes(population.spont_rate_hz[fibres], sizes))
        cfs_hz = _across_lanes(population.cfs_hz[channel])[:, None]
        self._nodes = nodes = np.zeros((len(vectors), _NODES), NODE)
        nodes["fibres"], nodes["terminal"]["spont_rate_hz"] = weights, spont_hz
        nodes["synapse"]["weights"] = signal_weights(cfs_hz, spont_hz)
        nodes["synapse"]["noise_sd_hz"] = noise_sd_hz(spont_hz) * fractional_noise

    def _resting_pools(self, seed: int) -> tuple[NDArray[np.void], NDArray[np.void]]:
        pools, nodes = _aligned_copy(self._pools), _aligned_copy(self._nodes)
        key = keys(seed, self._names.reshape(-1, LANES)).reshape(len(pools), -1, 2, LANES)
        pools["stream"]["key"], nodes["noise"]["stream"]["key"] = key[:, 0], key[:, 1::2]
        nodes["square_noise"]["stream"]["key"] = key[:, 2::2]
        return pools, nodes

    def _blocks(self, pascals: FloatArray, seed: int, bin_samples: int, counts: IntArray) -> Blocks:
        state = *self._resting_pools(seed), zeros(len(self._pools), _QUEUE)["signals"]
        output = len(pascals), bin_samples // STEP, counts
        done, end = self._first_step, -(-len(pascals) // STEP)
        for block, channels in self.channels(pascals):
            ready = min(self._lead + (block + 1) * BLOCK_STEPS, end)
            advance_pools(*state, channels, block, (done, ready), *output)
            done = max(done, ready)
            yield block, channels
        if done < end:  # The last steps waited for signals that lie beyond the sound.
            channels["last_row"] = 0
            advance_pools(*state, channels, block, (done, end), *output)


def _aligned_copy(records: NDArray[np.void]) -> NDArray[np.void]:
    copy = zeros(records.size, records.dtype).reshape(records.shape)
    copy.view(np.uint8)[:] = records.view(np.uint8)
    return copy


def _across_lanes(values: ArrayLike) -> FloatArray:
    """From pool x anything to vector x anything x lane. Spare lanes repeat the last pool."""
    array = np.asarray(values)
    array = np.concatenate([array, array[-1:].repeat(-len(array) % LANES, axis=0)])
    return np.moveaxis(array.reshape(-1, LANES, *array.shape[1:]), 1, -1)


def _overlaps(offset: IntArray) -> FloatArray:
    """The share of a channel's steps in one of the sound's, which starts `offset` samples later."""
    times = (offset[:, None, None] + np.arange(STEP)) / STEP - np.arange(AHEAD + 1)[:, None]
    return np.asarray(np.maximum(1 - np.abs(times), 0).mean(axis=-1))


def _nodes(spont_hz: FloatArray, sizes: IntArray) -> tuple[FloatArray, FloatArray]:
    """The spontaneous rates of each pool's nodes, and how many fibres each stands for.

    Many low-rate fibres lie just at QUIET_BELOW_HZ, where the noise jumps, so they get their own.
    """
    pool, smooth = np.repeat(np.arange(len(sizes)), sizes), spont_hz**_SPONT_POWER
    at, weights = gauss_rule(smooth, pool, len(sizes), _NODES)
    quiet = spont_hz < QUIET_BELOW_HZ
    quiet_at, quiet_weights = gauss_rule(smooth[quiet], pool[quiet], len(sizes), _NODES - 1)
    quiet_sizes = np.bincount(pool[quiet], minlength=len(sizes))
    low = quiet_sizes > 0
    at[low, :-1], weights[low] = quiet_at[low], np.c_[quiet_weights, sizes - quiet_sizes][low]
    node_hz = np.where(weights > 0, at, 1.0) ** (1 / _SPONT_POWER)
    node_hz[low, -1] = QUIET_BELOW_HZ
    return node_hz, weights
