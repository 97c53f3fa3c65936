"""Whether an ear's channels lie close enough to a sound to give its true threshold."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from hearsim.base.errors import ParameterError
from hearsim.base.units import FloatArray
from hearsim.periphery.channels import HIGHEST_HZ, LOWEST_HZ
from hearsim.periphery.features.features import FeatureEar
from hearsim.periphery.gammatone.gammatone import Gammatone
from hearsim.periphery.implant.implant import Implant
from hearsim.periphery.nerve.cochlea_package import Cochlea
from hearsim.periphery.nerve.nerve import Nerve
from hearsim.periphery.periphery import Periphery
from hearsim.stimuli.cue import Band

_REACH_ERBS = 0.44
"""A tone this far from a channel's centre needs 3 dB more, in gammatones and in the nerve."""
_IMPLANT_REACH = 0.11
"""Half the distance between two of the implant's electrodes, as a share of the frequency."""
_IMPLANT_BAND_HZ = (306.0, 8054.0)
_LOWEST_FEATURE_HZ = 20.0
_MARGIN = 1.12
"""A suggested range goes this factor beyond the sound."""


class _Channels(NamedTuple):
    cfs_hz: FloatArray
    reach_hz: FloatArray
    """How far from each channel a tone may lie."""
    limits_hz: tuple[float, float] = (LOWEST_HZ, HIGHEST_HZ)
    """Where the model can have channels."""
    count_key: str = "channels"

    def thinned(self, step: int) -> "_Channels":
        return self._replace(cfs_hz=self.cfs_hz[::step], reach_hz=self.reach_hz[::step])


def check_coverage(
    periphery: Periphery, bands: Sequence[Band], what: str, rate_hz: float, channel_step: int = 1
) -> None:
    """Raise a ParameterError on the ear's key that would help, unless it hears one of the bands.

    `what` names the bands in the message, as in "the tone".
    """
    if bands and (fault := _fault(periphery, tuple(bands), rate_hz, channel_step)):
        raise ParameterError(fault[0], f"{what} {fault[1]}")


@cached(LRUCache[object, object](65_536), key=lambda ear, *rest: (ear.content_key, *rest))
def _fault(
    periphery: Periphery, bands: tuple[Band, ...], rate_hz: float, step: int
) -> tuple[str, str] | None:
    if (whole := _channels(periphery, rate_hz)) is None:
        return None
    if isinstance(periphery, Implant):  # What the processor leaves out, its wearer misses too.
        low_hz, high_hz = _IMPLANT_BAND_HZ
        bands = tuple(b for b in bands if _edges_hz(b)[1] > low_hz and _edges_hz(b)[0] < high_hz)
        step = 1  # Its channels are groups of fibres, which the current reaches together.
    used = whole.thinned(step)
    if not bands or any(_covers(used, band) for band in bands):
        return None
    low_hz, high_hz = whole.cfs_hz[[0, -1]].tolist()
    band = min(bands, key=lambda band: max(low_hz - band.centre_hz, band.centre_hz - high_hz))
    return _explained(periphery, whole, band, step)


def _edges_hz(band: Band) -> tuple[float, float]:
    reach_hz = band.travel_hz or band.half_width_hz
    return band.centre_hz - reach_hz, band.centre_hz + reach_hz


def _covers(channels: _Channels, band: Band) -> bool:
    cfs_hz, reach_hz = channels.cfs_hz, np.hypot(channels.reach_hz, band.half_width_hz)
    places_hz = [band.centre_hz]
    if band.travel_hz is not None:
        # A change of frequency is heard on the filters' slopes, so a channel on the tone does
        # not help. The tone must be heard even midway between its neighbouring channels.
        places_hz = [band.centre_hz - band.travel_hz, band.centre_hz + band.travel_hz]
        beside = (cfs_hz[1:] >= places_hz[0]) & (cfs_hz[:-1] <= places_hz[1])
        if (beside & (np.diff(cfs_hz) > reach_hz[1:] + reach_hz[:-1])).any():
            return False
    return all((np.abs(cfs_hz - hz) <= reach_hz).any() for hz in places_hz)


