"""Correct answers by stimulus value, and what they show before any shape is assumed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hearsim.base.units import FloatArray

_NEVER = 1e-12
"""The least probability of any answer, which keeps logarithms finite."""


@dataclass(frozen=True, eq=False)
class Counts:
    """Trials and correct answers at ascending values of `x`, whose ends may be infinite."""

    x: FloatArray
    trials: FloatArray
    correct: FloatArray

    @classmethod
    def of(cls, x: FloatArray, correct: NDArray[np.bool_]) -> "Counts":
        values, trials = np.unique(x, return_counts=True)
        hits = np.bincount(np.searchsorted(values, x[correct]), minlength=len(values))
        counts = cls(values, trials.astype(float), hits.astype(float))
        # A staircase comes back to a value with a different rounding error.
        tolerance = 1e-11 * np.abs(values[np.isfinite(values)]).max(initial=0)
        return counts._merged(np.diff(values) > tolerance) if len(values) else counts

    def _merged(self, apart: NDArray[np.bool_]) -> "Counts":
        if apart.all():
            return self
        starts = np.flatnonzero(np.r_[True, apart])
        trials = np.add.reduceat(self.trials, starts)
        x = np.add.reduceat(self.x * self.trials, starts) / trials
        return Counts(x, trials, np.add.reduceat(self.correct, starts))

    def pooled(self, groups: int) -> "Counts":
        """Neighbours joined into about `groups` groups of equal size, if there are more values."""
        if len(self.x) <= groups:
            return self
        group = (np.cumsum(self.trials) - self.trials / 2) * groups // self.trials.sum()
        return self._merged((np.diff(group) > 0) | np.isinf(np.diff(self.x)))

    def mirrored(self) -> "Counts":
        return Counts(-self.x[::-1], self.trials[::-1], self.correct[::-1])

    @property
    def finite_x(self) -> FloatArray:
        return self.x[np.isfinite(self.x)]

    @property
    def proportion(self) -> FloatArray:
        return self.correct / self.trials

    def log_likelihood(self, p: FloatArray) -> FloatArray:
        """Return the log likelihood of the probabilities `p`, whose last axis runs over the
        values."""
        p = np.clip(p, _NEVER, 1 - _NEVER)
        wrong = self.trials - self.correct
        return np.asarray(
            np.einsum("...i,i", np.log(p), self.correct) + np.einsum("...i,i", np.log(1 - p), wrong)
        )

    def deviance(self, p: FloatArray) -> float:
        return float(2 * (self.log_likelihood(self.proportion) - self.log_likelihood(p)))

    def misfit(self, p: FloatArray, df: int) -> tuple[float, float]:
        """Pearson's chi-square per degree of freedom, and the chance of one as large.

        The reference distribution is scaled to the statistic's exact binomial variance, because
        the plain one is far off with few trials or near the ceiling.
        """
        from scipy.special import chdtrc

        if df < 1:
            return 1.0, 1.0
        pq = np.maximum(p * (1 - p), _NEVER)
        chi_square = float(np.sum(self.trials * (self.proportion - p) ** 2 / pq))
        # One error where hardly any is expected must count as a misfit, not as a wide variance.
        variance = 2 + (1 - 6 * pq) / np.maximum(self.trials * pq, 0.5)
        scale = max(float(variance.mean()) / 2, 0.5)
        return chi_square / df, float(chdtrc(df / scale, chi_square / scale))

    def isotonic(self) -> FloatArray:
        """The likeliest proportions that never fall, by pooling adjacent violators."""
        blocks: list[tuple[float, float, int]] = []
        for correct, trials in zip(self.correct.tolist(), self.trials.tolist(), strict=True):
            size = 1
            while blocks and blocks[-1][0] * trials >= correct * blocks[-1][1]:
                last = blocks.pop()
                correct, trials, size = correct + last[0], trials + last[1], size + last[2]
            blocks.append((correct, trials, size))
        return np.repeat([block[0] / block[1] for block in blocks], [block[2] for block in blocks])

    def p_flat(self) -> float:
        """The chance of so clear a rise if the value made no difference.

        This is Bartholomew's likelihood ratio test: a mixture of chi-squares, weighted by the
        chance that flat data pool into each number of blocks.
        """
        from scipy.special import chdtrc

        flat = np.full(len(self.x), self.correct.sum() / self.trials.sum())
        gain = max(self.deviance(flat) - self.deviance(self.isotonic()), 0.0)
        weights: FloatArray = np.ones(1)
        for size in range(2, len(self.x) + 1):
            weights = np.convolve(weights, [1 - 1 / size, 1 / size])
        return float(weights[1:] @ chdtrc(np.arange(1, len(weights)), gain))

    def clearly_falls(self) -> bool:
        """Whether the proportions depart from every rising curve, reliably and by 5 points."""
        rising = self.isotonic()
        if np.abs(self.proportion - rising).max() < 0.05:
            return False
        uncertain = rising[(rising > 0) & (rising < 1)]
        return self.misfit(rising, len(uncertain) - len(np.unique(uncertain)))[1] < 0.005

    def p_at_most(self, p: float, top_trials: float) -> float:
        """The chance of doing so well, with accuracy `p`, at the highest values.

        Whole values are taken from the top until they hold `top_trials` trials.
        """
        from scipy.special import betainc

        trials, correct = np.cumsum(self.trials[::-1]), np.cumsum(self.correct[::-1])
        last = min(int(np.searchsorted(trials, top_trials)), len(trials) - 1)
        if correct[last] == 0:
            return 1.0
        return float(betainc(correct[last], trials[last] - correct[last] + 1, p))

    def contradicts(self, threshold: float, target: float) -> bool:
        """Whether accuracy at some value is far on the wrong side of a curve through this point."""
        wrong_side = (self.proportion - target) * np.sign(threshold - self.x)
        # Allow 2 points for an imperfect shape, and for luck 4 of the largest standard errors.
        return bool(np.any(wrong_side > 0.02 + 4 * np.sqrt(0.25 / self.trials)))
