"""The loop of a fit, which proposes and evaluates rounds of candidates."""

import numpy as np
import pandas as pd

from hearsim.analysis.fit.landscape import Evaluations, Landscape
from hearsim.analysis.fit.readings import Reading
from hearsim.analysis.fit.search import first_round, is_settled, next_round
from hearsim.analysis.fit.tables import FitOutcome, evaluations_table
from hearsim.base.units import FloatArray
from hearsim.protocol.fit.candidates import Values
from hearsim.study.fit.evaluator import Evaluator
from hearsim.study.fit.plan import FitPlan
from hearsim.study.run.stored_methods import METHODS, methods_table

Tables = dict[str, pd.DataFrame]


class Search:
    """Evaluates rounds of candidates until the search settles, and makes the fit's tables."""

    def __init__(self, plan: FitPlan, evaluator: Evaluator) -> None:
        self._plan, self._evaluator, self._candidates = plan, evaluator, plan.candidates
        self._axes = dict(zip(plan.columns, plan.candidates.free.values(), strict=True))
        self._fitted = plan.targets.only(~plan.held_out)
        self._tried: list[Values] = []
        self._rounds: list[int] = []
        self._readings: list[list[Reading]] = []

    def run(self) -> Tables:
        plan, max_evaluations = self._plan, self._plan.fit.most_evaluations
        proposed = self._new(list(first_round(plan.shared, max_evaluations)))
        while True:
            landscape = self._evaluate(proposed[: max_evaluations - len(self._tried)])
            settled = self._rounds[-1] > 0 and is_settled(landscape)
            proposed = [] if settled else self._new(next_round(landscape, plan.shared, self._snap))
            if not proposed or len(self._tried) >= max_evaluations:
                break
        best = self._tried[landscape.best]
        found = self._readings[landscape.best]
        if plan.held_out.any():
            (found,) = self._evaluator.evaluate({landscape.best: best}, plan.targets, "held out")
        outcome = FitOutcome(
            landscape, self._axes, plan.targets, plan.held_out, found, bool(proposed)
        )
        keys = [list(plan.fit.keys_of(name)) for name in plan.fit.free]
        human = plan.human
        source = {"dataset": human.name, "citation": human.citation, "caveat": human.caveat}
        return {
            "parameters": outcome.parameters.assign(keys=pd.Series(keys)),
            "summary": outcome.summary.assign(**source),
            "remarks": outcome.remarks,
            "points": outcome.points,
            "evaluations": evaluations_table(landscape, self._axes, self._rounds),
            "surface": outcome.surface,
            METHODS: methods_table(self._candidates.at(best)),
        }

    def _snap(self, place: FloatArray) -> FloatArray:
        return np.array(self._candidates.place(self._candidates.values(place.tolist())))

    def _new(self, places: list[FloatArray]) -> list[Values]:
        values = dict.fromkeys(self._candidates.values(place.tolist()) for place in places)
        return [each for each in values if each not in self._tried]

    def _evaluate(self, proposed: list[Values]) -> Landscape:
        batch, number = dict(enumerate(proposed, len(self._tried))), len({*self._rounds})
        title = f"round {number}, evaluations {min(batch)} to {max(batch)}"
        self._readings += self._evaluator.evaluate(batch, self._fitted, title)
        self._tried += proposed
        self._rounds += [number] * len(proposed)
        places = [self._candidates.place(values) for values in self._tried]
        return Landscape(Evaluations.of(places, self._readings), self._fitted)
