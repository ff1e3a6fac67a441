"""A small panel as one estimator: posterior, search, choice of size and projection."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np

from ..data.columns import Columns
from ..fitting.estimators import LogOddsClassifier
from ..outcomes.binary import BinaryOutcome
from ..runtime.seeds import Seed
from .estimator import ProjectedModel
from .reference import ReferenceModel


class ProjectedClassifier(ProjectedModel, LogOddsClassifier):
    """A score in a few markers, chosen and weighted to imitate the full model.

    Parameters
    ----------
    model : PanelClassifier
        The full model, unfitted.
    size : int, "auto", "cv", "all" or callable, default="auto"
        How many markers. "auto" takes the smallest panel with 95% of the explanatory power of the
        best, or no marker if a permutation test finds no signal. "cv" takes
        `SelectionPath.chosen_size` from an inner cross-validation. "all" keeps every marker. A
        callable, such as `SmallestNPC(target)`, is given the search, X, y, groups and random_state,
        and returns a size.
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
        Inner folds for `size="cv"`; fewer if a class is too small.
    case : label, optional
        By default the model's.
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
    posterior_ : xarray.DataTree
        400 draws of the full model, each projected onto the panel.
    path_ : SelectionPath or None
        The inner cross-validation, if `size` is "cv".

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> model = bp.PanelClassifier(case="malignant")
    >>> bp.ProjectedClassifier(model, size=1).fit(X, y).markers_
    ['worst radius']
    """

    def __init__(
        self,
        model: ReferenceModel,
        size: int | Literal["auto", "cv", "all"] | Callable[..., int] = "auto",
        *,
        max_size: int = 20,
        method: Literal["forward", "lasso", "backward"] = "forward",
        forced: Columns = None,
        banned: Columns = None,
        costs: Mapping[str, float] | None = None,
        clusters: int = 1,
        cv: int = 5,
        case: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        super().__init__(
            model,
            size,
            max_size=max_size,
            method=method,
            forced=forced,
            banned=banned,
            costs=costs,
            clusters=clusters,
            cv=cv,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.case = case

    def _adopt(self, outcome: BinaryOutcome) -> None:
        self._adopt_labels(outcome)
        self.prevalence_ = self.search_.model_.prevalence_

    def _log_odds(self, X: Any) -> np.ndarray:
        return self._score(X)
