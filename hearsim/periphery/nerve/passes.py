"""Dividing the simulation of a nerve into parts, and estimating its cost.

A pass serves the listeners who have the same cochlea. A sector is a group of channels that are
simulated together.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hearsim.base.simd.lanes import LANES
from hearsim.base.units import FloatArray, IntArray
from hearsim.periphery.listener import FIBRE_TYPES, Listener
from hearsim.periphery.nerve.places import Place
from hearsim.periphery.nerve.population import FibrePool, Population

if TYPE_CHECKING:
    from hearsim.periphery.nerve.kernels.sector import Sector

# CPU seconds for each second of sound, and for each call, of a vector of channels, fibres or pools.
_COCHLEA_CPU_S, _COCHLEA_CALL_CPU_S = 0.015, 1.4e-4
_BUNDLE_CPU_S, _BUNDLE_CALL_CPU_S = 1.6e-4, 1.5e-5
_POOLS_CPU_S, _POOLS_CALL_CPU_S = 3e-3, 3e-4
COCHLEAR_SETTINGS = ("audiogram", "ohc_share", "ohc_health", "ihc_health", "moc_gain_db")


class Pass(NamedTuple):
    """The work for the listeners who have the same cochlea."""

    sectors: list["Sector"]
    rows: list[IntArray]
    """For each listener, each fibre's row of all the listeners' counts; -1 if unused or pooled."""
    listener: Listener
    """One of those who have this cochlea."""


class Workload(NamedTuple):
    """The numbers of SIMD vectors of channels, of fibres and of pools that are simulated."""

    vectors: int
    bundles: int
    pools: int

    def cpu_s(self, seconds: float) -> float:
        cpu_s = self.vectors * (_COCHLEA_CALL_CPU_S + _COCHLEA_CPU_S * seconds)
        cpu_s += self.bundles * (_BUNDLE_CALL_CPU_S + _BUNDLE_CPU_S * seconds)
        cpu_s += self.pools * (_POOLS_CALL_CPU_S + _POOLS_CPU_S * seconds)
        return cpu_s


def _by_cochlea(listeners: Sequence[Listener]) -> list[list[int]]:
    groups: dict[tuple[Any, ...], list[int]] = {}
    for index, listener in enumerate(listeners):
        settings = tuple(getattr(listener, name) for name in COCHLEAR_SETTINGS)
        groups.setdefault(settings, []).append(index)
    return list(groups.values())


def plan(
    population: Population,
    listeners: Sequence[Listener],
    step: int,
    smallest_pool: float,
    places_of: Callable[[Listener], list[Place]],
    sector: Callable[[Population, Sequence[tuple[Place, IntArray]], Sequence[FibrePool]], "Sector"],
) -> list[Pass]:
    """The passes that give every `step`th channel of each listener."""
    channel, skipped = np.divmod(population.channel, step)
    channels, passes = len(population.cfs_hz[::step]), []
    for group in _by_cochlea(listeners):
        rows, pools_at = [], defaultdict(list)
        for index in group:
            row = (index * len(FIBRE_TYPES) + population.type) * channels + channel
            kept = np.flatnonzero(population.kept(listeners[index]) & (skipped == 0))
            rows.append(np.full(len(row), -1))
            rows[-1][kept] = row[kept]
            for fibres in _runs(kept, row[kept], smallest_pool):
                pools_at[population.channel[fibres[0]]].append((int(row[fibres[0]]), fibres))
                rows[-1][fibres] = -1
        needed = np.flatnonzero(np.max(rows, axis=0) >= 0)
        starts = np.searchsorted(population.channel[needed], np.arange(1, len(population.cfs_hz)))
        places, singles_at = places_of(listeners[group[0]]), np.split(needed, starts)
        innervated = [at for at in range(len(places)) if len(singles_at[at]) or pools_at[at]]
        sectors = []
        for first in range(0, len(innervated), LANES):
            part = innervated[first : first + LANES]
            fibres_at = [(places[at], singles_at[at]) for at in part]
            pools = [FibrePool(i, *pool) for i, at in enumerate(part) for pool in pools_at[at]]
            sectors.append(sector(population, fibres_at, pools))
        passes.append(Pass(sectors, rows, listeners[group[0]]))
    return passes


def _runs(items: IntArray, labels: IntArray, shortest: float) -> list[IntArray]:
    """The stretches of `items` that have one label, if they are long enough."""
    edges = np.flatnonzero(np.diff(labels, prepend=-1, append=-1))
    return [items[edges[i] : edges[i + 1]] for i in np.flatnonzero(np.diff(edges) >= shortest)]


def workload(
    healthy: IntArray, cfs_hz: FloatArray, listeners: Sequence[Listener], smallest_pool: float
) -> Workload:
    """Estimate the work of `plan` from a healthy ear's fibre counts, type x channel."""
    vectors = bundles = pools = 0
    for group in _by_cochlea(listeners):
        kept = healthy * (1 - np.array([listeners[i].fibre_loss_at(cfs_hz) for i in group]))
        pooled = kept >= smallest_pool
        vectors += math.ceil(np.count_nonzero(kept.any(axis=(0, 1))) / LANES)
        bundles += int(np.ceil((kept * ~pooled).max(axis=0).sum(axis=0) / LANES).sum())
        pools += math.ceil(pooled.sum() / LANES)
    return Workload(vectors, bundles, pools)
