"""`hearsim weights`."""

from hearsim.commands.options import PROTOCOL, Arguments, Commands, add, keywords


def _weights(arguments: Arguments) -> None:
    from hearsim.study.run.trainings import export_weights

    for path, cells in export_weights(**keywords(arguments)).items():
        print(f"{path}: {cells}")


def add_to(commands: Commands) -> None:
    weights = add(commands, _weights, "export trained networks as safetensors", *PROTOCOL)
    weights.add_argument("-o", "--output", metavar="DIR", help="default: NAME-weights")
