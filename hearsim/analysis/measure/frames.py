"""What NSIM and STMI share: a neurogram as a picture, channel x frame."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hearsim.analysis.measure.measure import MEASURED_BIN_MS, Ear, SoundMeasure
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.seeds import Seed
from hearsim.base.units import FloatArray, IntArray
from hearsim.periphery.neurogram import Neurogram
from hearsim.periphery.periphery import Periphery
from hearsim.stimuli.sound import Sound, samples_in
from hearsim.stimuli.stimulus import DEFAULT_RATE_HZ

_SILENT_BELOW_DB = 40
"""The start and end of a sound count as silence while they are this far below its greatest
level."""


class Framing(NamedTuple):
    """Windows over bins, each overlapping the next by half."""

    bin_ms: float
    window: FloatArray

    @property
    def hop_ms(self) -> float:
        return self.bin_ms * len(self.window) / 2

    def frames(self, response: Neurogram) -> FloatArray:
        """All fibre types together, in the windows that lie wholly inside the sound."""
        hop = len(self.window) // 2
        hops = response.whole_bins // hop
        blocks = response.counts[..., : hops * hop].reshape(*response.counts.shape[:2], hops, hop)
        rising, falling = (np.einsum("tcfb,b->cf", blocks, w) for w in self.window.reshape(2, hop))
        return np.asarray(rising[:, :-1] + falling[:, 1:])


class PictureMeasure(SoundMeasure):
    """A measure of neurograms that are smoothed into overlapping frames."""

    @property
    @abstractmethod
    def framing(self) -> Framing: ...

    @property
    @abstractmethod
    def shortest_ms(self) -> float: ...

    @abstractmethod
    def check_channels(self, cfs_hz: FloatArray) -> None: ...

    def check(self, periphery: Periphery, duration_ms: float) -> None:
        if duration_ms < self.shortest_ms - 1e-9:
            raise ParameterError(
                (),
                f"{self.kind} needs a sound of {self.shortest_ms:g} ms or more, "
                f"not {duration_ms:g} ms",
            )
        self.check_channels(self.cfs_hz(periphery))

    def cfs_hz(self, periphery: Periphery) -> FloatArray:
        """The ear's channels. Raises a ParameterError if the measure cannot use its response."""
        bin_ms = self.framing.bin_ms
        unfit = f"{self.kind} needs bins of {bin_ms:g} ms, but the periphery {periphery.kind}"
        try:
            periphery.check_bin(bin_ms)
        except ParameterError as error:
            raise ParameterError((), f"{unfit} refuses them: {error.reason}") from None
        blank = periphery.describe(self.shortest_ms, DEFAULT_RATE_HZ, bin_ms)
        if not np.isclose(blank.bin_ms, bin_ms):
            raise ParameterError((), f"{unfit} gives bins of {blank.bin_ms:g} ms")
        if not (np.diff([0, *blank.cfs_hz]) > 0).all():
            raise ParameterError(
                (),
                f"{self.kind} needs channels that rise in frequency, which the periphery "
                f"{periphery.kind} does not give",
            )
        return blank.cfs_hz

    def picture(self, ear: Ear, sound: Sound, seed: Seed) -> FloatArray:
        periphery, listener, subject = ear
        framing = self.framing
        return framing.frames(periphery.neurogram(sound, listener, subject, seed, framing.bin_ms))

    def sounding(self, clean: Sound) -> slice:
        """The samples of a sound without the silence before and after it."""
        hop = max(1, samples_in(self.framing.hop_ms, clean.rate_hz))
        energy = np.add.reduceat(clean.pascals**2, np.arange(0, len(clean.pascals), hop))
        loud = np.flatnonzero(energy >= energy.max() * 10 ** (-_SILENT_BELOW_DB / 10))
        return slice(hop * int(loud[0]), hop * int(loud[-1] + 1))

    def scored_frames(self, normal: Ear, clean: Sound, picture: FloatArray) -> IntArray:
        """The frames of the normal ear's `picture` that hold its response to the clean sound.

        Two ears agree in silence, so other frames would raise a score. The stretch is as long as
        the sound, and is delayed by as much as puts most of the response inside it.
        """
        hop_ms, part = self.framing.hop_ms, self.sounding(clean)
        first, stop = (round(1000 * at / clean.rate_hz / hop_ms) for at in (part.start, part.stop))
        count = min(max(stop - first, round(self.shortest_ms / hop_ms)) - 1, picture.shape[1])
        delays = np.arange(int(normal.periphery.response_tail_ms(MEASURED_BIN_MS) / hop_ms) + 1)
        starts = np.minimum(first + delays, picture.shape[1] - count)
        total = np.r_[0, np.cumsum(picture.sum(axis=0))]
        start = int(starts[np.argmax(total[starts + count] - total[starts])])
        return np.arange(start, start + count)

    def hearing_s(self, ear: Ear, duration_ms: float) -> float:
        return ear.periphery.cost(duration_ms, [ear.listener], self.framing.bin_ms).cpu_s


def checked_pictures(**named: ArrayLike) -> list[FloatArray]:
    """Finite arrays of one shape, channel x frame."""
    pictures = [np.asarray(given, dtype=float) for given in named.values()]
    for name, picture in zip(named, pictures, strict=True):
        if picture.ndim != 2:
            raise InputError(f"{name} must be channel x frame, but has the shape {picture.shape}")
        if picture.shape != pictures[0].shape:
            raise InputError(
                f"{name} has the shape {picture.shape}, but {next(iter(named))} {pictures[0].shape}"
            )
        if not np.isfinite(picture).all():
            raise InputError(f"{name} holds a number that is not finite")
    return pictures
