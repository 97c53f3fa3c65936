"""The auditory nerve model of Zilany, Bruce and Carney (2014), for humans."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from hearsim.base.methods import Citation, MethodsContext, sentences
from hearsim.base.units import IntArray
from hearsim.periphery.nerve.diffusion import DEAD_TIME_MS, RECOVERY_MS, SPONT_RATES_HZ
from hearsim.periphery.nerve.nerve import Nerve
from hearsim.periphery.nerve.places import Place
from hearsim.periphery.nerve.population import FibrePool, Population

if TYPE_CHECKING:
    from hearsim.periphery.nerve.kernels.sector import Sector

_ZILANY_2009 = Citation(
    "Zilany, M. S. A.; Bruce, I. C.; Nelson, P. C.; Carney, L. H.",
    2009,
    "A phenomenological model of the synapse between the inner hair cell and auditory nerve: "
    "long-term adaptation with power-law dynamics",
    "Journal of the Acoustical Society of America 126, 2390-2412",
)
ZILANY_2014 = Citation(
    "Zilany, M. S. A.; Bruce, I. C.; Carney, L. H.",
    2014,
    "Updated parameters and expanded simulation options for a model of the auditory periphery",
    "Journal of the Acoustical Society of America 135, 283-286",
)


class Zilany2014(Nerve):
    """The human auditory nerve of Zilany, Bruce and Carney (2014), spike by spike.

    The cochlea of `bruce2018`, then a synapse with exponential and (approximate) power-law
    adaptation, and Poisson spikes with refractoriness. Fibres of one type are alike but for their
    noise. With no settings it has 200 channels and 32,000 fibres. Sounds are resampled to 100 kHz.
    """

    kind: Literal["zilany2014"] = "zilany2014"

    __hash__ = Nerve.__hash__

    @property
    def table_name(self) -> str:
        return f"zilany2014-{self.tuning}"

    def _draw_population(self, subject: int) -> Population:
        drawn = Population.draw(self.channel_cfs_hz, self.fibre_counts(), subject)
        return replace(
            drawn,
            spont_rate_hz=np.array(SPONT_RATES_HZ)[drawn.type],
            abs_refractory_ms=np.full(len(drawn.type), DEAD_TIME_MS),
            rel_refractory_ms=np.full(len(drawn.type), max(RECOVERY_MS)),
        )

    def _sector(
        self,
        population: Population,
        fibres_at: Sequence[tuple[Place, IntArray]],
        pools: Sequence[FibrePool],
    ) -> "Sector":
        from hearsim.periphery.nerve.kernels.zilany import ZilanySector

        return ZilanySector(population, fibres_at, self.fractional_noise)

    def methods_text(self, context: MethodsContext) -> str:
        return sentences(
            self.methods_nerve(
                context, f"the auditory-nerve model of {context.cite_by_name(ZILANY_2014)}"
            ),
            "Every fibre was simulated spike by spike, with the approximate form of power-law "
            f"adaptation {context.cite(_ZILANY_2009)}",
        )
