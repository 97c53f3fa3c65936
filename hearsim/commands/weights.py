"""The command `hearsim weights`."""

from typing import Any

import click

from hearsim.commands import options
from hearsim.commands.parsing import Command


@click.command(cls=Command)
@options.protocol
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=options.FOLDER,
    help="Write the files to this folder. The default is the protocol's name plus -weights.",
)
def weights(**given: Any) -> None:
    """Export trained networks as safetensors files.

    SPEC is the protocol whose observers were trained.
    """
    from hearsim.study.weights import export_weights

    for path, cells in export_weights(**given).items():
        print(f"{path}: {cells}")
