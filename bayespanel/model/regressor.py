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
    covariates : list of str, optional
        Columns that are not shrunk. Rows that lack one are left out.
    markers : list of str, optional
        By default every other column.
    site : str, optional
        A column of X that names each row's site or batch, which gets an intercept of its own.
    sampling_weights : str, optional
        A column of X with one over each row's chance of having been sampled.
    prior : RegularizedHorseshoe, Horseshoe or HierarchicalNormal, optional
        By default the first. Its scales are in standard deviations of the outcome.
    marker_transform : {"auto", "log", "none"} or a dict of them by column, default="auto"
        "auto" takes logs of skewed concentrations. All but "none" hold wild values within limits.
    marker_shape : {"auto", "linear"}, default="auto"
        "auto" lets each marker's slope change at one or two knots.
    intercept_scale : float, default=5.0
        The standard deviation of the intercept's normal prior, in those of the outcome.
    covariate_scale : float, default=2.5
        The same for each covariate's effect per SD.
    engine : "embedded", "stan" or StanEngine, default="embedded"
        Which sampler draws from the posterior.
    chains : int, default=4
        How many chains to run.
    draws : int, default=1000
        The draws first taken from each chain. Sampling continues until it has converged.
    max_draws : int, optional
        The cap on each chain's length: by default 32,000 (embedded) or 4,000 (Stan).
    converge_on : {"posterior", "predictions"}, default="posterior"
        The standard of convergence; see `PanelClassifier`.
    n_jobs : int, optional
        Chains to run at once; -1 is one a core. It does not change the result.
    random_state : int, Generator or None, default=0
        The seed.

    Attributes
    ----------
    posterior_ : xarray.DataTree
        The draws, for ArviZ. `intercept`, `coef`, `bend` and `sigma` are in the outcome's units.
    diagnostics_ : Diagnostics
        Whether the sampler converged.
    preprocessor_ : Preprocessor
        What was learnt of each column.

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
        """The posterior mean of the outcome.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.
        return_std : bool, default=False
            Also give the SD of a new measurement about it.

        Returns
        -------
        array of shape (subjects,), or a pair of them
            In the units of the outcome.
        """
        design, sites, posterior = self.design(X), self.site_codes(X), self.linear_posterior()
        mean = posterior.predictive(design, sites)
        if not return_std:
            return mean
        return mean, np.sqrt(posterior.variances(design, sites) + posterior.unit**2)

    def predict_interval(self, X: Any, confidence: float = 0.95) -> pd.DataFrame:
        """Each subject's prediction, with limits for a new measurement.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.
        confidence : float, default=0.95
            The level of the intervals.

        Returns
        -------
        DataFrame
            With the columns `prediction`, `lower` and `upper`.
        """
        design, tails = self.design(X), tail_probabilities(confidence)
        sigma, table = self.draws_.posterior["sigma"].ravel(), np.empty((len(design), 3))
        # In another order than that in which a new site's effects are drawn.
        errors = sigma * np.random.default_rng(0).permutation(ndtri(evenly_spread(len(sigma))))
        for rows, eta in self.linear_posterior().predictors(design, self.site_codes(X)):
            limits = np.quantile(eta + errors, tails, axis=1)
            table[rows] = np.column_stack([eta.mean(axis=1), *limits])
        return pd.DataFrame(table, row_index(X, len(table)), ["prediction", "lower", "upper"])
