"""The hearing aids' loops over samples.

Filters are second-order state-variable sections with trapezoidal integrators, whose low-, band- and
high-pass outputs can be mixed anew at every sample. A section is described by its `tangent`,
tan(pi f / rate), and its `damping`, 1 / Q.
"""

from hearsim.base.jit import inlined, kernel
from hearsim.base.units import FloatArray

_NEGLIGIBLE = 1e-60  # in silence, states would decay to denormal numbers, which are slow


@inlined
def _section(
    sample: float, first: float, second: float, tangent: float, feedback: float, scale: float
) -> tuple[float, float, float, float, float]:
    """The low-, band- and high-pass outputs, and the two new states."""
    high = (sample - second - feedback * first) * scale
    band = first + tangent * high
    low = second + tangent * band
    return low, band, high, band + tangent * high, low + tangent * band


@inlined
def _flush(states: FloatArray) -> None:
    for index in range(states.size):
        if abs(states.flat[index]) < _NEGLIGIBLE:
            states.flat[index] = 0.0


@kernel
def band_energies(
    pascals: FloatArray, hop: int, bank: FloatArray, states: FloatArray, energies: FloatArray
) -> None:
    """Adds each band's squared output to `energies`, which is hop x band.

    `bank` is band x section x (tangent, feedback, scale, and the weights of the low-pass, the
    high-pass and the input in the output).
    """
    for step in range(len(energies)):
        for sample in pascals[step * hop : (step + 1) * hop]:
            for band in range(bank.shape[0]):
                value = sample
                for at in range(bank.shape[1]):
                    own, state = bank[band, at], states[band, at]
                    low, _, high, state[0], state[1] = _section(
                        value, state[0], state[1], own[0], own[1], own[2]
                    )
                    value = own[3] * low + own[4] * high + own[5] * value
                energies[step, band] += value * value
        if step % 8 == 0:
            _flush(states)


@kernel
def follow(gains_db: FloatArray, attack: FloatArray, release: FloatArray) -> None:
    """Smooths hop x band in place from its first row on, by a share of the way in each hop."""
    for step in range(1, len(gains_db)):
        for band in range(gains_db.shape[1]):
            change_db = gains_db[step, band] - gains_db[step - 1, band]
            share = attack[band] if change_db < 0 else release[band]
            gains_db[step, band] = gains_db[step - 1, band] + share * change_db


@kernel
def shelve(
    pascals: FloatArray,
    hop: int,
    lowest: FloatArray,
    roots: FloatArray,
    tangents: FloatArray,
    dampings: FloatArray,
    states: FloatArray,
) -> None:
    """Applies in place the `lowest` band's gain, and then a step of gain at each edge.

    A step is a Butterworth shelf, whose zeros lie lower than its poles by `roots`: the step's
    factor to the power of 1 / order. `roots` and `tangents` are hop x edge. They and `lowest` have
    a row for the start of each hop and one for the end, and gains glide from one to the next.
    """
    for step in range(len(lowest) - 1):
        own = pascals[step * hop : (step + 1) * hop]
        for index in range(len(own)):
            own[index] *= lowest[step] + (lowest[step + 1] - lowest[step]) * (index + 1) / hop
        for edge in range(roots.shape[1]):
            tangent, slope = tangents[step, edge], (roots[step + 1, edge] - roots[step, edge]) / hop
            for at, damping in enumerate(dampings):
                scale, root = 1 / (1 + tangent * (tangent + damping)), roots[step, edge]
                first, second = states[edge, at, 0], states[edge, at, 1]
                for index in range(len(own)):
                    root += slope
                    low, band, high, first, second = _section(
                        own[index], first, second, tangent, tangent + damping, scale
                    )
                    own[index] = low + root * (damping * band + root * high)
                states[edge, at, 0], states[edge, at, 1] = first, second
        if step % 8 == 0:
            _flush(states)


@kernel
def limit(pascals: FloatArray, peak_pa: float, decay: float) -> None:
    """Limit the peaks in place. The envelope jumps to each peak and decays from it."""
    envelope_pa = peak_pa
    for index in range(len(pascals)):
        envelope_pa = max(abs(pascals[index]), envelope_pa * decay, peak_pa)
        pascals[index] *= peak_pa / envelope_pa
