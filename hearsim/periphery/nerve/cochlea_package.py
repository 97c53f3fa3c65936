"""The models of Rudnicki's `cochlea` package, which is GPL and imported only when it is used."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from hearsim.base.errors import InputError, ParameterError
from hearsim.base.extras import require
from hearsim.base.methods import Citation, MethodsContext, counted, quoted, sentences
from hearsim.base.seeds import Seed
from hearsim.base.units import Flag, FloatArray, IntArray
from hearsim.periphery.channels import ChannelLayout, check_ranges
from hearsim.periphery.listener import FIBRE_TYPES, Listener
from hearsim.periphery.nerve.population import Population
from hearsim.periphery.nerve.zilany2014 import ZILANY_2014
from hearsim.periphery.neurogram import Neurogram
from hearsim.periphery.periphery import Cost, Periphery, check_unaided
from hearsim.periphery.resolution import FrequencyResolution, glasberg_moore_erb_hz, shera_erb_hz
from hearsim.periphery.ringing import nerve_tail_ms
from hearsim.stimuli.sound import Sound

_RUDNICKI = Citation(
    "Rudnicki, M.; Schoppe, O.; Isik, M.; Völk, F.; Hemmert, W.",
    2015,
    "Modeling auditory coding: from sound to spikes",
    "Cell and Tissue Research 361, 159-175",
)
_HOLMBERG = Citation(
    "Holmberg, M.",
    2007,
    "Speech encoding in the human auditory periphery: modeling and quantitative assessment by "
    "means of automatic speech recognition",
    "PhD thesis, Technical University Darmstadt",
)

INSTALL_COMMANDS = (
    'pip install "cython<3" "setuptools>=70.1" numpy scipy pandas',
    "pip install --no-build-isolation cochlea==2",
)
_RATES_HZ = {"zilany2014": 100_000, "holmberg2007": 48_000}
_ZILANY_SETTINGS = ("species", "power_law", "fractional_noise")
_TYPES = ("lsr", "msr", "hsr")  # its names for FIBRE_TYPES
_MOST_PASCALS = 1000.0
_GLOBAL_GENERATOR = Lock()

_Trains = Iterator[tuple[int, FloatArray]]
"""Each fibre's index in the population, and its spikes in samples."""


