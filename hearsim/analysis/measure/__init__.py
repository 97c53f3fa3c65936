"""Measures: numbers that come from the ear alone, with no observer and no trials."""

from hearsim.analysis.measure.measure import Ear, SoundMeasure

__all__ = ["Ear", "SoundMeasure"]
