"""The commands that help to write a protocol."""

from hearsim.commands.options import PROTOCOL, Arguments, Commands, add, keywords


def _new(arguments: Arguments) -> None:
    from hearsim.study.bundled import bundled, copy_here, summary

    if arguments.example:
        copy = copy_here(arguments.example)
        print(f"Wrote {copy}. Run it with: hearsim run {copy}")
    else:
        print(*(f"{name:<28} {summary(path)}" for name, path in bundled().items()), sep="\n")


def _describe(arguments: Arguments) -> None:
    from hearsim.protocol.reading import plugins
    from hearsim.study import reference

    plugins.Plugins.load(arguments.plugin)
    if arguments.markdown:
        print(reference.markdown(), end="")
    else:
        print(reference.describe(arguments.kind) if arguments.kind else reference.overview())


def _schema(arguments: Arguments) -> None:
    import json

    from hearsim.protocol.reading import plugins
    from hearsim.study import reference

    plugins.Plugins.load(arguments.plugin)
    print(json.dumps(reference.json_schema(), indent=1))


def _preview(arguments: Arguments) -> None:
    from hearsim.study.previewing import preview

    files, full_scale_db_spl = preview(**keywords(arguments))
    print(*files, sep="\n")
    print(f"The WAV files share one scale: full_scale_db_spl is {full_scale_db_spl:.2f}.")


def add_to(commands: Commands) -> None:
    new = add(commands, _new, "list the bundled protocols, or copy one here")
    new.add_argument("example", metavar="EXAMPLE", nargs="?")
    describe = add(
        commands, _describe, "list the kinds of component, or the parameters of one", "--plugin"
    )
    describe.add_argument("kind", metavar="KIND", nargs="?")
    describe.add_argument("--markdown", action="store_true", help="the whole reference")
    add(commands, _schema, "print the JSON schema of protocols, for editors", "--plugin")
    preview = add(commands, _preview, "write example intervals as WAV, with pictures", *PROTOCOL)
    preview.add_argument("-o", "--output", metavar="DIR", help="default: NAME-preview")
