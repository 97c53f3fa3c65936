"""QUEST+: each trial at the value that is expected to tell most about the psychometric function."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from hearsim.base.component import split_unit
from hearsim.base.errors import ParameterError
from hearsim.base.extras import require
from hearsim.base.methods import (
    Citation,
    MethodsContext,
    amount,
    amounts,
    counted,
    percent,
    sentences,
)
from hearsim.base.units import OFF, Count, FloatArray
from hearsim.procedures.track import AdaptiveTrack, Direction, Series, TaskInfo, Tracker
from hearsim.procedures.tracks.constant import Values

_WATSON = Citation(
    "Watson, A. B.",
    2017,
    "QUEST+: a general multidimensional Bayesian adaptive psychometric method",
    "Journal of Vision 17(3), 10",
)

_MAX_VALUES = 500
# The grids take the range of the values as 0 to 1. A Weibull function of slope s rises from 5 % to
# 95 % in 1.77 / s of it, so these widths run from a twentieth of the range to all of it.
_THRESHOLDS = np.linspace(0, 1, 41)
_SLOPES = 1.77 / np.geomspace(0.05, 1, 7)
_LAPSE_RATE = 0.02
_UNKNOWN_GUESS_RATES = (0.02, 0.1, 0.3, 0.5, 0.7)
"""A fixed criterion may give any false-alarm rate. One above these would be taken for hearing."""


class QuestPlus(AdaptiveTrack):
    """Bayesian placement of trials, for a Weibull function of unknown threshold and slope.

    Needs the package questplus, which is under the GPL: `pip install 'hearsim[quest]'`.
    """

    layout_keys = frozenset({"repeats"})

    kind: Literal["quest_plus"] = "quest_plus"
    values: Values
    """The values to choose from, as a list or a range that reaches well past the threshold on both
    sides. A track starts at the middle one."""
    trials: Count = 60
    """The number of trials in a track, catch trials included."""
    axis: Literal["auto", "linear", "log"] = "auto"
    """The axis on which the function has its shape. `auto` is log, unless the variable is in dB or
    has values that are not above 0."""
    repeats: Annotated[Count, Field(le=1_000_000)] = 1
    """The number of independent tracks in each cell."""

    @property
    def typical_trials(self) -> int:
        return self.trials

    @property
    def start(self) -> float:
        return sorted(self.values)[len(self.values) // 2]

    def series(self) -> list[Series]:
        return [Series(track, self.start, self.trials) for track in range(self.repeats)]

    def known_values(self) -> tuple[float, ...]:
        return self.values

    def easiest(self, easier: Direction | None) -> float | None:
        return None if easier is None else (min if easier == "lower" else max)(self.values)

    def tracker(self, task: TaskInfo) -> Tracker:
        require("questplus", "quest")
        values = np.sort(self.values)[:: 1 if task.easier == "higher" else -1]
        in_db = split_unit(task.variable)[1].startswith("db")
        log = self.axis == "log" or (self.axis == "auto" and not in_db and values.min() > 0)
        return _Quest(self.start, values, log, task.chance)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 3 <= len(set(self.values)) == len(self.values) <= _MAX_VALUES:
            raise ParameterError("values", f"needs 3 to {_MAX_VALUES} values, each listed once")
        if OFF in self.values:
            raise ParameterError("values", "must be numbers, so `off` is not allowed")
        if self.axis == "log" and min(self.values) <= 0:
            raise ParameterError("axis", f"a log axis cannot hold {min(self.values):g}; use linear")
        return self

    def methods_text(self, context: MethodsContext) -> str:
        unit = context.variable_unit
        is_log = self.axis == "log" or (
            self.axis == "auto" and not unit.startswith("dB") and min(self.values) > 0
        )
        return sentences(
            f"the Bayesian adaptive method QUEST+ {context.cite(_WATSON)}, which chose among "
            f"{amounts(sorted(self.values), unit)}, starting at {amount(self.start, unit)}",
            f"It assumed a Weibull function on a {'logarithmic' if is_log else 'linear'} axis, "
            f"with unknown threshold and slope and a lapse rate of {percent(_LAPSE_RATE)}",
            f"Each cell had {counted(self.repeats, 'track')} of {counted(self.trials, 'trial')}",
        )


class _Quest(Tracker):
    at_last_trial = "trials"

    def __init__(self, start: float, values: FloatArray, log: bool, chance: float) -> None:
        self.value, self._log, self._chance = start, log, chance
        x = np.log(values) if log else values
        self._hardest, self._span = float(x[0]), float(x[-1] - x[0])
        positions = ((x - x[0]) / self._span).tolist()
        self._positions = dict(zip(values.tolist(), positions, strict=True))
        self._values = dict(zip(positions, values.tolist(), strict=True))

    @cached_property
    def _quest(self) -> Any:
        import questplus

        return questplus.QuestPlus(
            stim_domain={"intensity": list(self._values)},
            param_domain={
                "threshold": _THRESHOLDS,
                "slope": _SLOPES,
                "lower_asymptote": self._chance or _UNKNOWN_GUESS_RATES,
                "lapse_rate": _LAPSE_RATE,
            },
            outcome_domain={"response": ["right", "wrong"]},
            func="weibull",
            stim_scale="log10",
        )

    def update(self, correct: bool) -> None:
        self._quest.update(
            stim={"intensity": self._positions[self.value]},
            outcome={"response": "right" if correct else "wrong"},
        )
        self.value = self._values[self._quest.next_stim["intensity"]]

    def summary(self) -> Mapping[str, Sequence[float]]:
        # If the likeliest threshold is an end of the values, the true one may lie anywhere beyond.
        likeliest = np.argmax(self._quest.marginal_posterior["threshold"])
        if likeliest in (0, len(_THRESHOLDS) - 1):
            return {"weibull_threshold": [], "on_bound": [1.0]}
        x = self._hardest + self._span * self._quest.param_estimate["threshold"]
        return {"weibull_threshold": [math.exp(x) if self._log else x], "on_bound": [0.0]}
