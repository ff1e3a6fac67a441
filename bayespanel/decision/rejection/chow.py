"""Chow's rule: answer only where the expected cost of the best answer is below that of none."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from ...base.checks import require_share
from ...data.frames import as_rows, require_aligned
from ...fitting.estimators import adopt, fit_copy, stated_case
from ...fitting.per_row import TakesGroups
from ...outcomes.classes import read_classes
from ...outcomes.reading import read_outcome
from ...runtime.seeds import Seed, spawn_seeds


class ChowClassifier(TakesGroups, ClassifierMixin, BaseEstimator):
    """Rejection around any classifier with probabilities. It is the best rule if they are right.

    Parameters
    ----------
    estimator : classifier with `predict_proba`
    cost : float
        Of a rejection.
    false_negative_cost, false_positive_cost : float
        Of missing a case, and of calling a control a case. They need two classes and `case`.
    prevalence : float, optional
        Where the test will be used. Probabilities are shifted to it from the training share.
    """

    def __init__(
        self,
        estimator: Any,
        cost: float = 0.1,
        *,
        false_negative_cost: float = 1.0,
        false_positive_cost: float = 1.0,
        prevalence: float | None = None,
        case: Any = None,
        random_state: Seed = 0,
    ) -> None:
        self.estimator = estimator
        self.cost = cost
        self.false_negative_cost = false_negative_cost
        self.false_positive_cost = false_positive_cost
        self.prevalence = prevalence
        self.case = case
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags, tags.classifier_tags = inner.input_tags, inner.classifier_tags
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        if not min(self.cost, self.false_negative_cost, self.false_positive_cost) > 0:
            raise ValueError("Every cost must be positive.")
        if not hasattr(self.estimator, "predict_proba"):
            raise ValueError(
                "Chow's rule needs probabilities. Use RejectingClassifier, which does not."
            )
        require_share(self.prevalence, "prevalence")
        self.classes_, codes = read_classes(y)
        # What it costs to miss each class, and how much commoner each will be than in training.
        self.miss_costs_, self.weights_ = (
            np.full(len(self.classes_), float(self.false_negative_cost)),
            np.ones(len(self.classes_)),
        )
        if self.prevalence is not None or self.false_negative_cost != self.false_positive_cost:
            is_case = self.classes_ == read_outcome(y, stated_case(self)).case
            self.miss_costs_[~is_case] = self.false_positive_cost
            if self.prevalence is not None:
                self.weights_ = np.where(
                    is_case, self.prevalence, 1 - self.prevalence
                ) / np.bincount(codes)
        X, seed = as_rows(X), spawn_seeds(self.random_state, 1)[0]
        require_aligned(y, X, "X")
        labels, groups = self.classes_[codes], None if groups is None else np.asarray(groups)
        adopt(self, fit_copy(self.estimator, X, labels, seed, as_fold=False, groups=groups))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """The estimator's probabilities, at `prevalence` if one was stated."""
        check_is_fitted(self, "estimator_")
        weighted = self.estimator_.predict_proba(X) * self.weights_
        return weighted / weighted.sum(axis=1, keepdims=True)

    def _expected_costs(self, X: Any) -> np.ndarray:
        at_stake = self.predict_proba(X) * self.miss_costs_
        return at_stake.sum(axis=1, keepdims=True) - at_stake

    def predict(self, X: Any) -> np.ndarray:
        """The answer with the least expected cost, for rejected subjects too."""
        best = self._expected_costs(X).argmin(axis=1)
        return self.classes_[best]

    def certainty(self, X: Any) -> np.ndarray:
        """What answering is expected to save over rejecting."""
        return self.cost - self._expected_costs(X).min(axis=1)

    def reject(self, X: Any) -> np.ndarray:
        """Who is indeterminate; shape (subjects,)."""
        return self.certainty(X) <= 0
