"""The estimator for cases and controls, matched or not, and for times to an event."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..base.result import tail_probabilities
from ..data.columns import Columns
from ..data.frames import row_index
from ..data.splits import subjects_of
from ..fitting.estimators import LogOddsClassifier, require_risks
from ..outcomes.binary import LOGISTIC, BinaryOutcome, require_case
from ..outcomes.classes import require_known_labels
from ..outcomes.follow_up import TimeToEvent
from ..outcomes.reading import read_outcome
from ..runtime.seeds import Seed, spawn_seeds
from .engines.stan import StanEngine
from .estimator import PanelModel
from .halves import Halves
from .predictive import LinearPosterior
from .prior_predictive import PriorPredictive, simulate_prior
from .priors import Prior


class PanelClassifier(PanelModel, LogOddsClassifier):
    """Logistic regression with hierarchical shrinkage on the markers and none on the covariates.

    If `y` is a `TimeToEvent`, the model is one of proportional odds, and a case has the event by
    the horizon.

    Parameters
    ----------
    case : label, optional
        The outcome that is modelled. Risks need it, unless the labels are 0/1 or booleans;
        scikit-learn's own methods do not.
    covariates : list of str, optional
        Columns that are not shrunk. Rows that lack one are left out of the fit, with a warning.
        Columns of text, here or among the markers, are categories.
    markers : list of str, optional
        By default every other column. An empty list gives the covariates-only baseline.
    site : str, optional
        A column of X that names each row's site or batch. Each gets an intercept, and these are
        pooled. Markers' effects are within sites. A row from a new site, or from none, is scored
        for the study's mix of sites.
    matched_sets : str, optional
        A column of X that names each row's set of one case and its controls. The likelihood is
        conditional, so there are scores and odds ratios but no risks.
    sampling_weights : str, optional
        A column of X with one over each row's chance of having been sampled, as in a case-cohort or
        two-phase study. Risks and measures are then those of the population.
    prior : RegularizedHorseshoe, Horseshoe or HierarchicalNormal, optional
        By default ``RegularizedHorseshoe()``.
    marker_transform : {"auto", "log", "none"} or a dict of them by column, default="auto"
        For markers and covariates alike. "auto" takes logs of skewed concentrations. All but "none"
        hold wild values within limits. Columns are always standardised afterwards.
    marker_shape : {"auto", "linear"}, default="auto"
        "auto" lets each marker's slope change at one or two knots, under a shrinkage scale that is
        learnt from the data. Markers stay straight if there are over ten for each subject, and in a
        Stan program of your own.
    intercept_scale : float, default=5.0
        The standard deviation of the intercept's normal prior, in log odds.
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
        "posterior" asks for R-hat < 1.01 and ESS > 400 on coefficients and predictions.
        "predictions", which folds use, asks for R-hat < 1.05 and ESS > 100 on predictions alone.
    n_jobs : int, optional
        Chains to run at once; -1 uses every core. It does not change the result.
    random_state : int, default=0
        The seed.

    Attributes
    ----------
    classes_ : array of shape (2,)
        The labels, sorted.
    case_ : label
        The one that effects, risks and scores refer to.
    posterior_ : xarray.DataTree
        The draws, for ArviZ. `coef` has each term's average slope, and `bend` each knot's effect.
    diagnostics_ : Diagnostics
        Whether the sampler converged.
    preprocessor_ : Preprocessor
        What was learnt of each column.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> model = bp.PanelClassifier(case="malignant").fit(X.filter(like="texture"), y)
    >>> model.diagnostics_.converged
    True
    """

    likelihood = LOGISTIC

    def __init__(
        self,
        *,
        case: Any = None,
        covariates: Columns = None,
        markers: Columns = None,
        site: str | None = None,
        matched_sets: str | None = None,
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
        self.case = case
        self.covariates = covariates
        self.markers = markers
        self.site = site
        self.matched_sets = matched_sets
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

    def _adopt(self, outcome: BinaryOutcome) -> None:
        self._adopt_labels(outcome)
        self.prevalence_ = outcome.mean

    def _read_known(self, y: Any, groups: Any) -> BinaryOutcome:
        if isinstance(y, TimeToEvent) != (self.context_.follow_up is not None):
            raise ValueError("y must be a TimeToEvent if that of the fit was one, and only then.")
        if isinstance(y, TimeToEvent):
            return read_outcome(y, None, groups)
        require_known_labels(y, self.classes_)
        return BinaryOutcome(
            response=np.ravel(y) == self.case_,
            subject=subjects_of(groups, y),
            classes=self.classes_,
            stated_case=self.case_,
        )

    @property
    def horizon_(self) -> float | None:
        """The time that risks refer to, if the model was fitted to times."""
        follow_up = self.context_.follow_up
        return None if follow_up is None else follow_up.horizon

    def _log_odds(self, X: Any) -> np.ndarray:
        """The logit of the posterior predictive risk of being a case; shape (subjects,)."""
        design = self.design(X)
        return self.linear_posterior().predictive(design, self.site_codes(X))

    def _of_risk(self, horizon: float | None) -> LinearPosterior:
        posterior, follow_up = self.linear_posterior(), self.context_.follow_up
        require_case(self.classes_, self.stated_case_)
        require_risks(self)
        if horizon is None:
            return posterior
        if follow_up is None:
            raise ValueError("Only a model that was fitted to a TimeToEvent has a horizon.")
        later = self.draws_.posterior["time_slope"] @ follow_up.ramps_at(horizon)
        return posterior._replace(intercept=posterior.intercept + later)

    def predict_risk(self, X: Any, horizon: float | None = None) -> np.ndarray:
        """The posterior mean probability of being a case.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.
        horizon : float, optional
            With a time to an event, another time within follow-up than that of the fit.

        Returns
        -------
        array of shape (subjects,)
            At the prevalence of the training subjects.
        """
        design = self.design(X)
        return self.likelihood.mean(self._of_risk(horizon).predictive(design, self.site_codes(X)))

    def predict_interval(
        self, X: Any, confidence: float = 0.95, horizon: float | None = None
    ) -> pd.DataFrame:
        """Each subject's risk, with its credible interval.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.
        confidence : float, default=0.95
            The level of the intervals.
        horizon : float, optional
            With a time to an event, another time within follow-up than that of the fit.

        Returns
        -------
        DataFrame
            With the columns `risk`, `lower` and `upper`.
        """
        design, tails = self.design(X), tail_probabilities(confidence)
        table = np.empty((len(design), 3))
        for rows, eta in self._of_risk(horizon).predictors(design, self.site_codes(X)):
            risk = self.likelihood.mean(eta)
            table[rows] = np.column_stack([risk.mean(axis=1), *np.quantile(risk, tails, axis=1)])
        return pd.DataFrame(table, row_index(X, len(table)), ["risk", "lower", "upper"])

    def prior_predictive(self, X: Any, y: Any, draws: int = 1000) -> PriorPredictive:
        """What the prior alone implies for these subjects.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.
        y : array of shape (subjects,), or TimeToEvent
            Only its prevalence is used.
        draws : int, default=1000
            How many to take from the prior.

        Returns
        -------
        PriorPredictive
            Its `draws` have the prevalence, C, effective number of markers and largest effect that
            each implies. It prints their quantiles, and has `plot`.
        """
        if isinstance(self.engine, StanEngine) and self.engine.program is not None:
            raise ValueError("The prior of your own Stan program cannot be simulated from here.")
        problem = (copy := clone(self))._pose(X, y)
        seed = spawn_seeds(self.random_state, 1)[0]
        return simulate_prior(problem, Halves.of(copy.preprocessor_), draws, seed)
