"""The stretch of an interval to which an observer attends."""

import math
from typing import Any

from numpy.typing import NDArray

from hearsim.base.errors import ParameterError
from hearsim.base.methods import MethodsContext, amount, number
from hearsim.base.units import NonNegative
from hearsim.observers.observer import ListeningObserver
from hearsim.periphery.neurogram import Neurogram
from hearsim.periphery.periphery import Periphery


class WindowedObserver(ListeningObserver):
    """An observer that can be restricted to a time window of each interval."""

    window_ms: tuple[NonNegative, NonNegative] | None = None
    """The start and end of the window, counted from the start of the interval with its padding; by
    default the whole interval. A window that reaches the end of the sound also takes in the ear's
    delayed response."""

    def window_bins(self, bin_ms: float, whole_bins: int) -> slice:
        """The whole bins that lie inside the window."""
        if self.window_ms is None:
            return slice(0, whole_bins)
        start, stop = (edge_ms / bin_ms for edge_ms in self.window_ms)
        return slice(math.ceil(start - 1e-9), min(math.floor(stop + 1e-9), whole_bins))

    def window(self, response: Neurogram) -> slice:
        """The bins that count: by default, all up to the end of the response's tail."""
        if self.window_ms is None:
            return slice(0, response.driven_bins)
        bins = self.window_bins(response.bin_ms, response.whole_bins)
        if self.window_ms[1] < response.sound_ms - 1e-6:
            return bins
        return slice(bins.start, max(bins.stop, response.driven_bins))

    def attended(self, response: Neurogram) -> NDArray[Any]:
        """The response within the window, type x channel x bin."""
        return response.counts[..., self.window(response)]

    def check(self, periphery: Periphery, duration_ms: float) -> None:
        super().check(periphery, duration_ms)
        start_ms, stop_ms = self.window_ms or (0, duration_ms)
        if stop_ms > duration_ms + 1e-6:
            raise ParameterError(
                "window_ms", f"ends at {stop_ms:g} ms, but the interval lasts {duration_ms:g} ms"
            )
        bins = self.window_bins(self.bin_ms, int(duration_ms / self.bin_ms + 1e-9))
        if bins.stop <= bins.start:
            raise ParameterError(
                "window_ms" if self.window_ms else "bin_ms",
                f"no whole bin of {self.bin_ms:g} ms lies from {start_ms:g} to {stop_ms:g} ms",
            )

    def methods_window_end(self) -> str:
        return " (and the ear's delayed response, if the sound had ended by then)"

    def methods_additions(self, context: MethodsContext) -> list[str]:
        start_ms, stop_ms = self.window_ms or (0, 0)
        window = (
            f"It used only the time from {number(start_ms)} to {amount(stop_ms, 'ms')} after the "
            f"start of the interval{self.methods_window_end()}"
        )
        return [window * bool(self.window_ms), *super().methods_additions(context)]
