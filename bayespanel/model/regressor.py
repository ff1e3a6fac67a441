"""The estimator for a continuous outcome."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from ..base.result import tail_probabilities
from ..data.columns import Columns
from ..data.frames import row_index
from ..outcomes.continuous import GAUSSIAN, ContinuousOutcome
from ..outcomes.reading import read_continuous
from ..runtime.seeds import Seed
from .engines.stan import StanEngine
from .estimator import PanelModel
from .predictive import evenly_spread
from .priors import Prior


class PanelRegressor(RegressorMixin, PanelModel):
    """Linear regression with hierarchical shrinkage on the markers and none on the covariates.

    The errors are normal, so take the logarithm of an outcome that is very skewed.

    Parameters
    ----------
    covariates, markers, site, sampling_weights, marker_transform, marker_shape
        As for `PanelClassifier`.
    prior, intercept_scale, covariate_scale
        As for `PanelClassifier`, but in standard deviations of the outcome.
    engine, chains, draws, max_draws, converge_on, n_jobs, random_state
        As for `PanelClassifier`.

    Attributes
    ----------
    posterior_ : xarray.DataTree
        The draws, for ArviZ. `intercept`, `coef`, `bend` and `sigma` are in the outcome's units.
    diagnostics_ : Diagnostics
    preprocessor_ : Preprocessor

    Examples
    --------
    >>> import bayespanel as bp
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> bp.PanelRegressor().fit(X, y).summary().effects.index[:2].sort_values().tolist()
    ['bmi', 's5']
    """

    likelihood = GAUSSIAN

    def __init__(
        self,
        *,
        covariates: Columns = None,
        markers: Columns = None,
        site: str | None = None,
        sampling_weights: str | None = None,
        prior: Prior | None = None,
        marker_transform: str | Mapping[str, str] = "auto",
        marker_shape: Literal["auto", "linear"] = "auto",
        intercept_scale: float = 5.0,
        covariate_scale: float = 2.5,
        engine: Literal["embedded", "stan"] | StanEngine = "embedded",
        chains: int = 4,
        draws: int = 1000,
        max_draws: int | None = None,
        converge_on: Literal["posterior", "predictions"] = "posterior",
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.covariates = covariates
        self.markers = markers
        self.site = site
        self.sampling_weights = sampling_weights
        self.prior = prior
        self.marker_transform = marker_transform
        self.marker_shape = marker_shape
        self.intercept_scale = intercept_scale
        self.covariate_scale = covariate_scale
        self.engine = engine
        self.chains = chains
        self.draws = draws
        self.max_draws = max_draws
        self.converge_on = converge_on
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _adopt(self, outcome: ContinuousOutcome) -> None:
        self.mean_ = outcome.mean

    def _read_known(self, y: Any, groups: Any) -> ContinuousOutcome:
        return read_continuous(y, groups)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The posterior mean; with `return_std`, also the SD of a new measurement about it."""
        design, sites, posterior = self.design(X), self.site_codes(X), self.linear_posterior()
        mean = posterior.predictive(design, sites)
        if not return_std:
            return mean
        return mean, np.sqrt(posterior.variances(design, sites) + posterior.unit**2)

    def predict_interval(self, X: Any, confidence: float = 0.95) -> pd.DataFrame:
        """Each `prediction`, with the `lower` and `upper` limits for a new measurement."""
        design, tails = self.design(X), tail_probabilities(confidence)
        sigma, table = self.draws_.posterior["sigma"].ravel(), np.empty((len(design), 3))
        # In another order than that in which a new site's effects are drawn.
        errors = sigma * np.random.default_rng(0).permutation(ndtri(evenly_spread(len(sigma))))
        for rows, eta in self.linear_posterior().predictors(design, self.site_codes(X)):
            limits = np.quantile(eta + errors, tails, axis=1)
            table[rows] = np.column_stack([eta.mean(axis=1), *limits])
        return pd.DataFrame(table, row_index(X, len(table)), ["prediction", "lower", "upper"])
