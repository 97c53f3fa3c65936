"""Each test breaks the real thing, and then expects the rows of an undisturbed run."""

import os
import random
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pytest
import soundfile

from hearsim.base.errors import RunFailed
from hearsim.engine import graph
from hearsim.engine.scheduling import dispatch
from tests.examples import rows, small
from tests.faults import survivors, until

# SIGKILL from inside, just after the n-th insertion of trials, which is not yet committed.
KILL_IN_WRITE = """
import itertools, os
calls, add = itertools.count(1), simulating.add_trials
simulating.add_trials = lambda *a: (add(*a), next(calls) == 2 and os.kill(os.getpid(), 9))
"""


def test_the_driver_is_killed_at_random_moments_and_inside_a_write(lab):
    many = {"kind": "constant", "values": {"from": 1, "to": 16, "step": 1}, "trials": 3}
    lab.protocol(
        procedure={"kind": "nafc", "variable": "gap_ms", "reference": {"gap_ms": 0}, "track": many}
    )
    expected, draw = lab.undisturbed(), random.Random(8)
    assert lab.start("--workers", 1, prelude=KILL_IN_WRITE).wait() == -signal.SIGKILL
    assert lab.stored() == 3
    for value in sorted(draw.sample(range(3, 14), 2)):
        lab.cue("hold-trial16")
        driver = lab.start("--workers", 1)
        until(lambda value=value: lab.marks(f"trial{value}"), driver)
        time.sleep(draw.uniform(0, 0.1))  # nearly all of its time goes into saving
        driver.kill()
        driver.wait()
    lab.uncue("hold-trial16")
    before = lab.stored()
    results = lab.run()
    assert rows(results.trials) == expected
    assert results.new_trials == 48 - before
    assert len(lab.marks("trial*")) <= 48 + 3 * 3  # each kill costs at most the batch in hand
    assert not list(lab.folder.glob("*.wal"))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_driver_leaves_no_process_and_keeps_what_was_finished(lab, stop):
    expected = lab.undisturbed()
    lab.cue("hold-trial8")
    driver = lab.start("--workers", 2)
    until(lambda: lab.marks("trial8") and lab.stored() == 8, driver)  # a query during the run
    if stop == signal.SIGINT:
        os.killpg(driver.pid, stop)  # as a terminal does
        said = driver.communicate()[1]
        assert driver.returncode == 1
        assert "the same command goes on" in said
        assert "Traceback" not in said
    else:
        driver.kill()
    until(lambda: not survivors(driver))
    lab.uncue("hold-trial8")
    results = lab.run()
    assert (results.new_trials, rows(results.trials)) == (4, expected)


def test_a_killed_worker_is_replaced_and_a_cell_that_kills_every_worker_is_named(lab):
    lab.protocol(observers={name: lab.observer("cued", name=name) for name in ("good", "bad")})
    expected = lab.undisturbed()
    lab.cue("fatal-bad8")
    with pytest.raises(RunFailed, match=r"observer = bad.*worker process died") as caught:
        lab.run(workers=2)
    assert "observer = good" not in str(caught.value)
    assert len(caught.value.results.trials) == 20
    lab.uncue("fatal-bad8")
    lab.cue("kill-bad8")
    assert rows(lab.run(workers=2).trials) == expected


def test_a_node_that_fails_is_tried_once_and_names_its_cells(lab):
    lab.protocol(observers={"pupil": lab.observer("pupil"), "cued": lab.observer("cued")})
    expected = lab.undisturbed()
    lab.cue("raise-learn")
    with pytest.raises(RunFailed, match=r"(?s)observer = pupil.*MemoryError.*plugin\.py") as caught:
        lab.run(report=True)
    assert len(lab.marks("learn")) == 1
    assert caught.value.results.plot.exists()
    lab.uncue("raise-learn")
    results = lab.run()
    assert (results.new_trials, rows(results.trials)) == (12, expected)


def test_a_long_node_holds_up_nothing_and_losing_cache_and_files_costs_nothing(lab, monkeypatch):
    lab.two_pupils()
    expected, texts = lab.undisturbed(), {p: p.read_text() for p in (lab.spec, lab.plugin)}
    monkeypatch.setattr(dispatch, "SHORTEST_BATCH_S", 1e-9)
    monkeypatch.setattr(dispatch, "LONGEST_BATCH_S", 1e-9)
    lab.cue("hold-slow")
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(lab.run, workers=2)
        try:
            until(lambda: running.done() or len(lab.marks("score")) == 2 * 12)
            shutil.rmtree(lab.folder / "cache")
            (lab.folder / "cache").write_text("so that it cannot be made again")
            for path in texts:
                path.write_text("edited meanwhile")
        finally:
            lab.uncue("hold-slow")
        assert rows(running.result().trials) == expected
    assert (len(lab.marks("slow")), len(lab.marks("quick"))) == (1, 1)


