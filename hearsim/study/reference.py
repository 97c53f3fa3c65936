"""`hearsim describe`: generates reference documentation from the components' docstrings."""

import inspect
import json
from typing import Any

from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from hearsim.analysis.human.files import HumanFile
from hearsim.base.component import Component, Parameters
from hearsim.base.errors import InputError, suggest
from hearsim.observers.trained import TrainedObserver
from hearsim.periphery.listener import Listener
from hearsim.procedures.tasks.split import Split
from hearsim.protocol import protocol as _registers_every_kind  # noqa: F401
from hearsim.protocol.fit.section import Fit, Free
from hearsim.protocol.reading.outline import Outline, Subjects
from hearsim.protocol.training.section import Training
from hearsim.stimuli.corpora.labelled import LabelledCorpus

_SECTIONS: dict[str, type[Parameters]] = {
    "protocol": Outline,
    "subjects": Subjects,
    "listener": Listener,
    "training": Training,
    "corpus": LabelledCorpus,
    "split": Split,
    "human": HumanFile,
    "fit": Fit,
    "free": Free,
}
_FAMILY_OF_SECTION = {
    "stimulus": "stimulus",
    "periphery": "periphery",
    "central": "central",
    "aid": "aid",
    "observers": "observer",
    "procedure": "procedure",
    "track": "track",
    "thresholds": "threshold rule",
    "measures": "measure",
    "analyses": "analysis",
}
_NAME = {"type": "string", "pattern": r"^\$"}


def topics() -> list[tuple[str, str, type[Parameters]]]:
    """Return the family, name and class of every protocol section and kind of component."""
    return [("section", name, model) for name, model in _SECTIONS.items()] + [
        (family, kind, model)
        for family in dict.fromkeys([*_FAMILY_OF_SECTION.values(), *sorted(Component.families)])
        for kind, model in sorted(Component.families[family].kinds.items())
    ]


def overview() -> str:
    """List every topic with the first sentence of its docstring."""
    lines, previous = [], None
    for family, name, model in topics():
        if family != previous:
            lines += ["", previous := family]
        lines.append(f"  {name:<20} {_paragraphs(model)[0].partition('. ')[0].rstrip('.')}")
    return "\n".join([*lines[1:], "", "`hearsim describe KIND` lists the parameters of one."])


def describe(kind: str) -> str:
    """Describe one kind, or all kinds of one family, with their parameters."""
    found = [topic for topic in topics() if kind in topic[:2]]
    if not found:
        raise InputError(f"no kind is named '{kind}'; {suggest(kind, [t[1] for t in topics()])}")
    lines = []
    for family, name, model in found:
        lines += [f"{name} ({family})", "", inspect.cleandoc(model.__doc__ or ""), ""]
        for key, default, text in _parameters(model):
            lines += [f"  {key} ({default})", f"      {text}"]
        lines.append("")
    return "\n".join(lines).rstrip()


def markdown() -> str:
    """Return the whole reference as a Markdown page."""
    lines, previous = ["# Reference", "", "Made by `make docs` from the components."], None
    for family, name, model in topics():
        if family != previous:
            lines += ["", f"## {(previous := family).capitalize()}"]
        lines += ["", f"### `{name}`", "", "\n\n".join(_paragraphs(model)), ""]
        lines += ["| Key | Default | Meaning |", "|---|---|---|"]
        lines += [
            f"| `{k}` | {d.removeprefix('default: ')} | {t} |" for k, d, t in _parameters(model)
        ]
    return "\n".join(lines) + "\n"


def _paragraphs(model: type[Parameters]) -> list[str]:
    return [" ".join(part.split()) for part in (model.__doc__ or "").split("\n\n")]


def _parameters(model: type[Parameters]) -> list[tuple[str, str, str]]:
    """Return each parameter's name, default and description. Inherited parameters come last."""
    classes = [vars(each).get("__annotations__", {}) for each in model.__mro__]
    fields = {key: model.model_fields.get(key) for names in classes for key in names}
    texts = model.descriptions()
    return [
        (field.alias or key, _default(field), " ".join(texts[key].split()))
        for key, field in fields.items()
        if field and key != "kind"
    ]


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, Parameters):
        value = value.settings(defaults=True)
    return "optional" if value in (None, (), {}, "") else f"default: {json.dumps(value)}"


