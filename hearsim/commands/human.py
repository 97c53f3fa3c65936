"""`hearsim human import`, `list` and `remove`."""

import argparse
from textwrap import fill

from hearsim.commands.options import Arguments, Commands, add, keywords

_PAIRS = {
    "--column": ("columns", "ROLE=HEADING", "what a column holds, or a condition's new name"),
    "--value": ("values", "TEXT=MEANING", "read a cell as something else, as in space=yes"),
    "--where": ("where", "HEADING=TEXT", "keep only these rows"),
    "--rule": ("rules", "NAME=RULE", "a threshold rule, as in 'fit={kind: psychometric}'"),
}
_TEXTS = {
    "--name": "the dataset (default: the first file's name)",
    "--variable": "what was varied, or what the thresholds are of, with its unit: gap_ms",
    "--task": "2afc, 3afc and so on, or yes_no; threshold rules need it",
    "--staircase": "how tracks moved, as in '{down: 2, up: 1, multiplicative: true}'",
    "--across": "the condition whose values head the columns of a wide sheet: modulation_hz",
    "--listener": "whose data these are, if no column says (default: the file's name)",
    "--sheet": "which sheet of a spreadsheet",
    "--loop": "the PsychoPy loop that holds the trials",
    "--citation": "where the data were published",
    "--caveat": "what a reader of a comparison should know",
}


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected two parts with = between them, not '{text}'")
    return key.strip(), value.strip()


def _import(arguments: Arguments) -> None:
    from pathlib import Path

    from hearsim.base.errors import InputError
    from hearsim.protocol.reading.document import Document
    from hearsim.study.human import import_human

    given = {name: value for name, value in keywords(arguments).items() if value is not None}
    for option, (name, *_) in _PAIRS.items():
        if len(pairs := set(given[name])) > len({key for key, _ in pairs}):
            raise InputError(f"{option} gives one name two meanings")
        given[name] = dict(given[name])
    for name, text in given["rules"].items():
        given["rules"][name] = Document.parse(text, "--rule", Path()).data
    if "staircase" in given:
        given["staircase"] = Document.parse(given["staircase"], "--staircase", Path()).data
    dataset, new_rows, tables = import_human(**given)
    people = dataset.rows["listener"].nunique()
    print(f"{dataset.name}: {new_rows:,} new rows of {dataset.holds}, {len(dataset.rows):,} in all")
    print(f"listeners: {people or 'the means of a group'}")
    print(f"variable: {dataset.variable or 'none'}")
    print(f"conditions: {', '.join(dataset.conditions) or 'none'}")
    if dataset.traits:
        print(f"about the listeners: {', '.join(dataset.traits)}")
    for note in dataset.left_out:
        print(f"left out: {note}")
    names = (table if table.isidentifier() else f'"{table}"' for table in tables)
    print(f"tables: {', '.join(f'human.{name}' for name in names)}")


def _list(arguments: Arguments) -> None:
    from hearsim.study.human import list_human, load_human
    from hearsim.study.printing import table_text

    table, dataset = list_human(arguments.db), None
    if arguments.name is not None:
        dataset = load_human(arguments.name, arguments.db)
        table = table[table["dataset"] == dataset.name]
    for row in table.fillna("").to_dict("records"):
        what = " of ".join(filter(None, (row["holds"], row["variable"])))
        what = " by ".join(filter(None, (what, row["conditions"])))
        print(f"{row['dataset']} ({row['origin']}, {row['rows']:,} rows): {what}")
        caveat = row["caveat"] and f"Caveat: {row['caveat']}"
        for text in filter(None, (row["description"], row["citation"], caveat)):
            print(fill(text, 100, initial_indent="    ", subsequent_indent="    "))
    if dataset:
        print(table_text(dataset.rows.dropna(axis="columns", how="all")))


def _remove(arguments: Arguments) -> None:
    from hearsim.study.human import remove_human

    remove_human(**keywords(arguments))


def add_to(commands: Commands) -> None:
    text = "import, list or remove people's data"
    human = commands.add_parser("human", help=text, description=text)
    actions = human.add_subparsers(required=True, metavar="ACTION")
    reading = add(actions, _import, "add thresholds, scores or trials to the database", "--db")
    reading.add_argument(
        "file", metavar="FILE", nargs="+", help="CSV, TSV, xlsx, PsychoPy, AFC or pychoacoustics"
    )
    for option, text in _TEXTS.items():
        reading.add_argument(option, help=text)
    for option, (name, shape, text) in _PAIRS.items():
        reading.add_argument(
            option, dest=name, metavar=shape, type=_pair, action="append", default=[], help=text
        )
    reading.add_argument(
        "--ignore", metavar="HEADING", action="append", help="a column that is no condition"
    )
    reading.add_argument(
        "--missing", metavar="CODE", action="append", help="a code for a missing value, such as -99"
    )
    reading.add_argument("--replace", action="store_true", help="drop the dataset's earlier files")
    listing = add(actions, _list, "list the bundled and imported datasets, or show one", "--db")
    listing.add_argument("name", metavar="NAME", nargs="?")
    removing = add(actions, _remove, "take an imported dataset out of the database", "--db")
    removing.add_argument("name", metavar="NAME")
