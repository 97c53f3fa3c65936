"""Nodes for thresholds in quiet, to which sensation levels refer."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hearsim.analysis.measure.measure import Ear
from hearsim.analysis.thresholds import quiet
from hearsim.base.seeds import Seed
from hearsim.engine.cache.cache import Arrays
from hearsim.engine.costs import practice_s, trial_cost
from hearsim.engine.nodes.node import Context, Node
from hearsim.procedures.models.setup import Setup
from hearsim.stimuli.aids.threshold import SEARCH_MS
from hearsim.stimuli.source import Source

KEYED_SEPARATELY = True  # Only trials in dB SL need this code, and `level_code` adds it to theirs.


@dataclass(frozen=True, eq=False)
class ToneThreshold(Node):
    """One point of the model's own audiogram, in dB SPL; NaN if the ear never responds."""

    title = "model audiogram"
    ear: Ear
    frequency_hz: float
    seed: Seed

    @property
    def inputs(self) -> list[Any]:
        return [self.ear, self.frequency_hz, self.seed]

    @property
    def cpu_s(self) -> float:
        return 0.3 + self.ear.listener.aiding_s(SEARCH_MS)

    def compute(self, context: Context) -> Arrays:
        seed = self.seed.child("audiogram", repr(self.frequency_hz))
        periphery, listener, fibres = self.ear
        found = periphery.threshold_db_spl(self.frequency_hz, listener.unaided, fibres, seed)
        found = listener.aided_threshold_db_spl(self.frequency_hz, found)
        return {"db_spl": np.array(math.nan if found is None else found)}


@dataclass(frozen=True, eq=False)
class StimulusThreshold(Node):
    """An observer's threshold for one sound in quiet, in dB SPL; NaN if it has none."""

    title = "threshold in quiet"
    silent: Setup
    """Its target and reference are both the sound alone, turned off."""

    @classmethod
    def of(cls, setup: Setup, source: Source, start_ms: float) -> "StimulusThreshold":
        return cls(quiet.silent_setup(setup, source, start_ms))

    @property
    def inputs(self) -> list[Any]:
        return [self.silent]

    @property
    def cpu_s(self) -> float:
        trials_s = quiet.MOST_TRIALS * trial_cost([self.silent], 2).cpu_s
        return trials_s + quiet.PRACTICE_ROUNDS * practice_s(self.silent)

    def compute(self, context: Context) -> Arrays:
        return {"db_spl": np.array(quiet.threshold_db_spl(self.silent, context.responses))}