def test_a_block_that_overruns_its_estimate_is_cut_short_and_no_trial_is_run_twice(
    lab, monkeypatch
):
    lab.protocol(observers={name: lab.observer("cued", name=name) for name in "ab"})
    expected = lab.undisturbed()
    lab.run(set={"observers.b": None, "procedure.track.trials": 2})
    monkeypatch.setattr(dispatch, "LIMIT_S", 0)
    monkeypatch.setattr(dispatch, "SHORTEST_BATCH_S", 1e-9)
    batches, finish = [], dispatch.Scheduler.finish
    monkeypatch.setattr(dispatch.Scheduler, "finish", lambda *a: batches.append(a) or finish(*a))
    assert rows(lab.run().trials) == expected
    assert (len(lab.marks("[ab]?")), len(batches)) == (24, 12)


def test_a_recording_that_is_edited_in_mid_run_never_mixes_with_its_old_self(lab, monkeypatch):
    def record(seed):
        samples = np.random.default_rng(seed).uniform(-0.5, 0.5, 640)
        soundfile.write(lab.folder / "a.wav", samples, 16_000)

    carrier = {"kind": "file", "path": "a.wav", "level_db_spl": "$level_db_spl"}
    stimulus = small()["stimulus"] | {"carrier": carrier}
    lab.protocol(stimulus=stimulus, observers={"pupil": lab.observer("pupil")})
    expected = {}
    for seed in (1, 0):
        record(seed)
        expected[seed] = lab.undisturbed()
    finish = dispatch.Scheduler.finish
    monkeypatch.setattr(dispatch.Scheduler, "finish", lambda *a: record(1) or finish(*a))
    assert rows(lab.run().trials) == expected[0]  # it had read the file before
    assert rows(lab.run().trials) == expected[1] != expected[0]


def test_holes_that_blocks_left_by_ending_out_of_order_are_filled(lab):
    expected = rows(lab.run().trials)
    with duckdb.connect(lab.db) as client:
        client.execute("DELETE FROM main.trials WHERE (value, trial) IN ((1, 0), (2, 2), (8, 3))")
    results = lab.run()
    assert (results.new_trials, rows(results.trials)) == (3, expected)


def test_the_progress_bar_ends_at_100(lab, capsys, monkeypatch):
    monkeypatch.setattr(graph, "TASK_S", 1e-9)
    lab.cue("raise-trial1")
    with pytest.raises(RunFailed):
        lab.run(progress=True)
    assert capsys.readouterr().err.split("\r")[-1].startswith("100%")


def can_mount():
    command = ["unshare", "-rm", "mount", "-t", "tmpfs", "none", "/tmp"]
    return shutil.which("unshare") and subprocess.run(command, capture_output=True).returncode == 0


def test_a_full_disk(lab):
    expected, disk, after = lab.undisturbed(), lab.folder / "disk", lab.folder / "after"
    disk.mkdir()
    lab.db = disk / "results.duckdb"
    if can_mount():  # a real disk of 30 MB that only this run sees, and a copy of what it leaves
        script = 'mount -t tmpfs -o size=30m none disk; "$@"; s=$?; cp -r disk after; exit $s'
        wrapper, fill = (
            ("unshare", "-rm", "sh", "-c", script, "sh"),
            "open('disk/x', 'wb', 0).write(bytes(32 << 20))",
        )
    else:  # the nearest thing: no file may grow
        wrapper, after, fill = (), disk, "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    prelude = (
        "import itertools, resource; calls, add = itertools.count(1), simulating.add_trials\n"
        f"simulating.add_trials = lambda *a: (next(calls) == 3 and {fill}, add(*a))"
    )
    driver = lab.start("--workers", 1, prelude=prelude, wrapper=wrapper)
    said = driver.communicate()[1]
    assert driver.returncode == 1
    assert "the disk is full" in said
    assert "Traceback" not in said
    results = lab.run(db=after / "results.duckdb")
    assert (results.new_trials, rows(results.trials)) == (4, expected)
