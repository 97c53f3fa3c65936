"""One plugin of each family, written with only what release 0.1 offered."""

from typing import Literal

import numpy as np
import pandas as pd

from hearsim.analysis import Analysis
from hearsim.analysis.measure import SoundMeasure
from hearsim.base.files import FilePath
from hearsim.observers import ScoringObserver
from hearsim.periphery import Gammatone, Neurogram, Periphery
from hearsim.periphery.periphery import Cost
from hearsim.procedures import AdaptiveTrack, Procedure, Tracker
from hearsim.procedures.procedure import Layout
from hearsim.procedures.track import Series


class Counter(Periphery):
    """One channel of Poisson spikes: five a bin in silence, and more with the sound pressure."""

    kind: Literal["counter"] = "counter"
    gain_file: FilePath | None = None

    def respond(self, sound, listeners, subject, seed, bin_ms):
        gain = float(self.gain_file.read()) if self.gain_file else 1000.0
        starts = np.arange(0, len(sound.pascals), round(bin_ms * sound.rate_hz / 1000))
        rates = 5 + gain * np.maximum.reduceat(np.abs(sound.pascals), starts)
        counts = seed.generator().poisson(rates)[None, None]
        return [Neurogram(counts, np.array([1000.0]), bin_ms, sound.duration_ms)] * len(listeners)

    def cost(self, duration_ms, listeners, bin_ms):
        return Cost(1e-4, 0)


class NoisyGammatone(Gammatone):
    """A built-in ear without noise, to which `respond` adds some."""

    kind: Literal["noisy_gammatone"] = "noisy_gammatone"

    def respond(self, sound, listeners, subject, seed, bin_ms):
        return [
            Neurogram(
                each.counts + seed.generator().random(each.counts.shape),
                each.cfs_hz,
                bin_ms,
                each.duration_ms,
            )
            for each in super().respond(sound, listeners, subject, seed, bin_ms)
        ]


class Total(ScoringObserver):
    """The sum of the whole response."""

    kind: Literal["total"] = "total"

    def score(self, response, memory):
        return float(response.counts.sum())


class TwoIntervals(Procedure):
    """The target is in one of two intervals."""

    kind: Literal["two_intervals"] = "two_intervals"

    @property
    def answers(self):
        return 2

    @property
    def intervals_per_trial(self):
        return 2

    def layout(self, seed):
        target = int(seed.generator().integers(2))
        return Layout((target == 0, target == 1), target)

    def choose(self, evidence, observer, criterion, seed):
        return int(np.argmax(evidence))


class _Descent(Tracker):
    def __init__(self, start):
        self.value = start

    def update(self, correct):
        self.value -= 10 * correct
        self.stopped = None if correct else "reversals"

    def summary(self):
        return {"reversals": [self.value]}


class Descending(AdaptiveTrack):
    """Goes down in steps of 10 until the first wrong answer."""

    kind: Literal["descending"] = "descending"
    start: float = 60.0

    def series(self):
        return [Series(0, self.start, 12)]

    def known_values(self):
        return [self.start]

    def easiest(self, easier):
        return self.start

    @property
    def typical_trials(self):
        return 6

    def tracker(self, terrain):
        assert terrain.easier == "higher"
        return _Descent(self.start)


class Ratio(SoundMeasure):
    """The listener's total response over a normal ear's."""

    kind: Literal["ratio"] = "ratio"

    def check(self, periphery, duration_ms):
        pass

    def reference(self, normal, clean, seed):
        response = normal.periphery.neurogram(clean, normal.listener, normal.subject, seed)
        return {"total": np.array(response.counts.sum())}

    def compare(self, ear, sound, reference, seed):
        response = ear.periphery.neurogram(sound, ear.listener, ear.subject, seed)
        return float(response.counts.sum() / reference["total"])

    def hearing_s(self, ear, duration_ms):
        return 0.001


class Rows(Analysis):
    """Counts the rows of its source."""

    kind: Literal["rows"] = "rows"

    def _columns(self):
        return {}

    def _factors(self, table):
        return []

    def _analyse(self, table):
        return pd.DataFrame({"rows": [len(table)]})
