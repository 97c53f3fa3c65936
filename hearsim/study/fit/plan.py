"""Prepares a fit, and makes every check that is possible before simulation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hearsim.analysis.analysis import Where, selected
from hearsim.analysis.columns import cell_name
from hearsim.analysis.fit.targets import CELL, Mask, Targets, spare_points, targets_of
from hearsim.analysis.human.dataset import Dataset
from hearsim.base.component import split_unit
from hearsim.base.errors import InputError, Mistakes, ParameterError, suggest
from hearsim.base.result_columns import RESERVED_COLUMNS
from hearsim.engine.graph import Graph
from hearsim.engine.nodes.node import uncached
from hearsim.procedures.track import AdaptiveTrack
from hearsim.protocol.checks.analyses import foreseen, identifying
from hearsim.protocol.fit.candidates import Candidates
from hearsim.protocol.fit.section import SCHEMA_SUFFIX, Fit
from hearsim.protocol.protocol import Protocol
from hearsim.protocol.reading.errors import collecting
from hearsim.store.database import Database
from hearsim.study.comparing import check_chance, read_human
from hearsim.study.experiment import Experiment

EVALUATION_COLUMNS = (
    *("evaluation", "round", "rmse", "censored", "chi_square", "smoothed_chi_square", "best"),
    "excess",
)
POINT_COLUMNS = (
    *("role", "model", "status", "model_error", "human", "human_status", "human_error", "z"),
)
_SHARED_BELOW = 0.5
"""A parameter counts as shared if simulating a second value adds less than this share of work."""


@dataclass(frozen=True, eq=False)
class FitPlan:
    """A validated fit: its candidates, the human values that it aims at, and which are held out."""

    experiment: Experiment
    fit: Fit
    """The protocol's `fit` section, with its human data loaded and its scale chosen."""
    candidates: Candidates
    targets: Targets
    held_out: Mask
    shared: Mask
    """For each free parameter, whether its values can share one simulation of the ear."""
    columns: list[str]
    """The free parameters' names in the views."""

    @classmethod
    def of(cls, experiment: Experiment, database: Database) -> "FitPlan":
        protocol, mistakes = experiment.protocol, Mistakes()
        with protocol.document.located():
            if (fit := protocol.fit) is None:
                raise ParameterError("fit", "is required; `hearsim describe fit` lists its keys")
            if not protocol.cells:
                raise ParameterError("fit", "needs a protocol with a procedure and an observer")
            with collecting(mistakes):
                candidates = Candidates(protocol, fit)
            human = None
            with collecting(mistakes, "fit", "human"):
                human = read_human(fit.human, protocol, database)
            if human:
                with collecting(mistakes, "fit"):
                    fit = _bound(fit, human, protocol)
                    targets = _targets(fit, protocol)
            mistakes.raise_any()
            affected, shared = _effects(candidates, targets)
            with collecting(mistakes, "fit", "hold_out"):
                held_out = _held_out(fit, targets, affected)
            mistakes.raise_any()
            for name, points in zip(fit.free, affected, strict=True):
                if not points[~held_out].any():
                    what = "affects only held-out points" if points.any() else "changes no trial"
                    mistakes.add(("fit", "free", name), f"{what} among the cells that are compared")
            _check_names(protocol, mistakes)
            mistakes.raise_any()
        columns = _columns(list(fit.free), protocol)
        return cls(experiment, fit, candidates, targets, held_out, shared, columns)

    @property
    def human(self) -> Dataset:
        assert isinstance(self.fit.human, Dataset)
        return self.fit.human

    @property
    def schema(self) -> str:
        return f"{self.experiment.protocol.schema}__{SCHEMA_SUFFIX}"

    def header(self, run: str) -> dict[str, Any]:
        """Return the fit's row of `main.runs`. A fit is one run, with the cells of all
        evaluations."""
        header = self.experiment.header()
        conditions = {"evaluation": "INTEGER", **dict.fromkeys(self.columns, "DOUBLE")}
        return header | {
            "run": run,
            "name": f"{header['name']} (fit)",
            "schema_name": self.schema,
            "conditions": conditions | header["conditions"],
        }


def _bound(fit: Fit, human: Dataset, protocol: Protocol) -> Fit:
    procedures = [cell.design.procedure for cell in protocol.cells]
    if fit.source == "accuracy":
        check_chance(human, protocol)
        if any(isinstance(each.track, AdaptiveTrack) for each in procedures):
            raise ParameterError("source", "an adaptive track has no fixed values; fit thresholds")
        if any(each.by_frame for each in procedures):
            raise ParameterError("source", "needs `decide: recording`; frames are not independent")
    elif not protocol.rules:
        raise ParameterError("source", "there is no rule under `thresholds`; or fit `accuracy`")
    fit.check({fit.source: [*_keys(fit, protocol), "threshold", "p_correct"]})
    for name in {"threshold", "p_correct"} & {*fit.where, *fit.pool}:
        raise ParameterError("where", f"cells are chosen by their conditions, and not by {name}")
    if "rule" in fit.where:
        selected(pd.DataFrame({"rule": list(protocol.rules)}), {"rule": fit.where["rule"]})
    directions = {each.direction for each in procedures}
    easier = directions.pop() if len(directions) == 1 else None
    fit = fit.bound(human, protocol.variable, protocol.rules, easier)
    assert isinstance(fit.human, Dataset)
    is_ratio = (
        fit.source == "thresholds"
        and not split_unit(str(protocol.variable))[1].startswith("db")
        and not (fit.human.rows["threshold"] <= 0).any()
        and all(value >= 0 for each in procedures for value in each.track.known_values())
    )
    return fit.model_copy(update={"scale": fit.scale or ("ratio" if is_ratio else "difference")})


