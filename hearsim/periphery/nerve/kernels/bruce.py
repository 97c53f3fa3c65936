"""The fibres of Bruce2018: a static mapping, the power law, and four release sites."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hearsim.base.jit import kernel
from hearsim.base.simd.vectors import Record, zeros
from hearsim.base.units import FloatArray, IntArray
from hearsim.periphery.grid import RATE_HZ
from hearsim.periphery.nerve.kernels.drive import CHANNEL, feed, gains, sound_start
from hearsim.periphery.nerve.kernels.power_law import adapt, noisy_path, synapse_type
from hearsim.periphery.nerve.kernels.release import TERMINAL, fire
from hearsim.periphery.nerve.kernels.sector import Feed, Sector
from hearsim.periphery.nerve.places import Place
from hearsim.periphery.nerve.population import Population

NOISY_PATH = noisy_path(alpha=0.15)
QUIET_BELOW_HZ = 0.2
"""The spontaneous rate at which the fractional noise jumps to ten times its size."""
_BUNDLE = np.dtype([("synapse", synapse_type(CHANNEL)), ("terminal", TERMINAL)])


def signal_weights(cfs_hz: FloatArray, spont_hz: FloatArray) -> FloatArray:
    """A synapse's `weights`, for rows of fibres."""
    return np.stack([gains(cfs_hz, spont_hz), 3 * spont_hz], axis=-2)


def noise_sd_hz(spont_hz: FloatArray) -> FloatArray:
    return np.select([spont_hz < QUIET_BELOW_HZ, spont_hz < 20], [1.0, 10.0], spont_hz / 2)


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
        adapt(bundle.synapse, NOISY_PATH, channel, block, scratch.rates_hz)
        start = sound_start(channel, block)
        count = fire(bundle.terminal, scratch, start, samples, fibres[i], spikes, count)
    return count


class BruceSector(Sector):
    """A group of Bruce2018's channels and their fibres, which are simulated together."""

    channel_type, advance = CHANNEL, _advance

    def __init__(
        self,
        population: Population,
        fibres_at: Sequence[tuple[Place, IntArray]],
        fractional_noise: bool,
        softplus: bool,
    ) -> None:
        super().__init__(fibres_at)
        self._population, self._softplus = population, softplus
        spont_hz, in_use = population.spont_rate_hz[self.fibres], self.fibres >= 0
        cfs_hz = population.cfs_hz[population.channel[self.fibres]]
        self._weights = signal_weights(cfs_hz, spont_hz) * in_use[:, None]
        self._noise_sd_hz = noise_sd_hz(spont_hz) * in_use * fractional_noise

    def _resting_bundles(self) -> NDArray[np.void]:
        population, fibres = self._population, self.fibres
        bundles = zeros(len(fibres), _BUNDLE)
        synapse, terminal = bundles["synapse"], bundles["terminal"]
        terminal["spont_rate_hz"] = population.spont_rate_hz[fibres] * (fibres >= 0)
        terminal["abs_refractory"] = population.abs_refractory_ms[fibres] * (RATE_HZ / 1000)
        terminal["rel_refractory"] = population.rel_refractory_ms[fibres] * (RATE_HZ / 1000)
        synapse["weights"], synapse["noise_sd_hz"] = self._weights, self._noise_sd_hz
        return bundles

    def _feed(self, channels: Record, samples: int) -> Feed:
        return lambda volts, block: feed(channels, volts, block, samples, self._softplus)
