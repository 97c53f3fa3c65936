"""The matched filter."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from hearsim.base.methods import Citation, MethodsContext, number
from hearsim.base.seeds import Seed
from hearsim.base.units import Positive
from hearsim.observers.detectors.averaging import Average
from hearsim.observers.detectors.energy import GREEN_SWETS
from hearsim.observers.detectors.modulation_filters import efficiency, filtered
from hearsim.observers.learner import LearningObserver, added, weighted_sum
from hearsim.observers.observer import Memory, Practice, ScoringObserver
from hearsim.periphery.neurogram import Neurogram
from hearsim.periphery.periphery import Periphery

_DAU = Citation(
    "Dau, T.; Kollmeier, B.; Kohlrausch, A.",
    1997,
    "Modeling auditory processing of amplitude modulation. I. Detection and masking with "
    "narrow-band carriers",
    "Journal of the Acoustical Society of America 102, 2892-2905",
)
_EWERT = Citation(
    "Ewert, S. D.; Dau, T.",
    2000,
    "Characterizing frequency selectivity for envelope fluctuations",
    "Journal of the Acoustical Society of America 108, 1181-1196",
)

# The references of practice that are kept to measure their noise: all that fit, or the fewest.
_KEPT_BYTES, _FEWEST_KEPT = 200_000_000, 16


class Template(LearningObserver, ScoringObserver):
    """A matched filter: weighs the response by the mean difference between target and reference.

    The template is learned apart from the test trials, and what does not repeat between the
    pairs is removed from it. It has a length of 1, so the score is in the units of the response.
    Sustained modulation is harder to hear at a high rate than at a low one, as it is for people.
    On the periphery `waveform` this is the ideal detector of a known signal in white noise.
    """

    reads_internal_noise = False

    kind: Literal["template"] = "template"
    modulation_q: Positive | None = 1.0
    """The Q of the modulation filters whose noise masks a change in a channel's envelope. Above
    5 Q Hz, sensitivity to sustained modulation falls by 3 dB an octave. `null` leaves a plain
    matched filter, which has no limit on temporal resolution but the ear's."""

    def in_fixed_unit(self) -> Self:
        return self

    def check(self, periphery: Periphery, duration_ms: float) -> None:
        super().check(periphery, duration_ms)
        self.check_averaged_size(periphery, duration_ms)

    def learn(self, practice: Practice) -> Memory:
        difference = Average()
        references: list[NDArray[Any]] = []
        for pair in range(self.pairs):
            responses = practice(pair)
            target, reference = (self.attended(each) for each in responses)
            difference.add(added(target.astype(np.float64), -reference.astype(np.float64)))
            if pair < max(_FEWEST_KEPT, _KEPT_BYTES // reference.nbytes):
                references.append(reference.copy())
        change = difference.denoised()
        share: NDArray[Any] = np.ones(1)
        if self.modulation_q:
            cfs_hz, bin_ms = responses[0].cfs_hz, responses[0].bin_ms
            share = efficiency(change, cfs_hz, bin_ms, self.modulation_q)
        # The response is low-passed to this share of its power, and the template is matched to
        # that. The filter alone would change no signal-to-noise ratio, so the noise that it takes
        # out is put back, as much of it as the references have.
        gains = np.sqrt(share)
        template = filtered(change, gains)
        template /= np.sqrt(np.square(template).sum()) or 1
        removed = filtered(template, np.sqrt(1 - share))
        noise = [weighted_sum(each, removed) for each in references]
        noise_sd = np.std(noise, ddof=min(len(noise) - 1, 1))
        return {"template": filtered(template, gains), "noise_sd": np.asarray(noise_sd)}

    def score(self, response: Neurogram, memory: Memory) -> float:
        return weighted_sum(self.attended(response), memory["template"])

    def evidence(self, responses: Sequence[Neurogram], memory: Memory, seed: Seed) -> list[float]:
        noise = memory.get("noise_sd", 0) * seed.generator().standard_normal(len(responses))
        return list(map(float, super().evidence(responses, memory, seed) + noise))

    def methods_text(self, context: MethodsContext) -> str:
        text = (
            f"a matched filter {context.cite(GREEN_SWETS)}, whose template was the mean "
            "difference between the responses to target and reference in practice, denoised and "
            "scaled to unit length"
        )
        is_waveform = context.periphery and context.periphery.quantity == "sound pressure"
        if not self.modulation_q or is_waveform:
            return text
        return (
            f"{text}. Its temporal resolution was limited, in that a change in a channel's "
            "envelope was masked by all the noise in a modulation filter with a Q of "
            f"{number(self.modulation_q)} {context.cite(_EWERT)} and a bandwidth of at least 5 Hz "
            f"{context.cite(_DAU)}. The signal-to-noise ratio at each rate was multiplied by the "
            "share of that filter which the change filled; the change's bandwidth was taken as the "
            "reciprocal of its equivalent duration, and as at least 5 Hz"
        )
