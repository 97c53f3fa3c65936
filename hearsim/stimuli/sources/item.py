"""The recording that a trial takes from the procedure's corpus."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from pydantic import Field, ValidationInfo, model_validator

from hearsim.base.errors import ParameterError
from hearsim.base.files import FilePath, InputFile
from hearsim.base.methods import MethodsContext, amount, sentences
from hearsim.base.units import FloatArray, Positive
from hearsim.stimuli.corpora.audio_files import Channel, without_dc
from hearsim.stimuli.corpora.corpus import Item
from hearsim.stimuli.shaping import ramped
from hearsim.stimuli.sound import rms_pa, samples_in
from hearsim.stimuli.sources.recording import Recording, excerpt
from hearsim.stimuli.stimulus import Stage, Stimulus


class CorpusItem(Recording):
    """The recording that a `classification` trial takes from its corpus."""

    kind: Literal["item"] = "item"  # type: ignore[assignment]
    path: FilePath = Field(default=None)  # type: ignore[assignment]
    """The recording's file, which the procedure sets on each trial."""
    channel: Channel | None = None
    """The recording's channel, which the corpus sets."""
    duration_ms: Positive | None = None
    """One duration for all recordings: a shorter one is centred in silence, and of a longer one the
    most intense stretch is played. Level and ramps apply to the recording, without the silence."""

    @model_validator(mode="before")
    @classmethod
    def _stand_in(cls, data: Any, info: ValidationInfo) -> Any:
        """Use the context's `item` until a trial picks one, so that the stimulus can be checked."""
        if not isinstance(data, Mapping) or isinstance(data.get("path"), InputFile):
            return data
        for key in data.keys() & {"path", "channel"}:
            raise ParameterError(key, "is set by the procedure's corpus")
        if (item := (info.context or {}).get("item")) is None:
            raise ParameterError("kind", "`item` needs a procedure with a corpus: classification")
        return {**data, "path": item.file, "channel": item.channel}

    @property
    def _needed_ms(self) -> float:
        return 0.0

    @property
    def band_hz(self) -> tuple[float, float]:
        """The audiogram's whole range, so that 0 dB SL is the same level for all recordings."""
        return 125.0, 8000.0

    def _excerpt(self, rate_hz: float) -> FloatArray:
        rest_ms = self._file_ms - self.start_ms
        samples = excerpt(self.path, self.channel, self.start_ms, rest_ms, rate_hz)
        count = samples_in(self.body_ms, rate_hz)
        if len(samples) <= count:
            return samples
        energy = np.concatenate([[0], np.cumsum(np.square(samples))])
        first = int(np.argmax(energy[count:] - energy[:-count]))
        return without_dc(samples[first : first + count], rate_hz)

    def check_body(self, rate_hz: float, start_ms: float) -> None:
        super().check_body(rate_hz, start_ms)
        if 2 * self.ramp_ms > self._file_ms - self.start_ms:
            raise ParameterError("ramp_ms", f"two ramps do not fit in {self.path.path.name}")

    def body(self, stage: Stage) -> FloatArray:
        pascals = self.waveform(stage) * rms_pa(self.unit_db_spl(stage.rate_hz))
        spare = samples_in(self.body_ms, stage.rate_hz) - len(pascals)
        pascals = ramped(pascals, self.ramp_ms, stage.rate_hz, self.ramp_shape)
        return np.pad(pascals, (spare // 2, spare - spare // 2))

    def methods_text(self, context: MethodsContext) -> str:
        return sentences(
            "the trial's recording from the corpus"
            + f", from {amount(self.start_ms, 'ms')} on" * bool(self.start_ms),
            f"It was brought to {amount(self.duration_ms or 0, 'ms')}, by centring a shorter "
            "recording in silence or by taking the most intense stretch of a longer one"
            * bool(self.duration_ms),
        )


def plays_item(stimulus: Stimulus) -> bool:
    return any(isinstance(part.stimulus, CorpusItem) for part in stimulus.walk())


def varies_in_length(stimulus: Stimulus) -> bool:
    """Whether the stimulus has an `item` that lasts as long as the trial's recording."""
    parts = (part.stimulus for part in stimulus.walk())
    return any(isinstance(part, CorpusItem) and part.duration_ms is None for part in parts)


def playing(stimulus: Stimulus, item: Item | None) -> Stimulus:
    """The stimulus with this recording wherever it has an `item`."""
    for path, part, _ in list(stimulus.walk()):
        if item and isinstance(part, CorpusItem):
            stimulus = stimulus.changed(path, path=item.file, channel=item.channel)
    return stimulus
