"""Files of people's thresholds, scores or trials, and how to read them."""

from pathlib import Path

from hearsim.analysis.human.cells import Reader
from hearsim.analysis.human.dataset import Dataset
from hearsim.analysis.human.joining import joined
from hearsim.analysis.human.options import FileOptions
from hearsim.base.files import InputFile


def is_file_name(text: str) -> bool:
    """Whether the text is a path. A dataset's name has neither an extension nor a folder."""
    return any(mark in text for mark in "./\\")


class HumanFile(FileOptions):
    """People's thresholds, scores or single trials in a CSV, TSV or xlsx file, or as PsychoPy,
    Oldenburg AFC or pychoacoustics wrote them."""

    def read(self, folder: Path, likely_variable: str | None = None) -> Dataset:
        """`likely_variable` serves as the variable if the files have a column of that name."""
        return joined(self.parts(folder, Path(self.file[0]).stem, likely_variable))

    def parts(self, folder: Path, name: str, likely_variable: str | None = None) -> list[Dataset]:
        """Return a dataset for each file."""
        paths = dict.fromkeys((folder / Path(each).expanduser()).resolve() for each in self.file)
        return [Reader(InputFile.at(path), self, likely_variable).dataset(name) for path in paths]
