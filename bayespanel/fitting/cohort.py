"""Subjects with known outcomes, checked once for all the fits that will use them."""

from dataclasses import dataclass, replace
from typing import Any, Generic, Self

import numpy as np

from ..base.cautions import silenced
from ..data.frames import as_rows, require_aligned, take_rows, with_settled_kinds
from ..outcomes.binary import labels_of
from ..outcomes.censored import CensoredOutcome
from ..outcomes.continuous import ContinuousOutcome
from ..outcomes.reading import AnyOutcome
from ..runtime.cluster import Bulky
from .covariates import MissingCovariateWarning, with_covariates
from .design import at_no_site, outcome_for, with_design
from .estimators import case_scores, fit_copy, parameters_called, with_case
from .per_row import weighs_rows


@dataclass(frozen=True, eq=False)
class Cohort(Bulky, Generic[AnyOutcome]):
    X: Any
    outcome: AnyOutcome

    @staticmethod
    def of(
        X: Any, y: Any, groups: Any, case: Any, *estimators: Any, may_guess: bool = False
    ) -> "Cohort[Any]":
        """With the design that the `estimators` name."""
        first = next(iter(estimators), None)
        outcome, X = outcome_for(first, y, case, groups, None, may_guess=may_guess), as_rows(X)
        require_aligned(y, X, "X")
        return Cohort(with_settled_kinds(X), with_design(outcome, X, *estimators))

    @property
    def groups(self) -> np.ndarray | None:
        return self.outcome.subject

    @property
    def is_continuous(self) -> bool:
        return isinstance(self.outcome, ContinuousOutcome)

    @property
    def case(self) -> Any:
        return getattr(self.outcome, "case", None)

    @property
    def stated_case(self) -> Any:
        return getattr(self.outcome, "stated_case", None)

    def _with(self, outcome: AnyOutcome) -> Self:
        return self if outcome is self.outcome else replace(self, outcome=outcome)

    def for_judging(self, estimator: Any) -> Self:
        """With only those rows counted that have the estimator's covariates."""
        return self._with(with_covariates(self.outcome, estimator, self.X))

    def making_up_for(self, *held_out: np.ndarray) -> Self:
        """For fits that leave out these rows; see `Outcome.making_up_for`."""
        return self._with(self.outcome.making_up_for(np.concatenate(held_out)))

    def prior_log_odds(self, estimator: Any, rows: np.ndarray) -> float:
        """The share of cases that `estimator` meets when it is fitted to these rows."""
        own = self.outcome.take(rows)
        return (own if weighs_rows(estimator) else replace(own, subject=None)).null_fit

    def scores(self, fitted: Any, rows: np.ndarray | None = None) -> np.ndarray:
        """They rise towards the case, or predict a continuous outcome. Sites have no say."""
        X = at_no_site(fitted, self.X if rows is None else take_rows(self.X, rows))
        return fitted.predict(X) if self.is_continuous else case_scores(fitted, X, self.case)

    def to_be_cut(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Of a continuous outcome, it is the size of the error that a promise bounds."""
        return np.abs(scores - self.outcome.response[rows]) if self.is_continuous else scores

    def fit(self, estimator: Any, rows: np.ndarray, seed: int, *, as_fold: bool = True) -> Any:
        """Fit a copy of `estimator` to these rows; see `fit_copy`."""
        own = self.outcome.take(rows)
        y, weight = own.y, own.sample_weight
        if isinstance(own, CensoredOutcome) and not parameters_called(estimator, "case"):
            if not weighs_rows(estimator):
                raise ValueError(
                    f"{type(estimator).__name__} takes neither censored times nor the "
                    "sample_weight that would allow for them. Choose another classifier."
                )
            y, weight = labels_of(own.is_case, own.classes, own.case), own.weight
        with silenced(*[MissingCovariateWarning] * as_fold):
            return fit_copy(
                with_case(estimator, self.stated_case),
                take_rows(self.X, rows),
                y,
                seed,
                as_fold=as_fold,
                groups=own.subject,
                sample_weight=weight,
                shares=None if own.subject is None else own.weight,
            )
