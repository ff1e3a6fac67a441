"""Intervals from each subject's influence on a statistic.

For a statistic that is nearly a sum over subjects, the variance and skewness that a bootstrap
would estimate have closed forms. They cost one pass, and differences between two predictors are
paired by subtracting influences.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit, logit, ndtri

from ..base.result import Estimate, tail_probabilities
from ..outcomes.outcome import Outcome

_MOST_SKEWNESS = 0.35  # beyond this the correction for it is itself unstable


class Linearised(NamedTuple):
    """A statistic, and what each row adds to its sampling error."""

    value: float
    influence: np.ndarray

    def minus(self, other: "Linearised") -> "Linearised":
        return Linearised(self.value - other.value, self.influence - other.influence)

    def times(self, factor: float) -> "Linearised":
        return Linearised(self.value * factor, self.influence * factor)


class Sample(NamedTuple):
    """How the rows were drawn: so many cases and controls, as whole subjects."""

    is_case: np.ndarray
    subject: np.ndarray | None  # each row's subject, numbered from 0, if any has several rows
    weight: np.ndarray
    training_noise: float = 0.0  # the share by which it raises every variance
    is_weighted: bool = False  # whether a weight says how many a row stands for, not how many it is

    @classmethod
    def of(cls, outcome: Outcome, training_noise: float = 0.0) -> "Sample":
        is_weighted = outcome.stands_for is not None
        return cls(outcome.sides, outcome.subject, outcome.weight, training_noise, is_weighted)

    def as_counts(self, among: np.ndarray) -> np.ndarray:
        """The weights of these rows, scaled to sum to the subjects that they are worth (Kish)."""
        weight = self.weight * among
        totals = self.by_subject(weight)
        return weight * (totals.sum() / (totals @ totals or 1) if self.is_weighted else 1)

    def of_own_class(self, values: np.ndarray | float) -> np.ndarray:
        """For each row, the weighted sum of `values` over its class."""
        return np.bincount(self.is_case, values * self.weight)[self.is_case.view(np.uint8)]

    def centred(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return values - self.of_own_class(values) / self.of_own_class(1.0)

    def class_sum(self, values: np.ndarray) -> Linearised:
        """The sum over subjects, with the numbers of cases and controls held fixed."""
        return Linearised(float(values @ self.weight), self.centred(values) * self.weight)

    def class_average(self, values: np.ndarray) -> Linearised:
        """The average of the mean among cases and the mean among controls."""
        return self.class_sum(values / (2 * self.of_own_class(1.0)))

    def by_subject(self, values: np.ndarray) -> np.ndarray:
        return values if self.subject is None else np.bincount(self.subject, values)

    def trials(self, event: np.ndarray, among: np.ndarray) -> float:
        """The independent trials that the rows `among` are worth, for the share with `event`.

        With several rows a subject, that is from one a subject to one a row (Korn and Graubard
        1998). Both arrays may hold parts of a row.
        """
        tries = self.by_subject(among * self.weight)
        trials = tries.sum()
        if self.subject is not None or self.is_weighted:
            hits = self.by_subject(event * among * self.weight)
            share = hits.sum() / trials
            variance = ((hits - share * tries) ** 2).sum() / trials**2
            worth = share * (1 - share) / variance if variance > 1e-15 else 0
            evenly = trials**2 / (tries @ tries)
            if self.is_weighted:  # the rows that err may be those that weigh most
                trials = min(worth or evenly, evenly)
            else:
                trials = np.clip(worth, evenly, among[self.weight > 0].sum())
        return float(trials / (1 + self.training_noise))

    def _spread(self, statistic: Linearised) -> tuple[float, float, float]:
        """Standard error, skewness and degrees of freedom."""
        influence = self.by_subject(statistic.influence)[self.by_subject(self.weight) > 0]
        count, squares = len(influence), influence * influence
        total = squares.sum()
        if not 0 < total < np.inf or count < 3:
            return 0.0 if total == 0 else np.nan, 0.0, 1.0
        # Satterthwaite's degrees of freedom: few when a handful of subjects make up the variance.
        excess = squares @ squares / total**2 - 1 / count
        df = np.clip(2 / max(excess, 1e-300), 2, count - 2 + (count == 3))
        variance = total * count / (count - 2) * (1 + self.training_noise)
        skewness = np.clip(squares @ influence / total**1.5, -_MOST_SKEWNESS, _MOST_SKEWNESS)
        return np.sqrt(variance), skewness, df

    def standard_error(self, statistic: Linearised) -> float:
        return float(self._spread(statistic)[0])

    def estimate(self, statistic: Linearised, confidence: float) -> Estimate:
        """A t interval, with Hall's (1992) correction for skewness."""
        error, skewness, df = self._spread(statistic)
        t = stats.t.ppf(tail_probabilities(confidence), df)[::-1]
        if abs(skewness) > 1e-6:
            t = 3 / skewness * (np.cbrt(1 + skewness * (t - skewness / 6)) - 1)
        return Estimate(statistic.value, *(statistic.value - error * t).tolist())

    def symmetric(self, statistic: Linearised, confidence: float) -> Estimate:
        """A plain t interval, for a fitted slope, whose own bias offsets its skewness."""
        error, _, df = self._spread(statistic)
        ends = statistic.value + error * stats.t.ppf(tail_probabilities(confidence), df)
        return Estimate(statistic.value, *ends.tolist())

    def proportion(self, statistic: Linearised, confidence: float) -> Estimate:
        """A t interval on the logit scale, for a statistic between 0 and 1."""
        error, _, df = self._spread(statistic)
        pairs = min(self.subjects(self.is_case), self.subjects(~self.is_case))
        return Estimate(*map(float, share_of_pairs(statistic.value, error, df, pairs, confidence)))

    def subjects(self, rows: np.ndarray) -> int:
        rows = rows & (self.weight > 0)
        return int(rows.sum()) if self.subject is None else len(np.unique(self.subject[rows]))


