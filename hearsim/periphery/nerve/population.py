"""The fibres of one subject's nerve, and which of them a listener has lost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hearsim.base.seeds import Seed
from hearsim.base.units import FloatArray, IntArray
from hearsim.periphery.listener import Listener

# Mean, standard deviation, lowest and highest spontaneous rate for each of FIBRE_TYPES.
_SPONT_RATES_HZ = np.array([(0.1, 0.1, 1e-3, 0.2), (4, 4, 0.2, 18), (70, 30, 18, 180)])
_ABS_REFRACTORY_MS = (0.2085, 0.6915)
_REL_REFRACTORY_MS = (0.131, 0.894)
MOST_SPIKES_PER_S = math.ceil(1000 / _ABS_REFRACTORY_MS[0])
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False)
class Population:
    """The fibres of a healthy nerve.

    Each array except `cfs_hz` has an entry for each fibre, ordered by channel and then type.
    """

    cfs_hz: FloatArray
    channel: IntArray
    type: IntArray
    spont_rate_hz: FloatArray
    abs_refractory_ms: FloatArray
    rel_refractory_ms: FloatArray
    resilience: FloatArray
    """The fraction of loss above which the fibre is gone."""

    @classmethod
    def draw(cls, cfs_hz: FloatArray, counts: IntArray, subject: int) -> "Population":
        """Draw a subject's fibres. `counts` gives their number, channel x type."""
        channel, type_ = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(counts.T))
        generator = Seed("population").child(subject).generator()
        mean, sd, lowest, highest = _SPONT_RATES_HZ[type_].T
        slowness = generator.random(len(type_))  # One draw sets both refractory periods.
        return cls(
            cfs_hz,
            channel,
            type_,
            np.clip(generator.normal(mean, sd), lowest, highest),
            np.interp(slowness, (0, 1), _ABS_REFRACTORY_MS),
            np.interp(slowness, (0, 1), _REL_REFRACTORY_MS),
            _resilience(type_, counts.sum(axis=0), generator),
        )

    def kept(self, listener: Listener) -> NDArray[np.bool_]:
        return self.resilience >= listener.fibre_loss_at(self.cfs_hz)[self.type, self.channel]


class FibrePool(NamedTuple):
    """A listener's fibres of one type in one channel, whose spikes are counted as one."""

    place: int
    """The index of the pool's channel among those that are simulated together."""
    row: int
    """The row of the spike counts to which the pool adds."""
    fibres: IntArray
    """Rows of the population."""


def allot(fibres: int, channel_weights: FloatArray, type_shares: Sequence[float]) -> IntArray:
    """Fibres by channel and type. The sums over each are within 1 of exact, and add to `fibres`."""
    quotas = fibres * np.array(type_shares) / sum(type_shares)
    by_type = np.floor(quotas).astype(int)
    by_type[np.argsort(by_type - quotas, kind="stable")[: fibres - by_type.sum()]] += 1
    edges = np.rint(fibres * np.cumsum(channel_weights) / channel_weights.sum()).astype(int)
    channel = np.repeat(np.arange(len(edges)), np.diff(edges, prepend=0))
    counts = np.zeros((len(edges), len(by_type)), int)
    np.add.at(counts, (channel, _interleave(by_type)), 1)
    return counts


def _interleave(by_type: IntArray) -> IntArray:
    """A sequence of types in which every stretch holds each in proportion."""
    positions = np.concatenate([(np.arange(count) + 0.5) / max(count, 1) for count in by_type])
    return np.repeat(np.arange(len(by_type)), by_type)[np.argsort(positions, kind="stable")]


def _resilience(type_: IntArray, by_type: IntArray, generator: np.random.Generator) -> FloatArray:
    """The fraction of loss that each fibre survives.

    Fibres are lost in one fixed order, which is even over types and places. A larger loss therefore
    includes every smaller one.
    """
    type_at_rank = _interleave(by_type)
    rank = np.empty(len(type_))
    for kind, count in enumerate(by_type):
        scattered = np.argsort((generator.random() + _GOLDEN_RATIO * np.arange(count)) % 1)
        rank[np.flatnonzero(type_ == kind)[scattered]] = np.flatnonzero(type_at_rank == kind)
    return (rank + 0.5) / len(rank)
