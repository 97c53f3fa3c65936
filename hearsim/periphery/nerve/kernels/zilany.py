"""The fibres of Zilany2014: diffusion, the power law, and refractory Poisson spikes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hearsim.base.jit import kernel
from hearsim.base.simd.vectors import Record, lanes, zeros
from hearsim.base.units import IntArray
from hearsim.periphery.nerve.diffusion import NOISE_SD_HZ
from hearsim.periphery.nerve.kernels.drive import sound_start
from hearsim.periphery.nerve.kernels.power_law import adapt, noisy_path, synapse_type
from hearsim.periphery.nerve.kernels.renewal import TERMINAL, fire
from hearsim.periphery.nerve.kernels.sector import Feed, Sector
from hearsim.periphery.nerve.kernels.stores import CHANNEL, STATE, TYPES, design, feed
from hearsim.periphery.nerve.places import Place
from hearsim.periphery.nerve.population import Population

NOISY_PATH = noisy_path(alpha=0.25)
_BUNDLE = np.dtype(
    [("synapse", synapse_type(CHANNEL)), ("terminal", TERMINAL), ("is_twin", lanes())]
)


# Each model has this loop of its own, since Numba cannot cache a kernel that is handed a function.
@kernel
def _advance(
    bundles: Record,
    place_of_bundle: IntArray,
    fibres: IntArray,
    channels: Record,
    block: int,
    samples: int,
    scratches: Record,
    spikes: Record,
) -> int:
    count, scratch = 0, scratches[0]
    for i in range(len(bundles)):
        bundle, channel = bundles[i], channels[place_of_bundle[i]]
        if i == 0 or not bundle.is_twin[0]:  # A bundle has the same `i` in every block.
            adapt(bundle.synapse, NOISY_PATH, channel, block, scratch.rates_hz)
        start = sound_start(channel, block)
        count = fire(bundle.terminal, scratch, start, samples, fibres[i], spikes, count)
    return count


class ZilanySector(Sector):
    """A group of Zilany2014's channels and their fibres, which are simulated together."""

    channel_type, advance = CHANNEL, _advance

    def __init__(
        self,
        population: Population,
        fibres_at: Sequence[tuple[Place, IntArray]],
        fractional_noise: bool,
    ) -> None:
        super().__init__(fibres_at)
        types, in_use = population.type[self.fibres], self.fibres >= 0
        self._weights = np.stack([(types == each) & in_use for each in range(TYPES)], axis=1)
        self._noise_sd_hz = np.array(NOISE_SD_HZ)[types] * in_use * fractional_noise
        # Without noise, fibres of one type and place have one rate, so a bundle that is like the
        # one before it finds its rates ready.
        alike = ((types[1:] == types[:-1]) | ~in_use[1:]).all(axis=1)
        alike &= np.diff(self.place_of_bundle) == 0
        self._is_twin = np.r_[False, alike & (not fractional_noise)]
        self._design = design([place.cf_hz for place in self.places])

    def _resting_bundles(self) -> NDArray[np.void]:
        bundles = zeros(len(self.fibres), _BUNDLE)
        synapse = bundles["synapse"]
        synapse["weights"], synapse["noise_sd_hz"] = self._weights, self._noise_sd_hz
        bundles["is_twin"] = self._is_twin[:, None]
        return bundles

    def _feed(self, channels: Record, samples: int) -> Feed:
        state = zeros(1, STATE)
        return lambda volts, block: feed(self._design, state, channels, volts, block, samples)
