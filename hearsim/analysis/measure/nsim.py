"""The neurogram similarity index measure of Hines and Harte."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from hearsim.analysis.measure.frames import Framing, PictureMeasure, checked_pictures
from hearsim.analysis.measure.measure import Ear, Reference
from hearsim.base.errors import InputError, ParameterError, suggest
from hearsim.base.methods import Citation, MethodsContext, amount
from hearsim.base.seeds import Seed
from hearsim.base.units import FloatArray
from hearsim.periphery.periphery import Periphery
from hearsim.stimuli.sound import Sound

_HINES = Citation(
    "Hines, A.; Harte, N.",
    2012,
    "Speech intelligibility prediction using a neurogram similarity index measure",
    "Speech Communication 54, 306-320",
)

Variant = Literal["hines", "wirtzfeld"]

_SIDE = 3
_C1 = 0.01**2
# The weight of a neighbour relative to the centre, and C3. Both constants are for a range of 1.
_VARIANTS = {"hines": (math.exp(-1 / (2 * 0.5**2)), 0.03**2 / 2), "wirtzfeld": (1.0, 0.05**2)}
_FRAMINGS = {
    "envelope": Framing(0.1, np.hamming(128)),
    "fine_structure": Framing(0.01, np.hamming(32)),
}
_CELL_CPU_S, _BIN_CPU_S = 4e-8, 6e-9


def nsim(
    reference: ArrayLike,
    test: ArrayLike,
    variant: Variant = "hines",
    intensity_range: float | None = None,
) -> float:
    """The mean of luminance times structure over all 3 x 3 windows inside two pictures.

    The pictures are channel x frame. `intensity_range` is by default the reference's maximum.
    """
    if variant not in _VARIANTS:
        raise ParameterError("variant", f"unknown: {variant!r}; {suggest(variant, _VARIANTS)}")
    reference, test = checked_pictures(reference=reference, test=test)
    if min(reference.shape) < _SIDE:
        raise InputError(f"nsim needs 3 channels and 3 frames or more, not {reference.shape}")
    if intensity_range is None:
        if (intensity_range := float(reference.max())) <= 0:
            raise InputError(
                "nsim has nothing to compare with: the normal ear does not respond to the clean "
                "sound (the reference is nowhere above 0)"
            )
    elif not 0 < intensity_range < math.inf:
        raise ParameterError("intensity_range", f"must be positive, not {intensity_range}")
    neighbour, c3 = _VARIANTS[variant]

    def local_mean(picture: FloatArray) -> FloatArray:
        rows = picture[1:-1] + neighbour * (picture[:-2] + picture[2:])
        return (rows[:, 1:-1] + neighbour * (rows[:, :-2] + rows[:, 2:])) / (1 + 2 * neighbour) ** 2

    r, t = reference / intensity_range, test / intensity_range
    mean_r, mean_t = local_mean(r), local_mean(t)
    variance_r = np.maximum(local_mean(r * r) - mean_r**2, 0)
    variance_t = np.maximum(local_mean(t * t) - mean_t**2, 0)
    covariance = local_mean(r * t) - mean_r * mean_t
    luminance = (2 * mean_r * mean_t + _C1) / (mean_r**2 + mean_t**2 + _C1)
    structure = (covariance + c3) / (np.sqrt(variance_r * variance_t) + c3)
    return float(np.mean(luminance * structure))


class Nsim(PictureMeasure):
    """The neurogram similarity index: 1 if the listener's neurogram equals the normal ear's.

    It compares neighbouring channels, so it depends on the periphery's spacing (Hines and Harte
    have 30 channels from 250 to 8000 Hz). Neural noise keeps even a healthy ear below 1.
    """

    kind: Literal["nsim"] = "nsim"
    detail: Literal["envelope", "fine_structure"] = "envelope"
    """Hamming windows of 12.8 ms over 0.1 ms bins, or of 0.32 ms over 0.01 ms bins."""
    variant: Variant = "hines"
    """`hines` has Gaussian 3 x 3 windows and C3 = (0.03 L)^2 / 2, `wirtzfeld` flat ones and
    C3 = (0.05 L)^2. L is the maximum of the normal ear's neurogram."""

    @property
    def framing(self) -> Framing:
        return _FRAMINGS[self.detail]

    @property
    def shortest_ms(self) -> float:
        return (_SIDE + 1) * self.framing.hop_ms

    def check_channels(self, cfs_hz: FloatArray) -> None:
        if len(cfs_hz) < _SIDE:
            raise ParameterError((), f"nsim needs 3 channels or more, not {len(cfs_hz)}")

    def reference(self, normal: Ear, clean: Sound, seed: Seed) -> Reference:
        picture = self.picture(normal, clean, seed.child("normal"))
        frames = self.scored_frames(normal, clean, picture)
        return {"picture": picture[:, frames], "frames": frames}

    def compare(self, ear: Ear, sound: Sound, reference: Reference, seed: Seed) -> float:
        own = self.picture(ear, sound, seed.child("own"))[:, reference["frames"]]
        return nsim(reference["picture"], own, self.variant)

    def comparing_s(self, periphery: Periphery, duration_ms: float) -> float:
        channel_s = _CELL_CPU_S / self.framing.hop_ms + _BIN_CPU_S / self.framing.bin_ms
        return channel_s * len(self.cfs_hz(periphery)) * duration_ms

    def methods_text(self, context: MethodsContext) -> str:
        bin_ms, window = self.framing
        weights = (
            "Gaussian weights" if self.variant == "hines" else "equal weights and C3 = (0.05 L)^2"
        )
        return (
            f"the neurogram similarity index {context.cite(_HINES)} of "
            f"{self.detail.replace('_', '-')} neurograms (bins of {amount(bin_ms, 'ms')}, "
            "smoothed by half-overlapping Hamming windows of "
            f"{amount(bin_ms * len(window), 'ms')}), in windows of 3 channels by 3 frames with "
            f"{weights}, leaving out any silence before and after the sound"
        )
