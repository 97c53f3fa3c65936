"""Refusing trials whose cue has no channel of the ear near it."""

from cachetools import LRUCache, cached

from hearsim.base.errors import ParameterError
from hearsim.periphery.coverage import check_coverage
from hearsim.procedures.models.setup import Setup
from hearsim.procedures.models.spread import spread_bands
from hearsim.procedures.procedure import Procedure
from hearsim.procedures.track import AdaptiveTrack
from hearsim.stimuli.cue import Band, cue_of, source_bands
from hearsim.stimuli.sources.item import CorpusItem
from hearsim.stimuli.stimulus import Stimulus

FREQUENCY_KEYS = ("frequency_hz", "centre_hz")
"""The parameters of a stimulus that carry its cue from one channel to another."""


def check_cue(
    setup: Setup, procedure: Procedure, *, moves_frequency: bool, moves_reference: bool
) -> bool:
    """Raise a ParameterError on a key of the periphery unless it covers the cue of the trials.

    The flags say whether the variable sets a frequency, and whether it changes the reference.
    Returns whether the cue is covered for every listener, and not just for one who hears it well.
    """
    if setup.pathway is None:
        return True
    ear, step, rate_hz = setup.pathway.periphery, setup.pathway.channel_step, setup.rate_hz
    is_adaptive = isinstance(procedure.track, AdaptiveTrack)
    cue, what = _cue(setup.target, setup.reference, rate_hz, is_adaptive and moves_frequency)
    try:
        check_coverage(ear, cue, what, rate_hz, step)
    except ParameterError:
        knows_levels = not (procedure.has_corpus or (is_adaptive and moves_reference))
        is_one_value = not is_adaptive and len(procedure.track.known_values()) <= 1
        if knows_levels and _spreads_to_channels(cue, setup, is_one_value):
            return False
        raise
    return True


def _spreads_to_channels(cue: list[Band], setup: Setup, is_one_value: bool) -> bool:
    """Whether a cue with no channel of its own is loud enough to be judged in its neighbours."""
    assert setup.pathway
    bands = list(spread_bands(cue, setup, is_one_value and not setup.observer.internal_noise))
    try:
        check_coverage(
            setup.pathway.periphery, bands, "", setup.rate_hz, setup.pathway.channel_step
        )
    except ParameterError:
        return False
    return bool(bands)


def check_training(setup: Setup) -> None:
    """Raise a ParameterError unless the ear covers the cue of one pair of training sounds."""
    assert setup.pathway
    ear, step = setup.pathway.periphery, setup.pathway.channel_step
    cue, what = _cue(setup.target, setup.reference, setup.rate_hz, False)
    try:
        check_coverage(ear, cue, f"in training, {what}", setup.rate_hz, step)
    except ParameterError:
        if not (bands := list(spread_bands(cue, setup, False))):
            raise
        check_coverage(ear, bands, f"in training, {what}", setup.rate_hz, step)


@cached(
    LRUCache[object, tuple[list[Band], str]](65_536),
    key=lambda target, reference, *rest: (target.content_key, reference.content_key, *rest),
)
def _cue(
    target: Stimulus, reference: Stimulus, rate_hz: float, tracks_frequency: bool
) -> tuple[list[Band], str]:
    """The cue's bands and their name in a message. All listeners and observers share them."""
    if items := [part for _, part, _ in target.walk() if isinstance(part, CorpusItem)]:
        bands, what = source_bands(items[0], rate_hz), "the recording"
    else:
        bands, what = cue_of(target, reference, rate_hz), "what tells target from reference"
    if tracks_frequency:  # The track will leave the channel on which it starts.
        bands = [band._replace(travel_hz=band.travel_hz or 0.0) for band in bands]
    return bands, what