def share_of_pairs(value: Any, error: Any, df: Any, pairs: Any, confidence: float) -> np.ndarray:
    """C and its limits, for one score or for many. `pairs` is the size of the smaller class."""
    tails, inside = tail_probabilities(confidence), (value > 1e-12) & (value < 1 - 1e-12)
    safe = np.where(inside, value, 0.5)
    reach = stats.t.ppf(tails[1], df) * error / (safe * (1 - safe))
    # If no pair is out of order, disjoint pairs are independent, which gives an exact bound.
    end, bound = np.round(value), tails[0] ** (1 / pairs)
    return np.where(
        inside,
        [value, expit(logit(safe) - reach), expit(logit(safe) + reach)],
        [end, end * bound, 1 - (1 - end) * bound],
    )


def exact_proportion(successes: float, trials: float, confidence: float) -> Estimate:
    """A binomial proportion with Clopper and Pearson's interval."""
    low, high = tail_probabilities(confidence)
    return Estimate(
        successes / trials if trials else np.nan,
        float(stats.beta.ppf(low, successes, trials - successes + 1)) if successes else 0.0,
        float(stats.beta.ppf(high, successes + 1, trials - successes))
        if successes < trials
        else 1.0,
    )


def score_interval(share: float, trials: float, confidence: float) -> Estimate:
    """Wilson's interval, for a share whose error is to be combined with another."""
    prior = ndtri(tail_probabilities(confidence)[1]) ** 2 / trials
    centre, reach = share + prior / 2, np.sqrt(prior * share * (1 - share) + prior**2 / 4)
    return Estimate(share, *(np.array([centre - reach, centre + reach]) / (1 + prior)).tolist())


def widened(share: Estimate, below: float, above: float) -> Estimate:
    """With a second, independent error on each side."""
    value, lower, upper = share
    below, above = math.hypot(value - lower, below), math.hypot(upper - value, above)
    return Estimate(value, max(value - below, 0.0), min(value + above, 1.0))
