"""Whether an ear's channels lie close enough to a sound to give its true threshold."""

import math
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache, cached

from hearsim.base.errors import ParameterError
from hearsim.base.units import FloatArray
from hearsim.periphery.periphery import Periphery
from hearsim.periphery.resolution import RANGE_MARGIN, FrequencyResolution
from hearsim.stimuli.cue import Band


def check_coverage(
    periphery: Periphery, bands: Sequence[Band], what: str, rate_hz: float, channel_step: int = 1
) -> None:
    """Raise a ParameterError unless the ear's channels cover at least one of the bands.

    The error points to the ear's parameter that should be changed.
    `what` names the bands in the message, as in "the tone".
    """
    if bands and (fault := _fault(periphery, tuple(bands), rate_hz, channel_step)):
        raise ParameterError(fault[0], f"{what} {fault[1]}")


@cached(LRUCache[object, object](65_536), key=lambda ear, *rest: (ear.content_key, *rest))
def _fault(
    periphery: Periphery, bands: tuple[Band, ...], rate_hz: float, step: int
) -> tuple[str, str] | None:
    """The parameter to change and the rest of the error message; None if a band is covered."""
    whole = _resolution(periphery, rate_hz)
    if whole is None or whole.listed_by_hand:
        return None
    low_hz, high_hz = whole.passband_hz
    bands = tuple(b for b in bands if _edges_hz(b)[1] > low_hz and _edges_hz(b)[0] < high_hz)
    step = step if whole.is_thinned else 1
    used_hz = whole.cfs_hz[::step]
    if not bands or any(_covers(used_hz, whole.reach_hz(used_hz), band) for band in bands):
        return None
    low_hz, high_hz = whole.cfs_hz[[0, -1]].tolist()
    band = min(bands, key=lambda band: max(low_hz - band.centre_hz, band.centre_hz - high_hz))
    return _explained(periphery, whole, band, step)


def _edges_hz(band: Band) -> tuple[float, float]:
    reach_hz = band.travel_hz or band.half_width_hz
    return band.centre_hz - reach_hz, band.centre_hz + reach_hz


def _covers(cfs_hz: FloatArray, tone_reach_hz: FloatArray, band: Band) -> bool:
    reach_hz = np.hypot(tone_reach_hz, band.half_width_hz)
    places_hz = [band.centre_hz]
    if band.travel_hz is not None:
        # A change of frequency is heard on the filters' slopes, so a channel on the tone does
        # not help. The tone must be heard even midway between its neighbouring channels.
        places_hz = [band.centre_hz - band.travel_hz, band.centre_hz + band.travel_hz]
        beside = (cfs_hz[1:] >= places_hz[0]) & (cfs_hz[:-1] <= places_hz[1])
        if (beside & (np.diff(cfs_hz) > reach_hz[1:] + reach_hz[:-1])).any():
            return False
    return all((np.abs(cfs_hz - hz) <= reach_hz).any() for hz in places_hz)


def _explained(
    periphery: Periphery, whole: FrequencyResolution, band: Band, step: int
) -> tuple[str, str]:
    """Return the parameter to change, and the rest of a sentence with the cause and the remedy."""
    (low_hz, high_hz), (lowest_hz, highest_hz) = whole.cfs_hz[[0, -1]].tolist(), whole.limits_hz
    from_hz, to_hz = (band.centre_hz + side * (band.travel_hz or 0) for side in (-1, 1))
    near_hz = np.clip(band.centre_hz, lowest_hz, highest_hz)
    at = f"lies at about {band.centre_hz:.0f} Hz"
    if band.travel_hz or band.half_width_hz > 0.1 * band.centre_hz:
        at = "lies from {:.0f} to {:.0f} Hz".format(*np.maximum(_edges_hz(band), 0))
    reach_hz = (
        np.interp(near_hz, whole.cfs_hz, whole.reach_hz(whole.cfs_hz) / whole.cfs_hz) * near_hz
    )
    if abs(near_hz - band.centre_hz) > math.hypot(reach_hz, band.half_width_hz):
        return "low_hz" if band.centre_hz < low_hz else "high_hz", (
            f"{at}, but {periphery.kind} has room for channels only from {lowest_hz:g} to "
            f"{highest_hz:g} Hz; " + whole.remedy_beyond_limits(band.centre_hz)
        )
    key, changes = whole.count_key, {}
    if from_hz < low_hz:
        key, where = "low_hz", f"below the lowest channel, {low_hz:.0f} Hz"
        changes["low_hz"] = low_hz = max(lowest_hz, math.floor(from_hz / RANGE_MARGIN))
    if to_hz > high_hz:
        key, where = "high_hz", f"above the highest channel, {high_hz:.0f} Hz"
        changes["high_hz"] = high_hz = min(highest_hz, math.ceil(to_hz * RANGE_MARGIN))
    if not changes:
        used_hz = whole.cfs_hz[::step]
        around = used_hz[max(0, (after := int(np.searchsorted(used_hz, to_hz))) - 1) : after + 1]
        where = (
            f"where the nearest channels, at {' and '.join(f'{hz:.0f}' for hz in around)} Hz, are "
            "too far apart for it" + f" (the observer reads one channel in {step})" * (step > 1)
        )
    if whole.remedy:
        return key, f"{at}, {where}, so the result would be wrong; {whole.remedy}"
    needed = whole.channels_needed(low_hz, high_hz)
    if (count := step * (needed - 1) + 1) > len(whole.cfs_hz):
        changes[whole.count_key] = count
    remedy = " and ".join(f"`{name}: {value:g}`" for name, value in changes.items())
    if "high_hz" not in changes and "low_hz" not in changes:
        remedy += ", or a narrower range from `low_hz` to `high_hz`"
    return key, f"{at}, {where}, so the result would be wrong; give the periphery {remedy}"


@cached(LRUCache[object, object](256), key=lambda ear, rate_hz: (ear.content_key, rate_hz))
def _resolution(periphery: Periphery, rate_hz: float) -> FrequencyResolution | None:
    return periphery.frequency_resolution(rate_hz)
