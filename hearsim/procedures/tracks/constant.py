"""The method of constant stimuli."""

from collections import Counter
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from hearsim.base.methods import MethodsContext, amounts, counted
from hearsim.base.ranges import MAX_VALUES, Range, expand_range
from hearsim.base.units import Count, Decibels
from hearsim.procedures.track import Direction, Series, Track

Values = Annotated[
    tuple[Decibels, ...],
    Field(max_length=MAX_VALUES),
    BeforeValidator(expand_range, json_schema_input_type=tuple[Decibels, ...] | Range),
]


class Constant(Track):
    """The same number of trials at each of a fixed set of values."""

    layout_keys = frozenset({"values", "trials"})

    kind: Literal["constant"] = "constant"
    values: Values = ()
    """The values of the variable, as a list or a range; left out if there is no variable."""
    trials: Count
    """The number of trials at each value."""

    @field_validator("values")
    @classmethod
    def _check_distinct(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        for value, count in Counter(values).items():
            if count > 1:
                raise ValueError(f"{value:g} is listed {count} times")
        return values

    def series(self) -> list[Series]:
        return [Series(0, value, self.trials) for value in self.values or [None]]

    def known_values(self) -> tuple[float, ...]:
        return self.values

    def easiest(self, easier: Direction | None) -> float | None:
        if easier is None and len(self.values) > 1:
            return None
        return (min if easier == "lower" else max)(self.values)

    def methods_text(self, context: MethodsContext) -> str:
        if not self.values:
            return counted(self.trials, "trial")
        return (
            f"the method of constant stimuli, with {counted(self.trials, 'trial')} at "
            f"{'each of ' * (len(self.values) > 1)}{amounts(self.values, context.variable_unit)}"
        )
