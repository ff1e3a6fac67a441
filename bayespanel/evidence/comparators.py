"""The lasso and ridge regressions that a shrinkage model should be seen to beat."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..data.columns import Columns
from ..data.frames import scoring_frame, training_frame, with_settled_kinds
from ..data.splits import class_folds
from ..features.preprocessor import Preprocessor
from ..fitting.covariates import training_outcome
from ..fitting.estimators import LogOddsClassifier
from ..outcomes.reading import read_outcome
from ..runtime.seeds import Seed
from .penalised import Penalised

_PATIENCE = 5  # penalties past the best before the path is given up


class PenalizedClassifier(LogOddsClassifier):
    """Lasso or ridge logistic regression, preprocessed as `PanelClassifier` is.

    Covariates are not penalised. The penalty is the one with the best log-likelihood in an inner
    cross-validation, so cross-validating this estimator covers that choice.

    Parameters
    ----------
    penalty : {"lasso", "ridge"}, default="lasso"
        Whether the sizes of the effects are penalised, or their squares.
    case : label, optional
        The label of a case. 0/1 and booleans need none.
    covariates : list of str, optional
        Columns that are not shrunk. Rows that lack one are left out.
    markers : list of str, optional
        By default every other column.
    marker_transform : {"auto", "log", "none"} or a dict of them by column, default="auto"
        "auto" takes logs of skewed concentrations. All but "none" hold wild values within limits.
    cv : int, default=5
        Inner folds; fewer if a class is too small.
    random_state : int, Generator or None, default=0
        The seed.

    Attributes
    ----------
    coef_ : Series
        Log odds ratios per SD, towards the case.
    strength_ : float
        The chosen penalty, per subject.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> lasso = bp.PenalizedClassifier(case="malignant").fit(X, y)
    >>> lasso.coef_.idxmax()
    'worst radius'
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
        """Choose the penalty, and fit.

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
        if self.penalty not in ("lasso", "ridge"):
            raise ValueError(f'penalty takes "lasso" or "ridge", not {self.penalty!r}.')
        outcome = read_outcome(y, self.case, groups, may_guess=True)
        frame = with_settled_kinds(training_frame(self, X, y))
        self._adopt_labels(outcome)
        outcome = training_outcome(outcome, [self], frame)
        self.prevalence_ = outcome.mean

        def posed(train: np.ndarray) -> tuple[Preprocessor, Penalised]:
            """The problem of all rows, preprocessed and weighted as if the others were absent."""
            weight = outcome.weight * np.isin(np.arange(len(outcome)), train)
            fitted = Preprocessor.like(self).fit(frame, sample_weight=weight)
            columns = fitted.split(fitted.design(frame))
            return fitted, Penalised(outcome.likelihood, *columns, outcome.response * 1.0, weight)

        self.preprocessor_, whole = posed(np.arange(len(outcome)))
        if self.penalty == "lasso":
            path, penalties = Penalised.lasso, whole.lasso_penalties(40, 1e-3)
        else:
            path = Penalised.ridge
            penalties = max(whole.markers.shape[1], 1) * np.geomspace(10, 1e-6, 40)

        def test_scores(train: np.ndarray, test: np.ndarray) -> Iterator[float]:
            likelihood, *arrays = posed(train)[1]
            design, own = np.hstack([part[test] for part in arrays[:2]]), outcome.take(test)
            for coef in path(Penalised(likelihood, *(part[train] for part in arrays)), penalties):
                yield likelihood.log_density(own.response, design @ coef) @ own.weight

        folds = class_folds(outcome.strata, self.cv, outcome.subject, self.random_state)
        scores: list[float] = []
        for by_fold in zip(*(test_scores(*fold) for fold in folds), strict=True):
            scores.append(sum(by_fold))
            if len(scores) > np.argmax(scores) + _PATIENCE and max(scores) > scores[-1] + 2:
                break
        chosen = penalties[: np.argmax(scores) + 1]
        *_, coef = path(whole, chosen)
        self.strength_, self.intercept_ = float(chosen[-1]), float(coef[0])
        self.coef_ = pd.Series(coef[1:], self.preprocessor_.terms_.index, name="coef")
        return self

    def _log_odds(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "coef_")
        design = self.preprocessor_.design(scoring_frame(self, X))
        return self.intercept_ + design @ self.coef_.to_numpy()
