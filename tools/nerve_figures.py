"""python -m tools.nerve_figures

Draw the nerve models beside their oracles, and the reflex, into docs/figures.
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks import oracle, oracle2014
from hearsim.base.units import FloatArray
from hearsim.periphery import Bruce2018, Listener, Zilany2014
from hearsim.periphery.grid import RATE_HZ
from hearsim.periphery.listener import FIBRE_TYPES
from hearsim.periphery.nerve.nerve import Nerve
from hearsim.stimuli.sound import Sound
from replications.common import ROOT, Bench
from tools.nerve_curves import final_rate_hz, rate_threshold_db_spl, rates_in_noise_hz, tone

_CF_HZ, _FIBRES = 2000.0, 100
_LEVELS_DB_SPL = np.arange(0, 91, 10.0)
_REFLEX = {"no reflex": Listener(), "moc_gain_db: 20": Listener(moc_gain_db=20)}
_THEIRS = {"linestyle": "none", "marker": "o", "markersize": 4, "fillstyle": "none"}
_RATE, _LEVEL = "spikes/s", "tone level (dB SPL)"


def _burst(level_db_spl: float) -> FloatArray:
    """50 ms from 20 ms on, in 120 ms."""
    return np.pad(tone(_CF_HZ, level_db_spl, 50), (2000, 5000))


def _oracle_spikes_ms(ear: Nerve, pascals: FloatArray) -> FloatArray:
    volts, trains = oracle.hair_cell(pascals, _CF_HZ), []
    for fibre in ear.population().itertuples():
        if isinstance(ear, Bruce2018):
            drive = oracle.synapse_input(volts, fibre)
            trains.append(oracle.synapse(drive, len(volts), fibre, fibre.Index).spike_times)
        else:
            rate_hz = oracle2014.cochlea_rate(volts, _CF_HZ, fibre.type, noise=True)
            trains.append(oracle2014.cochlea_spikes(rate_hz))
    return 1000 * np.concatenate(trains)


def _rates_hz(ear: Nerve, pascals: FloatArray, edges_ms: FloatArray) -> FloatArray:
    """A fibre's mean rate in each bin: ours over ten trials, and the oracle's in one."""
    trials = [np.concatenate(ear.spike_times(Sound(pascals, RATE_HZ), seed=n)) for n in range(10)]
    ours = np.histogram(1000 * np.concatenate(trials), edges_ms)[0] / len(trials)
    theirs = np.histogram(_oracle_spikes_ms(ear, pascals), edges_ms)[0]
    return np.array([ours, theirs]) * 1000 / np.diff(edges_ms) / ear.fibre_counts().sum()


def _beside_oracle(model: Nerve, package: str, cell: Axes, level: Axes, psth: Axes) -> None:
    ear, time_ms = model.at_one_place(_CF_HZ, "high", 4 * _FIBRES), np.arange(2000, 2800) / 100
    hair_cell = oracle.hair_cell if isinstance(model, Bruce2018) else oracle2014.hair_cell
    ours = ear.hair_cells(Sound(_burst(60), RATE_HZ))[0]
    cell.plot(time_ms, 1000 * ours[2000:2800], color="C2", linewidth=1)
    theirs = hair_cell(_burst(60), _CF_HZ)[2000:2800]
    cell.plot(time_ms[::12], 1000 * theirs[::12], color="k", **_THEIRS)
    cell.set(title=f"{model.kind}: hair cell", xlabel="time (ms)", ylabel="mV")

    for index, fibre_type in enumerate(FIBRE_TYPES):
        some = model.at_one_place(_CF_HZ, fibre_type, _FIBRES)
        rates = np.hstack(
            [_rates_hz(some, _burst(db), np.array([22, 72])) for db in _LEVELS_DB_SPL]
        )
        level.plot(_LEVELS_DB_SPL, rates[0], color=f"C{index}", label=fibre_type)
        level.plot(_LEVELS_DB_SPL, rates[1], color="k", **_THEIRS)
    level.set(title=f"rate by level; circles: {package}", xlabel=_LEVEL, ylabel=_RATE)
    level.legend(frameon=False)

    edges_ms = np.arange(10, 121, 2.0)
    rates = _rates_hz(ear, _burst(60), edges_ms)
    psth.plot(edges_ms[1:] - 1, rates[0], color="C2")
    psth.plot(edges_ms[1:] - 1, rates[1], color="k", **_THEIRS)
    psth.set(title="high spontaneous rate, 60 dB SPL", xlabel="time (ms)", ylabel=_RATE)


def _oracles() -> Figure:
    np.random.seed(1)  # noqa: NPY002  (`cochlea` has no other generator.)
    figure = Figure((11, 6), layout="constrained")
    upper, lower = figure.subplots(2, 3)
    _beside_oracle(Bruce2018(), "brucezilany", *upper)
    _beside_oracle(Zilany2014(), "cochlea", *lower)
    return figure


def _reflex() -> Figure:
    figure = Figure((11, 3.3), layout="constrained")
    course, level, masked = figure.subplots(1, 3)
    low, high = (Bruce2018().at_one_place(_CF_HZ, name, 400) for name in ("low", "high"))
    sound = Sound(np.r_[tone(_CF_HZ, 60, 1000), tone(_CF_HZ, 10, 1000)], RATE_HZ)
    off, on = (
        low.hair_cells(sound, each).reshape(100, -1).std(axis=1) for each in _REFLEX.values()
    )
    steady = np.r_[0:50, 51:100]  # but for the step between the tones
    course.plot(20 * steady + 10, 20 * np.log10(on / off)[steady], color="C1")
    course.set(title="60 dB SPL, then 10 dB SPL", xlabel="time (ms)")
    course.set(ylabel="change in hair cell's response (dB)")
    for label, listener in _REFLEX.items():
        rates = [final_rate_hz(low, tone(_CF_HZ, db, 1000), listener, 200) for db in _LEVELS_DB_SPL]
        level.plot(_LEVELS_DB_SPL, rates, label=label)
        masked.plot(_LEVELS_DB_SPL, rates_in_noise_hz(high, listener, 60, _LEVELS_DB_SPL))
    level.set(title="long tone, low spontaneous rate", xlabel=_LEVEL, ylabel=_RATE)
    masked.set(title="tone in noise, high spontaneous rate", xlabel=_LEVEL, ylabel=_RATE)
    level.legend(frameon=False)
    return figure


def _audiograms() -> Figure:
    figure = Figure((11, 3.5), layout="constrained")
    frequencies_hz = [250, 500, 1000, 2000, 3000, 4000, 6000, 8000]
    for axes, model in zip(figure.subplots(1, 2), (Bruce2018(), Zilany2014()), strict=True):
        healthy = np.array([rate_threshold_db_spl(model, hz, Listener()) for hz in frequencies_hz])
        for index, name in enumerate(("N1", "N3", "S2", "N6")):
            listener, colour = Listener(audiogram=name), f"C{index}"
            found = [rate_threshold_db_spl(model, hz, listener) for hz in frequencies_hz]
            axes.plot(frequencies_hz, listener.hearing_loss_db(frequencies_hz), colour, label=name)
            attenuation_db = model.attenuation_db(listener, frequencies_hz)
            damage_db = listener.hearing_loss_db(frequencies_hz) - attenuation_db
            axes.plot(frequencies_hz, damage_db, f"{colour}:")
            axes.plot(frequencies_hz, found - healthy, color=colour, **_THEIRS)
        axes.set(title=model.kind, xscale="log", ylim=(110, 0), xlabel="frequency (Hz)")
        axes.set(ylabel="threshold shift (dB)")
        axes.set_xticks(ticks := [250, 500, 1000, 2000, 4000, 8000], map(str, ticks))
        axes.minorticks_off()
    axes.legend(frameon=False, ncols=4, loc="lower left")
    return figure


def main() -> None:
    bench = Bench(None, ROOT / "docs" / "figures")
    for name, draw in {"reflex": _reflex, "audiograms": _audiograms, "oracles": _oracles}.items():
        bench.save(draw(), f"nerve-{name}")


if __name__ == "__main__":
    main()