class Cochlea(ChannelLayout, Periphery):
    """A model of the optional package `cochlea`, spike by spike, at that package's own speed.

    Channels and fibres are given as for the other nerve models. `holmberg2007` has 100 fixed
    places from 50 to 14,197 Hz: it takes all between `low_hz` and `high_hz`, or the nearest to each
    of `channels` or `cfs_hz`. It includes an outer ear, and has no damaged hair cells.
    """

    quantity = "spikes"
    honours: ClassVar[frozenset[str]] = frozenset(
        {"ohc_health", "ihc_health", "fibre_loss", "dead_regions_hz"}
    )

    kind: Literal["cochlea"] = "cochlea"
    model: Literal["zilany2014", "holmberg2007"] = "zilany2014"
    """Which of the package's models."""
    species: Literal["human", "human_glasberg1990", "cat"] = "human"
    """The middle ear and tuning of `zilany2014`; `human` has Shera's tuning."""
    power_law: Literal["approximate", "actual"] = "approximate"
    """The adaptation of `zilany2014`. The time that `actual` takes grows as duration squared."""
    fractional_noise: Flag = False
    """Whether each fibre's rate drifts slowly at random in `zilany2014`: the package's `ffGn`."""
    frozen: Flag = False
    """Whether the neural noise is the same for every sound of an experiment."""

    __hash__ = ChannelLayout.__hash__

    @property
    def channel_cfs_hz(self) -> FloatArray:
        if self.model != "holmberg2007":
            return super().channel_cfs_hz
        places_hz: FloatArray = _package().freq_map_holmberg2007
        if self.channels is None and self.cfs_hz is None:
            low_hz, high_hz = self.low_hz or 0, self.high_hz or math.inf
            return places_hz[(places_hz >= low_hz) & (places_hz <= high_hz)]
        high_hz = self.high_hz or float(places_hz[-1])
        wanted = ChannelLayout(channels=self.channels, low_hz=self.low_hz, high_hz=high_hz)
        wanted_hz = wanted.channel_cfs_hz if self.cfs_hz is None else np.array(self.cfs_hz)
        nearest = np.abs(np.log(wanted_hz[:, None] / places_hz)).argmin(axis=1)
        return np.asarray(places_hz[nearest])

    @property
    def channel_count(self) -> int:
        return len(self.channel_cfs_hz) if self.model == "holmberg2007" else super().channel_count

    @model_validator(mode="after")
    def _check_model(self) -> Self:
        _require()
        if self.model == "holmberg2007":
            for name in _ZILANY_SETTINGS:
                if getattr(self, name) != Cochlea.model_fields[name].default:
                    raise ParameterError(name, "belongs to the model zilany2014, not holmberg2007")
            self._check_places()
        return self

    def _check_places(self) -> None:
        cfs_hz, last_hz = self.channel_cfs_hz, _package().freq_map_holmberg2007[-1]
        if self.cfs_hz is None and self.channels is None:
            if not len(cfs_hz):
                raise ParameterError("low_hz", "holmberg2007 has no place from here to high_hz")
        elif max(self.cfs_hz or [self.high_hz or 0]) > 1.02 * last_hz:  # half a step beyond it
            raise ParameterError(
                "cfs_hz" if self.cfs_hz else "high_hz", f"holmberg2007 ends at {last_hz:.0f} Hz"
            )
        if len(shared_hz := cfs_hz[1:][np.diff(cfs_hz) == 0]):
            raise ParameterError(
                "cfs_hz" if self.cfs_hz else "channels",
                f"two channels fall on holmberg2007's place at {shared_hz[0]:.0f} Hz; ask for "
                "fewer, or leave this out to have all of its places",
            )

    def check_listener(self, listener: Listener) -> None:
        super().check_listener(listener)
        if self.cfs_hz is None:
            check_ranges(listener, self.channel_cfs_hz)
        for name in ("ohc_health", "ihc_health"):
            if self.model == "holmberg2007" and getattr(listener, name) != 1:
                raise ParameterError(name, "the model holmberg2007 cannot represent this")

    def check_bin(self, bin_ms: float) -> None:
        if not 0.01 <= bin_ms < math.inf:
            raise ParameterError("bin_ms", f"must be 0.01 ms or more, not {bin_ms:g}")

    def frequency_resolution(self, rate_hz: float) -> FrequencyResolution:
        is_sharp = (self.model, self.species) == ("zilany2014", "human")
        bandwidth_hz = shera_erb_hz if is_sharp else glasberg_moore_erb_hz
        return FrequencyResolution(
            self.channel_cfs_hz, bandwidth_hz, listed_by_hand=self.cfs_hz is not None
        )

    def response_tail_ms(self, bin_ms: float) -> float:
        return nerve_tail_ms(self.channel_cfs_hz[0])

    def noise_seed(self, seed: Seed) -> Seed:
        return seed.frozen() if self.frozen else seed

    def respond(
        self, sound: Sound, listeners: Sequence[Listener], subject: int, seed: Seed, bin_ms: float
    ) -> list[Neurogram]:
        check_unaided(listeners)
        rate_hz, cfs_hz = _RATES_HZ[self.model], self.channel_cfs_hz
        pascals = np.array(sound.resampled(rate_hz).pascals)  # Cython refuses read-only arrays.
        if (peak_pa := np.abs(pascals).max()) >= _MOST_PASCALS:
            raise InputError(
                f"the sound peaks at {peak_pa:.0f} Pa; cochlea's limit is {_MOST_PASCALS:g} Pa"
            )
        fibres = Population.draw(cfs_hz, self.fibre_counts(), subject)
        seed, bin_samples = self.noise_seed(seed).child("cochlea", subject), bin_ms * rate_hz / 1000
        shape = len(FIBRE_TYPES), len(cfs_hz), math.ceil(len(pascals) / bin_samples - 1e-9)
        counts = [np.zeros(shape, np.int64) for _ in listeners]
        for group in _by_hair_cells(listeners):
            kept = {index: fibres.kept(listeners[index]) for index in group}
            needed = np.flatnonzero(np.any(list(kept.values()), axis=0))
            if self.model == "holmberg2007":
                trains = self._holmberg(pascals, fibres, needed, seed)
            else:
                trains = self._zilany(pascals, fibres, needed, seed, listeners[group[0]])
            for fibre, samples in trains:
                bins = _bins(samples, bin_samples, shape[-1], seed.child("jitter", fibre))
                for index in group:
                    if kept[index][fibre]:
                        np.add.at(counts[index][fibres.type[fibre], fibres.channel[fibre]], bins, 1)
        duration_ms = 1000 * len(pascals) / rate_hz
        return [Neurogram(count, cfs_hz.copy(), bin_ms, duration_ms) for count in counts]

    def cost(self, duration_ms: float, listeners: Sequence[Listener], bin_ms: float) -> Cost:
        seconds, channels, fibres = duration_ms / 1000, self.channel_count, self.fibre_counts()
        if self.model == "holmberg2007":
            cpu_s = seconds * (0.1 + channels * (0.015 + 1.1e-3 * fibres.max(axis=0).sum()))
        else:
            padded_s = seconds + 150 / self.channel_cfs_hz  # what its synapse works through
            synapse_s = 1e-3 + 4e-3 * padded_s + 0.14 * padded_s**2 * (self.power_law == "actual")
            synapses = (fibres if self.fractional_noise else fibres > 0).sum(axis=1)
            cpu_s = 0.09 * seconds * channels + synapse_s @ synapses
            cpu_s += fibres.sum() * (3e-5 + 2e-4 * seconds)
        cells = len(FIBRE_TYPES) * channels * math.ceil(duration_ms / bin_ms)
        return Cost(float(cpu_s) * len(_by_hair_cells(listeners)), 8 * cells)

    def _holmberg(
        self, pascals: FloatArray, fibres: Population, needed: IntArray, seed: Seed
    ) -> _Trains:
        """Simulate the spikes of `holmberg2007`.

        The package has one random stream and one fibre count for all channels, so every healthy
        fibre is simulated. Its quantal synapse is not offered, because it fails whenever a release
        probability is 0.
        """
        most = self.fibre_counts().max(axis=0)
        with _own_global_generator():
            table = _package().run_holmberg2007(
                pascals,
                _RATES_HZ[self.model],
                anf_num=tuple(most[::-1]),
                seed=_key(seed),
                cf=fibres.cfs_hz,
            )
        rows, trains = table.groupby(["cf", "type"]).indices, table["spikes"].tolist()
        group = fibres.channel * len(_TYPES) + fibres.type
        rank = np.arange(len(group)) - np.searchsorted(group, group)
        for fibre in needed.tolist():
            alike = rows[fibres.cfs_hz[fibres.channel[fibre]], _TYPES[fibres.type[fibre]]]
            yield fibre, np.rint(trains[alike[rank[fibre]]] * _RATES_HZ[self.model])

    def _zilany(
        self,
        pascals: FloatArray,
        fibres: Population,
        needed: IntArray,
        seed: Seed,
        listener: Listener,
    ) -> _Trains:
        """Simulate `zilany2014` stage by stage, since the package's `run_zilany2014` fails on NumPy
        2."""
        stages, rate_hz = _package().zilany2014._zilany2014, _RATES_HZ[self.model]
        health = {"cohc": listener.ohc_health, "cihc": listener.ihc_health}
        for channel in np.unique(fibres.channel[needed]):
            cf_hz, trains = fibres.cfs_hz[channel], []
            rates: dict[str, FloatArray] = {}
            volts = stages.run_ihc(pascals, cf_hz, rate_hz, self.species, **health)
            with _own_global_generator():
                for fibre in needed[fibres.channel[needed] == channel].tolist():
                    np.random.seed(_key(seed.child(fibre)))  # noqa: NPY002
                    name = _TYPES[fibres.type[fibre]]
                    if self.fractional_noise or name not in rates:
                        rates[name] = stages.run_synapse(
                            volts, rate_hz, cf_hz, name, self.power_law, self.fractional_noise
                        )
                    # It stamps a spike with the end of its sample.
                    ends_s = stages.run_spike_generator(rates[name], rate_hz)
                    trains.append((fibre, np.rint(ends_s * rate_hz) - 1))
            yield from trains

    def methods_text(self, context: MethodsContext) -> str:
        package = f"as implemented in the package cochlea {context.cite(_RUDNICKI)}"
        if self.model == "holmberg2007":
            cfs_hz = self.channel_cfs_hz
            model = f"{context.cite_by_name(_HOLMBERG)}, {package}"
            channels = (
                f"{counted(len(cfs_hz), 'channel')}, at the model's own places from "
                f"{cfs_hz[0]:.0f} to {cfs_hz[-1]:.0f} Hz"
            )
        else:
            noise = "with" if self.fractional_noise else "without"
            model = (
                f"{context.cite_by_name(ZILANY_2014)}, {package}, for the species "
                f"{quoted(self.species)}, with {self.power_law} power-law adaptation and {noise} "
                "fractional Gaussian noise"
            )
            channels = self.methods_channels()
        return sentences(
            f"the auditory-nerve model of {model}",
            f"It had {channels}",
            self.methods_fibres(),
            "The neural noise was frozen, and so the same for every sound" * self.frozen,
        )