def _explained(periphery: Periphery, whole: _Channels, band: Band, step: int) -> tuple[str, str]:
    """The key to change, and the rest of a sentence that gives the cause and the remedy."""
    (low_hz, high_hz), (lowest_hz, highest_hz) = whole.cfs_hz[[0, -1]].tolist(), whole.limits_hz
    from_hz, to_hz = (band.centre_hz + side * (band.travel_hz or 0) for side in (-1, 1))
    near_hz = np.clip(band.centre_hz, lowest_hz, highest_hz)
    at = f"lies at about {band.centre_hz:.0f} Hz"
    if band.travel_hz or band.half_width_hz > 0.1 * band.centre_hz:
        at = "lies from {:.0f} to {:.0f} Hz".format(*np.maximum(_edges_hz(band), 0))
    reach_hz = np.interp(near_hz, whole.cfs_hz, whole.reach_hz / whole.cfs_hz) * near_hz
    if abs(near_hz - band.centre_hz) > math.hypot(reach_hz, band.half_width_hz):
        return "low_hz" if band.centre_hz < low_hz else "high_hz", (
            f"{at}, but {periphery.kind} has room for channels only from {lowest_hz:g} to "
            f"{highest_hz:g} Hz; " + _beyond_model(periphery, band)
        )
    key, changes = whole.count_key, {}
    if from_hz < low_hz:
        key, where = "low_hz", f"below the lowest channel, {low_hz:.0f} Hz"
        changes["low_hz"] = low_hz = max(lowest_hz, math.floor(from_hz / _MARGIN))
    if to_hz > high_hz:
        key, where = "high_hz", f"above the highest channel, {high_hz:.0f} Hz"
        changes["high_hz"] = high_hz = min(highest_hz, math.ceil(to_hz * _MARGIN))
    if not changes:
        used_hz = whole.cfs_hz[::step]
        around = used_hz[max(0, (after := int(np.searchsorted(used_hz, to_hz))) - 1) : after + 1]
        where = (
            f"where the nearest channels, at {' and '.join(f'{hz:.0f}' for hz in around)} Hz, are "
            "too far apart for it" + f" (the observer reads one channel in {step})" * (step > 1)
        )
    needed = _needed_channels(periphery, low_hz, high_hz)
    if (count := step * (needed - 1) + 1) > len(whole.cfs_hz):
        changes[whole.count_key] = count
    if isinstance(periphery, Implant) and periphery.frequencies == "place":
        return key, f"{at}, {where} by allocation; give the periphery more fibres or a wider range"
    remedy = " and ".join(f"`{name}: {value:g}`" for name, value in changes.items())
    if "high_hz" not in changes and "low_hz" not in changes:
        remedy += ", or a narrower range from `low_hz` to `high_hz`"
    return key, f"{at}, {where}, so the result would be wrong; give the periphery {remedy}"


def _beyond_model(periphery: Periphery, band: Band) -> str:
    if isinstance(periphery, FeatureEar):
        if band.centre_hz < _LOWEST_FEATURE_HZ:
            return "move the sound"
        high_hz = math.ceil(_MARGIN * band.centre_hz)
        count = max(periphery.channels, _needed_channels(periphery, periphery.low_hz, high_hz))
        rate_hz = 1000 * math.ceil(2.1 * high_hz / 1000)
        return f"give it `high_hz: {high_hz}`, `rate_hz: {rate_hz}` and `channels: {count}`"
    return "move the sound or, to listen at other frequencies on purpose, list them in `cfs_hz`"


def _needed_channels(periphery: Periphery, low_hz: float, high_hz: float) -> int:
    """So many that a tone anywhere in the range is within reach of one."""
    if isinstance(periphery, FeatureEar):  # Its channels are evenly spaced in ERBs.
        span = math.log(_erb_hz(high_hz) / _erb_hz(low_hz)) / (24.7 * 0.00437)
        return math.ceil(span / (2 * _REACH_ERBS)) + 1
    reach = float(_reach_hz(periphery, np.array([high_hz]))[0]) / high_hz
    return math.ceil(math.log(high_hz / low_hz) / (2 * math.log1p(reach))) + 1


def _erb_hz(frequency_hz: float | FloatArray) -> float | FloatArray:
    """By Glasberg and Moore (1990)."""
    return 24.7 * (1 + 0.00437 * frequency_hz)


def _reach_hz(periphery: Periphery, cfs_hz: FloatArray) -> FloatArray:
    if isinstance(periphery, Implant):
        return _IMPLANT_REACH * cfs_hz
    if (isinstance(periphery, Nerve) and periphery.tuning == "shera") or (
        isinstance(periphery, Cochlea)
        and (periphery.model, periphery.species) == ("zilany2014", "human")
    ):
        return np.asarray(_REACH_ERBS * cfs_hz / (12.7 * (cfs_hz / 1000) ** 0.3))
    width = periphery.bandwidth_erbs if isinstance(periphery, Gammatone) else 1
    return np.asarray(_REACH_ERBS * width * _erb_hz(cfs_hz))


@cached(LRUCache[object, object](256), key=lambda ear, rate_hz: (ear.content_key, rate_hz))
def _channels(periphery: Periphery, rate_hz: float) -> _Channels | None:
    """None if the channels were listed by hand, or if their filters are not known."""
    if isinstance(periphery, Nerve | Gammatone | Cochlea) and periphery.cfs_hz is None:
        cfs_hz = periphery.channel_cfs_hz
        return _Channels(cfs_hz, _reach_hz(periphery, cfs_hz))
    if isinstance(periphery, FeatureEar):
        own_rate_hz = periphery.model_rate_hz(rate_hz)
        try:
            cfs_hz = periphery.channel_cfs_hz(own_rate_hz)
        except ParameterError:  # The ear itself reports a range that does not fit the rate.
            return None
        return _Channels(
            cfs_hz, _reach_hz(periphery, cfs_hz), (_LOWEST_FEATURE_HZ, own_rate_hz / 2)
        )
    if isinstance(periphery, Implant):
        cfs_hz = periphery.allocated_hz
        return _Channels(cfs_hz, _reach_hz(periphery, cfs_hz), (1.0, HIGHEST_HZ), "fibres")
    return None
