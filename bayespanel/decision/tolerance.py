"""Any regressor, with an interval that keeps a promise about how many values it holds."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from ..data.frames import row_index
from ..fitting.cohort import Cohort
from ..fitting.design import at_no_site
from ..fitting.estimators import adopt
from ..fitting.per_row import TakesGroups
from ..runtime.seeds import Seed, spawn_seeds
from .cross_fitting import fit_and_cross_cut
from .held_out import fit_and_cut, number_to_hold_out
from .targets import Coverage
from .umbrella import Method, check_method


class IntervalRegressor(TakesGroups, RegressorMixin, BaseEstimator):
    """Set an interval's width from the errors for subjects whom `estimator` was not fitted to.

    With probability at least `target.confidence`, at least a share `target.level` of subjects
    drawn like these have a value within `half_width_` of their prediction.

    Parameters
    ----------
    estimator : regressor
        Any of scikit-learn's, or a `ProjectedRegressor`.
    target : Coverage
        The promise to keep.
    method : {"held-out", "cross-fitted"}, default="held-out"
        The first is proved, and holds out about a quarter of the subjects. The second needs fewer
        subjects, and is checked by simulation.
    complete_only : bool, default=False
        Promise only for subjects who have all of the panel's values, as a locked test does.
    n_jobs : int, optional
        Fits to run at once; -1 is one a core. It does not change the result.
    random_state : int, Generator or None, default=0
        The seed.

    Attributes
    ----------
    half_width_ : float
        In the outcome's units.
    cutoff_ : Cutoff
        With the number held out and the bound achieved.
    estimator_ : estimator
        The fitted copy.
    held_out_rows_ : array of int
        The positions of the rows that were drawn to set the cut-off.

    Examples
    --------
    >>> import bayespanel as bp
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True)
    >>> bp.IntervalRegressor(LinearRegression(), bp.Coverage(0.9)).fit(X, y).cutoff_.held_out
    116
    """

    def __init__(
        self,
        estimator: Any,
        target: Coverage,
        *,
        method: Method = "held-out",
        complete_only: bool = False,
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.estimator = estimator
        self.target = target
        self.method = method
        self.complete_only = complete_only
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit a copy of the estimator, and set the width.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.
        y : array of shape (subjects,)
            Each row's measurement.
        groups : array of shape (subjects,), optional
            Who each row came from. A subject's rows stay together, and count as one.

        Returns
        -------
        self
            Fitted.

        Raises
        ------
        TooFewSubjects
            If no interval can keep the promise.
        """
        check_method(self)
        if not isinstance(self.target, Coverage):
            raise ValueError(f"target takes Coverage(0.9), not {self.target!r}.")
        cohort: Cohort = Cohort.of(X, y, groups, None, self)
        shared = clone(self.estimator), cohort, [self.target]
        seed = spawn_seeds(self.random_state, 1)[0]
        if self.method == "cross-fitted":
            self.split_ = fit_and_cross_cut(*shared, self.complete_only, seed, self.n_jobs)
        else:
            count = number_to_hold_out(cohort, self.target)
            self.split_ = fit_and_cut(*shared, [count], self.complete_only, seed)
        self.estimator_, self.held_out_rows_ = self.split_.estimator, self.split_.held_out[0]
        adopt(self, self.estimator_)
        self.cutoff_ = self.split_.cutoffs[0]
        self.half_width_ = self.cutoff_.threshold
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The middle of each interval.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            In the units of the outcome.
        """
        check_is_fitted(self, "half_width_")
        return self.estimator_.predict(at_no_site(self.estimator_, X))

    def predict_interval(self, X: Any) -> pd.DataFrame:
        """Each subject's interval.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        DataFrame
            With the columns `prediction`, `lower` and `upper`.
        """
        table = self.predict(X)[:, None] + self.half_width_ * np.array([0, -1, 1])
        return pd.DataFrame(table, row_index(X, len(table)), ["prediction", "lower", "upper"])
