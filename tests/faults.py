"""A plugin that stalls, crashes and learns on cue, and the means to run it in real processes.

Tests wait for files that the plugin leaves, never for a time, so a busy machine only slows them.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

import hearsim
from hearsim.base.component import Component
from tests.examples import ROOT, rows, small, write

PATIENCE_S = 120
PLUGIN = '''
    import os, signal, time, uuid
    from pathlib import Path
    from typing import Literal
    import numpy as np
    from threadpoolctl import threadpool_info
    from hearsim.observers import ScoringObserver
    from hearsim.observers.observer import InformedObserver

    def cue(folder, event):
        """Leave a mark; wait while `hold-EVENT` exists; die if `kill-EVENT` or `fatal-EVENT` do."""
        folder = Path(folder)
        (folder / f"{event}.{os.getpid()}.{uuid.uuid4().hex}").touch()
        while (folder / f"hold-{event}").exists():
            time.sleep(0.02)
        if (folder / f"kill-{event}").exists():
            (folder / f"kill-{event}").unlink(missing_ok=True)
            os.kill(os.getpid(), signal.SIGKILL)
        if (folder / f"fatal-{event}").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        if (folder / f"raise-{event}").exists():
            raise MemoryError("no room")

    class Cued(InformedObserver):
        kind: Literal["cued"] = "cued"
        cues: str
        name: str = "trial"

        def evidence(self, signal, value, seed):
            cue(self.cues, f"{self.name}{value:g}")
            assert all(pool["num_threads"] == 1 for pool in threadpool_info())
            return [seed.at(n).uniform() + value / 10 * held for n, held in enumerate(signal)]

    class Pupil(ScoringObserver):
        kind: Literal["pupil"] = "pupil"
        cues: str
        name: str = "learn"

        @property
        def practice_pairs(self):
            return 1

        def practice_value(self, value, easiest):
            return 8.0

        def learn(self, practice):
            cue(self.cues, self.name)
            target, reference = practice(0)
            return {"weights": target.counts.astype(float) - reference.counts}

        def score(self, response, memory):
            cue(self.cues, "score")
            return float(np.sum(memory["weights"] * response.counts))
'''

# The command line, saving after each batch, and with a batch for each block.
_EAGER = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
from hearsim.cli import main
from hearsim.engine.scheduling import dispatch
from hearsim.study.run import simulating
simulating.SAVE_EVERY_S = 0
dispatch.SHORTEST_BATCH_S = dispatch.LONGEST_BATCH_S = 1e-9
{}
sys.exit(main())
"""


class Lab:
    """A folder with a protocol, the plugin and its cues."""

    def __init__(self, folder):
        self.folder, self.cues, self.db = folder, folder / "cues", folder / "results.duckdb"
        self.cues.mkdir()
        self.plugin = write(folder / "plugin.py", PLUGIN)
        self.processes = []
        self.protocol()

    def observer(self, kind, **more):
        return {"kind": kind, "cues": str(self.cues), **more}

    def protocol(self, **sections):
        track = {"kind": "constant", "values": [1, 2, 8], "trials": 4}
        defaults = {
            "conditions": {"level_db_spl": [60]},
            "periphery": {"kind": "waveform"},
            "listeners": None,
            "thresholds": None,
            "observers": {"cued": self.observer("cued")},
            "procedure": small()["procedure"] | {"track": track},
        }
        self.spec = write(self.folder / "p.yaml", json.dumps(small(**defaults | sections)))

    def two_pupils(self):
        """At two levels, so that the trials of one need not wait for the other."""
        plans = [{"pupil": "slow", "db": 50}, {"pupil": "quick", "db": 60}]
        stimulus = small()["stimulus"]
        stimulus["carrier"]["level_db_spl"] = "$plan.db"
        observers = {"pupil": self.observer("pupil", name="$plan.pupil")}
        self.protocol(conditions={"plan": plans}, stimulus=stimulus, observers=observers)

    def run(self, **options):
        defaults = {"db": self.db, "plugin": self.plugin, "progress": False, "report": False}
        workers = {} if {"scheduler", "cluster"} & set(options) else {"workers": 1}
        return hearsim.run(self.spec, **defaults | workers | options)

    def undisturbed(self):
        """The rows of a run by itself. It forgets the cues."""
        for path in self.cues.iterdir():
            path.unlink()
        apart = self.folder / "undisturbed"
        found = rows(self.run(db=apart / "a.duckdb", cache=apart).trials)
        for path in self.cues.iterdir():
            path.unlink()
        return found

    def start(self, *options, prelude="", wrapper=()):
        arguments = ["run", self.spec, "--plugin", self.plugin, "--db", self.db, *options]
        return self.spawn(*wrapper, sys.executable, "-c", _EAGER.format(prelude), *arguments)

    def spawn(self, *command, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
        environment = os.environ | {"PYTHONPATH": str(ROOT)} | options.pop("env", {})
        options = {"cwd": self.folder, **pipes, "env": environment} | options
        process = subprocess.Popen(map(str, command), text=True, start_new_session=True, **options)
        self.processes.append(process)
        return process

    def cue(self, name):
        (self.cues / name).touch()

    def uncue(self, name):
        (self.cues / name).unlink()

    def marks(self, event):
        """The process of each time that the event happened."""
        return [int(path.name.split(".")[1]) for path in self.cues.glob(f"{event}.*")]

    def stored(self):
        with suppress(hearsim.InputError):
            return hearsim.sql("SELECT count(*) AS n FROM main.trials", db=self.db).n[0]
        return 0


def until(condition, process=None):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.05)


def survivors(process):
    """The living processes of the session that `process` began."""
    found = []
    for each in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(each.pid) == process.pid and each.status() != psutil.STATUS_ZOMBIE:
                found.append(each)
    return found


@contextmanager
def opened(folder):
    with pytest.MonkeyPatch.context() as patch:
        for family in Component.families.values():
            patch.setattr(family, "kinds", dict(family.kinds))
        lab = Lab(folder)
        try:
            yield lab
        finally:
            for process in lab.processes:
                for each in survivors(process):
                    with suppress(psutil.Error):
                        each.kill()
                with process:
                    pass


@pytest.fixture
def lab(tmp_path):
    with opened(tmp_path) as lab:
        yield lab
