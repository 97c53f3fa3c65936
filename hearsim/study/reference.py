"""`hearsim describe`: generates reference documentation from the components' docstrings."""

import inspect
import json

from pydantic.fields import FieldInfo

from hearsim.analysis.human.files import HumanFile
from hearsim.base.component import Component, Parameters
from hearsim.base.errors import InputError, suggest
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
FAMILY_OF_SECTION = {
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


def topics() -> list[tuple[str, str, type[Parameters]]]:
    """Return the family, name and class of every protocol section and kind of component."""
    return [("section", name, model) for name, model in _SECTIONS.items()] + [
        (family, kind, model)
        for family in dict.fromkeys([*FAMILY_OF_SECTION.values(), *sorted(Component.families)])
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
