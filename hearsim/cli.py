"""The command line."""

import argparse
import atexit
import gc
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import hearsim
from hearsim.base.errors import InputError, RunFailed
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

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    # Looking for garbage among all that imports make would take a quarter of a short command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        with _terminated_as_interrupted():
            _settle(getattr(arguments, "db", None))
            arguments.command(arguments)
    except InputError as error:
        return _stop(2, error)
    except BrokenPipeError:  # as in `hearsim sql ... | head`
        return 0
    except (RunFailed, OSError) as error:
        return _stop(1, error)
    except MemoryError:
        return _stop(1, "out of memory. Finished trials are stored")
    except KeyboardInterrupt:
        return _stop(
            1, "interrupted. Finished trials are stored; the same command goes on from there"
        )
    except Exception as error:
        from hearsim.base.plugin_errors import plugin_failure

        if not (failure := plugin_failure(error)):
            raise
        return _stop(1, failure)
    return 0


@contextmanager
def _terminated_as_interrupted() -> Iterator[None]:
    """`kill` and batch systems send SIGTERM, after which a run should save and tidy up too."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _settle(db: str | None) -> None:
    """Merge the pending copy of the default database, even for a command that does not open it."""
    if db is None and any(Path("db").glob("*.waiting")):
        from hearsim.store.database import Database

        Database.at(db).settle()


def _stop(status: int, message: object) -> int:
    print(f"hearsim: {message}", file=sys.stderr)
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="hearsim", description=hearsim.__doc__)
    parser.add_argument("--version", action="version", version=f"hearsim {hearsim.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    modules = writing, running, fit, battery, report, sql, runs, human, weights, pretrain, cache
    for module in modules:
        module.add_to(commands)
    return parser
