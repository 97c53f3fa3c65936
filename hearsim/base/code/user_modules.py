"""The source of users' own modules, read once, so that a key describes the code that runs."""

import sys
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from pathlib import Path
from typing import Any

from hearsim.base.errors import InputError


@dataclass(frozen=True)
class ModuleFile(SourceLoader):
    """A module's file as it was when it was read. It can be imported where the file is absent."""

    path: str = field(compare=False)
    source: bytes
    folders: tuple[str, ...] = field(default=(), compare=False)
    """Where its submodules are, if it is a package."""

    @property
    def is_python(self) -> bool:
        """False for a compiled module, whose `source` is its machine code."""
        return not self.path or self.path.endswith(".py")

    def get_filename(self, fullname: str) -> str:
        return self.path

    def get_data(self, path: str) -> bytes:
        return self.source if path == self.path else Path(path).read_bytes()

    def get_resource_reader(self, name: str) -> Any:
        from importlib.resources.readers import FileReader

        return FileReader(self)  # type: ignore[arg-type]


known: dict[str, ModuleFile] = {}
"""By name, the user's modules as this process runs them."""


def find(name: str, folders: Sequence[str] | None = None) -> ModuleSpec | None:
    """Locate a module without running it. `folders` are those of its parent package."""
    if module := sys.modules.get(name):
        spec = ModuleSpec(name, None, origin=getattr(module, "__file__", None))
        spec.submodule_search_locations = getattr(module, "__path__", None)
        return spec
    if folders is not None:
        # Under its full name, a folder without `__init__.py` would need its parent imported.
        return PathFinder.find_spec(name.rpartition(".")[2], list(folders))
    finders = (each for each in sys.meta_path if not isinstance(each, _KnownModules))
    return next(filter(None, (each.find_spec(name, None) for each in finders)), None)


def read(spec: ModuleSpec) -> ModuleFile:
    folders = tuple(spec.submodule_search_locations or ())
    if folders and not spec.origin:
        return ModuleFile("", b"", folders)
    with suppress(OSError):
        return ModuleFile(spec.origin or "", Path(spec.origin or "").read_bytes(), folders)
    with suppress(OSError, AttributeError, KeyError):  # in a zip file
        loader: Any = spec.loader or sys.modules[spec.name].__loader__
        return ModuleFile(spec.origin or "", loader.get_data(spec.origin), folders)
    raise InputError(
        f"the module {spec.name} has no source on which to key its components' results; "
        "define them in a Python file"
    )


def on_disk(name: str) -> ModuleFile | None:
    """A known module as its file is now, or None if there is no such file."""
    parent, file = known.get(name.rpartition(".")[0]), known[name]
    spec = find(name, parent.folders if parent else None) or ModuleSpec(
        name, None, origin=file.path
    )
    try:
        return read(spec)
    except InputError:
        return None


class _KnownModules(MetaPathFinder):
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        file = known.get(name)
        if file is None or not file.is_python:
            return None
        # A worker may have the module in another place, with data files beside it.
        if (local := on_disk(name)) == file and local:
            file = replace(file, path=local.path, folders=local.folders)
        if not file.path:
            spec = ModuleSpec(name, None, is_package=True)
            spec.submodule_search_locations = list(file.folders)
            return spec
        folders = list(file.folders) or None
        return spec_from_file_location(
            name, file.path, loader=file, submodule_search_locations=folders
        )


@contextmanager
def importing_known() -> Iterator[None]:
    """Import known modules from the source that was read, even if their files have changed."""
    sys.meta_path.insert(0, finder := _KnownModules())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def unload(packages: Container[str]) -> None:
    """Make the next import of these top-level modules, and of their submodules, run them again."""
    for name in list(sys.modules):
        if name.partition(".")[0] in packages:
            del sys.modules[name]
