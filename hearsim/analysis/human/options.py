"""The options that say how to read a file of human data."""

import os
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from hearsim.analysis.human.trials import HumanTask
from hearsim.base.files import InheritedText, path_of
from hearsim.periphery.audiograms.files import Label


def _paths(value: Any) -> Any:
    paths = value if isinstance(value, list | tuple) else [value]
    return [str(path_of(p)) if isinstance(p, os.PathLike | InheritedText) else p for p in paths]


Paths = Annotated[tuple[str, ...], BeforeValidator(_paths, json_schema_input_type=str | list[str])]


class FileOptions(HumanTask):
    """The names of files of human data, and the options for reading them."""

    file: Paths = Field(min_length=1)
    """The file, or a list of files that have the same columns."""
    sheet: Label | None = None
    """Which sheet, if a spreadsheet has several."""
    variable: str | None = None
    """What was varied, or what the thresholds are of, with its unit: `gap_ms`. By default it is
    read from the heading of the thresholds."""
    columns: dict[str, Label] = {}
    """Headings, by what they hold: `listener`, `threshold`, `lower`, `upper`, `status`, `sd`,
    `listeners`, `p_correct`, `percent_correct`, `trials`, `correct`, `target`, `response`, `track`,
    the variable, or any other name for a condition. Usual headings are known already."""
    across: str | None = None
    """For a sheet with a column for each condition: that condition's name, as `modulation_hz`. By
    default it follows from the headings' unit, as `frequency_hz` does from `4 Hz`."""
    ignore: tuple[Label, ...] = ()
    """Columns that are no conditions. Any column that is not understood is taken for one."""
    values: dict[Label, Label] = {}
    """Cells to read as something else, such as `{space: yes, quiet.wav: off}`. A key
    `HEADING:TEXT` is for one column only."""
    missing: tuple[Label, ...] = ()
    """Codes for a missing value, such as `[-99]`. A trial that has one in place of its value or
    answer is left out."""
    where: dict[Label, Label] = {}
    """Keeps only the rows that have this text under each heading."""
    listener: Label | None = None
    """Whose data these are, if no column says. By default the name of the file."""
    loop: str | None = None
    """The PsychoPy loop that holds the trials, if others have answers too."""
    citation: str = ""
    """Where the data were published, for tables and reports."""
    caveat: str = ""
    """What a reader of a comparison should know about them."""
