"""A signal in noise, at a signal-to-noise ratio."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import model_validator

from hearsim.base.errors import KeyPath, ParameterError, inside
from hearsim.base.methods import MethodsContext, amount, sentences
from hearsim.base.units import MAX_LEVEL_DB_SPL, OFF, Decibels, FloatArray, NonNegative
from hearsim.stimuli.sound import samples_in
from hearsim.stimuli.source import Source
from hearsim.stimuli.sources.recording import Recording
from hearsim.stimuli.stimulus import Part, Stage, Stimulus
from hearsim.stimuli.transforms.timing import TOLERANCE_MS, add_at, check_placeable, check_steady


class InNoise(Stimulus):
    """A signal in noise. It lasts as long as the noise, whatever the signal.

    One of the two keeps its level, and `snr_db` sets that of the other, which needs none written.
    The ratio is between RMS levels before ramps, gaps, modulation, roving and padding.
    """

    ends_with_children = True

    kind: Literal["in_noise"] = "in_noise"
    signal: Stimulus
    """Any stimulus that fits within the noise. Its `gain_db: off` leaves the noise as it is."""
    noise: Stimulus
    """The masker, which can be any stimulus."""
    snr_db: Decibels
    """The signal's overall level minus the noise's. With fixed noise, `off` is the noise alone."""
    fixed: Literal["noise", "signal"] = "noise"
    """Which of the two keeps its level."""
    delay_ms: NonNegative | None = None
    """The time from the noise's onset to the signal's; by default the signal is centred in the
    noise."""

    @model_validator(mode="before")
    @classmethod
    def _supply_level(cls, data: Any) -> Any:
        if isinstance(data, Mapping):
            key = "noise" if data.get("fixed") == "signal" else "signal"
            if key in data:
                return {**data, key: _with_a_level(data[key])}
        return data

    @property
    def scaled(self) -> str:
        """The name of the part whose level follows from `snr_db`."""
        return "signal" if self.fixed == "noise" else "noise"

    @property
    def body_ms(self) -> float:
        return self.noise.total_ms

    def _signal_start_ms(self) -> float:
        signal_ms, noise_ms = self.signal.sounding_ms, self.noise.sounding_ms
        if self.delay_ms is None:
            return (sum(noise_ms) - sum(signal_ms)) / 2
        return noise_ms[0] + self.delay_ms - signal_ms[0]

    def children(self) -> Iterator[Part]:
        yield Part(("signal",), self.signal, self._signal_start_ms())
        yield Part(("noise",), self.noise, 0.0)

    def check_body(self, rate_hz: float, start_ms: float) -> None:
        check_placeable("signal", self.signal)
        check_steady("noise", self.noise)
        from_ms, (onset_ms, offset_ms) = self._signal_start_ms(), self.noise.sounding_ms
        end_ms = from_ms + self.signal.total_ms
        if (
            min(from_ms, self.body_ms - end_ms, offset_ms - from_ms - self.signal.sounding_ms[1])
            < -TOLERANCE_MS
        ):
            raise ParameterError(
                "delay_ms" if self.delay_ms else "signal",
                f"the signal would last from {from_ms:g} to {end_ms:g} ms, and the noise only from "
                f"{onset_ms:g} to {offset_ms:g} ms",
            )
        if getattr(self, self.scaled).gain_db not in (0, OFF):
            raise ParameterError(
                (self.scaled, "gain_db"),
                "has no effect, because `snr_db` sets this level; change `snr_db`",
            )
        if not self.awaits_threshold:
            self._gain(rate_hz)

    def child_gain_db(self, name: str | int, rate_hz: float) -> float:
        gain = self._gain(rate_hz) if name == self.scaled else 1
        return 20 * math.log10(gain) if gain else OFF

    def _gain(self, rate_hz: float) -> float:
        """The factor on the scaled part."""
        levels = {}
        for key in ("signal", "noise"):
            with inside(key):
                levels[key] = _level_db_spl(getattr(self, key), rate_hz)
        if levels[self.fixed] == OFF:
            raise ParameterError(
                self.fixed,
                f"is silent, so snr_db gives the {self.scaled} no level; to play the "
                f"{self.scaled} alone, keep the {self.fixed}'s level and set its `gain_db: off`",
            )
        if self.snr_db == OFF and self.fixed == "signal":
            raise ParameterError(
                "snr_db", "`off` needs fixed noise; set the signal's `gain_db: off` instead"
            )
        wanted = levels[self.fixed] + (self.snr_db if self.fixed == "noise" else -self.snr_db)
        if wanted > MAX_LEVEL_DB_SPL:
            raise ParameterError(
                "snr_db",
                f"puts the {self.scaled} at {wanted:g} dB SPL, above the limit, "
                f"{MAX_LEVEL_DB_SPL:g} dB SPL",
            )
        return 0 if levels[self.scaled] == OFF else 10 ** ((wanted - levels[self.scaled]) / 20)

    def body(self, stage: Stage) -> FloatArray:
        total, gain = np.zeros(samples_in(self.body_ms, stage.rate_hz)), self._gain(stage.rate_hz)
        for part, samples in zip(self.children(), self.child_samples(stage), strict=True):
            if part.path == (self.scaled,):
                samples *= gain
            add_at(total, samples, part.start_ms, stage.rate_hz)
        return total

    def methods_subject(self) -> str:
        return "The signal in its masker"

    def methods_text(self, context: MethodsContext) -> str:
        sources = [p for p in getattr(self, self.scaled).walk() if isinstance(p.stimulus, Source)]
        scaled = replace(context, states_level=len(sources) > 1)
        signal, noise = (scaled, context) if self.fixed == "noise" else (context, scaled)
        timing = "The signal was centred in time in the masker"
        if self.delay_ms is not None:
            timing = f"The signal started {amount(self.delay_ms, 'ms')} after the masker"
        which = "signal" if self.fixed == "noise" else "masker"
        return sentences(
            f"a signal in a masker, with the {which} scaled to give a signal-to-noise ratio of "
            f"{amount(self.snr_db, 'dB')}",
            f"The levels given for the {which}'s parts are those before that scaling"
            * scaled.states_level,
            f"The signal was {signal.describe(self.signal)}",
            f"The masker was {noise.describe(self.noise)}",
            timing,
        )


def snr_that_sets(stimulus: Stimulus, parameter: KeyPath) -> KeyPath | None:
    """The `snr_db` that undoes this parameter, if it is the level or gain of a lone source."""
    parts = {path: part for path, part, _ in stimulus.walk()}
    if parameter[-1] not in ("gain_db", *getattr(parts.get(parameter[:-1]), "level_keys", ())):
        return None
    for path, part in parts.items():
        if isinstance(part, InNoise) and parameter[: len(path) + 1] == (*path, part.scaled):
            sources = [p for p in getattr(part, part.scaled).walk() if isinstance(p[1], Source)]
            if len(sources) == 1:
                return (*path, "snr_db")
    return None


def _with_a_level(data: Any) -> Any:
    """Gives 0 dB SPL to a source that has no level, also through wrappers; `snr_db` scales it."""
    if not isinstance(data, Mapping):
        return data
    model = Stimulus.kinds.get(str(data.get("kind")), Stimulus)
    if issubclass(model, Source):
        has_level = any(data.get(key) is not None for key in model.level_keys)
        return data if has_level else {**data, "level_db_spl": 0}
    return {k: _with_a_level(v) if k in ("carrier", "stimulus") else v for k, v in data.items()}


def _level_db_spl(stimulus: Stimulus, rate_hz: float) -> float:
    """The level as written. A gain that is `off` mutes a stimulus without changing its level."""
    power = _power(stimulus, rate_hz)
    return 10 * math.log10(power) if power else OFF


def _power(stimulus: Stimulus, rate_hz: float) -> float:
    """The parts' powers add, averaged over the time in which any of them sounds."""
    gain = 1 if stimulus.gain_db == OFF else math.pow(10, stimulus.gain_db / 10)
    if isinstance(stimulus, Source):
        size = stimulus.waveform_rms(rate_hz) if isinstance(stimulus, Recording) else 1
        return gain * size**2 * math.pow(10, stimulus.unit_db_spl(rate_hz) / 10)
    parts = sorted(stimulus.children(), key=lambda p: p.start_ms + p.stimulus.sounding_ms[0])
    if not parts or isinstance(stimulus, InNoise):
        raise ParameterError((), f"a stimulus of the kind {stimulus.kind} has no level for an SNR")
    energy = sounding_ms = reached_ms = 0.0
    for path, part, start_ms in parts:
        onset_ms, offset_ms = (start_ms + edge_ms for edge_ms in part.sounding_ms)
        with inside(*path):
            energy += _power(part, rate_hz) * (offset_ms - onset_ms)
        sounding_ms += max(0, offset_ms - max(onset_ms, reached_ms))
        reached_ms = max(reached_ms, offset_ms)
    return gain * energy / sounding_ms
