"""`hearsim battery`."""

from hearsim.base.errors import HearsimError
from hearsim.commands.options import Arguments, Commands, add, keywords


def _battery(arguments: Arguments) -> None:
    options = keywords(arguments)
    if options.pop("list"):
        from hearsim.study.bundled import battery_tasks, summary

        for name, path in battery_tasks().items():
            print(f"{name:<13}{summary(path).removeprefix('Battery: ')}")
        return
    from hearsim.study.battery.command import battery

    try:
        print(battery(**options))
    except HearsimError as error:
        if error.results is not None:
            print(error.results, flush=True)
        raise


def add_to(commands: Commands) -> None:
    shared = ("--plugin", "--db", "--cache", "--workers", "--scheduler", "--cluster")
    battery = add(commands, _battery, "score models against people in classic experiments", *shared)
    for part, default in (("periphery", "bruce2018"), ("observer", "template")):
        battery.add_argument(
            f"--{part}",
            metavar="KIND|YAML",
            action="append",
            default=[],
            help=f"a kind, '{{kind: ...}}' or FILE.yaml (default: {default}); may be repeated",
        )
    battery.add_argument(
        "--tasks",
        metavar="TASK",
        nargs="+",
        action="extend",
        default=[],
        help="names, or protocols of your own (default: all that --list shows)",
    )
    battery.add_argument(
        "--fit-on",
        metavar="TASK",
        default="intensity",
        help="the task on which the internal noise is fitted (default: intensity)",
    )
    battery.add_argument(
        "--preset", metavar="SIZE", default="quick", help="smoke, quick (the default) or full"
    )
    battery.add_argument("--list", action="store_true", help="list the tasks, and run nothing")
