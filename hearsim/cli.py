"""The entry point of the command line. It runs a command and chooses the exit status."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from hearsim.base.errors import InputError, RunFailed
from hearsim.commands.program import program

_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_COMPLETION_VARIABLE = "_HEARSIM_COMPLETE"


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and return 0 for success, 2 for bad input or 1 for any other failure."""
    # At Python's default threshold, garbage collection takes a quarter of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    if instruction := os.environ.get(_COMPLETION_VARIABLE):
        from click.shell_completion import shell_complete

        return shell_complete(program, {}, "hearsim", _COMPLETION_VARIABLE, instruction)
    status = _run(list(sys.argv[1:] if argv is None else argv))
    try:
        print(end="", flush=True)
    except OSError as error:
        # Python would flush the output again as it exits, and then change the status to 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            return status or _stop(1, error)
    return status


def _run(words: list[str]) -> int:
    """Run a command, and turn its error into a message and an exit status.

    This replaces click's own `main`, which would expand wildcards and variables in a query on
    Windows, hide our message after Ctrl-C, and treat a closed pipe as a failure.
    """
    try:
        with _terminated_as_interrupted(), program.make_context("hearsim", words) as context:
            program.invoke(context)
    except click.exceptions.Exit as finished:  # Click raises this after --help and --version.
        return finished.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except InputError as error:
        return _stop(2, error)
    except BrokenPipeError:  # The reader has seen enough, as in `hearsim sql ... | head`.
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
    """Treat SIGTERM, which `kill` and batch systems send, like Ctrl-C, so that a run is saved."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _stop(status: int, message: object) -> int:
    print(f"hearsim: {message}", file=sys.stderr)
    return status
