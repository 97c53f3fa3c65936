"""Hearing aids whose gain does not depend on level."""

import math
from functools import lru_cache
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from hearsim.base.methods import Citation, MethodsContext, amount, by_frequency
from hearsim.base.units import FloatArray
from hearsim.stimuli.aids.aid import Amplifier, Gains, HearingLevels, Prescribed, read_at
from hearsim.stimuli.minimum_phase import impulse_response

_BYRNE = Citation(
    "Byrne, D.; Dillon, H.",
    1986,
    "The National Acoustic Laboratories' (NAL) new procedure for selecting the gain and frequency "
    "response of a hearing aid",
    "Ear and Hearing 7, 257-265",
)

# Byrne & Dillon (1986), Ear and Hearing 7, 257-265: what NAL-R adds at each frequency.
_NAL_R_DB = {250: -17, 500: -8, 750: -3, 1000: 1, 1500: 1, 2000: -1, 3000: -2, 4000: -2, 6000: -2}
_RESPONSE_S = 0.02
_ROLL_OFF_ORDER = 8
_BLOCKS_AT_ONCE = 8  # these stay in the processor's cache


class Linear(Amplifier):
    """A fixed gain of your own choice, through a filter of minimum phase."""

    cpu_s_per_s: ClassVar[float] = 0.001

    kind: Literal["linear"] = "linear"
    gain_db: Gains
    """The gain, as one number or by frequency in Hz. It is interpolated on log frequency, and its
    edge values hold."""

    def amplify(
        self, pascals: FloatArray, rate_hz: float, audiogram: HearingLevels | None
    ) -> FloatArray:
        gains_db = self.gain_db if isinstance(self.gain_db, dict) else {1000.0: self.gain_db}
        return _filtered(pascals, rate_hz, gains_db, math.inf)

    def methods_text(self, context: MethodsContext) -> str:
        return f"a linear hearing aid with a gain of {by_frequency(self.gain_db, 'dB')}"


class NalR(Prescribed):
    """Linear gain by the NAL-R prescription, through a filter of minimum phase.

    It is never below 0 dB, and an audiogram without any loss gets none.
    """

    cpu_s_per_s: ClassVar[float] = 0.001

    kind: Literal["nal_r"] = "nal_r"

    def gains_db(self, audiogram: HearingLevels | None = None) -> dict[float, float]:
        """The prescription, by frequency in Hz."""
        self.check(audiogram)
        loss_db = dict(zip(_NAL_R_DB, self.loss_db(audiogram, list(_NAL_R_DB)), strict=True))
        if max(loss_db.values()) <= 0:
            return dict.fromkeys(_NAL_R_DB, 0.0)
        total_db = loss_db[500] + loss_db[1000] + loss_db[2000]
        # The steeper growth for severe losses is that of Byrne, Parkinson & Newall (1990).
        overall_db = 0.05 * min(total_db, 180) + 0.116 * max(total_db - 180, 0)
        return {
            hz: max(0.0, float(overall_db + 0.31 * loss_db[hz] + added_db))
            for hz, added_db in _NAL_R_DB.items()
        }

    def amplify(
        self, pascals: FloatArray, rate_hz: float, audiogram: HearingLevels | None
    ) -> FloatArray:
        return _filtered(pascals, rate_hz, self.gains_db(audiogram), self.high_hz)

    def methods_text(self, context: MethodsContext) -> str:
        return (
            f"a linear hearing aid with the NAL-R prescription {context.cite(_BYRNE)} for "
            f"{self.methods_fitting()}, and with gain up to {amount(self.high_hz, 'Hz')}"
        )


def _filtered(
    pascals: FloatArray, rate_hz: float, gains_db: dict[float, float], high_hz: float
) -> FloatArray:
    """Filter by overlap-save, since many short transforms are quicker than a long one."""
    from scipy import fft

    if len(flat := set(gains_db.values())) == 1 and (flat == {0} or high_hz == math.inf):
        return pascals * math.pow(10, flat.pop() / 20)
    transfer, taps = _transfer(tuple(gains_db.items()), high_hz, rate_hz)
    length = 2 * (len(transfer) - 1)
    hop = length - taps
    padded = np.zeros(taps + hop * math.ceil(len(pascals) / hop))
    padded[taps : taps + len(pascals)] = pascals
    blocks = np.lib.stride_tricks.sliding_window_view(padded, length)[::hop]
    output = padded[taps:].reshape(-1, hop)
    for first in reversed(
        range(0, len(blocks), _BLOCKS_AT_ONCE)
    ):  # backwards, since it works in place
        some = slice(first, first + _BLOCKS_AT_ONCE)
        spectra = fft.rfft(blocks[some])
        spectra *= transfer
        output[some] = fft.irfft(spectra, overwrite_x=True)[:, taps:]
    return padded[taps : taps + len(pascals)]


@lru_cache(maxsize=256)
def _transfer(
    points: tuple[tuple[float, float], ...], high_hz: float, rate_hz: float
) -> tuple[NDArray[np.complex128], int]:
    """The spectrum of the minimum-phase filter, and its length."""
    taps = max(16, round(_RESPONSE_S * rate_hz))
    fine = 2 ** math.ceil(math.log2(16 * taps))
    frequencies_hz = np.fft.rfftfreq(fine, 1 / rate_hz)
    power = 10 ** (read_at(dict(points), frequencies_hz) / 10)
    beyond = (frequencies_hz / high_hz) ** (2 * _ROLL_OFF_ORDER)
    response = impulse_response(0.5 * np.log((power + beyond) / (1 + beyond)), taps)
    return np.fft.rfft(response, fine // 4), taps
