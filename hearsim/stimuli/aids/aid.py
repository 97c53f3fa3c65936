"""What every hearing aid offers."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, Discriminator, Field, Tag

from hearsim.base.component import Component
from hearsim.base.errors import ParameterError
from hearsim.base.methods import MethodsContext, amount, by_frequency
from hearsim.base.units import FloatArray, Number
from hearsim.stimuli.sound import Sound, rms_pa

HearingLevels = Mapping[float, float]
"""An audiogram: dB HL by frequency in Hz."""

_LIMITER_RELEASE_S = 0.01
_USUAL_LIMIT_DB_SPL, _MOST_LIMIT_DB_SPL, _LIMIT_ABOVE_LOSS_DB = 120.0, 135.0, 20.0


def _in_order(points: dict[float, float]) -> dict[float, float]:
    if not points:
        raise ValueError("needs a value for at least one frequency")
    if (lowest_hz := min(points)) < 20:
        raise ValueError(f"{lowest_hz:g} Hz is below the range of hearing; is it in kHz?")
    return dict(sorted(points.items()))


def _form(value: Any) -> str:
    return "<by frequency>" if isinstance(value, Mapping) else "<number>"


_Gain = Annotated[Number, Field(ge=-120, le=100)]
_Ratio = Annotated[Number, Field(ge=1, le=100)]
_Level = Annotated[Number, Field(ge=-30, le=130)]
_ONE, _ORDERED, _BY_FREQUENCY = Tag("<number>"), AfterValidator(_in_order), Tag("<by frequency>")
Gains = Annotated[
    Annotated[_Gain, _ONE] | Annotated[dict[Number, _Gain], _ORDERED, _BY_FREQUENCY],
    Discriminator(_form),
]
Ratios = Annotated[
    Annotated[_Ratio, _ONE] | Annotated[dict[Number, _Ratio], _ORDERED, _BY_FREQUENCY],
    Discriminator(_form),
]
Levels = Annotated[
    Annotated[_Level, _ONE] | Annotated[dict[Number, _Level], _ORDERED, _BY_FREQUENCY],
    Discriminator(_form),
]


def read_at(curve: float | Mapping[float, float], frequencies_hz: ArrayLike) -> FloatArray:
    """Interpolated on log frequency. Beyond the points that are given, the edge values hold."""
    points = sorted(curve.items()) if isinstance(curve, Mapping) else [(1000.0, curve)]
    known_hz, values = np.transpose(points)
    return np.asarray(np.interp(np.log(np.maximum(frequencies_hz, 1)), np.log(known_hz), values))


class Aid(Component, family="aid"):
    """Processing between the sound and the ear."""

    cpu_s_per_s: ClassVar[float] = 0.05
    """The rough price of a second of sound, for sizing tasks and for `hearsim plan`."""

    def __hash__(self) -> int:
        return hash(self.kind)  # parameters may be maps and lists; equality tells aids apart

    @property
    def reads_audiogram(self) -> bool:
        """Whether `process` needs the wearer's audiogram. Otherwise it gets None."""
        return False

    def check(self, audiogram: HearingLevels | None) -> None:
        """Raise a ParameterError if it cannot work for this wearer."""
        if self.reads_audiogram and audiogram is None:
            hint = ", or give the aid `fitted_to`" * isinstance(self, Prescribed)
            raise ParameterError(
                (), f"{self.kind} is fitted to the listener's `audiogram`; add one{hint}"
            )

    @abstractmethod
    def process(self, sound: Sound, audiogram: HearingLevels | None = None) -> Sound:
        """What reaches the eardrum: as long as `sound`, at its rate, and the same on every call."""


class Amplifier(Aid):
    """Causal gain, and then a limiter."""

    limit_db_spl: Annotated[Number, Field(ge=40, le=_MOST_LIMIT_DB_SPL)] | None = None
    """The level of the loudest tone that it can give. No peak passes that tone's: the gain drops
    at once, and recovers with a time constant of 10 ms. By default it is 120, or for a prescribed
    aid 20 dB more than the greatest loss in dB HL, within 120 to 135."""

    def output_limit_db_spl(self, audiogram: HearingLevels | None = None) -> float:
        """The limit that is in force for this wearer."""
        return self.limit_db_spl or _USUAL_LIMIT_DB_SPL

    @abstractmethod
    def amplify(
        self, pascals: FloatArray, rate_hz: float, audiogram: HearingLevels | None
    ) -> FloatArray:
        """A new array of the same length."""

    def process(self, sound: Sound, audiogram: HearingLevels | None = None) -> Sound:
        self.check(audiogram)
        # From the first sound on, so that silence before it stays silent and changes nothing.
        onset = int(np.argmax(sound.pascals != 0))
        pascals = self.amplify(sound.pascals[onset:], sound.rate_hz, audiogram)
        peak_pa = np.sqrt(2) * rms_pa(self.output_limit_db_spl(audiogram))
        if max(pascals.max(), -pascals.min()) > peak_pa:
            from hearsim.stimuli.aids.kernels import limit

            limit(pascals, peak_pa, np.exp(-1 / (_LIMITER_RELEASE_S * sound.rate_hz)))
        return Sound(np.pad(pascals, (onset, 0)) if onset else pascals, sound.rate_hz)

    def methods_additions(self, context: MethodsContext) -> list[str]:
        audiogram = context.listener.audiogram if context.listener else None
        limit = amount(self.output_limit_db_spl(audiogram), "dB SPL")
        return [f"Its output was limited to the peak pressure of a tone at {limit}"]


class Prescribed(Amplifier):
    """An amplifier whose gains follow from an audiogram."""

    fitted_to: Levels | None = None
    """dB HL, one number or by frequency in Hz, to fit it to in place of the listener's
    audiogram."""
    high_hz: Annotated[Number, Field(ge=1000)] = 10_000.0
    """The top of its band. Above it the gain returns to 0 dB, by 48 dB an octave."""

    @property
    def reads_audiogram(self) -> bool:
        return self.fitted_to is None

    def output_limit_db_spl(self, audiogram: HearingLevels | None = None) -> float:
        """The usual limit would lie below the threshold of a profound loss."""
        levels = audiogram if self.fitted_to is None else self.fitted_to
        worst_db = max(levels.values()) if isinstance(levels, Mapping) else levels or 0.0
        needed_db_spl = min(worst_db + _LIMIT_ABOVE_LOSS_DB, _MOST_LIMIT_DB_SPL)
        return self.limit_db_spl or max(needed_db_spl, _USUAL_LIMIT_DB_SPL)

    def loss_db(self, audiogram: HearingLevels | None, frequencies_hz: ArrayLike) -> FloatArray:
        """Of the ear that it is fitted to."""
        levels = audiogram if self.fitted_to is None else self.fitted_to
        assert levels is not None
        return read_at(levels, frequencies_hz)

    def methods_fitting(self) -> str:
        """The audiogram from which the gains follow."""
        if self.fitted_to is None:
            return "the listener's audiogram"
        return f"a hearing loss of {by_frequency(self.fitted_to, 'dB HL')}"
