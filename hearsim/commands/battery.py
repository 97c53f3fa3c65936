"""The command `hearsim battery`."""

from contextlib import suppress
from typing import Any

import click

from hearsim.base.errors import HearsimError
from hearsim.commands import completion, options
from hearsim.commands.parsing import Command, ListOption

_complete_task = completion.offer(completion.tasks, or_files=True)


@click.command(cls=Command)
@click.option(
    "--periphery",
    metavar="KIND|YAML",
    multiple=True,
    shell_complete=completion.offer(lambda: completion.kinds("periphery"), or_files=True),
    help="Test this ear, given as a kind, as '{kind: ...}' or as a YAML file. "
    "The default is bruce2018. You can repeat this option.",
)
@click.option(
    "--observer",
    metavar="KIND|YAML",
    multiple=True,
    shell_complete=completion.offer(lambda: completion.kinds("observer"), or_files=True),
    help="Test this observer, given in the same way. The default is template. "
    "You can repeat this option.",
)
@click.option(
    "--tasks",
    cls=ListOption,
    metavar="TASK...",
    multiple=True,
    shell_complete=_complete_task,
    help="Run these tasks, given by name or as protocols of your own. "
    "The default is every task that --list shows.",
)
@click.option(
    "--fit-on",
    metavar="TASK",
    default="intensity",
    shell_complete=_complete_task,
    help="Fit the internal noise on this task. The default is intensity.",
)
@click.option(
    "--preset",
    metavar="SIZE",
    default="quick",
    shell_complete=completion.offer(lambda: ("smoke", "quick", "full")),
    help="Run the tasks at the size smoke, quick or full. The default is quick.",
)
@click.option("--list", "only_list", is_flag=True, help="List the tasks, and run nothing.")
@options.plugin
@options.db
@options.cache
@options.workers
@options.scheduler
@options.cluster
def battery(only_list: bool, **given: Any) -> None:
    """Score models against people in classic experiments.

    Each periphery is tested with each observer.
    """
    if only_list:
        from hearsim.study.bundled import battery_tasks, summary

        for name, path in battery_tasks().items():
            print(f"{name:<13}{summary(path).removeprefix('Battery: ')}")
        return
    from hearsim.study.battery.command import battery

    try:
        print(battery(**given))
    except HearsimError as error:
        if error.results is not None:
            with suppress(BrokenPipeError):  # A closed pipe must not hide the failure.
                print(error.results, flush=True)
        raise
