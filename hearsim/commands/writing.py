"""The commands that help to write a protocol: `new`, `describe`, `schema` and `preview`."""

from typing import Any

import click

from hearsim.commands import completion, options
from hearsim.commands.parsing import Command


@click.command(cls=Command)
@click.argument("example", required=False, shell_complete=completion.offer(completion.protocols))
def new(example: str | None) -> None:
    """List the bundled protocols, or copy one to this folder.

    EXAMPLE is the name of the protocol to copy. An existing file is never overwritten.
    """
    from hearsim.study.bundled import bundled, copy_here, summary

    if example:
        copy = copy_here(example)
        print(f"Wrote {copy}. Run it with: hearsim run {copy}")
    else:
        print(*(f"{name:<28} {summary(path)}" for name, path in bundled().items()), sep="\n")


@click.command(cls=Command)
@click.argument("kind", required=False, shell_complete=completion.offer(completion.kinds))
@click.option("--markdown", is_flag=True, help="Print the whole reference as Markdown.")
@options.plugin
def describe(kind: str | None, markdown: bool, plugin: tuple[str, ...]) -> None:
    """List the kinds of component, or the parameters of one.

    KIND is a name from that list, such as tone or bruce2018.
    """
    from hearsim.base import plugins
    from hearsim.study import reference

    plugins.Plugins.load(plugin)
    if markdown:
        print(reference.markdown(), end="")
    else:
        print(reference.describe(kind) if kind else reference.overview())


@click.command(cls=Command)
@options.plugin
def schema(plugin: tuple[str, ...]) -> None:
    """Print the JSON schema of protocols, for use in an editor."""
    import json

    from hearsim.base import plugins
    from hearsim.study.json_schema import json_schema

    plugins.Plugins.load(plugin)
    print(json.dumps(json_schema(), indent=1))


@click.command(cls=Command)
@options.protocol
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    type=options.FOLDER,
    help="Write the files to this folder. The default is the protocol's name plus -preview.",
)
def preview(**given: Any) -> None:
    """Write example intervals as WAV files, with pictures.

    SPEC is the protocol, a YAML file. The pictures show each sound and the response to it.
    """
    from hearsim.study.previewing import preview

    files, full_scale_db_spl = preview(**given)
    print(*files, sep="\n")
    print(f"The WAV files share one scale: full_scale_db_spl is {full_scale_db_spl:.2f}.")
