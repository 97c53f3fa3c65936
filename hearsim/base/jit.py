"""Compilation with Numba, and a disk cache that notices edits in imported modules."""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast
from uuid import uuid4

import numba
from numba.core.caching import FunctionCache

from hearsim.base.code.keys import code_key
from hearsim.base.hashing import digest, digest_bytes

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Without Numba's runtime a kernel cannot allocate, and passing an array costs no reference count.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: _Function) -> _Function:
    """Compile on first use, and keep the machine code until the function's code key changes."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # Numba found no folder that it can write to.
        compiled._cache = _Cache(function)
    return cast(_Function, compiled)


def inlined(function: _Function) -> _Function:
    """Compile a function that is inlined into kernels. It cannot be called from Python."""
    compile_ = numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)
    return cast(_Function, compile_(function))


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, but keyed on the code key: Numba's own misses edits in imported modules."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name = f"{function.__module__}.{function.__name__}"
        self._cache_file = _Files(Path(self.cache_path), name, code_key(function.__module__))

    def _index_key(self, signature: Any, codegen: Any) -> str:
        return digest(str(signature), codegen.magic_tuple(), numba.__version__, sys.version)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(
            OSError
        ):  # If the disk is full or read-only, the kernel is compiled again next time.
            super().save_overload(signature, compiled)


class _Files:
    """One checksummed file for each key. There is no index, so processes can write at once."""

    def __init__(self, folder: Path, name: str, code: str) -> None:
        self.folder, self.name, self.code = folder, name, code[:12]

    def _path(self, key: str) -> Path:
        return self.folder / f"{self.name}-{self.code}-{key[:12]}.kernel"

    def load(self, key: str) -> Any:
        try:
            checksum, _, payload = self._path(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        return pickle.loads(payload) if checksum == digest_bytes(payload).encode() else None

    def save(self, key: str, compiled: Any) -> None:
        payload = numba.core.serialize.dumps(compiled)
        draft = self.folder / f"{uuid4().hex}.draft"
        try:
            draft.write_bytes(digest_bytes(payload).encode() + b"\n" + payload)
            draft.replace(self._path(key))
        finally:
            draft.unlink(missing_ok=True)
        for path in self.folder.glob(f"{self.name}-*.kernel"):
            if f"-{self.code}-" not in path.name:
                path.unlink(missing_ok=True)
