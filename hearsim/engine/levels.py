"""Turning sensation levels into the sound pressure levels that are played."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from hearsim.analysis.measure.measure import Ear
from hearsim.base.errors import InputError, Mistakes, inside
from hearsim.base.hashing import code_key
from hearsim.base.seeds import Seed
from hearsim.base.units import OFF
from hearsim.engine.nodes.node import Context, Node
from hearsim.engine.nodes.thresholds import StimulusThreshold, ToneThreshold
from hearsim.procedures.models.setup import Setup
from hearsim.protocol.cells.sensation import SensationPart, sensation_parts, standard_part
from hearsim.protocol.reading.errors import collecting
from hearsim.stimuli.stimulus import Stimulus

_WHY_NO_THRESHOLD = {
    "stimulus": "the observer has no threshold for this sound in quiet: it hears it at no level, "
    "or, having no noise in ear or observer, at every level",
    "audiogram": "the ear has no threshold at some frequency of this sound",
    "pta": "the ear has no threshold at some frequency from 125 to 8000 Hz",
}


class SensationLevel(NamedTuple):
    """A sound in dB SL, with the thresholds whose mean is its 0 dB SL."""

    part: SensationPart
    thresholds: Sequence[Node | float]
    """Each is a level in dB SPL, or a node that finds one."""


def ear_thresholds(part: SensationPart, ear: Ear, seed: Seed) -> list[Node | float]:
    """The thresholds for a sensation level that does not depend on an observer."""
    if part.source.level_db_sl == OFF:
        return [0.0]
    if isinstance(part.source.sl_re, float):
        return [part.source.sl_re]
    return [ToneThreshold(ear, frequency_hz, seed) for frequency_hz in part.frequencies_hz]


def _levels(setup: Setup, signal: bool) -> list[SensationLevel]:
    if (pathway := setup.pathway) is None:
        return []
    found, ear = [], Ear(pathway.periphery, pathway.listener, pathway.subject)
    for part in sensation_parts(setup.stimulus(signal)):
        standard = standard_part(part, setup.reference)
        thresholds: list[Node | float]
        if standard.source.sl_re == "stimulus" and standard.source.level_db_sl != OFF:
            with inside("stimulus", *part.path):
                thresholds = [StimulusThreshold.of(setup, standard.source, standard.start_ms)]
        else:
            thresholds = ear_thresholds(standard, ear, setup.seed.frozen())
        found.append(SensationLevel(part, thresholds))
    return found


def nodes_among(levels: Sequence[SensationLevel]) -> list[Node]:
    return [each for level in levels for each in level.thresholds if isinstance(each, Node)]


def threshold_nodes(setup: Setup) -> list[Node]:
    """The thresholds that have to be found before the setup can be played."""
    return nodes_among(_levels(setup, True) + _levels(setup, False))


def level_code(in_db_sl: bool) -> str | None:
    """A key of the code that finds thresholds. Only sounds in dB SL depend on that code."""
    return code_key(ToneThreshold.__module__) if in_db_sl else None


def playable(setup: Setup, context: Context) -> Setup:
    """The setup with every level in dB SPL. Raises Mistakes if one is too high to play."""
    if not any(levels := [_levels(setup, signal) for signal in (False, True)]):
        return setup
    reference, in_reference = in_db_spl(setup.reference, levels[0], context, setup.rate_hz)
    target, in_target = in_db_spl(setup.target, levels[1], context, setup.rate_hz)
    return replace(setup, target=target, reference=reference, notes=(in_reference, in_target))


def in_db_spl(
    stimulus: Stimulus, levels: Sequence[SensationLevel], context: Context, rate_hz: float
) -> tuple[Stimulus, dict[str, float]]:
    """The stimulus with its thresholds filled in, and the level of each part by result column."""
    mistakes = Mistakes()
    for part, thresholds in levels:
        threshold_db_spl = fmean(
            float(context.result(each)["db_spl"]) if isinstance(each, Node) else each
            for each in thresholds
        )
        if math.isnan(threshold_db_spl):
            raise InputError(f"dB SL has no reference: {_WHY_NO_THRESHOLD[str(part.source.sl_re)]}")
        with collecting(mistakes, "stimulus", *part.path):
            stimulus = stimulus.changed(part.path, sl_re=threshold_db_spl)
    with collecting(mistakes, "stimulus"):
        stimulus.check(rate_hz)  # What follows from the level, such as an SNR, is known only now.
    mistakes.raise_any()
    return stimulus, {p.column: stimulus.played_db_spl(p.path, rate_hz) for p, _ in levels}
