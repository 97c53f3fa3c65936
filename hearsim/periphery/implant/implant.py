"""Electric hearing: a cochlear implant and the nerve that it stimulates."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from hearsim.base.errors import ParameterError
from hearsim.base.extras import require
from hearsim.base.methods import Citation, MethodsContext, amount, counted, sentences
from hearsim.base.seeds import Seed
from hearsim.base.units import Count, Flag, FloatArray, IntArray, Number, Positive
from hearsim.periphery.implant import phast_package as implant_phast
from hearsim.periphery.implant.phast_package import FIBRES, PULSE_US, Frequencies, Nerve
from hearsim.periphery.listener import Listener
from hearsim.periphery.nerve.population import Population
from hearsim.periphery.neurogram import Neurogram
from hearsim.periphery.periphery import Cost, Periphery, check_unaided
from hearsim.periphery.resolution import HIGHEST_HZ, FrequencyResolution
from hearsim.stimuli.sound import Sound, rms_pa

_NOGUEIRA = Citation(
    "Nogueira, W.; Litvak, L.; Edler, B.; Ostermann, J.; Büchner, A.",
    2009,
    "Signal processing strategies for cochlear implants using current steering",
    "EURASIP Journal on Advances in Signal Processing 2009, 1-20",
)
_DE_NOBEL = Citation(
    "de Nobel, J.; Martens, S. S.; Briaire, J. J.; Bäck, T. H.; Kononova, A. V.; Frijns, J. H.",
    2024,
    "Biophysics-inspired spike rate adaptation for computationally efficient phenomenological "
    "nerve modeling",
    "Hearing Research 447, 109011",
)

_DEFAULT_CHANNELS = 200
_PASSBAND_HZ = (306.0, 8054.0)
_REACH = 0.11
"""Half the distance between two electrodes, as a fraction of the frequency."""
_TAIL_MS = 20.0
"""The processor's output outlasts a sound by about 15 ms."""
# CPU seconds for each second of sound: the processor's, and one fibre's.
_PROCESSOR_CPU_S, _FIBRE_CPU_S = 0.45, 4e-3


