"""The part of the Methods that follows from the protocol. A run stores it for its report.

Each component describes itself (see base/methods.py); this module puts the descriptions in order.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from hearsim.base.component import Parameters
from hearsim.base.errors import InputError
from hearsim.base.methods import (
    MOST_LISTED,
    MethodsContext,
    amount,
    amounts,
    listed,
    quantity,
    quoted,
    sentences,
    setting_text,
)
from hearsim.central.stage import CentralStage
from hearsim.periphery.listener import Listener
from hearsim.periphery.periphery import Periphery
from hearsim.procedures.procedure import Procedure
from hearsim.procedures.track import AdaptiveTrack
from hearsim.protocol.cells.cell import Design
from hearsim.protocol.protocol import Protocol
from hearsim.protocol.reading.outline import sql_name
from hearsim.report.methods.merging import Labels, merged
from hearsim.report.methods.training import TrainingMethods, stages_text, telling_values
from hearsim.stimuli.sources.item import varies_in_length
from hearsim.stimuli.stimulus import Stimulus

_LONGEST_LABEL = 40
_VARIATIONS = {
    "fibres": "the random draw of their nerve fibres",
    "noise": "the random numbers of their trials",
    "weights": "the random numbers of their observers' training",
    "fold": "the recordings that were held out for their test",
}


class Passage(NamedTuple):
    """Some sentences of the Methods, without the last full stop."""

    paragraph: str
    text: str
    references: list[str]
    view: str = ""
    """The view of the measure or analysis that it describes."""
    title: str = ""
    """What the report's heading calls that measure or analysis."""


class _Case(NamedTuple):
    """The components of a cell at one value of the variable, or those of a measurement."""

    labels: Labels
    stimulus: Stimulus | None
    periphery: Periphery | None
    listener: Listener
    bin_ms: float = 1.0
    has_tail: bool = True
    central: Sequence[CentralStage] = ()


def passages(protocol: Protocol, subjects_vary: Sequence[str]) -> list[Passage]:
    return [each for each in _Writer(protocol, subjects_vary).passages() if each.text]


