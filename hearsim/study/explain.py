"""Explaining why a result is not cached.

A hash does not show what changed. So each run records the values that went into its keys, and
`hearsim plan` compares its own values with those of the last run.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from hearsim.base.code.keys import library_versions, source_key
from hearsim.base.component import Parameters
from hearsim.base.files import InputFile
from hearsim.base.hashing import digest
from hearsim.base.seeds import Seed
from hearsim.central.pathway import Pathway
from hearsim.engine.cache.cache import Cache
from hearsim.engine.graph import Graph
from hearsim.engine.nodes.node import Node, uncached
from hearsim.engine.trials import Block
from hearsim.procedures.models.setup import Setup
from hearsim.stimuli.stimulus import Stimulus

TRIALS = "trials"
_NOTED = 300
"""At most this many items of a stage are recorded, evenly spread, so that recording is quick."""
_CAUSES_NAMED, _VALUES_NAMED = 3, 3
_CODE, _FILE, _SEED = "code", "file", "seed"
_PATHWAY_PARTS = ("periphery", "listener", "central", "subject")
_WRAPPERS = ("setup", "pathway", "silent", "ear")
"""Names of the engine's own containers, which mean nothing to a user."""


class KeyInputs(NamedTuple):
    """What went into all the keys of one stage."""

    keys: list[str]
    values: dict[str, list[str]]
    """By `sort:place`, every value that was found there."""


def key_inputs(graph: Graph) -> dict[str, KeyInputs]:
    """One recipe for the trials, and one for each type of node, under its title."""
    listed = _spread(graph.series)
    made = [("", each.cell.at(each.series.value)) for each in listed]
    made += [("procedure", each.cell.design.procedure) for each in listed]
    found = {TRIALS: _key_inputs([each.key for each in listed], made, Block.__module__)}
    measurements = _spread(graph.measurements)
    wanted = chain(*(each.needs for each in listed), *(each.needs for each in measurements))
    by_title = defaultdict(list)
    for node in uncached(list(wanted), None):
        by_title[node.title].append(node)
    for title, nodes in by_title.items():
        made = [("", each) for node in _spread(nodes) for each in node.inputs]
        keys = [node.content_key for node in nodes]
        found[title] = _key_inputs(keys, made, type(nodes[0]).__module__)
    return found


def _spread(items: Sequence[Any]) -> Sequence[Any]:
    return items[:: len(items) // _NOTED + 1]


def _key_inputs(keys: list[str], made: Iterable[tuple[str, Any]], module: str) -> KeyInputs:
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for name, value in _code(module, "hearsim's engine"):
        values[name][value] = None
    seen: set[tuple[str, str]] = set()
    for place, each in made:
        for name, value in _leaves(each, place, seen):
            values[name][value] = None
    return KeyInputs(keys, {name: list(own) for name, own in values.items()})


def _code(module: str, title: str) -> Iterator[tuple[str, str]]:
    yield f"{_CODE}:{title}", source_key(module)
    yield from ((f":{name}", version) for name, version in library_versions(module).items())


def _leaves(value: Any, place: str, seen: set[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    if isinstance(value, Node):
        return  # A node has its own recipe.
    if isinstance(value, Parameters):  # Cells share most of their components.
        if (place, value.content_key) in seen:
            return
        seen.add((place, value.content_key))
        place = place or getattr(value, "family", "")
        kind = getattr(value, "kind", None)
        if kind:
            yield from _code(type(value).__module__, kind)
    if isinstance(value, Seed):
        yield f"{_SEED}:", value.purpose.partition("/")[0]
    elif isinstance(value, InputFile):
        yield f"{_FILE}:{value.path}", value.content_key
    elif (inner := _inner(value)) is None:
        yield f":{place}", f"{value:.12g}" if isinstance(value, float) else _text(value)
    else:
        for name, item in inner.items():
            step = "" if name in _WRAPPERS else str(name)
            if isinstance(value, Setup) and isinstance(item, Stimulus):
                step = "stimulus"
            yield from _leaves(item, ".".join(filter(None, (place, step))), seen)


def _inner(value: Any) -> Mapping[Any, Any] | None:
    if isinstance(value, Parameters):
        return {k: v for k, v in value if k not in getattr(value, "layout_keys", ())}
    if isinstance(value, Pathway):  # Its other fields follow from the observer.
        return {name: getattr(value, name) for name in _PATHWAY_PARTS}
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value) if each.repr}
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    if isinstance(value, list | tuple) and not all(map(np.isscalar, value)):
        return dict(enumerate(value))
    return value if isinstance(value, Mapping) else None


def _text(value: Any) -> str:
    return str(list(value) if isinstance(value, tuple) else value)[:200]


def _key(name: str) -> str:
    return digest("key_inputs", name)


def note(cache: Cache, name: str, graph: Graph) -> None:
    text = json.dumps(key_inputs(graph)).encode()
    cache.put("learned", _key(name), {"json": np.frombuffer(text, np.uint8)})


def explain(
    cache: Cache, name: str, graph: Graph, missing: Mapping[str, set[str]]
) -> dict[str, str]:
    """For each stage with missing keys, the reason."""
    if (noted := cache.get("learned", _key(name))) is None:
        return dict.fromkeys(missing, "this cache knows of no earlier run of the experiment")
    before = {
        stage: KeyInputs(*each) for stage, each in json.loads(noted["json"].tobytes()).items()
    }
    now = key_inputs(graph)
    return {
        stage: _reason(stage, before.get(stage), now.get(stage), missing[stage])
        for stage in missing
    }


def _reason(stage: str, before: KeyInputs | None, now: KeyInputs | None, missing: set[str]) -> str:
    if before is None or now is None:
        return "the last run needed none"
    if set(now.keys) <= set(before.keys) or missing <= set(before.keys):
        if stage == TRIALS:
            return "the last run had fewer trials, did not finish, or used another database"
        return "they were evicted or cleared, or the last run did not finish them"
    causes = dict(_causes(before, now))
    # These usually change as a consequence of something else, so they are named only if alone.
    for consequence in (f"{_CODE}:hearsim's engine", ":subject", ":value"):
        if len(causes) > 1:
            causes.pop(consequence, None)
    named = list(causes.values())[:_CAUSES_NAMED]
    if len(causes) > _CAUSES_NAMED:
        named.append(f"and {len(causes) - _CAUSES_NAMED} more")
    return "; ".join(named) or "the last run did not have these combinations or subjects"


def _causes(before: KeyInputs, now: KeyInputs) -> Iterator[tuple[str, str]]:
    for name, values in now.values.items():
        sort, _, place = name.partition(":")
        old = before.values.get(name)
        if not (new := sorted(set(values) - set(old or ()), key=values.index)):
            continue
        if sort == _FILE:
            yield name, f"{place} {'has changed' if old else 'is new'}"
        elif sort == _CODE and old:
            yield name, f"the code of {place} has changed"
        elif old and name == ":subject":
            yield name, "there are new subjects"
        elif old and name == ":":  # a node's bare inputs, such as the key of its fold
            yield name, "the subjects, the split or the tokens differ"
        elif old:
            yield name, f"{place or sort} is {_some(new)} (was {_some(old)})"


def _some(values: Sequence[str]) -> str:
    return ", ".join(values[:_VALUES_NAMED]) + ", ..." * (len(values) > _VALUES_NAMED)
