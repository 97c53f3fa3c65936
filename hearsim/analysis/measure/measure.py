"""The base classes of measures, and the model's own audiogram."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, final

from numpy.typing import NDArray
from pydantic import Field

from hearsim.base.component import Component
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.methods import MethodsContext, amounts, listed, quoted, setting_text
from hearsim.base.seeds import Seed
from hearsim.base.units import Count, Positive
from hearsim.periphery.listener import HEALTHY, Listener
from hearsim.periphery.periphery import Periphery
from hearsim.periphery.tail import Timing, aid_tail_ms
from hearsim.stimuli.sound import Sound

AUDIOMETRIC_HZ = (125.0, 250.0, 500.0, 1000.0, 2000.0, 4000.0, 8000.0)
MEASURED_BIN_MS = 1.0
"""The bin width that is assumed if a measure's is unknown."""
Reference = Mapping[str, NDArray[Any]]
"""What a measure keeps of the normal ear's response. It is cached, and listeners share it."""


class Ear(NamedTuple):
    """One simulated ear: a periphery, a listener's hearing, and the number of the virtual
    subject."""

    periphery: Periphery
    listener: Listener
    subject: int = 0

    @property
    def normal(self) -> "Ear":
        return self._replace(listener=HEALTHY)


class Measure(Component, family="measure"):
    """A quantity that is computed from the ear alone, with no observer or trials.

    It is taken for each listener, subject and condition that it depends on, and stored as a view.
    """

    @abstractmethod
    def check(self, periphery: Periphery, duration_ms: float) -> None:
        """Raise a ParameterError unless it can be taken on this ear, for a sound this long."""


class SoundMeasure(Measure):
    """Compares a listener's response to the stimulus with a normal ear's to a clean sound."""

    clean: dict[str, Any] = Field(default_factory=dict)
    """Values of conditions that make the clean sound, such as `{noise_db_spl: off}`. By default
    the normal ear hears the stimulus as it is."""
    tokens: Count = 1
    """How many times to measure, each with fresh noise in sound and ear."""

    @final
    def score(self, ear: Ear, sound: Sound, clean: Sound, seed: Seed | int = 1) -> float:
        """Compare the ear with a healthy one of the same periphery and subject, with independent
        noise."""
        if abs(sound.duration_ms - clean.duration_ms) > 500 / min(sound.rate_hz, clean.rate_hz):
            raise InputError(
                f"{self.kind} compares sounds moment by moment, but the clean one lasts "
                f"{clean.duration_ms:g} ms and the other {sound.duration_ms:g} ms"
            )
        self.check(ear.periphery, sound.duration_ms)
        seed, tail_ms = Seed.of(seed), ear.periphery.response_tail_ms(MEASURED_BIN_MS)
        tail_ms += aid_tail_ms(ear.listener, sound.rate_hz)
        timing = Timing.of_sound(sound.duration_ms, tail_ms)
        sound, clean = timing.extended(sound), timing.extended(clean)
        sound = ear.listener.aided_without_delay(sound)
        ear = ear._replace(listener=ear.listener.unaided)
        return self.compare(ear, sound, self.reference(ear.normal, clean, seed), seed)

    @abstractmethod
    def reference(self, normal: Ear, clean: Sound, seed: Seed) -> Reference: ...

    @abstractmethod
    def compare(self, ear: Ear, sound: Sound, reference: Reference, seed: Seed) -> float:
        """Compare the ear's response to `sound` with the reference.

        `seed` is the one that `reference` was given, so derive a different `child` for each ear.
        """

    @abstractmethod
    def hearing_s(self, ear: Ear, duration_ms: float) -> float:
        """Estimate the CPU seconds of one ear's responses, in `reference` or in `compare`."""

    def comparing_s(self, periphery: Periphery, duration_ms: float) -> float:
        """Estimate the CPU seconds of the rest of `compare`."""
        return 0.0

    def methods_additions(self, context: MethodsContext) -> list[str]:
        changes = listed(
            f"{quoted(name)} set to {setting_text(v)}" for name, v in self.clean.items()
        )
        return [
            "It compared each listener's response to the stimulus with a healthy ear's response to "
            + (f"the stimulus with {changes}" if changes else "the same stimulus"),
            f"It was taken {self.tokens} times, each with a new draw of any noise"
            * (self.tokens > 1),
        ]


class ModelAudiogram(Measure):
    """The model's own thresholds for tones, in dB SPL and relative to a healthy ear's."""

    kind: Literal["audiogram"] = "audiogram"
    frequencies_hz: Annotated[tuple[Positive, ...], Field(min_length=1)] = AUDIOMETRIC_HZ
    """The tones' frequencies."""

    def check(self, periphery: Periphery, duration_ms: float) -> None:
        for index, frequency_hz in enumerate(self.frequencies_hz):
            try:
                periphery.check_audiogram(frequency_hz)
            except InputError as error:
                raise ParameterError(("frequencies_hz", index), str(error)) from None

    def methods_text(self, context: MethodsContext) -> str:
        return (
            f"the model ear's own threshold for tones at {amounts(self.frequencies_hz, 'Hz')}, "
            "in dB SPL and relative to that of a healthy ear"
        )
