"""Serialising a batch for a worker process, which may be on another machine."""

import copyreg
import io
import pickle
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

from cachetools import LRUCache

from hearsim import analysis, central, observers, periphery, procedures, stimuli
from hearsim.base.code import libraries
from hearsim.base.code.keys import code_hashes
from hearsim.base.code.user_modules import importing_known
from hearsim.base.errors import InputError
from hearsim.base.files import InputFile
from hearsim.base.hashing import digest
from hearsim.base.plugins import Plugins
from hearsim.engine.cache.cache import Cache
from hearsim.engine.scheduling.batch import Batch, TaskResult
from hearsim.stimuli.corpora.corpus import Folder

_folders: LRUCache[str, Folder] = LRUCache(1000)


class MissingListing(Exception):
    """The worker has not yet been sent the list of a corpus's files."""


class PackedBatch(NamedTuple):
    """A pickled batch, with all that a worker needs in order to unpickle and run it."""

    versions: Mapping[str, str]
    """The driver's versions of the libraries that compute results."""
    code: str
    """A hash of the driver's hearsim."""
    plugins: Plugins
    pickled: bytes
    """The batch, which can be unpickled only once the plugins are loaded."""
    listings: Mapping[str, bytes] = {}
    """The file lists of corpora. They are long, so they are sent only if the worker asks."""

    def run(self, cache: Cache) -> list[TaskResult]:
        self._check_software()
        self.plugins.install()
        _folders.update({key: pickle.loads(listing) for key, listing in self.listings.items()})
        with importing_known():
            batch: Batch = pickle.loads(self.pickled)
            return batch.run(cache)

    def _check_software(self) -> None:
        for name, wanted in self.versions.items():
            if (found := libraries.version(name)) not in (None, wanted):
                raise InputError(
                    f"a worker has {name} {found}, and the process that planned the run has "
                    f"{wanted}; their results could differ, so install the same"
                )
        if self.code != _own_code():
            raise InputError(
                "a worker has other code of hearsim than the process that planned the run; "
                "their results could differ, so install the same"
            )


class BatchPacker:
    """Packs batches, and records the input files that they name. Workers may ask only for those."""

    def __init__(self, plugins: Plugins) -> None:
        self.files: dict[str, InputFile] = {}
        self._plugins, self._listings = plugins, dict[str, bytes]()
        self._software = {**plugins.versions, **libraries.installed_versions()}, _own_code()

    def pack(self, batch: Batch) -> PackedBatch:
        pickler = pickle.Pickler(stream := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        reducers: dict[type, Callable[[Any], Any]] = {InputFile: self._file, Folder: self._folder}
        pickler.dispatch_table = {**copyreg.dispatch_table, **reducers}
        pickler.dump(batch)
        return PackedBatch(*self._software, self._plugins, stream.getvalue())

    def listings(self) -> dict[str, bytes]:
        return self._listings.copy()

    def _file(self, file: InputFile) -> tuple[Any, ...]:
        self.files[file.content_key] = file
        return InputFile, (file.path, file.content_key)

    def _folder(self, folder: Folder) -> tuple[Any, ...]:
        key = digest(str(folder.path), folder)
        if key not in self._listings:
            self.files |= {file.content_key: file for file in folder.files.values()}
            self._listings[key] = pickle.dumps(folder)
        return _known_folder, (key,)


def _known_folder(key: str) -> Folder:
    if key not in _folders:
        raise MissingListing
    return _folders[key]


@cache
def _own_code() -> str:
    """A hash of the engine and of all built-in components, without the libraries' versions."""
    packages = (analysis, central, observers, periphery, procedures, stimuli)
    return digest(code_hashes(Batch.__module__, *(each.__name__ for each in packages)))
