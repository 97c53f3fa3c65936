"""Loading plugins. A component is registered as soon as a subclass with a `kind` is defined."""

import sys
import traceback
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module, invalidate_caches
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from os import PathLike
from pathlib import Path

from hearsim.base.code import keys as code_keys
from hearsim.base.code import user_modules
from hearsim.base.code.user_modules import ModuleFile, known
from hearsim.base.component import Component
from hearsim.base.errors import InputError
from hearsim.base.files import read_bytes
from hearsim.base.hashing import digest_bytes

PluginFiles = str | PathLike[str] | Iterable[str | PathLike[str]]
_PREFIX = "hearsim_plugin_"


class PluginFile(ModuleFile):
    """A file that was given as `plugin`. Its module is named after its content."""

    is_python = True

    @property
    def name(self) -> str:
        return _PREFIX + digest_bytes(self.source.replace(b"\r\n", b"\n"))

    def install(self) -> None:
        name = self.name
        if name in sys.modules:  # Another version of the file may have taken its kinds since.
            for value in vars(sys.modules[name]).values():
                if isinstance(value, type) and issubclass(value, Component):
                    value.register()
            return
        spec = spec_from_file_location(name, self.path, loader=self)
        assert spec
        known[name], sys.modules[name] = self, module_from_spec(spec)
        try:
            self.exec_module(sys.modules[name])
        except Exception as error:
            del known[name], sys.modules[name]
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == self.path]
            line = lines[-1] if lines else getattr(error, "lineno", 1)
            raise InputError(f"{self.path}:{line}: {type(error).__name__}: {error}") from None
        finally:
            code_keys.forget()


@dataclass(frozen=True)
class Plugins:
    """The loaded plugins, with all that a worker needs in order to load the same code."""

    files: tuple[PluginFile, ...] = ()
    modules: tuple[str, ...] = ()
    """The imported modules that define components."""
    sources: Mapping[str, ModuleFile] = field(default_factory=dict)
    """The source of those modules, and of the user's modules that they import, by name."""
    versions: Mapping[str, str] = field(default_factory=dict)
    """The versions of the libraries that the plugins use."""

    @classmethod
    def load(cls, paths: PluginFiles = ()) -> "Plugins":
        """Load installed plugins, then the files. Modules that were edited are loaded again."""
        _load_entry_points()
        listed = [paths] if isinstance(paths, str | PathLike) else paths
        given = tuple(PluginFile(str(path), read_bytes(Path(path))) for path in listed)
        files, modules = _registered(given)
        if not files and not modules:
            return cls()
        invalidate_caches()
        code_keys.forget()
        imported_before, read_before = set(sys.modules), set(known)
        _replace(_edited())
        _install(files, modules)
        plugins = cls._described(*_registered(given))
        # A notebook may have imported a module, and edited it, before hearsim first read it.
        unsure = plugins.sources.keys() - read_before - (sys.modules.keys() - imported_before)
        if recent := {name: known[name] for name in unsure if _is_recent(known[name])}:
            _replace(recent)
            plugins.install()
        return plugins

    @classmethod
    def _described(cls, files: tuple[PluginFile, ...], modules: tuple[str, ...]) -> "Plugins":
        roots = {*modules, *(file.name for file in files)}
        names = {name for root in roots for name in code_keys.dependencies(root).code}
        names -= {file.name for file in files}
        sources = {name: known[name] for name in names & known.keys() if known[name].is_python}
        versions = (pair for root in roots for pair in code_keys.library_versions(root).items())
        return cls(files, modules, sources, dict(sorted(versions)))

    def install(self) -> None:
        """Load the same code in a worker, which needs no access to the files."""
        _replace({name: file for name, file in self.sources.items() if known.get(name) != file})
        _install(self.files, self.modules)


def _registered(given: tuple[PluginFile, ...]) -> tuple[tuple[PluginFile, ...], tuple[str, ...]]:
    """The files and the imported modules that define users' kinds, with the given files last."""
    kinds = (kind for base in Component.families.values() for kind in base.kinds.values())
    homes = sorted({kind.__module__ for kind in kinds} & sys.modules.keys())
    earlier = [file for home in homes if isinstance(file := known.get(home), PluginFile)]
    modules = (home for home in homes if not home.startswith(("hearsim.", _PREFIX, "__main__")))
    return (*(file for file in earlier if file not in given), *given), tuple(modules)


def _install(files: Iterable[PluginFile], modules: Iterable[str]) -> None:
    with user_modules.importing_known():
        for module in modules:
            try:
                import_module(module)
            except Exception as error:
                raise InputError(f"the module {module} failed to load: {error}") from error
        for file in files:
            file.install()


def _edited() -> dict[str, ModuleFile]:
    """The known modules whose files have changed. Python cannot load a compiled one again."""
    names = [name for name in known if not name.startswith(_PREFIX)]
    fixed = {name for name in names if not known[name].is_python and name in sys.modules}
    now = {name: user_modules.on_disk(name) for name in names if name not in fixed}
    return {name: file for name, file in now.items() if file and file != known[name]}


def _is_recent(file: ModuleFile) -> bool:
    """Whether the file was written after this process began."""
    import psutil

    path = Path(file.path)
    return path.is_file() and path.stat().st_mtime >= psutil.Process().create_time()


def _replace(files: Mapping[str, ModuleFile]) -> None:
    """Use these versions of the modules, and unload every module that imported an older one."""
    if not files:
        return
    stale, count = {name.partition(".")[0] for name in files}, 0
    while count < len(stale):
        count = len(stale)
        for name in known.keys() & sys.modules.keys():
            if any(each.partition(".")[0] in stale for each in code_keys.dependencies(name).code):
                stale.add(name.partition(".")[0])
    user_modules.unload(stale)
    known.update(files)
    code_keys.forget()


@cache
def _load_entry_points() -> None:
    for entry in entry_points(group="hearsim.plugins"):
        try:
            entry.load()
        except Exception as error:
            raise InputError(f"the installed plugin {entry.name} failed to load: {error}") from None
