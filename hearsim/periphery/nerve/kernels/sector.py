"""Running the stages of a nerve model, for one block of time and one SIMD vector of places."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hearsim.base.jit import kernel
from hearsim.base.simd.lanes import LANES
from hearsim.base.simd.vectors import Record, zeros
from hearsim.base.units import FloatArray, IntArray
from hearsim.periphery.grid import BLOCK, BLOCK_STEPS, RATE_HZ, STEP
from hearsim.periphery.nerve.kernels.cochlea import potentials
from hearsim.periphery.nerve.kernels.draws import keys
from hearsim.periphery.nerve.kernels.drive import clock
from hearsim.periphery.nerve.kernels.events import SCRATCH, SPIKE
from hearsim.periphery.nerve.places import Place
from hearsim.periphery.nerve.population import MOST_SPIKES_PER_S

_BUNDLES_AT_ONCE = 128  # bounds the room that their spikes need
_SPIKES_PER_BUNDLE = LANES * (MOST_SPIKES_PER_S * BLOCK // RATE_HZ + 1)
_NO_VOLTS = np.empty((LANES, 0), np.float32)  # before and after the sound

Blocks = Iterator[tuple[int, Record]]
Rows = Sequence[IntArray]
"""For each listener, each fibre's row of the counts, or -1 if its spikes do not count."""
Feed = Callable[[FloatArray, int], None]
"""Fills the channels from a block of volts and its number."""


class Sector(ABC):
    """Up to LANES places and their fibres. Its arrays are bundle x lane, and never change.

    A bundle is the state of up to LANES fibres of one channel: a `synapse` and a `terminal`.
    """

    channel_type: ClassVar[np.dtype[Any]]
    advance: ClassVar[Callable[..., int]]
    """The kernel that takes bundles through a block."""

    def __init__(self, fibres_at: Sequence[tuple[Place, IntArray]]) -> None:
        self.places = tuple(place for place, _ in fibres_at)
        padded = [np.r_[rows, np.full(-len(rows) % LANES, -1)] for _, rows in fibres_at]
        self.fibres = np.concatenate(padded).reshape(-1, LANES)
        """Rows of the population, or -1 in a lane that is not in use."""
        bundles = [len(rows) // LANES for rows in padded]
        self.place_of_bundle = np.repeat(np.arange(len(self.places)), bundles)

    @abstractmethod
    def _resting_bundles(self) -> NDArray[np.void]:
        """Return the fibres' resting state, without their random keys."""

    @abstractmethod
    def _feed(self, channels: Record, samples: int) -> Feed:
        """Return the function that converts a block of hair-cell potentials into synaptic input."""

    def bundles(self, seed: int) -> NDArray[np.void]:
        """Return the state of the fibres before a sound."""
        bundles, names = self._resting_bundles(), 2 * self.fibres.astype(np.uint64)
        bundles["synapse"]["noise"]["stream"]["key"] = keys(seed, names)
        bundles["terminal"]["stream"]["key"] = keys(seed, names + np.uint64(1))
        return bundles

    def channels(self, pascals: FloatArray) -> Blocks:
        """Each block's number and its channels, from the start of the longest warm-up."""
        channels = np.zeros(len(self.places), self.channel_type)
        clocks = [clock(place.cf_hz) for place in self.places]
        channels["latency"], channels["warm_up"], channels["origin"] = zip(*clocks, strict=True)
        first = min((-origin - 1) // BLOCK_STEPS for _, _, origin in clocks)
        last = max((len(pascals) - 1 + wait - STEP * origin) // BLOCK for _, wait, origin in clocks)
        cochlea, feed = potentials(pascals, self.places), self._feed(channels, len(pascals))
        for block in range(first, last + 1):
            feed(next(cochlea, _NO_VOLTS) if block >= 0 else _NO_VOLTS, block)
            yield block, channels

    def spikes(self, pascals: FloatArray, seed: int) -> Iterator[NDArray[np.void]]:
        """Batches of SPIKEs, each fibre's in order. Each batch overwrites the one before."""
        return self._spikes(self.channels(pascals), len(pascals), seed)

    def count(
        self, pascals: FloatArray, seed: int, rows: Rows, bin_samples: int, counts: IntArray
    ) -> None:
        """Add the response to `counts`, which is row x bin."""
        blocks = self._blocks(pascals, seed, bin_samples, counts)
        for spikes in self._spikes(blocks, len(pascals), seed):
            for row_of_fibre in rows:
                tally(spikes, row_of_fibre, bin_samples, counts)

    def _blocks(self, pascals: FloatArray, seed: int, bin_samples: int, counts: IntArray) -> Blocks:
        """The `channels`. A sector may add counts of its own as they pass."""
        return self.channels(pascals)

    def _spikes(self, blocks: Blocks, samples: int, seed: int) -> Iterator[NDArray[np.void]]:
        bundles, scratch, advance = self.bundles(seed), zeros(1, SCRATCH), type(self).advance
        spikes = np.empty(min(len(bundles), _BUNDLES_AT_ONCE) * _SPIKES_PER_BUNDLE + 1, SPIKE)
        for block, channels in blocks:
            for first in range(0, len(bundles), _BUNDLES_AT_ONCE):
                part = slice(first, first + _BUNDLES_AT_ONCE)
                wiring = bundles[part], self.place_of_bundle[part], self.fibres[part]
                if count := advance(*wiring, channels, block, samples, scratch, spikes):
                    yield spikes[:count]


@kernel
def tally(spikes: Record, row_of_fibre: IntArray, bin_samples: int, counts: IntArray) -> None:
    """Add SPIKEs to `counts` (row x bin), leaving out the fibres whose row is negative."""
    for i in range(len(spikes)):
        row = row_of_fibre[spikes[i]["fibre"]]
        if row >= 0:
            counts[row, spikes[i]["sample"] // bin_samples] += 1
