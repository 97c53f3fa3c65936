"""The human values that a fit aims at, their variances, and the choice of points to hold out."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hearsim.analysis.analysis import selected
from hearsim.analysis.columns import cell_name, label
from hearsim.analysis.compare.compare import Compare
from hearsim.analysis.compare.lookup import looked_up
from hearsim.analysis.compare.pairing import Pairing
from hearsim.analysis.human.dataset import Dataset
from hearsim.analysis.human.trials import LIMIT_COLUMNS
from hearsim.base.errors import InputError, ParameterError
from hearsim.base.units import FloatArray

if TYPE_CHECKING:
    from pandas import DataFrame

Mask = NDArray[np.bool_]

Z_95 = 1.959964
CELL = "#cell"
_BORROWED_DF = 4
"""Each cell's SD is shrunk towards the pooled SD with this many degrees of freedom. Otherwise a
cell in which a few people happened to agree would dominate the fit."""
_GOLDEN = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False)
class Targets:
    """The human values of a fit, with an array element for each point.

    Values are logarithms if errors are ratios.
    """

    points: DataFrame
    """The columns that identify each point."""
    members: list[list[dict[Any, Any]]]
    """The model's rows that are averaged for each point, with their `CELL`."""
    human: FloatArray
    human_variance: FloatArray
    """NaN if the data give no spread."""
    spread_df: FloatArray
    """The degrees of freedom behind each variance."""
    human_trials: FloatArray
    """The number of trials if the value is one person's proportion, and otherwise NaN. The variance
    of such a value is binomial, at the fitted proportion."""
    copies: FloatArray
    """How many points draw on the same measurement, which is to count only once."""
    side: FloatArray
    """1 if the people lie above the value, as for >32; -1 if below it; and otherwise 0."""
    overlap: Mask
    """A (points, points) matrix that says whether two points use the same measurement."""
    ratio: bool

    def __len__(self) -> int:
        return len(self.human)

    def only(self, chosen: Mask) -> Targets:
        arrays = ("human", "human_variance", "spread_df", "human_trials", "copies", "side")
        kept: dict[str, Any] = {name: getattr(self, name)[chosen] for name in arrays}
        kept["overlap"] = self.overlap[np.ix_(chosen, chosen)]
        members = [self.members[index] for index in np.flatnonzero(chosen)]
        return replace(self, points=self.points[chosen], members=members, **kept)

    @property
    def cells(self) -> list[int]:
        return sorted({row[CELL] for rows in self.members for row in rows})

    @property
    def rules(self) -> list[str]:
        return sorted({row["rule"] for rows in self.members for row in rows if "rule" in row})

    @property
    def has_spread(self) -> bool:
        return not np.isnan(self.human_variance).any()

    @property
    def evidence(self) -> FloatArray:
        """The share of a measured number that each point stands for."""
        return np.asarray((self.side == 0) / self.copies)

    @property
    def statuses(self) -> list[str]:
        return [("ok", "above_range", "below_range")[int(side)] for side in self.side]

    def beyond_limit(self, values: FloatArray) -> Mask:
        """Where the people have only a limit, and the values lie on their side of it."""
        return np.asarray(self.side * (values - self.human) > 0)

    def misses(self, values: FloatArray) -> FloatArray:
        return np.where(self.beyond_limit(values), 0.0, values - self.human)

    def variance(self, fitted: FloatArray) -> FloatArray:
        """Return the variance of the human values if `fitted` is true, or 0 where it is unknown."""
        counted = binomial_variance(fitted, self.human_trials)
        return np.nan_to_num(np.where(np.isnan(counted), self.human_variance, counted))

    def shown(self, values: Any) -> Any:
        """Convert values back to the unit of the data. On a log scale, an error becomes a
        factor."""
        return np.exp(values) if self.ratio else values


def binomial_variance(share: Any, trials: Any) -> FloatArray:
    """Return the variance of a proportion. It is never 0, even if every answer was right."""
    share = (np.clip(share, 0, 1) * trials + 1) / (trials + 2)
    return np.asarray(share * (1 - share) / trials)


def targets_of(
    given: Compare, table: DataFrame, identifying: Sequence[str], assumed_error: float | None
) -> Targets:
    """`table` has the identifying columns of the model's rows, and their `CELL`."""
    human, ratio = given.human, given.scale == "ratio"
    assert isinstance(human, Dataset)
    pairing = Pairing.of(given.pairing_options, human, table, identifying)
    rows = selected(table, given.where)
    if "class" in rows and "class" not in pairing.shared:
        rows = rows.drop(columns="class").drop_duplicates()
    for name in set(given.pool) & set(pairing.shared):
        raise ParameterError("pool", f"the people have {name} too; name it in `human_pool`")
    found = looked_up(rows, pairing, ratio, given.interpolate)
    rows = rows[found["human_status"] != "out_of_range"]
    if rows.empty:
        raise InputError("no cell of the model lies in the range that was measured in people")
    averaged = {"subject", *given.pool} - set(pairing.shared)
    columns = [name for name in identifying if name in rows and name not in averaged]
    rows = rows.sort_values(columns, kind="stable")
    members = [group for _, group in rows.groupby(columns, dropna=False, sort=False)]
    first = [group.index[0] for group in members]
    points, found = rows.loc[first, columns], found.loc[first]
    _check_one_each(points, pairing.shared)
    if not (ok := (found["human_status"] == "ok").to_numpy()).any():
        raise InputError(f"{human.name} has no number in any of the cells that are compared")
    _check_limits(points, found[~ok & found["limit"].isna().to_numpy()])
    points = points.reset_index(drop=True)
    values = found["human"].fillna(found["limit"]).to_numpy(float)
    sides = found["human_status"].map({"ok": 0, "above_range": 1, "below_range": -1})
    return Targets(
        points,
        [group.to_dict("records") for group in members],
        np.log(values) if ratio else values,
        *_variances(found, ratio, assumed_error),
        found["trials"].to_numpy(float),
        _copies(found["rests_on"].tolist()),
        np.asarray(sides, float),
        _overlap(found["rests_on"].tolist()),
        ratio,
    )


