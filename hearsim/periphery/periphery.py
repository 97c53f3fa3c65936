"""What every ear offers."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ClassVar, NamedTuple

from hearsim.base.component import Component
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.methods import amount
from hearsim.base.seeds import Seed
from hearsim.base.units import FloatArray
from hearsim.periphery.listener import FIBRE_TYPES, HEALTHY, Listener
from hearsim.periphery.neurogram import Neurogram
from hearsim.stimuli.sound import Sound

_SHORTCUTS = {"respond_thinned", "cost_thinned", "sums_bins"}
_BEHIND_SHORTCUTS = {"respond", "respond_thinned", "cost"}
_DEFAULT_TAIL_MS = 50.0
"""For an ear that does not state its own: more than a human cochlea needs at 125 Hz."""


class Cost(NamedTuple):
    """A rough price, for sizing tasks and for `hearsim plan`."""

    cpu_s: float
    bytes_per_response: int


class Periphery(Component, family="periphery"):
    """A model of the ear: sound in, neurogram out."""

    honours: ClassVar[frozenset[str]] = frozenset()
    """The settings of a listener that this model can represent. An `aid` works with any."""
    shortcuts: ClassVar[type["Periphery"]]
    """The class whose `respond_thinned`, `cost_thinned` and `sums_bins` hold for this one. Those
    of a parent would pass by a subclass's own `respond`, so it gets the plain ones."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.shortcuts = Periphery if _has_outdated_shortcuts(cls) else cls
        if "respond" in vars(cls):
            cls.respond = _refusing_aids(cls.respond)  # type: ignore[method-assign]

    @property
    def fibre_types(self) -> int:
        """How many types of fibre it draws for each subject; 0 for an ear without fibres. By
        default an ear that can lose fibres has the usual three."""
        return len(FIBRE_TYPES) if "fibre_loss" in self.honours else 0

    def neurogram(
        self,
        sound: Sound,
        listener: Listener = HEALTHY,
        subject: int = 0,
        seed: Seed | int = 1,
        bin_ms: float = 1.0,
    ) -> Neurogram:
        """One response, as long as the sound. `subject` picks the fibres, and `seed` their noise
        on this occasion."""
        self.check_listener(listener)
        self.check_bin(bin_ms)
        sound = listener.aided(sound)
        return self.respond(sound, [listener.unaided], subject, Seed.of(seed), bin_ms)[0]

    @abstractmethod
    def respond(
        self, sound: Sound, listeners: Sequence[Listener], subject: int, seed: Seed, bin_ms: float
    ) -> list[Neurogram]:
        """A response for each listener, bit-identical whichever others share the call.

        The sound is that at the eardrum: callers apply any aid, and pass `Listener.unaided`.
        """

    @abstractmethod
    def cost(self, duration_ms: float, listeners: Sequence[Listener], bin_ms: float) -> Cost:
        """The price of one call of `respond`."""

    def response_tail_ms(self, bin_ms: float) -> float:
        """How long the response outlasts a sound. Runs end every sound with that much silence."""
        return _DEFAULT_TAIL_MS

    def respond_thinned(
        self,
        step: int,
        sound: Sound,
        listeners: Sequence[Listener],
        subject: int,
        seed: Seed,
        bin_ms: float,
    ) -> list[Neurogram]:
        """Channels 0, `step`, 2 `step` and so on of `respond`. A model may skip the others."""
        return [
            each.thinned(step) for each in self.respond(sound, listeners, subject, seed, bin_ms)
        ]

    def cost_thinned(
        self, step: int, duration_ms: float, listeners: Sequence[Listener], bin_ms: float
    ) -> Cost:
        cpu_s, size_bytes = self.cost(duration_ms, listeners, bin_ms)
        return Cost(cpu_s, size_bytes // step)

    def sums_bins(self, fine_ms: float, bin_ms: float) -> bool:
        """Whether `summed` makes of bins of `fine_ms` exactly the response in bins of `bin_ms`."""
        return False

    def summed(self, fine: Neurogram, bin_ms: float) -> Neurogram:
        raise NotImplementedError

    def noise_seed(self, seed: Seed) -> Seed:
        """The part of `seed` on which the response depends."""
        return seed

    def check_listener(self, listener: Listener) -> None:
        for name, value in listener.unaided:
            if name not in self.honours and value != getattr(HEALTHY, name):
                raise ParameterError(name, f"the periphery {self.kind} cannot represent this")

    def check_audiogram(self, frequency_hz: float) -> None:
        """Raise an InputError unless `threshold_db_spl` works at this frequency."""
        if type(self).threshold_db_spl is Periphery.threshold_db_spl:
            raise InputError(f"the periphery {self.kind} has no audiogram of its own")

    def threshold_db_spl(
        self,
        frequency_hz: float,
        listener: Listener = HEALTHY,
        subject: int = 0,
        seed: Seed | int = 1,
    ) -> float | None:
        """The lowest level of a tone to which the ear responds; None if it responds to none."""
        self.check_audiogram(frequency_hz)
        raise NotImplementedError

    def reached_loss_db(self, listener: Listener, frequencies_hz: Sequence[float]) -> FloatArray:
        """The threshold shifts that the listener really has, where the model cannot reach all."""
        return listener.hearing_loss_db(frequencies_hz)

    def check_bin(self, bin_ms: float) -> None:
        """Raise a ParameterError on `bin_ms` if the model cannot count in such bins."""

    def methods_bins(self, bin_ms: float) -> str:
        """How an observer with this `bin_ms` gets the response."""
        return f"in time bins of {amount(bin_ms, 'ms')}"


def _has_outdated_shortcuts(model: type[Periphery]) -> bool:
    inherited, is_changed = set(_SHORTCUTS), False
    for each in model.__mro__[: model.__mro__.index(Periphery)]:
        if is_changed and inherited & vars(each).keys():
            return True
        inherited -= vars(each).keys()
        is_changed |= bool(_BEHIND_SHORTCUTS & vars(each).keys())
    return False


def _refusing_aids(respond: Callable[..., list[Neurogram]]) -> Any:
    """No ear looks at `aid`, so it would give the unaided response without a word."""

    @wraps(respond)
    def checked(
        self: Periphery, sound: Sound, listeners: Sequence[Listener], *rest: Any, **named: Any
    ) -> list[Neurogram]:
        if any(listener.aid for listener in listeners):
            raise InputError(
                "`respond` takes the sound at the eardrum, and applies no aid; call `neurogram`, "
                "or pass `listener.aided(sound)` and `listener.unaided`"
            )
        return respond(self, sound, listeners, *rest, **named)

    return checked
