"""Calibrated sound: pressure in pascals, together with its sample rate."""

import math
from dataclasses import dataclass
from os import PathLike

import numpy as np
import soxr
from numpy.typing import ArrayLike

from hearsim.base.errors import InputError
from hearsim.base.files import InputFile
from hearsim.base.units import MAX_LEVEL_DB_SPL, OFF, FloatArray
from hearsim.stimuli.corpora.audio_files import Channel, read_audio

REFERENCE_PA = 20e-6


def rms_pa(level_db_spl: float) -> float:
    return REFERENCE_PA * math.pow(10, level_db_spl / 20)


def rms(samples: FloatArray) -> float:
    return math.sqrt(np.mean(np.square(samples)))


def samples_in(duration_ms: float, rate_hz: float) -> int:
    return round(duration_ms * rate_hz / 1000)


@dataclass(frozen=True, init=False, eq=False)
class Sound:
    """One channel of sound pressure at the eardrum."""

    pascals: FloatArray
    rate_hz: float

    def __init__(self, pascals: ArrayLike, rate_hz: float) -> None:
        samples = np.array(pascals, dtype=np.float64)
        if samples.ndim != 1:
            raise InputError(f"a sound has one channel, but its array has shape {samples.shape}")
        if samples.size == 0:
            raise InputError("the sound is empty")
        if not np.isfinite(samples).all():
            first = int(np.argmin(np.isfinite(samples)))
            raise InputError(f"sample {first} of the sound is {samples[first]}, not finite")
        if not 0 < rate_hz < math.inf:
            raise InputError(f"rate_hz must be positive, not {rate_hz}")
        samples.flags.writeable = False
        object.__setattr__(self, "pascals", samples)
        object.__setattr__(self, "rate_hz", rate_hz)
        if self.level_db_spl > MAX_LEVEL_DB_SPL + 1e-6:
            raise InputError(
                f"the sound is at {self.level_db_spl:.1f} dB SPL, above the limit, "
                f"{MAX_LEVEL_DB_SPL:g} dB SPL; are its samples in pascals?"
            )

    @classmethod
    def read(
        cls,
        path: str | PathLike[str],
        *,
        level_db_spl: float | None = None,
        full_scale_db_spl: float | None = None,
        channel: Channel | None = None,
    ) -> "Sound":
        """Read an audio file, and scale it to the RMS level `level_db_spl`.

        For a calibrated file, give `full_scale_db_spl` instead: the level of samples with an RMS of
        1. `channel` selects one channel of a file that has several.
        """
        samples, rate_hz = read_audio(InputFile.at(path), channel)
        return cls(calibrate(samples, level_db_spl, full_scale_db_spl, str(path)), rate_hz)

    @property
    def duration_ms(self) -> float:
        return 1000 * len(self.pascals) / self.rate_hz

    @property
    def level_db_spl(self) -> float:
        """The RMS level of the whole sound."""
        pressure_pa = rms(self.pascals)
        return 20 * math.log10(pressure_pa / REFERENCE_PA) if pressure_pa else OFF

    def resampled(self, rate_hz: float) -> "Sound":
        """Return the sound at another sample rate."""
        if rate_hz == self.rate_hz:
            return self
        return Sound(resample(self.pascals, self.rate_hz, rate_hz), rate_hz)


def resample(samples: FloatArray, from_hz: float, to_hz: float) -> FloatArray:
    return samples if from_hz == to_hz else soxr.resample(samples, from_hz, to_hz, quality="VHQ")


def calibrate(
    samples: FloatArray, level_db_spl: float | None, full_scale_db_spl: float | None, name: str
) -> FloatArray:
    """Turn the samples of the recording `name` into pascals."""
    if level_db_spl is None and full_scale_db_spl is not None:
        return samples * rms_pa(full_scale_db_spl)
    if level_db_spl is None or full_scale_db_spl is not None:
        raise InputError(f"{name} needs exactly one of level_db_spl and full_scale_db_spl")
    if not samples.any():
        raise InputError(f"{name} is silent, so it cannot be set to a level")
    return samples * (rms_pa(level_db_spl) / rms(samples))
