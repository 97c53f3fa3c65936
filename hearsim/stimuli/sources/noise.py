"""Gaussian noise."""

import math
from functools import lru_cache
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import model_validator

from hearsim.base.errors import ParameterError
from hearsim.base.methods import Citation, MethodsContext, amount, number, sentences
from hearsim.base.units import (
    MAX_LEVEL_DB_SPL,
    Decibels,
    Flag,
    FloatArray,
    Fraction,
    IntArray,
    NonNegative,
    Positive,
)
from hearsim.stimuli.corpora.corpus import Corpus
from hearsim.stimuli.shaping import AUDIBLE_HIGH_HZ, check_band, fast_length, sinusoids
from hearsim.stimuli.sound import rms, samples_in
from hearsim.stimuli.source import Source
from hearsim.stimuli.sources.spectra import (
    Spectrum,
    occupied_within,
    power_below,
    reference_density,
)
from hearsim.stimuli.stimulus import Stage

_BYRNE = Citation(
    "Byrne, D.; Dillon, H.; Tran, K.; Arlinger, S.; Wilbraham, K.; Cox, R.; et al.",
    1994,
    "An international comparison of long-term average speech spectra",
    "Journal of the Acoustical Society of America 96, 2108-2120",
)

_AUDIBLE_LOW_HZ = 20.0
# A short token is cut from a longer one, whose components are at least this many and this close.
_MIN_COMPONENTS = 16
_MAX_SPACING_HZ = 10.0
_MIN_BANDWIDTH_HZ = 1.0
# Up to this many components, adding them is quicker than an FFT.
_FEW_COMPONENTS = 32
_ROUNDING_HZ = 1e-6

_EXCLUSIVE = [
    ("spectrum_of", "spectrum"),
    ("notch_hz", "notch_half_width"),
    ("flank_hz", "bandwidth_hz"),
    *((width, edge) for width in ("bandwidth_hz", "flank_hz") for edge in ("low_hz", "high_hz")),
]

_Bands = tuple[tuple[float, float], ...]


