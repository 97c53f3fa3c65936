"""`extends`: merging a protocol with the files that it starts from."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from hearsim.base.errors import InputError, KeyPath, ParameterError, suggest
from hearsim.base.files import InheritedText
from hearsim.protocol.reading.document import MAX_BYTES, MAX_ITEMS, Document, Place

MAX_FILES = 100
_NAMED = ("conditions", "listeners", "observers", "thresholds", "measures", "analyses", "presets")
_FOLDER_END = "/./"
"""Separates an inherited path from its folder in a stored protocol. The whole is a valid path, and
the part after it stays what was written, which the results' columns and the seeds depend on."""


def read_protocol(spec: str | os.PathLike[str] | Mapping[str, Any]) -> Document:
    """Read a protocol, and merge it with all the files that it extends."""
    top = Document.read(spec)
    if not isinstance(top.data, dict):
        raise InputError(f"{top.source}: a protocol is a mapping; `hearsim new` has examples")
    files = _Files()
    files.add(top, Path(), {None if isinstance(spec, Mapping) else Path(spec).resolve(): top})
    merger = _Merger(Document(top.source, top.folder, {}))
    for document, has_bases in files.in_order:
        merger.add(document, has_bases)
    return merger.result


def stored_form(data: Any) -> Any:
    """A copy of a loaded protocol's data in which all paths start from the protocol's folder."""
    if isinstance(data, dict):
        return {key: stored_form(item) for key, item in data.items()}
    if isinstance(data, list):
        return [stored_form(item) for item in data]
    if isinstance(data, InheritedText):
        return f"{data.folder.as_posix()}{_FOLDER_END}{data}" if data.is_path else str(data)
    return data


class _Files:
    """Lists a protocol's files in the order of merging: each once, after those that it extends."""

    def __init__(self) -> None:
        self.in_order: list[tuple[Document, bool]] = []
        """Each document, and whether it extends another."""
        self._bases: dict[Path, set[Path]] = {}
        self._bytes = self._items = self._count = 0
        # Equal texts share one object, so that all are marked when one is used as a path.
        self._inherited = cache(InheritedText.of)

    def add(
        self, document: Document, folder: Path, chain: dict[Path | None, Document]
    ) -> set[Path]:
        """Returns the files that `document` extends, directly or not. `folder` leads from the
        protocol to it, and `chain` has the files through which it was reached."""
        self._bytes += document.size_bytes
        self._items += document.items
        self._count += 1
        if self._bytes > MAX_BYTES or self._items > MAX_ITEMS or self._count > MAX_FILES:
            raise InputError(
                f"{document.source}: with this file the protocol is too large; the limits over "
                f"all files are {MAX_BYTES:,} bytes, {MAX_ITEMS:,} items and {MAX_FILES} files"
            )
        given = document.data.pop("extends", None)
        names = given if isinstance(given, list) else [] if given is None else [given]
        bases: set[Path] = set()
        for index, name in enumerate(names):
            place: KeyPath = ("extends", index) if isinstance(given, list) else ("extends",)
            if not isinstance(name, str):
                raise _error(document, place, "expected the path of a file, or a list of paths")
            relative = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's can raise)
            if not os.path.isfile(path := document.folder / relative):  # noqa: PTH113 (as above)
                raise _error(document, place, f"there is no file {path}")
            source = os.path.normpath(Path(document.source).parent / relative)
            if (file := path.resolve()) in chain:
                route = " -> ".join([*(each.source for each in chain.values()), source])
                raise _error(document, place, f"the files extend each other in a circle: {route}")
            if file in bases:
                reason = (
                    f"{name} is already included by an earlier item; list it first or not at all"
                )
                raise _error(document, place, reason)
            if file not in self._bases:
                base = Document.read(path, source)
                if not isinstance(base.data, dict):
                    raise _error(document, place, f"{source} must be a mapping of protocol keys")
                self._bases[file] = self.add(base, folder / relative.parent, chain | {file: base})
            bases |= {file, *self._bases[file]}
        document.data = {
            key: value if key == "description" else self._with_folder(value, folder)
            for key, value in document.data.items()
        }
        self.in_order.append((document, bool(names)))
        return bases

    def _with_folder(self, data: Any, folder: Path) -> Any:
        """Give every text its folder, since only validation will show which texts are paths."""
        if isinstance(data, dict):
            return {
                key: item
                if key == "kind" and isinstance(item, str)
                else self._with_folder(item, folder)
                for key, item in data.items()
            }
        if isinstance(data, list):
            return [self._with_folder(item, folder) for item in data]
        if not isinstance(data, str):
            return data
        start, _, rest = data.partition(_FOLDER_END)
        if start and rest:
            return InheritedText.of(rest, folder / os.path.expanduser(start), True)  # noqa: PTH111
        # Validation sees only an unescaped copy of a `$$` text, so that is marked in advance.
        return self._inherited(data, folder, data.startswith("$$")) if folder.parts else data


