"""Multi-band compression, and the Cambridge rule that fits it to an audiogram."""

import math
from itertools import pairwise
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from hearsim.base.errors import ParameterError
from hearsim.base.methods import (
    Citation,
    MethodsContext,
    amount,
    amounts,
    by_frequency,
    counted,
    listed,
    number,
    sentences,
)
from hearsim.base.units import Flag, FloatArray, Number
from hearsim.stimuli.aids.aid import Gains, HearingLevels, Levels, Prescribed, Ratios, read_at
from hearsim.stimuli.sound import REFERENCE_PA
from hearsim.stimuli.sources.spectra import power_below

_MOORE = Citation(
    "Moore, B. C. J.; Alcántara, J. I.; Stone, M. A.; Glasberg, B. R.",
    1999,
    "Use of a loudness model for hearing aid fitting: II. Hearing aids with multi-channel "
    "compression",
    "British Journal of Audiology 33, 157-170",
)

# The Cambridge rules (Moore & Glasberg, 1998; Moore et al., 1999), with the constants that
# pyclarity 0.9 gives for them.
_SPEECH_DB_SPL, _SOFTEST_BELOW_DB, _NARROWEST_OUTPUT_DB, _GAIN_PER_DB_HL = 65.0, 38.0, 13.0, 0.48
_INTERCEPTS_DB: dict[float, float] = {
    **{125: -11, 250: -10, 500: -8, 750: -6, 1000: 0, 1500: -1},
    **{2000: 1, 3000: -1, 4000: 0, 5000: 1},
}
# ISO 226:2003, the threshold in a free field.
_QUIET_DB_SPL: dict[float, float] = {
    **{100: 26.5, 125: 22.1, 160: 17.9, 200: 14.4, 250: 11.4, 315: 8.6, 400: 6.2, 500: 4.4},
    **{630: 3.0, 800: 2.2, 1000: 2.4, 1250: 3.5, 1600: 1.7, 2000: -1.3, 2500: -4.2, 3150: -6.0},
    **{4000: -5.4, 5000: -1.5, 6300: 6.0, 8000: 12.6, 10_000: 13.9, 12_500: 12.3},
}
# ANSI S3.22 steps between two levels, and times the output until it is this near its final one.
_STEP_DB_SPL, _ATTACK_WITHIN_DB, _RELEASE_WITHIN_DB = (55.0, 90.0), 3.0, 4.0
_LEAST_SWING_DB = 8.0

_HOP_S, _WINDOW_CYCLES, _SHORTEST_WINDOW_S = 1.25e-4, 2, 1e-3
_DETECTOR_ORDER, _SHELF_ORDER = 4, 8
_NEAREST_BANDS = 1.25
_Time = Annotated[Number, Field(ge=1, le=60_000)]


class Fitting(NamedTuple):
    """Each band's steady gain. Levels are those within the band."""

    speech_db_spl: FloatArray
    """Each band's level in speech whose overall level is 65 dB SPL."""
    speech_gain_db: FloatArray
    ratio: FloatArray
    knee_db_spl: FloatArray
    least_gain_db: float
    max_gain_db: float

    def gains_db(self, levels_db_spl: ArrayLike) -> FloatArray:
        """Return the gains for input levels whose last axis is the band, or has one value for
        all."""
        speech_db_spl = np.maximum(self.speech_db_spl, self.knee_db_spl)
        above_db = np.maximum(levels_db_spl, self.knee_db_spl) - speech_db_spl
        gains_db = self.speech_gain_db - (1 - 1 / self.ratio) * above_db
        return np.asarray(np.clip(gains_db, self.least_gain_db, self.max_gain_db))


