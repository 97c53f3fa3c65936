"""`$name`: finding the names in a part of a protocol, and giving them values."""

from collections.abc import Container, Iterator, Mapping
from typing import Any, NamedTuple

from hearsim.base.component import split_unit
from hearsim.base.errors import KeyPath
from hearsim.base.files import InheritedText
from hearsim.base.hashing import digest


class Use(NamedTuple):
    """One `$name` or `$name.field`."""

    path: KeyPath
    name: str
    field: str | None

    def __str__(self) -> str:
        return f"${self.name}.{self.field}" if self.field else f"${self.name}"

    @property
    def wrong_unit(self) -> bool:
        """Whether the name and the key that it fills both have units, and these differ."""
        key = next((key for key in reversed(self.path) if isinstance(key, str)), "")
        given, needed = split_unit(self.field or self.name)[1], split_unit(key)[1]
        if "db" in (given, needed) and given.startswith("db") and needed.startswith("db"):
            return False
        return bool(given and needed) and given != needed


def _use(value: Any, path: KeyPath) -> Use | None:
    if not isinstance(value, str) or not value.startswith("$") or value.startswith("$$"):
        return None
    name, dot, field = value[1:].partition(".")
    return Use(path, name, field if dot else None)


def uses(data: Any, path: KeyPath = ()) -> Iterator[Use]:
    """Every `$name` in the data, with its key."""
    if use := _use(data, path):
        yield use
    elif isinstance(data, dict | list):
        for key, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from uses(item, (*path, key))


def substitute(data: Any, values: Mapping[str, Any]) -> Any:
    """A copy in which the names that have values are replaced, also inside those values."""
    if (use := _use(data, ())) and use.name in values:
        value = values[use.name]
        return substitute(value if use.field is None else value[use.field], values)
    return _mapped(data, lambda item: substitute(item, values))


def blanked(data: Any, names: Container[str | None]) -> Any:
    """A copy with None in place of these names."""
    if (use := _use(data, ())) and use.name in names:
        return None
    return _mapped(data, lambda item: blanked(item, names))


def overridden(values: Mapping[str, Any], reference: Mapping[str, Any]) -> dict[str, Any]:
    """The values with those of `reference` in their place. Its keys are `name` or `name.field`."""
    changed = dict(values)
    for key, value in reference.items():
        name, dot, field = key.partition(".")
        changed[name] = {**changed[name], field: value} if dot else value
    return changed


def stimulus_reads(data: Any, values: Mapping[str, Any], variable: str | None = None) -> str:
    """A hash of the conditions' values that a stimulus reads. Its seeds depend on this alone.

    Each value is identified by the parameter that it fills, so renaming changes no trial.
    """
    known = {variable or "": None, **values}
    return digest({u.path: substitute(str(u), known) for u in uses(data) if u.name in values})


def unescaped(data: Any) -> Any:
    """A copy in which a leading `$$`, the way to write a literal dollar sign, becomes `$`."""
    if isinstance(data, str) and data.startswith("$$"):
        return (
            InheritedText.of(data[1:], data.folder) if isinstance(data, InheritedText) else data[1:]
        )
    return _mapped(data, unescaped)


def _mapped(data: Any, change: Any) -> Any:
    if isinstance(data, dict):
        return {key: change(item) for key, item in data.items()}
    return [change(item) for item in data] if isinstance(data, list) else data
