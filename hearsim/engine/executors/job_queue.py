"""A cluster file: the jobs that start Dask workers through a batch system."""

import signal
from collections.abc import Callable
from os import PathLike
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from hearsim.base.component import Parameters
from hearsim.base.errors import InputError, ParameterError, suggest
from hearsim.base.files import FilePath
from hearsim.base.units import Count, Positive
from hearsim.protocol.reading.document import Document

_LOOPBACK = "127.0.0.1"
# For each batch system, dask-jobqueue's class and the name of its argument for the account.
_SYSTEMS = {
    "slurm": ("SLURMCluster", "account"),
    "pbs": ("PBSCluster", "account"),
    "lsf": ("LSFCluster", "project"),
    "sge": ("SGECluster", "project"),
}


class Tls(Parameters):
    """Files in PEM format, which the jobs must be able to read at the same paths."""

    ca_file: FilePath
    """The certificate of the authority that both sides trust."""
    cert: FilePath
    """The certificate that scheduler and workers show."""
    key: FilePath
    """Its private key."""


class JobQueue(Parameters):
    """The settings of a cluster file. Each job runs one worker process for each of its cores."""

    system: Literal["slurm", "pbs", "lsf", "sge"]
    """The batch system."""
    jobs: Annotated[Count, Field(le=10_000)]
    """How many jobs to keep going. One that ends early is replaced."""
    cores: Annotated[Count, Field(le=1024)]
    """The number of cores of each job."""
    memory_gb: Positive
    """The memory of each job."""
    walltime_h: Positive = 1.0
    """The time limit of each job."""
    queue: str | None = None
    """The queue or partition."""
    account: str | None = None
    """The account or project to charge."""
    interface: str | None = None
    """The network interface on which driver and nodes meet, such as `ib0`; by default loopback."""
    tls: Tls | None = None
    """Required with `interface`; `off` leaves the connections open to anyone on that network."""
    directives: tuple[str, ...] = ()
    """More options for the job script's header, such as `--constraint=avx2`."""
    prologue: tuple[str, ...] = ()
    """Shell commands that a job runs first, such as `module load python`."""
    log_folder: str = "hearsim-logs"
    """For the jobs' output, relative to the working directory."""

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        document = Document.read(path)
        if not isinstance(document.data, dict):
            raise InputError(f"{path}: a cluster file is a mapping, with `system`, `jobs` and more")
        with document.located():
            return cls.model_validate(document.data, context={"folder": document.folder})

    @field_validator("tls", mode="before")
    @classmethod
    def _read_off(cls, given: Any) -> Any:
        if given is None:
            raise ValueError("give `ca_file`, `cert` and `key`, or `off`")
        return None if given in ("off", False) else given

    @model_validator(mode="after")
    def _check_network(self) -> Self:
        import psutil

        if self.interface is not None:
            if self.interface not in (known := psutil.net_if_addrs()):
                hint = suggest(self.interface, known)
                raise ParameterError("interface", f"this machine has none of that name; {hint}")
            if "tls" not in self.model_fields_set:
                raise ParameterError(
                    "interface",
                    "anyone who can reach a Dask scheduler can run code as you, so give `tls`, "
                    "or `tls: off` on a network that you trust",
                )
        return self

    def cluster(self, refused: Callable[[str, Exception], None]) -> Any:
        """A scheduler in this process, with no jobs yet. `refused` is called for each job whose
        submission fails."""
        from distributed import Security

        name, account = _SYSTEMS[self.system]
        hours, minutes = divmod(max(1, round(60 * self.walltime_h)), 60)
        # Dask serves HTTP on every interface unless told, even with no dashboard.
        scheduler = {"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
        worker = ["--no-dashboard", "--dashboard-address", f"{_LOOPBACK}:0"]
        if self.interface is None:
            scheduler["host"] = _LOOPBACK
            worker += ["--host", _LOOPBACK]
        options: dict[str, Any] = {account: self.account}
        if self.system == "sge":  # the only one that does not ask for the memory by itself
            options["resource_spec"] = f"m_mem_free={self.memory_gb / self.cores:.3f}G"
        if tls := self.tls:
            files = {
                f"tls_{role}_{part}": str(file.path)
                for role in ("scheduler", "worker", "client")
                for part, file in (("cert", tls.cert), ("key", tls.key))
            }
            files["tls_ca_file"] = str(tls.ca_file.path)
            options["security"] = Security(require_encryption=True, **files)  # type: ignore[no-untyped-call]
        cluster_class = getattr(library(), name)
        return cluster_class(
            job_cls=_reporting(cluster_class.job_cls, refused),
            job_name="hearsim",
            cores=self.cores,
            processes=self.cores,
            memory=f"{self.memory_gb}GiB",
            walltime=f"{hours:02}:{minutes:02}" + ":00" * (self.system != "lsf"),
            queue=self.queue,
            interface=self.interface,
            scheduler_options=scheduler,
            worker_extra_args=worker,
            job_extra_directives=list(self.directives),
            job_script_prologue=list(self.prologue),
            log_directory=self.log_folder,
            **options,
        )


def library() -> Any:
    """Import dask-jobqueue, and remove its Ctrl-C handler, which would exit with status 0."""
    handler = signal.getsignal(signal.SIGINT)
    import dask_jobqueue

    if signal.getsignal(signal.SIGINT) is not handler:
        signal.signal(signal.SIGINT, handler)
    return dask_jobqueue


def _reporting(job_class: Any, refused: Callable[[str, Exception], None]) -> Any:
    """A class of job that reports a failed submission. Raising would keep the cluster open."""
    from distributed.core import Status

    class ReportingJob(job_class):  # type: ignore[misc]
        """A job that passes a failed submission to `refused`."""

        async def start(self) -> None:
            try:
                await super().start()
            except (OSError, RuntimeError, ValueError) as error:
                refused(self.name, error)
                self.status = Status.running

    return ReportingJob
