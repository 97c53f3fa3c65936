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
    """One response that is wanted from an ear: for which listener, bins and channels."""

    listener: Listener
    """The listener without any hearing aid, since the ear gets the sound at the eardrum."""
    bin_ms: float
    """The width of the time bins."""
    channel_step: int = 1
    """Only channels 0, `channel_step`, 2 `channel_step` and so on are wanted."""


class Cost(NamedTuple):
    """A rough estimate of a simulation's time and memory, for scheduling and `hearsim plan`."""

    cpu_s: float
    """The CPU seconds of the call, for all of its listeners together."""
    bytes_per_response: int
    """The size of one listener's response."""


class Periphery(Component, family="periphery"):
    """The base class of ear models, which turn a sound into a neurogram.

    A subclass sets `kind` and defines `respond` and `cost`. The other methods are optional.
    """

    honours: ClassVar[frozenset[str]] = frozenset()
    """The names of the listener's settings that this model can represent. A listener with any other
    setting is refused, except for `aid`, which works with every ear."""
    audiogram_needs_channels: ClassVar[bool] = False
    """Whether `threshold_db_spl` uses the model's channels, and so needs one near the tone. The
    nerve models instead simulate fibres at the tone's frequency."""
    quantity: ClassVar[Quantity] = "activity"
    """What the values of its responses are, such as `spikes` or `features`."""

    @property
    def fibre_types(self) -> int:
        """The number of fibre types that the ear draws for each subject; 0 if it has no fibres.

        By default this is three for an ear that honours `fibre_loss`.
        """
        return len(FIBRE_TYPES) if "fibre_loss" in self.honours else 0

    def neurogram(
        self,
        sound: Sound,
        listener: Listener = HEALTHY,
        subject: int = 0,
        seed: Seed | int = 1,
        bin_ms: float = 1.0,
    ) -> Neurogram:
        """Return one listener's response to a sound, which first passes any hearing aid.

        `subject` selects the fibres, and `seed` their noise. The response is as long as the sound;
        use a `Pathway` to also get the part that follows the sound.
        """
        self.check_listener(listener)
        self.check_bin(bin_ms)
        request = Request(listener.unaided, bin_ms)
        return self.simulate(listener.aided(sound), [request], subject, Seed.of(seed))[0]

    @abstractmethod
    def respond(
        self, sound: Sound, listeners: Sequence[Listener], subject: int, seed: Seed, bin_ms: float
    ) -> list[Neurogram]:
        """Return one response to `sound` for each listener, in time bins of `bin_ms`.

        The sound is that at the eardrum: callers apply any aid, and pass `Listener.unaided`.
        `subject` numbers the individual, and so selects what stays fixed between sounds, such as
        the fibres. All other randomness must come from `seed`. A listener's response must be
        bit-identical whichever other listeners share the call.
        """

    @abstractmethod
    def cost(self, duration_ms: float, listeners: Sequence[Listener], bin_ms: float) -> Cost:
        """Estimate the time and memory that `respond` needs for a sound of this duration."""

    def response_tail_ms(self, bin_ms: float) -> float:
        """Return how long the response outlasts a sound. A pathway appends that much silence."""
        return _DEFAULT_TAIL_MS

    def simulate(
        self, sound: Sound, requests: Sequence[Request], subject: int, seed: Seed
    ) -> list[Neurogram]:
        """Return a labelled response for each request, calling `respond` once per bin width.

        A model may override this and `simulation_s` to share more of the work. A response must not
        depend on which other requests share the call.
        """
        found = {}
        for bin_ms, listeners in _listeners_by_bin(requests).items():
            responses = self.respond(sound, listeners, subject, seed, bin_ms)
            for listener, response in zip(listeners, responses, strict=True):
                found[listener.content_key, bin_ms] = self.labelled(response)
        return [found[r.listener.content_key, r.bin_ms].thinned(r.channel_step) for r in requests]

    def simulation_s(self, duration_ms: float, requests: Sequence[Request]) -> float:
        """Estimate the CPU seconds that `simulate` needs for a sound of this duration."""
        calls = _listeners_by_bin(requests).items()
        return sum(self.cost(duration_ms, listeners, bin_ms).cpu_s for bin_ms, listeners in calls)

    def describe(self, duration_ms: float, rate_hz: float, bin_ms: float) -> Neurogram:
        """Return a response of zeros with the axes that a real response to such a sound has.

        By default the axes are found by simulating a short noise. A model that knows its channels
        can override this, using `Neurogram.blank`, which saves the time to load it.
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
        """Return the response with this model's quantity, and a label for each fibre type."""
        layers, count = response.layers, len(response.counts)
        if len(layers.labels) != count:
            layers = Axis("fibre_type", FIBRE_TYPES if count == len(FIBRE_TYPES) else range(count))
        return response.changed(quantity=self.quantity, layers=layers)

    def noise_seed(self, seed: Seed) -> Seed:
        """Return the part of `seed` on which the response depends.

        An ear without noise can return a constant, so that its cached responses are reused.
        """
        return seed

    def check_listener(self, listener: Listener) -> None:
        """Raise a ParameterError if the listener has a setting that this model cannot represent."""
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
        """Return the lowest level of a tone to which the ear responds; None if there is none.

        An ear that overrides this must also override `check_audiogram`.
        """
        self.check_audiogram(frequency_hz)
        raise NotImplementedError

    def reached_loss_db(self, listener: Listener, frequencies_hz: Sequence[float]) -> FloatArray:
        """Return the threshold shift that the model really gives the listener at each frequency.

        By default this is the audiogram. Override it if the model cannot reach every loss.
        """
        return listener.hearing_loss_db(frequencies_hz)

    def check_bin(self, bin_ms: float) -> None:
        """Raise a ParameterError on `bin_ms` if the model cannot count in such bins."""

    def methods_bins(self, bin_ms: float) -> str:
        """Return the phrase that follows "It received the response" in a report's Methods."""
        return f"in time bins of {amount(bin_ms, 'ms')}"


def check_unaided(listeners: Sequence[Listener]) -> None:
    """Raise an InputError if a listener has a hearing aid, which `respond` would ignore."""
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
