"""All calls into the package phastc, which is imported on first use."""

import threading
from functools import cache, lru_cache
from typing import Any, Literal, get_args

import numpy as np

from hearsim.base.code.memo import remembered
from hearsim.base.hashing import code_key
from hearsim.base.seeds import Seed
from hearsim.base.units import FloatArray, IntArray

Nerve = Literal["healthy", "short_terminals", "no_dendrites"]
Frequencies = Literal["allocation", "place"]

FIBRES = 3200
RATE_HZ = 17_400
PULSE_US = 36
"""Both phases of a pulse. Pulses follow one another without a pause."""
_CURRENT_DIVISOR = 1.2  # what phastc's own `ab_e2e` applies to the fitted currents
_TAIL_SAMPLES = 256  # one analysis frame, so that pulses go on to the end of any sound
_seed_in_use = threading.Lock()  # phastc has one generator for the whole process


@cache
def _profile(nerve: Nerve) -> Any:
    import phast

    return phast.load_df120(phast.FiberType(get_args(Nerve).index(nerve)))


@cache
def frequencies_hz(nerve: Nerve, meaning: Frequencies) -> FloatArray:
    """The frequency of every fibre, from the apex.

    It is remembered on disk, since loading a protocol needs it and phastc takes a second to import.
    """
    name, stamp = f"implant-{nerve}-{meaning}", code_key(__name__)
    return np.array(remembered(name, stamp, lambda: _find_frequencies_hz(nerve, meaning).tolist()))


def _find_frequencies_hz(nerve: Nerve, meaning: Frequencies) -> FloatArray:
    from phast.scs.ab.defaults import ELECTRODE_FREQ_LOWER, ELECTRODE_FREQ_UPPER

    profile = _profile(nerve)
    place_hz = np.array(profile.greenwood_f, np.float64)
    if meaning == "place":
        return place_hz
    # A channel is steered between two contacts, so each contact stands for an edge. Beyond the
    # array, the shift from place to allocation stays as it is at the last contact.
    edges_hz = np.append(ELECTRODE_FREQ_LOWER, ELECTRODE_FREQ_UPPER[-1])
    contacts_hz = profile.electrode.greenwood_f
    shift = np.interp(np.log(place_hz), np.log(contacts_hz), np.log(edges_hz / contacts_hz))
    return np.asarray(place_hz * np.exp(shift))


def pulses(samples: FloatArray, nerve: Nerve) -> FloatArray:
    """Amperes by steered channel and pulse, for samples at RATE_HZ in the processor's units."""
    import phast

    electrode = _profile(nerve).electrode
    with np.errstate(divide="ignore"):  # It takes the logarithm of silence, and then clips.
        phases, _ = phast.ab.wav_to_electrodogram(
            audio_signal=np.pad(samples, (0, _TAIL_SAMPLES)),
            audio_fs=RATE_HZ,
            stim_db=None,  # or it would set every sound to 65 dB SPL
            ramp_type=None,
            current_steering=True,
            M=electrode.m_level * 1e6 / _CURRENT_DIVISOR,
            T=electrode.t_level * 1e6 / _CURRENT_DIVISOR,
            pulseWidth=PULSE_US / 2,
        )
    return np.asarray(phases[:, ::2])  # The second phases are left empty.


def spike_times_ms(
    samples: FloatArray, nerve: Nerve, fibres: IntArray, subject: int, seed: Seed
) -> list[FloatArray]:
    """Each fibre has a seed of its own, so its spikes do not depend on which others are run."""
    import phast

    rows = [row.data for row in pulses(samples, nerve)]  # as lists they take 120 MB a second
    train = phast.PulseTrain(rows, time_step=PULSE_US * 1e-6)
    seeds, trains = _seeds(seed.child("implant", subject)), []
    for number in fibres.tolist():
        with _seed_in_use:
            fibre = _fibre(nerve, subject, number)
            phast.set_seed(seeds[number])
            (result,) = phast.phast([fibre], train, n_jobs=1)
        trains.append(result.spikes * (PULSE_US / 1000))
    return trains


@lru_cache(maxsize=16)
def _seeds(seed: Seed) -> list[int]:
    return list(map(int, seed.generator().integers(1, 2**31 - 2, FIBRES)))


@lru_cache(maxsize=2 * FIBRES)
def _fibre(nerve: Nerve, subject: int, number: int) -> Any:
    """One of a subject's fibres.

    phastc draws a fibre's properties anew in every call, which would give the subject another
    nerve in every interval. So it draws them once here, and gets them back with no scatter left.
    """
    import phast

    profile = _profile(nerve)
    phast.set_seed(_seeds(Seed("implant fibres").child(subject))[number])
    drawn = profile.create_fiberset([number])[0].randomize(0)
    return profile.create_fiberset(
        [number],
        rs=drawn.sigma[0] / drawn.i_det[0],
        absolute_refractory_period=drawn.refractory_period.absolute.mu,
        relative_refractory_period=drawn.refractory_period.relative.mu,
        adaptation_amplitude=drawn.decay.adaptation.scale,
        adaptation_rate=drawn.decay.adaptation.rate,
        accommodation_amplitude=drawn.decay.accommodation.scale,
        accommodation_rate=drawn.decay.accommodation.rate,
        sigma_rs=0.0,
        sigma_absolute_refractory_period=0.0,
        sigma_relative_refractory_period=0.0,
        sigma_amp=0.0,
        sigma_rate=0.0,
    )[0]
