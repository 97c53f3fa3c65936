"""Keys of code: a module, all that it imports at any depth, and the libraries that they use.

One of hearsim's modules leaves the keys of the hearsim modules that import it by assigning
`KEYED_SEPARATELY = True`. That is right only if its effect reaches each key in another way, as the
values from a file reader do. Users' modules that import it still have it in their keys.
"""

import hashlib
import json
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from pkgutil import iter_modules
from typing import NamedTuple

from hearsim.base.code import libraries, user_modules
from hearsim.base.code.syntax import Summary, remembered_summary, summarise
from hearsim.base.code.user_modules import ModuleFile
from hearsim.base.errors import InputError

KEYED_SEPARATELY = True  # If a change here matters, it changes the keys that are computed.

IN_SCRIPT = (
    "a component that is defined in a script or notebook cannot be cached or sent to workers; "
    "move it to a file of its own, and pass that as `plugin`"
)
_PACKAGE = Path(__file__).parents[2]


class Dependencies(NamedTuple):
    """What a module's behaviour depends on."""

    code: dict[str, str]
    """A hash for each module, and the dotted name for each name that a module passes on."""
    libraries: set[str]
    """Names on PyPI."""


@cache
def code_key(module: str) -> str:
    """A key that changes whenever the module's behaviour may have changed."""
    return _hash(source_key(module), library_versions(module))


@cache
def source_key(module: str) -> str:
    """The part of a module's key that stands for source code."""
    code = dependencies(module).code
    # A plugin file's module is named after its bytes, comments included, so the name is left out.
    return _hash(code[module], {name: each for name, each in code.items() if name != module})


def library_versions(module: str) -> dict[str, str]:
    """The part of a module's key that stands for installed libraries."""
    used = sorted(dependencies(module).libraries)
    return {name: version for name in used if (version := libraries.version(name))}


def _hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


@cache
def dependencies(module: str) -> Dependencies:
    if module == "__main__":
        raise InputError(IN_SCRIPT)
    if not _is_own(module):
        _read_root(module)
    found, pending, seen = Dependencies({}, set()), [module], {module}
    while pending:
        code, used, imported = _direct(pending.pop())
        found.code.update(code)
        found.libraries.update(used)
        pending += imported - seen
        seen |= imported
    return found


def code_hashes(*names: str) -> dict[str, str]:
    """A hash of each module that these modules or packages of hearsim import or export, at any
    depth. Unlike a key, it includes the modules that are keyed separately."""
    hashes, pending = dict[str, str](), list(names)
    while pending:
        for module in set(_own_modules(pending.pop(), {})) - hashes.keys():
            hashes[module] = _own_summary(module).code
            pending += filter(_is_own, _own_summary(module).imports)
    return hashes


def forget() -> None:
    """Compute keys afresh, because users' modules have been loaded or have changed."""
    for each in (code_key, source_key, dependencies, _direct_of_user):
        each.cache_clear()


_Direct = tuple[dict[str, str], set[str], set[str]]
"""A module's own entries for `Dependencies`, and the modules that it imports directly."""


def _direct(module: str) -> _Direct:
    return _direct_of_own(module) if _is_own(module) else _direct_of_user(module)


def _is_own(name: str) -> bool:
    return name.partition(".")[0] == "hearsim"


@cache
def _own_file(name: str) -> Path | None:
    stem = _PACKAGE.joinpath(*name.split(".")[1:])
    return next((p for p in (stem / "__init__.py", stem.with_suffix(".py")) if p.is_file()), None)


def _is_package(name: str) -> bool:
    return _own_file(name) == _own_file(f"{name}.__init__")


@cache
def _own_summary(name: str) -> Summary:
    if (path := _own_file(name)) is None:
        raise ModuleNotFoundError(name)
    package = name if _is_package(name) else name.rpartition(".")[0]
    return remembered_summary(name, path.read_bytes(), package)


def _own_modules(dotted: str, passed_on: dict[str, str]) -> Iterator[str]:
    """The modules behind one of hearsim's dotted names; for a package, only those that it needs."""
    module, *rest = dotted.split(".")
    while rest and _own_file(f"{module}.{rest[0]}"):
        module += "." + rest.pop(0)
    exports = _own_summary(module).exports
    if module != "hearsim":  # which holds the version, and no behaviour
        yield module
    is_whole = rest[:1] in ([], ["*"]) and _is_package(module)
    for name in exports if is_whole else exports.keys() & rest[:1]:
        if _is_own(exports[name]) and f"{module}:{name}" not in passed_on:
            passed_on[f"{module}:{name}"] = exports[name]
            yield from _own_modules(exports[name], passed_on)


