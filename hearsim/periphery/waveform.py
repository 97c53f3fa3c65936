"""No ear at all, for experiments whose answer is known from theory."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from hearsim.base.methods import MethodsContext
from hearsim.base.seeds import Seed
from hearsim.periphery.listener import Listener
from hearsim.periphery.neurogram import Neurogram
from hearsim.periphery.periphery import Cost, Periphery, check_unaided
from hearsim.stimuli.sound import Sound


class Waveform(Periphery):
    """No ear model: the response is the sound itself, as one channel in pascals.

    Each bin is one sample, whatever `bin_ms` says.
    """

    quantity = "sound pressure"

    kind: Literal["waveform"] = "waveform"

    def respond(
        self, sound: Sound, listeners: Sequence[Listener], subject: int, seed: Seed, bin_ms: float
    ) -> list[Neurogram]:
        check_unaided(listeners)
        pascals = sound.pascals.reshape(1, 1, -1)
        response = Neurogram(pascals, np.zeros(1), 1000 / sound.rate_hz, sound.duration_ms)
        return [response] * len(listeners)

    def response_tail_ms(self, bin_ms: float) -> float:
        return 0.0

    def cost(self, duration_ms: float, listeners: Sequence[Listener], bin_ms: float) -> Cost:
        return Cost(0.0, 0)

    def methods_text(self, context: MethodsContext) -> str:
        return "not modelled, so that observers received the sound pressure waveform itself"

    def methods_bins(self, bin_ms: float) -> str:
        return "sample by sample"