def _check_limits(points: DataFrame, unknown: DataFrame) -> None:
    """Refuse points with neither a number nor a limit, since a fit without them would be biased."""
    for index, status in unknown["human_status"].items():
        remedy = "give the last value that was tested as a limit, such as >32"
        if status in LIMIT_COLUMNS:
            remedy += " (`values: {NR: '>32'}` in `human` does so for every NR)"
        raise InputError(
            "the people have neither a threshold nor a limit for "
            f"{cell_name(points.to_dict('index')[index])} (status {status}), and a fit to the "
            f"remaining points would be biased; {remedy}, or leave out that condition with `where` "
            "or that person with `human_where`"
        )


def _check_one_each(points: DataFrame, shared: list[str]) -> None:
    groups = points.groupby(shared or np.zeros(len(points)), dropna=False)
    for _, group in groups if groups.ngroups < len(points) else ():
        for name in group.columns[group.nunique(dropna=False) > 1]:
            values = ", ".join(map(label, group[name].drop_duplicates().head(4)))
            raise InputError(
                f"cells that differ in {name} ({values}) would all be fitted to the same human "
                "value; choose one with `where`, say which is whose with `columns` or `match`, or "
                "average them with `pool`"
            )


def _variances(
    found: DataFrame, ratio: bool, assumed_error: float | None
) -> tuple[FloatArray, FloatArray]:
    """The squared standard errors, and their degrees of freedom."""
    value, lower, upper = found[["human", "human_lower", "human_upper"]].to_numpy(float).T
    half = (upper - lower) / 2
    if ratio:
        with np.errstate(invalid="ignore", divide="ignore"):
            half = np.where(lower > 0, np.log(upper / lower) / 2, half / value)
    half[~np.isfinite(half)] = np.nan
    averaged = found["averaged"].to_numpy(float)
    variance, df = (half / Z_95) ** 2, np.full(len(half), np.inf)
    if (scattered := np.isfinite(half + averaged)).any():
        count, squared = averaged[scattered], half[scattered] ** 2
        df[scattered] = cell_df = np.where(count > 1, count - 1, np.inf)
        pooled = np.average(squared, weights=np.maximum(count - 1, 1))
        borrowed = _BORROWED_DF / (cell_df + _BORROWED_DF)
        variance[scattered] = ((1 - borrowed) * squared + borrowed * pooled) / count
    if assumed_error is not None:
        if ratio and assumed_error <= 1:
            raise ParameterError("human_error", "errors are ratios, so give a factor such as 1.2")
        variance[np.isnan(variance)] = (math.log(assumed_error) if ratio else assumed_error) ** 2
    elif not np.isnan(variance).all():
        df[np.isnan(variance)] = 0
        variance[np.isnan(variance)] = np.nanmax(variance)
    return variance, df


def _copies(rests_on: list[Any]) -> FloatArray:
    drawn: Counter[Any] = Counter()
    for sources in rests_on:
        drawn.update(dict(sources))
    return np.array(
        [max(1.0, sum(share * drawn[at] for at, share in sources)) for sources in rests_on]
    )


def _overlap(rests_on: list[Any]) -> Mask:
    users: dict[Any, list[int]] = {}
    for point, sources in enumerate(rests_on):
        for at, _ in sources:
            users.setdefault(at, []).append(point)
    overlap = np.zeros((len(rests_on),) * 2, bool)
    for points in users.values():
        overlap[np.ix_(points, points)] = True
    return overlap


def spare_points(moved: Mask, targets: Targets) -> Mask:
    """Choose a quarter of the points to hold out, spread over the conditions, if enough remain to
    fit.

    `moved` is (parameters, points), and says which points each parameter affects. A point that
    shares a measurement with another is never chosen, because the fit would have used it.
    """
    counted, evidence = moved.any(axis=0), targets.evidence
    open_ = np.flatnonzero(counted & (targets.overlap.sum(axis=1) == 1) & (evidence == 1)).tolist()
    total = math.floor(evidence[counted].sum() + 1e-9)
    wanted = min(max(total // 4, 1), total - len(moved) - 1)
    held = np.zeros(moved.shape[1], bool)
    # Parameters that bear on the same points need one of them each, and one more.
    rivals = (moved[:, None] >= moved[None]).all(axis=2).sum(axis=1)
    # Golden-ratio steps start in the middle, and do not coincide with the period of any condition.
    for step in range(4 * len(open_)):
        point = open_[int((0.5 + step * _GOLDEN) % 1 * len(open_))]
        left = (moved & ~held) @ evidence - 1
        if held.sum() < wanted and (left > rivals)[moved[:, point]].all():
            held[point] = True
    return held
