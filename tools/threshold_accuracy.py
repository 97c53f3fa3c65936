"""python -m tools.threshold_accuracy [--rule KIND] [--constant] [--designs N] [--cells N]

How often a threshold rule withholds a number or gives one to a guesser, how often its interval
covers the truth, and how wide that is, on designs that are drawn at random. It prints Markdown.
"""

import argparse
import math
import random
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from hearsim.analysis import ThresholdRule, Trials
from hearsim.analysis.rule import Record
from hearsim.procedures.procedure import Procedure
from hearsim.procedures.tasks.detection import Detection
from hearsim.procedures.track import TrackEnd
from hearsim.procedures.tracks.staircase import Staircase

TASKS: dict[str, dict[str, Any]] = {
    "2afc": {"kind": "nafc"},
    "3afc": {"kind": "nafc", "intervals": 3},
    "4afc": {"kind": "nafc", "intervals": 4},
    "yes_no": {"kind": "yes_no"},
    "same_different": {"kind": "same_different"},
}
RULES = {"1-down": (1, 1), "2-down": (2, 1), "3-down": (3, 1), "weighted": (1, 3)}
"""`down` and `up_weight`."""


@dataclass(frozen=True)
class Design:
    """An experiment and its listener. Distances are in dB, or in 20 log10 of a ratio."""

    task: str = "2afc"
    listener: str = "logistic"
    """`logistic` is the observer `simulated`. `gaussian` has Gaussian scores, and a d' that is a
    power of the amplitude. `blind` guesses."""
    scores_known: bool = True
    """False for a person, of whom only the answers are known."""
    spread_db: float = 2.0
    """Of the logistic function, or the distance in which d' grows by a factor of 1.65."""
    lapse: float = 0.0
    ratio: bool = False
    """Whether the variable is a duration, and steps are factors."""
    rule: str | None = "2-down"
    """None for constant stimuli."""
    start_db: float = 8.0
    """The first or easiest value, above the middle of the function."""
    steps_db: tuple[float, ...] = (4.0, 2.0)
    reversals: int = 8
    repeats: int = 1
    values: int = 6
    trials: int = 30

    def value(self, level_db: float) -> float:
        return float(10 ** (level_db / 20)) if self.ratio else level_db

    def level_db(self, value: float) -> float:
        return 20 * math.log10(max(value, 1e-9)) if self.ratio else value

    @cached_property
    def procedure(self) -> Procedure:
        track: dict[str, Any]
        if self.rule:
            down, weight = RULES[self.rule]
            track = {"kind": "staircase", "down": down, "up_weight": weight}
            track |= {"start": self.value(self.start_db), "multiplicative": self.ratio}
            track |= {"steps": [self.value(step) for step in self.steps_db]}
            track |= {"reversals": self.reversals, "repeats": self.repeats, "max_trials": 400}
        else:
            levels = np.linspace(-self.start_db, self.start_db, self.values)
            track = {"kind": "constant", "values": list(map(self.value, levels))}
            track |= {"trials": self.trials}
        variable, reference = ("gap_ms", 0) if self.ratio else ("level_db", "off")
        task = {"variable": variable, "reference": {variable: reference}, "track": track}
        return Procedure.model_validate(TASKS[self.task] | task)

    def strength(self, level_db: float) -> float:
        """The chance of a detection, or d'."""
        if self.listener == "logistic":
            return 0.5 + 0.5 * math.tanh(0.5 * level_db / self.spread_db)
        return 1.2 * math.exp(min(level_db / self.spread_db / 2, 5)) * (self.listener != "blind")

    def truth_db(self, found: float, false_alarm_rate: float) -> float:
        """Where this share of the targets is found."""
        procedure = self.procedure
        floor = false_alarm_rate if isinstance(procedure, Detection) else procedure.chance

        def excess(level_db: float) -> float:
            rate = floor + (1 - floor) * self.strength(level_db)
            if self.listener == "gaussian":
                rate = procedure.success_rate(self.strength(level_db), floor, "scores")
            return (1 - self.lapse) * rate + self.lapse * procedure.chance - found

        return float(brentq(excess, -100, 100, xtol=1e-3))

    def run(self, rng: random.Random, middle_db: float = 0.0) -> tuple[Trials, float]:
        """The trials of one cell, and the false-alarm rate that its criterion gives."""
        procedure, track = self.procedure, self.procedure.track
        rate = rng.betavariate(20, 181)  # as if learned from the default 200 practice trials
        criterion = self._criterion(rate)
        rows: list[tuple[Any, ...]] = []
        ends: dict[int, TrackEnd] = {}

        def trial(number: int, value: float) -> bool | None:
            strength = self.strength(self.level_db(value) - middle_db)
            target, response, scores = self._trial(rng, strength, criterion)
            rows.append((number, value, target, response, scores))
            return None if isinstance(procedure, Detection) and not target else response == target

        for series in track.series():
            if isinstance(track, Staircase):
                tracker, limit = track.tracker(procedure.task_info()), len(rows) + series.trials
                while not tracker.stopped and len(rows) < limit:
                    if (correct := trial(series.track, tracker.value)) is not None:
                        tracker.update(correct)
                ends[series.track] = TrackEnd(tracker.stopped or "max_trials", tracker.summary())
            else:
                for _ in range(series.trials):
                    trial(0, series.value or 0.0)
        number, value, target, response, scores = map(np.array, zip(*rows, strict=True))
        if not self.scores_known:
            scores = scores * math.nan
            if isinstance(procedure, Detection):
                procedure = procedure.model_copy(update={"criterion": 0.0})
        record = Record(procedure, number, target, response, scores, ends)
        variable = str(procedure.variable)
        return Trials(variable, procedure.chance, value, response == target, record), rate

    def _criterion(self, rate: float) -> float:
        if self.listener == "logistic":
            return 1 - (rate if self.task == "yes_no" else math.sqrt(rate))
        if self.task == "yes_no":
            return NormalDist().inv_cdf(1 - rate)
        return NormalDist(0, math.sqrt(2)).inv_cdf(1 - rate / 2)

    def _trial(
        self, rng: random.Random, strength: float, criterion: float
    ) -> tuple[int, int, list[float]]:
        procedure, logistic = self.procedure, self.listener == "logistic"
        draw = rng.random if logistic else rng.gauss
        scores = [draw() for _ in range(procedure.intervals_per_trial)]
        signal = 10.0 * (rng.random() < strength) if logistic else strength
        target = rng.randrange(procedure.answers)
        if isinstance(procedure, Detection):
            scores[0] += signal * target
            response = int(procedure.decision_variable(scores) > criterion)
        else:
            scores[target] += signal
            response = scores.index(max(scores))
        if rng.random() < self.lapse:
            response = rng.randrange(procedure.answers)
        return target, response, scores