def _keys(fit: Fit, protocol: Protocol) -> list[str]:
    return identifying(protocol.cells, protocol.columns)[fit.source]


def _targets(fit: Fit, protocol: Protocol) -> Targets:
    keys = _keys(fit, protocol)
    table = foreseen(fit.source, protocol.cells, list(protocol.rules), [*keys, CELL])
    targets = targets_of(fit, table, keys, fit.human_error)
    if fit.source == "accuracy":
        return targets
    if len(targets.rules) > 1:
        raise InputError("each rule would count the same trials again; choose one with `where`")
    points, humans = targets.points.to_dict("records"), targets.shown(targets.human)
    for point, rows, human, side in zip(points, targets.members, humans, targets.side, strict=True):
        track = protocol.cells[rows[0][CELL]].design.procedure.track
        values = [value for value in track.known_values() if np.isfinite(value)]
        # If the human value is only a limit, it may lie beyond the tested values on that side,
        # where a candidate need only be out of range too.
        at = round(human, 9)
        if not isinstance(track, AdaptiveTrack) and not (
            values and (side < 0 or min(values) <= at) and (side > 0 or at <= max(values))
        ):
            raise InputError(
                f"the people's threshold is {human:g} for {cell_name(point)}, and no candidate "
                "could have one outside procedure.track.values; widen them"
            )
    return targets


def _effects(candidates: Candidates, targets: Targets) -> tuple[Mask, Mask]:
    """Return, for each free parameter, the points that it affects and whether it is shared."""
    size, compared = len(candidates.free), targets.cells
    affected, shared = [], []
    for index in range(size):
        ends = [candidates.at(candidates.values(end * np.eye(size)[index])) for end in (0, 1)]
        cells = [end.cells[cell] for end in ends for cell in compared]
        graph = Graph(replace(ends[0], cells=cells, measure_cells=[]))
        keys: list[list[str]] = [[] for _ in cells]
        for number, series in zip(graph.cell_numbers, graph.series, strict=True):
            keys[number].append(series.key)
        pairs = zip(compared, keys, keys[len(compared) :], strict=False)
        changed = {cell for cell, low, high in pairs if low != high}
        affected.append([any(row[CELL] in changed for row in rows) for rows in targets.members])
        positions = [place for place, cell in enumerate(compared) if cell in changed]
        halves = [[cells[half * len(compared) + place] for place in positions] for half in (0, 1)]
        *alone, both = (_work(replace(ends[0], cells=c)) for c in (*halves, halves[0] + halves[1]))
        trials_s, all_s = max(alone)
        shared.append(both[1] - all_s < _SHARED_BELOW * trials_s)
    return np.array(affected), np.array(shared)


def _work(protocol: Protocol) -> tuple[float, float]:
    """Estimate the CPU seconds of the trials alone, and of the trials with their prerequisites.

    The cache is ignored, because the search must not depend on what happens to be cached.
    """
    graph = Graph(replace(protocol, measure_cells=[]))
    groups = graph.remaining({})
    trials_s = sum(group.cpu_s for group in groups)
    nodes = uncached(graph.wanted(groups), None)
    return trials_s, trials_s + sum(node.cpu_s for node in nodes)


def _held_out(fit: Fit, targets: Targets, affected: Mask) -> Mask:
    if fit.hold_out == "auto":
        return spare_points(affected, targets)
    held, points = np.zeros(len(targets), bool), targets.points
    choices: Sequence[Where] = () if fit.hold_out == "none" else fit.hold_out
    for where in choices:
        for name in set(where) - set(points.columns):
            raise InputError(f"the points have no column '{name}'; {suggest(name, points.columns)}")
        held[selected(points, where).index] = True
    if not targets.evidence[~held].any():
        raise InputError("leaves no point to fit")
    for pair in np.argwhere(targets.overlap & np.outer(held, ~held))[:1]:
        one, other = map(cell_name, points.iloc[pair].to_dict("records"))
        raise InputError(
            f"the people's value for {one} cannot be held out: it shares a measurement with "
            f"that for {other}, which is fitted. Hold out both, or set `interpolate: false`"
        )
    return held


def _check_names(protocol: Protocol, mistakes: Mistakes) -> None:
    for name in (*protocol.columns, *protocol.notes, protocol.variable or ""):
        if name.lower() in ("evaluation", *POINT_COLUMNS):
            mistakes.add(("fit",), f"its views have a column '{name}'; rename the protocol's")


def _columns(names: list[str], protocol: Protocol) -> list[str]:
    """Name each free parameter by the shortest unique ending of its key, such as `fibre_loss`."""
    others = (*protocol.columns, *protocol.notes, protocol.variable or "")
    taken = {name.lower() for name in (*RESERVED_COLUMNS, *EVALUATION_COLUMNS, *others)}
    words = [re.findall(r"\w+", name.lower()) or ["free"] for name in names]
    ends = [["_".join(parts[start:]) for start in reversed(range(len(parts)))] for parts in words]
    columns = []
    for index, parts in enumerate(ends):
        ambiguous = {end for other in ends if other is not parts for end in other}
        usable = (end for end in parts if end not in taken | ambiguous and end.isidentifier())
        columns.append(next(usable, f"free{index}_{parts[-1]}"))
    return columns
