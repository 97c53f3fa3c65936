"""The auditory image model of Patterson, Allerhand and Giguère (1995), as features."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hearsim.base.methods import Citation, MethodsContext, amount, sentences
from hearsim.base.units import Count, FloatArray, IntArray, Number
from hearsim.periphery.features.ear_filter import EarPath, through_ear
from hearsim.periphery.features.features import HOP_MS, FeatureEar
from hearsim.stimuli.sound import Sound

if TYPE_CHECKING:
    from hearsim.periphery.gammatone.filterbank import Filterbank

_PATTERSON = Citation(
    "Patterson, R. D.; Allerhand, M. H.; Giguère, C.",
    1995,
    "Time-domain modeling of peripheral auditory processing: a modular architecture and a "
    "software platform",
    "Journal of the Acoustical Society of America 98, 1890-1894",
)

_CYCLES = (0.5, 10.0)
_KEPT_COLUMNS = 12
_COEFFICIENTS = range(1, 22)
_CALL_CPU_S, _CHANNEL_SAMPLE_CPU_S, _CELL_CPU_S = 4e-4, 5e-9, 5e-9


class Images(NamedTuple):
    """A sequence of auditory images, with the labels of their axes."""

    values: NDArray[np.float32]
    """Frame x channel x column."""
    cfs_hz: FloatArray
    columns: FloatArray
    """Each column's lag: in ms for a stabilised image, in cycles of the CF for a size-shape one."""


class Aim(FeatureEar):
    """The auditory image model: 316 values a frame, for classifiers.

    The first 64 are log10 of the energy of the basilar membrane's envelope. The others are cosine
    coefficients 2 to 22, along frequency, of the 12 strongest columns of the size-shape image.
    There is no noise and no hearing loss.
    """

    published_high_hz: ClassVar[float] = 6000.0

    kind: Literal["aim"] = "aim"
    channels: Annotated[Count, Field(ge=_COEFFICIENTS.stop, le=512)] = 64
    """The number of gammatone filters, evenly spaced in ERBs from `low_hz` to `high_hz`."""
    low_hz: Annotated[Number, Field(ge=20)] = 100.0
    """The lowest centre frequency."""
    ear_filter: EarPath = "outer_and_middle"
    """What comes before the cochlea. `outer_and_middle` takes the sound as a frontal free field,
    and `middle` as the pressure at the eardrum."""
    columns: Annotated[Count, Field(ge=_KEPT_COLUMNS, le=500)] = 80
    """The columns of the size-shape image, log-spaced from 0.5 to 10 cycles."""

    def stabilised_images(self, sound: Sound, bin_ms: float = HOP_MS) -> Images:
        """The image at the end of each hop, for lags up to 35 ms."""
        from hearsim.periphery.features.aim_kernel import images, last_lag

        samples, bank, ends = self._framed(sound, bin_ms)
        lags = np.arange(last_lag(bank.rate_hz) + 1.0)
        blocks = images(samples, bank, ends, np.tile(lags, (self.channels, 1)))
        return Images(np.concatenate([*blocks]), bank.cfs_hz.copy(), 1000 * lags / bank.rate_hz)

    def size_shape_images(self, sound: Sound, bin_ms: float = HOP_MS) -> Images:
        """The image of each frame. A larger source moves it towards lower channels."""
        samples, bank, ends = self._framed(sound, bin_ms)
        blocks = self._size_shape(samples, bank, ends, bin_ms)
        return Images(np.concatenate([*blocks]), bank.cfs_hz.copy(), self._cycles)

    @property
    def _cycles(self) -> FloatArray:
        return np.geomspace(*_CYCLES, self.columns)

    def _framed(self, sound: Sound, bin_ms: float) -> tuple[FloatArray, "Filterbank", IntArray]:
        samples, bank, ends = super()._framed(sound, bin_ms)
        return through_ear(samples, bank.rate_hz, self.ear_filter), bank, ends

    def _size_shape(
        self, samples: FloatArray, bank: "Filterbank", ends: IntArray, bin_ms: float
    ) -> Iterator[NDArray[np.float32]]:
        """Blocks of frames, each the mean of the images at the ends of the hops that it spans."""
        from hearsim.periphery.features.aim_kernel import average, images

        hops = max(1, round(self.frame_ms / bin_ms))
        recent = np.zeros((hops, self.channels * self.columns), np.float32)
        total, frames = np.zeros(recent.shape[1]), 0
        lags = np.outer(bank.rate_hz / bank.cfs_hz, self._cycles)
        for block in images(samples, bank, ends, lags):
            average(block.reshape(len(block), -1), frames, recent, total)
            frames += len(block)
            yield block

    def _values(
        self, samples: FloatArray, bank: "Filterbank", ends: IntArray, bin_ms: float
    ) -> NDArray[np.float32]:
        from hearsim.periphery.features.cochleagram import cochleagrams

        (motion,) = cochleagrams(samples, bank, ends, [self.frame_ms], envelope=True)
        shapes = np.concatenate([*map(_summary, self._size_shape(samples, bank, ends, bin_ms))])
        return np.ascontiguousarray(np.hstack([motion, shapes]).T)

    def _value_cfs_hz(self, cfs_hz: FloatArray) -> FloatArray:
        return np.pad(cfs_hz, (0, _KEPT_COLUMNS * len(_COEFFICIENTS)))

    def _cpu_s(self, samples: float, frames: int) -> float:
        return _CALL_CPU_S + self.channels * (
            _CHANNEL_SAMPLE_CPU_S * samples + _CELL_CPU_S * frames * self.columns
        )

    def methods_text(self, context: MethodsContext) -> str:
        filters = {
            "outer_and_middle": "filters for the outer and the middle ear",
            "middle": "a filter for the middle ear",
        }.get(self.ear_filter, "no filter for the outer or middle ear")
        return sentences(
            f"the auditory image model {context.cite(_PATTERSON)}, with {filters}",
            self.methods_filterbank(context),
            f"The features of each frame of {amount(self.frame_ms, 'ms')} were the log energy of "
            f"each channel's envelope, and cosine coefficients 2 to {_COEFFICIENTS.stop}, along "
            f"frequency, of the {_KEPT_COLUMNS} strongest of the {self.columns} columns of the "
            "size-shape image",
        )


def _summary(images: NDArray[np.float32]) -> NDArray[np.float32]:
    """Reduce images to features, frame x value. The strongest columns stay in order of lag."""
    from scipy.fft import dct

    power = np.einsum("ijk,ijk->ik", images, images)
    strongest = np.sort(np.argsort(-power, kind="stable")[:, :_KEPT_COLUMNS])
    columns = images[np.arange(len(images))[:, None], :, strongest]
    coefficients = dct(columns, norm="ortho")[..., _COEFFICIENTS.start : _COEFFICIENTS.stop]
    return np.asarray(coefficients.reshape(len(images), -1), np.float32)
