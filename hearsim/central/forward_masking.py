"""Hamacher's forward-masking stage, after equations A1 to A5 of Martens et al. (2026)."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hearsim.base.methods import Citation, MethodsContext, amount
from hearsim.base.seeds import Seed
from hearsim.base.units import FloatArray, Positive
from hearsim.central.stage import CentralStage
from hearsim.periphery.nerve.places import APEX_HZ, MM_PER_DECADE
from hearsim.periphery.neurogram import FIRING, Neurogram, checked_firing

HAMACHER = Citation(
    "Hamacher, V.",
    2004,
    "Signalverarbeitungsmodelle des elektrisch stimulierten Gehörs",
    "PhD thesis, RWTH Aachen",
)
MARTENS = Citation(
    "Martens, S. S. M.; Briaire, J. J.; Frijns, J. H. M.",
    2026,
    "Incorporating softmax in psychophysical detection models for normal and electric hearing",
    "MethodsX 16, 103807",
)

LOW_PASS_HZ = 500.0
_SMOOTHING_SD_MS = 1.0

BAND_EDGES_HZ = APEX_HZ * (10 ** (np.linspace(3.25, 34.75, 43) / MM_PER_DECADE) - 0.88)
"""42 critical bands, each 0.75 mm of a 35 mm cochlea by Greenwood's map."""


def bands_of(cfs_hz: FloatArray) -> NDArray[np.intp]:
    """Each channel's critical band. The outermost bands take all that lies beyond them."""
    return np.searchsorted(BAND_EDGES_HZ[1:-1], cfs_hz, side="right")


class ForwardMasking(CentralStage):
    """Hamacher's internal representation: strong activity hides weaker activity that follows it.

    All fibres are summed in 42 critical bands, and bands without a channel are left out. Each band
    is smoothed (Gaussian, SD 1 ms) and raised to a masking threshold that follows it slowly. Bins
    shorter than 1 ms are then low-passed at 500 Hz.
    """

    accepts = FIRING
    draws_noise = False

    kind: Literal["forward_masking"] = "forward_masking"
    attack_ms: Positive = 70.0
    """The time constant with which the masking threshold rises."""
    release_ms: Positive = 70.0
    """The time constant with which it falls."""

    def process(self, response: Neurogram, seed: Seed) -> Neurogram:
        from scipy.ndimage import gaussian_filter1d
        from scipy.signal import butter, filtfilt

        from hearsim.central.masking_kernel import mask

        counts, bin_ms = response.counts[..., : response.whole_bins], response.bin_ms
        pooled = checked_firing(counts, self.kind).sum(axis=0, dtype=np.float64)
        band = bands_of(response.cfs_hz)
        summed = np.array([pooled[band == each].sum(axis=0) for each in np.unique(band)])
        state = gaussian_filter1d(summed, _SMOOTHING_SD_MS / bin_ms, mode="constant")
        mask(state, math.exp(-bin_ms / self.attack_ms), math.exp(-bin_ms / self.release_ms))
        if bin_ms < 500 / LOW_PASS_HZ:
            low_pass = butter(1, LOW_PASS_HZ, fs=1000 / bin_ms)
            # The filter can undershoot 0 by a little, which no firing rate does.
            state = np.maximum(filtfilt(*low_pass, state, padlen=min(6, state.shape[1] - 1)), 0)
        return self.describe(response).changed(counts=state[None])

    def describe(self, blank: Neurogram) -> Neurogram:
        bands = np.unique(bands_of(blank.cfs_hz))
        centres_hz = np.sqrt(BAND_EDGES_HZ[bands] * BAND_EDGES_HZ[bands + 1])
        zeros = np.broadcast_to(0.0, (1, len(bands), blank.whole_bins))
        return blank.changed(counts=zeros, cfs_hz=centres_hz, quantity="activity")

    def methods_text(self, context: MethodsContext) -> str:
        return (
            f"the forward-masking stage of {context.cite_by_name(HAMACHER)}, as given by "
            f"{context.cite_by_name(MARTENS)}. It summed the response within critical bands, "
            "smoothed it, and raised it to a masking threshold that rose with a time constant of "
            f"{amount(self.attack_ms, 'ms')} and fell with one of {amount(self.release_ms, 'ms')}"
        )
