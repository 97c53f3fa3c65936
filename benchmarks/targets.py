"""From the command line: unchanged reruns, first-time compilation, and a whole experiment."""

import re
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d

import hearsim
from benchmarks import oracle
from benchmarks.measure import (
    command_script,
    cpu_s,
    in_new_process,
    print_header,
    print_row,
    ratio_text,
    time_text,
)
from hearsim.periphery.grid import RATE_HZ
from hearsim.protocol.protocol import load
from hearsim.study.bundled import bundled

_BEFORE_TRIALS = """
import hearsim.study.run.command
from hearsim.study.experiment import Experiment, checked
from hearsim.study.run.stored_methods import methods_table
experiment = Experiment(checked({!r}, None, (), ()), {!r})
experiment.header(), methods_table(experiment.protocol)
"""
_FIRST_RESPONSE = """
from hearsim import Sound
from hearsim.periphery.periphery import Periphery
Periphery.model_validate({!r}).neurogram(Sound([0.1] * 2000, 100_000), bin_ms=10)
"""
_COMPILED_EARS = {k: {"kind": k} for k in ("bruce2018", "zilany2014", "gammatone", "mrcg", "aim")}
_COMPILED_EARS["bruce2018 pooled"] = {"kind": "bruce2018", "sampling": "pooled"}
_SCRIPTED_CHANNELS = 4


def _places(folder: str) -> dict[str, object]:
    return {"db": Path(folder, "results.duckdb"), "cache": folder, "workers": 1}


def _run_script(spec: Path, folder: str, *options: str) -> str:
    return command_script(
        "run", spec, *options, *(f"--{k}={v}" for k, v in _places(folder).items())
    )


def _reruns(names: list[str]) -> None:
    """A paper takes hours at its own size, so for that it is all but the database's part."""
    columns = "Protocol", "The preset `smoke`", "As written, up to the database"
    print_header("An unchanged rerun, in a new process: under 2 s", *columns)
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            spec, places = bundled()[name], _places(folder)
            try:
                hearsim.run(spec, preset="smoke", progress=False, **places)
            except hearsim.InputError as error:
                print_row(name, "skipped:", str(error).splitlines()[-1])
                continue
            smoke = _run_script(spec, folder, "--preset=smoke")
            whole = _BEFORE_TRIALS.format(str(spec), str(places["db"]))
            print_row(name, *(time_text(in_new_process(each)[0]) for each in (smoke, whole)))


def _compiling(kinds: list[str]) -> None:
    print_header("A first response, in a new process: under 20 s", "Ear", "Compiling", "Afterwards")
    for kind in kinds:
        with tempfile.TemporaryDirectory() as folder:
            script = _FIRST_RESPONSE.format(_COMPILED_EARS[kind])
            respond = partial(in_new_process, script, NUMBA_CACHE_DIR=folder)
            print_row(f"`{kind}`", *(time_text(respond()[0]) for _ in range(2)))


def _scripted_interval(level_db_spl: float, fibres: object) -> float:
    """Gap detection as one would write it around `brucezilany`."""
    pascals = np.random.default_rng(1).normal(0, 20e-6 * 10 ** (level_db_spl / 20), 30_000)
    pascals[14_800:15_200] = 0
    pascals, spikes = np.pad(pascals, 2000), 0
    for cf_hz, own in fibres.groupby("cf_hz"):
        volts = oracle.hair_cell(pascals, cf_hz)
        for fibre in own.itertuples():
            drive = oracle.synapse_input(volts, fibre)
            spikes += np.asarray(oracle.synapse(drive, len(volts), fibre, fibre.Index).psth)
    rate = uniform_filter1d(spikes.reshape(-1, RATE_HZ // 1000).sum(axis=1), 15)
    return float(np.ptp(np.diff(rate)[100:260]))


def _whole_experiment(names: list[str]) -> None:
    """The script gets its second listener for nothing, as hearsim does."""
    print_header("A whole experiment: 200x", "Protocol", "hearsim", "A script", "Ratio")
    cells = load(spec := bundled()[names[0]]).cells
    with tempfile.TemporaryDirectory() as folder:
        hearsim.run(spec, preset="smoke", progress=False, report=False, **_places(folder))
        ours_s, _ = in_new_process(_run_script(spec, folder))
    healthy = [cell.design for cell in cells if cell.listener == "normal"]
    fibres = healthy[0].periphery.at(None).population()
    step = fibres.cf_hz.nunique() // _SCRIPTED_CHANNELS
    some = fibres[fibres.cf_hz.isin(fibres.cf_hz.unique()[step // 2 :: step])]
    theirs_s = 0.0
    for design in healthy:
        level_db_spl = design.at(design.first_value).target.carrier.level_db_spl
        trials = sum(series.trials for series in design.procedure.track.series())
        intervals = trials * design.procedure.intervals_per_trial * len(fibres) / len(some)
        theirs_s += intervals * cpu_s(partial(_scripted_interval, level_db_spl, some))
    print_row(names[0], time_text(ours_s), time_text(theirs_s), ratio_text(theirs_s / ours_s))


def main(rows: str = "") -> None:
    for label, table, names in (
        ("rerun", _reruns, bundled()),
        ("compile", _compiling, _COMPILED_EARS),
        ("experiment", _whole_experiment, ["gap-detection"]),
    ):
        if chosen := [name for name in names if re.search(rows, f"{label} {name}")]:
            table(chosen)
