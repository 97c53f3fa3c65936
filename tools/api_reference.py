"""A Sphinx extension that fills the pages in docs/api from the docstrings.

Each page's title names a package, and the page gets an entry for every class and function in that
package's `__all__`. Type aliases have no docstring, so the page itself must describe them.
"""

import inspect
import re
from importlib import import_module

from numpy.typing import ArrayLike
from sphinx.util import logging
from sphinx.util.typing import stringify_annotation

import hearsim
from hearsim.base.units import FloatArray

_HOOKS = {"_columns", "_factors", "_analyse"}
"""Methods that plugins override, in spite of their underscore."""
_VALIDATED = re.compile(r"~typing\.Annotated\[(\w+), .*?PydanticUndefined\)\]")


def _has_parameters(thing):
    return inspect.isclass(thing) and issubclass(thing, hearsim.Parameters)


def _kind(thing):
    """The `kind` of a built-in component; None for a base class and for anything else."""
    field = thing.model_fields.get("kind") if _has_parameters(thing) else None
    return field.default if field and isinstance(field.default, str) else None


def _members(cls):
    """The names to list. A built-in component has the methods of its base class."""
    if _kind(cls):
        return []
    names = {*vars(cls), *inspect.get_annotations(cls)}
    if _has_parameters(cls):
        names -= {*cls.model_fields, "model_config", "family", "families", "kinds"}
    return sorted(name for name in names if not name.startswith("_") or name in _HOOKS)


def _entry(package, name, thing):
    if not inspect.isclass(thing):
        return f".. autofunction:: {package}.{name}\n"
    lines = [f".. autoclass:: {package}.{name}"]
    if members := _members(thing):
        lines += [f"   :members: {', '.join(members)}", "   :undoc-members:"]
    return "\n".join([*lines, "   :show-inheritance:", ""])


def _add_entries(app, page, source):
    if not page.startswith("docs/api/"):
        return
    package = re.match(r"# `(.+)`", source[0])[1]
    module = import_module(package)
    sections = {"Functions": [], "Classes": [], "Built-in components": []}
    for name in module.__all__:
        thing = getattr(module, name)
        if module is not hearsim and name in hearsim.__all__:
            continue  # It is on the page of the top level.
        if inspect.isfunction(thing):
            sections["Functions"].append(_entry(package, name, thing))
        elif inspect.isclass(thing):
            heading = "Built-in components" if _kind(thing) else "Classes"
            sections[heading].append(_entry(package, name, thing))
        elif f"`{name}`" not in source[0]:
            logging.getLogger(__name__).warning(f"describe the type {name}", location=page)
    for heading, entries in sections.items():
        if entries:
            source[0] += "\n".join(["", f"## {heading}", "", "```{eval-rst}", *entries, "```", ""])


def _is_public(cls):
    package = ".".join(cls.__module__.split(".")[:2])
    homes = [hearsim, import_module(package)]
    return any(cls.__name__ in getattr(home, "__all__", ()) for home in homes)


def _public_bases(app, name, cls, options, bases):
    """Show the nearest public class in place of a base class that is internal."""
    own = [base for base in cls.__mro__[1:] if base.__module__.startswith("hearsim.")]
    if public := [base for base in own if _is_public(base)]:
        bases[:] = [a for a in public if not any(a in b.__mro__[1:] for b in public)]
    elif own:
        bases[:] = [cls.__mro__[len(own) + 1]]


def _short(annotations):
    """The text with NumPy's long types by their usual names, and without pydantic's validators."""
    for name, alias in {"ArrayLike": ArrayLike, "FloatArray": FloatArray}.items():
        annotations = annotations.replace(stringify_annotation(alias, "smart"), name)
    return _VALIDATED.sub(r"\1", annotations)


def _plain_signature(app, what, name, thing, options, signature, returns):
    """A component's signature lists its parameters with their defaults."""
    if not _has_parameters(thing):
        return (_short(signature), _short(returns or "")) if signature else None
    shown = []
    for key, field in thing.model_fields.items():
        default = field.get_default(call_default_factory=True)
        text = repr(default) if isinstance(default, str | int | float | tuple | None) else "..."
        if key != "kind":
            shown.append(key if field.is_required() else f"{key}={text}")
    return f"(*, {', '.join(shown)})" if shown else "()", None


def _describe_parameters(app, what, name, thing, options, lines):
    if kind := _kind(thing):
        lines += ["", f"In a protocol this is `kind: {kind}`."]
    if _has_parameters(thing):
        described = [(key, text) for key, text in thing.descriptions().items() if key != "kind"]
        lines += ["", *(f":param {key}: {' '.join(text.split())}" for key, text in described), ""]


def setup(app):
    app.setup_extension("sphinx.ext.autodoc")
    app.connect("source-read", _add_entries)
    app.connect("autodoc-process-bases", _public_bases)
    app.connect("autodoc-process-signature", _plain_signature)
    app.connect("autodoc-process-docstring", _describe_parameters)
