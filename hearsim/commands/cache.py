"""`hearsim cache`."""

from collections import Counter

from hearsim.base.errors import InputError, suggest
from hearsim.commands.options import Arguments, Commands, add


def _cache(arguments: Arguments) -> None:
    from hearsim.engine.cache.cache import SHELVES, Cache

    cache = Cache.at(arguments.cache)
    for shelf in arguments.shelf:
        if shelf not in SHELVES:
            raise InputError(f"the cache has no shelf '{shelf}'; {suggest(shelf, SHELVES)}")
    shelves = arguments.shelf or SHELVES
    if arguments.action == "clear":
        cache.clear(shelves)
    counts, sizes = Counter[str](), Counter[str]()
    for entry in cache.entries():
        counts[entry.shelf] += 1
        sizes[entry.shelf] += entry.size_bytes
    print(f"{cache.folder}: {sizes.total() / 1e9:,.2f} of {cache.limit_bytes / 1e9:g} GB")
    for shelf in shelves:
        print(f"{shelf:<10}{counts[shelf]:>10,} entries{sizes[shelf] / 1e6:>10,.1f} MB")


def add_to(commands: Commands) -> None:
    cache = add(commands, _cache, "show what the cache holds, or clear it", "--cache")
    cache.add_argument("action", nargs="?", choices=("show", "clear"), default="show")
    cache.add_argument(
        "shelf", metavar="SHELF", nargs="*", help="responses, examples or learned (default: all)"
    )
