"""Estimates a fit's error at any parameter values, from the candidates simulated so far.

Chi-square sums each point's squared residual, divided by its human plus its simulation variance.
The variances near the best values are used for all candidates, since otherwise a noisy candidate
would be favoured. The error guides the search and sets the intervals. It equals chi-square, except
that it includes any `extra_variance`.

In this package, a "place" is a vector of parameter values, each scaled to 0..1 between its bounds.
The "excess" is the error minus the lowest error, and the "valley" is the region where the excess is
small.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.stats import chi2, qmc, t

from hearsim.analysis.fit.readings import Reading
from hearsim.analysis.fit.surface import Surface
from hearsim.analysis.fit.targets import Mask, Targets, binomial_variance
from hearsim.base.units import FloatArray

P_MISFIT = 0.01
NEAR = 9.0
"""Candidates whose error exceeds the least by no more than this are worth a closer look."""
_MOST_SMOOTHED_AWAY = 6.0
"""The best candidate's own error may exceed the lowest by this much, which noise can explain."""
_GENERATIONS, _OFFSPRING = 6, 400


@dataclass(frozen=True, eq=False)
class Evaluations:
    """The simulated candidates. `places` is (candidates, parameters); the rest are (candidates,
    points)."""

    places: FloatArray
    values: FloatArray
    variances: FloatArray
    censored: Mask
    trials: FloatArray

    @classmethod
    def of(
        cls, places: Sequence[Sequence[float]], found: Sequence[Sequence[Reading]]
    ) -> "Evaluations":
        numbers = [
            [(r.value, r.variance, r.status != "ok", r.trials) for r in candidate]
            for candidate in found
        ]
        values, variances, censored, trials = np.moveaxis(np.array(numbers, float), 2, 0)
        return cls(np.array(places), values, variances, censored > 0, trials)


