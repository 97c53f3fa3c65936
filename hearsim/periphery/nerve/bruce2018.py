"""The auditory nerve model of Bruce, Erfani and Zilany (2018), for humans."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BeforeValidator

from hearsim.base.errors import ParameterError
from hearsim.base.methods import Citation, MethodsContext, sentences
from hearsim.base.seeds import Seed
from hearsim.base.simd.lanes import LANES
from hearsim.base.units import FloatArray, IntArray
from hearsim.periphery.grid import STEP, samples_per_bin
from hearsim.periphery.listener import HEALTHY, Listener
from hearsim.periphery.nerve.nerve import Nerve
from hearsim.periphery.nerve.places import Place
from hearsim.periphery.nerve.population import FibrePool, Population
from hearsim.stimuli.sound import Sound

if TYPE_CHECKING:
    from hearsim.periphery.nerve.kernels.sector import Sector

_BRUCE = Citation(
    "Bruce, I. C.; Erfani, Y.; Zilany, M. S. A.",
    2018,
    "A phenomenological model of the synapse between the inner hair cell and auditory nerve: "
    "implications of limited neurotransmitter release sites",
    "Hearing Research 360, 40-54",
)

SMALLEST_POOL = 2 * LANES + 1
"""Fewer fibres cost little one by one, and their sum is too far from Gaussian to be pooled."""


def _year_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int) else value


class Bruce2018(Nerve):
    """The human auditory nerve of Bruce, Erfani and Zilany (2018), spike by spike.

    Middle ear, level-dependent cochlear filters, inner hair cells, a synapse with power-law
    adaptation, four release sites with adaptive redocking, and refractoriness. With no settings it
    is the whole nerve: 200 channels and 32,000 fibres. Sounds are resampled to 100 kHz.
    """

    kind: Literal["bruce2018"] = "bruce2018"
    mapping: Annotated[Literal["2018", "2023"], BeforeValidator(_year_as_text)] = "2018"
    """The mapping from hair cell to synapse: as published in 2018, or the softplus added in
    2023."""
    sampling: Literal["exact", "pooled"] = "exact"
    """`exact` simulates every fibre. `pooled` draws each channel's counts of each fibre type at
    once, with the mean and the correlated noise of those fibres, at a cost that does not grow with
    their number. It has no spike times. With `frozen`, or bins that are no multiple of 0.1 ms,
    every fibre is simulated after all."""

    __hash__ = Nerve.__hash__

    @property
    def table_name(self) -> str:
        return f"bruce{self.mapping}-{self.tuning}"

    def spike_times(
        self, sound: Sound, listener: Listener = HEALTHY, subject: int = 0, seed: Seed | int = 1
    ) -> list[FloatArray]:
        if self.sampling == "pooled":
            raise ParameterError(
                "sampling", "a pooled nerve gives spike counts but no spike times; use `exact`"
            )
        return super().spike_times(sound, listener, subject, seed)

    def sampling_for(self, bin_ms: float) -> Literal["exact", "pooled"]:
        """Return the sampling that is really used for bins of this width.

        Pools advance in steps of 0.1 ms. They also have no single fibres whose noise `frozen` could
        repeat, and would make two similar sounds too alike.
        """
        return "exact" if self.frozen or samples_per_bin(bin_ms) % STEP else self.sampling

    def _sums_bins(self, fine_ms: float, bin_ms: float) -> bool:
        is_same = self.sampling_for(fine_ms) == self.sampling_for(bin_ms)
        return is_same and super()._sums_bins(fine_ms, bin_ms)

    def at_one_place(self, cf_hz: float, fibre_type: str, fibres: int) -> Self:
        probe = super().at_one_place(cf_hz, fibre_type, fibres)
        return probe.model_copy(update={"sampling": "exact"})

    def _smallest_pool(self, bin_ms: float) -> float:
        return SMALLEST_POOL if self.sampling_for(bin_ms) == "pooled" else math.inf

    def _draw_population(self, subject: int) -> Population:
        return Population.draw(self.channel_cfs_hz, self.fibre_counts(), subject)

    def _sector(
        self,
        population: Population,
        fibres_at: Sequence[tuple[Place, IntArray]],
        pools: Sequence[FibrePool],
    ) -> "Sector":
        from hearsim.periphery.nerve.kernels.bruce import BruceSector

        settings = self.fractional_noise, self.mapping == "2023"
        if not pools:
            return BruceSector(population, fibres_at, *settings)
        from hearsim.periphery.nerve.kernels.pooled import PooledSector

        return PooledSector(population, fibres_at, pools, *settings)

    def methods_text(self, context: MethodsContext) -> str:
        pooled = (
            self.sampling_for(context.bin_ms) == "pooled"
            and self.fibre_counts().max() >= SMALLEST_POOL
        )
        return sentences(
            self.methods_nerve(
                context, f"the auditory-nerve model of {context.cite_by_name(_BRUCE)}"
            ),
            "The hair cells drove the synapse through the softplus function that was added to that "
            "model in 2023" * (self.mapping == "2023"),
            f"The spike counts of any {SMALLEST_POOL} or more fibres of one type and channel were "
            "drawn at once, with the mean and the correlated noise of those fibres"
            if pooled
            else "Every fibre was simulated spike by spike",
        )
