"""Presets and `--set`: changes to a protocol, by dotted key."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from difflib import get_close_matches
from typing import Any

from hearsim.base.errors import InputError, ParameterError, dotted, suggest
from hearsim.protocol.reading.document import Document, Place

Overrides = Mapping[str, Any] | Sequence[str]
"""Dotted keys with their values, or texts like `a.b=VALUE`, where the value is YAML."""


def apply_preset(document: Document, name: str) -> None:
    """Change the document by each override of the named preset, in order."""
    presets = document.data.get("presets") or {}
    if not isinstance(presets, dict):
        raise ParameterError("presets", "expected a mapping of names to overrides")
    by_name = {str(key): value for key, value in presets.items()}
    if name not in by_name:
        raise ParameterError("presets", f"no preset is named '{name}'; {suggest(name, by_name)}")
    if not isinstance(overrides := by_name[name] or {}, dict):
        raise ParameterError(("presets", name), "expected a mapping of dotted keys to values")
    for key, value in overrides.items():
        home = ("presets", name, str(key))
        origins = {p[3:]: origin for p, origin in document.origins.items() if p[:3] == home}
        assign(document, str(key), deepcopy(value), {(): document.where(home)} | origins)


def apply_overrides(document: Document, overrides: Overrides) -> None:
    """Change the document as `--set`, or `set=` in Python, asks."""
    if isinstance(overrides, Mapping):
        for key, value in Document.read(overrides).data.items():
            assign(document, str(key), value, {(): "set"})
        return
    for text in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, value = text.partition("=")
        if not equals or not value.strip():
            raise InputError(f"--set {text}: expected KEY=VALUE, as in procedure.track.trials=5")
        origin = f"--set {text}"
        parsed = Document.parse(value, origin, document.folder).data
        assign(document, key.strip(), parsed, {(): origin})


def _place(key: str) -> Place:
    """Split a dotted key. A name under `fit.free` stays whole, since it contains dots itself."""
    if found := re.fullmatch(r"fit\.free\.(.+?)(?:\.(from|to|log|step|sets))?", key):
        return "fit", "free", *filter(None, found.groups())
    return tuple(key.split("."))


def assign(document: Document, key: str, value: Any, origins: Mapping[Place, str]) -> None:
    """Set one key, or remove it if the value is null."""
    place = _place(key)

    def refuse(depth: int, reason: str) -> InputError:
        return InputError(f"{origins[()]}: {key}: {dotted(place[:depth]) or 'it'} {reason}")

    parent = document.data
    for depth, step in enumerate(place):
        last = depth == len(place) - 1
        index: Any
        if isinstance(parent, list):
            if not step.isdecimal() or int(step) >= len(parent):
                raise refuse(depth, f"is a list of {len(parent)}, counted from 0")
            index = int(step)
        elif isinstance(parent, dict):
            names = {str(name): name for name in parent}
            index = names.get(step, step)
            if step not in names and not last and get_close_matches(step, names, cutoff=0.75):
                # Otherwise a typo would add a listener, and leave the intended one unchanged.
                raise refuse(
                    depth, f"has no '{step}'; {suggest(step, names)} To add it, set it whole"
                )
            if step not in names and last and value is None:
                raise refuse(depth, f"has no '{step}' to remove; {suggest(step, names)}")
            if parent.get(index) is None:
                parent[index] = {}
                document.origins[place[: depth + 1]] = origins[()]
        else:
            raise refuse(depth, f"is {parent!r}, which has no keys; set it whole")
        if not last:
            parent = parent[index]
        elif value is None:
            del parent[index]
        else:
            parent[index] = value
    kept = {p: origin for p, origin in document.origins.items() if p[: len(place)] != place}
    document.origins = kept | {(*place, *inner): origin for inner, origin in origins.items()}
