"""How far an audible sound spreads over the channels, so that sparse channels may do for it.

A faint tone needs a channel very near it. A sound that is well above threshold in every interval
excites distant channels too, and they carry a change in it just as well. Each ear states its
limits in a `SpreadOfExcitation`.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hearsim.periphery.resolution import (
    REACH_BANDWIDTHS,
    SpreadOfExcitation,
    quiet_threshold_db_spl,
)
from hearsim.procedures.models.setup import Setup
from hearsim.stimuli.cue import Band, bands_of, source_bands
from hearsim.stimuli.source import Source
from hearsim.stimuli.sources.noise import Noise
from hearsim.stimuli.stimulus import Part, Stimulus

_LEAST_MASKER_DB_SL = 20.0
"""A noise this far above threshold within one filter counts as clearly audible."""


class _CueFilter(NamedTuple):
    """An auditory filter that is centred on the cue."""

    centre_hz: float
    erb_hz: float
    threshold_db_spl: float


def spread_bands(cue: Sequence[Band], setup: Setup, asks_if_heard: bool) -> Iterator[Band]:
    """The cue's bands that lie among the channels, each widened by as much as its level allows.

    With `asks_if_heard` the trials can show only whether the target is heard, and no threshold.
    """
    resolution = setup.pathway and setup.pathway.periphery.frequency_resolution(setup.rate_hz)
    if not (setup.pathway and resolution and resolution.spread):
        return
    for band in cue:
        if not resolution.cfs_hz[0] <= band.centre_hz <= resolution.cfs_hz[-1]:
            continue
        # Filters are narrower at low frequencies, so the channel below the cue sets the limit.
        below = max(int(np.searchsorted(resolution.cfs_hz, band.centre_hz)) - 1, 0)
        erb_hz = float(resolution.bandwidth_hz(resolution.cfs_hz)[below])
        hz = np.array([band.centre_hz])
        threshold = quiet_threshold_db_spl(hz) + setup.pathway.listener.hearing_loss_db(hz)
        place = _CueFilter(band.centre_hz, erb_hz, float(threshold[0]))
        if (loss_db := _harmless_loss_db(setup, resolution.spread, place, asks_if_heard)) > 0:
            # The distance at which a fourth-order gammatone has lost so much.
            distance_hz = 1.019 * erb_hz * math.sqrt(10 ** (loss_db / 40) - 1)
            own_reach_hz = REACH_BANDWIDTHS * erb_hz
            added_hz = math.sqrt(max(distance_hz**2 - own_reach_hz**2, 0))
            yield band._replace(half_width_hz=math.hypot(band.half_width_hz, added_hz))


def _harmless_loss_db(
    setup: Setup, spread: SpreadOfExcitation, place: _CueFilter, asks_if_heard: bool
) -> float:
    """By how much the nearest channel's filter may weaken the cue without changing the result."""
    target, reference, rate_hz = setup.target, setup.reference, setup.rate_hz
    sources = [part for part in target.walk() if not any(part.stimulus.children())]
    if len(sources) > 1:
        masker_db_sl = max(_masker_levels_db_sl(reference, place, rate_hz), default=0.0)
        return spread.masked_loss_db if masker_db_sl >= _LEAST_MASKER_DB_SL else 0.0
    if not (pedestal := bands_of(reference, rate_hz)):
        level_db_sl = _level_db_sl(target, sources[0], place, rate_hz)
        return level_db_sl - spread.certain_db_sl if asks_if_heard else 0.0
    apart_hz = min(abs(each.centre_hz - place.centre_hz) - each.half_width_hz for each in pedestal)
    if apart_hz > place.erb_hz / 2:
        return 0.0  # A sideband that the ear resolves is heard as a faint tone of its own.
    level_db_sl = _level_db_sl(reference, next(reference.walk()), place, rate_hz)
    return min(level_db_sl - spread.pedestal_db_sl, spread.pedestal_loss_db)


def _masker_levels_db_sl(reference: Stimulus, place: _CueFilter, rate_hz: float) -> Iterator[float]:
    """The level of each noise that covers the place for as long as there is any sound."""
    start_ms, end_ms = reference.sounding_ms
    for part in reference.walk():
        if (
            isinstance(noise := part.stimulus, Noise)
            and noise.body_ms >= end_ms - start_ms - 1e-6
            and any(low <= place.centre_hz <= high for low, high in noise.bands_hz)
        ):
            yield _level_db_sl(reference, part, place, rate_hz)


def _level_db_sl(whole: Stimulus, part: Part, place: _CueFilter, rate_hz: float) -> float:
    """About how far a source lies above threshold within one filter, if its spectrum is flat."""
    source = part.stimulus
    if not whole.awaits_threshold:
        level_db_sl = whole.played_db_spl(part.path, rate_hz) - place.threshold_db_spl
    elif isinstance(source, Source) and source.level_db_sl is not None:
        gains_db = [each.gain_db for at, each, _ in whole.walk() if at == part.path[: len(at)]]
        level_db_sl = source.level_db_sl + sum(gains_db)
    else:
        return -math.inf
    widths = [
        max(2 * each.half_width_hz / place.erb_hz, 1) for each in source_bands(source, rate_hz)
    ]
    return level_db_sl - 10 * math.log10(sum(widths)) if widths else -math.inf
