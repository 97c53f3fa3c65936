"""The commands `hearsim human import`, `list` and `remove`."""

from pathlib import Path
from textwrap import fill
from typing import Any

import click

from hearsim.commands import options
from hearsim.commands.parsing import Command


def _pairs(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    """Read the values of a repeated `KEY=VALUE` option as a mapping."""
    pairs: dict[str, str] = {}
    for text in texts:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise click.BadParameter(f"expected two parts with = between them, not '{text}'")
        if pairs.setdefault(key, value) != value:
            raise click.BadParameter(f"'{key}' is given two meanings, '{pairs[key]}' and '{value}'")
    return pairs


@click.group()
def human() -> None:
    """Import, list or remove people's data."""


@human.command("import", cls=Command)
@click.argument("file", nargs=-1, required=True, type=options.FILE)
@click.option("--name", help="Name the dataset. The default is the name of the first file.")
@click.option(
    "--variable",
    help="Say what was varied, or what the thresholds measure, with its unit, as in gap_ms.",
)
@click.option(
    "--task", help="Name the task: yes_no, 2afc, 3afc and so on. Threshold rules need it."
)
@click.option(
    "--staircase", help="Say how the tracks moved, as in '{down: 2, up: 1, multiplicative: true}'."
)
@click.option(
    "--across",
    help="Name the condition whose values head the columns of a wide sheet, as in modulation_hz.",
)
@click.option(
    "--listener", help="Say whose data these are, if no column does. The default is the file name."
)
@click.option("--sheet", help="Read this sheet of a spreadsheet.")
@click.option("--loop", help="Read the trials of this PsychoPy loop.")
@click.option("--citation", help="Say where the data were published.")
@click.option("--caveat", help="Say what the reader of a comparison should know about the data.")
@click.option(
    "--column",
    "columns",
    metavar="ROLE=HEADING",
    multiple=True,
    callback=_pairs,
    help="Say what a column holds, or give a condition a new name.",
)
@click.option(
    "--value",
    "values",
    metavar="TEXT=MEANING",
    multiple=True,
    callback=_pairs,
    help="Read a cell's text as something else, as in space=yes.",
)
@click.option(
    "--where",
    metavar="HEADING=TEXT",
    multiple=True,
    callback=_pairs,
    help="Keep only the rows that have this text under this heading.",
)
@click.option(
    "--rule",
    "rules",
    metavar="NAME=RULE",
    multiple=True,
    callback=_pairs,
    help="Compute thresholds by this rule, as in 'fit={kind: psychometric}'.",
)
@click.option(
    "--ignore", metavar="HEADING", multiple=True, help="Do not treat this column as a condition."
)
@click.option(
    "--missing", metavar="CODE", multiple=True, help="Read this code, such as -99, as missing."
)
@click.option("--replace", is_flag=True, help="Remove the dataset's earlier files.")
@options.db
def import_files(**parsed: Any) -> None:
    """Add thresholds, scores or trials to the database.

    Each FILE is a CSV, TSV or xlsx table, or a file that PsychoPy, AFC or pychoacoustics wrote.
    You can repeat --column, --value, --where, --rule, --ignore and --missing.
    """
    from hearsim.protocol.reading.document import Document
    from hearsim.study.human import import_human

    given = {name: value for name, value in parsed.items() if value not in (None, ())}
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


@human.command("list", cls=Command)
@click.argument("name", required=False)
@options.db
def list_datasets(name: str | None, db: str | None) -> None:
    """List the bundled and imported datasets, or show one.

    NAME is the dataset whose rows you want to see.
    """
    from hearsim.study.human import list_human, load_human
    from hearsim.study.printing import table_text

    table, dataset = list_human(db), None
    if name is not None:
        dataset = load_human(name, db)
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


@human.command(cls=Command)
@click.argument("name")
@options.db
def remove(name: str, db: str | None) -> None:
    """Remove an imported dataset from the database."""
    from hearsim.study.human import remove_human

    remove_human(name=name, db=db)
