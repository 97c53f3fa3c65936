"""Power-law adaptation in the synapse, with a fibre in each lane."""

from typing import Any, NamedTuple

import numpy as np

from hearsim.base.jit import inlined
from hearsim.base.simd.vectors import (
    Floats,
    Record,
    broadcast,
    copied,
    fma,
    lanes,
    load,
    maximum,
    spare,
    store,
)
from hearsim.base.units import FloatArray
from hearsim.periphery.grid import BLOCK_STEPS
from hearsim.periphery.nerve.kernels.fractional_noise import NOISE, SEGMENT_STEPS, noise_at

# The published approximations to the two power laws, as second-order sections: b1, b2, a1, a2.
_NOISY_SECTIONS = (
    (-0.173492003319319, 0.000000172983796, -0.491115852967412, 0.055050209956838),
    (-0.803462163297112, 0.154962026341513, -1.084520302502860, 0.288760329320566),
    (-1.416084732997016, 0.496615555008723, -1.588427084535629, 0.628138993662508),
    (-1.830362725074550, 0.836399964176882, -1.886287488516458, 0.888972875389923),
    (-1.983165053215032, 0.983193027347456, -1.989549282714008, 0.989558985673023),
)
_QUIET_SECTIONS = (  # A third section has zeros that cancel its poles.
    (-0.994466986569624, 0.000000000002347, -1.992127932802320, 0.992140616993846),
    (-1.997855276593802, 0.997855827934345, -1.999195329360981, 0.999195402928777),
)
_NOISY_GAIN, _QUIET_GAIN, _QUIET_ALPHA = 0.2, 1e-3, 1000
NOISY_ORDER, QUIET_ORDER = 6, 3
FLOOR_HZ = 1e-20  # in place of 0, so that no pole decays into denormals


class Path(NamedTuple):
    """The filter `direct + sum(weights / (z - poles))`."""

    direct: float
    poles: tuple[float, ...]
    weights: tuple[float, ...]


def _path(sections: tuple[tuple[float, ...], ...], gain: float, order: int) -> Path:
    """The sections as parallel one-pole filters, which float32 can run, cut down to `order`."""
    zeros = np.concatenate([np.roots([1, *section[:2]]) for section in sections])
    poles = np.concatenate([np.roots([1, *section[2:]]) for section in sections])
    partial_fractions = [np.prod(p - zeros) / np.prod(p - poles[poles != p]) for p in poles]
    # Balanced truncation. With positive weights the system is symmetric, and has one Gramian.
    coupling = np.sqrt(gain * np.array(partial_fractions))
    gramian = np.outer(coupling, coupling) / (1 - np.outer(poles, poles))
    strongest = np.linalg.eigh(gramian).eigenvectors[:, -order:]
    kept, modes = np.linalg.eigh(strongest.T * poles @ strongest)
    weights = (coupling @ strongest @ modes) ** 2
    return Path(gain, tuple(kept.tolist()), tuple(weights.tolist()))


QUIET = _path(_QUIET_SECTIONS, _QUIET_ALPHA * _QUIET_GAIN, QUIET_ORDER)


def noisy_path(alpha: float) -> Path:
    """The path that takes the fractional noise. Its strength is all that the models differ in."""
    return _path(_NOISY_SECTIONS, alpha * _NOISY_GAIN, NOISY_ORDER)


def synapse_type(channel_type: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(
        [
            ("weights", lanes(channel_type["signals"].shape[0])),
            ("noise_sd_hz", lanes()),
            ("noise", NOISE),
            ("noise_ends", lanes(2)),  # at the two ends of the present segment
            ("noisy_poles", lanes(NOISY_ORDER)),
            ("quiet_poles", lanes(QUIET_ORDER)),
            ("adaptation_hz", lanes(2)),
            ("rate_hz", lanes()),
        ]
    )


@inlined
def adapt(synapse: Record, path: Path, channel: Record, block: int, rates_hz: FloatArray) -> None:
    """Fill the channel's rows of `rates_hz`. Row 0 repeats the last of the block before."""
    start = channel.origin + block * BLOCK_STEPS
    noisy_hz, quiet_hz = load(synapse.adaptation_hz, 0), load(synapse.adaptation_hz, 1)
    store(rates_hz, load(synapse.rate_hz), 0)
    noisy_poles = copied(synapse.noisy_poles, spare(), NOISY_ORDER)
    quiet_poles = copied(synapse.quiet_poles, spare(), QUIET_ORDER)
    first = channel.first_row
    while first <= channel.last_row:
        into = (start + first) % SEGMENT_STEPS
        if into == 0:
            _next_segment(synapse, start + first)
        slope = (load(synapse.noise_ends, 1) - load(synapse.noise_ends, 0)) * (1 / SEGMENT_STEPS)
        noise_hz = fma(slope, into, load(synapse.noise_ends, 0))
        stop = min(first + SEGMENT_STEPS - into, channel.last_row + 1)
        for row in range(np.uintp(first), np.uintp(stop)):
            drive_hz = load(synapse.weights, 0) * channel.signals[0, row]
            for i in range(1, len(channel.signals)):
                drive_hz = fma(load(synapse.weights, i), channel.signals[i, row], drive_hz)
            noisy = maximum(drive_hz + noise_hz - noisy_hz, FLOOR_HZ)
            quiet = maximum(drive_hz - quiet_hz, FLOOR_HZ)
            store(rates_hz, noisy + quiet, row)
            noisy_hz = remember(noisy_poles, path, noisy)
            quiet_hz = remember(quiet_poles, QUIET, quiet)
            noise_hz = noise_hz + slope
        store(synapse.rate_hz, load(rates_hz, stop - 1))
        first = stop
    store(synapse.adaptation_hz, noisy_hz, 0)
    store(synapse.adaptation_hz, quiet_hz, 1)
    copied(noisy_poles, synapse.noisy_poles, NOISY_ORDER)
    copied(quiet_poles, synapse.quiet_poles, QUIET_ORDER)


@inlined
def _next_segment(synapse: Record, step: int) -> None:
    for end in range(step + SEGMENT_STEPS if step else 0, step + SEGMENT_STEPS + 1, SEGMENT_STEPS):
        store(synapse.noise_ends, load(synapse.noise_ends, 1), 0)
        store(synapse.noise_ends, noise_at(synapse.noise, end) * load(synapse.noise_sd_hz), 1)


@inlined
def remember(memory: Record, path: Path, output_hz: Floats) -> Floats:
    """Compute the next step's adaptation. Past terms are summed first, as they need no `output`."""
    direct, poles, weights = path
    past = broadcast(-0.0)
    for i in range(len(poles)):
        earlier = load(memory, i)
        past = fma(earlier, weights[i], past)
        store(memory, fma(earlier, poles[i], output_hz), i)
    return fma(output_hz, direct, past)
