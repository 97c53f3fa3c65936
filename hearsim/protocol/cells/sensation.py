"""Sensation levels: which parts of a stimulus have one, and what they refer to."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hearsim.analysis.measure.measure import AUDIOMETRIC_HZ
from hearsim.base.errors import InputError, KeyPath, ParameterError, inside, suggest
from hearsim.base.files import InputFile
from hearsim.base.tables.cells import matching
from hearsim.base.units import OFF
from hearsim.periphery.audiograms.files import read_thresholds_db_spl
from hearsim.periphery.periphery import Periphery
from hearsim.protocol.reading.errors import checking
from hearsim.stimuli.source import Source
from hearsim.stimuli.stimulus import Stimulus

_thresholds = lru_cache(maxsize=8)(read_thresholds_db_spl)


class SensationPart(NamedTuple):
    """A sound whose level is given in dB SL."""

    path: KeyPath
    source: Source
    start_ms: float
    column: str
    """Where the results show the level that was played."""

    @property
    def frequencies_hz(self) -> tuple[float, ...]:
        """Where an audiogram is read for this sound."""
        if self.source.sl_re == "pta":
            return AUDIOMETRIC_HZ
        return tuple(sorted({hz for band in self.source.bands_hz for hz in _standing_for(*band)}))


def _standing_for(low_hz: float, high_hz: float) -> tuple[float, ...]:
    """A band's audiometric frequencies or, if it has under two, its centre."""
    within = tuple(each for each in AUDIOMETRIC_HZ if low_hz <= each <= high_hz)
    # A band from near 0 Hz has nearly all its power in the top two octaves.
    return within if len(within) > 1 else (math.sqrt(max(low_hz, high_hz / 4) * high_hz),)


def sensation_parts(stimulus: Stimulus) -> list[SensationPart]:
    found = [
        (path, part, start_ms)
        for path, part, start_ms in stimulus.walk()
        if isinstance(part, Source) and part.level_db_sl is not None
    ]
    return [
        SensationPart(
            path,
            source,
            start_ms,
            "_".join(map(str, ("played", *(path if len(found) > 1 else ()), "db_spl"))),
        )
        for path, source, start_ms in found
    ]


def standard_part(part: SensationPart, reference: Stimulus) -> SensationPart:
    """The sound whose threshold counts for `part`: the same source in the reference, if it is on.

    If each interval had its own threshold, their errors would differ, and level would be a cue.
    """
    own = part.source
    for each in sensation_parts(reference):
        same = (each.path, each.source.kind, each.source.sl_re) == (part.path, own.kind, own.sl_re)
        if same and OFF not in (own.level_db_sl, each.source.level_db_sl):
            return each
    return part


def _filed_threshold_db_spl(part: SensationPart, file: InputFile, listener: str) -> float:
    """The listener's threshold for this sound, from a file of thresholds by frequency."""
    by_listener = _thresholds(file)
    listener = matching(listener, filter(None, by_listener)) or listener
    if listener not in by_listener and None not in by_listener:
        options = suggest(listener, map(str, by_listener))
        raise InputError(f"{file.path} has no thresholds for the listener '{listener}'; {options}")
    known_hz, thresholds_db_spl = by_listener[listener if listener in by_listener else None]
    covered = [each for each in part.frequencies_hz if min(known_hz) <= each <= max(known_hz)]
    if not covered:
        raise InputError(
            f"{file.path} has thresholds from {min(known_hz):g} to {max(known_hz):g} Hz, "
            f"and none for {part.frequencies_hz[0]:g} Hz"
        )
    order = np.argsort(known_hz)
    known = np.log(known_hz)[order], np.asarray(thresholds_db_spl)[order]
    return float(np.interp(np.log(covered), *known).mean())


def with_filed_thresholds(
    target: Stimulus, reference: Stimulus, periphery: Periphery, listener: str
) -> tuple[Stimulus, Stimulus]:
    """Both stimuli, with the listener's threshold in place of each `sl_re` that names a file.

    Raises a ParameterError if the file or the ear has no threshold for a sensation level.
    """

    def filled(stimulus: Stimulus) -> Stimulus:
        for part in sensation_parts(stimulus):
            with inside(*part.path):
                found_db_spl = _checked(standard_part(part, reference), periphery, listener)
            if found_db_spl is not None:
                with checking(*part.path):
                    stimulus = stimulus.changed(part.path, sl_re=found_db_spl)
        return stimulus

    return filled(target), filled(reference)


def _checked(part: SensationPart, periphery: Periphery, listener: str) -> float | None:
    """The threshold if it comes from a file, and otherwise None."""
    try:
        if isinstance(part.source.sl_re, InputFile):
            return _filed_threshold_db_spl(part, part.source.sl_re, listener)
        if part.source.sl_re in ("audiogram", "pta"):
            for frequency_hz in part.frequencies_hz:
                periphery.check_audiogram(frequency_hz)
    except InputError as error:
        raise ParameterError("sl_re", str(error)) from None
    return None
