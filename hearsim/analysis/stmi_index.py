"""The spectro-temporal modulation index, in the form that Wirtzfeld and Bruce give it."""

import math
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from hearsim.analysis.measure.cortex import RATES_HZ, SCALES_PER_OCTAVE, cortex
from hearsim.analysis.measure.frames import Framing, PictureMeasure, checked_pictures
from hearsim.analysis.measure.measure import Ear, Reference
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.methods import Citation, MethodsContext
from hearsim.base.seeds import Seed
from hearsim.base.units import FloatArray, Number
from hearsim.periphery.periphery import Periphery
from hearsim.stimuli.sound import Sound

_ELHILALI = Citation(
    "Elhilali, M.; Chi, T.; Shamma, S. A.",
    2003,
    "A spectro-temporal modulation index (STMI) for assessment of speech intelligibility",
    "Speech Communication 41, 331-348",
)

_FRAMING = Framing(8.0, np.ones(2))
_SHORTEST_MS = 128.0  # about a period of the middle rate
_LONGEST_FRAME_MS = 500 / RATES_HZ[-1]
_WIDEST_GAP_OCTAVES = 0.5
_MOST_OVERSAMPLING = 4
_CELL_CPU_S = 9e-7  # for each scale


def stmi(
    reference: ArrayLike,
    test: ArrayLike,
    reference_base: ArrayLike,
    test_base: ArrayLike,
    *,
    cfs_hz: ArrayLike,
    frame_ms: float,
    highest_scale_per_octave: float = 8.0,
) -> float:
    """The share of the reference's modulation energy that the test keeps, from 0 to 1.

    The four pictures are channel x frame, with `frame_ms` from one frame to the next. A base is the
    response to the sound with random phases (`base_sound`); its modulations do not count.
    """
    pictures = np.array(
        checked_pictures(
            reference=reference, test=test, reference_base=reference_base, test_base=test_base
        )
    )
    cfs, (_, channels, frames) = np.asarray(cfs_hz, dtype=float), pictures.shape
    if cfs.shape != (channels,) or not (np.isfinite(cfs) & (np.diff([0, *cfs]) > 0)).all():
        raise ParameterError("cfs_hz", f"expected {channels} rising frequencies, one a channel")
    if not 0 < frame_ms <= _LONGEST_FRAME_MS:
        raise ParameterError(
            "frame_ms", f"must be above 0 and at most {_LONGEST_FRAME_MS:g}, not {frame_ms:g}"
        )
    if (frames + 1) * frame_ms < _SHORTEST_MS:
        raise InputError(f"stmi needs {_SHORTEST_MS:g} ms, not {frames} frames of {frame_ms:g} ms")
    scales = _scales(cfs, highest_scale_per_octave)
    octaves, even = np.log2(cfs), _even_octaves(cfs)
    if len(even) != channels or not np.allclose(even, octaves, rtol=0, atol=1e-6):
        pictures = np.apply_along_axis(lambda frame: np.interp(even, octaves, frame), 1, pictures)
    pictures /= np.abs(pictures).max() or 1  # Single precision then suits any unit.
    whole = lost = 0.0
    for outputs in cortex(pictures, frame_ms, 1 / (even[1] - even[0]), scales):
        wanted, found = np.maximum(outputs[:2] - outputs[2:], 0)
        whole += float(np.square(wanted).sum(dtype=float))
        lost += float(np.square(np.maximum(wanted - found, 0)).sum(dtype=float))
    if whole == 0:
        raise InputError(
            "stmi has nothing to compare with: the normal ear's response to the clean sound has "
            "no modulation beyond that of its base"
        )
    return 1 - lost / whole


def base_sound(sound: Sound, seed: Seed | int = 1) -> Sound:
    """Steady noise with the sound's level and spectrum."""
    spectrum = np.abs(np.fft.rfft(sound.pascals)).astype(complex)
    free = (len(sound.pascals) - 1) // 2  # 0 Hz and half the sample rate have no phase.
    spectrum[1 : free + 1] *= np.exp(2j * np.pi * Seed.of(seed).generator().random(free))
    return Sound(np.fft.irfft(spectrum, len(sound.pascals)), sound.rate_hz)


