"""The general observer's weights in a file: an npz, so that using them needs no extra package."""

import io
import os
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from hearsim.base.errors import InputError, ParameterError
from hearsim.base.files import InputFile
from hearsim.observers.general.network import SHAPES, Weights

_FORMAT = "hearsim.general.1"


@cache
def bundled() -> InputFile:
    return InputFile.at(Path(__file__).with_suffix(".npz"))


def check_place(path: Path) -> None:
    """Refuse a path that cannot be written, or that holds anything but earlier weights."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"cannot write {path}: it must be a file in a folder that exists")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"cannot write {path}: permission denied")
    if path.exists():
        try:
            read(InputFile.at(path))
        except InputError:
            raise InputError(
                f"{path} holds something other than this version's weights, and would be lost; "
                "name a new file, such as my.npz"
            ) from None


def write(weights: Weights, path: Path, recipe: Mapping[str, int]) -> None:
    """Write the weights, together with the `recipe` that says how they were trained."""
    arrays: dict[str, Any] = {name: weights[name] for name in SHAPES}
    np.savez(data := io.BytesIO(), format=_FORMAT, recipe=str(dict(recipe)), **arrays)
    try:
        path.write_bytes(data.getvalue())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


@lru_cache(maxsize=8)
def read(file: InputFile) -> Weights:
    data = io.BytesIO(file.read())
    try:
        with np.load(data) as arrays:
            weights = {name: arrays[name].astype(np.float32) for name in SHAPES}
            fits = str(arrays["format"]) == _FORMAT
    except Exception:  # Another kind of file, or a damaged one, shows as almost any error.
        fits = False
    if not fits or any(weights[name].shape != shape for name, shape in SHAPES.items()):
        raise ParameterError(
            "weights", f"{file.path} is not a whole file from this version's `hearsim pretrain`"
        )
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise ParameterError("weights", f"{file.path} holds NaN or infinity")
    return weights
