"""Refusing a protocol whose ear has no channel where its listeners must listen."""

from cachetools import LRUCache, cached

from hearsim.analysis.measure.measure import Measure, ModelAudiogram
from hearsim.base.errors import ParameterError
from hearsim.central.pathway import Pathway
from hearsim.periphery.coverage import check_coverage
from hearsim.periphery.periphery import Periphery
from hearsim.procedures.models.setup import Setup
from hearsim.procedures.models.spread import spread_bands
from hearsim.procedures.track import AdaptiveTrack
from hearsim.protocol.cells.cell import Design
from hearsim.protocol.cells.sensation import sensation_parts
from hearsim.stimuli.cue import Band, bands_of, cue_of, source_bands
from hearsim.stimuli.sources.item import CorpusItem
from hearsim.stimuli.stimulus import Stimulus


def check_trials(design: Design, setup: Setup) -> bool:
    """Raise a ParameterError on a key of the periphery unless it covers the cue of the trials.

    Returns whether it does so for every listener, and not just for one who hears the cue well.
    """
    if setup.pathway is None:
        return True
    ear, step, for_all = setup.pathway.periphery, setup.pathway.channel_step, True
    cue, what = _cue(setup.target, setup.reference, setup.rate_hz, _tracks_frequency(design))
    try:
        check_coverage(ear, cue, what, setup.rate_hz, step)
    except ParameterError:
        if not _spreads_to_channels(cue, design, setup, setup.pathway):
            raise
        for_all = False
    for stimulus in (setup.target, setup.reference):
        _check_sensation_levels(stimulus, ear, setup.rate_hz, step)
    return for_all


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


def _spreads_to_channels(cue: list[Band], design: Design, setup: Setup, pathway: Pathway) -> bool:
    """Whether a cue with no channel of its own is loud enough to be judged in its neighbours."""
    track = design.procedure.track
    is_adaptive = isinstance(track, AdaptiveTrack)
    if design.procedure.has_corpus or (is_adaptive and design.reference.variable_paths):
        return False  # The levels that will be played are not known.
    is_one_value = not is_adaptive and len(track.known_values()) <= 1
    bands = list(spread_bands(cue, setup, is_one_value and not setup.observer.internal_noise))
    try:
        check_coverage(pathway.periphery, bands, "", setup.rate_hz, pathway.channel_step)
    except ParameterError:
        return False
    return bool(bands)


def _tracks_frequency(design: Design) -> bool:
    return isinstance(design.procedure.track, AdaptiveTrack) and any(
        path and path[-1] in ("frequency_hz", "centre_hz") for path in design.target.variable_paths
    )


def check_measure(
    measure: Measure, stimuli: tuple[Stimulus, ...], periphery: Periphery, rate_hz: float
) -> None:
    """Likewise for a measure. `stimuli` are its sound and its clean sound, if it has any."""
    if isinstance(measure, ModelAudiogram):
        _check_audiogram(periphery, measure.frequencies_hz, rate_hz)
    if stimuli:
        sound, clean = stimuli
        bands = bands_of(clean, rate_hz) or bands_of(sound, rate_hz)
        check_coverage(periphery, bands, "the sound that is measured", rate_hz)
    for stimulus in stimuli:
        _check_sensation_levels(stimulus, periphery, rate_hz, 1)


def _check_sensation_levels(
    stimulus: Stimulus, periphery: Periphery, rate_hz: float, step: int
) -> None:
    """A level in dB SL is only as right as the threshold that it refers to."""
    for part in sensation_parts(stimulus):
        if part.source.sl_re == "stimulus":
            bands = source_bands(part.source.unshifted(), rate_hz)
            check_coverage(periphery, bands, "the sound with a `level_db_sl`", rate_hz, step)
        elif part.source.sl_re in ("audiogram", "pta"):
            _check_audiogram(periphery, part.frequencies_hz, rate_hz)


def _check_audiogram(
    periphery: Periphery, frequencies_hz: tuple[float, ...], rate_hz: float
) -> None:
    if periphery.audiogram_needs_channels:
        for hz in frequencies_hz:
            check_coverage(periphery, [Band(hz, 0)], "a tone of the ear's audiogram", rate_hz)