class Stmi(PictureMeasure):
    """The spectro-temporal modulation index: 1 if every modulation of the normal ear's is kept.

    It covers 2 to 32 Hz and 0.25 to 8 cycles an octave, for which the periphery needs 16 channels
    an octave. Channels that are not log-spaced are interpolated.
    """

    kind: Literal["stmi"] = "stmi"
    highest_scale_per_octave: Annotated[Number, Field(ge=0.5, le=8)] = 8.0
    """The finest spectral ripple, in cycles an octave; scales rise from 0.25 in half octaves. Lower
    it for an ear with few channels, and compare only scores that share it."""

    @property
    def framing(self) -> Framing:
        return _FRAMING

    @property
    def shortest_ms(self) -> float:
        return _SHORTEST_MS

    def check_channels(self, cfs_hz: FloatArray) -> None:
        _scales(cfs_hz, self.highest_scale_per_octave)

    def _pictures(self, ear: Ear, sound: Sound, part: slice, seed: Seed, whose: str) -> Reference:
        # The bases share their phases, so that equal sounds in equal ears score exactly 1.
        pascals = sound.pascals.copy()
        if pascals[part].any():
            sounding = Sound(pascals[part], sound.rate_hz)
            pascals[part] = base_sound(sounding, seed.child("phases")).pascals
        base = Sound(pascals, sound.rate_hz)
        return {
            "picture": self.picture(ear, sound, seed.child(whose)),
            "base": self.picture(ear, base, seed.child("base", whose)),
        }

    def reference(self, normal: Ear, clean: Sound, seed: Seed) -> Reference:
        part = self.sounding(clean)
        pictures = self._pictures(normal, clean, part, seed, "normal")
        frames = self.scored_frames(normal, clean, pictures["picture"])
        sounding_s = np.array([part.start, part.stop]) / clean.rate_hz
        scored = {name: picture[:, frames] for name, picture in pictures.items()}
        return scored | {"frames": frames, "sounding_s": sounding_s}

    def compare(self, ear: Ear, sound: Sound, reference: Reference, seed: Seed) -> float:
        start, stop = np.rint(reference["sounding_s"] * sound.rate_hz).astype(int)
        test = self._pictures(ear, sound, slice(start, stop), seed, "own")
        return stmi(
            reference["picture"],
            test["picture"][:, reference["frames"]],
            reference["base"],
            test["base"][:, reference["frames"]],
            cfs_hz=self.cfs_hz(ear.periphery),
            frame_ms=_FRAMING.hop_ms,
            highest_scale_per_octave=self.highest_scale_per_octave,
        )

    def hearing_s(self, ear: Ear, duration_ms: float) -> float:
        return 2 * super().hearing_s(ear, duration_ms)

    def comparing_s(self, periphery: Periphery, duration_ms: float) -> float:
        cfs_hz = self.cfs_hz(periphery)
        cells = len(_even_octaves(cfs_hz)) * duration_ms / _FRAMING.hop_ms
        scales = len(_scales(cfs_hz, self.highest_scale_per_octave))
        return _CELL_CPU_S * cells * scales

    def methods_text(self, context: MethodsContext) -> str:
        highest = SCALES_PER_OCTAVE[1.02 * self.highest_scale_per_octave >= SCALES_PER_OCTAVE][-1]
        return (
            f"the spectro-temporal modulation index {context.cite(_ELHILALI)}, for rates from 2 "
            f"to 32 Hz and scales from 0.25 to {highest:.2g} cycles per octave, after subtraction "
            "of the modulations in the response to the same sound with random phases"
            ", leaving out any silence before and after the sound"
        )


def _scales(cfs_hz: FloatArray, highest: float) -> FloatArray:
    """Those up to `highest`, if the channels can carry them."""
    if not 0.5 <= highest <= SCALES_PER_OCTAVE[-1]:
        raise ParameterError("highest_scale_per_octave", f"must be from 0.5 to 8, not {highest:g}")
    steps = np.diff(np.log2(cfs_hz))
    if steps.sum() < 1 - 1e-9:
        raise ParameterError(
            (), f"stmi needs channels over an octave or more, not {steps.sum():.2g}"
        )
    if steps.max() > _WIDEST_GAP_OCTAVES + 1e-9:
        raise ParameterError(
            (),
            "stmi needs a channel in every half octave, but there is none between "
            f"{cfs_hz[steps.argmax()]:.0f} and {cfs_hz[steps.argmax() + 1]:.0f} Hz",
        )
    scales = SCALES_PER_OCTAVE[1.02 * highest >= SCALES_PER_OCTAVE]  # 1.4 means the root of 2
    if (carried := 0.5 / steps.mean() + 1e-9) < scales[-1]:
        raise ParameterError(
            "highest_scale_per_octave",
            f"{scales[-1]:.2g} cycles an octave need {2 * scales[-1]:.3g} channels an octave, but "
            f"there are {2 * carried:.3g}; give the ear "
            f"{math.ceil(2 * scales[-1] * steps.sum()) + 1} channels, or lower this to "
            f"{scales[scales <= carried][-1]:.2g}",
        )
    return scales


def _even_octaves(cfs_hz: FloatArray) -> FloatArray:
    """An even axis that is as fine as the closest channels, within reason."""
    octaves = np.log2(cfs_hz)
    steps = np.diff(octaves)
    count = round(steps.sum() / max(steps.min(), steps.mean() / _MOST_OVERSAMPLING))
    return np.linspace(octaves[0], octaves[-1], count + 1)
