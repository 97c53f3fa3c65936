"""The neurometric gap detector of Lindahl et al., equations 12 to 16."""

from typing import Literal

import numpy as np

from hearsim.base.errors import ParameterError
from hearsim.base.methods import Citation, MethodsContext, amount
from hearsim.base.units import Flag, Positive
from hearsim.observers.observer import Memory, ScoringObserver
from hearsim.observers.window import WindowedObserver
from hearsim.periphery.neurogram import Neurogram
from hearsim.periphery.periphery import Periphery

LINDAHL = Citation(
    "Lindahl, J. C. T.; Epp, B.; Kim, H.; Encina-Llamas, G.",
    "n.d.",
    "Simulating perceptual tasks with deep neural networks to improve diagnostics of hearing "
    "impairment",
    "Manuscript",
)


class Neurometric(WindowedObserver, ScoringObserver):
    """Sums all fibres, smooths the sum, and scores its steepest rise minus its steepest fall.

    The score is in spikes per ms, per ms. Choose a window that leaves out the carrier's own onset
    and offset, which are steeper than any gap.
    """

    reads_internal_noise = False

    kind: Literal["neurometric"] = "neurometric"
    smoothing_ms: Positive = 15.0
    """The length of the centred moving average: a whole number of bins."""
    counts_offset: Flag = False
    """Whether a fall after the sound's end counts although the window does not pass that end. The
    moving average reaches beyond the window, and Lindahl et al.'s takes in the noise's offset."""

    def _slope_bins(self, bin_ms: float, whole_bins: int) -> tuple[range, int]:
        """The first bins of the averages whose slope counts, and the averages' width."""
        width = max(1, round(self.smoothing_ms / bin_ms))
        window, before = self.window_bins(bin_ms, whole_bins), (width - 1) // 2
        # An average that reached outside the interval would make a slope of its own.
        start, stop = max(window.start - before, 0), min(window.stop - before, whole_bins - width)
        return range(start, stop), width

    def check(self, periphery: Periphery, duration_ms: float) -> None:
        super().check(periphery, duration_ms)
        bins, width = self._slope_bins(self.bin_ms, int(duration_ms / self.bin_ms + 1e-9))
        if abs(width * self.bin_ms - self.smoothing_ms) > 1e-9:
            raise ParameterError(
                "smoothing_ms", f"is not a whole number of bins of {self.bin_ms:g} ms (bin_ms)"
            )
        if len(bins) < 2:
            raise ParameterError(
                "smoothing_ms",
                f"leaves no slopes to compare in this window of an interval of {duration_ms:g} ms",
            )

    def score(self, response: Neurogram, memory: Memory) -> float:
        # Sound pressure, from the periphery `waveform`, has an envelope only once it is rectified.
        total = np.abs(response.counts.sum(axis=(0, 1), dtype=np.float64))
        bins, width = self._slope_bins(response.bin_ms, self._heard_bins(response))
        # From one average to the next, one bin enters and one leaves.
        change = total[bins.start + width : bins.stop + width] - total[bins.start : bins.stop]
        falls = change
        passes_end = self.window_ms and self.window_ms[1] > response.sound_ms + 1e-6
        if not (passes_end or self.counts_offset):
            # The sound's own end is no gap.
            sound_bins = int(min(response.sound_ms, response.duration_ms) / response.bin_ms + 1e-9)
            falls = change[: max(1, sound_bins - width - bins.start)]
        return float(change.max() - falls.min()) / (width * response.bin_ms**2)

    def _heard_bins(self, response: Neurogram) -> int:
        """The bins to analyse. Without a window they end with the tail, but hold at least two
        slopes."""
        if self.window_ms:
            return response.whole_bins
        fewest = round(self.smoothing_ms / response.bin_ms) + 2
        return min(response.whole_bins, max(response.driven_bins, fewest))

    def methods_window_end(self) -> str:
        return ""

    def methods_text(self, context: MethodsContext) -> str:
        return (
            f"the neurometric gap detector of {context.cite_by_name(LINDAHL)}, which summed the "
            "response over all channels, smoothed it with a moving average of "
            f"{amount(self.smoothing_ms, 'ms')}, and took the difference between its largest and "
            "its smallest slope. It "
            + ("counted" if self.counts_offset else "ignored")
            + " a fall at the sound's end"
            + ", unless its window passed that end"
            * (not self.counts_offset and bool(self.window_ms))
        )
