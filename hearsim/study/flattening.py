"""Writing a bundled protocol and the files that it extends as one file, for `hearsim new`."""

import io
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from hearsim.protocol.reading.document import Document, Place
from hearsim.protocol.reading.extends import read_protocol, stored_form
from hearsim.protocol.reading.outline import Outline

_WIDTH = 100


def as_one_file(path: Path) -> str:
    """The merged protocol as YAML, with the comments that stand beside its keys."""
    text = path.read_text(encoding="utf-8")
    if "extends" not in Document.read(path).data:
        return text
    writer = _Writer(document := read_protocol(path))
    data, heading = stored_form(document.data), re.split(r"(?m)^(?!#)", text)[0]
    sections = (writer.lines(data[key], (key,)) for key in Outline.model_fields if key in data)
    return heading + "\n\n".join(map("\n".join, sections)) + "\n"


class _Writer:
    """Writes a value on one line if it is short and has no comment inside, or else as a block."""

    def __init__(self, document: Document) -> None:
        self._origins, self._comments = document.origins, dict[str, str]()
        for source in {origin.rpartition(":")[0] for origin in document.origins.values()}:
            for number, line in enumerate(Path(source).read_text("utf-8").splitlines(), 1):
                if comment := re.match(r"\s*[^#\s].*?\s(#.*)", line):
                    self._comments[f"{source}:{number}"] = comment[1]

    def lines(self, value: Any, place: Place, label: str = "") -> Iterator[str]:
        start = "  " * (len(place) - 1) + (label or f"{place[-1]}:")
        comment = self._comments.pop(self._origins.get(place, ""), "")
        line = f"{start} {_flow(value)}"
        inner = (origin for at, origin in self._origins.items() if at[: len(place)] == place)
        is_nested = isinstance(value, dict) or (isinstance(value, list) and "{" in line)
        is_block = is_nested and (len(line) > _WIDTH or not self._comments.keys().isdisjoint(inner))
        yield f"{start if is_block else line}   {comment}".rstrip()
        if is_block and isinstance(value, dict):
            for key, item in value.items():
                yield from self.lines(item, (*place, str(key)), f"{_flow(key)}:")
        elif is_block:
            for index, item in enumerate(value):
                yield from self.lines(item, (*place, str(index)), "-")


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(k)}: {_flow(v)}" for k, v in value.items()) + "}"
    return f"[{', '.join(map(_flow, value))}]" if isinstance(value, list) else _scalar(value)


@lru_cache(maxsize=None, typed=True)
def _scalar(value: str | float | None) -> str:
    """The value as an item of a list in brackets, with quotes if it needs them there."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = True, 1_000_000
    yaml.dump([value], text)
    return text.getvalue().strip()[1:-1]
