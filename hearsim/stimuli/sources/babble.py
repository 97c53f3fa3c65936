"""Several talkers at once."""

from collections import defaultdict
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from hearsim.base.errors import InputError, ParameterError
from hearsim.base.methods import MethodsContext, amount, counted, sentences
from hearsim.base.units import Count, Flag, FloatArray, IntArray, Positive
from hearsim.stimuli.corpora.audio_files import Channel, without_dc
from hearsim.stimuli.corpora.corpus import Corpus, Folder, Item, Patterns, survey
from hearsim.stimuli.shaping import fitted
from hearsim.stimuli.sound import resample, rms, samples_in
from hearsim.stimuli.source import Source
from hearsim.stimuli.sources.spectra import occupied_within
from hearsim.stimuli.stimulus import Stage

# Samples on either side of an excerpt, which keep the resampler's edges away from it.
_MARGIN = 128
_MAX_DRAWS = 1000


class _Talker(NamedTuple):
    """One talker's recordings, end to end."""

    items: list[Item]
    starts: IntArray
    """The first sample of each, and then the end of the last."""

    def add_to(self, total: FloatArray, first: int, rate_hz: int) -> None:
        """Adds the samples from `first` on, as far as there are any."""
        begin, end = np.searchsorted(self.starts, [max(first, 0), first + len(total) - 1], "right")
        for index in range(begin - 1, min(end, len(self.items))):
            at = int(self.starts[index]) - first
            piece = self.items[index].levelled(rate_hz)[max(-at, 0) : len(total) - at]
            total[max(at, 0) : max(at, 0) + len(piece)] += piece


class Babble(Source, Corpus):
    """Random excerpts of different talkers, added. Each token has exactly its level.

    Every recording is first brought to the same RMS, and pauses are kept. A talker is what
    `{talker}` matches in `pattern`; without that, each subfolder is one, and so is each file that
    lies directly in the folder. Talkers who have less speech than `duration_ms` are not drawn.
    """

    kind: Literal["babble"] = "babble"
    talkers: Count
    """How many talk at once."""
    duration_ms: Positive
    """The duration, ramps included."""
    frozen: Flag = False
    """Whether the same token is played in every interval and trial of a subject."""

    @property
    def body_ms(self) -> float:
        return self.duration_ms

    @property
    def band_hz(self) -> tuple[float, float]:
        return occupied_within(self)

    def check_body(self, rate_hz: float, start_ms: float) -> None:
        super().check_body(rate_hz, start_ms)
        everyone, _ = _talkers(*self.selection)
        if len(long_enough := self._long_enough()) < self.talkers:
            raise ParameterError(
                "talkers",
                f"{self.talkers} are needed, but {self.selection[0].path} has {len(everyone)}, of "
                f"whom {len(long_enough)} speak for {self.duration_ms:g} ms; a `pattern` with "
                "{talker} says which files belong together",
            )

    def _long_enough(self) -> list[_Talker]:
        everyone, rate_hz = _talkers(*self.selection)
        count = samples_in(self.duration_ms, rate_hz)
        return [talker for talker in everyone if talker.starts[-1] >= count]

    def waveform(self, stage: Stage) -> FloatArray:
        # Added at the corpus's rate, so that one token is resampled and not each talker.
        talkers, rate_hz = self._long_enough(), _talkers(*self.selection)[1]
        count = max(1, samples_in(self.duration_ms, rate_hz))
        generator = (stage.seed.frozen() if self.frozen else stage.seed).generator()
        for _ in range(_MAX_DRAWS):
            total = np.zeros(count + 2 * _MARGIN)
            for index in generator.choice(len(talkers), self.talkers, replace=False):
                first = int(generator.integers(talkers[index].starts[-1] - count + 1))
                talkers[index].add_to(total, first - _MARGIN, rate_hz)
            total[_MARGIN:-_MARGIN] = played = without_dc(total[_MARGIN:-_MARGIN], rate_hz)
            if played.any():  # digital silence has no level, so it is drawn again
                token = resample(total, rate_hz, stage.rate_hz)
                token = token[round(_MARGIN * stage.rate_hz / rate_hz) :]
                token = fitted(token, samples_in(self.duration_ms, stage.rate_hz))
                return token / rms(token)
        raise InputError(f"{self.selection[0].path} is nearly all silence, so it gives no babble")

    def methods_text(self, context: MethodsContext) -> str:
        return sentences(
            f"babble of {counted(self.talkers, 'talker')} that lasted "
            f"{amount(self.duration_ms, 'ms')}",
            "It was the sum of random excerpts, each from a different talker, of "
            f"{self.methods_recordings(context)}, which were first equated in RMS",
            "It was frozen, so that a subject heard one token throughout"
            if self.frozen
            else "It was drawn anew for each interval",
        )


@lru_cache(maxsize=16)
def _talkers(
    folder: Folder, pattern: Patterns | None, channel: Channel | None
) -> tuple[list[_Talker], int]:
    """The talkers, and the highest rate of their recordings."""
    items = survey(folder, pattern, channel)
    rate_hz = max(item.rate_hz for item in items)
    by_talker = defaultdict(list)
    for item in items:
        by_talker[item.fields.get("talker", item.name.partition("/")[0])].append(item)
    talkers = [
        _Talker(own, np.cumsum([0, *(item.length(rate_hz) for item in own)]))
        for own in by_talker.values()
    ]
    return talkers, rate_hz