class _Writer:
    def __init__(self, protocol: Protocol, subjects_vary: Sequence[str]) -> None:
        self._protocol, self._subjects_vary = protocol, subjects_vary
        self._context = MethodsContext(protocol.outline.rate_hz, protocol.outline.subjects.count)
        self._known: dict[tuple[str, ...], str] = {}
        self._symbols = {protocol.variable: "x"} if protocol.variable else {}
        self._designs: dict[str, list[tuple[Labels, Design, float | None]]] = {}
        values: dict[Design, Sequence[float | None]] = {}
        distinct = {
            (c.design, c.listener, c.observer, *c.columns.items()): c for c in protocol.cells
        }
        for cell in distinct.values():
            if cell.design not in values:
                values[cell.design] = _values_to_describe(cell.design)
            for value in values[cell.design]:
                labels = {"listener": cell.listener, **cell.columns}
                labels |= {protocol.variable: value} if protocol.variable and value else {}
                self._designs.setdefault(cell.observer, []).append((labels, cell.design, value))
        self._cases = list(self._cell_cases() if protocol.cells else self._measure_cases())

    def passages(self) -> Iterator[Passage]:
        """Yield the passages in the order of the path from sound to result."""
        yield self._passage("design", self._design())
        yield self._passage("stimuli", self._stimuli())
        yield self._passage("listeners", sentences(self._periphery(), *self._listeners()))
        yield self._passage("central", self._central())
        for name in self._protocol.outline.observers:
            yield self._passage(f"observer {name}", self._observer(name))
        yield self._passage("procedure", self._procedure())
        yield self._passage("thresholds", sentences(*self._rules()))
        yield from self._measures()
        for name, analysis in self._protocol.analyses.items():
            text = f"The analysis {quoted(name)} was {self._describe(analysis)}"
            yield self._passage("analysis", text, name, analysis)

    def _passage(self, paragraph: str, text: str, name: str = "", source: object = None) -> Passage:
        """Make a passage, with the references that were cited since the previous one."""
        references = sorted(self._context.references)
        self._context.references.clear()
        self._known.clear()
        title = vars(type(source)).get("methods_title")
        return Passage(paragraph, text, references, sql_name(name), title(source) if title else "")

    def _describe(
        self,
        component: Parameters,
        procedure: Procedure | None = None,
        periphery: Periphery | None = None,
        bin_ms: float = 1.0,
    ) -> str:
        if (key := (*_key(component, procedure, periphery), str(bin_ms))) not in self._known:
            context = replace(
                self._context, procedure=procedure, periphery=periphery, bin_ms=bin_ms
            )
            self._known[key] = context.describe(component)
        return self._known[key]

    def _all_designs(self) -> Iterator[tuple[Labels, Design, float | None]]:
        for observer, designs in self._designs.items():
            for labels, design, value in designs:
                yield {**labels, "observer": observer}, design, value

    def _cell_cases(self) -> Iterator[_Case]:
        for labels, design, value in self._all_designs():
            ear, observed = design.pathway.at(value), design.at(value).pathway
            case = _Case(labels, design.target.at(value), None, design.pathway.listener.at(value))
            if ear and observed:
                form = observed.bin_ms, observed.has_tail, ear.central
                yield _Case(labels, case.stimulus, ear.periphery, case.listener, *form)
            elif ear and self._protocol.outline.measures:
                yield case._replace(periphery=ear.periphery)
            else:
                yield case

    def _measure_cases(self) -> Iterator[_Case]:
        for cell in self._protocol.measure_cells:
            if cell.measure:
                stimulus = cell.stimuli[0] if cell.stimuli else None
                yield _Case(cell.row, stimulus, cell.periphery, cell.listener)

    def _merged(self, cases: Iterable[_Case], text: Callable[[_Case], str]) -> str:
        return merged(((case.labels, text(case)) for case in cases), self._symbols)

    def _design(self) -> str:
        protocol, conditions = self._protocol, []
        rows = protocol.rows
        for name in protocol.columns:
            values = list(dict.fromkeys(row[name] for row in rows if row.get(name) is not None))
            numbers = sorted(
                each for each in values if isinstance(each, float) and math.isfinite(each)
            )
            texts = [setting_text(each) for each in values if each not in numbers]
            if len(texts) > MOST_LISTED or any(len(each) > _LONGEST_LABEL for each in texts):
                texts = [f"{len(texts)} values"]
            texts += [amounts(numbers, quantity(name)[1])] * bool(numbers)
            joined = ", ".join(texts) if numbers else listed(texts)
            conditions += [f"{quoted(name)} ({joined})"] * (len(values) > 1)
        count = protocol.outline.subjects.count
        causes = listed(_VARIATIONS[each] for each in self._subjects_vary)
        return sentences(
            f"The independent variable, {quoted(protocol.variable)} in the results, is called x "
            "below" * bool(protocol.variable),
            f"The condition{'s were' if conditions[1:] else ' was'} {listed(conditions)}"
            * bool(conditions),
            "Some combinations were left out, as listed under “exclude” in the protocol"
            * bool(protocol.outline.exclude),
            (f"There were {count} virtual subjects" + f", who differed in {causes}" * bool(causes))
            * (count > 1),
        )

    def _stimuli(self) -> str:
        def text(case: _Case) -> str:
            assert case.stimulus
            return f"The stimulus was {self._describe(case.stimulus)}"

        if not (cases := [case for case in self._cases if case.stimulus]):
            return ""
        is_padded = any(
            design.target.at(value).total_ms != design.reference.at(value).total_ms
            for _, design, value in self._all_designs()
        )
        setups = (design.at(value) for _, design, value in self._all_designs())
        hides_length = any(
            setup.hides_length and varies_in_length(setup.target) for setup in setups
        )
        return sentences(
            self._merged(cases, text),
            "For ears with neural noise, silence was appended to make all intervals as long as "
            "that of the longest recording, unless single frames were classified" * hides_length,
            "Silence was appended as needed to make target and reference equally long" * is_padded,
            f"Sounds were generated at a sample rate of {amount(self._context.rate_hz, 'Hz')}",
        )

    def _periphery(self) -> str:
        def text(case: _Case) -> str:
            assert case.periphery
            ear = self._describe(case.periphery, bin_ms=case.bin_ms)
            stages_ms = sum(stage.response_tail_ms() for stage in case.central)
            tail_ms = math.floor(case.periphery.response_tail_ms(case.bin_ms) + stages_ms)
            return sentences(
                f"The auditory periphery was {ear}",
                f"Each sound was followed by at least {amount(tail_ms, 'ms')} of silence, so that "
                "the delayed response was included"
                * bool(tail_ms and case.has_tail and case.stimulus),
            )

        return self._merged((case for case in self._cases if case.periphery), text)

    def _central(self) -> str:
        def text(case: _Case) -> str:
            stages = stages_text(case.central, self._describe)
            return stages[0].upper() + stages[1:]

        cases = [case for case in self._cases if case.periphery]
        return self._merged(cases, text) if any(case.central for case in cases) else ""

    def _listeners(self) -> Iterator[str]:
        by_name: dict[str, list[_Case]] = {}
        for case in self._cases:
            by_name.setdefault(case.labels["listener"], []).append(case)
        groups = {f"The listener {quoted(name)}": cases for name, cases in by_name.items()}
        if len(groups) > MOST_LISTED:
            yield f"There were {len(groups)} listeners"
            groups = {"Each listener": self._cases}
        for who, cases in groups.items():
            texts = (self._describe(each.listener, periphery=each.periphery) for each in cases)
            variants = [(c.labels, f"{who} had {t}") for c, t in zip(cases, texts, strict=True)]
            yield merged(variants, self._symbols)
        distinct = {_key(case.listener, case.periphery): case for case in self._cases}
        ways = {key: c.listener.methods_damage(c.periphery) for key, c in distinct.items()}
        variants = [(c.labels, ways[_key(c.listener, c.periphery)]) for c in self._cases]
        yield merged((each for each in variants if each[1]), self._symbols)

    def _observer(self, name: str) -> str:
        """Describe an observer, which may be an untested one whose weights another starts from."""
        cases = []
        for labels, design, value in self._designs.get(name) or self._all_designs():
            plan = design.training
            while plan and plan.path[-1] != name:
                plan = plan.start
            if plan or name in self._designs:
                cases.append((labels, design, value, plan, design.pathway.at(value)))
        has_own_ear = all(
            plan and ear and plan.pathway.content_key == ear.content_key
            for _, _, _, plan, ear in cases
        )
        variants, trainings = [], TrainingMethods(self._context, self._protocol)
        who = f"The observer {quoted(name)}" + ", which was not tested," * (
            name not in self._designs
        )
        for labels, design, value, plan, ear in cases:
            observer = plan.observer if plan else design.observer.at(value)
            periphery = ear.periphery if ear else None
            text = f"{who} was {self._describe(observer, design.procedure, periphery)}"
            training = trainings.text(plan, design, has_own_ear) if plan else ""
            variants.append((labels, sentences(text, training)))
        return merged(variants, self._symbols)

    def _by_procedure(self, text: Callable[[Procedure], str]) -> str:
        return merged((labels, text(design.procedure)) for labels, design, _ in self._all_designs())

    def _procedure(self) -> str:
        return self._by_procedure(lambda each: f"The task was {self._describe(each, each)}")

    def _rules(self) -> Iterator[str]:
        for name, rule in self._protocol.rules.items():
            start = f"The threshold {quoted(name)} was "
            yield self._by_procedure(lambda each: start + self._describe(rule, each))  # noqa: B023

    def _measures(self) -> Iterator[Passage]:
        for name in self._protocol.outline.measures:
            variants = [
                (p.row, p.measure)
                for p in self._protocol.measure_cells
                if p.view == name and p.measure
            ]
            start = f"The measure {quoted(name)} was "
            text = merged((row, start + self._describe(measure)) for row, measure in variants)
            yield self._passage("measure", text, name, variants[0][1] if variants else None)


def _key(*components: Parameters | None) -> tuple[str, ...]:
    return tuple(each.content_key if each else "" for each in components)


def _values_to_describe(design: Design) -> Sequence[float | None]:
    """Two values of the variable, so that `merged` can tell which numbers follow it."""
    track = design.procedure.track
    known = track.known_values()
    if len(known) < 2 and not isinstance(track, AdaptiveTrack):
        return [design.first_value]
    if len(playable := telling_values(known)) < 2:
        near = playable[0] if playable else 0.0
        for value in (near + 2, near - 2, near + 3, near - 3, 0.9 * near, 1.1 * near, 0.3, 0.6):
            with suppress(InputError):
                if len(playable) < 2 and value not in (0, 1, *playable) and design.at(value):
                    playable.append(value)
    return playable or [design.first_value]
