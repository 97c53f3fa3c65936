"""The command `hearsim fit`."""

from typing import Any

import click

from hearsim.commands import options
from hearsim.commands.parsing import Command


@click.command(cls=Command)
@options.protocol
@options.db
@options.workers
@options.cluster
@options.scheduler
def fit(**given: Any) -> None:
    """Search for the parameter values that match people's data.

    SPEC is a protocol with a `fit` section, which names the free parameters and the data.
    """
    from hearsim.study.fit.command import fit
    from hearsim.study.fit.results import fit_summary

    print(fit_summary(fit(**given), given))
