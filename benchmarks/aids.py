"""The hearing aids beside pyclarity's."""

from functools import partial

import numpy as np
from clarity.enhancer.multiband_compressor import MultibandCompressor
from clarity.enhancer.nalr import NALR
from clarity.utils.audiogram import Audiogram

from benchmarks.measure import cpu_s
from hearsim.periphery.audiograms.audiogram import STANDARD_AUDIOGRAMS
from hearsim.stimuli import Compression, NalR, Noise
from hearsim.stimuli.sound import Sound

_LOSS = STANDARD_AUDIOGRAMS["N3"]
_THEIR_FILTER_S = 0.005  # the 220 taps at 44.1 kHz of the Clarity baselines; ours is 20 ms long


def peer(kind: str, sound: Sound) -> partial:
    """The compressor's work on the sound, or else that of the NAL-R filter."""
    rate_hz = round(sound.rate_hz)
    if kind == "compression":
        settings = {"ratio": 2, "threshold": -60}
        bands = MultibandCompressor(Compression().edges_hz[:-1], rate_hz, settings)
        return partial(bands, sound.pascals.copy())
    linear = NALR(2 * int(_THEIR_FILTER_S * rate_hz / 2), rate_hz)
    levels = Audiogram(np.array(list(_LOSS.values())), np.array(list(_LOSS)))
    return partial(linear.apply, linear.build(levels)[0], sound.pascals)


def main() -> None:
    print(f"{'':40}{'hearsim':>11}{'pyclarity':>12}{'ratio':>8}{'plan':>11}")
    for rate_hz, seconds in ((44_100, 1), (44_100, 10), (100_000, 0.3), (100_000, 3)):
        sound = Noise(duration_ms=1000 * seconds, spectrum="speech", level_db_spl=65).render(
            rate_hz
        )
        for aid in (NalR(), compression := Compression()):
            theirs = peer(aid.kind, sound)
            ours = partial(aid.process, sound, _LOSS)
            ours()
            repeats = 3 if aid is compression else 21
            ours_s, theirs_s = cpu_s(ours, repeats), cpu_s(theirs, repeats)
            print(
                f"{f'{aid.kind}, {seconds:g} s at {rate_hz} Hz':40}{1000 * ours_s:8.2f} ms"
                f"{1000 * theirs_s:9.2f} ms{theirs_s / ours_s:7.1f}x"
                f"{1000 * aid.cpu_s_per_s * seconds:8.2f} ms"
            )
