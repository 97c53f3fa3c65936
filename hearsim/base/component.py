"""Components: immutable, documented parameters together with their behaviour."""

import ast
import inspect
import textwrap
from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from typing import Any, ClassVar, Self
from uuid import uuid4

from pydantic import (
    BaseModel,
    ConfigDict,
    ModelWrapValidatorHandler,
    ValidationInfo,
    model_validator,
)

from hearsim.base.code.keys import IN_SCRIPT
from hearsim.base.errors import InputError, Mistakes, ParameterError, suggest
from hearsim.base.files import InputFile
from hearsim.base.hashing import code_key, digest
from hearsim.base.units import OFF

_UNITS = (
    "db_spl",
    "db_sl",
    "db_hl",
    "db",
    "dba",
    "ms",
    "s",
    "sec",
    "us",
    "hz",
    "khz",
    "deg",
    "rad",
)


class Parameters(BaseModel):
    """A frozen set of parameters. The docstring under each one is its documentation."""

    __slots__ = ("_known_key",)  # Copies and comparisons ignore a slot.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @property
    def content_key(self) -> str:
        """A hash of all parameters and the source. A needless change only causes a
        recomputation."""
        key: str | None = getattr(self, "_known_key", None)
        if key is None:
            key = digest(type(self).__name__, _code_key(type(self)), dict(self))
            object.__setattr__(self, "_known_key", key)
        return key

    def settings(self, defaults: bool = False) -> dict[str, Any]:
        """Return the parameters as a protocol would give them: those set, or all with
        `defaults`."""
        names = type(self).model_fields if defaults else {"kind", *self.model_fields_set}
        return {name: _plain(value, defaults) for name, value in self if name in names}

    @classmethod
    def descriptions(cls) -> dict[str, str]:
        """Return each parameter's docstring. They are read on demand, to keep start-up quick."""
        found: dict[str, str] = {}
        for each in reversed(cls.__mro__):
            found |= _docstrings(each) if issubclass(each, Parameters) else {}
        fields = cls.model_fields.items()
        return {name: field.description or found.get(name, "") for name, field in fields}

    @classmethod
    def _check_keys(cls, data: Mapping[Any, Any]) -> None:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        unknown = [str(key) for key in data if key not in known]
        Mistakes([ParameterError(key, _unknown_key(key, known)) for key in unknown]).raise_any()

    @model_validator(mode="wrap")
    @classmethod
    def _read(cls, data: Any, build: ModelWrapValidatorHandler[Self], info: ValidationInfo) -> Self:
        if isinstance(data, Mapping):
            if (chosen := cls._class_for(data)) is not cls:
                if info.context and chosen.__module__ == "__main__":
                    raise ParameterError("kind", IN_SCRIPT)  # Only a protocol gives a context.
                return chosen.model_validate(data, context=info.context)
            cls._check_keys(data)
        return build(data)

    @classmethod
    def _class_for(cls, data: Mapping[Any, Any]) -> type[Self]:
        return cls


class Component(Parameters):
    """The base class of everything that a protocol selects by `kind`.

    A family (`class Stimulus(Component, family="stimulus")`) keeps a registry of its kinds, which a
    subclass joins by giving `kind` a default. Validating a mapping as the family returns an
    instance of the class that its `kind` names.
    """

    families: ClassVar[dict[str, type["Component"]]] = {}
    kinds: ClassVar[dict[str, Any]]
    family: ClassVar[str]

    kind: str

    def __init_subclass__(cls, family: str | None = None) -> None:
        super().__init_subclass__()
        if family:
            cls.family, cls.kinds = family, {}
            Component.families[family] = cls

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        cls.register()

    @classmethod
    def register(cls) -> None:
        """Add this class to its family's registry, if it names a kind of its own."""
        kind = cls.model_fields["kind"].default
        if "kind" in inspect.get_annotations(cls) and isinstance(kind, str):
            holder = cls.kinds.get(kind, cls)
            if holder is not cls and holder.__module__.startswith("hearsim."):
                raise InputError(
                    f"hearsim has a {cls.family} '{kind}' already; choose another kind"
                )
            cls.kinds[kind] = cls

    @classmethod
    def _class_for(cls, data: Mapping[Any, Any]) -> type[Self]:
        if not cls.model_fields["kind"].is_required():
            return cls
        kinds: dict[str, type[Self]] = {k: c for k, c in cls.kinds.items() if issubclass(c, cls)}
        if "kind" not in data:
            raise ParameterError((), f"needs a `kind`: {', '.join(sorted(kinds))}")
        if not isinstance(kind := data["kind"], str) or kind not in kinds:
            unknown = f"unknown {cls.family} {kind!r} (load a kind of your own with --plugin)"
            raise ParameterError("kind", f"{unknown}; {suggest(kind, kinds)}")
        if unwritten := ", ".join(sorted(kinds[kind].__abstractmethods__)):
            raise ParameterError(
                "kind", f"the class {kinds[kind].__name__} must define {unwritten}"
            )
        return kinds[kind]


def _code_key(model: type) -> str:
    """A class in a script or notebook has no file to hash, so each definition gets a new key."""
    return _random_key(model) if model.__module__ == "__main__" else code_key(model.__module__)


@cache
def _random_key(model: type) -> str:
    return uuid4().hex


@cache
def _docstrings(model: type) -> dict[str, str]:
    try:
        statements: Any = ast.parse(textwrap.dedent(inspect.getsource(model))).body
    except (OSError, TypeError, SyntaxError):  # a class that was not written out in a file
        return {}
    found = {}
    for pair in pairwise(statements[0].body):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = inspect.cleandoc(text)
    return found


def _plain(value: Any, defaults: bool) -> Any:
    if isinstance(value, Parameters):
        return value.settings(defaults)
    if isinstance(value, Mapping):
        return {key: _plain(item, defaults) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item, defaults) for item in value]
    if isinstance(value, InputFile):
        return str(value.path)
    return "off" if isinstance(value, float) and value == OFF else value


def split_unit(name: str) -> tuple[str, str]:
    """`level_db_spl` gives `level` and `db_spl`; a name without a unit gives itself and ''."""
    for unit in _UNITS:
        if name.lower().endswith(f"_{unit}"):
            return name[: -len(unit) - 1], unit
    return name, ""


def _unknown_key(key: str, known: list[str]) -> str:
    quantity, unit = split_unit(key)
    for name in known:
        if split_unit(name)[0] == quantity and split_unit(name)[1] not in ("", unit):
            return f"{'wrong' if unit else 'missing'} unit; did you mean '{name}'?"
    return f"unknown key; {suggest(key, known)}"