class _Generator(GenerateJsonSchema):
    """A schema generator that writes a family of components as a choice between its kinds."""

    def model_schema(self, schema: Any) -> dict[str, Any]:
        model = schema["cls"]
        if issubclass(model, Component) and model.model_fields["kind"].is_required():
            return {"x-kinds": [c.__name__ for c in model.kinds.values() if issubclass(c, model)]}
        written = super().model_schema(schema)
        for key, text in model.descriptions().items():
            if text:
                written["properties"][model.model_fields[key].alias or key]["description"] = text
        if issubclass(model, Component):
            written["required"] = ["kind", *written.get("required", [])]
        return written


def json_schema() -> dict[str, Any]:
    """Return a JSON schema of protocols, for editors.

    The schema checks keys and types. Only hearsim itself checks that the parts fit together.
    """
    models = [model for _, _, model in topics()] + list(Component.families.values())
    _, generated = models_json_schema(
        [(m, "validation") for m in models], schema_generator=_Generator
    )
    definitions: dict[str, Any] = generated["$defs"]
    root = definitions.pop("Outline")

    def refer(name: str) -> dict[str, Any]:
        return {"$ref": f"#/$defs/{name}"}

    definitions["Listener"]["properties"] |= {"periphery": refer("Periphery"), "each": {}}
    stages = {"anyOf": [{"type": "array", "items": refer("CentralStage")}, refer("CentralStage")]}
    definitions["Listener"]["properties"]["central"] = stages
    # A classification takes its number of trials from its corpus.
    definitions["Constant"]["required"].remove("trials")
    for model in Component.families["observer"].kinds.values():
        if issubclass(model, TrainedObserver):
            definitions[model.__name__]["properties"]["training"] = refer("Training")
    for definition in definitions.values():
        if "x-kinds" in definition:
            definition["anyOf"] = [*map(refer, definition.pop("x-kinds")), _NAME]
        for key, parameter in definition.get("properties", {}).items():
            definition["properties"][key] = parameter if key == "kind" else _or_name(parameter)
    sections = {key: Component.families[name].__name__ for key, name in _FAMILY_OF_SECTION.items()}
    for key, model in {**sections, "listeners": "Listener"}.items():
        if key == "central":
            root["properties"][key] = _or_name(stages)
        # These sections map names to components.
        elif key not in ("stimulus", "periphery", "aid", "procedure", "track"):
            entry = {"anyOf": [refer(model), {"type": "null"}]}
            root["properties"][key]["additionalProperties"] = entry
        elif key not in ("aid", "track"):
            root["properties"][key] = refer(model)
    root["properties"]["subjects"] = {"anyOf": [{"type": "integer"}, refer("Subjects")]}
    definitions |= {f"Partial{name}": _partial(each) for name, each in definitions.items()}
    choice = {"if": {"required": ["extends"]}, "then": _partial(root), "else": root}
    return {"$schema": _Generator.schema_dialect, **choice, "$defs": definitions}


def _partial(schema: Any) -> Any:
    """The schema for a file with `extends`, in which any key may be left out or be null."""
    if isinstance(schema, list):
        return [*map(_partial, schema)]
    if not isinstance(schema, dict):
        return schema
    partial = {key: _partial(value) for key, value in schema.items() if key != "required"}
    if schema.get("type") == "array":  # A mapping from positions changes single items.
        partial |= {"type": ["array", "object"], "propertyNames": {"pattern": r"^\d+$"}}
    if "$ref" in schema:
        partial["$ref"] = schema["$ref"].replace("$defs/", "$defs/Partial")
    if isinstance(named := partial.get("additionalProperties"), dict):
        partial["additionalProperties"] = {"anyOf": [named, {"type": "null"}]}
    for key, parameter in partial.get("properties", {}).items():
        partial["properties"][key] = {"anyOf": [parameter, {"type": "null"}]}
    return partial


def _or_name(schema: Any) -> Any:
    """Extend a schema so that `$name` is accepted for the value, or for any item in it."""
    if not isinstance(schema, dict):
        return schema
    inner = {
        key: _or_name(schema[key]) for key in ("items", "additionalProperties") if key in schema
    }
    lists = {
        key: [*map(_or_name, schema[key])] for key in ("anyOf", "prefixItems") if key in schema
    }
    if "oneOf" in schema:
        lists["anyOf"] = [*map(_or_name, schema.pop("oneOf"))]
    annotations = {key: schema.pop(key) for key in ("description", "default") if key in schema}
    return {**annotations, "anyOf": [schema | inner | lists, _NAME]}
