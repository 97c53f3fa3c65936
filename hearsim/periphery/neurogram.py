"""The response of an ear."""

import math
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from hearsim.base.units import FloatArray


@dataclass(frozen=True, eq=False)
class Neurogram:
    """Activity by fibre type (low, medium and high spontaneous rate), channel and time bin.

    Bin k covers [k, k + 1) * bin_ms from the start of the sound, so the last one may be cut short.
    """

    counts: NDArray[Any]
    cfs_hz: FloatArray
    bin_ms: float
    duration_ms: float
    sound_ms: float = math.inf
    """When the last sound of the trial's intervals ends. Only a run sets this and `tail_ms`."""
    tail_ms: float = 0.0
    """How long the response to that sound goes on afterwards."""

    def thinned(self, step: int) -> "Neurogram":
        """Channels 0, `step`, 2 `step` and so on."""
        if step == 1:
            return self
        return replace(self, counts=self.counts[:, ::step].copy(), cfs_hz=self.cfs_hz[::step])

    @property
    def whole_bins(self) -> int:
        return int(self.duration_ms / self.bin_ms + 1e-9)

    @property
    def driven_bins(self) -> int:
        """The bins up to the end of the tail. Any later ones hold only the response to silence."""
        if not self.tail_ms:
            return int(min(self.sound_ms, self.duration_ms) / self.bin_ms + 1e-9)
        bins = math.ceil((self.sound_ms + self.tail_ms) / self.bin_ms - 1e-9)
        return min(bins, int(self.counts.shape[-1]))
