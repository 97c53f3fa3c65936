"""The commands `hearsim run` and `hearsim plan`."""

from contextlib import suppress
from typing import Any

import click

from hearsim.base.errors import HearsimError
from hearsim.commands import options
from hearsim.commands.parsing import Command


@click.command(cls=Command)
@options.protocol
@options.db
@options.workers
@options.cluster
@options.scheduler
def run(**given: Any) -> None:
    """Run a protocol, or resume it.

    SPEC is the protocol, a YAML file. Only the trials that the database lacks are simulated.
    """
    from hearsim.study.printing import run_summary
    from hearsim.study.run.command import run

    try:
        print(run_summary(run(**given)))
    except HearsimError as error:
        if error.results is not None:
            with suppress(BrokenPipeError):  # A closed pipe must not hide the failure.
                print(run_summary(error.results), flush=True)
        raise


@click.command(cls=Command)
@options.protocol
@options.db
@options.workers
@options.cluster
def plan(**given: Any) -> None:
    """Check a protocol, and estimate its time and disk space.

    SPEC is the protocol, a YAML file. The command shows what is stored or cached already and what
    remains to be done. It simulates nothing.
    """
    from hearsim.study.planning import plan

    print(plan(**given))
