"""The human value for each cell of the model: a mean with its spread, measured or interpolated."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import permutations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hearsim.analysis.compare.pairing import PERSON, Pairing
from hearsim.analysis.human.trials import LIMIT_COLUMNS
from hearsim.base.component import split_unit
from hearsim.base.errors import ParameterError

if TYPE_CHECKING:
    from pandas import DataFrame

Place = tuple[float, ...]
_OPTIONAL = ("sd", "listeners", "trials", "lower", "upper")


class Human(NamedTuple):
    """The human value for one cell of the model, with its spread."""

    human: float = math.nan
    human_lower: float = math.nan
    human_upper: float = math.nan
    human_status: str = "ok"
    human_spread: str | None = None
    """What `human_lower` and `human_upper` stand for, such as an SD."""
    human_listeners: float = math.nan
    interpolated: bool = False
    averaged: float = math.nan
    """How many people or runs the spread is the SD of; NaN if it is an interval."""
    trials: float = math.nan
    """How many trials one person's proportion rests on."""
    rests_on: tuple[tuple[Any, float], ...] = ()
    """The measured cells that the value comes from, with their shares in it."""
    limit: float = math.nan
    """For a value that is out of range, the limit that it is known to exceed."""


HUMAN_COLUMNS = Human._fields[:7]
"""The fields that a comparison shows. The other fields weight the value in a fit."""


def looked_up(cells: DataFrame, pairing: Pairing, ratio: bool, interpolate: bool) -> DataFrame:
    """Return a table with the fields of `Human`, and a row for each of `cells`."""
    import pandas as pd

    measured = _measured(pairing, ratio)
    logs = [not split_unit(name)[1].startswith("db") for name in pairing.axes]
    keys, found = _keys(cells, pairing), {}
    for key in set(keys):
        labels, place = key
        grid = measured.get(labels, {})
        weights = {place: 1.0} if place in grid else {}
        if interpolate and not weights and None not in place:
            known = [each for each in grid if None not in each]
            # On a ragged grid the order of the axes matters; the fewest neighbours are the nearest.
            orders = permutations(range(len(place)))
            ways = (_weights(known, place, order, logs) for order in orders)
            weights = min(filter(None, ways), key=len, default={})
        mixed = _mixed([grid[each] for each in weights], list(weights.values()), ratio)
        found[key] = mixed._replace(rests_on=tuple(((labels, p), w) for p, w in weights.items()))
    table = pd.DataFrame([found[key] for key in keys], columns=Human._fields, index=cells.index)
    return table.astype({"human_spread": "string"})


def _measured(pairing: Pairing, ratio: bool) -> dict[Any, dict[Any, Human]]:
    """Return the measured values, keyed by the shared text conditions and then by the numeric
    ones."""
    rows = pairing.rows.rename(columns={"threshold": "#value", "p_correct": "#value"})
    rows = rows.assign(**{name: math.nan for name in _OPTIONAL if name not in rows})
    rows = rows.astype({PERSON: object}).fillna({PERSON: ""})
    if ratio and (rows["#value"] <= 0).any():
        raise ParameterError("scale", "a ratio needs positive values, and the people have others")
    cells = defaultdict(list)
    for key, row in zip(_keys(rows, pairing), rows.to_dict("records"), strict=True):
        row.setdefault("status", "missing" if math.isnan(row["#value"]) else "ok")
        if row["status"] != "missing":
            cells[key].append(row)
    measured: dict[Any, dict[Any, Human]] = defaultdict(dict)
    for (labels, place), cell_rows in cells.items():
        measured[labels][place] = _of_group(cell_rows, ratio)
    return measured


def _keys(table: DataFrame, pairing: Pairing) -> list[tuple[Any, Any]]:
    def values(names: list[str]) -> list[tuple[Any, ...]]:
        part = table[names].astype(object)
        rows = part.where(part.notna(), None).to_numpy().tolist()
        # Rounding makes a computed 0.1 + 0.2 equal to a file's 0.3.
        return [tuple(float(f"{v:.10g}") if type(v) is float else v for v in row) for row in rows]

    labels = [name for name in pairing.shared if name not in pairing.axes]
    return list(zip(values(labels), values(pairing.axes), strict=True))


def _of_group(rows: list[Any], ratio: bool) -> Human:
    """Average over people. If anyone was out of range there is no mean, since it would be
    biased."""
    if censored := [row["status"] for row in rows if row["status"] != "ok"]:
        return Human(human_status=censored[0], limit=_limit(rows, set(censored), ratio))
    people = defaultdict(list)
    for row in rows:
        people[row[PERSON]].append(row)
    each = [_of_person(person_rows, ratio) for person_rows in people.values()]
    if len(each) == 1:
        return each[0]
    found = _scattered([person.human for person in each], ratio, "sd between listeners")
    return found._replace(human_listeners=sum(person.human_listeners for person in each))


