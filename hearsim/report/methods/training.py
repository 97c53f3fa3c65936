"""Describes the sounds and the ear with which an observer was trained, for the Methods."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from hearsim.base.methods import (
    MethodsContext,
    amounts,
    counted,
    letter,
    listed,
    quantity,
    quoted,
    sentences,
    setting_text,
)
from hearsim.central.stage import CentralStage
from hearsim.protocol.cells.cell import Design
from hearsim.protocol.protocol import Protocol
from hearsim.protocol.training.plan import TrainingPlan, TrainingSet
from hearsim.report.methods.merging import merged

_LETTERS = "yzuvwabcdefghijk"


def telling_values(values: Sequence[float]) -> list[float]:
    """Return the lowest and highest of the values that give a typical description.

    0 is avoided because it often turns a parameter off, and 1 because it is worded differently.
    """
    usable = sorted(value for value in values if value and math.isfinite(value))
    if len(plural := [value for value in usable if value != 1]) > 1:
        usable = plural
    return list(dict.fromkeys(usable[:1] + usable[-1:]))


def stages_text(stages: Sequence[CentralStage], describe: Callable[[CentralStage], str]) -> str:
    """Sentences on the central stages of a pathway. The first has no capital letter."""
    if not stages:
        return "the response of the periphery went straight to the observer"
    first, *others = map(describe, stages)
    later = (
        f"It then passed through a stage {letter(at)}, which was {text}"
        for at, text in enumerate(others, 1)
    )
    named = "a central stage" + " A" * bool(others)
    return sentences(
        f"the response of the periphery passed through {named}, which was {first}", *later
    )


class TrainingMethods:
    """Describes trainings, and each set of sounds only once."""

    def __init__(self, context: MethodsContext, protocol: Protocol) -> None:
        self._context, self._protocol = context, protocol
        self._sets: dict[str, str] = {}

    def text(self, plan: TrainingPlan, design: Design, has_own_ear: bool) -> str:
        """`has_own_ear` says that every listener's observer is trained through their ear."""
        if not plan.sets:
            return ""
        texts = []
        if plan.start:
            start = quoted(plan.start.path[-1])
            texts.append(f"Training started from the weights of the observer {start}")
        for index, sounds in enumerate(plan.sets):
            if sounds.content_key not in self._sets:
                self._sets[sounds.content_key] = self._set(sounds, design.procedure.has_corpus)
            which = f"Training set {index + 1}" if plan.sets[1:] else "The training set"
            texts.append(f"{which} held {self._sets[sounds.content_key]}")
        if has_own_ear:
            return sentences(*texts, "Training used the ear of the listener who was tested")
        ear, tested = plan.pathway, design.pathway.at(design.first_value)
        context = replace(self._context, periphery=ear.periphery)
        if not tested or ear.periphery != tested.periphery:
            texts.append(f"The periphery in training was {context.describe(ear.periphery)}")
        if not tested or ear.central != tested.central:
            texts.append(f"In training, {stages_text(ear.central, context.describe)}")
        return sentences(*texts, f"The ear in training had {context.describe(ear.listener)}")

    def _set(self, sounds: TrainingSet, has_corpus: bool) -> str:
        size = f"{counted(sounds.tokens, 'pair')} of target and reference"
        if has_corpus:
            size = f"{counted(sounds.tokens, 'presentation')} of each training recording"
        levels = sounds.levels
        numeric = [name for name, values in levels.items() if all(map(_is_number, values))]
        is_plain = not any(isinstance(v, dict | list) for values in levels.values() for v in values)
        if sounds.data == self._protocol.outline.stimulus and is_plain:
            names = {n: "x" if n == self._protocol.variable else quoted(n) for n in levels}
            mixed = _mixed(levels, names)
            return f"{size}, made as in the test" + f" but with {mixed}" * bool(mixed)
        varied = [name for name in numeric if len(telling_values(levels[name])) > 1]
        letters = {name: "x" for name in varied if name == self._protocol.variable}
        letters |= zip([name for name in varied if name not in letters], _LETTERS, strict=False)
        places = [
            [list(values).index(v) for v in telling_values(values)]
            if name in letters
            else range(len(values))
            for name, values in levels.items()
        ]
        variants = []
        for place in product(*places):
            index = int(np.ravel_multi_index(place, [*map(len, levels.values())])) if place else 0
            labels = {
                k: v for k, v in sounds.values(index).items() if not isinstance(v, dict | list)
            }
            stimulus = self._context.describe(sounds.combination(index)[0])
            variants.append((labels, f"The stimulus in this set was {stimulus}"))
        mixed = _mixed({name: levels[name] for name in letters}, letters)
        return sentences(size + f", with {mixed}" * bool(mixed), merged(variants, letters))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _mixed(levels: Mapping[str, Sequence[Any]], names: Mapping[str, str]) -> str:
    """List the levels of conditions, as in "x at 1 and 2 ms, and y at 40 and 60 dB SPL"."""
    texts = [
        f"{names[name]} at "
        + (
            amounts(values, quantity(name)[1])
            if all(map(_is_number, values))
            else listed(map(setting_text, values))
        )
        for name, values in levels.items()
    ]
    return "; and ".join(filter(None, ("; ".join(texts[:-1]), *texts[-1:])))
