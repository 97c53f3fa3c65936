"""The names that the shell offers when the user presses Tab.

Completion never loads a plugin or opens a database.
"""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


def offer(
    names: Callable[[], Iterable[str]], *, or_files: bool = False
) -> "Callable[[click.Context, click.Parameter, str], list[CompletionItem]]":
    """Make a completion function. With `or_files`, it offers files when no name matches."""

    def complete(
        ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        matches = [CompletionItem(name) for name in names() if name.startswith(incomplete)]
        return [CompletionItem(incomplete, type="file")] if or_files and not matches else matches

    return complete


def protocols() -> Iterable[str]:
    from hearsim.study.bundled import bundled

    return bundled()


def tasks() -> Iterable[str]:
    from hearsim.study.bundled import battery_tasks

    return battery_tasks()


def shelves() -> Iterable[str]:
    from hearsim.engine.cache.cache import SHELVES

    return SHELVES


def kinds(family: str | None = None) -> Iterable[str]:
    """List the kinds of one family, or else everything that `hearsim describe` knows."""
    from hearsim.study.reference import topics

    return sorted({kind for its_family, kind, _ in topics() if family in (None, its_family)})
