"""`hearsim fit`."""

from hearsim.commands.options import PROTOCOL, Arguments, Commands, add, keywords


def _fit(arguments: Arguments) -> None:
    from hearsim.study.fit.command import fit
    from hearsim.study.fit.results import fit_summary

    options = keywords(arguments)
    print(fit_summary(fit(**options), options))


def add_to(commands: Commands) -> None:
    options = (*PROTOCOL, "--db", "--workers", "--cluster", "--scheduler")
    add(commands, _fit, "search for the values of free parameters that match people", *options)
