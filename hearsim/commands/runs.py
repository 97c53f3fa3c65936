"""The command `hearsim runs`."""

from pathlib import Path

import click

from hearsim.base.errors import InputError
from hearsim.commands import options
from hearsim.commands.parsing import Command

_RUNS_NAMED = {"list": 0, "diff": 2, "export": 1, "delete": 1}


@click.command(cls=Command)
@click.argument("action", type=click.Choice(list(_RUNS_NAMED)), default="list")
@click.argument("names", metavar="[RUN]...", nargs=-1)
@click.option(
    "-o",
    "--output",
    metavar="FILE.yaml",
    type=options.FILE,
    help="Export to this new file instead of the screen.",
)
@options.db
def runs(action: str, names: tuple[str, ...], output: str | None, db: str | None) -> None:
    """List the runs, compare two, or export or delete one.

    RUN is the id of a run, as the list shows it, or the first characters of the id. `diff` takes
    two runs, and `export` and `delete` take one. `export` writes the run's protocol.
    """
    if len(names) != _RUNS_NAMED[action]:
        raise InputError(f"expected `hearsim runs {action}{' RUN' * _RUNS_NAMED[action]}`")
    if output and action != "export":
        raise InputError("-o goes with `hearsim runs export`")
    if action == "list":
        from hearsim.store.database import Database
        from hearsim.store.queries import list_runs
        from hearsim.study.printing import table_text

        print(table_text(list_runs(Database.at(db))))
        return
    from hearsim.study import history

    if action == "diff":
        print(history.difference(names[0], names[1], db))
    elif action == "delete":
        print(history.delete(names[0], db))
    elif output is None:
        print(history.exported(names[0], db), end="")
    else:
        _write_new(Path(output), history.exported(names[0], db))


def _write_new(path: Path, text: str) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
