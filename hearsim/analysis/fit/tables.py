"""The tables of a fit's results, and the remarks that go with them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy.stats import chi2

from hearsim.analysis.columns import cell_name
from hearsim.analysis.fit.intervals import ParameterInterval, intervals, profiles
from hearsim.analysis.fit.landscape import P_MISFIT, Landscape
from hearsim.analysis.fit.readings import Reading
from hearsim.analysis.fit.search import is_settled
from hearsim.analysis.fit.targets import Mask, Targets, binomial_variance

_FAR_OFF = 3.0
"""Held-out points count as badly predicted if their RMS error exceeds this many standard errors."""
_NAMED = 3


class ParameterAxis(Protocol):
    """A free parameter."""

    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...
    @property
    def log(self) -> bool: ...
    @property
    def step(self) -> float | None: ...
    def exact(self, place: float) -> float: ...
    def value(self, place: float) -> float: ...


def evaluations_table(
    landscape: Landscape, axes: Mapping[str, ParameterAxis], rounds: Sequence[int]
) -> pd.DataFrame:
    known, targets = landscape.evaluations, landscape.targets
    places = zip(axes.items(), known.places.T, strict=True)
    rmse = np.sqrt(np.mean(targets.misses(known.values) ** 2, axis=1))
    return pd.DataFrame(
        {
            "evaluation": range(len(rounds)),
            "round": rounds,
            **{name: [axis.value(float(at)) for at in column] for (name, axis), column in places},
            "rmse": targets.shown(rmse),
            "censored": (known.censored & ~targets.beyond_limit(known.values)).sum(axis=1),
            "chi_square": landscape.chi_square(known.values),
            "smoothed_chi_square": landscape.chi_square(landscape.smoothed_values),
            "excess": landscape.measured - landscape.least,
            "best": np.arange(len(rounds)) == landscape.best,
        }
    )


@dataclass(frozen=True, eq=False)
class FitOutcome:
    """A finished search, from which the tables of the fit's views are computed."""

    landscape: Landscape
    axes: Mapping[str, ParameterAxis]
    """The free parameters, keyed by their column names."""
    targets: Targets
    """All targets, including the held-out ones, which the landscape lacks."""
    held_out: Mask
    best: Sequence[Reading]
    """The best candidate's reading at each target."""
    cut_short: bool
    """Whether the search had more candidates to try."""

    @cached_property
    def _intervals(self) -> list[ParameterInterval]:
        return intervals(self.landscape)

    @property
    def _has_intervals(self) -> bool:
        """Whether the human error is known, from the data's spread or from the scatter around the
        fit."""
        return self.targets.has_spread or self.landscape.df >= 1

    def _status(self, found: ParameterInterval) -> str:
        if self._misfits:
            return "bad_fit"
        is_known = self._has_intervals or found.status in ("confounded", "unconstrained")
        return found.status if is_known else "no_spread"

    @cached_property
    def parameters(self) -> pd.DataFrame:
        names, best = list(self.axes), self.landscape.evaluations.places[self.landscape.best]
        rows = [
            {
                "parameter": name,
                "value": axis.value(float(at)),
                "lower": axis.value(found.lower) if self._has_intervals else np.nan,
                "upper": axis.value(found.upper) if self._has_intervals else np.nan,
                "status": self._status(found),
                "at_bound": found.at_bound,
                "trades_with": ", ".join(names[other] for other in found.trades_with) or None,
                "lowest_allowed": axis.low,
                "highest_allowed": axis.high,
                "log": axis.log,
            }
            for (name, axis), at, found in zip(
                self.axes.items(), best, self._intervals, strict=True
            )
        ]
        return pd.DataFrame(rows).astype({"trades_with": "string"})

    @cached_property
    def _values(self) -> Any:
        return np.array([each.value for each in self.best])

    @cached_property
    def _misses(self) -> Any:
        return self.targets.misses(self._values)

    @cached_property
    def _variances(self) -> tuple[Any, Any]:
        """The variances of the model and of the human data at each target."""
        values, variances, _, trials = (np.array(each) for each in zip(*self.best, strict=True))
        human, fitted = self.targets.variance(values), ~self.held_out
        variances = np.where(
            self._censored, np.median(self.landscape.simulation_variance), variances
        )
        variances = np.fmax(variances, binomial_variance(values, trials))
        variances[fitted] = self.landscape.simulation_variance
        human[fitted] = self.landscape.human_variance
        return np.maximum(variances, 1e-24), human

    @property
    def _censored(self) -> Mask:
        return np.array([each.status != "ok" for each in self.best])

    @property
    def _lacking(self) -> Mask:
        """Where the model has no threshold, except where the people are out of range on the same
        side."""
        return self._censored & ~self.targets.beyond_limit(self._values)

    @property
    def _z(self) -> Any:
        """The residuals in standard errors. An unknown human error is estimated from the
        residuals."""
        unknown = 0 if self.targets.has_spread else self.landscape.extra_variance
        return self._misses / np.sqrt(sum(self._variances) + unknown)

    @cached_property
    def points(self) -> pd.DataFrame:
        targets, (model, human) = self.targets, self._variances
        return targets.points.assign(
            role=np.where(self.held_out, "held_out", "fitted"),
            model=np.where(self._censored, np.nan, targets.shown(self._values)),
            status=[each.status for each in self.best],
            model_error=np.where(self._censored, np.nan, targets.shown(np.sqrt(model))),
            human=targets.shown(targets.human),
            human_status=targets.statuses,
            human_error=targets.shown(np.sqrt(human)) if targets.has_spread else np.nan,
            z=self._z,
        )

    @cached_property
    def summary(self) -> pd.DataFrame:
        rows, targets = [], self.targets
        for role, in_role in (("fitted", ~self.held_out), ("held_out", self.held_out)):
            if not in_role.any():
                continue
            misses, copies = self._misses[in_role], targets.copies[in_role]
            error = float(np.sum(self._z[in_role] ** 2 / copies)) if targets.has_spread else np.nan
            df = self.landscape.df if role == "fitted" else np.nan
            rows.append(
                {
                    "role": role,
                    "points": len(misses),
                    "censored": int(self._lacking[in_role].sum()),
                    "rmse": float(targets.shown(np.sqrt(np.mean(misses**2)))),
                    "bias": float(targets.shown(misses.mean())),
                    "chi_square": error,
                    "df": df,
                    # A fit with no degrees of freedom can still miss, as when a bound stops it.
                    "p": chi2.sf(error, np.maximum(df, 1)),
                    "scale": "ratio" if targets.ratio else "difference",
                }
            )
        return pd.DataFrame(rows)

    @cached_property
    def surface(self) -> pd.DataFrame:
        names, axes, parts = list(self.axes), list(self.axes.values()), []
        for shown, grid, excess in profiles(self.landscape):
            part: dict[str, Any] = {"x_parameter": None, "y_parameter": None, "x": 0, "y": np.nan}
            for letter, index, places in zip("xy", shown, grid.T, strict=False):
                part[f"{letter}_parameter"] = names[index]
                part[letter] = [axes[index].exact(at) for at in places]
            inside = (excess <= self.landscape.limit) & self._has_intervals
            parts.append(pd.DataFrame(part | {"excess": excess, "inside": inside}))
        return pd.concat(parts, ignore_index=True).astype({"y_parameter": "string"})

    @cached_property
    def remarks(self) -> pd.DataFrame:
        found = [*self._on_misfit(), *self._on_parameters(), *self._on_method()]
        return pd.DataFrame(found, columns=["topic", "remark"]).astype("string")

    def _named(self, points: pd.DataFrame) -> str:
        apart = [name for name in points if self.targets.points[name].nunique(dropna=False) > 1]
        rows = points[apart or list(points)].head(_NAMED).to_dict("records")
        more = f"; and {len(points) - _NAMED} more" * (len(points) > _NAMED)
        return "; ".join(map(cell_name, rows)) + more

    @cached_property
    def _misfits(self) -> list[str]:
        """Why the fit is bad; empty if it is not. Every table takes its verdict from this."""
        fitted, landscape, targets = self.summary.iloc[0], self.landscape, self.targets
        human, misses = targets.human[~self.held_out], self._misses[~self.held_out]
        causes = []
        if (lacking := self._lacking & ~self.held_out).any():
            causes.append(f"it has no threshold for {self._named(targets.points[lacking])}")
        if fitted["p"] < P_MISFIT:
            causes.append(
                f"it misses by more than noise explains (chi-square {fitted['chi_square']:.3g} on "
                f"{fitted['df']:.3g} df, p < {P_MISFIT})"
            )
        elif not targets.has_spread:
            # The noise in the human data cannot exceed the total variance of their values.
            most = human.var(ddof=1) if len(human) > 1 else 0
            error = np.sum(misses**2 / (landscape.simulation_variance + most))
            if chi2.sf(error, max(landscape.df, 1)) < P_MISFIT:
                causes.append("it misses by more than the people's values vary")
        return causes

    def _on_misfit(self) -> Iterator[tuple[str, str]]:
        targets = self.targets
        if causes := ", and ".join(self._misfits):
            advice = "The values only say where the model is least wrong."
            yield "bad_fit", f"Even the best candidate fits badly: {causes}. {advice}"
        if (lacking := self._lacking & self.held_out).any():
            where = self._named(targets.points[lacking])
            yield "bad_prediction", f"The best candidate has no threshold for the held-out {where}."
        elif self.held_out.any() and self._has_intervals:
            off = np.sqrt(np.mean(self._z[self.held_out] ** 2))
            if off > _FAR_OFF:
                yield "bad_prediction", f"The held-out points miss by {off:.1f} standard errors."

    def _on_parameters(self) -> Iterator[tuple[str, str]]:
        names, ridges = list(self.axes), set()
        for index, row in enumerate(self.parameters.to_dict("records")):
            name, status = row["parameter"], row["status"]
            if status == "confounded":
                confounded = sorted([index, *self._intervals[index].trades_with])
                if (together := " and ".join(names[each] for each in confounded)) not in ridges:
                    ridges.add(together)
                    text = (
                        f"The data cannot tell {together} apart: a change in one makes up for a "
                        "change in another, so the best values are one point on a ridge."
                    )
                    yield status, text
            elif status == "unconstrained":
                yield status, f"The data do not constrain {name}: nearly all its range fits."
            elif status.endswith("_limit"):
                end = status.removesuffix("_limit")
                yield status, f"The data give {name} only its {end} limit, {row[end]:g}."
            if row["at_bound"]:
                advice = "widen its range if that is possible"
                yield "at_bound", f"{name} is at a bound, {row['value']:g}; {advice}."

    def _on_method(self) -> Iterator[tuple[str, str]]:
        targets = self.targets
        if self.cut_short and not is_settled(self.landscape):
            yield "unsettled", "The search had not settled when it ended; raise fit.evaluations."
        if self.landscape.candidates_excess[self.landscape.best] > self.landscape.limit:
            text = "The simulated error is too rough to smooth, so the intervals are in doubt"
            yield "rough", f"{text}; run more trials, or narrow the bounds."
        if not targets.has_spread:
            how = "and too few points to estimate one, so there are no intervals"
            if self._has_intervals:
                how = "so the intervals have the scatter around the best fit in its place"
            text = f"The human data have no spread, {how}."
            yield "no_spread", f"{text} fit.human_error sets one."
        if not self.held_out.any():
            yield "none_held_out", "No point is held out, so nothing tests the fit's predictions."