class Landscape:
    """The smoothed error of a fit as a function of its parameters."""

    def __init__(self, evaluations: Evaluations, targets: Targets) -> None:
        self.evaluations, self.targets = evaluations, targets
        self.size = evaluations.places.shape[1]
        self.df = self._freedom(targets.evidence)
        places, values, variances = evaluations.places, evaluations.values, evaluations.variances
        # The drift that matters is that of candidates near the people's values.
        order = np.argsort(np.abs(values - targets.human), axis=0)
        nearest = order, np.arange(len(targets))
        drift = _typical(variances[nearest], evaluations.censored[nearest], 2 * self.size + 3)
        self._surface = Surface(places, values, variances, drift)
        self.extra_variance = 0.0
        """Added at every point, for scatter that the data do not account for."""
        self._variance = np.ones(len(targets))
        # The weights and the best values depend on each other, so they are iterated.
        self.samples = evaluations.places
        self._weigh()
        self.samples = self._explore()
        self._weigh()
        self.samples = self._explore()
        errors = self.smoothed(self.samples)
        self.least = float(errors.min())
        self.excess = errors - self.least
        """For each of the `samples`, which are dense where the error is low."""

    def smoothed(self, places: FloatArray) -> FloatArray:
        return self._error(self._surface(places))

    @cached_property
    def measured(self) -> FloatArray:
        """Each candidate's error as it was simulated."""
        return self._error(self.evaluations.values)

    def chi_square(self, values: FloatArray) -> FloatArray:
        """Return chi-square without `extra_variance`, to test the fit. It is NaN if the data give
        no spread."""
        variance = (self.human_variance + self.simulation_variance) * self.targets.copies
        found = self.targets.misses(values) ** 2 @ (1 / variance)
        return np.asarray(found if self.targets.has_spread else found * np.nan)

    @property
    def smoothed_values(self) -> FloatArray:
        """The smoothed model values, as (candidates, points)."""
        return self._surface(self.evaluations.places)

    @cached_property
    def candidates_excess(self) -> FloatArray:
        return self.smoothed(self.evaluations.places) - self.least

    @cached_property
    def best(self) -> int:
        """The index of the candidate with the lowest smoothed error. Raw errors are partly
        chance."""
        plausible = self.measured <= self.measured.min() + _MOST_SMOOTHED_AWAY
        return int(np.argmin(np.where(plausible, self.candidates_excess, np.inf)))

    @property
    def limit(self) -> float:
        """The excess at the ends of a 95 % interval. It is wider if the noise is estimated."""
        df = float(self.targets.spread_df.sum())
        if not self.targets.has_spread and self.df >= 1:
            df = self.df
        return float(t.ppf(0.975, min(df, 1e6)) ** 2)

    def _freedom(self, evidence: FloatArray) -> float:
        return max(round(float(evidence.sum()), 9) - self.size, 0.0)

    def _at(self, place: FloatArray) -> float:
        return float(self.smoothed(place[None])[0])

    def _error(self, values: FloatArray) -> FloatArray:
        return np.asarray(self.targets.misses(values) ** 2 @ (1 / self._variance))

    def _weigh(self) -> None:
        known, targets = self.evaluations, self.targets
        sampled, tried = self._surface(self.samples), self._surface(known.places)
        for _ in range(3):
            fitted = sampled[np.argmin(self._error(sampled))]
            order = np.argsort(self._error(tried))
            simulated = _typical(known.variances[order], known.censored[order], 2 * self.size + 3)
            if not np.isnan(known.trials).any():
                between = np.median(known.variances / binomial_variance(known.values, known.trials))
                simulated = max(between, 1) * binomial_variance(fitted, known.trials[0])
            self.simulation_variance = np.maximum(simulated, 1e-24)
            self.human_variance = targets.variance(fitted)
            known_variance = self.human_variance + self.simulation_variance
            # A human limit that the best values satisfy adds no degree of freedom.
            self.df = self._freedom(~targets.beyond_limit(fitted) / targets.copies)
            self.extra_variance = self._extra(
                targets.misses(fitted) ** 2 / targets.copies, known_variance
            )
            self._variance = (known_variance + self.extra_variance) * targets.copies

    def _extra(self, squares: FloatArray, variance: FloatArray) -> float:
        """Return the extra variance that lowers chi-square to its degrees of freedom, if one is
        estimated."""
        error, df = np.sum(squares / variance), max(self.df, 1)
        unknown = not self.targets.has_spread and self.df >= 1
        if error <= df or not (unknown or chi2.sf(error, df) < P_MISFIT):
            return 0.0
        most = float(squares.sum()) / df
        share = brentq(lambda share: np.sum(squares / (variance + share * most)) - df, 0, 1.01)
        return float(share * most)

    def _explore(self) -> FloatArray:
        """Sample the error evenly, find its minimum, and then sample repeatedly around the low
        points.

        The repeated sampling fills a valley of any shape.
        """
        generator, size = np.random.default_rng(0), self.size
        even = qmc.Sobol(size, scramble=False).random_base2(min(7 + 2 * size, 12))
        places = np.vstack([self.evaluations.places, even])
        errors = self.smoothed(places)
        start = places[np.argmin(errors)]
        lowest = minimize(self._at, start, method="L-BFGS-B", bounds=[(0, 1)] * size)
        places, errors = np.vstack([places, lowest.x]), np.r_[errors, lowest.fun]
        for _ in range(_GENERATIONS):
            level = max(errors.min() + 1.5 * max(self.limit, NEAR), np.sort(errors)[4 * size])
            low, inside = places[errors <= level], places[errors <= errors.min() + self.limit]
            ends = inside[np.r_[inside.argmin(axis=0), inside.argmax(axis=0)]]
            count = _OFFSPRING * size
            parents, one, other = low[generator.integers(len(low), size=(3, count))]
            parents[: count // 3] = ends[generator.integers(len(ends), size=count // 3)]
            strides = 10 ** generator.uniform(-1.5, 0, (count, 1))
            offspring = np.clip(parents + strides * (one - other), 0, 1)
            places, errors = np.vstack([places, offspring]), np.r_[errors, self.smoothed(offspring)]
        return places


def _typical(variances: FloatArray, censored: Mask, count: int) -> FloatArray:
    """Return each point's median variance over the first `count` candidates that have a value
    there."""
    found = np.array(
        [
            np.median(column[~lacks][:count]) if not lacks.all() else np.nan
            for column, lacks in zip(variances.T, censored.T, strict=True)
        ]
    )
    others = variances.min() / 9 if np.isnan(found).all() else np.nanmedian(found)
    return np.where(np.isnan(found), others, found)
