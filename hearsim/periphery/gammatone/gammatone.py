"""A quick ear without noise, for pilots."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from hearsim.base.errors import InputError
from hearsim.base.methods import Citation, MethodsContext, amount, number, sentences
from hearsim.base.seeds import Seed
from hearsim.base.simd.lanes import LANES
from hearsim.base.units import MAX_LEVEL_DB_SPL, Count, FloatArray, Number
from hearsim.periphery.attenuation import DividedLoss
from hearsim.periphery.audiograms.audiogram import NO_LOSS
from hearsim.periphery.channels import (
    MAX_CHANNELS,
    ChannelLayout,
    check_ranges,
)
from hearsim.periphery.grid import RATE_HZ, samples_per_bin
from hearsim.periphery.listener import HEALTHY, Listener
from hearsim.periphery.neurogram import Neurogram
from hearsim.periphery.periphery import Cost, Periphery, check_unaided
from hearsim.periphery.resolution import (
    HIGHEST_HZ,
    LOWEST_HZ,
    FrequencyResolution,
    SpreadOfExcitation,
    glasberg_moore_erb_hz,
    quiet_threshold_db_spl,
)
from hearsim.periphery.ringing import gammatone_tail_ms
from hearsim.stimuli.sound import Sound, rms_pa

if TYPE_CHECKING:
    from hearsim.periphery.gammatone.filterbank import Filterbank

PATTERSON = Citation(
    "Patterson, R. D.; Nimmo-Smith, I.; Holdsworth, J.; Rice, P.",
    1988,
    "An efficient auditory filterbank based on the gammatone function",
    "APU Report 2341, MRC Applied Psychology Unit, Cambridge",
)
GLASBERG_MOORE = Citation(
    "Glasberg, B. R.; Moore, B. C. J.",
    1990,
    "Derivation of auditory filter shapes from notched-noise data",
    "Hearing Research 47, 103-138",
)

_DEFAULT_CHANNELS = 128
_COMPRESSED_DB = (30.0, 100.0)
"""The levels above a healthy threshold between which growth is compressed. Our choice."""
_HEADROOM_DB = 20.0
"""Above an impaired threshold, the response grows as a healthy one does for at least this far."""
_PLACES_HZ = np.geomspace(LOWEST_HZ, HIGHEST_HZ, 177)  # 24 to the octave
_DB_PER_DOUBLING = 20 * math.log10(2)
_NO_GAIN_DB = -1000.0
# CPU seconds of a vector of channels, for each second of sound, each bin and each call.
_VECTOR_CPU_S, _VECTOR_BIN_CPU_S, _VECTOR_CALL_CPU_S = 1.8e-3, 5e-8, 1e-5


class Gammatone(Periphery):
    """Gammatone filters, compression, half-wave rectification and a low-pass, with no noise.

    Counts are fractional, of one fibre type, and about those of one fibre a channel. They are
    exactly 0 below threshold. Loss of outer hair cells takes gain from quiet sounds only, which
    gives recruitment; loss of inner hair cells weakens all. Filters do not broaden and nothing
    adapts. Sounds are resampled to 100 kHz.
    """

    audiogram_needs_channels = True
    honours: ClassVar[frozenset[str]] = frozenset({"audiogram", "ohc_share", "dead_regions_hz"})

    kind: Literal["gammatone"] = "gammatone"
    channels: Annotated[Count, Field(le=MAX_CHANNELS)] | None = None
    """The number of channels, log-spaced from `low_hz` to `high_hz`; 128 if not given."""
    low_hz: Number | None = None
    """The lowest centre frequency; 125 if not given."""
    high_hz: Number | None = None
    """The highest centre frequency; 20,000 if not given."""
    cfs_hz: tuple[Number, ...] | None = None
    """Rising centre frequencies, in place of `channels`."""
    bandwidth_erbs: Annotated[Number, Field(ge=0.25, le=4)] = 1.0
    """The filters' width, relative to Glasberg and Moore's equivalent rectangular bandwidth."""
    compression: Annotated[Number, Field(ge=0.1, le=1)] = 0.25
    """The dB of growth for each dB from 30 to 100 dB above a healthy threshold; 1 is linear."""
    low_pass_hz: Annotated[Number, Field(ge=1, le=20_000)] = 1200.0
    """The corner of the two one-pole filters that limit phase locking."""

    @property
    def channel_cfs_hz(self) -> FloatArray:
        """The channels' centre frequencies, which match a nerve model's with the same settings."""
        channels = self.channels or (_DEFAULT_CHANNELS if self.cfs_hz is None else None)
        return ChannelLayout(
            channels=channels, low_hz=self.low_hz, high_hz=self.high_hz, cfs_hz=self.cfs_hz
        ).channel_cfs_hz

    @model_validator(mode="after")
    def _check_channels(self) -> Self:
        self.channel_cfs_hz  # noqa: B018  (ChannelLayout raises, under the same keys.)
        return self

    def frequency_resolution(self, rate_hz: float) -> FrequencyResolution:
        return FrequencyResolution(
            self.channel_cfs_hz,
            lambda cfs_hz: self.bandwidth_erbs * glasberg_moore_erb_hz(cfs_hz),
            listed_by_hand=self.cfs_hz is not None,
            # Only compression hides a loss, here up to 3 dB of output, since no filter widens.
            spread=SpreadOfExcitation(3 / self.compression, _COMPRESSED_DB[0], 0.0, 0.0),
        )

    def respond(
        self, sound: Sound, listeners: Sequence[Listener], subject: int, seed: Seed, bin_ms: float
    ) -> list[Neurogram]:
        from hearsim.periphery.gammatone.kernel import count, scratch

        check_unaided(listeners)
        unfiltered = sound.resampled(RATE_HZ).pascals
        bin_samples = samples_per_bin(bin_ms)
        decay, block = math.exp(-2 * math.pi * self.low_pass_hz / RATE_HZ), scratch()
        responses = []
        for listener in listeners:
            bank, growth, _, loss = _design(self, listener)
            pascals = loss.attenuated(unfiltered).astype(np.float32)
            counts = np.empty((len(bank.cfs_hz), math.ceil(len(pascals) / bin_samples)), np.float32)
            for index, vector in enumerate(zip(bank.coefficients, growth, strict=True)):
                sums = np.zeros((counts.shape[1], LANES), np.float32)
                count(pascals, *vector, self.compression, decay, bin_samples, block, sums)
                rows = counts[index * LANES : (index + 1) * LANES]
                # The mean of a rectified cosine is 1 / pi.
                np.multiply(sums.T[: len(rows)], math.pi / RATE_HZ, out=rows)
            duration_ms = 1000 * len(pascals) / RATE_HZ
            responses.append(Neurogram(counts[None], bank.cfs_hz.copy(), bin_ms, duration_ms))
        return responses

    def cost(self, duration_ms: float, listeners: Sequence[Listener], bin_ms: float) -> Cost:
        channels = len(_design(self, HEALTHY).bank.cfs_hz)
        bins = math.ceil(duration_ms / bin_ms)
        vector_s = _VECTOR_CALL_CPU_S + _VECTOR_CPU_S * duration_ms / 1000
        vector_s += _VECTOR_BIN_CPU_S * bins
        cpu_s = len(listeners) * math.ceil(channels / LANES) * vector_s
        return Cost(cpu_s, 4 * channels * bins)

    def response_tail_ms(self, bin_ms: float) -> float:
        low_pass_ms = round(
            1000 / self.low_pass_hz
        )  # The low-pass filter's two poles give 99 % of their response within one period.
        return gammatone_tail_ms(self.channel_cfs_hz[0], self.bandwidth_erbs) + low_pass_ms

    def describe(self, duration_ms: float, rate_hz: float, bin_ms: float) -> Neurogram:
        return self.labelled(Neurogram.blank(self.channel_cfs_hz, bin_ms, duration_ms))

    def noise_seed(self, seed: Seed) -> Seed:
        """The model has no noise, but a subclass's own `respond` may add some."""
        return Seed("") if type(self).respond is Gammatone.respond else seed

    def check_listener(self, listener: Listener) -> None:
        super().check_listener(listener)
        if self.cfs_hz is None and listener.dead_regions_hz:
            check_ranges(listener, self.channel_cfs_hz)

    def check_bin(self, bin_ms: float) -> None:
        samples_per_bin(bin_ms)

    def check_audiogram(self, frequency_hz: float) -> None:
        low_hz, high_hz = self.channel_cfs_hz[[0, -1]]
        if not low_hz <= frequency_hz * (1 + 1e-9) or frequency_hz > high_hz * (1 + 1e-9):
            raise InputError(
                f"{frequency_hz:g} Hz is outside this ear's channels, {low_hz:g} to {high_hz:g} Hz"
            )

    def threshold_db_spl(
        self,
        frequency_hz: float,
        listener: Listener = HEALTHY,
        subject: int = 0,
        seed: Seed | int = 1,
    ) -> float | None:
        """The level above which a steady tone gives counts in some channel."""
        self.check_audiogram(frequency_hz)
        self.check_listener(listener)
        bank, _, thresholds_db_spl, loss = _design(self, listener.unaided)
        lowest = float(np.min(thresholds_db_spl - 20 * np.log10(bank.gains(frequency_hz))))
        if lowest - loss.damage_db(frequency_hz) > MAX_LEVEL_DB_SPL:
            return None
        unaided = lowest + float(loss.attenuation_db(frequency_hz))
        return listener.aided_threshold_db_spl(frequency_hz, unaided)

    def methods_text(self, context: MethodsContext) -> str:
        channels = None if self.cfs_hz else self.channels or _DEFAULT_CHANNELS
        layout = ChannelLayout(
            channels=channels, low_hz=self.low_hz, high_hz=self.high_hz, cfs_hz=self.cfs_hz
        )
        width = f"{number(self.bandwidth_erbs)} times " * (self.bandwidth_erbs != 1)
        compression = (
            f"compressed to {number(self.compression)} dB/dB from {number(_COMPRESSED_DB[0])} to "
            f"{amount(_COMPRESSED_DB[1], 'dB')} above the normal threshold in quiet, "
        )
        return sentences(
            f"a gammatone filterbank {context.cite(PATTERSON)} with {width}the equivalent "
            f"rectangular bandwidths of {context.cite_by_name(GLASBERG_MOORE)}, run at 100 kHz",
            f"It had {layout.methods_channels()}",
            f"Each channel's output was {compression * (self.compression != 1)}half-wave "
            "rectified, and smoothed by two first-order low-pass filters at "
            f"{amount(self.low_pass_hz, 'Hz')}",
            "The model gave no response below threshold, and had neither noise nor adaptation",
        )

    def attenuation_db(self, listener: Listener, frequencies_hz: Sequence[float]) -> FloatArray:
        """The part of the listener's audiogram that a filter gives, and not the hair cells."""
        return _design(self, listener.unaided).loss.attenuation_db(frequencies_hz)

    def reached_loss_db(self, listener: Listener, frequencies_hz: Sequence[float]) -> FloatArray:
        return (listener.audiogram or NO_LOSS).at(frequencies_hz)


