"""The synthetic tasks on which the general observer is trained, each through a normal ear.

Four kinds of task are left out on purpose, so that they can test it: gaps (and any brief drop in
level), amplitude modulation, frequency modulation and forward masking. Do not add them.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hearsim.periphery.nerve.bruce2018 import Bruce2018
from hearsim.stimuli import Stimulus

_Sound = dict[str, Any]
_Pair = Callable[[float], tuple[_Sound, _Sound]]
"""Target and reference, at a strength in dB: 0 is easy, and lower is harder."""


class PretrainingTask(NamedTuple):
    """One synthetic task with its ear. It gives a target and a reference at any strength."""

    kind: str
    ear: Bruce2018
    pair: _Pair
    duration_ms: float

    def stimuli(self, strength_db: float) -> tuple[Stimulus, Stimulus]:
        """Target and reference, which are equally long."""
        silence = {"kind": "tone", "frequency_hz": 1000, "duration_ms": self.duration_ms}
        target, reference = (
            Stimulus.model_validate(_mix(sound, silence | {"level_db_spl": "off"}))
            for sound in self.pair(strength_db)
        )
        return target, reference


def _mix(*parts: _Sound) -> _Sound:
    return {"kind": "mix", "parts": parts}


def _roved(sound: _Sound, parameter: str, plus_minus: float) -> _Sound:
    if not plus_minus:
        return sound
    return {"kind": "rove", "parameter": parameter, "plus_minus": plus_minus, "stimulus": sound}


def _scaled(easy: float, strength_db: float) -> float:
    return easy * math.pow(10, strength_db / 20)


class _Draw:
    """One task's random choices. Each kind of task is a method."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.site_hz = self.spread(200, 9000)
        self.body_ms = self.spread(30, 250) if self.chance(0.93) else self.spread(250, 700)
        self.level_db_spl = self.between(25, 85)

    def between(self, low: float, high: float) -> float:
        return float(self.random.uniform(low, high))

    def spread(self, low: float, high: float) -> float:
        return math.exp(self.between(math.log(low), math.log(high)))

    def chance(self, share: float) -> bool:
        return self.between(0, 1) < share

    def sign(self) -> int:
        return 1 if self.chance(0.65) else -1

    def ear(self) -> Bruce2018:
        channels = int(
            self.random.choice([1, 4, 8, 12, 16, 32], p=[0.03, 0.1, 0.25, 0.2, 0.35, 0.07])
        )
        reach = min(channels * self.spread(0.015, 0.2), 3.5)
        centre_hz = self.site_hz * 2 ** (reach * self.between(-0.4, 0.4))
        return Bruce2018(
            channels=channels,
            low_hz=max(125, centre_hz / 2**reach),
            high_hz=min(18_000, centre_hz * 2**reach),
            fibres=round(channels * self.spread(8, min(400, 2500 / channels))),
        )

    def timed(self, duration_ms: float) -> _Sound:
        ramp_ms = min(self.spread(1, 20), duration_ms / 3)
        return {"duration_ms": duration_ms, "ramp_ms": ramp_ms, "level_db_spl": self.level_db_spl}

    def tone(self, duration_ms: float) -> _Sound:
        return {"kind": "tone", "frequency_hz": self.site_hz, **self.timed(duration_ms)}

    def noise(self, duration_ms: float, narrowest_octaves: float = 0.05) -> _Sound:
        ratio = 2 ** (self.spread(narrowest_octaves, 8) / 2)
        band = {"low_hz": self.site_hz / ratio, "high_hz": min(self.site_hz * ratio, 16_000)}
        return {"kind": "noise", **band, "frozen": self.chance(0.1), **self.timed(duration_ms)}

    def complex(self, duration_ms: float) -> _Sound:
        f0_hz = self.spread(max(50, self.site_hz / 30), min(800, self.site_hz))
        centre, reach = round(self.site_hz / f0_hz), int(self.random.integers(2, 8))
        return {
            "kind": "harmonic_complex",
            "f0_hz": f0_hz,
            "lowest_harmonic": max(1, centre - reach),
            "highest_harmonic": centre + reach,
            "phase": "random" if self.chance(0.4) else "sine",
            **self.timed(duration_ms),
        }

    def source(self, duration_ms: float) -> _Sound:
        makers = self.tone, self.tone, self.noise, self.noise, self.complex
        return makers[self.random.integers(len(makers))](duration_ms)

    def signal(self) -> _Sound:
        """A sound within the body, at times with an uncertain onset, frequency or phase."""
        duration_ms = self.body_ms if self.chance(0.3) else self.spread(3, self.body_ms)
        room_ms, sound = self.body_ms - duration_ms, self.source(duration_ms)
        if room_ms > 10 and self.chance(0.2):
            return _roved(sound | {"onset_ms": room_ms / 2}, "onset_ms", 0.49 * room_ms)
        sound["onset_ms"] = self.between(0, room_ms)
        if sound["kind"] == "tone" and self.chance(0.5):
            if self.chance(0.5):
                return _roved(sound | {"phase_deg": 0}, "phase_deg", 180)
            return _roved(sound, "frequency_hz", self.site_hz * self.spread(0.03, 0.3))
        return sound

    def level_rove_db(self) -> float:
        return self.spread(1, 10) if self.chance(0.35) else 0

    def in_quiet(self) -> _Pair:
        self.level_db_spl = self.between(30, 75)
        signal = self.signal()
        return lambda db: (signal | {"gain_db": 1.5 * db}, signal | {"gain_db": "off"})

    def masked(self) -> _Pair:
        """The masker is on for as long as the signal. At times it is the masker that varies."""
        self.level_db_spl = min(self.level_db_spl, 75)
        masker = self.noise(self.body_ms) if self.chance(0.8) else self.complex(self.body_ms)
        if masker["kind"] == "noise" and self.chance(0.25):
            notch = self.between(0.1, 0.8)
            edges_hz = masker["low_hz"], masker["high_hz"]
            masker["notch_hz"] = [self.site_hz + notch * (hz - self.site_hz) for hz in edges_hz]
        masker = _roved(masker, "level_db_spl", self.level_rove_db() / 2)
        self.level_db_spl += self.between(0, 15)
        signal, masker_varies = self.signal(), self.chance(0.12)

        def pair(db: float) -> tuple[_Sound, _Sound]:
            raised_db = min(-db, 25) if masker_varies else 0
            noise = masker | {"gain_db": raised_db}
            target = _mix(noise, signal | {"gain_db": db + raised_db})
            return target, _mix(noise, signal | {"gain_db": "off"})

        return pair

    def level(self) -> _Pair:
        sound, easy_db = self.source(self.body_ms), self.sign() * self.spread(3, 12)
        return lambda db: (sound | {"gain_db": _scaled(easy_db, db)}, sound)

    def pitch(self) -> _Pair:
        sound = self.tone(self.body_ms) if self.chance(0.6) else self.complex(self.body_ms)
        if sound["kind"] == "tone" and self.chance(0.4):
            sound = _roved(sound | {"phase_deg": 0}, "phase_deg", 180)
        easy, rove_db = self.sign() * self.spread(2, 15), self.level_rove_db()

        def shifted(percent: float) -> _Sound:
            inner = sound.get("stimulus", sound) | {"shift_percent": percent}
            whole = sound | {"stimulus": inner} if "stimulus" in sound else inner
            return _roved(_mix(whole) | {"gain_db": 0}, "gain_db", rove_db)

        return lambda db: (shifted(_scaled(easy, db)), shifted(0))

    def spectral_edge(self) -> _Pair:
        sound, easy = self.noise(self.body_ms, 0.6), self.sign() * self.spread(0.1, 0.25)
        edge, rove_db = "low_hz" if self.chance(0.5) else "high_hz", self.level_rove_db()

        def moved(octaves: float) -> _Sound:
            return _roved(sound | {edge: self.site_hz * 2**octaves}, "level_db_spl", rove_db)

        return lambda db: (moved(_scaled(easy, db)), moved(0))

    def profile(self) -> _Pair:
        """One of several tones changes in level."""
        self.level_db_spl = min(self.level_db_spl, 70)
        tone, ratio, rove_db = self.tone(self.body_ms), self.spread(1.1, 1.5), self.level_rove_db()
        others = [tone | {"frequency_hz": self.site_hz * ratio**step} for step in (-2, -1, 1, 2)]
        easy_db = self.sign() * self.spread(5, 15)

        def chord(gain_db: float) -> _Sound:
            tones = _mix(tone | {"gain_db": gain_db}, *others)
            return _roved(tones | {"gain_db": 0}, "gain_db", rove_db)

        return lambda db: (chord(_scaled(easy_db, db)), chord(0))

    def duration(self) -> _Pair:
        usual_ms = 0.65 * self.body_ms
        sound, easy = self.source(usual_ms), self.sign() * self.spread(0.1, 0.33)
        return lambda db: (sound | {"duration_ms": usual_ms * (1 + _scaled(easy, db))}, sound)

    def asynchrony(self) -> _Pair:
        """A brief sound comes earlier or later, during a quieter noise."""
        pip = self.source(self.spread(3, 0.3 * self.body_ms))
        bed = self.noise(self.body_ms) | {"gain_db": -self.between(10, 40)}
        usual_ms, easy = 0.35 * self.body_ms, self.sign() * self.spread(0.2, 0.95)

        def at(share: float) -> _Sound:
            return _mix(bed, pip | {"onset_ms": usual_ms * (1 + share)})

        return lambda db: (at(_scaled(easy, db)), at(0))


KINDS = {
    "in_quiet": 0.14,
    "masked": 0.36,
    "level": 0.1,
    "pitch": 0.15,
    "spectral_edge": 0.05,
    "profile": 0.07,
    "duration": 0.06,
    "asynchrony": 0.07,
}
"""Each kind's share of the tasks."""


def drawn_task(random: np.random.Generator) -> PretrainingTask:
    draw, kind = _Draw(random), str(random.choice(list(KINDS), p=list(KINDS.values())))
    ear, pair = draw.ear(), getattr(draw, kind)()
    before_ms, after_ms = (draw.spread(3, 40) for _ in range(2))

    def delayed(strength_db: float) -> tuple[_Sound, _Sound]:
        target, reference = (_mix(each) | {"onset_ms": before_ms} for each in pair(strength_db))
        return target, reference

    return PretrainingTask(kind, ear, delayed, math.ceil(before_ms + draw.body_ms + after_ms))
