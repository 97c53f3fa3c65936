"""The multi-resolution cochleagram of Chen, Wang and Wang (2014)."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hearsim.base.methods import Citation, MethodsContext, amount, amounts, number, sentences
from hearsim.base.units import Flag, FloatArray, IntArray, Number
from hearsim.periphery.features.features import FeatureEar, FrameLength

if TYPE_CHECKING:
    from hearsim.periphery.gammatone.filterbank import Filterbank

_CHEN = Citation(
    "Chen, J.; Wang, Y.; Wang, D.",
    2014,
    "A feature study for classification-based speech separation at low signal-to-noise ratios",
    "IEEE/ACM Transactions on Audio, Speech, and Language Processing 22, 1993-2002",
)

_MEAN_CELLS = (11, 23)
_CALL_CPU_S, _CHANNEL_SAMPLE_CPU_S, _VALUE_CPU_S = 2e-4, 4e-10, 4e-9


class Mrcg(FeatureEar):
    """The multi-resolution cochleagram: 768 values a frame, for classifiers.

    They are four cochleagrams (log10 of energy in short and in long frames, and means of the first
    over 11 x 11 and 23 x 23 cells), then their first and their second differences in time. There
    is no noise and no hearing loss.
    """

    published_high_hz: ClassVar[float] = 8000.0

    kind: Literal["mrcg"] = "mrcg"
    low_hz: Annotated[Number, Field(ge=20)] = 50.0
    """The lowest centre frequency."""
    long_frame_ms: FrameLength = 200.0
    """The length of the frames of the second cochleagram."""
    deltas: Flag = True
    """Whether the first and second differences follow the cochleagrams."""

    def _values(
        self, samples: FloatArray, bank: "Filterbank", ends: IntArray, bin_ms: float
    ) -> NDArray[np.float32]:
        from scipy.ndimage import uniform_filter

        from hearsim.periphery.features.cochleagram import cochleagrams

        short, long = cochleagrams(samples, bank, ends, (self.frame_ms, self.long_frame_ms))
        means = [uniform_filter(short, cells, mode="constant") for cells in _MEAN_CELLS]
        parts = [static := np.hstack([short, long, *means])]
        if self.deltas:
            parts += [_slope(static, 4), _slope(_slope(static, 2), 2)]
        return np.ascontiguousarray(np.hstack(parts).T)

    def _value_cfs_hz(self, cfs_hz: FloatArray) -> FloatArray:
        return np.tile(cfs_hz, 12 if self.deltas else 4)

    def _cpu_s(self, samples: float, frames: int) -> float:
        values = frames * (12 if self.deltas else 6)
        return _CALL_CPU_S + self.channels * (
            _CHANNEL_SAMPLE_CPU_S * samples + _VALUE_CPU_S * values
        )

    def methods_text(self, context: MethodsContext) -> str:
        return sentences(
            f"the multi-resolution cochleagram {context.cite(_CHEN)}",
            self.methods_filterbank(context),
            f"The features were the log energies in frames of {number(self.frame_ms)} and "
            f"{amount(self.long_frame_ms, 'ms')}, and the means of the former over squares of "
            f"{amounts(_MEAN_CELLS)} channels and frames"
            + ", each with its first and second differences in time"
            * self.deltas,
        )


def _slope(frames: NDArray[np.float32], reach: int) -> NDArray[np.float32]:
    """The sum of k x[t + k] for k from -reach to reach, with the edge frames repeated."""
    count = len(frames)
    padded = frames[np.clip(np.arange(-reach, count + reach), 0, count - 1)]
    total = np.zeros_like(frames)
    for k in range(1, reach + 1):
        total += k * (padded[reach + k :][:count] - padded[reach - k :][:count])
    return total
