"""What a module's source says about its behaviour: a hash of its code, and its imports."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, NamedTuple

from hearsim.base.code.memo import remembered

_MARK = "KEYED_SEPARATELY"
_IMPORTERS = {"import_module", "__import__"}
_FILE_LOADERS = {"spec_from_file_location", "SourceFileLoader", "run_path", "run_module"}


class Summary(NamedTuple):
    """All that a code key needs to know of one module."""

    code: str
    """A hash of the syntax tree, without docstrings and the wording of Methods."""
    imports: list[str]
    """Dotted names, each of a module or of something in a module."""
    exports: dict[str, str]
    """For each name that is imported at the top level, its dotted name."""
    is_keyed_separately: bool
    has_computed_imports: bool
    """Whether it loads code whose name is known only when it runs."""


def summarise(source: bytes, package: str, is_index: bool = False) -> Summary:
    """Relative imports start from `package`. In an index, which is the `__init__` of one of
    hearsim's packages, the top-level imports count only for a module that uses their names."""
    tree = ast.parse(source)
    exports = dict(_exports(tree, package))
    _drop_wording(tree, exports)
    if is_index:
        tree.body = [each for each in tree.body if _assigned(each) != "__all__"]
        _drop_imports(tree, exports.keys() - _names_in([tree]))
    nodes = list(ast.walk(tree))
    called = [_called_import(node, package) for node in nodes if isinstance(node, ast.Call)]
    imports = {*_imports(nodes, package), *(name for names in called for name in names or ())}
    is_marked = any(_assigned(each) == _MARK for each in tree.body)
    code = _hash(repr(_plain(tree)).encode())
    return Summary(code, sorted(imports), exports, is_marked, None in called)


def remembered_summary(name: str, source: bytes, package: str) -> Summary:
    """The summary of one of hearsim's modules, kept on disk because parsing would slow each start.

    A stored summary is used only if both the source and this file are unchanged.
    """
    stamp, is_index = _hash(_own_source() + source), name == package
    return Summary(*remembered(name, stamp, lambda: summarise(source, package, is_index)))


@cache
def _own_source() -> bytes:
    return Path(__file__).read_bytes()


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _plain(node: Any) -> Any:
    """The tree as lists. Empty fields are left out, since each Python version adds some."""
    if isinstance(node, list):
        return [_plain(each) for each in node if not _is_docstring(each)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if not isinstance(node, ast.AST):
        return node
    fields = ((name, _plain(value)) for name, value in ast.iter_fields(node))
    return [type(node).__name__, *(field for field in fields if field[1] not in (None, []))]


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _assigned(node: ast.stmt) -> str | None:
    match node:
        case ast.Assign(targets=[ast.Name(name)]):
            return name
    return None


def _names_in(nodes: Iterable[ast.AST]) -> set[str]:
    inner = (each for node in nodes for each in ast.walk(node))
    return {getattr(each, "id", None) or getattr(each, "attr", "") for each in inner}


def _drop_wording(tree: ast.Module, exports: dict[str, str]) -> None:
    """Remove methods named `methods_*`, citations, and hearsim's names that only they use."""
    wording: list[tuple[list[Any], Any, str]] = []
    for owner in ast.walk(tree):
        if isinstance(owner, ast.ClassDef):
            wording += [
                (owner.body, each, each.name)
                for each in owner.body
                if isinstance(each, ast.FunctionDef) and each.name.startswith("methods_")
            ]
    if exports.get("Citation", "").startswith("hearsim."):
        for each in tree.body:
            match each:
                case ast.Assign([ast.Name(name)], ast.Call(ast.Name("Citation"))):
                    wording.append((tree.body, each, name))
    if not wording:
        return
    for body, node, _ in wording:
        body.remove(node)
    used = _names_in([tree])
    while needed := [each for each in wording if each[2] in used]:  # Other code calls them.
        for body, node, _ in needed:
            body.append(node)
        wording, used = [each for each in wording if each not in needed], _names_in([tree])
    _drop_imports(tree, _names_in(node for _, node, _ in wording) - used)


def _drop_imports(tree: ast.Module, unused: set[str]) -> None:
    for each in list(tree.body):
        if isinstance(each, ast.ImportFrom) and (each.module or "").startswith("hearsim."):
            each.names = [a for a in each.names if (a.asname or a.name) not in unused]
            if not each.names:
                tree.body.remove(each)


def _absolute(name: str, package: str) -> str:
    try:
        return resolve_name(name, package)
    except ImportError:  # The import would fail too.
        return name.lstrip(".")


def _from(node: ast.ImportFrom, package: str) -> Iterator[tuple[str, str]]:
    module = _absolute("." * node.level + (node.module or ""), package)
    return ((each.asname or each.name, f"{module}.{each.name}") for each in node.names)


def _exports(node: ast.Module | ast.If, package: str) -> Iterator[tuple[str, str]]:
    for each in node.body:
        if isinstance(each, ast.ImportFrom):
            yield from _from(each, package)
        elif isinstance(each, ast.If):
            yield from _exports(each, package)


def _imports(nodes: list[ast.AST], package: str) -> Iterator[str]:
    # After `import hearsim`, what counts is the attributes that are read, as in `hearsim.Sound`.
    inner = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names if each.asname or each.name != "hearsim")
        elif isinstance(node, ast.ImportFrom):
            yield from (dotted for _, dotted in _from(node, package))
        elif node not in inner and _dotted(node).partition(".")[0] == "hearsim":
            yield _dotted(node)


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _called_import(call: ast.Call, package: str) -> list[str] | None:
    """The modules that a call such as `import_module("x")` imports; None if they are computed."""
    function = _dotted(call.func).rpartition(".")[2]
    if function not in _IMPORTERS:
        return None if function in _FILE_LOADERS else []
    match [*call.args, *(each.value for each in call.keywords)]:
        case [ast.Constant(str(name))] | [ast.Constant(str(name)), ast.Name("__package__")]:
            return [_absolute(name, package)]
        case [ast.Constant(str(name)), ast.Constant(str(anchor))]:
            return [_absolute(name, anchor)]
        case [ast.Constant(str(name)), *_] if not name.startswith("."):
            return [f"{name}.*"]
    return None
