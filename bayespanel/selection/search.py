"""One reference fit and the nested panels projected from it, as an estimator."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from ..base.checks import require_whole
from ..base.messages import listed
from ..data.columns import Columns, column_list, require_columns
from ..data.frames import as_frame
from ..features.formula import SCORE_DECIMALS
from ..fitting.design import design_columns_of
from ..fitting.estimators import stated_case, with_case
from ..fitting.per_row import TakesGroups
from ..runtime.blas import single_threaded_blas
from .orderings import SEARCHES
from .projection import Projection
from .reference import Reference, ReferenceModel, require_reference_model
from .submodel import Submodel

FULL = "full"


class MarkerSearch(TakesGroups, BaseEstimator):
    """Fit the full model, rank its markers, and project it onto each leading set of them.

    It is a family of classifiers that share one fit; `select_markers` and `npc` evaluate them all.

    Parameters
    ----------
    model : PanelClassifier or PanelRegressor
        Its covariates are in every panel.
    max_size : int, default=20
        The largest panel that is tried.
    method : {"forward", "lasso", "backward"}, default="forward"
        "forward" adds the marker that lowers KL most. "lasso" takes the order of entry into a lasso
        path. "backward" starts from twice `max_size` lasso markers and drops the least useful. Each
        discounts a marker by the share of subjects who lack it.
    forced : list of str, optional
        Markers that every panel starts with.
    banned : list of str, optional
        Markers that no panel may use.
    costs : mapping from marker to price, optional
        Rank by KL per unit of cost. Every marker that may be chosen needs a price.
    clusters : int, default=1
        Clusters of draws to imitate during the search; 1 uses the posterior mean risks.
    case : label, optional
        The label of a case; by default the estimator's. 0/1 and booleans need none.

    Attributes
    ----------
    model_ : PanelClassifier or PanelRegressor
        The fitted full model.
    ranking_ : list of str
        The markers in order of entry.
    kl_nats_ : array of shape (sizes,)
        Per subject, for each size from 0.
    result_shares_ : array of shape (sizes,)
        The share of subjects who have all of a panel's markers.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> model = bp.PanelClassifier(case="malignant")
    >>> bp.MarkerSearch(model, max_size=1).fit(X, y).ranking_
    ['worst radius']
    """

    def __init__(
        self,
        model: ReferenceModel,
        *,
        max_size: int = 20,
        method: Literal["forward", "lasso", "backward"] = "forward",
        forced: Columns = None,
        banned: Columns = None,
        costs: Mapping[str, float] | None = None,
        clusters: int = 1,
        case: Any = None,
    ) -> None:
        self.model = model
        self.max_size = max_size
        self.method = method
        self.forced = forced
        self.banned = banned
        self.costs = costs
        self.clusters = clusters
        self.case = case

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        tags.classifier_tags = get_tags(self.model).classifier_tags
        return tags

    def check(self, X: Any) -> None:
        """Refuse settings that cannot work on this table, before any sampling."""
        require_reference_model(self.model)
        forced, banned = column_list(self.forced), column_list(self.banned)
        if self.method not in SEARCHES:
            raise ValueError(f"method takes {listed(SEARCHES)}, not {self.method!r}.")
        require_whole(self, max_size=len(forced), clusters=1)
        if both := set(forced) & set(banned):
            raise ValueError(f"{listed(both)} cannot be both forced and banned.")
        columns, prices = as_frame(X).columns, dict(self.costs if self.costs is not None else {})
        require_columns(forced + banned + list(prices), columns, "named in forced, banned or costs")
        if self.costs is not None:
            markers = columns if self.model.markers is None else column_list(self.model.markers)
            exempt = {*banned, *column_list(self.model.covariates)}
            exempt |= {*design_columns_of(self.model).values()}
            if unpriced := [m for m in markers if m not in exempt and not prices.get(m, 0) > 0]:
                raise ValueError(
                    f"costs needs a positive price for {listed(unpriced)}, or ban them."
                )

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Fit the full model, and search.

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
        self.check(X)
        model = with_case(self.model, stated_case(self))
        return self.search(model.fit(X, y, groups, sample_weight), X)

    def search(self, fitted: ReferenceModel, X: Any, sample_weight: Any = None) -> Self:
        """Do the search alone.

        Parameters
        ----------
        fitted : PanelClassifier or PanelRegressor
            A model that has been fitted to `X` already.
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.
        sample_weight : array of shape (subjects,), optional
            How much each row counts. A model remembers that of its own rows until it is saved.

        Returns
        -------
        self
            Fitted.
        """
        self.model_: Any = fitted
        self.reference_ = Reference.of(fitted, X, sample_weight)
        for name in {"classes_", "case_", "n_features_in_", "feature_names_in_"} & vars(
            fitted
        ).keys():
            setattr(self, name, getattr(fitted, name))
        self.diagnostics_ = fitted.diagnostics_
        reference = self.reference_
        forced = reference.markers(self.forced, "named in forced")
        within = {m: reference.share_within[at].max() for m, at in reference.columns.items()}
        taken = {*forced, *column_list(self.banned)}
        # In order of name, so that ties do not depend on the order of the columns.
        free = sorted(m for m in reference.columns if m not in taken and within[m])
        size = min(self.max_size, len(forced) + len(free))
        with single_threaded_blas:
            prices = dict(self.costs if self.costs is not None else {})
            if reference.sites is not None:  # a formula has no site term to take out a batch effect
                prices = {name: prices.get(name, 1.0) / within[name] for name in free}
            targets = reference.clusters(self.clusters)
            self.ranking_ = SEARCHES[self.method](reference, targets, forced, free, size, prices)
            nested = Submodel.path(reference, reference.mean, self.ranking_)
        self.positions_ = [panel.positions for panel in nested]
        exports = [reference.exported(p.positions, p.fits.coef, reference.mean) for p in nested]
        self.coefs_, self.site_effects_ = ([each[k][0] for each in exports] for k in (0, 1))
        self.kl_nats_ = np.array([panel.kl_nats for panel in nested])
        self.result_shares_ = np.array([reference.answered(p.markers).sum() for p in nested])
        return self

    def _sizes(self, max_size: int | None) -> dict[int, int]:
        """Each size that is asked for, and the largest panel that it allows."""
        last = len(self.ranking_) if max_size is None else max_size
        sizes = range(len(column_list(self.forced)), last + 1)
        return {size: min(size, len(self.ranking_)) for size in sizes}

    def candidate_log_odds(
        self, X: Any, max_size: int | None = None
    ) -> dict[int | str, np.ndarray]:
        """The log odds of the case under each size of panel.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.
        max_size : int, optional
            Sizes beyond the number of usable markers repeat the largest panel, up to this.

        Returns
        -------
        dict
            An array of shape (subjects,) for each size, and for the full model as "full".
        """
        check_is_fitted(self, "ranking_")
        design, sites = self.model_.design(X), self.model_.site_codes(X)
        widest = np.column_stack([np.ones(len(design)), design[:, self.positions_[-1]]])
        scores: dict[int | str, np.ndarray] = {}
        for size, k in self._sizes(max_size).items():
            site = 0 if sites is None else self.site_effects_[k][sites]
            score = widest[:, : len(self.coefs_[k])] @ self.coefs_[k] + site
            scores[size] = score.round(SCORE_DECIMALS)
        return scores | {FULL: self.model_.linear_posterior().predictive(design, sites)}

    def candidate_forecasts(
        self, X: Any, max_size: int | None = None
    ) -> dict[int | str, np.ndarray]:
        """Of a continuous outcome: the same, each as rows of predictions and of their SDs.

        A panel's error has that of the full model, and what the panel fails to imitate.
        """
        means, reference = self.candidate_log_odds(X, max_size), self.reference_
        spread = np.average(reference.predictors(400).var(axis=0), weights=reference.weight)
        sds = reference.units[1] * np.sqrt(1 + spread + 2 * self.kl_nats_)
        forecasts: dict[int | str, np.ndarray] = {
            size: np.array([means[size], np.full(len(means[size]), sds[k])])
            for size, k in self._sizes(max_size).items()
        }
        return forecasts | {FULL: np.array(self.model_.predict(X, return_std=True))}

    def projections(self, draws: int = 400) -> list[Projection]:
        """The draw-by-draw projection onto each size of panel.

        Parameters
        ----------
        draws : int, default=400
            How many draws to project.

        Returns
        -------
        list of Projection
            From size 0.
        """
        targets = self.reference_.draws(draws)
        return [
            Projection.onto(self.reference_, self.ranking_[:size], targets, by_draw=True)
            for size in range(len(self.ranking_) + 1)
        ]

    def to_frame(self) -> pd.DataFrame:
        """The course of the search.

        Returns
        -------
        DataFrame
            For each size: the marker added, the KL left and explained, and who has a result.
        """
        kl = self.kl_nats_
        columns = {"marker": ["", *self.ranking_], "kl_nats": kl}
        frame = pd.DataFrame(
            columns | {"explanatory_power": 1 - kl / kl[0] if kl[0] > 1e-12 else np.nan}
        )
        frame["result_share"] = self.result_shares_
        if self.costs is not None:
            frame["cost"] = np.cumsum([0, *(self.costs[name] for name in self.ranking_)])
        return frame.rename_axis("size")
