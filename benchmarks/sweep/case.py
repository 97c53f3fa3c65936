"""What a row of the sweep is, and the inputs and protocols that rows share."""

import contextlib
import io
import json
import multiprocessing
import resource
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

import hearsim
from benchmarks.measure import cpu_s, steady_cpu_s

FILE_RATE_HZ, FULL_SCALE_DB_SPL = 48_000, 130
_STARTED = [
    *(
        "benchmarks.sweep.case",
        "hearsim.cli",
        "hearsim.study.run.command",
        "hearsim.study.run.report_inputs",
    ),
    *(
        "hearsim.report.page",
        "hearsim.periphery.nerve.kernels.sector",
        "scipy.signal",
        "sklearn.svm",
    ),
]
Protocol = dict[str, Any]


class Case(NamedTuple):
    python: Callable[[], object]
    baseline: str
    baseline_s: Callable[[], float]
    command: list[str]
    """The arguments of `hearsim` for the same work."""


class Row(NamedTuple):
    family: str
    kind: str
    input: str
    prepare: Callable[[Path], Case | None]
    """Writes its files in the folder. None if an optional package is missing."""

    def __str__(self) -> str:
        return f"{self.family} {self.kind}, {self.input}"


class Recording(NamedTuple):
    """A file, and the number of channels that hear it."""

    seconds: float
    channels: int
    level_db_spl: float | None = 65

    def __str__(self) -> str:
        level = {None: " of silence", 65: ""}.get(self.level_db_spl, f" at {self.level_db_spl} dB")
        time = f"{self.seconds:g} s" if self.seconds >= 1 else f"{1000 * self.seconds:g} ms"
        return f"{time}{level}, {self.channels} channel{'s' * (self.channels > 1)}"

    def write(self, folder: Path) -> Path:
        return write_sound(folder / f"{self}.wav", self.seconds, self.level_db_spl)


def read(path: Path) -> hearsim.Sound:
    return hearsim.Sound.read(path, full_scale_db_spl=FULL_SCALE_DB_SPL)


def timing(work: Callable[[], object], times: float = 1) -> Callable[[], float]:
    """For a baseline of which `work` is one part in so many."""
    return lambda: times * steady_cpu_s(work)


def new_folder(folder: Path) -> Path:
    return Path(tempfile.mkdtemp(dir=folder))


def afresh(folder: Path) -> dict[str, Any]:
    """Options for a new database and cache, and no report."""
    own = new_folder(folder)
    quiet = {"workers": 1, "progress": False, "report": False}
    return {"db": own / "results.duckdb", "cache": own, **quiet}


def run(protocol: Protocol, folder: Path) -> "hearsim.Results":
    return hearsim.run(protocol, **afresh(folder))


def run_command(protocol: Protocol, folder: Path, db: Path | None = None) -> list[str]:
    own = new_folder(folder)
    (spec := own / "protocol.yaml").write_text(json.dumps(protocol))
    return [
        "run",
        str(spec),
        f"--db={db or own / 'results.duckdb'}",
        f"--cache={own}",
        "--workers=1",
    ]


def command_cost(arguments: list[str]) -> tuple[float, float]:
    """CPU seconds and peak MB, in a copy of a process that has imported the usual libraries."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_STARTED)
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(_obey, arguments).result()


def _obey(arguments: list[str]) -> tuple[float, float]:
    from hearsim.cli import main

    printed, errors, status = io.TextIOWrapper(io.BytesIO()), io.StringIO(), []
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(errors):
        seconds = cpu_s(lambda: status.append(main(arguments)))
    if status != [0] or "no report was written" in errors.getvalue():
        raise RuntimeError(f"hearsim {' '.join(arguments)}:\n{errors.getvalue()}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def write_sound(path: Path, seconds: float, level_db_spl: float | None, seed: int = 0) -> Path:
    """Noise with a syllable's rhythm; without a level, a click and then digital silence."""
    time_s = np.arange(round(seconds * FILE_RATE_HZ)) / FILE_RATE_HZ
    if level_db_spl is None:
        samples = 0.1 * (time_s == 0)
    else:
        generator = np.random.default_rng(seed)
        samples = (
            generator.normal(size=len(time_s)) * np.cos(generator.uniform(9, 15) * time_s) ** 2
        )
        samples *= 10 ** ((level_db_spl - FULL_SCALE_DB_SPL) / 20) / samples.std()
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, FILE_RATE_HZ, "PCM_24")
    return path


def write_corpus(folder: Path, files: int, seconds: float) -> list[Path]:
    """Four classes, a folder each, whose levels overlap."""
    root, levels = new_folder(folder), np.random.default_rng(1).normal(60, 2, files)
    return [
        write_sound(root / str(n % 4) / f"{n}.wav", seconds, levels[n] + 3 * (n % 4), n)
        for n in range(files)
    ]


def classifying(corpus: list[Path], periphery: Protocol, observer: Protocol) -> Protocol:
    """A quarter of the recordings are tested."""
    split = {"by": "recording", "test": len(corpus) // 4}
    folder = str(corpus[0].parents[1])
    return {
        "name": "speed",
        "rate_hz": FILE_RATE_HZ,
        "stimulus": {"kind": "item", "full_scale_db_spl": FULL_SCALE_DB_SPL},
        "periphery": periphery,
        "observers": {"observer": observer},
        "procedure": {"kind": "classification", "corpus": {"folder": folder}, "split": split},
    }


def playing(path: Path, periphery: Protocol, **sections: Any) -> Protocol:
    file = {"kind": "file", "path": str(path), "full_scale_db_spl": FULL_SCALE_DB_SPL}
    return {"name": "speed", "stimulus": file, "periphery": periphery, **sections}


def discriminating(
    path: Path, periphery: Protocol, observer: Protocol, gain_db: float, trials: int = 1
) -> Protocol:
    """The recording with a gain against itself, in two intervals."""
    track = {"kind": "constant", "values": [gain_db], "trials": trials}
    task = {"kind": "nafc", "variable": "gain_db", "reference": {"gain_db": 0}, "track": track}
    protocol = playing(path, periphery, observers={"observer": observer}, procedure=task)
    protocol["stimulus"]["gain_db"] = "$gain_db"
    return protocol
