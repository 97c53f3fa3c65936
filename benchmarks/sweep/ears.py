"""Peripheries and aids, each on one recording, and the measures."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import nerve, plain, zilany
from benchmarks.measure import cpu_s, steady_cpu_s
from benchmarks.sweep.case import (
    Case,
    Recording,
    Row,
    discriminating,
    playing,
    read,
    run_command,
    timing,
)
from hearsim import Listener, Sound
from hearsim.analysis.measure.measure import Ear, Measure
from hearsim.periphery import Bruce2018, Gammatone
from hearsim.periphery.grid import RATE_HZ
from hearsim.periphery.nerve import tone_threshold
from hearsim.periphery.periphery import Periphery

_FIBRES_A_CHANNEL = 16
_PEERS_HEAR_S = 0.5
_PLAIN_CHANNELS = 24


def _from_a_part(measure: Callable[[Any, Sound], float]) -> Callable[[Any, Sound], float]:
    def scaled(ear: Any, sound: Sound) -> float:
        part = Sound(sound.pascals[: round(_PEERS_HEAR_S * sound.rate_hz)], sound.rate_hz)
        return measure(ear, part.resampled(RATE_HZ)) * sound.duration_ms / part.duration_ms

    return scaled


def _plain_s(function: Any, rate_hz: int, ear: Any, sound: Sound) -> float:
    """From the first 3 s in some of the channels."""
    cfs_hz = ear.channel_cfs_hz(rate_hz) if callable(ear.channel_cfs_hz) else ear.channel_cfs_hz
    some_hz = cfs_hz[:: max(1, len(cfs_hz) // _PLAIN_CHANNELS)]
    pascals = sound.resampled(rate_hz).pascals
    part = pascals[: 3 * rate_hz]
    share = len(some_hz) / len(cfs_hz) * len(part) / len(pascals)
    resampling_s = steady_cpu_s(partial(sound.resampled, rate_hz))
    return resampling_s + steady_cpu_s(partial(function, part, some_hz, rate_hz)) / share


def _phast_s(ear: Any, sound: Sound) -> float:
    import phast

    fibres = np.linspace(0, 3199, ear.fibres).astype(int)
    options = {"audio_fs": 17_400, "ramp_type": None, "n_jobs": 1, "binsize": 1e-3}
    samples = sound.resampled(17_400).pascals
    with np.errstate(divide="ignore"):
        return cpu_s(partial(phast.ab_e2e, audio_signal=samples, selected_fibers=fibres, **options))


class _Model(NamedTuple):
    baseline: str
    baseline_s: Callable[[Any, Sound], float]
    fewest_channels: int = 1
    largest: Recording = Recording(30, 400)
    fibres_a_channel: int = 0
    package: str = "numpy"
    """An optional one, which does the work at its own speed. Its inputs are smaller."""
    settings: dict[str, Any] = {}

    def inputs(self) -> list[Recording]:
        seconds, channels = (3, 32) if self.package == "numpy" else (0.3, 4)
        extremes = [Recording(seconds, channels, level_db_spl) for level_db_spl in (110, None)]
        return [Recording(0.02, self.fewest_channels), *extremes, self.largest]


_ORACLE = "`brucezilany`", _from_a_part(lambda *given: sum(nerve.oracle_cpu_s(*given, 2, 8)))
_MODELS = {
    "bruce2018": _Model(*_ORACLE, fibres_a_channel=_FIBRES_A_CHANNEL),
    "bruce2018 pooled": _Model(
        *_ORACLE,
        largest=Recording(30, 64),
        fibres_a_channel=500,
        settings={"kind": "bruce2018", "sampling": "pooled"},
    ),
    "zilany2014": _Model(
        "`pyzbc2014`, without spikes",
        _from_a_part(partial(zilany.oracle_cpu_s, "pyzbc2014", channels=2)),
        fibres_a_channel=_FIBRES_A_CHANNEL,
    ),
    "cochlea": _Model(
        "`cochlea` itself",
        _from_a_part(partial(zilany.oracle_cpu_s, "cochlea", channels=2)),
        largest=Recording(1, 16),
        fibres_a_channel=_FIBRES_A_CHANNEL,
        package="cochlea",
    ),
    "implant": _Model(
        "`phastc` itself", _phast_s, largest=Recording(1, 200), fibres_a_channel=1, package="phast"
    ),
    "gammatone": _Model("the same in SciPy", partial(_plain_s, plain.gammatone, RATE_HZ)),
    "mrcg": _Model("less in SciPy", partial(_plain_s, plain.mrcg, 16_000), fewest_channels=2),
    "aim": _Model("less in SciPy", partial(_plain_s, plain.aim, 16_000), fewest_channels=22),
    "waveform": _Model("reading the file", lambda ear, sound: 0.0, largest=Recording(30, 1)),
}


def _ear_case(kind: str, given: Recording, folder: Path) -> Case | None:
    if find_spec((model := _MODELS[kind]).package) is None:
        return None
    fibres = given.channels * model.fibres_a_channel
    # Frozen, so that the two equal intervals of the command's trial need one response.
    wanted = {"kind": kind, "channels": given.channels, "fibres": fibres, "frozen": True}
    wanted |= model.settings
    settings = {
        k: v for k, v in wanted.items() if k in Periphery.kinds[wanted["kind"]].model_fields
    }
    ear, path = Periphery.model_validate(settings), given.write(folder)
    observer = {"kind": "energy", "bin_ms": 10 if kind in ("mrcg", "aim") else 1}
    return Case(
        lambda: ear.neurogram(read(path), bin_ms=observer["bin_ms"]),
        model.baseline,
        lambda: steady_cpu_s(partial(read, path)) + model.baseline_s(ear, read(path)),
        run_command(discriminating(path, settings, observer, 0), folder),
    )


_AIDS = {"linear": {"gain_db": {500: 10, 4000: 30}}, "nal_r": {}, "compression": {}}


def _aid_case(kind: str, given: Recording, folder: Path) -> Case:
    from benchmarks.aids import peer

    listener = {"audiogram": "N3", "aid": {"kind": kind, **_AIDS[kind]}}
    sound, ear = read(path := given.write(folder)), {"kind": "gammatone", "channels": 1}
    protocol = discriminating(path, ear, {"kind": "energy"}, 0) | {"listeners": {"one": listener}}
    return Case(
        partial(Listener(**listener).aided, sound),
        "`pyclarity`" + ", with a filter a quarter as long" * (kind != "compression"),
        timing(peer(kind, sound)),
        run_command(protocol | {"rate_hz": sound.rate_hz}, folder),
    )


def _similarity_case(kind: str, responses: int, given: Recording, folder: Path) -> Case:
    settings = {"kind": "gammatone", "channels": given.channels, "low_hz": 1000, "high_hz": 2000}
    settings |= {"low_hz": 125, "high_hz": 8000} if given.channels > 100 else {}
    periphery, sound = Gammatone(**settings), read(path := given.write(folder))
    measure, listeners = {"kind": kind}, {"impaired": {"audiogram": "N2"}}
    ear = Ear(periphery, Listener(**listeners["impaired"]))
    return Case(
        partial(Measure.model_validate(measure).score, ear, sound, sound),
        f"its {responses} `gammatone` responses alone, in SciPy",
        lambda: responses * _MODELS["gammatone"].baseline_s(periphery, sound),
        run_command(playing(path, settings, listeners=listeners, measures={kind: measure}), folder),
    )


def _audiogram_case(frequencies_hz: list[int], audiogram: str | None, folder: Path) -> Case:
    ear, listener = Bruce2018(), {"audiogram": audiogram}
    probe = Bruce2018(cfs_hz=[1000], fibres=tone_threshold.FIBRES)
    tone, ears = tone_threshold.probe_tone(1000, 20), [Listener(), Listener(**listener)]
    measures = {"own": {"kind": "audiogram", "frequencies_hz": frequencies_hz}}
    protocol = {"name": "speed", "periphery": {"kind": "bruce2018"}, "measures": measures}
    protocol["stimulus"] = {"kind": "noise", "duration_ms": 20, "level_db_spl": 60}
    searches = [(hz, each) for hz in frequencies_hz for each in dict.fromkeys(ears)]
    return Case(
        lambda: [ear.threshold_db_spl(*search) for search in searches],
        "`brucezilany` on 8 tones a threshold, the fewest",
        lambda: 8 * len(searches) * sum(nerve.oracle_cpu_s(probe, tone, 1, 8)),
        run_command(protocol | {"listeners": {"listener": listener}}, folder),
    )


def rows() -> Iterator[Row]:
    for kind, model in _MODELS.items():
        for given in model.inputs():
            if kind != "waveform" or given.channels == 1:
                yield Row("periphery", kind, str(given), partial(_ear_case, kind, given))
    for kind in _AIDS:
        for given in (Recording(0.02, 1, 110), Recording(3, 1, None), Recording(30, 1)):
            yield Row("aid", kind, str(given), partial(_aid_case, kind, given))
    for kind, responses, inputs in (
        ("nsim", 2, (Recording(0.03, 3), Recording(30, 128))),
        ("stmi", 4, (Recording(0.3, 17), Recording(3, 400))),
    ):
        for given in inputs:
            yield Row(
                "measure", kind, str(given), partial(_similarity_case, kind, responses, given)
            )
    yield Row("measure", "audiogram", "1 frequency", partial(_audiogram_case, [1000], None))
    many = partial(_audiogram_case, [250, 500, 1000, 2000, 4000, 8000], "N4")
    yield Row("measure", "audiogram", "6 frequencies, a severe loss", many)