def _limit(rows: list[Any], statuses: set[str], ratio: bool) -> float:
    """Return a limit on the group's mean, if all who are out of range are so on the same side."""
    if len(statuses) > 1 or not (end := LIMIT_COLUMNS.get(min(statuses))):
        return math.nan
    values = [row["#value" if row["status"] == "ok" else end] for row in rows]
    if not all(math.isfinite(value) and (value > 0 or not ratio) for value in values):
        return math.nan
    pairs = zip(rows, values, strict=True)
    return _of_group([row | {"#value": value, "status": "ok"} for row, value in pairs], ratio).human


def _of_person(rows: list[Any], ratio: bool) -> Human:
    """Combine one person's rows. Rows that name no person are a group's means."""
    first, values = rows[0], [row["#value"] for row in rows]
    people = first["listeners"] if not first[PERSON] or first["listeners"] > 1 else 1.0
    trials = np.array([row["trials"] for row in rows], dtype=float)
    if len(rows) == 1 and not math.isnan(sd := first["sd"]):
        found = Human(values[0], values[0] - sd, values[0] + sd, human_spread="sd as given")
        found = found._replace(averaged=people if people > 1 else 1)
    elif len(rows) == 1 and not math.isnan(first["lower"] + first["upper"]):
        found = Human(values[0], first["lower"], first["upper"], human_spread="interval")
    elif people == 1 and np.isfinite(trials).all():
        found = _wilson(float(np.average(values, weights=trials)), float(trials.sum()))
    elif people == 1 and len(rows) > 1:
        found = _scattered(values, ratio, "sd between runs")
    else:
        sizes = np.array([row["listeners"] for row in rows], dtype=float)
        found = Human(_mean(values, sizes if np.isfinite(sizes).all() else None, ratio))
        people = people if len(rows) == 1 else math.nan  # the groups may or may not overlap
    return found._replace(human_listeners=people)


def _wilson(share: float, trials: float) -> Human:
    from scipy.stats import binomtest

    limits = binomtest(round(share * trials), round(trials)).proportion_ci(method="wilson")
    found = Human(share, float(limits.low), float(limits.high), human_spread="interval")
    return found._replace(trials=trials)


def _scattered(values: Sequence[float], ratio: bool, spread: str) -> Human:
    scaled = np.log(values) if ratio else np.array(values)
    limits = scaled.mean() + scaled.std(ddof=1) * np.array([0, -1, 1])
    mean, lower, upper = (np.exp(limits) if ratio else limits).tolist()
    return Human(mean, lower, upper, human_spread=spread, averaged=len(values))


def _mean(values: Sequence[float], weights: Any, ratio: bool) -> float:
    if len(values) > 1 and ratio and all(value > 0 for value in values):
        return math.exp(np.average(np.log(values), weights=weights))
    return float(np.average(values, weights=weights))


def _weights(
    known: Collection[Place], place: Place, order: Sequence[int], logs: Sequence[bool]
) -> dict[Place, float]:
    """Each neighbour's share in the value at `place`; none unless they lie on both sides of it."""
    if not order:
        return dict.fromkeys(known, 1.0)
    axis, at = order[0], place[order[0]]
    values = {each[axis] for each in known}
    sides = {at: 1.0}
    if at not in values:
        low = max((value for value in values if value < at), default=-math.inf)
        high = min((value for value in values if value > at), default=math.inf)
        if not math.isfinite(high - low):
            return {}
        start, x, end = np.log([low, at, high]) if logs[axis] and low > 0 else (low, at, high)
        sides = {low: (end - x) / (end - start), high: (x - start) / (end - start)}
    found: dict[Place, float] = {}
    for value, share in sides.items():
        if not (rest := _weights([p for p in known if p[axis] == value], place, order[1:], logs)):
            return {}
        found |= {each: share * weight for each, weight in rest.items()}
    return found


def _mixed(neighbours: list[Human], weights: list[float], ratio: bool) -> Human:
    if len(neighbours) < 2:
        return neighbours[0] if neighbours else Human(human_status="out_of_range")
    if censored := [each for each in neighbours if each.human_status != "ok"]:
        limits = [each.human if each.human_status == "ok" else each.limit for each in neighbours]
        on_one_side = len({each.human_status for each in censored}) == 1
        limit = _mean(limits, weights, ratio) if on_one_side else math.nan
        return censored[0]._replace(interpolated=True, limit=limit)
    numbers = zip(*((n.human, n.human_lower, n.human_upper) for n in neighbours), strict=True)
    mean, lower, upper = (_mean(each, weights, ratio) for each in numbers)
    spreads = dict.fromkeys(str(each.human_spread) for each in neighbours)
    spread = None if math.isnan(lower) else " and ".join(spreads)
    sizes = [(each.human_listeners, each.averaged, each.trials) for each in neighbours]
    people, averaged, trials = np.min(sizes, axis=0).tolist()
    return Human(mean, lower, upper, "ok", spread, people, True, averaged, trials)
