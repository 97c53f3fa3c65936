"""The `hearsim` program, which is the group of all commands."""

import click

import hearsim
from hearsim.commands import (
    battery,
    cache,
    fit,
    human,
    pretrain,
    report,
    running,
    runs,
    sql,
    weights,
    writing,
)


@click.group(
    commands=[
        battery.battery,
        cache.cache,
        fit.fit,
        human.human,
        pretrain.pretrain,
        report.report,
        running.plan,
        running.run,
        runs.runs,
        sql.sql,
        weights.weights,
        writing.describe,
        writing.new,
        writing.preview,
        writing.schema,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(hearsim.__version__, message="hearsim %(version)s")
def program() -> None:
    """Run virtual hearing experiments, and store every trial in a database.

    To try an example, run `hearsim new gap-detection` and then `hearsim run gap-detection.yaml`.
    `hearsim COMMAND --help` explains a command.
    """
