"""A small panel for a continuous outcome."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from ..outcomes.continuous import ContinuousOutcome
from .estimator import ProjectedModel


class ProjectedRegressor(RegressorMixin, ProjectedModel):
    """A formula in a few markers, chosen and weighted to imitate a `PanelRegressor`.

    Parameters
    ----------
    model : PanelRegressor
        The full model, unfitted.
    size : int, "auto", "cv", "all" or callable, default="auto"
        How many markers; see `ProjectedClassifier`.
    max_size : int, default=20
        The largest panel that is tried.
    method : {"forward", "lasso", "backward"}, default="forward"
        How the markers are ranked; see `MarkerSearch`.
    forced : list of str, optional
        Markers that every panel starts with.
    banned : list of str, optional
        Markers that no panel may use.
    costs : mapping from marker to price, optional
        Rank by KL per unit of cost. Every marker that may be chosen needs a price.
    clusters : int, default=1
        Clusters of draws to imitate during the search; 1 uses the posterior mean.
    cv : int, default=5
        Inner folds for `size="cv"`.
    n_jobs : int, optional
        Fits to run at once; -1 is one a core. It does not change the result.
    random_state : int, Generator or None, default=0
        The seed.

    Attributes
    ----------
    markers_ : list of str
        Those that were chosen, in order of entry.
    formula_ : Formula
        The score in the units of the table. Predictions need only its columns.
    path_ : SelectionPath or None
        The inner cross-validation, if `size` is "cv".

    Examples
    --------
    >>> import bayespanel as bp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> sorted(bp.ProjectedRegressor(bp.PanelRegressor(), size=2).fit(X, y).markers_)
    ['bmi', 's5']
    """

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _adopt(self, outcome: ContinuousOutcome) -> None:
        self.mean_ = outcome.mean

    def predict(self, X: Any) -> np.ndarray:
        """The formula's value, with gaps filled as in training.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            In the units of the outcome.
        """
        return self._score(X)