def _require() -> None:
    try:
        require("cochlea", "cochlea")
    except ParameterError:
        # Its setup.py imports what it does not declare, so neither an extra nor one command works.
        raise ParameterError(
            (),
            "this needs the package cochlea (GPL), which is not installed; with a C compiler at "
            f"hand, run `{INSTALL_COMMANDS[0]}` and then `{INSTALL_COMMANDS[1]}`",
        ) from None


def _package() -> Any:
    _require()
    import cochlea

    return cochlea


def _key(seed: Seed) -> tuple[int, int]:
    """The seed with all 64 bits, since 32 would repeat among the fibres and trials of one run."""
    return divmod(seed.integer(), 2**32)


@contextmanager
def _own_global_generator() -> Iterator[None]:
    """Replace NumPy's global generator, which the package uses, and restore it afterwards."""
    random: Any = np.random  # Its stubs hide the functions for the bit generator.
    with _GLOBAL_GENERATOR:
        theirs, state = random.get_bit_generator(), random.get_state(legacy=False)
        random.set_bit_generator(np.random.MT19937(0))
        try:
            yield
        finally:
            random.set_bit_generator(theirs)
            random.set_state(state)


def _by_hair_cells(listeners: Sequence[Listener]) -> list[list[int]]:
    healths = [(listener.ohc_health, listener.ihc_health) for listener in listeners]
    return [[i for i, each in enumerate(healths) if each == health] for health in set(healths)]


def _bins(samples: FloatArray, bin_samples: float, bins: int, seed: Seed) -> IntArray:
    """The bin of each spike. If bin edges cut through samples, spikes are jittered within their
    sample, because the counts would otherwise beat."""
    whole = math.isclose(bin_samples, round(bin_samples), rel_tol=1e-9)
    within = 0.5 if whole else seed.generator().random(len(samples))
    return np.asarray(np.minimum((samples + within) / bin_samples, bins - 1), dtype=int)