def drawn(rng: random.Random, constant: bool) -> Design:
    """Functions rise from 5 % to 95 % in 3 to 30 of the last steps."""
    task = rng.choice(list(TASKS))
    rule = rng.choice([name for name in RULES if name != "1-down" or "afc" not in task])
    step_db = 1.0 if rule == "weighted" else 2.0
    spread_db, first = rng.choice([1, 1.5, 2, 3, 5]), rng.choice([1, 2, 2, 3])
    far_db = rng.choice([0, 3 * first * step_db])
    return Design(
        task,
        rng.choice(["logistic", "gaussian"]),
        rng.random() < 0.7,
        spread_db,
        rng.choice([0, 0, 0.02, 0.05]),
        rng.random() < 0.5,
        None if constant else rule,
        spread_db * rng.uniform(3, 5) + far_db * (not constant),
        (first * step_db, step_db),
        rng.choice([6, 8, 8, 10, 12, 16]),
        rng.choice([1, 1, 2, 3, 5]),
        rng.choice([5, 7, 9]),
        rng.choice([15, 30, 100]) * (1 if "afc" in task else 2),
    )


def measured(design: Design, kind: str, cells: int, rng: random.Random) -> dict[str, Any]:
    """Each cell's listener has a threshold of its own, within a step of the others'."""
    track = design.procedure.track
    found = track.converges_on if isinstance(track, Staircase) else 0.707
    settings = {"p_correct": found} if kind == "psychometric" else {}
    rule = ThresholdRule.model_validate({"kind": kind, **settings})
    rates = np.geomspace(0.03, 0.25, 6)
    truths = [design.truth_db(found, rate) for rate in rates]
    errors, statuses = [], []
    for _ in range(cells):
        trials, rate = design.run(rng, middle_db := rng.uniform(-1, 1))
        statuses.append((result := rule.estimate(trials)).status)
        if result.threshold is not None and result.lower is not None and result.upper is not None:
            truth = middle_db + np.interp(np.log(rate), np.log(rates), truths)
            ends = (result.lower, result.threshold, result.upper)
            errors.append([design.level_db(end) - truth for end in ends])
    lower, error, upper = np.reshape(errors, (-1, 3)).T
    blind = replace(design, listener="blind")
    guessed = [rule.estimate(blind.run(rng)[0]).status == "ok" for _ in range(cells // 4)]
    return {
        "withheld": 1 - len(errors) / cells,
        "guesser_ok": np.mean(guessed),
        "coverage": np.mean((lower <= 0) & (upper >= 0)),
        "width": np.median(upper - lower) / (2 * 1.96 * error.std()),
        "lopsided": np.median(error - lower) / np.median(upper - error),
        "statuses": statuses,
    }


def _row(name: str, table: pd.DataFrame) -> str:
    def share(column: str) -> str:
        return f"{100 * table[column].mean():.1f} %"

    def spread(column: str, factor: int, digits: int) -> str:
        low, middle, high = factor * table[column].quantile([0.1, 0.5, 0.9])
        return f"{middle:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"

    figures = [share("withheld"), share("guesser_ok"), spread("coverage", 100, 0)]
    figures += [spread("width", 1, 2), spread("lopsided", 1, 1)]
    return f"| {name} | {len(table)} | {' | '.join(figures)} |"


def main() -> pd.DataFrame:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rule", default="reversals", choices=["reversals", "psychometric"])
    parser.add_argument("--constant", action="store_true")
    for name, default in {"designs": 100, "cells": 200, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    rng = random.Random(given.seed)
    designs = [drawn(rng, given.constant) for _ in range(given.designs)]
    table = pd.DataFrame(
        vars(each) | measured(each, given.rule, given.cells, rng) for each in designs
    )
    groups = {"All": table, "Observers": table.query("scores_known")}
    groups["People"] = table.query("not scores_known")
    if not given.constant:
        groups["Observers, one track of 8"] = groups["Observers"].query("reversals * repeats == 8")
        groups["Shallowest function"] = table.query("spread_db == 5")
    print("| Designs | Count | Withheld | Guesser `ok` | Coverage, % | Width | Lower / upper arm |")
    print("|---" * 7 + "|", *(_row(*each) for each in groups.items() if len(each[1])), sep="\n")
    return table


if __name__ == "__main__":
    main()
