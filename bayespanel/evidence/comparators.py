"""The lasso and ridge regressions that a shrinkage model should be seen to beat."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.special import log_expit
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ..data.columns import Columns
from ..data.estimators import LogOddsClassifier
from ..data.frames import scoring_frame, training_frame
from ..data.labels import read_outcome
from ..data.preprocessing import Preprocessor
from ..data.splits import class_folds, subjects_of
from ..parallel import Seed
from .penalised import lasso_fits, lasso_penalties, ridge_fits

_PATIENCE = 5  # penalties past the best before the path is given up


class PenalizedClassifier(LogOddsClassifier):
    """Lasso or ridge logistic regression, preprocessed as `PanelClassifier` is.

    Covariates are not penalised. The penalty is the one with the best log-likelihood in an inner
    cross-validation, so cross-validating this estimator covers that choice.

    Parameters
    ----------
    penalty : {"lasso", "ridge"}
    case, covariates, markers, marker_transform
        As for `PanelClassifier`.
    cv : int
        Inner folds; fewer if a class is too small.

    Attributes
    ----------
    coef_ : Series
        Log odds ratios per SD, towards the case.
    strength_ : float
        The chosen penalty, per subject.
    """

    def __init__(
        self,
        penalty: Literal["lasso", "ridge"] = "lasso",
        *,
        case: Any = None,
        covariates: Columns = None,
        markers: Columns = None,
        marker_transform: str | Mapping[str, str] = "auto",
        cv: int = 5,
        random_state: Seed = 0,
    ) -> None:
        self.penalty = penalty
        self.case = case
        self.covariates = covariates
        self.markers = markers
        self.marker_transform = marker_transform
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        if self.penalty not in ("lasso", "ridge"):
            raise ValueError(f'penalty takes "lasso" or "ridge", not {self.penalty!r}.')
        outcome = read_outcome(y, self.case, may_guess=True)
        frame, is_case = training_frame(self, X, y), outcome.is_case
        self.classes_, self.case_ = outcome.classes, outcome.case
        self.prevalence_ = float(is_case.mean())
        self.preprocessor_ = Preprocessor.like(self).fit(frame)
        free, markers = self.preprocessor_.split(self.preprocessor_.transform(frame))
        if self.penalty == "lasso":
            fits, penalties = lasso_fits, lasso_penalties(free, markers, is_case * 1.0, 40, 1e-3)
        else:
            fits, penalties = ridge_fits, max(markers.shape[1], 1) * np.geomspace(10, 1e-6, 40)

        paths, tests = [], []
        for train, test in class_folds(is_case, self.cv, subjects_of(groups, y), self.random_state):
            inner = clone(self.preprocessor_).fit(frame.iloc[train])
            design = inner.transform(frame)
            own_free, own_markers = inner.split(design[train])
            paths.append(fits(own_free, own_markers, is_case[train] * 1.0, penalties))
            tests.append(
                np.hstack(inner.split(design[test])) * np.where(is_case[test], 1, -1)[:, None]
            )
        scores: list[float] = []
        for coefs in zip(*paths, strict=True):
            scores.append(sum(log_expit(x @ c).sum() for x, c in zip(tests, coefs, strict=True)))
            if len(scores) > np.argmax(scores) + _PATIENCE and max(scores) > scores[-1] + 2:
                break
        chosen = penalties[: np.argmax(scores) + 1]
        *_, coef = fits(free, markers, is_case * 1.0, chosen)
        self.strength_, self.intercept_ = float(chosen[-1]), float(coef[0])
        self.coef_ = pd.Series(coef[1:], self.preprocessor_.terms_.index, name="coef")
        return self

    def log_odds(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "coef_")
        design = self.preprocessor_.transform(scoring_frame(self, X))
        return self.intercept_ + design @ self.coef_.to_numpy()
