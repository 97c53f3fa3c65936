"""Stimuli that make a sound of their own, at a level."""

import math
from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Self

from pydantic import PlainValidator, ValidationInfo, model_validator

from hearsim.base.errors import ParameterError, suggest
from hearsim.base.files import InputFile, locate
from hearsim.base.methods import MethodsContext, amount, quoted
from hearsim.base.units import MAX_LEVEL_DB_SPL, Decibels, FloatArray, NonNegative, SoundLevel
from hearsim.stimuli.shaping import RampShape, ramped
from hearsim.stimuli.sound import rms_pa
from hearsim.stimuli.stimulus import Stage, Stimulus

_WORDS = ("stimulus", "audiogram", "pta")


def _reference(value: Any, info: ValidationInfo) -> str | float | InputFile:
    if isinstance(value, int | float):
        if isinstance(value, bool) or not math.isfinite(value):
            raise ValueError(f"expected {', '.join(_WORDS)}, a file or a threshold in dB SPL")
        return float(value)
    if isinstance(value, str) and "." not in value:
        if value not in _WORDS:
            raise ValueError(f"'{value}' is neither an option nor a file; {suggest(value, _WORDS)}")
        return value
    return locate(value, info)


SensationReference = Annotated[
    str | float | InputFile, PlainValidator(_reference, json_schema_input_type=str | float)
]


def absolute_level(level_db_spl: float) -> dict[str, Any]:
    """The parameters that replace a sensation level."""
    return {"level_db_spl": level_db_spl, "level_db_sl": None, "sl_re": None}


class Source(Stimulus):
    """The base class of stimuli that make a sound of their own, with a level and ramps.

    A subclass defines `body_ms` and `waveform`.
    """

    level_keys: ClassVar[tuple[str, ...]] = ("level_db_spl", "level_db_sl")
    """The names of the parameters that can give the level. Exactly one of them must be set."""

    level_db_spl: SoundLevel | None = None
    """The RMS level before ramps, gaps and padding, or `off`."""
    level_db_sl: Decibels | None = None
    """The level above the threshold that `sl_re` names, or `off`."""
    sl_re: SensationReference | None = None
    """The threshold that counts as 0 dB SL. `stimulus` is this listener's and observer's threshold
    for this sound in quiet. `audiogram` is the model's own threshold for tones at this sound's
    frequencies, and `pta` its average from 125 to 8000 Hz. It can also be a file of thresholds by
    frequency, or a level, in dB SPL."""
    ramp_ms: NonNegative = 0.0
    """The length of the ramp at each end, within the duration."""
    ramp_shape: RampShape = "raised_cosine"
    """The shape of the ramps: `raised_cosine`, `linear`, or `gaussian`, which is three standard
    deviations long."""

    @abstractmethod
    def waveform(self, stage: Stage) -> FloatArray:
        """Return the samples without ramps, normally scaled to an RMS of 1.

        The array lasts `body_ms` at `stage.rate_hz`, and a value of 1 is played at `unit_db_spl`.
        All randomness must come from `stage.seed`.
        """

    @property
    def band_hz(self) -> tuple[float, float]:
        """The lowest and highest frequency of the sound, at which an audiogram is read for it."""
        return 125.0, 8000.0

    @property
    def bands_hz(self) -> tuple[tuple[float, float], ...]:
        """The parts of `band_hz` that hold sound, which are two if it has a notch."""
        return (self.band_hz,)

    @property
    def awaits_threshold(self) -> bool:
        return self.level_db_sl is not None and not isinstance(self.sl_re, float)

    def unshifted(self) -> Self:
        """Return the sound without its frequency shift, for finding the threshold of 0 dB SL.

        If a shift changed that threshold, the level would be a cue.
        """
        return self.changed((), shift_percent=0) if hasattr(self, "shift_percent") else self

    def unit_db_spl(self, rate_hz: float) -> float:
        """Return the level in dB SPL at which a `waveform` with an RMS of 1 is played."""
        if self.level_db_sl is not None and isinstance(self.sl_re, float):
            return self.sl_re + self.level_db_sl
        if self.level_db_spl is None:
            raise ParameterError("level_db_sl", "needs a listener, so it works only in a protocol")
        return self.level_db_spl

    def own_db_spl(self, rate_hz: float) -> float:
        return self.unit_db_spl(rate_hz)

    def body(self, stage: Stage) -> FloatArray:
        pascals = self.waveform(stage) * rms_pa(self.unit_db_spl(stage.rate_hz))
        return ramped(pascals, self.ramp_ms, stage.rate_hz, self.ramp_shape)

    @model_validator(mode="after")
    def _check_level(self) -> Self:
        given = [key for key in self.level_keys if getattr(self, key) is not None]
        if not given:
            raise ParameterError((), f"needs a level: {' or '.join(self.level_keys)}")
        if len(given) > 1:
            raise ParameterError(given[1], f"give either this or {given[0]}, not both")
        if self.level_db_sl is not None and self.sl_re is None:
            raise ParameterError(
                "level_db_sl", f"needs its reference in `sl_re`: {', '.join(_WORDS)} or a file"
            )
        if self.level_db_sl is None and self.sl_re is not None:
            raise ParameterError("sl_re", "applies only to level_db_sl")
        if isinstance(self.sl_re, float) and self.unit_db_spl(math.inf) > MAX_LEVEL_DB_SPL:
            raise ParameterError(
                "level_db_sl",
                f"{self.level_db_sl:g} dB over a threshold of {self.sl_re:.1f} dB SPL is above "
                f"the limit, {MAX_LEVEL_DB_SPL:g} dB SPL",
            )
        return self

    def check_body(self, rate_hz: float, start_ms: float) -> None:
        if 2 * self.ramp_ms > self.body_ms:
            raise ParameterError(
                "ramp_ms", f"two ramps of {self.ramp_ms:g} ms do not fit in {self.body_ms:g} ms"
            )

    def methods_level(self) -> str:
        """Return the phrase that follows "Its level was" in a report's Methods."""
        if self.level_db_sl is None:
            return amount(self.level_db_spl or 0.0, "dB SPL")
        if isinstance(self.sl_re, InputFile):
            zero = f"the threshold at its frequencies in the file {quoted(self.sl_re.path.name)}"
        elif isinstance(self.sl_re, float):
            zero = amount(self.sl_re, "dB SPL")
        else:
            zero = {
                "stimulus": "the threshold of the same listener and observer for this sound in "
                "quiet (70.7 % correct with two intervals)",
                "audiogram": "the model ear's own threshold for tones at its frequencies",
                "pta": "the model ear's own mean threshold for tones from 125 to 8000 Hz",
            }[str(self.sl_re)]
        return f"{amount(self.level_db_sl, 'dB SL')}, relative to {zero}"

    def methods_additions(self, context: MethodsContext) -> list[str]:
        shape = {
            "raised_cosine": "raised-cosine",
            "gaussian": "Gaussian (three SDs)",
            "linear": "linear",
        }
        ramps = "It was not ramped on or off"
        if self.ramp_ms:
            ramps = (
                f"Its duration included {shape[self.ramp_shape]} onset and offset ramps of "
                f"{amount(self.ramp_ms, 'ms')}"
            )
        level = f"Its level was {self.methods_level()}" * context.states_level
        if any(getattr(self, key) == -math.inf for key in self.level_keys):
            level = "It was switched off"
        return [level, ramps, *super().methods_additions(context)]
