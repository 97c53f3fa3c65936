"""The base class of the commands, which decides which words are options and which are values."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_OPTION = re.compile(r"--?[A-Za-z][^\s=]*(=|\Z)")
_OPEN_LIST = "hearsim.open_list"


class ListOption(click.Option):
    """An option that takes every word up to the next option, as in `--tasks pattern pitch`."""


class Command(click.Command):
    """A hearsim command. It reads its words as click does, with four differences.

    - A `ListOption` takes several values.
    - An option is never taken as the value of another, so `--name --replace` is an error.
    - A word with a leading dash is a value unless it has the form of an option, so a query may
      begin with an SQL comment.
    - `-o=FILE` means the same as `-o FILE`.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with_value = {
            name: option
            for option in self.params
            if isinstance(option, click.Option) and not option.is_flag
            for name in option.opts
        }

        def is_value(word: str) -> bool:
            return not (word == "--" or _OPTION.match(word) or word[:2] in with_value)

        options: list[str] = []
        arguments: list[str] = []
        words = list(args)
        while words and (word := words.pop(0)) != "--":
            name, equals, value = word.partition("=")
            if is_value(word):
                arguments.append(word)
            elif name not in with_value:
                options.append(word)
            elif equals:
                options += [name, value]
            elif words and is_value(words[0]):
                options += [name, words.pop(0)]
                if isinstance(with_value[name], ListOption):
                    while words and is_value(words[0]):
                        options += [name, words.pop(0)]
                    ctx.meta[_OPEN_LIST] = None if words else with_value[name]
            elif not ctx.resilient_parsing:  # A line that is being completed may be unfinished.
                raise click.BadOptionUsage(name, f"Option '{name}' needs a value.", ctx)
        return super().parse_args(ctx, [*options, "--", *arguments, *words])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        """Offer further values if the line ends in the values of a `ListOption`."""
        option: ListOption | None = ctx.meta.get(_OPEN_LIST)
        if option and not incomplete.startswith("-"):
            return option.shell_complete(ctx, incomplete)
        return super().shell_complete(ctx, incomplete)

    def invoke(self, ctx: click.Context) -> Any:
        """Merge any pending copy of the default database, even if the command does not open it."""
        if ctx.params.get("db") is None and any(Path("db").glob("*.waiting")):
            from hearsim.store.database import Database

            Database.at(None).settle()
        return super().invoke(ctx)
