"""Input files, which are identified by a hash of their content."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import Annotated, Any, TypeVar

from pydantic import PlainSerializer, PlainValidator, ValidationInfo, WithJsonSchema

from hearsim.base.errors import InputError
from hearsim.base.hashing import digest_bytes

MAX_FILE_BYTES = 2_000_000_000


@dataclass(frozen=True)
class InputFile:
    """A file with a hash of its content when it was named. Moving it does not change its key."""

    path: Path
    content_key: str

    @classmethod
    def at(cls, path: str | PathLike[str]) -> "InputFile":
        path = Path(path).absolute()
        with _reading(path):
            status = path.stat()
        if not (S_ISREG(status.st_mode) or S_ISDIR(status.st_mode)):  # a pipe might never end
            raise InputError(f"cannot read {path}: it is not a regular file")
        if status.st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than an input may be, {MAX_FILE_BYTES / 1e9:g} GB")
        return cls(path, _key(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))

    def read(self) -> bytes:
        """Return the bytes, after checking that they still match the key."""
        try:
            return self._checked(read_bytes(self.path))
        except InputError:
            if not _suppliers:
                raise
        return self._checked(_suppliers[-1](self))

    def _checked(self, data: bytes) -> bytes:
        if digest_bytes(data) != self.content_key:
            raise InputError(f"{self.path} changed while it was in use; run again")
        return data


class InheritedText(str):
    """Text from a file that a protocol extends. As a path, it starts in that file's folder."""

    folder: Path
    """The way from the protocol's folder to that file's."""
    is_path: bool
    """Set by `path_of`, so that a stored protocol can give the folder of its paths."""

    @classmethod
    def of(cls, text: str, folder: Path, is_path: bool = False) -> "InheritedText":
        inherited = cls(text)
        inherited.folder, inherited.is_path = folder, is_path
        return inherited

    def __repr__(self) -> str:
        """Includes the folder, because components are cached by the `repr` of their data."""
        return f"{str(self)!r} (from {self.folder})"

    def __deepcopy__(self, memo: Any) -> "InheritedText":
        return self


def path_of(value: str | PathLike[str]) -> Path:
    """A path as a protocol gives it, made relative to the protocol's folder if it is inherited."""
    is_relative = not os.path.isabs(os.path.expanduser(value))  # noqa: PTH111, PTH117
    if isinstance(value, InheritedText) and is_relative:
        value.is_path = True
        return value.folder / value
    return Path(value)


_Input = TypeVar("_Input", bound=InputFile)
_suppliers: list[Callable[[InputFile], bytes]] = []


@contextmanager
def supplied_by(supplier: Callable[[InputFile], bytes]) -> Iterator[None]:
    """Where to turn for a file that this machine lacks, or has in another version."""
    _suppliers.append(supplier)
    try:
        yield
    finally:
        _suppliers.pop()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:  # a character that no path can hold
        raise InputError(f"cannot read {str(path)!r}: {error}") from None


def read_bytes(path: Path, at_most: int = -1) -> bytes:
    with _reading(path), path.open("rb") as file:
        return file.read(at_most)


@lru_cache(maxsize=4096)
def _key(path: Path, *_version: int) -> str:
    return digest_bytes(read_bytes(path))


def locate(value: Any, info: ValidationInfo) -> InputFile:
    """The validation context may give a `folder` for relative paths, and `files` already seen."""
    if isinstance(value, InputFile):
        return value
    if not isinstance(value, str | PathLike):
        raise ValueError(f"expected the path of a file, not {value!r}")
    return as_first_seen(info, "file", value, lambda: InputFile.at(resolved(value, info)))


def resolved(value: str | PathLike[str], info: ValidationInfo) -> Path:
    home = os.path.expanduser(path_of(value))  # noqa: PTH111 (Path's raises on an unknown user)
    return Path((info.context or {}).get("folder", ""), home).absolute()


def as_first_seen(
    info: ValidationInfo, sort: str, name: str | PathLike[str], find: Callable[[], _Input]
) -> _Input:
    """A protocol's context keeps its inputs as they were on loading. They go by the name that it
    gives them, since a worker may have other files, another home and another environment."""
    seen: dict[tuple[str, Path], _Input] = (info.context or {}).get("files", {})
    if (key := (sort, path_of(name))) not in seen:
        seen[key] = find()
    return seen[key]


FilePath = Annotated[
    InputFile,
    PlainValidator(locate),
    PlainSerializer(lambda file: str(file.path)),
    WithJsonSchema({"type": "string", "format": "path"}),
]
