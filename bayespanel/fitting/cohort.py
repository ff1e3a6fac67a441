"""Subjects with known outcomes, checked once for all the fits that will use them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..base.cautions import silenced
from ..data.frames import as_rows, require_aligned, take_rows, with_settled_kinds
from ..outcomes.binary import BinaryOutcome, read_outcome
from ..runtime.cluster import Bulky
from .covariates import MissingCovariateWarning, with_covariates
from .estimators import fit_copy, weighs_rows, with_case


@dataclass(frozen=True, eq=False)
class Cohort(Bulky):
    X: Any
    outcome: BinaryOutcome

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any, case: Any, *, may_guess: bool = False) -> Self:
        outcome, X = read_outcome(y, case, groups, may_guess=may_guess), as_rows(X)
        require_aligned(y, X, "X")
        return cls(with_settled_kinds(X), outcome)

    @property
    def groups(self) -> np.ndarray | None:
        return self.outcome.subject

    def for_judging(self, estimator: Any) -> Self:
        """With only those rows counted that have the estimator's covariates."""
        outcome = with_covariates(self.outcome, estimator, self.X)
        return self if outcome is self.outcome else replace(self, outcome=outcome)

    def prior_log_odds(self, estimator: Any, rows: np.ndarray) -> float:
        """The share of cases that `estimator` meets when it is fitted to these rows."""
        own = self.outcome.take(rows)
        return (own if weighs_rows(estimator) else replace(own, subject=None)).null_fit

    def fit(self, estimator: Any, rows: np.ndarray, seed: int, *, as_fold: bool = True) -> Any:
        """Fit a copy of `estimator` to these rows; see `fit_copy`."""
        own = self.outcome.take(rows)
        with silenced(*[MissingCovariateWarning] * as_fold):
            return fit_copy(
                with_case(estimator, own.stated_case),
                take_rows(self.X, rows),
                own.y,
                seed,
                as_fold=as_fold,
                groups=own.subject,
                sample_weight=own.sample_weight,
                shares=None if own.subject is None else own.weight,
            )
