"""The options and types of value that several commands share."""

from collections.abc import Callable

import click

Callback = Callable[..., None]

# These types make the shell complete paths. The commands report a file that they cannot read.
FILE = click.Path(readable=False)
FOLDER = click.Path(readable=False, file_okay=False)


def count(text: str) -> int:
    """Read a whole number that is at least 1."""
    if not text.isdecimal() or int(text) < 1:
        raise click.BadParameter(f"expected a whole number from 1, not '{text}'")
    return int(text)


plugin = click.option(
    "--plugin",
    metavar="FILE.py",
    type=FILE,
    multiple=True,
    help="Load your own components from this file. You can repeat this option.",
)
db = click.option(
    "--db",
    metavar="FILE",
    type=FILE,
    help="Use this database of results. The default is db/hearsim.duckdb.",
)
cache = click.option(
    "--cache",
    metavar="DIR",
    type=FOLDER,
    help="Keep the cache in this folder. The default is $HEARSIM_CACHE, or your cache folder.",
)
workers = click.option(
    "--workers",
    metavar="N",
    type=count,
    help="Use this many processes. The default is one for each core.",
)
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Use the workers of this Dask scheduler."
)
cluster = click.option(
    "--cluster",
    metavar="FILE.yaml",
    type=FILE,
    help="Use the SLURM, PBS, LSF or SGE cluster that this file describes.",
)
_spec = click.argument("spec", type=FILE)
_preset = click.option("--preset", metavar="NAME", help="Apply one of the protocol's presets.")
_set = click.option(
    "--set",
    metavar="a.b=VALUE",
    multiple=True,
    help="Override a key of the protocol, after the preset. The value null removes the key. "
    "You can repeat this option.",
)


def protocol(command: Callback) -> Callback:
    """Add the argument SPEC and the options of every command that reads a protocol."""
    return _spec(_preset(_set(plugin(cache(command)))))
