"""The base classes of hearing aids."""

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
    """Read a curve at these frequencies, interpolating on log frequency and holding its edges."""
    points = sorted(curve.items()) if isinstance(curve, Mapping) else [(1000.0, curve)]
    known_hz, values = np.transpose(points)
    return np.asarray(np.interp(np.log(np.maximum(frequencies_hz, 1)), np.log(known_hz), values))


class Aid(Component, family="aid"):
    """The base class of hearing aids and other processing before the ear.

    A subclass defines `process`. `as_aid` makes an aid from a function or a PyTorch module.
    """

    cpu_s_per_s: ClassVar[float] = 0.05
    """The rough CPU seconds for each second of sound, for scheduling and for `hearsim plan`."""

    def __hash__(self) -> int:
        return hash(self.kind)  # parameters may be maps and lists; equality tells aids apart

    @property
    def reads_audiogram(self) -> bool:
        """Whether `process` needs the wearer's audiogram. Otherwise it gets None."""
        return False

    def check(self, audiogram: HearingLevels | None) -> None:
        """Raise a ParameterError if the aid cannot work for a wearer with this audiogram."""
        if self.reads_audiogram and audiogram is None:
            hint = ", or give the aid `fitted_to`" * isinstance(self, Prescribed)
            raise ParameterError(
                (), f"{self.kind} is fitted to the listener's `audiogram`; add one{hint}"
            )

    def remaining_delay_ms(self, audiogram: HearingLevels | None) -> float:
        """The time by which the output of `process` lags its input."""
        return 0.0

    @abstractmethod
    def process(self, sound: Sound, audiogram: HearingLevels | None = None) -> Sound:
        """Return the sound that reaches the eardrum, with the duration and rate of `sound`.

        `audiogram` is the wearer's if `reads_audiogram` is true, and otherwise None. The same input
        must always give the same output.
        """


class Amplifier(Aid):
    """The base class of aids that apply a causal gain and then a limiter."""

    limit_db_spl: Annotated[Number, Field(ge=40, le=_MOST_LIMIT_DB_SPL)] | None = None
    """The level of the loudest tone that the aid can give. At any peak above that tone's, the gain
    drops at once, and recovers with a time constant of 10 ms. By default it is 120, or for a
    prescribed aid 20 dB more than the greatest loss in dB HL, within 120 to 135."""

    def output_limit_db_spl(self, audiogram: HearingLevels | None = None) -> float:
        """The limit that is in force for this wearer."""
        return self.limit_db_spl or _USUAL_LIMIT_DB_SPL

    @abstractmethod
    def amplify(
        self, pascals: FloatArray, rate_hz: float, audiogram: HearingLevels | None
    ) -> FloatArray:
        """Return the amplified samples in pascals, before the limiter, as a new array of equal
        length."""

    def process(self, sound: Sound, audiogram: HearingLevels | None = None) -> Sound:
        self.check(audiogram)
        # Processing starts at the first sound, so that leading silence changes nothing.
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
    """The hearing loss to which the aid is fitted in place of the listener's audiogram: dB HL, as
    one number or by frequency in Hz."""
    high_hz: Annotated[Number, Field(ge=1000)] = 10_000.0
    """The top of the aid's band. Above it the gain returns to 0 dB, by 48 dB an octave."""

    @property
    def reads_audiogram(self) -> bool:
        return self.fitted_to is None

    def output_limit_db_spl(self, audiogram: HearingLevels | None = None) -> float:
        """The limit, raised where the usual one would lie below the threshold of a profound
        loss."""
        levels = audiogram if self.fitted_to is None else self.fitted_to
        worst_db = max(levels.values()) if isinstance(levels, Mapping) else levels or 0.0
        needed_db_spl = min(worst_db + _LIMIT_ABOVE_LOSS_DB, _MOST_LIMIT_DB_SPL)
        return self.limit_db_spl or max(needed_db_spl, _USUAL_LIMIT_DB_SPL)

    def loss_db(self, audiogram: HearingLevels | None, frequencies_hz: ArrayLike) -> FloatArray:
        """Return the hearing loss to which the aid is fitted, at these frequencies."""
        levels = audiogram if self.fitted_to is None else self.fitted_to
        assert levels is not None
        return read_at(levels, frequencies_hz)

    def methods_fitting(self) -> str:
        """The audiogram from which the gains follow."""
        if self.fitted_to is None:
            return "the listener's audiogram"
        return f"a hearing loss of {by_frequency(self.fitted_to, 'dB HL')}"
