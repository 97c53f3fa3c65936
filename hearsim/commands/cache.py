"""The command `hearsim cache`."""

from collections import Counter

import click

from hearsim.base.errors import InputError, suggest
from hearsim.commands import completion, options
from hearsim.commands.parsing import Command


@click.command(cls=Command)
@click.argument("action", type=click.Choice(["show", "clear"]), default="show")
@click.argument(
    "shelves", metavar="[SHELF]...", nargs=-1, shell_complete=completion.offer(completion.shelves)
)
@options.cache
def cache(action: str, shelves: tuple[str, ...], cache: str | None) -> None:
    """Show what the cache holds, or clear it.

    A SHELF is a part of the cache: responses, examples or learned. If you name none, the command
    applies to all of them.
    """
    from hearsim.engine.cache.cache import SHELVES, Cache

    opened = Cache.at(cache)
    for shelf in shelves:
        if shelf not in SHELVES:
            raise InputError(f"the cache has no shelf '{shelf}'; {suggest(shelf, SHELVES)}")
    shelves = shelves or SHELVES
    if action == "clear":
        opened.clear(shelves)
    counts, sizes = Counter[str](), Counter[str]()
    for entry in opened.entries():
        counts[entry.shelf] += 1
        sizes[entry.shelf] += entry.size_bytes
    print(f"{opened.folder}: {sizes.total() / 1e9:,.2f} of {opened.limit_bytes / 1e9:g} GB")
    for shelf in shelves:
        print(f"{shelf:<10}{counts[shelf]:>10,} entries{sizes[shelf] / 1e6:>10,.1f} MB")
