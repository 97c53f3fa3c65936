"""Arrays on disk, by content key. Any entry may vanish or be damaged, and is then made again."""

import contextlib
import os
import re
import shutil
import threading
import time
import uuid
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self

import platformdirs
from cachetools import LRUCache

from hearsim.base.errors import InputError
from hearsim.engine.cache.array_file import Arrays as Arrays
from hearsim.engine.cache.array_file import read_arrays, write_arrays

DEFAULT_LIMIT_GB = 5.0
SHELVES = ("responses", "examples", "learned")
"""The cache's subfolders, in the order of eviction: the cheapest to compute again is first."""
_OWN_FILE = re.compile(r"[0-9a-f]{32}\.(arrays|part|npz)")
_ABANDONED_S = 3600
_SPARE_DISK_BYTES = 500_000_000
"""Entries are evicted to keep this much of the disk free, since the database may need the room."""
_KEPT_BYTES = 200_000_000


def is_entry(shelf: str, key: str) -> bool:
    """Whether a shelf and key are valid, so that their path lies inside the cache."""
    return shelf in SHELVES and bool(_OWN_FILE.fullmatch(f"{key}.arrays"))


class Entry(NamedTuple):
    """One file in the cache."""

    shelf: str
    used_s: float
    size_bytes: int
    path: Path


@dataclass(frozen=True)
class Cache:
    """A folder of cached arrays with a size limit. Several processes may use it at once."""

    folder: Path
    limit_bytes: int

    @classmethod
    def at(cls, folder: str | PathLike[str] | None = None) -> Self:
        folder = folder or os.environ.get("HEARSIM_CACHE") or platformdirs.user_cache_dir("hearsim")
        folder = Path(folder).expanduser()
        if folder.is_file():
            raise InputError(f"the cache must be a folder, but {folder} is a file")
        limit_gb = os.environ.get("HEARSIM_CACHE_GB", str(DEFAULT_LIMIT_GB))
        if not re.fullmatch(r"\d+\.?\d*", limit_gb):
            raise InputError(f"HEARSIM_CACHE_GB must be a number of gigabytes, not '{limit_gb}'")
        return cls(folder.absolute(), int(float(limit_gb) * 1e9))

    def _path(self, shelf: str, key: str) -> Path:
        return self.folder / shelf / key[:2] / f"{key}.arrays"

    def has(self, shelf: str, key: str) -> bool:
        return self.size_bytes(shelf, key) > 0

    def size_bytes(self, shelf: str, key: str) -> int:
        """0 if there is no such entry."""
        try:
            return self._path(shelf, key).stat().st_size
        except OSError:
            return 0

    def get(self, shelf: str, key: str) -> Arrays | None:
        path = self._path(shelf, key)
        try:
            with path.open("rb") as file:
                arrays = read_arrays(file, key)
        except Exception:  # A damaged file can raise almost any error. It counts as missing.
            return None
        with contextlib.suppress(OSError):
            os.utime(path)
        return arrays

    def put(self, shelf: str, key: str, arrays: Arrays) -> None:
        """Store an entry. If the folder is full, read-only or deleted, nothing is stored."""
        path = self._path(shelf, key)
        part = path.with_name(f"{key[:2]}{uuid.uuid4().hex[2:]}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with part.open("wb") as file:
                write_arrays(file, key, arrays)
            part.replace(path)
        except OSError:
            _remove(part)
        except BaseException:
            _remove(part)
            raise

    def remove(self, shelf: str, key: str) -> None:
        _remove(self._path(shelf, key))

    def entries(self) -> Iterator[Entry]:
        """Only files that hearsim wrote, whatever else the folder holds."""
        for shelf in SHELVES:
            for path in self.folder.glob(f"{shelf}/??/*"):
                if _OWN_FILE.fullmatch(path.name) and path.name.startswith(path.parent.name):
                    with contextlib.suppress(OSError):
                        status = path.stat()
                        yield Entry(shelf, status.st_mtime, status.st_size, path)

    def trim(self, spare: Container[str] = ()) -> None:
        """Evict the least recently used entries until the rest fit. Keys in `spare` are kept."""
        entries = sorted(
            self.entries(),
            key=lambda e: (e.path.suffix != ".npz", SHELVES.index(e.shelf), e.used_s),
        )
        excess = sum(entry.size_bytes for entry in entries) - self.limit_bytes
        lacking = 0
        with contextlib.suppress(OSError):
            lacking = _SPARE_DISK_BYTES - shutil.disk_usage(self.folder).free
        for entry in entries:
            if entry.path.suffix == ".npz":  # the format of earlier versions, which nothing reads
                goes = True
            elif entry.path.suffix == ".part":
                goes = entry.used_s < time.time() - _ABANDONED_S
            else:
                crowds_disk = lacking > 0 and entry.shelf != "learned"
                goes = (excess > 0 or crowds_disk) and entry.path.stem not in spare
            if goes:
                _remove(entry.path)
                excess, lacking = excess - entry.size_bytes, lacking - entry.size_bytes

    def clear(self, shelves: Container[str] = SHELVES) -> None:
        for entry in self.entries():
            if entry.shelf in shelves:
                _remove(entry.path)


def _size_bytes(arrays: Arrays) -> int:
    return sum(array.nbytes + 200 for array in arrays.values()) + 300


@dataclass(frozen=True)
class KeepingCache(Cache):
    """The driver's cache. It holds what is learned in memory too, so that a folder which is
    deleted, full or read-only does not make a run learn anything twice."""

    _kept: LRUCache[str, Arrays] = field(default_factory=lambda: LRUCache(_KEPT_BYTES, _size_bytes))
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def get(self, shelf: str, key: str) -> Arrays | None:
        if shelf != "learned":
            return super().get(shelf, key)
        with self._lock:
            arrays = self._kept.get(key)
        if arrays is None and (arrays := super().get(shelf, key)) is not None:
            self._hold(key, arrays)
        return arrays

    def put(self, shelf: str, key: str, arrays: Arrays) -> None:
        with self._lock:
            self._kept.pop(key, None)  # A checkpoint is overwritten under the same key.
        super().put(shelf, key, arrays)

    def remove(self, shelf: str, key: str) -> None:
        with self._lock:
            self._kept.pop(key, None)
        super().remove(shelf, key)

    def keep(self, key: str, arrays: Arrays) -> None:
        """Store a node's result that a worker sent, on disk and in memory."""
        if not self.has("learned", key):
            self.put("learned", key, arrays)
        self._hold(key, arrays)

    def _hold(self, key: str, arrays: Arrays) -> None:
        if _size_bytes(arrays) <= _KEPT_BYTES:
            with self._lock:
                self._kept[key] = arrays


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
