"""The constants of Zilany2014's fibres, and of the three-store diffusion that feeds them.

Transmitter flows from a global store through a local one to an immediate one, which the hair cell
empties (Westerman & Smith's model). The stores' sizes follow from the response that is wanted.
"""

import math
from typing import NamedTuple

from hearsim.periphery.grid import RATE_HZ

# For each of FIBRE_TYPES.
SPONT_RATES_HZ = (0.1, 4.0, 100.0)
NOISE_SD_HZ = (3.0, 30.0, 200.0)

DEAD_TIME_MS = 0.75
RECOVERY_MS = (1.0, 12.5)
"""After the dead time, half of the excitability returns with each of these time constants."""

_RAPID_S, _SHORT_S = 2e-3, 60e-3
_RAPID_SHARE = 6 / 7  # of the onset's excess over the steady rate
_ONSET_TO_STEADY = 3
_MOST_PERMEABILITY = 0.6


class Stores(NamedTuple):
    """One type of fibre at one place. Flows are a permeability times a concentration, in hertz."""

    resting_hz: float
    resting_permeability: float
    steepness: float
    """The steepness of the softplus from volts to permeability, in powers of two."""
    local_permeability: float
    global_permeability: float
    global_concentration: float
    immediate_step: float
    local_step: float
    """The change in each store's concentration from a net flow of 1 Hz for one sample."""


def stores(cf_hz: float, fibre_type: int) -> Stores:
    sensitivity = (
        min(1.0, 2.5e-5 * cf_hz + 0.15),
        min(50.0, 1e-3 * cf_hz + 0.2),
        min(800.0, 10 ** (0.29e-3 * cf_hz + 0.7)),
    )[fibre_type]
    resting_hz, steady_hz = 2.75 * SPONT_RATES_HZ[fibre_type], 800 * (1 + cf_hz / 100e3)
    onset_hz, most = _ONSET_TO_STEADY * steady_hz, _MOST_PERMEABILITY
    at_rest = most * resting_hz / onset_hz
    supply = (onset_hz - resting_hz) / (most * (1 - resting_hz / steady_hz))

    # Each of the two components of adaptation implies a volume; the model takes their mean.
    def implied_volume(share: float, own_s: float, other_s: float) -> float:
        excess = share * (onset_hz - steady_hz) * (1 / own_s - 1 / other_s)
        return (onset_hz - resting_hz) * most / (excess + (onset_hz - steady_hz) / other_s)

    immediate_volume = (
        implied_volume(_RAPID_SHARE, _RAPID_S, _SHORT_S)
        + implied_volume(1 - _RAPID_SHARE, _SHORT_S, _RAPID_S)
    ) / 2
    resistance = supply / steady_hz - 1 / most  # of the local and global paths in series
    lag = _RAPID_S * _SHORT_S * (supply / steady_hz) * most / immediate_volume
    moment = (_RAPID_S + _SHORT_S) * supply / steady_hz - resistance * immediate_volume / most
    local = (moment / lag - 1) * most
    global_ = 1 / (resistance - 1 / local)

    saturation = 1 + 51 / 55 * 20 * most * sensitivity / at_rest
    return Stores(
        resting_hz=resting_hz,
        resting_permeability=at_rest,
        steepness=saturation + math.log2(1 - 2**-saturation),
        local_permeability=local,
        global_permeability=global_,
        global_concentration=supply,
        immediate_step=1 / (RATE_HZ * immediate_volume),
        local_step=1 / (RATE_HZ * lag * local * global_),
    )
