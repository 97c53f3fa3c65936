"""The section `fit`: the free parameters, and the human data to fit them to."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hearsim.analysis.analysis import Columns, Where
from hearsim.analysis.compare.compare import Compare
from hearsim.analysis.statistics.shifts import Scale
from hearsim.base.component import Parameters
from hearsim.base.errors import Mistakes, ParameterError
from hearsim.base.units import Count, Flag, Number, Positive
from hearsim.protocol.reading.errors import collecting
from hearsim.protocol.reading.outline import Outline, sql_name

MAX_FREE = 6
MAX_EVALUATIONS = 500
SCHEMA_SUFFIX = "fit"
_SECTIONS = "stimulus", "periphery", "central", "listeners", "observers", "procedure", "conditions"
_FINEST = 5e-4
"""Values are rounded to this share of the range, or finer, so that they have few digits."""


class Free(Parameters):
    """A parameter that `hearsim fit` searches for. A list of two numbers is `[from, to]`."""

    low: Number = Field(alias="from")
    """The lowest value to try."""
    high: Number = Field(alias="to")
    """The highest."""
    log: Flag = False
    """Whether to search by ratios, which suits a noise whose size is not known."""
    step: Positive | None = None
    """Tries only `from` plus multiples of this. A parameter that counts something gets 1."""
    sets: Columns = ()
    """Dotted keys that all take the value; by default the name under `free` is the one key."""

    @model_validator(mode="before")
    @classmethod
    def _read_pair(cls, data: Any) -> Any:
        if isinstance(data, list | tuple) and len(data) == 2:
            return {"from": data[0], "to": data[1]}
        if not isinstance(data, dict | cls):
            raise ValueError("expected bounds, as in [0, 0.9] or {from: 0.1, to: 10, log: true}")
        return data

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 0 < self.high - self.low < math.inf:
            raise ParameterError("to", f"must be above `from`, {self.low:g}")
        if self.log and self.low <= 0:
            raise ParameterError("from", "must be above 0 on a log scale")
        steps = (self.high - self.low) / (self.step or self.high - self.low)
        if not (0.5 < steps < 1e9 and math.isclose(steps, round(steps), abs_tol=1e-6)):
            raise ParameterError("step", "must lead from `from` to `to` in whole steps")
        return self

    def exact(self, place: float) -> float:
        """The unrounded value at a position in the range, from 0 to 1."""
        if self.log:
            return float(self.low ** (1 - place) * self.high**place)
        return float(self.low * (1 - place) + self.high * place)

    def value(self, place: float) -> float:
        """The value at a position from 0 to 1, rounded to one that the fit may try."""
        if not 0 < place < 1:
            return self.high if place > 0 else self.low
        value = self.exact(place)
        if self.step:
            value = float(f"{self.low + self.step * round((value - self.low) / self.step):.12g}")
        else:
            value = round(value, -math.floor(math.log10(self.exact(place + _FINEST) - value)))
        return min(max(value, self.low), self.high) + 0.0

    def place(self, value: float) -> float:
        """The position of a value in the range, from 0 to 1."""
        low, at, high = map(math.log if self.log else float, (self.low, value, self.high))
        return (at - low) / (high - low)


def _listed(given: Any) -> Any:
    """Choose the member of the union here, so that pydantic reports a mistake only once."""
    if isinstance(given, dict | list | tuple):
        return [given] if isinstance(given, dict) else given
    if given not in ("auto", "none"):
        raise ValueError("expected auto, none, or conditions, as in {level_db_spl: [50]}")
    return given


class Fit(Compare):
    """Searches for the values of the `free` parameters that bring the model closest to people.

    The people's data are named, chosen and paired with the model's cells as in `compare`.
    """

    free: dict[str, Free] = Field(min_length=1, max_length=MAX_FREE)
    """By dotted key, as for `--set`, the bounds of each parameter."""
    hold_out: Annotated[tuple[Where, ...] | Literal["auto", "none"], BeforeValidator(_listed)] = (
        "auto"
    )
    """The points that only test the fit: columns with their values, or a list of such. `auto` takes
    a quarter, as long as more points than parameters remain."""
    scale: Scale | None = None  # type: ignore[assignment]
    """Whether errors are a `difference` or a `ratio`. By default they are ratios for positive
    thresholds that are not in dB."""
    human_error: Positive | None = None
    """The standard error to assume for a human value that comes without a spread; a factor, such
    as 1.2, if errors are ratios. By default it is estimated from what the best fit leaves."""
    evaluations: Annotated[Count, Field(le=MAX_EVALUATIONS)] | None = None
    """The most candidates to simulate; by default 50 for each free parameter. The search stops
    earlier once it has settled."""

    @model_validator(mode="after")
    def _check_fit(self) -> Self:
        mistakes, taken = Mistakes(), set[str]()
        if self.scale_to_human is not None:
            mistakes.add(("scale_to_human",), "is for `compare`; a fit takes the model as it is")
        if self.source == "accuracy" and self.scale == "ratio":
            mistakes.add(("scale",), "proportions are fitted by their differences")
        if self.most_evaluations < (least := 5 * len(self.free)):
            mistakes.add(("evaluations",), f"must be at least {least}: 5 for each free parameter")
        for name in self.free:
            for key in self.keys_of(name):
                if reason := _why_not_free(key, taken):
                    mistakes.add(("free", name), reason)
                taken.add(key)
        mistakes.raise_any()
        return self

    def keys_of(self, name: str) -> tuple[str, ...]:
        """The dotted keys that a free parameter sets."""
        return self.free[name].sets or (name,)

    @property
    def most_evaluations(self) -> int:
        return self.evaluations or 50 * len(self.free)


def _why_not_free(key: str, taken: set[str]) -> str | None:
    section, _, rest = key.partition(".")
    if section not in _SECTIONS or not rest:
        return (
            f"'{key}' is no dotted key under {', '.join(_SECTIONS)}; write it as for --set, as in "
            "listeners.patient.fibre_loss"
        )
    if f"{key}.".startswith("procedure.track."):
        return "the track only measures the model, and is not part of it"
    if any(f"{a}.".startswith(f"{b}.") for old in taken for a, b in ((key, old), (old, key))):
        return f"{key} is free already"
    return None


def read_fit(outline: Outline, mistakes: Mistakes) -> Fit | None:
    """Validate the section `fit`, if there is one, and add its errors to `mistakes`."""
    if outline.fit is None:
        return None
    for name in outline.presets:
        if sql_name(name) == SCHEMA_SUFFIX:
            mistakes.add(("presets", name), "would share its views with the fit; rename it")
    with collecting(mistakes, "fit"):
        return Fit.model_validate(outline.fit)
    return None
