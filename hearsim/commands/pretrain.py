"""The command `hearsim pretrain`."""

from typing import Any

import click

from hearsim.commands import options
from hearsim.commands.parsing import Command


@click.command(cls=Command)
@click.argument("output", metavar="FILE.npz", type=options.FILE)
@click.option("--seed", metavar="N", default=1, help="Use this random seed. The default is 1.")
@click.option(
    "--tasks", metavar="N", type=options.count, help="Train on this many synthetic tasks."
)
@click.option("--steps", metavar="N", type=options.count, help="Train for this many steps.")
@options.cache
@options.workers
def pretrain(output: str, **given: Any) -> None:
    """Train weights for the observer `general`.

    The weights are written to FILE.npz. By default, the numbers of tasks and steps are those that
    the bundled weights were trained with.
    """
    from hearsim.study.pretraining import pretrain

    practised, unpractised = pretrain(output, **given)
    print(
        f"{output}: on tasks that it was not trained on, {practised:.1%} correct near "
        f"threshold with practice, and {unpractised:.1%} on easier trials without"
    )
