"""The command `hearsim sql`."""

from typing import Any

import click

from hearsim.commands import options
from hearsim.commands.parsing import Command


@click.command(cls=Command)
@click.argument("query")
@click.option(
    "--format",
    type=click.Choice(["table", "csv", "json", "parquet"]),
    help="Use this format. The default follows the output file's extension, or else is table.",
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=options.FILE,
    help="Write the result to this file instead of the screen.",
)
@options.db
def sql(**given: Any) -> None:
    """Query the results, or export them.

    QUERY is written in DuckDB's SQL, as in "FROM gap_detection.thresholds". The database is opened
    read-only.
    """
    from hearsim.study.exporting import write_query

    write_query(**given)
