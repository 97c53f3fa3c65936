"""What the nerve models share: one cochlea, the listener's damage, and counting spikes."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from hearsim.base.errors import InputError, ParameterError
from hearsim.base.methods import Citation, MethodsContext, sentences
from hearsim.base.seeds import Seed
from hearsim.base.units import Flag, FloatArray, IntArray
from hearsim.periphery.attenuation import DividedLoss
from hearsim.periphery.channels import (
    ChannelLayout,
    CountedLayout,
    check_ranges,
)
from hearsim.periphery.gammatone.gammatone import GLASBERG_MOORE
from hearsim.periphery.grid import RATE_HZ, samples_per_bin
from hearsim.periphery.listener import FIBRE_TYPES, HEALTHY, Listener
from hearsim.periphery.nerve import hair_cell_loss, passes, tone_threshold
from hearsim.periphery.nerve.places import Place, Tuning
from hearsim.periphery.nerve.population import MOST_SPIKES_PER_S, FibrePool, Population
from hearsim.periphery.neurogram import Neurogram
from hearsim.periphery.periphery import Cost, Periphery, Request, check_unaided
from hearsim.periphery.resolution import (
    HIGHEST_HZ,
    LOWEST_HZ,
    FrequencyResolution,
    SpreadOfExcitation,
    glasberg_moore_erb_hz,
    shera_erb_hz,
)
from hearsim.periphery.ringing import nerve_tail_ms
from hearsim.stimuli.sound import Sound

if TYPE_CHECKING:
    import pandas as pd

    from hearsim.periphery.nerve.kernels.sector import Sector

_SHERA = Citation(
    "Shera, C. A.; Guinan, J. J.; Oxenham, A. J.",
    2002,
    "Revised estimates of human cochlear tuning from otoacoustic and behavioral measurements",
    "Proceedings of the National Academy of Sciences 99, 3318-3323",
)


class Nerve(CountedLayout, Periphery):
    """The base class of the built-in nerve models.

    It has the human cochlea of Zilany, Bruce and Carney. A subclass adds the synapse.
    """

    quantity = "spikes"
    honours: ClassVar[frozenset[str]] = frozenset(
        {*passes.COCHLEAR_SETTINGS, "fibre_loss", "dead_regions_hz"}
    )

    tuning: Tuning = "shera"
    """The sharpness of the cochlear filters: `shera`, or the broader `glasberg_moore`."""
    fractional_noise: Flag = True
    """Whether each fibre's rate drifts slowly at random."""
    frozen: Flag = False
    """Whether the neural noise is the same for every sound of an experiment."""

    __hash__ = ChannelLayout.__hash__

    @property
    @abstractmethod
    def table_name(self) -> str:
        """The name of the threshold table that converts an audiogram into hair-cell damage."""

    @abstractmethod
    def _draw_population(self, subject: int) -> Population:
        """Draw the fibres of this subject's healthy nerve."""

    @abstractmethod
    def _sector(
        self,
        population: Population,
        fibres_at: Sequence[tuple[Place, IntArray]],
        pools: Sequence[FibrePool],
    ) -> "Sector":
        """Return the object that simulates these places, with their single fibres and pools."""

    def _smallest_pool(self, bin_ms: float) -> float:
        """The fewest fibres of a type in a channel that are simulated as a pool, and not singly."""
        return math.inf

    @property
    def content_key(self) -> str:
        return hair_cell_loss.with_tables(super().content_key)

    def hair_cells(self, sound: Sound, listener: Listener = HEALTHY) -> FloatArray:
        """The inner hair cells' potential in volts, channel x sample at 100 kHz."""
        from hearsim.periphery.nerve.kernels.cochlea import hair_cell_volts

        self.check_listener(listener)
        return hair_cell_volts(self._at_cochlea(sound, listener), self._places(listener))

    def hair_cell_health(self, listener: Listener = HEALTHY) -> tuple[FloatArray, FloatArray]:
        """The listener's `ohc_health` and `ihc_health` in each channel."""
        if listener.audiogram is None:
            ones = np.ones(self.channel_count)
            return listener.ohc_health * ones, listener.ihc_health * ones
        fit = hair_cell_loss.fit(self.table_name, listener, self.channel_cfs_hz)
        return fit.ohc_health, fit.ihc_health

    def attenuation_db(self, listener: Listener, frequencies_hz: Sequence[float]) -> FloatArray:
        """The part of the listener's audiogram that a filter gives, and not the hair cells."""
        return self._loss(listener).attenuation_db(frequencies_hz)

    def reached_loss_db(self, listener: Listener, frequencies_hz: Sequence[float]) -> FloatArray:
        return hair_cell_loss.fit(self.table_name, listener, frequencies_hz).reached_db

    def population(self, listener: Listener = HEALTHY, subject: int = 0) -> "pd.DataFrame":
        """The listener's fibres, by channel and then by type."""
        import pandas as pd

        self.check_listener(listener)
        fibres = _population(self, _checked(subject))
        kept = fibres.kept(listener)
        return pd.DataFrame(
            {
                "cf_hz": fibres.cfs_hz[fibres.channel[kept]],
                "type": np.array(FIBRE_TYPES)[fibres.type[kept]],
                "spont_rate_hz": fibres.spont_rate_hz[kept],
                "abs_refractory_ms": fibres.abs_refractory_ms[kept],
                "rel_refractory_ms": fibres.rel_refractory_ms[kept],
            }
        )

    def spike_times(
        self, sound: Sound, listener: Listener = HEALTHY, subject: int = 0, seed: Seed | int = 1
    ) -> list[FloatArray]:
        """Return spike times in seconds from the sound's start, an array per row of `population`.

        A spike lies in the middle of its 10 us sample, so never on the edge of a bin.
        """
        self.check_listener(listener)
        pascals = self._at_cochlea(sound, listener)
        return self._spike_times(pascals, listener.unaided, subject, Seed.of(seed))

    def _spike_times(
        self, pascals: FloatArray, listener: Listener, subject: int, seed: Seed
    ) -> list[FloatArray]:
        (ear,) = _plan(self, (listener,), _checked(subject), 1, math.inf)
        key = self._key(subject, seed)
        batches = [batch.copy() for sector in ear.sectors for batch in sector.spikes(pascals, key)]
        kept = np.flatnonzero(ear.rows[0] >= 0)
        if not batches:
            return [np.empty(0) for _ in kept]
        spikes = np.concatenate(batches)
        order = np.argsort(spikes["fibre"], kind="stable")
        starts = np.searchsorted(spikes["fibre"][order], kept)
        return np.split((spikes["sample"][order] + 0.5) / RATE_HZ, starts[1:])

    def respond(
        self, sound: Sound, listeners: Sequence[Listener], subject: int, seed: Seed, bin_ms: float
    ) -> list[Neurogram]:
        check_unaided(listeners)
        return self.count_spikes(sound, listeners, subject, seed, bin_ms, 1)

    def simulate(
        self, sound: Sound, requests: Sequence[Request], subject: int, seed: Seed
    ) -> list[Neurogram]:
        """Return a response for each request.

        Unwanted channels are skipped, and wide bins are summed from narrow ones.
        """
        if self._is_customised:
            return super().simulate(sound, requests, subject, seed)
        found = {}
        for (bin_ms, step), served in self._runs(requests).items():
            listeners = {each.listener.content_key: each.listener for each in served.values()}
            counted = self.count_spikes(
                sound, list(listeners.values()), subject, seed, bin_ms, step
            )
            by_listener = dict(zip(listeners, counted, strict=True))
            for index, request in served.items():
                response = by_listener[request.listener.content_key]
                response = response.thinned(request.channel_step // step)
                found[index] = self.labelled(self._summed(response, request.bin_ms))
        return [found[index] for index in range(len(requests))]

    def simulation_s(self, duration_ms: float, requests: Sequence[Request]) -> float:
        if self._is_customised:
            return super().simulation_s(duration_ms, requests)
        cpu_s = 0.0
        for (bin_ms, step), served in self._runs(requests).items():
            listeners = {each.listener.content_key: each.listener for each in served.values()}
            work = _workload(self, tuple(listeners.values()), step, self._smallest_pool(bin_ms))
            cpu_s += work.cpu_s(duration_ms / 1000)
        return cpu_s

    @property
    def _is_customised(self) -> bool:
        """Whether a subclass has its own `respond` or `cost`, which must then not be bypassed."""
        return type(self).respond is not Nerve.respond or type(self).cost is not Nerve.cost

    def _runs(self, requests: Sequence[Request]) -> dict[tuple[float, int], dict[int, Request]]:
        """The bin width and channel step of each simulation, with the requests that it serves."""
        runs: dict[tuple[float, int], dict[int, Request]] = {}
        for index, request in sorted(enumerate(requests), key=lambda each: each[1][1:]):
            listener, bin_ms, step = request
            finer = (
                run
                for run, served in runs.items()
                if self._sums_bins(run[0], bin_ms)
                and step % run[1] == 0
                and any(
                    each.listener.content_key == listener.content_key for each in served.values()
                )
            )
            runs.setdefault(next(finer, (bin_ms, step)), {})[index] = request
        return runs

    def count_spikes(
        self,
        sound: Sound,
        listeners: Sequence[Listener],
        subject: int,
        seed: Seed,
        bin_ms: float,
        step: int,
    ) -> list[Neurogram]:
        """One simulation for all the listeners, of channels 0, `step`, 2 `step` and so on."""
        self.check_bin(bin_ms)
        pascals, bin_samples = sound.resampled(RATE_HZ).pascals, samples_per_bin(bin_ms)
        ears = _plan(self, tuple(listeners), _checked(subject), step, self._smallest_pool(bin_ms))
        cfs_hz = _population(self, subject).cfs_hz[::step]
        shape = len(FIBRE_TYPES), len(cfs_hz), math.ceil(len(pascals) / bin_samples)
        counts = np.zeros((len(listeners), *shape), _count_type(self, bin_samples))
        key, by_row = self._key(subject, seed), counts.reshape(-1, shape[-1])
        for ear in ears:
            attenuated = self._loss(ear.listener).attenuated(pascals)
            for sector in ear.sectors:
                sector.count(attenuated, key, ear.rows, bin_samples, by_row)
        duration_ms = 1000 * len(pascals) / RATE_HZ
        return [Neurogram(count, cfs_hz.copy(), bin_ms, duration_ms) for count in counts]

    def cost(self, duration_ms: float, listeners: Sequence[Listener], bin_ms: float) -> Cost:
        work = _workload(self, tuple(listeners), 1, self._smallest_pool(bin_ms))
        cpu_s = work.cpu_s(duration_ms / 1000)
        rows = len(FIBRE_TYPES) * self.channel_count
        cell_bytes = _count_type(self, samples_per_bin(bin_ms)).itemsize
        return Cost(cpu_s, rows * math.ceil(duration_ms / bin_ms) * cell_bytes)

    def describe(self, duration_ms: float, rate_hz: float, bin_ms: float) -> Neurogram:
        blank = Neurogram.blank(self.channel_cfs_hz, bin_ms, duration_ms, len(FIBRE_TYPES))
        return self.labelled(blank)

    def frequency_resolution(self, rate_hz: float) -> FrequencyResolution:
        bandwidth_hz = shera_erb_hz if self.tuning == "shera" else glasberg_moore_erb_hz
        # On bruce2018 at 1 and 4 kHz, these limits keep thresholds within about 3 dB.
        spread = SpreadOfExcitation(
            pedestal_loss_db=30, pedestal_db_sl=5, masked_loss_db=8, certain_db_sl=20
        )
        return FrequencyResolution(
            self.channel_cfs_hz, bandwidth_hz, listed_by_hand=self.cfs_hz is not None, spread=spread
        )

    def _sums_bins(self, fine_ms: float, bin_ms: float) -> bool:
        """Whether sums of bins of `fine_ms` are exactly the response in bins of `bin_ms`."""
        return samples_per_bin(bin_ms) % samples_per_bin(fine_ms) == 0

    def _summed(self, fine: Neurogram, bin_ms: float) -> Neurogram:
        if bin_ms == fine.bin_ms:
            return fine
        bin_samples = samples_per_bin(bin_ms)
        starts = np.arange(0, fine.counts.shape[-1], bin_samples // samples_per_bin(fine.bin_ms))
        counts = np.add.reduceat(fine.counts, starts, -1, _count_type(self, bin_samples))
        return replace(fine, counts=counts, cfs_hz=fine.cfs_hz.copy(), bin_ms=bin_ms)

    def response_tail_ms(self, bin_ms: float) -> float:
        return nerve_tail_ms(self.channel_cfs_hz[0])

    def noise_seed(self, seed: Seed) -> Seed:
        return seed.frozen() if self.frozen else seed

    def check_listener(self, listener: Listener) -> None:
        super().check_listener(listener)
        if self.cfs_hz is None:
            check_ranges(listener, self.channel_cfs_hz)

    def check_bin(self, bin_ms: float) -> None:
        samples_per_bin(bin_ms)

    def check_audiogram(self, frequency_hz: float) -> None:
        if not LOWEST_HZ <= round(frequency_hz, 6) <= HIGHEST_HZ:
            raise InputError(
                f"{self.kind} has no threshold at {frequency_hz:g} Hz, which is outside its range, "
                f"{LOWEST_HZ:g} to {HIGHEST_HZ:g} Hz"
            )

    def threshold_db_spl(
        self,
        frequency_hz: float,
        listener: Listener = HEALTHY,
        subject: int = 0,
        seed: Seed | int = 1,
    ) -> float | None:
        """Find the threshold for a tone by Lindahl's permutation test.

        The test uses fibres at the tone's frequency, whatever the channels are. If the listener has
        no fibres there, it uses the nearest surviving ones on both sides.
        """
        self.check_audiogram(frequency_hz)
        super().check_listener(listener)
        innervated = listener.unaided.model_copy(update={"fibre_loss": 0.0, "dead_regions_hz": ()})
        found = []
        for cf_hz, fibre_type in tone_threshold.listening_places(frequency_hz, listener):
            probe = self.at_one_place(cf_hz, fibre_type, tone_threshold.FIBRES)

            def counts(sound: Sound, seed: Seed, probe: Nerve = probe) -> IntArray:
                trains = probe._spike_times(sound.pascals, innervated, subject, seed)
                return np.array(list(map(len, trains)))

            found.append(tone_threshold.search(counts, frequency_hz, Seed.of(seed)))
        # The attenuation counts as it does for a steady tone. The probe's quick ramps would spread
        # past a steep filter, to frequencies at which hearing is better.
        attenuation_db = float(self._loss(listener).attenuation_db(frequency_hz))
        lowest = min((level + attenuation_db for level in found if level is not None), default=None)
        return listener.aided_threshold_db_spl(frequency_hz, lowest)

    def at_one_place(self, cf_hz: float, fibre_type: str, fibres: int) -> Self:
        """The same model with one channel of one type of fibre, and fresh noise for each seed."""
        own = {name: value for name, value in self if name not in CountedLayout.model_fields}
        layout = {"cfs_hz": [cf_hz], "fibres_per_channel": {fibre_type: fibres}}
        return self.model_validate(own | layout | {"frozen": False})

    def _loss(self, listener: Listener) -> DividedLoss:
        return hair_cell_loss.divided_loss(self.table_name, listener)

    def _at_cochlea(self, sound: Sound, listener: Listener) -> FloatArray:
        """Return the sound in pascals, after the listener's aid and attenuation."""
        return self._loss(listener).attenuated(listener.aided(sound).resampled(RATE_HZ).pascals)

    def _places(self, listener: Listener) -> list[Place]:
        channels = np.transpose([self.channel_cfs_hz, *self.hair_cell_health(listener)]).tolist()
        return [Place(cf, self.tuning, ohc, ihc, listener.moc_gain_db) for cf, ohc, ihc in channels]

    def _key(self, subject: int, seed: Seed) -> int:
        return self.noise_seed(seed).child("nerve", subject).integer()

    def methods_nerve(self, context: MethodsContext, model: str) -> str:
        """Return the nerve's description for the Methods, starting with the phrase `model`."""
        tuning = context.cite_by_name(_SHERA if self.tuning == "shera" else GLASBERG_MOORE)
        noise = "with" if self.fractional_noise else "without"
        return sentences(
            f"{model}, with the human cochlear tuning of {tuning}, run at 100 kHz {noise} "
            "fractional Gaussian noise in the synapse",
            f"It had {self.methods_channels()}",
            self.methods_fibres(),
            "The neural noise was frozen, and so the same for every sound" * self.frozen,
        )


@lru_cache(maxsize=16)
def _plan(
    model: Nerve, listeners: tuple[Listener, ...], subject: int, step: int, smallest_pool: float
) -> list[passes.Pass]:
    fibres = _population(model, subject)
    return passes.plan(fibres, listeners, step, smallest_pool, model._places, model._sector)


@lru_cache(maxsize=256)
def _workload(
    model: Nerve, listeners: tuple[Listener, ...], step: int, smallest_pool: float
) -> passes.Workload:
    healthy, cfs_hz = _fibre_counts(model)[::step].T, model.channel_cfs_hz[::step]
    return passes.workload(healthy, cfs_hz, listeners, smallest_pool)


@lru_cache(maxsize=16)
def _fibre_counts(model: Nerve) -> IntArray:
    return model.fibre_counts()


@lru_cache(maxsize=16)
def _population(model: Nerve, subject: int) -> Population:
    return model._draw_population(subject)


@lru_cache(maxsize=256)
def _count_type(model: Nerve, bin_samples: int) -> np.dtype[Any]:
    """The type of the counts: int32 if it holds the square of the largest count, or else int64."""
    most = int(_fibre_counts(model).max()) * math.ceil(MOST_SPIKES_PER_S * bin_samples / RATE_HZ)
    return np.dtype(np.int32 if most**2 < 2**31 else np.int64)


def _checked(subject: int) -> int:
    if isinstance(subject, bool) or not isinstance(subject, Integral) or subject < 0:
        raise ParameterError("subject", f"expected a whole number from 0 up, not {subject!r}")
    return int(subject)
