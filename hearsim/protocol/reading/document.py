"""Reading a YAML file, or a Python mapping, as plain data with the file and line of each key."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from hearsim.base.component import Parameters
from hearsim.base.errors import InputError, KeyPath, Mistakes, ParameterError
from hearsim.base.files import read_bytes
from hearsim.protocol.reading.errors import mistakes_in

MAX_BYTES = 250_000
MAX_DEPTH = 32
MAX_ITEMS = 100_000
_MAX_REPORTED = 20
_TAG = "tag:yaml.org,2002:"

Place = tuple[str, ...]


@dataclass
class Document:
    """Plain data (dicts, lists, texts and numbers), with the place where each key was written."""

    source: str
    """The file's name as the user gave it."""
    folder: Path
    """The folder in which relative paths start."""
    data: Any = None
    origins: dict[Place, str] = field(default_factory=dict)
    """For each key, the file and line where it is written."""
    blanks: set[Place] = field(default_factory=set)
    """The keys with nothing after them, as opposed to an explicit `null`."""
    size_bytes: int = 0
    items: int = 0
    """The number of keys and values, with aliases expanded."""

    @classmethod
    def read(cls, spec: str | PathLike[str] | Mapping[str, Any], source: str = "") -> "Document":
        """Read one file or mapping. `source` replaces the file's name in messages."""
        if isinstance(spec, Mapping):
            document = cls("protocol", Path.cwd())
            document.data = _Copier(document).from_python(spec, ())
            return document
        path = Path(spec)
        if len(text := read_bytes(path, MAX_BYTES + 1)) > MAX_BYTES:
            raise InputError(f"{path} is larger than a protocol may be, {MAX_BYTES:,} bytes")
        return cls.parse(text, source or fspath(spec), path.absolute().parent)

    @classmethod
    def parse(cls, text: bytes | str, source: str, folder: Path) -> "Document":
        """Read YAML 1.2: `1e-3` is a number, and `no` and `off` are words."""
        document, yaml = cls(source, folder, size_bytes=len(text)), YAML(typ="safe", pure=True)
        try:
            if (root := yaml.compose(text)) is not None:
                document.data = _Copier(document).from_yaml(root, (), yaml)
        except MarkedYAMLError as error:
            raise InputError(_syntax_message(source, error)) from None
        except (YAMLError, AssertionError) as error:  # ruamel asserts on an unknown %YAML version
            reason = " ".join(str(error).split())
            raise InputError(f"{source}: not YAML in UTF-8 or UTF-16: {reason}") from None
        except (ValueError, OverflowError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(
                f"{source}: not valid YAML: a backslash escape is not a character"
            ) from None
        except RecursionError:
            raise InputError(f"{source}: nested more than {MAX_DEPTH} deep") from None
        return document

    def where(self, path: KeyPath) -> str:
        """The file and line of the key at `path`, or else of the nearest key that encloses it."""
        place = tuple(map(str, path))
        around = (place[:length] for length in range(len(place), 0, -1))
        return next((self.origins[key] for key in around if key in self.origins), self.source)

    def error(self, mistakes: Iterable[ParameterError]) -> InputError:
        """Combine the mistakes into one error, with a line for each."""
        lines = list(dict.fromkeys(f"{self.where(m.path)}: {m}" for m in mistakes))
        if (hidden := len(lines) - _MAX_REPORTED) > 0:
            lines[_MAX_REPORTED:] = [f"and {hidden} more"]
        return InputError("\n".join(lines))

    @contextmanager
    def located(self) -> Iterator[None]:
        """Add the file and line to any mistakes that the block raises."""
        try:
            yield
        except (ParameterError, ValidationError, Mistakes) as error:
            raise self.error(mistakes_in(error)) from None


def _syntax_message(source: str, error: MarkedYAMLError) -> str:
    mark = error.problem_mark or error.context_mark
    message = f"{source}:{mark.line + 1}: not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        message += f" ({error.context}, line {error.context_mark.line + 1})"
    return message + ("; indent with spaces, not tabs" if "'\\t'" in message else "")


class _Copier:
    """Copies a tree into dicts and lists. An alias counts towards the limits at each use."""

    def __init__(self, document: Document) -> None:
        self.document = document

    def _refuse(self, path: KeyPath, reason: str) -> InputError:
        return self.document.error([ParameterError(path, reason)])

    def _count(self, path: KeyPath, depth: int) -> None:
        self.document.items += 1
        if depth > MAX_DEPTH:
            raise self._refuse(path[:2], f"nested more than {MAX_DEPTH} deep")
        if self.document.items > MAX_ITEMS:
            raise self._refuse(path[:2], f"the protocol expands to over {MAX_ITEMS:,} items")

    def _mark(self, path: KeyPath, node: Node) -> None:
        line = node.start_mark.line + 1
        self.document.origins[tuple(map(str, path))] = f"{self.document.source}:{line}"

    def from_python(self, value: Any, path: KeyPath) -> Any:
        self._count(path, len(path))
        if isinstance(value, Parameters):
            value = value.settings()
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if isinstance(value, Mapping):
            return {self._key(k, path): self.from_python(v, (*path, k)) for k, v in value.items()}
        if isinstance(value, list | tuple | range):
            return [self.from_python(item, (*path, index)) for index, item in enumerate(value)]
        if isinstance(value, PathLike):
            return fspath(value)
        if isinstance(value, str):
            return self._text(value, path)
        if isinstance(value, int) and abs(value) > sys.float_info.max:
            raise self._refuse(path, "the number is too large")
        if value is None or isinstance(value, int | float):
            return value
        raise self._refuse(path, f"a protocol is plain data, and this is a {type(value).__name__}")

    def _text(self, text: str, path: KeyPath) -> str:
        """Join surrogate pairs, which JSON writes as two escapes and YAML does not combine."""
        try:
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise self._refuse(
                path, f"{text[:40]!r} contains an incomplete Unicode character"
            ) from None

    def _key(self, key: Any, path: KeyPath) -> Any:
        key = key.item() if isinstance(key, np.generic) else key
        if not isinstance(key, str | int | float):
            raise self._refuse(path, f"a key must be a word or a number, not {key!r}")
        return self.from_python(key, path)

    def from_yaml(self, node: Node, path: KeyPath, yaml: YAML) -> Any:
        self._count(path, len(path))
        tag = str(node.tag).removeprefix(_TAG)
        if isinstance(node, MappingNode) and tag == "map":
            return self._mapping(node, path, yaml)
        if isinstance(node, SequenceNode) and tag == "seq":
            for index, item in enumerate(node.value):
                self._mark((*path, index), item)
            return [self.from_yaml(item, (*path, i), yaml) for i, item in enumerate(node.value)]
        if isinstance(node.value, str) and tag in ("str", "timestamp", "value"):
            return self._text(node.value, path)
        if isinstance(node.value, str) and tag in ("int", "float", "bool", "null"):
            try:
                scalar = yaml.constructor.construct_non_recursive_object(node)
                float(scalar or 0)  # This raises if an integer is too large for a float.
            except (ValueError, LookupError, OverflowError):
                raise self._refuse(path, f"cannot read {node.value[:40]!r} as {tag}") from None
            return scalar
        raise self._refuse(path, f"a protocol is plain data, and cannot hold the tag {tag}")

    def _mapping(self, node: MappingNode, path: KeyPath, yaml: YAML) -> dict[Any, Any]:
        merged: dict[Any, Any] = {}
        written = []
        for key_node, value_node in node.value:
            if key_node.tag != f"{_TAG}merge":
                written.append((key_node, value_node))
                continue
            sources = value_node.value if isinstance(value_node, SequenceNode) else [value_node]
            for source in reversed(sources):
                if not isinstance(source, MappingNode):
                    raise self._refuse(path, "`<<` merges mappings only")
                merged |= self.from_yaml(source, path, yaml)
        lines: dict[Any, int] = {}
        for key_node, value_node in written:
            key = self._key(self.from_yaml(key_node, path, yaml), path)
            self._mark((*path, key), key_node)
            if first := lines.get(key) or lines.get(str(key)):
                raise self._refuse((*path, key), f"duplicate key; it is also on line {first}")
            lines[key] = lines[str(key)] = key_node.start_mark.line + 1
            merged[key] = self.from_yaml(value_node, (*path, key), yaml)
            if merged[key] is None and not value_node.value:
                self.document.blanks.add(tuple(map(str, (*path, key))))
        return merged
