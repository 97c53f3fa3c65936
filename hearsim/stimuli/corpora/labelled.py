"""Corpora whose recordings have fields, such as a class and a talker."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from pydantic import BeforeValidator, model_validator

from hearsim.base.errors import InputError, ParameterError, suggest
from hearsim.base.files import FilePath, InputFile, path_of
from hearsim.base.hashing import digest
from hearsim.base.tables.cells import normalised
from hearsim.base.tables.reading import headed, read_table
from hearsim.stimuli.corpora.audio_files import Channel
from hearsim.stimuli.corpora.corpus import Corpus, Folder, Item, Patterns, matched, read_items

_FILE_COLUMNS = ("file", "path", "filename", "file name", "file path", "recording")
_Wanted = tuple[tuple[str, tuple[str, ...]], ...]


def _texts(given: Any) -> Any:
    values = given if isinstance(given, list | tuple) else [given]
    return [str(each).lower() if isinstance(each, bool) else str(each) for each in values]


_Written = str | float | bool
FieldValues = Annotated[
    tuple[str, ...], BeforeValidator(_texts, json_schema_input_type=_Written | list[_Written])
]


def found_among(
    values: Sequence[str], present: Iterable[str], key: str | tuple[str, ...]
) -> set[str]:
    """The texts in `present` that `values` name. One that names none is an error in `key`."""
    texts = set(present)
    known, wanted = set(map(_value, texts)), set(map(_value, values))
    for value in values:
        if _value(value) not in known:
            raise ParameterError(key, f"no recording has '{value}'; {suggest(value, texts)}")
    return {text for text in texts if _value(text) in wanted}


class LabelledCorpus(Corpus):
    """Recordings with fields, from a `pattern` or a `manifest`. With neither, the subfolder that a
    recording lies in is its field `class`."""

    manifest: FilePath | None = None
    """A table with a column `file`, relative to `folder`, which by default is the table's own.
    Only the files that it lists are used, and its other columns are their fields."""
    where: dict[str, FieldValues] = {}
    """Use only the recordings whose fields have these values, as in `{take: [0, 1]}`."""

    @model_validator(mode="before")
    @classmethod
    def _beside_manifest(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and data.keys().isdisjoint({"folder", "name"}):
            manifest = data.get("manifest")
            if isinstance(manifest, str | Path):
                return {**data, "folder": path_of(manifest).parent}
        return data

    @property
    def content_key(self) -> str:
        """Covers the manifest's rows as they were read, since the reader's code is in no key."""
        key = super().content_key
        if self.manifest is None:
            return key
        return digest(key, _manifest_key(self.manifest, self.selection[0]))

    def __hash__(self) -> int:
        return hash(self.content_key)

    def items(self) -> list[Item]:
        if self.manifest and self.pattern:
            raise ParameterError("pattern", "give either this or manifest, not both")
        folder, *rest = self.selection
        return folder.surveyed(_items, *rest, self.manifest, tuple(self.where.items()))


@lru_cache(maxsize=16)
def _items(
    folder: Folder,
    pattern: Patterns | None,
    channel: Channel | None,
    manifest: InputFile | None,
    where: _Wanted,
) -> list[Item]:
    if manifest:
        fields = _listed(manifest, folder)
    else:
        fields = matched(folder, pattern) if pattern else _by_subfolder(folder)
    for field, values in where:
        if field not in (known := {key for own in fields.values() for key in own}):
            raise ParameterError(("where", field), f"is no field; {suggest(field, known)}")
        present = (own[field] for own in fields.values() if field in own)
        wanted = found_among(values, present, ("where", field))
        fields = {name: own for name, own in fields.items() if own.get(field) in wanted}
    return read_items(folder, fields, channel)


@lru_cache(maxsize=16)
def _manifest_key(manifest: InputFile, folder: Folder) -> str:
    return digest(_listed(manifest, folder))


def _value(text: str) -> str | int:
    """YAML reads 01 as 1, which must find the file sp01."""
    return int(text) if text.isdecimal() else normalised(text)


def _by_subfolder(folder: Folder) -> dict[str, dict[str, str]]:
    for name in folder.files:
        if "/" not in name:
            raise InputError(
                f"{folder.path / name} lies in no subfolder, so it has no class; move it, or give "
                "a `pattern` or a `manifest`"
            )
    return {name: {"class": name.partition("/")[0]} for name in folder.files}


def _listed(manifest: InputFile, folder: Folder) -> dict[str, dict[str, str]]:
    table = read_table(manifest, headed(*_FILE_COLUMNS))
    column = table.find(*_FILE_COLUMNS) or table.column("file")
    # macOS may store an accented letter in a file name as two characters.
    on_disk = {normalised(name): name for name in folder.files}
    listed: dict[str, dict[str, str]] = {}
    for row, (_, cells) in zip(table.cells.index, table.cells.iterrows(), strict=True):
        fields = {str(key): text for key, text in cells.items() if text}
        written = Path(PureWindowsPath(fields.pop(column, "")).as_posix())
        inside = written.is_relative_to(folder.path)
        name = (written.relative_to(folder.path) if inside else written).as_posix()
        if name not in folder.files:
            name = on_disk.get(normalised(name), name)
        if name not in folder.files:
            raise table.fault(row, column, f"{folder.path} holds no audio file '{cells[column]}'")
        if name in listed:
            raise table.fault(row, column, f"{name} is listed twice")
        listed[name] = fields
    return dict(sorted(listed.items()))
