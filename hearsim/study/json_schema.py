"""`hearsim schema`: generates a JSON schema of protocols from the components."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from hearsim.base.component import Component
from hearsim.observers.trained import TrainedObserver
from hearsim.study.reference import FAMILY_OF_SECTION, topics

_NAME = {"type": "string", "pattern": r"^\$"}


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
    sections = {key: Component.families[name].__name__ for key, name in FAMILY_OF_SECTION.items()}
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