class _ListenerFilters(NamedTuple):
    bank: "Filterbank"
    growth: FloatArray
    """The gains of each channel, in the form that the kernel `count` takes."""
    thresholds_db_spl: FloatArray
    """Each channel's threshold for a tone at its centre, without the attenuation."""
    loss: DividedLoss


@lru_cache(maxsize=16)
def _isolation_db(bandwidth_erbs: float) -> FloatArray:
    """Tone x place: by how much a healthy place is less sensitive than the tone's own."""
    from hearsim.periphery.gammatone.filterbank import Filterbank

    bank, quiet_db_spl = (
        Filterbank(_PLACES_HZ, RATE_HZ, bandwidth_erbs),
        quiet_threshold_db_spl(_PLACES_HZ),
    )
    gains_db = 20 * np.log10([bank.gains(frequency_hz) for frequency_hz in _PLACES_HZ])
    return np.asarray(np.maximum(quiet_db_spl - gains_db - quiet_db_spl[:, None], 0))


def _divided_loss(model: Gammatone, listener: Listener) -> DividedLoss:
    """Divide the audiogram between hair-cell damage and attenuation.

    Damage is limited so that the response stays linear just above threshold, and so that no other
    place becomes more sensitive to a tone than the tone's own.
    """
    audiogram, (knee_db, top_db) = listener.audiogram or NO_LOSS, _COMPRESSED_DB
    ohc_db = listener.ohc_share * listener.hearing_loss_db(_PLACES_HZ)
    # Without its gain, a place begins to compress at a higher level, or not at all.
    raised_knee_db = knee_db + ohc_db / max(1 - model.compression, 1e-9)
    is_linear = (raised_knee_db >= top_db) | (model.compression == 1)
    reach_db = np.where(is_linear, np.inf, raised_knee_db - _HEADROOM_DB)

    def allowed_db(damage_db: FloatArray) -> FloatArray:
        elsewhere_db = damage_db + _isolation_db(model.bandwidth_erbs)
        np.fill_diagonal(elsewhere_db, reach_db)
        return np.asarray(elsewhere_db.min(axis=1))

    return DividedLoss.of(audiogram, _PLACES_HZ, allowed_db)