@cache
def _direct_of_own(module: str) -> _Direct:
    summary, parent = _own_summary(module), module.rpartition(".")[0]
    code = {module: summary.code}
    imported = {m for each in summary.imports if _is_own(each) for m in _own_modules(each, code)}
    if not summary.is_keyed_separately:
        imported = {each for each in imported if not _own_summary(each).is_keyed_separately}
    packages = {each.partition(".")[0] for each in summary.imports} & libraries.LIBRARIES.keys()
    parents = {parent} - {"hearsim", ""}
    return code, {libraries.LIBRARIES[each] for each in packages}, imported | parents


def _read_root(module: str) -> None:
    """A module that defines components is keyed on its source, however it was installed."""
    parent = module.rpartition(".")[0]
    if parent in sys.modules:
        with suppress(InputError):  # A package that was made in memory has no code.
            _read_root(parent)
    if module not in user_modules.known:
        spec = user_modules.find(module) or ModuleSpec(module, None)
        user_modules.known[module] = user_modules.read(spec)
        forget()  # Another plugin may have counted it as a library.


@cache
def _user_summary(file: ModuleFile, package: str) -> Summary:
    if file.is_python:
        with suppress(SyntaxError, ValueError):  # Python reports these if the module is imported.
            return summarise(file.source, package)
    return Summary(hashlib.sha256(file.source).hexdigest(), [], {}, False, False)


@cache
def _direct_of_user(module: str) -> _Direct:
    file, parent = user_modules.known[module], module.rpartition(".")[0]
    summary = _user_summary(file, module if file.folders else parent)
    code, used, imported = {module: summary.code}, set[str](), {parent} & user_modules.known.keys()
    folder, names = str(Path(file.path).parent), summary.imports.copy()
    if summary.has_computed_imports:  # It may load any of its neighbours.
        names += [f"{module.partition('.')[0]}.*"] if parent or file.folders else _listed(folder)
    for dotted in names:
        if _is_own(dotted):
            imported.update(_own_modules(dotted, code))
        elif (found := _libraries_of(dotted.partition(".")[0], folder)) is not None:
            used |= found
        else:
            imported.update(_user_modules(dotted))
    return code, used, imported


def _listed(*folders: str) -> list[str]:
    return [each.name for each in iter_modules(folders) if not _is_own(each.name)]


def _libraries_of(package: str, importers_folder: str) -> set[str] | None:
    """The libraries behind a top-level name. If it is the user's code, it is read instead."""
    if package in user_modules.known:
        return None
    if package in libraries.LIBRARIES:
        return {libraries.LIBRARIES[package]}
    if package in (*libraries.NOT_COMPUTING, *sys.builtin_module_names, "__main__", ""):
        return set()
    # A function may add its file's folder to the path just before it imports from there.
    spec = user_modules.find(package) or PathFinder.find_spec(package, [importers_folder])
    places = [*(spec.submodule_search_locations or [spec.origin or ""])] if spec else []
    if spec is None or not (place := places[0]) or _is_standard(package, place):
        return set()
    if names := libraries.distributions_of(package, Path(place).parent):
        return {each for name in names for each in libraries.with_requirements(name)}
    user_modules.known[package] = user_modules.read(spec)
    return None


def _is_standard(package: str, place: str) -> bool:
    """A user's module may hide one of the standard library's."""
    homes = sys.base_prefix, sys.base_exec_prefix, sysconfig.get_path("stdlib"), "frozen"
    return package in sys.stdlib_module_names and place.startswith(homes)


def _user_modules(dotted: str) -> Iterator[str]:
    """A user's module with its parent packages. A star stands for all of a package's modules."""
    known, (module, *rest) = user_modules.known, dotted.split(".")
    yield module
    for part in rest:
        name, folders = f"{module}.{part}", known[module].folders
        if part == "*":
            children = {f"{module}.{each}" for each in _listed(*folders)}
            for child in children | {each for each in known if each.startswith(f"{module}.")}:
                yield from _user_modules(f"{child}.*")
            return
        if name not in known:
            if not folders or not (spec := user_modules.find(name, folders)):
                return
            known[name] = user_modules.read(spec)
        yield (module := name)