class Compression(Prescribed):
    """Multi-band compression, by default with the gains and ratios of the Cambridge rule, CAMFIT.

    Each band's level sets its gain, and one causal filter of minimum phase applies all the gains.
    """

    cpu_s_per_s: ClassVar[float] = 0.015

    kind: Literal["compression"] = "compression"
    bands_hz: Annotated[
        tuple[Annotated[Number, Field(ge=100, le=12_500)], ...], Field(min_length=1)
    ] = (250.0, 500.0, 1000.0, 2000.0, 4000.0)
    """The bands' centres, a third of an octave or more apart. Neighbours meet at their geometric
    mean; the lowest band starts at 0 Hz, and the highest ends at `high_hz`."""
    attack_ms: _Time = 5.0
    """The attack time as in ANSI S3.22: after a step from 55 to 90 dB SPL, the time until the
    output is within 3 dB of its final level."""
    release_ms: _Time = 50.0
    """The release time: after a step from 90 to 55 dB SPL, the time until the output is within 4 dB
    of its final level."""
    gain_db: Gains | None = None
    """The gain for speech at 65 dB SPL, one number or by frequency in Hz. By default the rule's,
    which then falls no lower than 0 dB at any level."""
    ratio: Ratios | None = None
    """The dB of input for each dB of output above the knee, one number or by frequency in Hz. By
    default the rule's, 1 to 2.92."""
    knee_db_spl: Levels | None = None
    """The level in a band below which its gain is constant, one number or by frequency in Hz. By
    default 38 dB below the band's share of speech at 65 dB SPL."""
    max_gain_db: Annotated[Number, Field(ge=0, le=100)] = 65.0
    """The most that any band gives. For a severe loss the rule asks for more than an aid has."""
    settled: Flag = False
    """Start each sound with the gains for its mean level, as if it had been going on. Otherwise
    the aid comes out of silence, with its greatest gain."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for low_hz, high_hz in pairwise(self.bands_hz):
            if high_hz < _NEAREST_BANDS * low_hz:
                raise ParameterError(
                    "bands_hz", f"{high_hz:g} Hz is not a third of an octave above {low_hz:g} Hz"
                )
        if self.high_hz <= self.bands_hz[-1]:
            raise ParameterError(
                "high_hz",
                f"is not above the highest band's centre, {self.bands_hz[-1]:g} Hz; raise it, or "
                "give other `bands_hz`",
            )
        if self.fitted_to is not None and not self._is_prescribed:
            raise ParameterError("fitted_to", "has no effect, since gain_db and ratio are given")
        own_db = 0.0 if self.gain_db is None else read_at(self.gain_db, self.bands_hz).max()
        if own_db > self.max_gain_db:
            raise ParameterError(
                "gain_db", f"{own_db:g} dB is above `max_gain_db`, {self.max_gain_db:g}; raise that"
            )
        return self

    @property
    def _is_prescribed(self) -> bool:
        return self.gain_db is None or self.ratio is None

    @property
    def reads_audiogram(self) -> bool:
        return super().reads_audiogram and self._is_prescribed

    @property
    def edges_hz(self) -> FloatArray:
        """The top of each band."""
        return np.array([*(math.sqrt(a * b) for a, b in pairwise(self.bands_hz)), self.high_hz])

    def fitting(self, audiogram: HearingLevels | None = None) -> Fitting:
        self.check(audiogram)
        below = power_below("speech", np.r_[0, self.edges_hz, np.inf])
        speech_db_spl = _SPEECH_DB_SPL + 10 * np.log10(np.diff(below)[:-1] / below[-1])
        knee_db_spl = speech_db_spl - _SOFTEST_BELOW_DB
        gain_db, ratio = np.zeros_like(speech_db_spl), np.ones_like(speech_db_spl)
        if self._is_prescribed and (loss_db := self.loss_db(audiogram, self.bands_hz)).max() > 0:
            # The softest speech is brought to threshold, and average speech gets the linear rule.
            threshold_db_spl = loss_db + read_at(_QUIET_DB_SPL, self.bands_hz)
            linear_db = _GAIN_PER_DB_HL * loss_db + read_at(_INTERCEPTS_DB, self.bands_hz)
            output_db = speech_db_spl + np.maximum(linear_db, 0) - threshold_db_spl
            output_db = np.clip(output_db, _NARROWEST_OUTPUT_DB, _SOFTEST_BELOW_DB)
            gain_db = threshold_db_spl + output_db - speech_db_spl
            ratio = _SOFTEST_BELOW_DB / output_db
        chosen = (self.gain_db, gain_db), (self.ratio, ratio), (self.knee_db_spl, knee_db_spl)
        gain_db, ratio, knee_db_spl = (
            usual if own is None else read_at(own, self.bands_hz) for own, usual in chosen
        )
        least_db = 0.0 if self.gain_db is None else -math.inf
        return Fitting(speech_db_spl, gain_db, ratio, knee_db_spl, least_db, self.max_gain_db)

    def amplify(
        self, pascals: FloatArray, rate_hz: float, audiogram: HearingLevels | None
    ) -> FloatArray:
        from hearsim.stimuli.aids.kernels import shelve

        hop = max(1, round(_HOP_S * rate_hz))
        gains_db = self._gains_db(pascals, rate_hz, hop, self.fitting(audiogram))
        tangents = _tangents(self.edges_hz, rate_hz)
        roots = _factor(np.diff(gains_db, append=0.0)[:, : len(tangents)] / _SHELF_ORDER)
        # Steps between bands are centred on their edges in dB; the last one begins at `high_hz`.
        is_inner = np.arange(len(tangents)) < len(self.bands_hz) - 1
        poles, dampings = tangents * np.where(is_inner, np.sqrt(roots), 1), _dampings(_SHELF_ORDER)
        output, states = pascals.copy(), np.zeros((len(tangents), len(dampings), 2))
        shelve(output, hop, _factor(gains_db[:, 0]), roots, poles, dampings, states)
        return output

    def _gains_db(
        self, pascals: FloatArray, rate_hz: float, hop: int, fitting: Fitting
    ) -> FloatArray:
        """Return the gains as hop x band, with a first row for the time before the sound."""
        from hearsim.stimuli.aids.kernels import band_energies, follow

        hop_s, bank = hop / rate_hz, _bank(self.edges_hz, rate_hz)
        powers = np.zeros((1 + math.ceil(len(pascals) / hop), len(bank)))
        band_energies(pascals, hop, bank, np.zeros((*bank.shape[:2], 2)), powers[1:])
        sounding = len(pascals) - int(np.argmax(pascals[::-1] != 0))
        before = powers.sum(axis=0) / sounding * self.settled
        windows_s = np.maximum(_WINDOW_CYCLES / np.array(self.bands_hz), _SHORTEST_WINDOW_S)
        for band, width in enumerate(np.maximum(np.rint(windows_s / hop_s), 1).astype(int)):
            recent = np.r_[np.full(width, before[band]), powers[1:, band] / hop]
            powers[:, band] = np.convolve(recent, np.ones(width) / width, "valid")
        gains_db = fitting.gains_db(10 * np.log10(powers / REFERENCE_PA**2 + 1e-30))
        # The gain moves exponentially in dB, so its time constant follows from how far it must go.
        soft_db, loud_db = map(fitting.gains_db, _STEP_DB_SPL)
        swing_db = np.maximum(soft_db - loud_db, _LEAST_SWING_DB)
        attack, release = (
            -np.expm1(-np.log(swing_db / within_db) * hop_s / (time_ms / 1000))
            for time_ms, within_db in (
                (self.attack_ms, _ATTACK_WITHIN_DB),
                (self.release_ms, _RELEASE_WITHIN_DB),
            )
        )
        follow(gains_db, attack, release)
        return gains_db

    def methods_text(self, context: MethodsContext) -> str:
        prescribed = listed(["gains" * (self.gain_db is None), "ratios" * (self.ratio is None)])
        texts = [
            f"a compression hearing aid with {counted(len(self.bands_hz), 'band')}, centred at "
            f"{amounts(self.bands_hz, 'Hz')} and reaching up to {amount(self.high_hz, 'Hz')}"
        ]
        if prescribed:
            rule = f"the Cambridge rule {context.cite(_MOORE)}"
            texts.append(f"Its {prescribed} followed {rule} for {self.methods_fitting()}")
        if self.gain_db is not None:
            texts.append(f"Its gain for speech at 65 dB SPL was {by_frequency(self.gain_db, 'dB')}")
        if self.ratio is not None:
            texts.append(f"Its compression ratio was {by_frequency(self.ratio, '')}")
        knee = f"{amount(_SOFTEST_BELOW_DB, 'dB')} below each band's level for speech at 65 dB SPL"
        if self.knee_db_spl is not None:
            knee = by_frequency(self.knee_db_spl, "dB SPL")
        start = "with the gains for that sound's mean level" if self.settled else "as after silence"
        return sentences(
            *texts,
            f"Its compression threshold was {knee}, and its gain at most "
            f"{amount(self.max_gain_db, 'dB')}",
            f"Its attack and release times were {number(self.attack_ms)} and "
            f"{amount(self.release_ms, 'ms')}, and it started each sound {start}",
        )


def _factor(gains_db: FloatArray) -> FloatArray:
    return np.asarray(np.exp(gains_db * (math.log(10) / 20)))


def _tangents(edges_hz: FloatArray, rate_hz: float) -> FloatArray:
    """Return tan(pi f / rate) for the band edges that this sample rate can represent."""
    return np.asarray(np.tan(np.pi * edges_hz[edges_hz < 0.49 * rate_hz] / rate_hz))


def _dampings(order: int) -> FloatArray:
    """Return the damping, 1 / Q, of each section of a Butterworth filter."""
    return np.asarray(2 * np.sin(np.pi * np.arange(0.5, order / 2) / order))


def _bank(edges_hz: FloatArray, rate_hz: float) -> FloatArray:
    """A high-pass and a low-pass for each band, as `band_energies` takes them."""
    dampings, tangents = _dampings(_DETECTOR_ORDER), _tangents(edges_hz, rate_hz)
    bank = np.zeros((len(edges_hz), 2, len(dampings), 6))
    bank[: len(tangents) + 1, ..., 5] = 1  # sections pass their input, unless they get an edge
    for band, tangent in enumerate(tangents):
        for at, damping in enumerate(dampings):
            section = tangent, tangent + damping, 1 / (1 + tangent * (tangent + damping))
            bank[band, 0, at] = *section, 1, 0, 0
            bank[band + 1 : band + 2, 1, at] = *section, 0, 1, 0
    return bank.reshape(len(edges_hz), -1, 6)
