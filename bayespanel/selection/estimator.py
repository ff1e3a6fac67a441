"""What small panels of either kind share: posterior, search, choice of size and projection."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.utils.validation import check_is_fitted

from ..data.columns import Columns, column_list
from ..data.frames import scoring_frame, training_frame, with_settled_kinds
from ..data.splits import class_folds
from ..fitting.cohort import Cohort
from ..fitting.design import outcome_for, with_design
from ..fitting.estimators import stated_case, with_case
from ..fitting.per_row import TakesGroups
from ..runtime.seeds import Seed
from .path import validate_search
from .projection import Projection
from .reference import ReferenceModel, project_onto
from .search import MarkerSearch
from .signal import SIGNIFICANCE, signal_p_value
from .size import size_by_power

if TYPE_CHECKING:
    from xarray import DataTree


class ProjectedModel(TakesGroups, BaseEstimator, ABC):
    """A score in a few markers, chosen and weighted to imitate the full model."""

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
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.model = model
        self.size = size
        self.max_size = max_size
        self.method = method
        self.forced = forced
        self.banned = banned
        self.costs = costs
        self.clusters = clusters
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    @abstractmethod
    def _adopt(self, outcome: Any) -> None:
        """Keep what predictions need to know of the training outcome."""

    def unfitted_search(self) -> MarkerSearch:
        """The search that `fit` runs. A fixed size needs it only that far."""
        size, least = self.size, len(column_list(self.forced))
        if not (
            size in ("auto", "cv", "all")
            or callable(size)
            or (isinstance(size, Integral) and size >= least)
        ):
            raise ValueError(
                f'size takes "auto", "cv", "all" or a whole number from {least}, not {size!r}.'
            )
        if size == "all" and self.banned:
            raise ValueError('size="all" cannot ban markers. Leave them out of the model instead.')
        shared = MarkerSearch(self.model).get_params(deep=False)
        search = MarkerSearch(
            **{name: getattr(self, name) for name in shared if name in vars(self)}
        )
        if size == "all" or isinstance(size, Integral):
            search.set_params(max_size=least if size == "all" else size)
        return search

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Fit the full model, search, choose a size, and project.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.
        y : array of shape (subjects,), or TimeToEvent
            Each row's outcome.
        groups : array of shape (subjects,), optional
            Who each row came from. A subject's rows stay together, and count as one.
        sample_weight : array of shape (subjects,), optional
            How many subjects each row counts as.

        Returns
        -------
        self
            Fitted.
        """
        if sample_weight is not None and callable(self.size):
            raise ValueError('A size rule cannot take sample_weight. Use a number, or "auto".')
        if is_regressor(self) != is_regressor(self.model):
            raise ValueError("A PanelRegressor goes with ProjectedRegressor, and only it does.")
        outcome = outcome_for(self, y, stated_case(self), groups, sample_weight, may_guess=True)
        frame = with_settled_kinds(training_frame(self, X, y))
        cohort = Cohort(frame, with_design(outcome, frame, self))
        groups, outcome = outcome.subject, cohort.outcome
        search = with_case(self.unfitted_search(), cohort.stated_case)
        self.search_ = search.fit(frame, outcome.y, groups, outcome.sample_weight)
        self._adopt(outcome)
        self.path_, self.diagnostics_ = None, search.diagnostics_
        if self.size == "all":
            self._keep_every_marker()
            return self
        size = self.size
        if size == "auto":
            fixed = {*column_list(self.forced), *column_list(self.banned)}
            free = [name for name in search.reference_.columns if name not in fixed]
            counted = cohort.for_judging(self).outcome
            chance = signal_p_value(search.reference_, counted, free, self.random_state)
            size = (
                size_by_power(search) if chance <= SIGNIFICANCE else len(column_list(self.forced))
            )
        elif size == "cv":
            folds = class_folds(outcome.strata, self.cv, cohort.groups, self.random_state)
            self.path_ = validate_search(search, cohort, folds, self.n_jobs, self.random_state)
            size = self.path_.chosen_size
        elif callable(size):
            size = size(search, frame, outcome.y, groups, self.random_state)
        elif size > len(search.reference_.columns):
            raise ValueError(
                f"size is {size}, but there are {len(search.reference_.columns)} markers."
            )
        self.markers_ = search.ranking_[:size]
        coef = search.coefs_[len(self.markers_)]
        positions = np.array(search.positions_[len(self.markers_)], int)
        self.formula_ = search.reference_.preprocessor.formula(coef[0], positions, coef[1:])
        return self

    def _keep_every_marker(self) -> None:
        """The posterior mean coefficients, rescaled to imitate the posterior mean risks.

        With more markers than subjects, an unrestricted projection would not be unique.
        """
        reference = self.search_.reference_
        mean, every = reference.mean_coef, np.arange(len(reference.mean_coef))
        score = np.column_stack([reference.fixed, reference.design @ mean])
        *fixed, slope = project_onto(score, reference.mean).coef[0]
        coef = reference.exported(every, np.r_[fixed, slope * mean][None], reference.mean).coef[0]
        self.markers_ = list(reference.columns)
        self.formula_ = reference.preprocessor.formula(coef[0], every, coef[1:])

    def with_settled_size(self) -> Self:
        """An unfitted copy that will choose as many markers as this one did."""
        check_is_fitted(self, "formula_")
        return clone(self).set_params(size="all" if self.size == "all" else len(self.markers_))

    @property
    def posterior_(self) -> "DataTree":
        """400 draws of the full model, each projected onto the panel."""
        check_is_fitted(self, "formula_")
        reference = self.search_.reference_
        if self.size == "all":
            return self.search_.model_.posterior_
        return Projection.onto(
            reference, self.markers_, reference.draws(400), by_draw=True
        ).posterior

    def _score(self, X: Any) -> np.ndarray:
        """The panel's score, with gaps filled as in training; shape (subjects,)."""
        check_is_fitted(self, "formula_")
        return self.formula_.score(scoring_frame(self, X), impute=True)

    def has_result(self, X: Any) -> np.ndarray:
        """Which subjects can be scored with nothing filled in, and no code such as -999.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects,)
            Booleans.
        """
        return self.formula_.has_result(scoring_frame(self, X))
