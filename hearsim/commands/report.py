"""The command `hearsim report`."""

from typing import Any

import click

from hearsim.commands import options
from hearsim.commands.parsing import Command


@click.command(cls=Command)
@click.argument("name")
@click.option(
    "-o",
    "--output",
    metavar="FILE.html",
    type=options.FILE,
    help="Write the report to this file. The default is NAME.html.",
)
@click.option(
    "--figures", metavar="DIR", type=options.FOLDER, help="Also write each figure to this folder."
)
@click.option(
    "--formats",
    metavar="LIST",
    default="svg,pdf",
    callback=lambda ctx, param, text: text.lower().split(","),
    help="Write the figures in these formats, from svg, pdf and png. The default is svg,pdf.",
)
@options.db
def report(**given: Any) -> None:
    """Write an experiment's HTML report and its figures.

    NAME is the name of an experiment, NAME__PRESET if it ran with a preset, or the id of a run.
    """
    from hearsim.study.reporting import report

    print(*report(**given), sep="\n")
