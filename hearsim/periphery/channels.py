"""The parameters that say where a nerve's channels and fibres are."""

import math
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from hearsim.base.component import Parameters
from hearsim.base.errors import ParameterError
from hearsim.base.methods import amount, amounts, by_frequency, counted, listed, number
from hearsim.base.units import (
    Count,
    FloatArray,
    Fraction,
    Index,
    IntArray,
    NonNegative,
    Number,
    Positive,
)
from hearsim.periphery.listener import FIBRE_TYPES, Listener
from hearsim.periphery.nerve.places import APEX_HZ, place_mm
from hearsim.periphery.nerve.population import allot
from hearsim.periphery.resolution import HIGHEST_HZ, LOWEST_HZ

MAX_CHANNELS = 4000
MAX_FIBRES = 1_000_000
_DEFAULT_CHANNELS = 200


def _from_array(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value


class FibreShares(Parameters):
    """The share of fibres of each spontaneous rate. They add up to 1."""

    low: Fraction = 0.0
    """The share of fibres with a low spontaneous rate."""
    medium: Fraction = 0.0
    """The share of fibres with a medium spontaneous rate."""
    high: Fraction = 0.0
    """The share of fibres with a high spontaneous rate."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not math.isclose(total := self.low + self.medium + self.high, 1, abs_tol=1e-6):
            raise ValueError(f"the shares must add up to 1, not {total:g}")
        return self


class ChannelLayout(Parameters):
    """Channels along the cochlea, and the fibres of each."""

    channels: Annotated[Count, Field(le=MAX_CHANNELS)] | None = None
    """The number of channels, log-spaced from `low_hz` to `high_hz`; 200 if not given."""
    low_hz: Number | None = None
    """The lowest characteristic frequency; 125 if not given."""
    high_hz: Number | None = None
    """The highest characteristic frequency; 20,000 if not given."""
    cfs_hz: Annotated[tuple[Number, ...] | None, BeforeValidator(_from_array)] = None
    """Rising characteristic frequencies, in place of `channels`. Each stands for an equal length
    of cochlea."""
    fibres: Annotated[Count, Field(le=MAX_FIBRES)] = 32_000
    """The number of fibres in all channels together."""
    fibre_shares: FibreShares = Field(
        default_factory=lambda: FibreShares(low=0.16, medium=0.23, high=0.61)
    )
    """The shares of `low`, `medium` and `high` spontaneous rate; 0.16, 0.23, 0.61 if not given."""
    fibre_density: Mapping[Positive, NonNegative] | None = None
    """Relative fibres per mm of cochlea by frequency in Hz, interpolated along the cochlea and
    level beyond the ends; even if not given."""

    def __hash__(self) -> int:
        return hash((self.channels, self.low_hz, self.high_hz, self.cfs_hz, self.fibres))

    @property
    def channel_cfs_hz(self) -> FloatArray:
        """The characteristic frequency of each channel, however it was given."""
        if self.cfs_hz is not None:
            return np.array(self.cfs_hz)
        low_hz, high_hz = self._range_hz
        if self.channel_count == 1:
            return np.array([math.sqrt(low_hz * high_hz)])
        return _log_spaced(low_hz, high_hz, self.channel_count).copy()

    @property
    def channel_count(self) -> int:
        return len(self.cfs_hz) if self.cfs_hz else self.channels or _DEFAULT_CHANNELS

    def fibre_counts(self) -> IntArray:
        """A healthy ear's fibres, channel x type."""
        shares = [getattr(self.fibre_shares, name) for name in FIBRE_TYPES]
        return allot(self.fibres, self._channel_weights(), shares)

    @property
    def _range_hz(self) -> tuple[float, float]:
        return self.low_hz or LOWEST_HZ, self.high_hz or HIGHEST_HZ

    def _channel_weights(self) -> FloatArray:
        cfs_hz = self.channel_cfs_hz
        # Equal steps in log frequency cover less of the cochlea towards the apex.
        lengths = np.ones(len(cfs_hz)) if self.cfs_hz else cfs_hz / (cfs_hz + APEX_HZ)
        if self.fibre_density is None:
            return lengths
        known_hz, density = np.array(sorted(self.fibre_density.items())).T
        return np.asarray(lengths * np.interp(place_mm(cfs_hz), place_mm(known_hz), density))

    @model_validator(mode="after")
    def _check_layout(self) -> Self:
        for name in ("low_hz", "high_hz"):
            if (frequency_hz := getattr(self, name)) is not None:
                _check_cf(frequency_hz, name)
        low_hz, high_hz = self._range_hz
        if self.cfs_hz is not None:
            self._check_list(self.cfs_hz)
        elif low_hz > high_hz or (low_hz == high_hz and self.channel_count > 1):
            raise ParameterError("low_hz", f"{low_hz:g} Hz is not below high_hz, {high_hz:g} Hz")
        if self.fibres < self.channel_count:
            raise ParameterError(
                "fibres",
                f"{self.fibres} are too few for {self.channel_count} channels; "
                "this is the total, not the number in each channel",
            )
        if self.fibre_density is not None and not (
            self.fibre_density and self._channel_weights().any()
        ):
            raise ParameterError("fibre_density", "it must be above 0 at some channel")
        return self

    def _check_list(self, cfs_hz: tuple[float, ...]) -> None:
        for name in ("channels", "low_hz", "high_hz"):
            if getattr(self, name) is not None:
                raise ParameterError(name, f"give either cfs_hz or {name}, not both")
        if not 1 <= len(cfs_hz) <= MAX_CHANNELS:
            raise ParameterError("cfs_hz", f"give 1 to {MAX_CHANNELS} of them, not {len(cfs_hz)}")
        for index, cf_hz in enumerate(cfs_hz):
            _check_cf(cf_hz, "cfs_hz", index)
        for before, after in pairwise(cfs_hz):
            if after <= before:
                raise ParameterError("cfs_hz", f"they must rise, but {after:g} follows {before:g}")

    def methods_channels(self) -> str:
        """The channels and their characteristic frequencies."""
        cfs_hz = self.channel_cfs_hz.tolist()
        if len(cfs_hz) == 1:
            return f"one channel, with a characteristic frequency of {amount(cfs_hz[0], 'Hz')}"
        spread = f"spaced logarithmically from {number(cfs_hz[0])} to {amount(cfs_hz[-1], 'Hz')}"
        if self.cfs_hz:
            spread = f"at {amounts(cfs_hz, 'Hz')}"
        return f"{len(cfs_hz)} channels, with characteristic frequencies {spread}"

    def methods_fibres(self) -> str:
        """A sentence on a healthy ear's fibres."""
        counts = self.fibre_counts()
        by_type = listed(
            f"{number(total)} with a {name}"
            for name, total in zip(FIBRE_TYPES, counts.sum(axis=0).tolist(), strict=True)
            if total
        )
        spread = "spread evenly along the cochlea"
        if getattr(self, "fibres_per_channel", None):
            is_even = bool((counts == counts[0]).all())
            spread = "divided equally among the channels" if is_even else "counted out by channel"
        elif self.fibre_density:
            spread = f"spread with a relative density of {by_frequency(self.fibre_density, '')}"
        elif self.cfs_hz:
            spread = "divided equally among the channels"
        return (
            f"A healthy ear had {counted(int(counts.sum()), 'fibre')} ({by_type} spontaneous rate)"
            + f", {spread}" * (len(counts) > 1)
        )


_Counts = Annotated[
    Annotated[Index, Tag("<number>")] | Annotated[tuple[Index, ...], Tag("<by channel>")],
    Discriminator(lambda value: "<by channel>" if isinstance(value, list | tuple) else "<number>"),
    BeforeValidator(_from_array),
]


class FibresPerChannel(Parameters):
    """The fibres of each spontaneous rate: one number for every channel, or a list of them."""

    low: _Counts = 0
    """The number of fibres with a low spontaneous rate."""
    medium: _Counts = 0
    """The number of fibres with a medium spontaneous rate."""
    high: _Counts = 0
    """The number of fibres with a high spontaneous rate."""


class CountedLayout(ChannelLayout):
    """A channel layout in which the user may give the number of fibres in each channel."""

    fibres_per_channel: FibresPerChannel | None = None
    """Each channel's fibres, such as `{low: 20, medium: 20, high: 60}`, in place of `fibres`,
    `fibre_shares` and `fibre_density`. A count may be a list, with an entry for each channel."""

    def fibre_counts(self) -> IntArray:
        if self.fibres_per_channel is None:
            return super().fibre_counts()
        by_type = [getattr(self.fibres_per_channel, name) for name in FIBRE_TYPES]
        return np.column_stack([np.broadcast_to(each, self.channel_count) for each in by_type])

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        if self.fibres_per_channel is None:
            return self
        for name in ("fibres", "fibre_shares", "fibre_density"):
            usual = ChannelLayout.model_fields[name].get_default(call_default_factory=True)
            if getattr(self, name) != usual:
                raise ParameterError(name, f"give either fibres_per_channel or {name}, not both")
        total = 0
        for name, counts in self.fibres_per_channel:
            if isinstance(counts, tuple) and len(counts) != self.channel_count:
                raise ParameterError(
                    ("fibres_per_channel", name),
                    f"has {len(counts)} counts for {self.channel_count} channels",
                )
            total += sum(counts) if isinstance(counts, tuple) else counts * self.channel_count
        if not 1 <= total <= MAX_FIBRES:
            raise ParameterError(
                "fibres_per_channel", f"comes to {total} fibres; it must be 1 to {MAX_FIBRES}"
            )
        return self


@lru_cache(maxsize=64)
def _log_spaced(low_hz: float, high_hz: float, count: int) -> FloatArray:
    """Log-spaced frequencies. They are cached because every check of a listener needs them."""
    return np.geomspace(low_hz, high_hz, count)


def check_ranges(listener: Listener, cfs_hz: FloatArray) -> None:
    """Refuse damage that falls between two channels, because it would have no effect."""
    parts = listener.fibre_loss if isinstance(listener.fibre_loss, tuple) else ()
    named = {"fibre_loss": [part.edges_hz for part in parts]}
    for name, ranges in (named | {"dead_regions_hz": [*listener.dead_regions_hz]}).items():
        for index, (low_hz, high_hz) in enumerate(ranges):
            below, above = (
                cfs_hz[cfs_hz * (1 + 1e-9) < low_hz],
                cfs_hz[cfs_hz > high_hz * (1 + 1e-9)],
            )
            if len(below) and len(above) and len(below) + len(above) == len(cfs_hz):
                raise ParameterError(
                    (name, index),
                    f"lies between the ear's channels at {below[-1]:.0f} and {above[0]:.0f} Hz, "
                    "so it would change nothing; widen it, or give the periphery more `channels`",
                )


def _check_cf(cf_hz: float, *path: str | int) -> None:
    if not LOWEST_HZ <= round(cf_hz, 6) <= HIGHEST_HZ:
        raise ParameterError(
            path, f"{cf_hz:g} Hz is outside the model's range, {LOWEST_HZ:g} to {HIGHEST_HZ:g} Hz"
        )