class Implant(Periphery):
    """A cochlear implant with the SpecRes strategy, and the PHAST model of the nerve's fibres.

    It needs the extra `implant` (the package phastc). The processor has 15 channels from 306 to
    8,054 Hz, with gain control, noise reduction and current steering. Levels are kept as given.
    There is one type of fibre.
    """

    quantity = "spikes"
    honours: ClassVar[frozenset[str]] = frozenset({"fibre_loss", "dead_regions_hz"})

    kind: Literal["implant"] = "implant"
    fibres: Annotated[Count, Field(le=FIBRES)] | None = None
    """The number of fibres, evenly spread over those from `low_hz` to `high_hz`; by default all of
    them. The whole nerve has 3,200."""
    channels: Annotated[Count, Field(le=FIBRES)] | None = None
    """The number of groups of neighbouring fibres in the response; by default 200, or one for each
    fibre if there are fewer."""
    low_hz: Positive | None = None
    """The lowest frequency of a fibre; by default the apex."""
    high_hz: Positive | None = None
    """The highest frequency of a fibre; by default the base."""
    frequencies: Frequencies = "allocation"
    """What a fibre's frequency means, here and in a listener: `allocation`, the frequency that the
    processor sends to its place, or `place`, the one that it would have in a normal ear."""
    nerve: Nerve = "healthy"
    """The fibres' shape: `healthy`, `short_terminals` or `no_dendrites`. Each has its own fitting
    of threshold and comfortable currents."""
    full_scale_db_spl: Annotated[Number, Field(ge=60, le=160)] = 111.6
    """The level of a sound that reaches the processor with an RMS of 1. The default is the
    processor's own sensitivity; phastc by itself feeds it pascals, which is 94."""
    frozen: Flag = False
    """Whether the neural noise is the same for every sound of an experiment."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        require("phast", "implant", package="phastc")
        available = FIBRES
        if (self.low_hz or self.high_hz) and not (available := len(self._in_range())):
            known_hz = implant_phast.frequencies_hz(self.nerve, self.frequencies)
            raise ParameterError(
                "low_hz" if self.low_hz else "high_hz",
                f"no fibre is in this range; they lie from {known_hz[0]:.0f} to "
                f"{known_hz[-1]:.0f} Hz",
            )
        if (fibres := self.fibres or available) > available:
            raise ParameterError("fibres", f"only {available} lie from low_hz to high_hz")
        if (self.channels or 1) > fibres:
            raise ParameterError("channels", f"{self.channels} are too many for {fibres} fibres")
        return self

    @property
    def channel_cfs_hz(self) -> FloatArray:
        """The geometric mean of the frequencies of each channel's fibres."""
        return _layout(self).cfs_hz.copy()

    @property
    def allocated_hz(self) -> FloatArray:
        """The frequency that the processor sends to the place of each fibre in use."""
        return implant_phast.frequencies_hz(self.nerve, "allocation")[_layout(self).fibre]

    @property
    def fibre_types(self) -> int:
        return 1

    def check_listener(self, listener: Listener) -> None:
        super().check_listener(listener)
        if np.ptp(listener.fibre_loss_at(_layout(self).fibre_hz), axis=0).any():
            raise ParameterError(
                "fibre_loss", "the implant's fibres have no spontaneous rates; give one fraction"
            )

    def check_bin(self, bin_ms: float) -> None:
        if not PULSE_US / 1000 <= bin_ms < math.inf:
            raise ParameterError(
                "bin_ms", f"{bin_ms:g} ms is less than one pulse, {PULSE_US / 1000:g} ms"
            )

    def response_tail_ms(self, bin_ms: float) -> float:
        return _TAIL_MS

    def describe(self, duration_ms: float, rate_hz: float, bin_ms: float) -> Neurogram:
        return self.labelled(Neurogram.blank(self.channel_cfs_hz, bin_ms, duration_ms))

    def frequency_resolution(self, rate_hz: float) -> FrequencyResolution:
        """Gives the fibres in place of the channels, since the current reaches whole groups."""
        remedy = "give the periphery more fibres or a wider range (frequencies are by allocation)"
        return _ElectricResolution(
            self.allocated_hz,
            limits_hz=(1.0, HIGHEST_HZ),
            count_key="fibres",
            passband_hz=_PASSBAND_HZ,
            is_thinned=False,
            remedy=remedy if self.frequencies == "place" else "",
        )

    def noise_seed(self, seed: Seed) -> Seed:
        return seed.frozen() if self.frozen else seed

    def respond(
        self, sound: Sound, listeners: Sequence[Listener], subject: int, seed: Seed, bin_ms: float
    ) -> list[Neurogram]:
        check_unaided(listeners)
        layout = _layout(self)
        kept = [
            _resilience(self, subject) >= listener.fibre_loss_at(layout.fibre_hz)[0]
            for listener in listeners
        ]
        needed = np.flatnonzero(np.any(kept, axis=0))
        samples = sound.resampled(implant_phast.RATE_HZ).pascals / rms_pa(self.full_scale_db_spl)
        trains = implant_phast.spike_times_ms(
            samples, self.nerve, layout.fibre[needed], subject, self.noise_seed(seed)
        )
        source = np.repeat(needed, [len(train) for train in trains])
        times_ms = np.concatenate([np.empty(0), *trains])
        shape = 1, len(layout.cfs_hz), math.ceil(sound.duration_ms / bin_ms - 1e-9)
        cell = layout.channel[source] * shape[2] + (times_ms / bin_ms + 1e-9).astype(int)
        in_time = times_ms < sound.duration_ms - 1e-6
        return [
            Neurogram(
                np.bincount(cell[in_time & alive[source]], minlength=math.prod(shape))
                .astype(np.int32)
                .reshape(shape),
                self.channel_cfs_hz,
                bin_ms,
                sound.duration_ms,
            )
            for alive in kept
        ]

    def cost(self, duration_ms: float, listeners: Sequence[Listener], bin_ms: float) -> Cost:
        layout = _layout(self)
        cpu_s = (_PROCESSOR_CPU_S + _FIBRE_CPU_S * len(layout.fibre)) * duration_ms / 1000
        return Cost(cpu_s, len(layout.cfs_hz) * math.ceil(duration_ms / bin_ms))

    def _in_range(self) -> IntArray:
        known_hz = implant_phast.frequencies_hz(self.nerve, self.frequencies)
        return np.flatnonzero(
            (known_hz >= (self.low_hz or 0)) & (known_hz <= (self.high_hz or math.inf))
        )

    def methods_text(self, context: MethodsContext) -> str:
        layout = _layout(self)
        shape = {
            "healthy": "healthy fibres",
            "short_terminals": "fibres with shortened peripheral terminals",
            "no_dendrites": "fibres without dendrites",
        }[self.nerve]
        scale = "frequencies that the processor allocates to their places"
        if self.frequencies == "place":
            scale = "characteristic frequencies in a normal ear"
        return sentences(
            f"a cochlear implant with the SpecRes strategy {context.cite(_NOGUEIRA)}, which "
            f"stimulated the PHAST model of the auditory nerve {context.cite(_DE_NOBEL)}",
            f"A sound of {amount(self.full_scale_db_spl, 'dB SPL')} reached the processor with an "
            "RMS of 1",
            f"The nerve had {len(layout.fibre)} {shape}, from {layout.fibre_hz[0]:.0f} to "
            f"{layout.fibre_hz[-1]:.0f} Hz in terms of the {scale}, grouped into "
            f"{counted(len(layout.cfs_hz), 'channel')}",
            "The neural noise was frozen, and so the same for every sound" * self.frozen,
        )


class _ElectricResolution(FrequencyResolution):
    """The spacing of the electrodes, and not a filter, decides which fibres a tone reaches."""

    def reach_hz(self, cfs_hz: FloatArray) -> FloatArray:
        return _REACH * cfs_hz


class _FibresInUse(NamedTuple):
    """The fibres in use. Each array has an entry per fibre, except `cfs_hz`, which is by
    channel."""

    fibre: IntArray
    """The fibre's number in the whole nerve, counted from the apex."""
    fibre_hz: FloatArray
    channel: IntArray
    cfs_hz: FloatArray


@lru_cache(maxsize=16)
def _layout(model: Implant) -> _FibresInUse:
    available = model._in_range()
    count = model.fibres or len(available)
    fibre = available[(2 * np.arange(count) + 1) * len(available) // (2 * count)]
    fibre_hz = implant_phast.frequencies_hz(model.nerve, model.frequencies)[fibre]
    channel = np.arange(count) * (model.channels or min(count, _DEFAULT_CHANNELS)) // count
    cfs_hz = np.exp(np.bincount(channel, np.log(fibre_hz)) / np.bincount(channel))
    return _FibresInUse(fibre, fibre_hz, channel, cfs_hz)


@lru_cache(maxsize=16)
def _resilience(model: Implant, subject: int) -> FloatArray:
    """The fraction of loss that each fibre survives, drawn as for the acoustic nerve."""
    fibre_hz = _layout(model).fibre_hz
    return Population.draw(fibre_hz, np.tile([0, 0, 1], (len(fibre_hz), 1)), subject).resilience
