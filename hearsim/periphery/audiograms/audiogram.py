"""Audiograms: hearing levels by frequency."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hearsim.base.units import FloatArray

LOWEST_HZ, HIGHEST_HZ = 50.0, 20_000.0
LOWEST_DB_HL, HIGHEST_DB_HL = -30.0, 130.0


def checked_frequency(frequency_hz: float) -> float:
    if not LOWEST_HZ <= frequency_hz <= HIGHEST_HZ:
        raise ValueError(f"{frequency_hz:g} Hz is outside {LOWEST_HZ:g} to {HIGHEST_HZ:g} Hz")
    return frequency_hz


def checked_hearing_level(level_db_hl: float) -> float:
    if not LOWEST_DB_HL <= level_db_hl <= HIGHEST_DB_HL:
        raise ValueError(
            f"{level_db_hl:g} dB HL is outside {LOWEST_DB_HL:g} to {HIGHEST_DB_HL:g} dB HL"
        )
    return level_db_hl


class Audiogram(Mapping[float, float]):
    """Hearing levels in dB HL by rising frequency in Hz. Audiograms with equal values are equal."""

    def __init__(self, levels_db_hl: Mapping[Any, Any]) -> None:
        points = ((float(hz), float(db)) for hz, db in levels_db_hl.items())
        self._levels = {
            checked_frequency(hz): checked_hearing_level(db) for hz, db in sorted(points)
        }
        if not self._levels:
            raise ValueError("an audiogram needs at least one threshold")

    def __getitem__(self, frequency_hz: float) -> float:
        return self._levels[frequency_hz]

    def __iter__(self) -> Iterator[float]:
        return iter(self._levels)

    def __len__(self) -> int:
        return len(self._levels)

    def __hash__(self) -> int:
        return hash(tuple(self._levels.items()))

    def __repr__(self) -> str:
        return f"Audiogram({self._levels})"

    def at(self, frequencies_hz: ArrayLike) -> FloatArray:
        """dB HL, interpolated on log frequency. Beyond the measured range the edge values hold."""
        places = np.log(np.asarray(frequencies_hz, dtype=float))
        return np.asarray(np.interp(places, np.log(list(self)), list(self.values())))


NO_LOSS = Audiogram({1000: 0})

# Bisgaard, Vlaming & Dahlquist (2010), Standard audiograms for the IEC 60118-15 measurement
# procedure, Trends in Amplification 14, 113-120; as the Auditory Modeling Toolbox 1.6.0 lists them.
_STANDARD_HZ = (250, 375, 500, 750, 1000, 1500, 2000, 3000, 4000, 6000)
_STANDARD_DB_HL = {
    "N1": (10, 10, 10, 10, 10, 10, 15, 20, 30, 40),
    "N2": (20, 20, 20, 22.5, 25, 30, 35, 40, 45, 50),
    "N3": (35, 35, 35, 35, 40, 45, 50, 55, 60, 65),
    "N4": (55, 55, 55, 55, 55, 60, 65, 70, 75, 80),
    "N5": (65, 67.5, 70, 72.5, 75, 80, 80, 80, 80, 80),
    "N6": (75, 77.5, 80, 82.5, 85, 90, 90, 95, 100, 100),
    "N7": (90, 92.5, 95, 100, 105, 105, 105, 105, 105, 105),
    "S1": (10, 10, 10, 10, 10, 10, 15, 30, 55, 70),
    "S2": (20, 20, 20, 22.5, 25, 35, 55, 75, 95, 95),
    "S3": (30, 30, 35, 47.5, 60, 70, 75, 80, 80, 85),
}
STANDARD_AUDIOGRAMS = {
    name: Audiogram(dict(zip(_STANDARD_HZ, levels, strict=True)))
    for name, levels in _STANDARD_DB_HL.items()
}
