"""The base class of ear models."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from cachetools import LRUCache, cached

from hearsim.base.component import Component
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.methods import amount
from hearsim.base.seeds import Seed
from hearsim.base.units import FloatArray
from hearsim.periphery.listener import FIBRE_TYPES, HEALTHY, Listener
from hearsim.periphery.neurogram import Axis, Neurogram, Quantity
from hearsim.periphery.resolution import FrequencyResolution
from hearsim.stimuli.sound import Sound, rms_pa, samples_in

_DEFAULT_TAIL_MS = 50.0
"""For an ear that does not state its own: more than a human cochlea needs at 125 Hz."""
_PROBE_MS, _PROBE_DB_SPL, _PROBE_BINS = 32.0, 60.0, 2


class Request(NamedTuple):
    """One response that is wanted from an ear."""

    listener: Listener
    """Without a hearing aid, since the ear gets the sound at the eardrum."""
    bin_ms: float
    channel_step: int = 1
    """Only channels 0, `channel_step`, 2 `channel_step` and so on are wanted."""


class Cost(NamedTuple):
    """A rough price, for sizing tasks and for `hearsim plan`."""

    cpu_s: float
    bytes_per_response: int


class Periphery(Component, family="periphery"):
    """A model of the ear: sound in, neurogram out."""

    honours: ClassVar[frozenset[str]] = frozenset()
    """The settings of a listener that this model can represent. An `aid` works with any."""
    audiogram_needs_channels: ClassVar[bool] = False
    """Whether `threshold_db_spl` listens through the model's channels, and so needs one near the
    tone. A nerve instead listens at the tone's own place."""
    quantity: ClassVar[Quantity] = "activity"
    """What the values of its responses are."""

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
        """One response, as long as the sound. `subject` picks the fibres, and `seed` their noise.

        A `Pathway` also gives the part of the response that comes after the sound.
        """
        self.check_listener(listener)
        self.check_bin(bin_ms)
        request = Request(listener.unaided, bin_ms)
        return self.simulate(listener.aided(sound), [request], subject, Seed.of(seed))[0]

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
        """How long the response outlasts a sound. A pathway appends that much silence."""
        return _DEFAULT_TAIL_MS

    def simulate(
        self, sound: Sound, requests: Sequence[Request], subject: int, seed: Seed
    ) -> list[Neurogram]:
        """A labelled response for each request, from one call of `respond` for each bin width.

        A model may override this and `simulation_s` to share more of the work. A response must
        not depend on which other requests share the call.
        """
        found = {}
        for bin_ms, listeners in _listeners_by_bin(requests).items():
            responses = self.respond(sound, listeners, subject, seed, bin_ms)
            for listener, response in zip(listeners, responses, strict=True):
                found[listener.content_key, bin_ms] = self.labelled(response)
        return [found[r.listener.content_key, r.bin_ms].thinned(r.channel_step) for r in requests]

    def simulation_s(self, duration_ms: float, requests: Sequence[Request]) -> float:
        """About the CPU seconds of `simulate`."""
        calls = _listeners_by_bin(requests).items()
        return sum(self.cost(duration_ms, listeners, bin_ms).cpu_s for bin_ms, listeners in calls)

    def describe(self, duration_ms: float, rate_hz: float, bin_ms: float) -> Neurogram:
        """A blank response to a sound of this duration and sample rate, which shows its form.

        By default the form is found from the response to a short noise. A model that knows its
        channels can override this, which saves the time to load it.
        """
        probe = _probe(self, rate_hz, bin_ms)
        blank = Neurogram.blank(probe.cfs_hz, probe.bin_ms, duration_ms, len(probe.counts))
        return self.labelled(blank)

    def frequency_resolution(self, rate_hz: float) -> FrequencyResolution | None:
        """The positions and widths of the channels, for sounds with this sample rate.

        Override this to have protocols refused whose sounds fall between or beyond the channels.
        The default, None, skips that check.
        """
        return None

    def labelled(self, response: Neurogram) -> Neurogram:
        """The response with this model's quantity, and with a label for each fibre type."""
        layers, count = response.layers, len(response.counts)
        if len(layers.labels) != count:
            layers = Axis("fibre_type", FIBRE_TYPES if count == len(FIBRE_TYPES) else range(count))
        return response.changed(quantity=self.quantity, layers=layers)

    def noise_seed(self, seed: Seed) -> Seed:
        """The part of `seed` on which the response depends."""
        return seed

    def check_listener(self, listener: Listener) -> None:
        for name, value in listener.unaided:
            if name not in self.honours and value != getattr(HEALTHY, name):
                raise ParameterError(name, f"the periphery {self.kind} cannot represent this")

    def check_audiogram(self, frequency_hz: float) -> None:
        """Raise an InputError unless `threshold_db_spl` works at this frequency."""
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


def check_unaided(listeners: Sequence[Listener]) -> None:
    """For `respond`, which would otherwise ignore a hearing aid without a word."""
    if any(listener.aid for listener in listeners):
        raise InputError(
            "`respond` takes the sound at the eardrum, and applies no aid; call `neurogram`, "
            "or pass `listener.aided(sound)` and `listener.unaided`"
        )


def _listeners_by_bin(requests: Sequence[Request]) -> dict[float, list[Listener]]:
    by_bin: dict[float, dict[str, Listener]] = {}
    for listener, bin_ms, _ in requests:
        by_bin.setdefault(bin_ms, {})[listener.content_key] = listener
    return {bin_ms: list(listeners.values()) for bin_ms, listeners in by_bin.items()}


@cached(LRUCache[Any, Neurogram](64), key=lambda ear, *form: (ear.content_key, *form))
def _probe(ear: Periphery, rate_hz: float, bin_ms: float) -> Neurogram:
    samples = samples_in(max(_PROBE_MS, _PROBE_BINS * bin_ms), rate_hz)
    noise = rms_pa(_PROBE_DB_SPL) * Seed("probe").generator().standard_normal(samples)
    return ear.neurogram(Sound(noise, rate_hz), bin_ms=bin_ms)
