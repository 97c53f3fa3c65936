"""Roving: a parameter that is drawn afresh in each interval."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from hearsim.base.component import split_unit
from hearsim.base.errors import InputError, KeyPath, ParameterError, dotted, suggest
from hearsim.base.methods import (
    MethodsContext,
    amount,
    number,
    quantity,
    quoted,
    sentences,
    step_unit,
)
from hearsim.base.units import OFF, FloatArray, NonNegative, Number
from hearsim.stimuli.sound import samples_in
from hearsim.stimuli.source import Source
from hearsim.stimuli.stimulus import Stage, Stimulus
from hearsim.stimuli.transforms.in_noise import snr_that_sets
from hearsim.stimuli.transforms.timing import add_at


class _Target(NamedTuple):
    """A number in a stimulus."""

    path: KeyPath
    """To the stimulus that has it."""
    owner: Stimulus
    key: str
    item: int | None
    """Its place, if the parameter is a pair."""

    @property
    def value(self) -> Any:
        value = getattr(self.owner, self.key)
        return value if self.item is None else value[self.item]


class Rove(Stimulus):
    """A stimulus with one parameter drawn afresh in each interval, and stored with the trial.

    If the parameter changes the duration, silence at the end fills every interval to the longest.
    To rove several parameters, put one `rove` inside another.
    """

    ends_with_children = True

    kind: Literal["rove"] = "rove"
    stimulus: Stimulus
    """The stimulus whose parameter is roved."""
    parameter: str
    """The path to a number in the stimulus, such as `gain_db`, `carrier.level_db_spl` or
    `parts.1.frequency_hz`. Lists count from 0. A value that is `off` stays off."""
    plus_minus: NonNegative | None = None
    """Draw uniformly within this distance of the written value, in the parameter's unit: 5 gives a
    range of 10. A parameter that counts something takes whole numbers."""
    factor: Annotated[Number, Field(ge=1)] | None = None
    """In place of `plus_minus`: draw between the written value divided and multiplied by this
    factor, uniformly on a log scale."""
    column: Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")] | None = None
    """The results' column for the drawn value; by default as in `roved_level_db_spl`."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if (self.plus_minus is None) == (self.factor is None):
            raise ParameterError((), "needs exactly one of plus_minus and factor")
        target = self._target
        _check_level(self.stimulus, target)
        if target.value is None:
            raise ParameterError("parameter", f"'{self.parameter}' has no value to rove around")
        if type(target.value) not in (int, float):
            raise ParameterError("parameter", f"'{self.parameter}' is not a number")
        unit = split_unit(target.key)[1]
        if self.factor and unit.startswith("db"):
            raise ParameterError("factor", "decibels are roved with plus_minus")
        if isinstance(target.value, int) and self.plus_minus and self.plus_minus % 1:
            raise ParameterError("plus_minus", f"must be a whole number, as {target.key} is")
        if self.column and split_unit(self.column)[1] not in ("", unit):
            raise ParameterError("column", f"has another unit than {target.key}")
        _ = self._ends
        return self

    @cached_property
    def _target(self) -> _Target:
        return _find(self.stimulus, self.parameter)

    def _value(self, quantile: float) -> float:
        written: float = self._target.value
        whole, reach = isinstance(written, int), self.plus_minus or 0
        if self.factor:
            value = written * math.pow(self.factor, 2 * quantile - 1)
            return round(value) if whole else value
        if whole:
            return round(written - reach + min(2 * reach, quantile * (2 * reach + 1) // 1))
        return written + reach * (2 * quantile - 1)

    def _with(self, value: float) -> Stimulus:
        path, owner, key, item = self._target
        if item is None:
            return self.stimulus.changed(path, **{key: value})
        pair = getattr(owner, key)
        return self.stimulus.changed(path, **{key: (*pair[:item], value, *pair[item + 1 :])})

    def _refusal(self, value: float, error: InputError | ValidationError) -> ParameterError:
        reason = str(error)
        if isinstance(error, ValidationError):
            reason = error.errors()[0]["msg"].removeprefix("Value error, ").removeprefix("Input ")
        return ParameterError(
            "factor" if self.factor else "plus_minus",
            f"lets {self.parameter} reach {value:g}, which fails: {reason}",
        )

    @cached_property
    def _ends(self) -> dict[float, Stimulus]:
        ends = {}
        for value in (self._value(0), self._value(1)):
            try:
                ends[value] = self._with(value)
            except ValidationError as error:
                raise self._refusal(value, error) from None
        return ends

    def versions(self) -> Iterator[Stimulus]:
        yield self.stimulus
        yield from self._ends.values()

    @cached_property
    def _longest_ms(self) -> float:
        return max(version.total_ms for version in self.versions())

    @cached_property
    def _spans_ms(self) -> set[tuple[float, float]]:
        return {version.sounding_ms for version in self.versions()}

    @property
    def body_ms(self) -> float:
        return self._longest_ms

    @property
    def sounding_ms(self) -> tuple[float, float]:
        onsets_ms, offsets_ms = zip(*self._spans_ms, strict=True)
        return self.lead_ms + min(onsets_ms), self.lead_ms + max(offsets_ms)

    @property
    def timing_varies(self) -> bool:
        return len(self._spans_ms) > 1 or self.stimulus.timing_varies

    def note_names(self) -> list[str]:
        return [self.column or f"roved_{self._target.key}"]

    def check_body(self, rate_hz: float, start_ms: float) -> None:
        for value, version in self._ends.items():
            try:
                version.check(rate_hz, start_ms)
            except InputError as error:
                raise self._refusal(value, error) from None

    def body(self, stage: Stage) -> FloatArray:
        value = self._value(stage.seed.child("draw").uniform())
        stage.notes[self.note_names()[0]] = float(value)
        drawn = self.stimulus if value == OFF else self._with(value)
        drawn.check(stage.rate_hz, stage.start_ms)
        total = np.zeros(samples_in(self.body_ms, stage.rate_hz))
        samples = drawn.samples(stage._replace(seed=stage.seed.child("stimulus")))
        add_at(total, samples, 0, stage.rate_hz)
        return total

    def methods_subject(self) -> str:
        return self.stimulus.methods_subject()

    def methods_text(self, context: MethodsContext) -> str:
        path, _, key, item = self._target
        name, unit = quantity(key)
        is_plain = name in ("level", "gain", "frequency", "duration") and not path and item is None
        what = name if is_plain else f"parameter {quoted(self.parameter)}"
        spread = (
            f"uniformly within {amount(self.plus_minus or 0, step_unit(unit))} of its nominal value"
        )
        if self.factor:
            spread = f"log-uniformly within a factor of {number(self.factor)} of its nominal value"
        return sentences(
            context.describe(self.stimulus),
            f"{self.methods_subject()} had its {what} roved, by a new draw for each interval, "
            f"{spread}",
        )


def _find(stimulus: Stimulus, parameter: str) -> _Target:
    path: KeyPath = ()
    steps = parameter.split(".")
    while True:
        key, known = steps.pop(0), type(stimulus).model_fields
        if key not in known:
            place = f"'{dotted(path)}'" if path else f"the {stimulus.kind}"
            raise ParameterError("parameter", f"{place} has no '{key}'; {_hint(stimulus, key)}")
        value, item = getattr(stimulus, key), None
        if isinstance(value, tuple):
            if not steps or steps[0] not in map(str, range(len(value))):
                raise ParameterError(
                    "parameter",
                    f"'{key}' is a list; choose from '{key}.0' to '{key}.{len(value) - 1}'",
                )
            value = value[item := int(steps.pop(0))]
        if not steps:
            return _Target(path, stimulus, key, item)
        if not isinstance(value, Stimulus):
            raise ParameterError("parameter", f"'{key}' is not a stimulus, and has no '{steps[0]}'")
        path, stimulus = (*path, key) if item is None else (*path, key, item), value


def _hint(stimulus: Stimulus, key: str) -> str:
    for path, part, _ in stimulus.walk():
        if key in type(part).model_fields:
            return f"put '{dotted(path)}.' before it"
    return suggest(key, type(stimulus).model_fields)


def _check_level(stimulus: Stimulus, target: _Target) -> None:
    """Refuses to rove a level that something else sets."""
    owner, key = target.owner, target.key
    is_level = isinstance(owner, Source) and key in owner.level_keys
    if is_level and key != "level_db_sl" and getattr(owner, "level_db_sl", None) is not None:
        level = dotted((*target.path, "level_db_sl"))
        raise ParameterError("parameter", f"the level is given in dB SL, so rove '{level}' instead")
    if snr := snr_that_sets(stimulus, (*target.path, key)):
        raise ParameterError("parameter", f"snr_db sets this level, so rove '{dotted(snr)}'")