@lru_cache(maxsize=256)
def _design(model: Gammatone, listener: Listener) -> _ListenerFilters:
    from hearsim.periphery.gammatone.filterbank import Filterbank, in_lanes

    cfs_hz, loss = model.channel_cfs_hz, _divided_loss(model, listener)
    loss_db, healthy_db_spl = loss.damage_db(cfs_hz), quiet_threshold_db_spl(cfs_hz)
    alive = listener.fibre_loss_at(cfs_hz).min(axis=0) < 1
    (knee_db, top_db), slope = _COMPRESSED_DB, model.compression - 1
    amplifier_db = -slope * (top_db - knee_db)
    ohc_loss_db = np.minimum(listener.ohc_share * listener.hearing_loss_db(cfs_hz), amplifier_db)
    ohc_loss_db = np.minimum(ohc_loss_db, loss_db)

    def gains_db(above_healthy_db: FloatArray) -> FloatArray:
        """The active, compressed and passive gains. The median of the three applies."""
        compressed_db = slope * (above_healthy_db - knee_db)
        return np.array(np.broadcast_arrays(-ohc_loss_db, compressed_db, -amplifier_db))

    # The inner hair cells lose whatever brings the response to threshold at the audiogram's level.
    ihc_loss_db = loss_db + np.median(gains_db(loss_db), axis=0)
    one_pascal_db = -20 * math.log10(math.sqrt(2) * rms_pa(0)) - healthy_db_spl
    growth_db = np.where(alive, gains_db(one_pascal_db) + one_pascal_db - ihc_loss_db, _NO_GAIN_DB)
    return _ListenerFilters(
        Filterbank(cfs_hz, RATE_HZ, model.bandwidth_erbs),
        in_lanes(*growth_db / _DB_PER_DOUBLING),
        np.where(alive, healthy_db_spl + loss_db, np.inf),
        loss,
    )
