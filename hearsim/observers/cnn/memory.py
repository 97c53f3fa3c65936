"""How a network's weights are laid out in a `Memory` and in a safetensors file.

A memory holds `about`, which is JSON, and sets of weights under `<set>:<name>`. The set `final` is
the one that is tested.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hearsim.base.errors import InputError, ParameterError
from hearsim.base.files import InputFile
from hearsim.observers.observer import Memory

FINAL = "final"
_FORMAT = "hearsim.cnn.1"


def at_epoch(epoch: float) -> str:
    return f"epoch{float(epoch)!r}"


def packed(facts: Mapping[str, Any], sets: Mapping[str, Memory]) -> Memory:
    arrays = {f"{key}:{name}": a for key, each in sets.items() for name, a in each.items()}
    return {"about": np.frombuffer(json.dumps(facts).encode(), np.uint8), **arrays}


def about(memory: Memory) -> dict[str, Any]:
    """Return a memory's metadata: `design`, `shape`, `classes` and, after training, `progress`."""
    return dict(json.loads(memory["about"].tobytes()))


def weight_sets(memory: Memory) -> dict[str, dict[str, Any]]:
    sets: dict[str, dict[str, Any]] = {}
    for key in memory:
        if key != "about":
            which, _, name = key.partition(":")
            sets.setdefault(which, {})[name] = memory[key]
    return sets


def write(memory: Memory, path: Path, recordings: list[str]) -> None:
    from safetensors.numpy import save

    weights = {name: np.array(a, order="C") for name, a in weight_sets(memory)[FINAL].items()}
    data = save(weights, {_FORMAT: json.dumps(about(memory) | {"recordings": recordings})})
    try:
        path.write_bytes(data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def read_about(file: InputFile) -> dict[str, Any]:
    """Read a weights file's metadata from its header, without loading the weights."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(file.path, "numpy") as opened:
            metadata = opened.metadata() or {}
    except (SafetensorError, OSError) as error:
        raise ParameterError(
            "weights", f"{file.path} is not a whole safetensors file ({error})"
        ) from None
    try:
        facts = json.loads(metadata[_FORMAT])
        return {
            "design": dict(facts["design"]),
            "shape": list(facts["shape"]),
            "classes": list(facts["classes"]),
            "recordings": list(facts.get("recordings", ())),
        }
    except (KeyError, TypeError, ValueError):
        raise ParameterError(
            "weights",
            f"{file.path} was not exported by hearsim, so its network and classes are unknown",
        ) from None


def read(file: InputFile) -> Memory:
    from safetensors.numpy import load

    return packed(read_about(file), {FINAL: load(file.read())})
