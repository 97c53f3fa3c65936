"""What the observers that practise before their test trials have in common."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Discriminator, Field, Tag

from hearsim.base.errors import ParameterError
from hearsim.base.methods import MethodsContext, amount, counted
from hearsim.base.units import Count, Number
from hearsim.observers.observer import USUAL_PAIRS
from hearsim.observers.window import WindowedObserver
from hearsim.periphery.listener import HEALTHY
from hearsim.periphery.periphery import Periphery

_MOST_AVERAGED_BYTES = 200_000_000  # Averaging takes some 50 times a response's size.


def _form(value: Any) -> str:
    return "<word>" if isinstance(value, str) else "<number>"


Pairs = Annotated[Count, Field(le=100_000)]
PracticeValue = Annotated[
    Annotated[Literal["easiest", "current"], Tag("<word>")] | Annotated[Number, Tag("<number>")],
    Discriminator(_form),
]


class LearningObserver(WindowedObserver):
    """An observer that practises on pairs of target and reference that share their noise token."""

    decision_keys = WindowedObserver.decision_keys | {"learn_at"}

    learn_at: PracticeValue = "easiest"
    """The value of the procedure's variable in practice: a number; `easiest`, which is an adaptive
    track's start; or `current`, which learns again for every value that is tested."""
    pairs: Pairs = USUAL_PAIRS
    """The number of pairs of target and reference in practice."""

    @property
    def practice_pairs(self) -> int:
        return self.pairs

    def check_averaged_size(self, periphery: Periphery, duration_ms: float) -> None:
        """Refuse responses that are too large to learn a weight for every bin of every channel."""
        start_ms, stop_ms = self.window_ms or (0, duration_ms)
        size_bytes = periphery.cost(stop_ms - start_ms, [HEALTHY], self.bin_ms).bytes_per_response
        if size_bytes > _MOST_AVERAGED_BYTES:
            raise ParameterError(
                "window_ms",
                f"{self.kind} would learn from responses of {size_bytes / 1e6:,.0f} MB, and the "
                f"limit is {_MOST_AVERAGED_BYTES / 1e6:.0f}; use a shorter window, a wider "
                "`bin_ms` or fewer channels",
            )

    def practice_value(self, value: float, easiest: Callable[[], float]) -> float:
        if self.learn_at == "easiest":
            return easiest()
        return value if self.learn_at == "current" else self.learn_at

    def methods_additions(self, context: MethodsContext) -> list[str]:
        value, practice = "", ""
        if context.procedure.variable and self.pairs:
            value = ", anew for each value of x"
            if self.learn_at != "current":
                at = self.practice_value(0.0, context.procedure.easiest)
                value = f", with x at {amount(at, context.variable_unit)}"
        if self.pairs:
            practice = (
                f"It practised before the test on {counted(self.pairs, 'pair')} of target and "
                f"reference{value}"
            )
        return [practice, *super().methods_additions(context)]


def with_bins(array: NDArray[Any], bins: int) -> NDArray[Any]:
    """Return the array cut or zero-padded to this number of time bins."""
    if (missing := bins - array.shape[-1]) <= 0:
        return array[..., :bins]
    return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, missing)])


def added(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """Add two arrays, after padding the shorter one in time with zeros."""
    bins = max(first.shape[-1], second.shape[-1])
    return np.asarray(with_bins(first, bins) + with_bins(second, bins))


def weighted_sum(activity: NDArray[Any], weights: NDArray[Any]) -> float:
    bins = min(activity.shape[-1], weights.shape[-1])
    # Not BLAS, whose rounding depends on its number of threads.
    return float(np.einsum("ijk,ijk->", activity[..., :bins], weights[..., :bins]))
