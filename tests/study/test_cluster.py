"""A real scheduler and two worker processes, all on loopback."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile
from distributed import Client

from hearsim import InputError
from hearsim.base.code import libraries
from hearsim.base.errors import RunFailed
from hearsim.base.files import InputFile
from hearsim.base.plugins import Plugins
from hearsim.engine.cache.cache import Cache
from hearsim.engine.executors import dask as cluster
from hearsim.engine.executors.dask_transfer import DriverInfo, DriverServer
from hearsim.engine.executors.job_queue import JobQueue, library
from hearsim.engine.executors.serialise import BatchPacker
from hearsim.engine.scheduling import dispatch
from tests.examples import ROOT, rows, small, write
from tests.faults import opened, until

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
HERE = Path("/proc/self/cwd")
"""A path that means another folder to each process, as on machines that share no disk."""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with opened(tmp_path_factory.mktemp("dask")) as site, (site.folder / "log").open("w") as log:
        file, quiet = site.folder / "scheduler.json", {"stdout": log, "stderr": log}
        dask = (sys.executable, "-m", "dask")
        scheduler = site.spawn(
            *dask, "scheduler", "--port", 0, "--scheduler-file", file, *LOOPBACK, **quiet
        )
        until(lambda: file.exists() and file.read_text().endswith("}"), scheduler)
        address = json.loads(file.read_text())["address"]
        for name in "ab":
            (home := site.folder / name).mkdir()
            own = {"HEARSIM_CACHE": str(home / "own"), "HEARSIM_DATA": "", "HOME": str(home)}
            options = ("--nthreads", 1, "--local-directory", home, "--no-nanny", *LOOPBACK)
            site.spawn(*dask, "worker", address, *options, cwd=home, env=own, **quiet)
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=240)
            client.site = site
            yield client


@pytest.fixture
def scheduler(client, monkeypatch):
    monkeypatch.setattr(dispatch, "SHORTEST_BATCH_S", 1e-9)
    monkeypatch.setattr(dispatch, "LONGEST_BATCH_S", 1e-9)
    return client.scheduler.address


def test_dask_gives_the_same_rows_and_fills_a_cache_that_it_shares(lab, client, scheduler):
    write(lab.spec, json.dumps(small()))
    assert rows(lab.run(scheduler=scheduler).trials) == lab.undisturbed()
    assert list(lab.folder.glob("cache/responses/*/*.arrays"))
    assert not list(client.site.folder.glob("*/own"))
    assert not client.run_on_scheduler(eval, "'hearsim' in __import__('sys').modules")


@pytest.mark.skipif(not HERE.exists(), reason="needs Linux")
def test_workers_need_no_shared_disk_and_learn_once_between_them(
    lab, client, scheduler, monkeypatch
):
    monkeypatch.chdir(lab.folder)
    monkeypatch.setenv("HEARSIM_DATA", str(HERE))
    monkeypatch.setenv("HOME", str(HERE))
    Path("talk").mkdir()
    for number in range(4):
        samples = np.random.default_rng(number).uniform(-0.5, 0.5, 3200)
        soundfile.write(f"talk/{number}.wav", samples, 16_000)
    level = {"level_db_spl": "$level_db_spl", "duration_ms": 40}
    parts = [
        {"kind": "file", "path": "~/talk/0.wav", **level},
        {"kind": "babble", "name": "talk", "talkers": 2, **level},
        {"kind": "noise", "spectrum_of": {"folder": str(HERE / "talk")}, **level},
    ]
    stimulus = small()["stimulus"] | {"carrier": {"kind": "mix", "parts": parts}}
    lab.protocol(stimulus=stimulus, observers={"pupil": lab.observer("pupil")})
    expected = lab.undisturbed()
    lab.cue("hold-score")
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(lab.run, scheduler=scheduler, cache=HERE / "cache")
        try:
            until(lambda: running.done() or len(set(lab.marks("score"))) == 2)
        finally:
            lab.uncue("hold-score")
        assert rows(running.result().trials) == expected
    assert len(lab.marks("learn")) == 1
    assert len(list(client.site.folder.glob("*/own"))) == 2
    lab.run(db="again.duckdb")  # what was learned has come home
    assert len(lab.marks("learn")) == 1


def test_a_worker_with_other_software_is_refused(lab, scheduler, monkeypatch):
    monkeypatch.setattr(libraries, "installed_versions", lambda: {"numpy": "0.1"})
    with pytest.raises(InputError, match=r"a worker has numpy .* has 0\.1"):
        lab.run(scheduler=scheduler)


def test_workers_that_are_paused_for_their_memory_finish_the_run(lab, client, scheduler):
    def limit(bytes_, dask_worker):
        dask_worker.memory_manager.memory_limit = bytes_

    def statuses():
        return set(client.run(lambda dask_worker: dask_worker.status.name).values())

    client.run(limit, 10_000_000)
    try:
        until(lambda: statuses() == {"paused"})
        assert rows(lab.run(scheduler=scheduler).trials) == lab.undisturbed()
        until(lambda: statuses() == {"paused"})  # The cluster has its own setting back.
    finally:
        client.run(limit, 10**11)


def test_other_work_passes_a_long_node_and_outlives_a_worker_but_not_the_scheduler(
    lab, client, scheduler
):
    """The last to use the cluster, which it takes apart."""
    lab.two_pupils()
    expected = lab.undisturbed()
    lab.cue("hold-slow")
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(lab.run, scheduler=scheduler)
        try:
            until(lambda: running.done() or (lab.marks("slow") and len(lab.marks("score")) == 24))
            psutil.Process(lab.marks("slow")[0]).kill()
        finally:
            lab.uncue("hold-slow")
        assert rows(running.result().trials) == expected
        lab.protocol()
        lab.cue("hold-trial8")
        running = thread.submit(lab.run, scheduler=scheduler)
        try:
            until(lambda: running.done() or lab.marks("trial8"))
            client.close()
            client.site.processes[0].kill()
            with pytest.raises(RunFailed, match="connection to the cluster was lost"):
                running.result()
        finally:
            lab.uncue("hold-trial8")


# Stand-ins for SLURM's two commands, which run a job's script on this machine.
SBATCH = (
    '#!/bin/sh\ncp "$1" job-$$.sh\nsetsid bash job-$$.sh >>jobs.log 2>&1 &\necho $! | tee -a ids\n'
)
SCANCEL = '#!/bin/bash\nkill -KILL -- "-$1"\n'


def cluster_file(folder, **settings):
    defaults = {"system": "slurm", "jobs": 1, "cores": 1, "memory_gb": 4}
    return write(folder / "cluster.yaml", json.dumps(defaults | settings))


def listening(*processes):
    sockets = [each for process in processes for each in process.net_connections()]
    return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}


@pytest.mark.skipif(not shutil.which("setsid") or not shutil.which("openssl"), reason="needs Linux")
def test_a_cluster_file_starts_jobs_with_tls_on_loopback_and_replaces_one_that_ends(
    lab, monkeypatch
):
    expected = lab.undisturbed()
    monkeypatch.chdir(lab.folder)
    monkeypatch.setattr(cluster, "JOB_LOST_AFTER_S", 0.5)
    monkeypatch.setenv("PATH", f"{lab.folder}{os.pathsep}{os.environ['PATH']}")
    for name, script in {"sbatch": SBATCH, "scancel": SCANCEL}.items():
        write(lab.folder / name, script).chmod(0o755)
    make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=hearsim -keyout key.pem -out cert.pem"
    subprocess.run(["openssl", *make.split()], check=True, capture_output=True)
    tls = {"ca_file": "cert.pem", "cert": "cert.pem", "key": "key.pem"}
    file = cluster_file(lab.folder, tls=tls, prologue=[f"export PYTHONPATH='{ROOT}'"])
    library()  # it can be imported only in the main thread
    lab.cue("hold-trial1")
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(lab.run, cluster=file)
        try:
            until(lambda: running.done() or lab.marks("trial1"))
            assert not running.done(), running.result()
            worker = psutil.Process(lab.marks("trial1")[0])
            assert listening(psutil.Process(), worker, worker.parent()) == {"127.0.0.1"}
            subprocess.run(["scancel", Path("ids").read_text().strip()], check=True)
        finally:
            lab.uncue("hold-trial1")
        assert rows(running.result().trials) == expected
    assert len(Path("ids").read_text().split()) == 2
    assert all("tls://127.0.0.1" in job.read_text() for job in lab.folder.glob("job-*.sh"))
    last = lab.marks("trial8")[0]
    until(lambda: not psutil.pid_exists(last) or psutil.Process(last).status() == "zombie")


@pytest.mark.parametrize(
    ("system", "lines"),
    [
        ("slurm", ["#SBATCH -t 01:30:00", "#SBATCH -A lab", "#SBATCH --mem=8G"]),
        ("pbs", ["#PBS -l walltime=01:30:00", "#PBS -A lab", "ncpus=4:mem=8"]),
        ("lsf", ["#BSUB -W 01:30\n", '#BSUB -P "lab"', "#BSUB -n 4"]),
        ("sge", ["#$ -l h_rt=01:30:00", "#$ -P lab", "m_mem_free=2.000G"]),
    ],
)
def test_the_job_script_of_each_batch_system(tmp_path, monkeypatch, system, lines):
    monkeypatch.chdir(tmp_path)
    settings = {"cores": 4, "memory_gb": 8, "walltime_h": 1.5, "account": "lab"}
    with JobQueue.read(cluster_file(tmp_path, system=system, **settings)).cluster(print) as started:
        script = started.job_script()
    for line in [*lines, "--nthreads 1", "--nworkers 4", "--host 127.0.0.1"]:
        assert line in script


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"system": "slrum"}, r"cluster\.yaml:1: system: .*'slurm'"),
        ({"memory": 4}, "missing unit|did you mean 'memory_gb'"),
        ({"interface": "nowhere0"}, "this machine has none"),
        ({"interface": next(iter(psutil.net_if_addrs()))}, "give `tls`"),
        ({}, "cannot submit a job to slurm"),
    ],
)
def test_a_faulty_cluster_file(lab, monkeypatch, settings, cause):
    monkeypatch.chdir(lab.folder)
    monkeypatch.setenv("PATH", str(lab.folder))
    with pytest.raises(InputError, match=cause):
        lab.run(cluster=cluster_file(lab.folder, **settings))


def test_an_empty_address_does_not_start_the_run_on_this_machine(lab):
    with pytest.raises(InputError, match="address is empty"):
        lab.run(scheduler="")


def test_the_driver_answers_only_for_its_cache_and_the_files_of_the_protocol(tmp_path):
    cache, key = Cache(tmp_path / "cache", 10**6), "0" * 32
    server = DriverServer(None, DriverInfo("", cache.folder), cache, BatchPacker(Plugins()))
    server._answer("put", "learned", key, {"n": np.ones(1)})
    assert server._answer("get", "learned", key)["n"] == 1
    for shelf, name in (("..", key), ("learned", "mine")):
        with pytest.raises(ValueError, match="no entry of the cache"):
            server._answer("remove", shelf, name)
    with pytest.raises(KeyError):
        server._answer("file", InputFile.at(write(tmp_path / "other.txt", "text")).content_key)
