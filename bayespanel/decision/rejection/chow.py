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
from ..abstaining import MayReject


class ChowClassifier(MayReject, TakesGroups, ClassifierMixin, BaseEstimator):
    """Rejection around any classifier with probabilities. It is the best rule if they are right.

    Parameters
    ----------
    estimator : classifier
        It needs `predict_proba`.
    cost : float, default=0.1
        Of a rejection.
    false_negative_cost : float, default=1.0
        Of missing a case. Unequal costs need two classes and `case`.
    false_positive_cost : float, default=1.0
        Of calling a control a case.
    prevalence : float, optional
        Where the test will be used. Probabilities are shifted to it from the training share.
    case : label, optional
        The label of a case; by default the estimator's. 0/1 and booleans need none.
    random_state : int, Generator or None, default=0
        The seed.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> rule = bp.ChowClassifier(LogisticRegression(), cost=0.1).fit(X, y)
    >>> bool(0 < rule.reject(X).mean() < 0.5)
    True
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
        """Fit a copy of the estimator.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.
        y : array of shape (subjects,)
            Each row's label.
        groups : array of shape (subjects,), optional
            Who each row came from. A subject's rows stay together, and count as one.

        Returns
        -------
        self
            Fitted.
        """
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
        """The estimator's probabilities, at `prevalence` if one was stated.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects, classes)
            In the order of `classes_`.
        """
        check_is_fitted(self, "estimator_")
        weighted = self.estimator_.predict_proba(X) * self.weights_
        return weighted / weighted.sum(axis=1, keepdims=True)

    def _expected_costs(self, X: Any) -> np.ndarray:
        at_stake = self.predict_proba(X) * self.miss_costs_
        return at_stake.sum(axis=1, keepdims=True) - at_stake

    def predict(self, X: Any) -> np.ndarray:
        """The answer with the least expected cost, for rejected subjects too.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            One of `classes_` for each.
        """
        best = self._expected_costs(X).argmin(axis=1)
        return self.classes_[best]

    def certainty(self, X: Any) -> np.ndarray:
        """What answering is expected to save over rejecting.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            Positive where an answer is given.
        """
        return self.cost - self._expected_costs(X).min(axis=1)
