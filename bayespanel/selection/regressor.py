"""A small panel for a continuous outcome."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from ..outcomes.continuous import ContinuousOutcome
from .estimator import ProjectedModel


class ProjectedRegressor(RegressorMixin, ProjectedModel):
    """A formula in a few markers, chosen and weighted to imitate a `PanelRegressor`.

    Its parameters, but for `case`, and its attributes are those of `ProjectedClassifier`.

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
        """The formula's value, with gaps filled as in training; shape (subjects,)."""
        return self._score(X)
