"""The response of an ear or of a central stage."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hearsim.base.errors import InputError
from hearsim.base.units import FloatArray

Quantity = Literal["spikes", "activity", "signed activity", "features", "sound pressure"]
"""What the values of a response are. `spikes` are counts in each bin, and `activity` is like a
firing rate. Neither is ever negative, while the other three can be."""
FIRING: tuple[Quantity, ...] = ("spikes", "activity")
_Derived = TypeVar("_Derived")


class Axis(NamedTuple):
    """One axis of a response: its name, and a label for each position along it."""

    name: str
    labels: Sequence[Any] | NDArray[Any]


SINGLE_LAYER = Axis("fibre_type", ("all",))
"""The first axis of a response that does not tell types of fibre apart."""


@dataclass(frozen=True, eq=False)
class Neurogram:
    """A response, as an array of layer x channel x time bin.

    In the response of a nerve, the layers are the fibre types (low, medium and high spontaneous
    rate). A central stage may give them another meaning, such as modulation frequency.

    Bin k covers [k, k + 1) * bin_ms from the start of the sound, so the last one may be cut short.
    """

    counts: NDArray[Any]
    """The values. Observers share them, so they must not be changed in place."""
    cfs_hz: FloatArray
    """The characteristic frequency of each channel."""
    bin_ms: float
    """The width of a time bin."""
    duration_ms: float
    """The time that the response covers."""
    sound_ms: float = math.inf
    """When the last sound of the trial's intervals ends. A pathway sets this and `tail_ms`."""
    tail_ms: float = 0.0
    """How long the response to that sound goes on afterwards."""
    quantity: Quantity = "activity"
    """What the values are."""
    layers: Axis = SINGLE_LAYER
    """What the first axis stands for."""
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def blank(
        cls, cfs_hz: FloatArray, bin_ms: float, duration_ms: float, layers: int = 1
    ) -> "Neurogram":
        """A response of zeros that takes no memory. It describes what a model will give."""
        shape = layers, len(cfs_hz), math.ceil(duration_ms / bin_ms - 1e-9)
        return cls(np.broadcast_to(0.0, shape), cfs_hz, bin_ms, duration_ms)

    @property
    def axes(self) -> tuple[Axis, Axis, Axis]:
        """The names and labels of the axes of `counts`. A bin is labelled with its start."""
        starts_ms = self.bin_ms * np.arange(self.counts.shape[-1])
        return self.layers, Axis("cf_hz", self.cfs_hz), Axis("time_ms", starts_ms)

    @property
    def whole_bins(self) -> int:
        """The number of bins, without a last one that is cut short."""
        return int(self.duration_ms / self.bin_ms + 1e-9)

    @property
    def driven_bins(self) -> int:
        """The number of bins up to the end of the tail. Later bins hold the response to silence."""
        if not self.tail_ms:
            return int(min(self.sound_ms, self.duration_ms) / self.bin_ms + 1e-9)
        bins = math.ceil((self.sound_ms + self.tail_ms) / self.bin_ms - 1e-9)
        return min(bins, int(self.counts.shape[-1]))

    def changed(self, **fields: Any) -> "Neurogram":
        """A copy with other values for some fields, as in `changed(counts=new)`."""
        if len(fields.get("counts", self.counts)) == 1 < len(self.counts):
            fields.setdefault("layers", SINGLE_LAYER)
        return replace(self, **fields)

    def thinned(self, step: int) -> "Neurogram":
        """Return a response with only channels 0, `step`, 2 `step` and so on."""
        if step == 1:
            return self
        return replace(self, counts=self.counts[:, ::step].copy(), cfs_hz=self.cfs_hz[::step])

    def derived(self, key: Hashable, compute: Callable[[], _Derived]) -> _Derived:
        """The result of `compute`, which is called only once for each key and response."""
        if key not in self._derived:
            self._derived[key] = compute()
        result: _Derived = self._derived[key]
        return result


def checked_firing(values: NDArray[Any], reader: str) -> NDArray[Any]:
    """Return the values, or raise an InputError that names `reader` if any is negative.

    A plugin can give negative values although its `quantity` says that it does not.
    """
    if (lowest := values.min(initial=0)) < 0:
        raise InputError(
            f"{reader} needs spikes or firing rates, but got a response with the value {lowest:g}; "
            "choose another periphery or central stage, or the observer template or energy"
        )
    return values