class Noise(Source):
    """Gaussian noise between sharp edges, with or without a notch.

    With `level_db_spl` each token has exactly that level. With `spectrum_level_db` tokens vary in
    level, as cuts from running noise do.
    """

    level_keys = (*Source.level_keys, "spectrum_level_db")

    kind: Literal["noise"] = "noise"
    duration_ms: Positive
    """The duration, ramps included."""
    spectrum_level_db: Decibels | None = None
    """N0, the level in a band of 1 Hz in dB SPL; that at 1 kHz if the spectrum is not white."""
    spectrum: Spectrum = "white"
    """`pink` falls by 3 dB an octave. `speech` has the third-octave levels of Byrne et al. (1994),
    which reach from 56 Hz to 17.8 kHz."""
    spectrum_of: Corpus | None = None
    """Instead of `spectrum`, the long-term spectrum of recordings: `{folder: ...}` or
    `{name: ...}`, with `pattern` and `channel` as for `babble`."""
    low_hz: NonNegative | None = None
    """The lower edge of the band; by default 20 Hz."""
    high_hz: Positive | None = None
    """The upper edge; by default 20 kHz, or the Nyquist frequency if that is lower."""
    centre_hz: Positive | None = None
    """The centre for `bandwidth_hz` and `notch_half_width`, on a linear scale."""
    bandwidth_hz: Positive | None = None
    """Instead of `low_hz` and `high_hz`, the distance between the outer edges."""
    notch_half_width: Fraction | tuple[Fraction, NonNegative] | None = None
    """The distance from `centre_hz` to each edge of a notch, as a fraction of `centre_hz`: 0.2
    leaves out 800 to 1200 Hz around 1 kHz. A pair gives the lower and the upper side."""
    notch_hz: tuple[NonNegative, NonNegative] | None = None
    """Instead of `notch_half_width`, the two edges of a notch."""
    flank_hz: Positive | None = None
    """Instead of outer edges, the width of the band on either side of the notch."""
    frozen: Flag = False
    """Whether the same token is played in every interval and trial of a subject."""

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        given = {name for name, value in self if value is not None and value != "white"}
        for key, other in _EXCLUSIVE:
            if {key, other} <= given:
                raise ParameterError(key, f"give either this or {other}, not both")
        centred = sorted(given & {"bandwidth_hz", "notch_half_width"})
        if centred and self.centre_hz is None:
            raise ParameterError(centred[0], "needs a centre_hz")
        if self.centre_hz and not centred:
            raise ParameterError("centre_hz", "needs a bandwidth_hz or a notch_half_width")
        if self.flank_hz and not self._notch():
            raise ParameterError("flank_hz", "needs a notch_half_width or a notch_hz")
        if self.notch_hz and self.notch_hz[0] > self.notch_hz[1]:
            raise ParameterError("notch_hz", "the lower edge comes first")
        return self

    @property
    def body_ms(self) -> float:
        return self.duration_ms

    @property
    def _shape(self) -> Spectrum | Corpus:
        return self.spectrum_of or self.spectrum

    def _notch(self) -> tuple[float, float] | None:
        width = self.notch_half_width
        if width is None or self.centre_hz is None:
            return self.notch_hz
        below, above = width if isinstance(width, tuple) else (width, width)
        return self.centre_hz * (1 - below), self.centre_hz * (1 + above)

    def _edges(self, rate_hz: float) -> tuple[float, float]:
        if self.bandwidth_hz and self.centre_hz:
            return self.centre_hz - self.bandwidth_hz / 2, self.centre_hz + self.bandwidth_hz / 2
        if self.flank_hz and (notch := self._notch()):
            return notch[0] - self.flank_hz, notch[1] + self.flank_hz
        low_hz = _AUDIBLE_LOW_HZ if self.low_hz is None else self.low_hz
        return low_hz, self.high_hz or min(AUDIBLE_HIGH_HZ, rate_hz / 2)

    def _bands(self, rate_hz: float) -> _Bands:
        low_hz, high_hz = self._edges(rate_hz)
        low_hz, high_hz = max(low_hz, 0), min(high_hz, rate_hz / 2)
        below_hz, above_hz = self._notch() or (high_hz, high_hz)
        bands = (low_hz, min(below_hz, high_hz)), (max(above_hz, low_hz), high_hz)
        return tuple(band for band in bands if band[0] < band[1])

    @property
    def band_hz(self) -> tuple[float, float]:
        return self.bands_hz[0][0], self.bands_hz[-1][1]

    @property
    def bands_hz(self) -> _Bands:
        return tuple(occupied_within(self._shape, *band) for band in self._bands(math.inf))

    def check_body(self, rate_hz: float, start_ms: float) -> None:
        super().check_body(rate_hz, start_ms)
        low_hz, high_hz = self._edges(rate_hz)
        key = "flank_hz" if self.flank_hz else "bandwidth_hz" if self.bandwidth_hz else None
        if key and (low_hz < -_ROUNDING_HZ or high_hz > rate_hz / 2 + _ROUNDING_HZ):
            raise ParameterError(
                key,
                f"the noise would reach from {low_hz:g} to {high_hz:g} Hz, but must lie between 0 "
                f"and the Nyquist frequency, {rate_hz / 2:g} Hz",
            )
        check_band(low_hz, high_hz)
        if self.spectrum == "pink" and low_hz < _ROUNDING_HZ:
            raise ParameterError(key or "low_hz", "pink noise down to 0 Hz has infinite power")
        if (notch := self._notch()) and (notch[1] < low_hz or notch[0] > high_hz):
            raise ParameterError(
                "notch_hz" if self.notch_hz else "centre_hz",
                f"the notch lies outside the noise, {low_hz:g} to {high_hz:g} Hz",
            )
        if _width_hz(self._bands(rate_hz)) < _MIN_BANDWIDTH_HZ - _ROUNDING_HZ:
            what = "what the notch leaves" if notch else "the band"
            raise ParameterError(
                key or "high_hz", f"{what} is narrower than {_MIN_BANDWIDTH_HZ:g} Hz"
            )
        if self._power(rate_hz) <= 0:
            raise ParameterError((), f"the spectrum is empty from {low_hz:g} to {high_hz:g} Hz")
        if self.spectrum_level_db is not None:
            if reference_density(self._shape) <= 0:
                raise ParameterError("spectrum_level_db", "the spectrum is empty at 1 kHz")
            if (level_db_spl := self.unit_db_spl(rate_hz)) > MAX_LEVEL_DB_SPL:
                raise ParameterError(
                    "spectrum_level_db",
                    f"gives {level_db_spl:.1f} dB SPL, above the limit, {MAX_LEVEL_DB_SPL:g}",
                )

    def _power(self, rate_hz: float) -> float:
        return float(np.diff(power_below(self._shape, np.array(self._bands(rate_hz)))).sum())

    def unit_db_spl(self, rate_hz: float) -> float:
        if self.spectrum_level_db is None:
            return super().unit_db_spl(rate_hz)
        equivalent_hz = self._power(rate_hz) / reference_density(self._shape)
        return self.spectrum_level_db + 10 * math.log10(equivalent_hz)

    def waveform(self, stage: Stage) -> FloatArray:
        rate_hz, count = stage.rate_hz, samples_in(self.duration_ms, stage.rate_hz)
        period, bins, amplitudes = _components(self._shape, self._bands(rate_hz), count, rate_hz)
        generator = (stage.seed.frozen() if self.frozen else stage.seed).generator()
        phasors = amplitudes * generator.standard_normal(2 * len(bins)).view(np.complex128)
        if len(bins) <= _FEW_COMPONENTS:
            token = sinusoids(bins * rate_hz / period, 1j * phasors, count, rate_hz)
        else:
            spectrum = np.zeros(period // 2 + 1, dtype=np.complex128)
            spectrum[bins] = phasors
            spectrum[1 : (period + 1) // 2] /= 2  # these have a twin at the negative frequency
            token = np.fft.irfft(spectrum, period, norm="forward")[:count]
        return token / rms(token) if self.spectrum_level_db is None else token

    def methods_text(self, context: MethodsContext) -> str:
        lasted = f"that lasted {amount(self.duration_ms, 'ms')}"
        text, (lowest_hz, highest_hz) = f"Gaussian {self.spectrum} noise {lasted}", (0.0, math.inf)
        if self.spectrum_of:
            text = (
                f"Gaussian noise {lasted}, with the long-term spectrum of "
                f"{self.spectrum_of.methods_recordings(context)}"
            )
            highest_hz = max(item.rate_hz for item in self.spectrum_of.items()) / 2
        elif self.spectrum == "speech":
            text = (
                f"Gaussian noise {lasted}, with the long-term spectrum of speech "
                f"{context.cite(_BYRNE)}"
            )
            lowest_hz, highest_hz = 56.0, 17_783.0
        low_hz, high_hz = self._edges(context.rate_hz)
        low_hz, high_hz = max(low_hz, lowest_hz), min(high_hz, highest_hz)
        band = (
            f"Its band extended from {number(low_hz)} to {amount(high_hz, 'Hz')}, with sharp edges"
        )
        if self.bandwidth_hz and self.centre_hz:
            band = (
                f"Its band was {amount(self.bandwidth_hz, 'Hz')} wide and centred on "
                f"{amount(self.centre_hz, 'Hz')}, with sharp edges"
            )
        elif self.flank_hz:
            band = f"It had two bands with sharp edges, each {amount(self.flank_hz, 'Hz')} wide"
        if self.notch_hz:
            low_hz, high_hz = self.notch_hz
            band += f", around a notch from {number(low_hz)} to {amount(high_hz, 'Hz')}"
        elif (width := self.notch_half_width) is not None:
            below, above = width if isinstance(width, tuple) else (width, width)
            reach = f"{number(below)} times that frequency to either side"
            if isinstance(width, tuple):
                reach = f"{number(below)} times that frequency down and {number(above)} times up"
            band += f", around a notch at {amount(self.centre_hz or 0, 'Hz')} that reached {reach}"
        token = "It was drawn anew for each interval"
        if self.frozen:
            token = "It was frozen, so that a subject heard one token throughout"
        return sentences(text, band, token)

    def methods_level(self) -> str:
        if self.spectrum_level_db is None:
            return super().methods_level()
        where = " at 1000 Hz" * (self._shape != "white")
        return f"{amount(self.spectrum_level_db, 'dB SPL')} in a 1-Hz band (spectrum level){where}"


def _width_hz(bands: _Bands) -> float:
    return sum(high_hz - low_hz for low_hz, high_hz in bands)


class _Components(NamedTuple):
    period: int
    bins: IntArray
    amplitudes: FloatArray
    """Their squares add up to 1."""


@lru_cache(maxsize=16)
def _components(shape: Spectrum | Corpus, bands: _Bands, count: int, rate_hz: float) -> _Components:
    """The spectral components. Each gets the power nearest to it, so band edges can lie
    anywhere."""
    spacing_hz = min(_MAX_SPACING_HZ, _width_hz(bands) / _MIN_COMPONENTS)
    period = fast_length(max(count, math.ceil(rate_hz / spacing_hz)))
    first, last = (round(edge * period / rate_hz) for edge in (bands[0][0], bands[-1][1]))
    bins = np.arange(min(first, period // 2), min(last, period // 2) + 1)
    borders_hz = (np.append(bins, bins[-1] + 1) - 0.5) * rate_hz / period
    powers = np.sum([np.diff(power_below(shape, np.clip(borders_hz, *b))) for b in bands], axis=0)
    return _Components(period, bins[powers > 0], np.sqrt(powers[powers > 0] / powers.sum()))
