"""`hearsim run` and `hearsim plan`."""

from hearsim.base.errors import HearsimError
from hearsim.commands.options import PROTOCOL, Arguments, Commands, add, keywords


def _run(arguments: Arguments) -> None:
    from hearsim.study.printing import run_summary
    from hearsim.study.run.command import run

    try:
        print(run_summary(run(**keywords(arguments))))
    except HearsimError as error:
        if error.results is not None:
            print(run_summary(error.results), flush=True)
        raise


def _plan(arguments: Arguments) -> None:
    from hearsim.study.planning import plan

    print(plan(**keywords(arguments)))


def add_to(commands: Commands) -> None:
    options = (*PROTOCOL, "--db", "--workers", "--cluster")
    add(commands, _run, "run a protocol, or go on with it", *options, "--scheduler")
    add(commands, _plan, "validate a protocol; show its graph, time and disk", *options)
