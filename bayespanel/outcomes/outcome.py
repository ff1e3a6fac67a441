"""What was observed of each row: one record that is sliced whole, whatever the design."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..base.limits import MAX_SUBJECTS
from ..base.messages import listed
from ..data.frames import require_aligned
from ..data.splits import group_codes, row_shares
from .likelihood import Likelihood

# Fixed, so that a study's plan and its cut-off count the same subjects.
_THINNING_SEED = 0x7417_1A9
_LEAST_CHANCE_TO_STAY = 0.1


class Trials(NamedTuple):
    """The terms of the likelihood, as the engines take them. A row may give several, or none."""

    likelihood: Likelihood
    row: np.ndarray
    response: np.ndarray
    weight: np.ndarray
    offset: np.ndarray
    time: np.ndarray | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome(ABC):
    """Each array has one entry a row.

    `response`, `likelihood` and `weight` are what predictions are judged by. A model is fitted to
    the `trials`, which may know more.
    """

    response: np.ndarray
    subject: np.ndarray | None = None  # a code, if rows that belong together were named
    sample_weight: np.ndarray | None = None
    offset: np.ndarray | None = None  # a known part of the linear predictor
    counted: np.ndarray | None = None  # if some rows keep their place but have no weight
    site: np.ndarray | None = None  # its name
    sampling_weight: np.ndarray | None = None  # the inverse of the chance of being sampled

    likelihood: ClassVar[Likelihood]
    per_row: ClassVar[tuple[str, ...]] = (
        *("response", "subject", "sample_weight", "offset", "counted"),
        *("site", "sampling_weight"),
    )

    def __len__(self) -> int:
        return len(self.response)

    @property
    @abstractmethod
    def y(self) -> Any:
        """As an estimator's `fit` takes it."""

    @property
    def labels(self) -> np.ndarray:
        return self.response

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """What the design knows of each row, for a table."""
        known = {"site": self.site, "sampling_weight": self.sampling_weight}
        return {name: values for name, values in known.items() if values is not None}

    @property
    @abstractmethod
    def sides(self) -> np.ndarray:
        """Two kinds of row that may have been sampled apart; or all False."""

    @property
    def strata(self) -> np.ndarray:
        """The two kinds of row that every fold should have its share of."""
        return self.sides

    def take(self, rows: np.ndarray) -> Self:
        arrays = {name: getattr(self, name) for name in self.per_row}
        return replace(self, **{name: a[rows] for name, a in arrays.items() if a is not None})

    def among(self, rows: np.ndarray | None) -> Self:
        """With no weight on the other rows."""
        if rows is None or rows.all():
            return self
        return replace(self, counted=rows if self.counted is None else rows & self.counted)

    def fitted_among(self, rows: np.ndarray) -> Self:
        """`among`, less any rows that can tell a model nothing without the others."""
        return self.among(rows)

    @property
    def is_counted(self) -> np.ndarray:
        return np.ones(len(self), bool) if self.counted is None else self.counted

    @cached_property
    def frequency(self) -> np.ndarray:
        """How many subjects each row is. The rows of one subject and side share 1."""
        counted, shares = self.is_counted, np.zeros(len(self))
        subject = None if self.subject is None else self.subject[counted]
        shares[counted] = row_shares(self.sides[counted], subject)
        return shares if self.sample_weight is None else shares * self.sample_weight

    @property
    def stands_for(self) -> np.ndarray | None:
        """How many in the population each subject stands for, if that is not the same for all."""
        return self.sampling_weight

    @cached_property
    def weight(self) -> np.ndarray:
        """How much each row counts in the population, scaled to what the sample really tells."""
        if self.stands_for is None:
            return self.frequency
        weight = self.frequency * self.stands_for
        squares = (self.response - weight @ self.response / (weight.sum() or 1)) ** 2
        return weight * discount(weight * squares, self.stands_for)

    def _discount(self, weight: np.ndarray, factor: np.ndarray) -> np.ndarray:
        """For a fit. Each side has a scale of its own, as the intercept can make up for that."""
        sides = [discount(weight * (self.sides == side), factor) for side in (False, True)]
        return np.where(self.sides, sides[1], sides[0])

    @cached_property
    def fit_weight(self) -> np.ndarray:
        if self.sampling_weight is None:
            return self.frequency
        weight = self.frequency * self.sampling_weight
        return weight * self._discount(weight, self.sampling_weight)

    @property
    def is_weighted_by_outcome(self) -> bool:
        """Whether the fit's weights may depend on what happened to each subject."""
        is_weighted = self.sampling_weight is not None or self.sample_weight is not None
        return is_weighted and self.stands_for is not None

    @property
    def fit_shift(self) -> float:
        """By how much the linear predictor is higher under `fit_weight` than in the population."""
        return 0.0

    @cached_property
    def trials(self) -> Trials:
        offset = np.full(len(self), self.fit_shift) + (0 if self.offset is None else self.offset)
        return Trials(self.likelihood, np.arange(len(self)), self.response, self.fit_weight, offset)

    @property
    def as_regression(self) -> tuple[Likelihood, np.ndarray]:
        """A likelihood and a response, one a row, whose residuals show what a marker could add."""
        return self.trials.likelihood, self.trials.response * 1.0

    @property
    def blocks(self) -> np.ndarray | None:
        """Codes for the groups of rows within which effects are estimated."""
        return None if self.site is None else np.unique(self.site, return_inverse=True)[1]

    @property
    def mean(self) -> float:
        return float(np.average(self.response, weights=self.weight))

    @property
    def null_fit(self) -> float:
        """The best linear predictor that is the same for everyone, offsets aside."""
        return float(self.likelihood.link(self.mean))

    @property
    def information(self) -> float:
        """The curvature of the log-likelihood at the null, in a standardised column's effect."""
        mean = np.average(self.response, weights=self.fit_weight)
        return float(self.fit_weight.sum() * self.likelihood.variance(mean))

    def log_likelihood(
        self, rows: np.ndarray, eta: np.ndarray, draws: Mapping[str, Any]
    ) -> np.ndarray:
        """Of these rows, which are whole subjects, given each draw's `eta`; (draw, row)."""
        trials = self.trials
        density = trials.likelihood.log_density(trials.response[rows], eta + trials.offset[rows])
        return trials.weight[rows] * density

    def replicates(
        self, rows: np.ndarray, eta: np.ndarray, draws: Mapping[str, Any], rng: np.random.Generator
    ) -> np.ndarray:
        return self.likelihood.simulate(eta + self.fit_shift, rng).astype(np.int8)

    def _most_stood_for(self) -> np.ndarray:
        weight = np.ones(len(self)) if self.sampling_weight is None else self.sampling_weight
        most = [weight[self.sides == side].max(initial=0) for side in (False, True)]
        return np.where(self.sides, most[1], most[0])

    @cached_property
    def _fair_chance(self) -> np.ndarray:
        if self.stands_for is None:
            return np.ones(len(self))
        return self.stands_for / self._most_stood_for()

    @cached_property
    def fair(self) -> np.ndarray:
        """Rows thinned at random until, within each side, they are a plain sample."""
        luck = np.random.default_rng(_THINNING_SEED).random(len(self))
        return luck[group_codes(self.subject, len(self))] < self._fair_chance

    def making_up_for(self, held_out: np.ndarray) -> Self:
        """With weights by which the rest stand in for these `fair` rows, which are not typical."""
        if self.stands_for is None:
            return self
        stays = np.ones(len(self))
        for member in self.sides, ~self.sides:
            if count := member[held_out].sum():
                chance = self._fair_chance * member
                stays -= chance * count / (chance @ self.frequency)
        factor = 1 / stays.clip(_LEAST_CHANCE_TO_STAY)
        return replace(self, sample_weight=factor * self._discount(self.fit_weight, factor))


def discount(information: np.ndarray, factor: np.ndarray) -> float:
    """The scale at which weights claim the precision that a sandwich estimate would give them.

    `information` is each row's part, with its weight `factor` included.
    """
    variance = information @ factor
    return float(information.sum() / variance) if variance > 0 else 1.0


def checked_weights(sample_weight: ArrayLike | None, y: Any) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.ndim != 1:
        raise ValueError(f"sample_weight takes one number a row, not shape {weights.shape}.")
    require_aligned(
        y, sample_weight if hasattr(sample_weight, "iloc") else weights, "sample_weight"
    )
    if (invalid := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise ValueError(
            f"sample_weight is negative or missing at positions {listed(np.flatnonzero(invalid))}."
        )
    if not 0 < weights.sum() <= MAX_SUBJECTS:
        raise ValueError(
            "A weight is the number of subjects that a row counts as, so sample_weight must sum to "
            f"more than zero and at most {MAX_SUBJECTS:,}, not {weights.sum():g}. Rescale it."
        )
    return weights