class _Merger:
    """Merges documents into `result`, one after another, and keeps the origin of every key."""

    def __init__(self, result: Document) -> None:
        self.result = result
        self._removed: set[Place] = set()

    def add(self, document: Document, has_bases: bool) -> None:
        """Merge one more document, whose values win."""
        self._document, self._has_bases, self._replaced = document, has_bases, set[Place]()
        self._merge(self.result.data, document.data, ())
        kept = {
            place: origin
            for place, origin in self.result.origins.items()
            if self._replaced.isdisjoint(place[: end + 1] for end in range(len(place)))
        }
        replaced = {place: document.where(place) for place in self._replaced}
        written = {p: at for p, at in document.origins.items() if p not in document.blanks}
        self.result.origins = kept | written | replaced

    def _merge(self, old: dict[Any, Any], new: dict[Any, Any], outer: Place) -> None:
        keys = {str(key): key for key in old}
        in_preset = len(outer) == 2 and outer[0] == "presets"
        for new_key, value in new.items():
            key, place = keys.get(str(new_key), new_key), (*outer, str(new_key))
            is_blank = place in self._document.blanks
            if is_blank and key in old:
                continue
            if value is None and not is_blank:
                if key in old or place in self._removed:
                    old.pop(key, None)
                    self._removed.add(place)
                    self._replaced.add(place)
                    continue
                if self._has_bases and len(outer) == 1 and outer[0] in _NAMED:
                    # Otherwise a misspelt name would add a listener, and remove none.
                    reason = f"is not inherited, so it cannot be removed; {suggest(key, keys)}"
                    raise _error(self._document, place, reason)
            if not outer and key in _NAMED:
                old.setdefault(key, {})
            if in_preset:  # Overrides are applied in order, so the later file's must come last.
                old.pop(key, None)
            if _merges_by_key(old.get(key), value, place):
                self._merge(old[key], value, place)
            elif _changes_items(old.get(key), value, place):
                old[key] = self._merge_items(old[key], value, place)
            else:
                old[key] = value
                self._replaced.add(place)

    def _merge_items(self, old: list[Any], new: dict[int, Any], place: Place) -> list[Any]:
        items = dict(enumerate(old))
        for index, value in new.items():
            if index not in items:
                reason = f"the inherited list has {len(old)} items, counted from 0"
                raise _error(self._document, (*place, index), reason)
            if value is None:
                raise _error(self._document, (*place, index), "to remove it, write the list whole")
        self._merge(items, new, place)
        return list(items.values())


def _merges_by_key(old: Any, new: Any, place: Place) -> bool:
    """Whether `new` changes the inherited mapping `old`. Otherwise it replaces it."""
    if not (isinstance(old, dict) and isinstance(new, dict)) or _is_indivisible(place):
        return False
    has_kinds = old.get("kind") and new.get("kind") and place[-1] not in _NAMED
    return not has_kinds or bool(old["kind"] == new["kind"])


def _changes_items(old: Any, new: Any, place: Place) -> bool:
    """Whether `new` changes items of the inherited list `old`, as `{0: {tokens: 5}}` does."""
    is_numbered = isinstance(new, dict) and {type(key) for key in new} == {int}
    return is_numbered and isinstance(old, list) and not _is_indivisible(place)


def _is_indivisible(place: Place) -> bool:
    """A condition's values and an audiogram would mean something else if two were mixed."""
    match place:
        case ("conditions", _) | (_, _, *_, "conditions", _) | (_, _, *_, "audiogram"):
            return True
    return False


def _error(document: Document, place: KeyPath, reason: str) -> InputError:
    return document.error([ParameterError(place, reason)])
