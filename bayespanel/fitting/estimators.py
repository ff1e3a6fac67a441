"""Fitting and scoring any scikit-learn classifier in terms of cases and controls."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags

from ..outcomes.binary import BinaryOutcome, labels_of, require_case
from ..outcomes.calls import NO_RISK
from .per_row import TakesGroups, fit_rows


class BinaryClassifier(TakesGroups, ClassifierMixin, BaseEstimator):
    """A two-class estimator that knows which of its `classes_` is the case."""

    classes_: np.ndarray
    case_: Any
    stated_case_: Any  # None if `case_` is only the later label

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        return tags

    def _adopt_labels(self, outcome: BinaryOutcome) -> None:
        self.classes_, self.case_ = outcome.classes, outcome.case
        self.stated_case_ = outcome.stated_case

    def _labels(self, is_case: np.ndarray) -> np.ndarray:
        return labels_of(is_case, self.classes_, self.case_)


class LogOddsClassifier(BinaryClassifier, ABC):
    """scikit-learn's prediction methods, for an estimator that gives the log odds of the case."""

    @abstractmethod
    def _log_odds(self, X: Any) -> np.ndarray: ...

    def log_odds(self, X: Any) -> np.ndarray:
        """The logit of the risk of being a case.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            In nats.
        """
        log_odds = self._log_odds(X)
        require_case(self.classes_, self.stated_case_)
        return log_odds

    def decision_function(self, X: Any) -> np.ndarray:
        """Log odds of `classes_[1]`, whichever label is the case.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            In nats.
        """
        return self._log_odds(X) * case_sign(self, self.case_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects, 2)
            In the order of `classes_`.
        """
        require_risks(self)
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def predict_risk(self, X: Any) -> np.ndarray:
        """The probability of being a case.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            At the prevalence of the training subjects.
        """
        require_risks(self)
        return expit(self.log_odds(X))

    def predict(self, X: Any) -> np.ndarray:
        """The likelier label. For a cut-off with a promise, see `NeymanPearsonClassifier`.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            One of `classes_` for each.
        """
        require_risks(self)
        chosen = (self.decision_function(X) > 0).astype(int)
        return self.classes_[chosen]


def require_risks(estimator: Any) -> None:
    if any(column is not None for column in parameters_called(estimator, "matched_sets").values()):
        raise ValueError(NO_RISK)


def case_sign(fitted: Any, case: Any) -> int:
    return 1 if fitted.classes_[1] == case else -1


def parameters_called(estimator: Any, name: str) -> dict[str, Any]:
    """A parameter of `estimator` and of every estimator inside it, under its nested names."""
    parameters = estimator.get_params(deep=True)
    return {path: value for path, value in parameters.items() if path.split("__")[-1] == name}


def fit_copy(estimator: Any, X: Any, y: Any, seed: int, *, as_fold: bool, **per_row: Any) -> Any:
    """Fit a copy of `estimator`, giving `seed` to any part of it that was left unseeded.

    `as_fold` says that only the copy's predictions will be used, so a sampler may stop sooner.
    """
    copy = clone(estimator)
    seeds = parameters_called(copy, "random_state")
    copy.set_params(**{path: seed for path, stated in seeds.items() if stated is None})
    if as_fold:
        copy.set_params(**dict.fromkeys(parameters_called(copy, "converge_on"), "predictions"))
    return fit_rows(copy, X, y, **per_row)


def case_scores(fitted: Any, X: Any, case: Any) -> np.ndarray:
    """Scores that rise towards the case, on whatever scale the estimator has."""
    if hasattr(fitted, "decision_function"):
        return np.ravel(fitted.decision_function(X)).astype(float) * case_sign(fitted, case)
    return fitted.predict_proba(X)[:, list(fitted.classes_).index(case)].astype(float)


def case_log_odds(fitted: Any, X: Any, case: Any) -> np.ndarray:
    """The log odds of the case, taken from `decision_function` where that is what it holds.

    Probabilities round to 1 beyond 37 nats, which would turn a large loss into an infinite one.
    """
    if isinstance(fitted, LogOddsClassifier):
        return case_scores(fitted, X, case)
    if not hasattr(fitted, "predict_proba"):
        raise ValueError(
            f"{type(fitted).__name__} gives no probabilities. Wrap it in CalibratedClassifierCV."
        )
    risk = fitted.predict_proba(X)[:, list(fitted.classes_).index(case)].astype(float)
    if hasattr(fitted, "decision_function"):
        scores = case_scores(fitted, X, case)
        if np.allclose(expit(scores), risk, rtol=0, atol=1e-6):
            return scores
    return logit(risk)


def diagnostics_of(fitted: Any) -> tuple[Any, ...]:
    """The sampler diagnostics of a fitted estimator: one, or none if it has no sampler."""
    last = (
        fitted[-1] if isinstance(fitted, Pipeline) else getattr(fitted, "best_estimator_", fitted)
    )
    found = getattr(last, "diagnostics_", None)
    return () if found is None else (found,)


def with_case(estimator: Any, case: Any) -> Any:
    """An unfitted copy in which every part that takes a `case` has this one."""
    return clone(estimator).set_params(**dict.fromkeys(parameters_called(estimator, "case"), case))


def adopt(wrapper: Any, fitted: Any) -> None:
    """Give a wrapper its fitted estimator, with that estimator's diagnostics and columns."""
    wrapper.estimator_, wrapper.diagnostics_ = fitted, next(iter(diagnostics_of(fitted)), None)
    for name in "n_features_in_", "feature_names_in_":
        if hasattr(fitted, name):
            setattr(wrapper, name, getattr(fitted, name))


def stated_case(estimator: Any, case: Any = None) -> Any:
    """`case`, or failing that the one given to `estimator` or to an estimator inside it."""
    stated = case, *parameters_called(estimator, "case").values()
    return next((value for value in stated if value is not None), None)
