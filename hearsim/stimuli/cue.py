"""At which frequencies a stimulus sounds, and at which two stimuli differ.

The answers come from the stimuli's parameters, so they take microseconds. Only recordings and
plugins' sounds are rendered, once each.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from hearsim.base.seeds import Seed
from hearsim.base.units import OFF
from hearsim.stimuli.source import Source
from hearsim.stimuli.sources.babble import Babble
from hearsim.stimuli.sources.clicks import Pulses
from hearsim.stimuli.sources.harmonic_complex import HarmonicComplex
from hearsim.stimuli.sources.noise import Noise
from hearsim.stimuli.sources.recording import Recording
from hearsim.stimuli.sources.tone import Tone
from hearsim.stimuli.stimulus import Stage, Stimulus
from hearsim.stimuli.transforms.am import AmplitudeModulation
from hearsim.stimuli.transforms.fm import FrequencyModulation
from hearsim.stimuli.transforms.in_noise import InNoise
from hearsim.stimuli.transforms.masker_probe import MaskerProbe
from hearsim.stimuli.transforms.rove import Rove

_WEAKEST_HARMONIC = 0.1
"""The amplitude, relative to the strongest, below which a harmonic does not count."""
_NARROW_RATIO = 2 ** (1 / 3)
_SPEECH_BAND_HZ = (100.0, 8000.0)
_RECORDING_RATE_HZ = 44_100.0


class Band(NamedTuple):
    """A tone or a band of noise, by the points at which its spectrum is 3 dB down."""

    centre_hz: float
    half_width_hz: float
    travel_hz: float | None = None
    """For a tone whose frequency changes, how far it goes to either side."""

    @classmethod
    def between(cls, low_hz: float, high_hz: float, duration_ms: float = math.inf) -> "Band":
        """Return the band between two edges, widened by the spectral splatter of a brief sound."""
        return cls((low_hz + high_hz) / 2, math.hypot((high_hz - low_hz) / 2, 443 / duration_ms))


def bands_of(stimulus: Stimulus, rate_hz: float) -> list[Band]:
    """Return the bands in which the stimulus has sound, leaving out parts that are `off`."""
    if stimulus.gain_db == OFF:
        return []
    if children := [part.stimulus for part in stimulus.children()]:
        bands = [band for child in children for band in bands_of(child, rate_hz)]
        return _roved(stimulus, bands)
    if isinstance(stimulus, Source) and OFF in (getattr(stimulus, k) for k in stimulus.level_keys):
        return []
    return source_bands(stimulus, rate_hz)


def source_bands(source: Stimulus, rate_hz: float) -> list[Band]:
    """Return the bands in which a stimulus without parts has sound, whatever its level."""
    duration_ms = source.body_ms - (source.ramp_ms if isinstance(source, Source) else 0)
    if type(source) is Tone:
        edges_hz = [(source.played_hz, source.played_hz)]
    elif type(source) is HarmonicComplex:
        numbers, amplitudes = source.harmonics(rate_hz)
        strong = numbers[amplitudes >= _WEAKEST_HARMONIC * amplitudes.max()]
        edges_hz = [(hz, hz) for hz in (strong * source.played_hz).tolist()]
    elif isinstance(source, Babble):  # Measuring its spectrum would read the whole corpus.
        edges_hz = [_SPEECH_BAND_HZ]
    elif isinstance(source, Noise | Pulses):
        edges_hz = list(source.bands_hz)
    else:
        return _rendered_bands(source, rate_hz)
    return [Band.between(*edges, duration_ms) for edges in edges_hz]


def cue_of(target: Stimulus, reference: Stimulus, rate_hz: float) -> list[Band]:
    """Return the bands in which two stimuli differ. Any one of them can tell the two apart."""
    if target is reference:
        return []
    ours, theirs = ({p.path: p.stimulus for p in each.children()} for each in (target, reference))
    if type(target) is not type(reference) or ours.keys() != theirs.keys():
        one, other = set(bands_of(target, rate_hz)), set(bands_of(reference, rate_hz))
        return sorted(one ^ other or one, key=lambda band: band.centre_hz)
    skipped = {path[0] for path in ours} | {"pad_ms"}
    changed = {
        name
        for name in type(target).model_fields
        if name not in skipped and getattr(target, name) != getattr(reference, name)
    }
    if not ours:
        return _source_cue(target, reference, rate_hz) if changed else []
    bands = [band for path in ours for band in cue_of(ours[path], theirs[path], rate_hz)]
    if changed:
        bands += _wrapper_cue(target, changed, rate_hz) or bands_of(reference, rate_hz)
    return _roved(target, bands)


def _source_cue(target: Stimulus, reference: Stimulus, rate_hz: float) -> list[Band]:
    ours, theirs = bands_of(target, rate_hz), bands_of(reference, rate_hz)
    if not (ours and theirs):
        return ours or theirs
    if isinstance(target, Tone) and ours[0].centre_hz != theirs[0].centre_hz:
        # Near threshold the target has almost the reference's frequency.
        return [theirs[0]._replace(travel_hz=0.0)]
    if isinstance(target, Noise) and isinstance(reference, Noise):
        return _in_only_one(target.bands_hz, reference.bands_hz) or theirs
    return theirs if ours == theirs else theirs + ours


def _in_only_one(*noises: Sequence[tuple[float, float]]) -> list[Band]:
    edges_hz = sorted({edge for bands in noises for band in bands for edge in band})
    return [
        Band.between(low_hz, high_hz)
        for low_hz, high_hz in pairwise(edges_hz)
        if sum(low <= low_hz < high for bands in noises for low, high in bands) == 1
    ]


def _wrapper_cue(wrapper: Stimulus, changed: set[str], rate_hz: float) -> list[Band]:
    """Return the bands in which a change to these parameters of a stimulus with parts is heard."""
    if "gain_db" in changed:
        return bands_of(wrapper, rate_hz)
    if isinstance(wrapper, InNoise):
        return bands_of(
            getattr(wrapper, wrapper.scaled if "snr_db" in changed else "signal"), rate_hz
        )
    if isinstance(wrapper, MaskerProbe):
        return bands_of(wrapper.probe, rate_hz)
    bands = bands_of(wrapper, rate_hz)
    if not isinstance(wrapper, AmplitudeModulation | FrequencyModulation):
        return bands
    if isinstance(wrapper, FrequencyModulation) and isinstance(wrapper.carrier, Tone):
        bands = [band._replace(travel_hz=0.0) for band in bands]
    offsets_hz = -wrapper.modulation_hz, wrapper.modulation_hz  # The cue is in the sidebands.
    return [b._replace(centre_hz=abs(b.centre_hz + hz)) for b in bands for hz in offsets_hz]


def _roved(stimulus: Stimulus, bands: list[Band]) -> list[Band]:
    """The bands, with the reach of a rove of their frequency."""
    if not isinstance(stimulus, Rove):
        return bands
    centres_hz = [
        [part.played_hz for _, part, _ in version.walk() if isinstance(part, Tone)]
        for version in stimulus.versions()
    ]
    reaches = {own[0]: (min(own), max(own)) for own in zip(*centres_hz, strict=True)}
    for index, band in enumerate(bands):
        low_hz, high_hz = reaches.get(band.centre_hz, (0, 0))
        if low_hz < high_hz:
            bands[index] = Band((low_hz + high_hz) / 2, band.half_width_hz, (high_hz - low_hz) / 2)
    return bands


def _sound_key(source: Stimulus, rate_hz: float) -> tuple[object, ...]:
    """A key that is equal for the same sound at any level."""
    if isinstance(source, Recording):
        return source.path, source.channel, source.start_ms, source.duration_ms, rate_hz
    levels = dict.fromkeys(source.level_keys, 0.0) if isinstance(source, Source) else {}
    return source.model_copy(update=levels | {"gain_db": 0.0}).content_key, rate_hz


@cached(LRUCache[object, list[Band]](4096), key=_sound_key)
def _rendered_bands(source: Stimulus, rate_hz: float) -> list[Band]:
    """The middle 80 % of one token's power if that is narrow, or else the middle 99 %."""
    if isinstance(source, Recording):
        rate_hz = min(rate_hz, _RECORDING_RATE_HZ)
    stage = Stage(rate_hz, Seed("cue"), 0.0, {})
    try:
        samples = source.waveform(stage) if isinstance(source, Source) else source.body(stage)
        length = 1 << len(samples).bit_length()
        below = np.cumsum(np.abs(np.fft.rfft(samples - samples.mean(), length)) ** 2)
    except Exception:  # The trials will raise the same error, and can name their cell.
        return []
    if not below[-1] > 0:
        return []
    lines = np.searchsorted(below, below[-1] * np.array([0.005, 0.1, 0.9, 0.995]))
    lowest_hz, low_hz, high_hz, highest_hz = (lines * rate_hz / length).tolist()
    edges_hz = (low_hz, high_hz) if high_hz < _NARROW_RATIO * low_hz else (lowest_hz, highest_hz)
    return [Band.between(*edges_hz, source.body_ms)]
