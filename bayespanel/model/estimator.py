"""What the classifier and the regressor share: validation and warnings around the engines."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from ..base.cautions import caution
from ..base.checks import require_positive, require_whole
from ..base.messages import listed
from ..data.columns import Columns, column_list
from ..data.frames import column_blocks, has_values, require_aligned, scoring_frame, training_frame
from ..data.levels import level_codes
from ..features.preprocessor import Preprocessor
from ..fitting.covariates import training_outcome, with_covariates
from ..fitting.design import design_columns_of, outcome_for, with_design
from ..fitting.per_row import TakesGroups
from ..outcomes.censored import CensoredOutcome
from ..outcomes.likelihood import Likelihood
from ..outcomes.outcome import Outcome
from ..runtime.blas import single_threaded_blas
from ..runtime.seeds import Seed, spawn_seeds
from . import posterior, storage
from .context import Context, identified, restored, within_blocks
from .diagnostics import STANDARDS, ConvergenceWarning, diagnose
from .engines.problem import Problem, Sampler
from .engines.stan import StanEngine, StanSampler
from .halves import Halves
from .predictive import LinearPosterior
from .priors import Prior, RegularizedHorseshoe
from .sampling import sample_until_converged
from .summary import Summary, summarise

if TYPE_CHECKING:
    from xarray import DataTree


class PanelModel(TakesGroups, BaseEstimator, ABC):
    """A linear predictor with hierarchical shrinkage on the markers and none on the covariates."""

    likelihood: Likelihood
    covariates: Columns
    markers: Columns
    site: str | None
    prior: Prior | None
    marker_transform: str | Mapping[str, str]
    marker_shape: Literal["auto", "linear"]
    intercept_scale: float
    covariate_scale: float
    engine: Literal["embedded", "stan"] | StanEngine
    chains: int
    draws: int
    max_draws: int | None
    converge_on: Literal["posterior", "predictions"]
    n_jobs: int | None
    random_state: Seed

    @abstractmethod
    def _adopt(self, outcome: Any) -> None:
        """Keep what predictions need to know of the training outcome."""

    @abstractmethod
    def _read_known(self, y: Any, groups: Any) -> Outcome:
        """The outcome of some subjects, in the terms of the fit."""

    def set_params(self, **params: Any) -> Self:
        # Lets a grid search reach `prior__expected_nonzero` of the default prior.
        if self.prior is None and any(name.startswith("prior__") for name in params):
            params = {"prior": RegularizedHorseshoe()} | params
        return super().set_params(**params)

    def baseline(self) -> Self:
        """An unfitted copy with the covariates and no markers.

        Returns
        -------
        PanelClassifier or PanelRegressor
            What the markers have to improve on.
        """
        return clone(self).set_params(markers=[])

    def _check_settings(self) -> None:
        require_positive(self, "intercept_scale", "covariate_scale")
        require_whole(self, chains=1, draws=10)
        if self.max_draws is not None:
            require_whole(self, max_draws=self.draws)
        if self.engine not in ("embedded", "stan") and not isinstance(self.engine, StanEngine):
            raise ValueError(
                f'engine takes "embedded", "stan" or a StanEngine, not {self.engine!r}.'
            )
        if self.converge_on not in STANDARDS:
            raise ValueError(f"converge_on takes {listed(STANDARDS)}, not {self.converge_on!r}.")
        if not isinstance(self.prior, Prior | None):
            raise ValueError(f"prior takes a prior such as Horseshoe(), not {self.prior!r}.")

    def _pose(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Problem:
        """Check the settings and the data, learn the preprocessing, and state what to sample."""
        self._check_settings()
        case = getattr(self, "case", None)
        outcome = outcome_for(self, y, case, groups, sample_weight, may_guess=True)
        frame = training_frame(self, X, y)
        outcome = training_outcome(with_design(outcome, frame, self), [self], frame)
        self._adopt(outcome)
        for role, name in design_columns_of(self).items():
            if name in column_list(self.covariates) + column_list(self.markers):
                raise ValueError(f"{name!r} is named as {role}, and so cannot be a term too.")
            frame = frame.drop(columns=name, errors="ignore")
        is_custom = isinstance(self.engine, StanEngine) and self.engine.program is not None
        shape = "linear" if is_custom and self.marker_shape == "auto" else self.marker_shape
        self.preprocessor_ = Preprocessor.like(self).set_params(marker_shape=shape)
        self.preprocessor_.fit(frame, sample_weight=outcome.fit_weight)
        # The engines see the same float32 values, so they sample the very same posterior.
        design = self.preprocessor_.design(frame, np.float32)
        n_markers = self.preprocessor_.n_straight - self.preprocessor_.n_covariates
        prior = RegularizedHorseshoe() if self.prior is None else self.prior
        return Problem(
            design=design,
            outcome=outcome,
            n_covariates=self.preprocessor_.n_covariates,
            intercept_scale=self.intercept_scale,
            covariate_scale=self.covariate_scale,
            shrinkage=prior.resolve(n_markers, outcome.information),
            time_curve=outcome.time_curve if isinstance(outcome, CensoredOutcome) else None,
        )

    def check(self, X: Any, y: Any, groups: Any = None) -> Preprocessor:
        """Raise whatever `fit` would raise before sampling.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.
        y : array of shape (subjects,), or TimeToEvent
            Each row's outcome.
        groups : array of shape (subjects,), optional
            Who each row came from. A subject's rows stay together, and count as one.

        Returns
        -------
        Preprocessor
            What `fit` would learn of each column.
        """
        copy = clone(self)
        problem = copy._pose(X, y, groups)
        if self.engine != "embedded":
            copy._sampler(problem, Halves.of(copy.preprocessor_))
        return copy.preprocessor_

    def _sampler(self, problem: Problem, halves: Halves) -> Sampler:
        problem = halves.posed(problem)
        seeds = spawn_seeds(self.random_state, self.chains)
        if self.engine == "embedded":
            from .engines.embedded.sampler import EmbeddedSampler  # loads numba

            return EmbeddedSampler(problem, seeds, self.n_jobs)
        engine = self.engine if isinstance(self.engine, StanEngine) else StanEngine()
        return StanSampler(engine, problem, seeds, self.n_jobs)

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Sample the posterior.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            A marker's gaps are filled with the median, or a category's average.
        y : array of shape (subjects,), or TimeToEvent
            Each row's outcome.
        groups : array of shape (subjects,), optional
            Who each row came from. The rows of one subject and class together count as one.
        sample_weight : array of shape (subjects,), optional
            How many subjects each row counts as: a weight of 2 is a row given twice.

        Returns
        -------
        self
            Fitted.
        """
        problem = self._pose(X, y, groups, sample_weight)
        terms, k = self.preprocessor_.of_terms("term"), problem.n_covariates
        # Sampling in order of name makes the draws independent of the order of the columns.
        blocks = np.digitize(range(len(terms)), [k, self.preprocessor_.n_straight])
        order = np.lexsort((terms, blocks))
        halves = Halves.of(self.preprocessor_.only(order))
        by_name, means = within_blocks(problem._replace(design=problem.design[:, order]))
        with single_threaded_blas:
            sampler = self._sampler(by_name, halves)
            names = terms[order].tolist()
            draws, self.diagnostics_ = sample_until_converged(
                lambda draws, thin: halves.joined(sampler.sample(draws, thin)),
                lambda kept, length: diagnose(
                    identified(kept, problem) if names else kept,
                    by_name.design,
                    names,
                    self.converge_on,
                    length,
                ),
                min(self.draws, STANDARDS[self.converge_on].first_draws or self.draws),
                self.max_draws or sampler.max_draws,
            )
        self.context_ = Context.of(problem)
        draws = restored(draws, problem, self.context_, means)
        self.draws_, self.shrinkage_ = posterior.in_table_order(draws, by_name, order)
        self._training: tuple[np.ndarray, Outcome] | None = problem.design, problem.outcome
        if not self.diagnostics_.converged:
            caution(self.diagnostics_.message, ConvergenceWarning)
        return self

    def design(self, X: Any) -> np.ndarray:
        """What `coef` and then `bend` multiply.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns)
            The subjects' values, in their own units.

        Returns
        -------
        array of shape (subjects, terms)
            Standardised, with gaps filled in.
        """
        check_is_fitted(self, "draws_")
        return self.preprocessor_.design(scoring_frame(self, X))

    def site_codes(self, X: Any) -> np.ndarray | None:
        """Each row's place among the sites of the fit, or -1 if its site is new or not given."""
        if self.site is None:
            return None
        frame = scoring_frame(self, X)
        if str(self.site) not in frame:
            return np.full(len(frame), -1)
        return level_codes(frame[str(self.site)], list(self.context_.site_shares)).clip(min=-1)

    def linear_posterior(self) -> LinearPosterior:
        """What projection needs of the fit."""
        check_is_fitted(self, "draws_")
        draws, context = self.draws_.posterior, self.context_
        sites = context.with_any_site(draws["site_effect"]) if context.site_shares else None
        zero, unit = -context.fit_shift, 1.0
        if "sigma" in draws:
            zero, unit = (
                float(draws["intercept"].mean()),
                float(np.mean(draws["sigma"] ** 2) ** 0.5),
            )
        terms = draws["intercept"], draws["coef"], sites
        return LinearPosterior(self.likelihood, self.preprocessor_, *terms, zero, unit)

    def row_weights(self, X: Any, design: np.ndarray) -> np.ndarray:
        """How much each row counted, if these are the rows of the fit; else 1 if it could count."""
        if self._training is not None and self._training[0].shape == design.shape:
            own, parts = self._training[0], column_blocks(*design.shape)
            if all((own[:, part] == design[:, part].astype(np.float32)).all() for part in parts):
                return self._training[1].fit_weight
        return has_values(scoring_frame(self, X), column_list(self.covariates)).astype(float)

    @property
    def posterior_(self) -> "DataTree":
        """The draws, for ArviZ."""
        return self.to_arviz()

    def to_arviz(
        self,
        X: Any = None,
        y: Any = None,
        *,
        log_likelihood: bool = False,
        posterior_predictive: bool = False,
    ) -> "DataTree":
        """The draws for ArviZ, with the groups that are per subject if they are asked for.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns), optional
            By default the subjects of the fit.
        y : array of shape (subjects,), or TimeToEvent, optional
            Each row's outcome.
        log_likelihood : bool, default=False
            Add each row's log-likelihood under each draw.
        posterior_predictive : bool, default=False
            Add an outcome simulated for each row from each draw.

        Returns
        -------
        xarray.DataTree
            Each variable starts with (chain, draw).
        """
        check_is_fitted(self, "draws_")
        groups = {}
        if log_likelihood or posterior_predictive:
            seed = spawn_seeds(self.random_state, 1)[0] if posterior_predictive else None
            groups = posterior.subject_groups(self._subjects(X, y), log_likelihood, seed)
        return posterior.data_tree(
            self.draws_, self.preprocessor_, groups, self.context_.site_shares
        )

    def _subjects(self, X: Any, y: Any, groups: Any = None) -> posterior.Subjects:
        if X is None and y is None and self._training is not None:
            design, outcome = self._training
        elif X is None or y is None or len(X) != len(y):
            raise ValueError("Give both X and y, of one length. A saved model holds no subjects.")
        else:
            require_aligned(y, X, "X")
            design, frame = self.design(X), scoring_frame(self, X)
            outcome = with_design(self._read_known(y, groups), frame, self)
            outcome = with_covariates(outcome, self, frame)
        sites, follow_up = list(self.context_.site_shares), self.context_.follow_up
        codes = None if outcome.site is None else level_codes(pd.Series(outcome.site), sites)
        extras = self.draws_.posterior | {"time_curve": follow_up and follow_up.curve}
        codes = None if codes is None else codes.clip(min=-1)
        return posterior.Subjects(self.linear_posterior(), extras, design, codes, outcome)

    def loo(self, X: Any = None, y: Any = None, groups: Any = None) -> Any:
        """ArviZ's Pareto-smoothed leave-one-out log-likelihood, in nats, with each Pareto k.

        A subject's rows are left out together. A loaded model needs its training `X`, `y` and any
        `groups`. Where k is high, use `cross_evaluate`. Beyond about 2,000 subjects the result has
        no `log_weights`, so that its memory stays bounded.

        Parameters
        ----------
        X : DataFrame or array of shape (subjects, columns), optional
            By default the subjects of the fit.
        y : array of shape (subjects,), or TimeToEvent, optional
            Each row's outcome.
        groups : array of shape (subjects,), optional
            Who each row came from. A subject's rows stay together, and count as one.

        Returns
        -------
        arviz_stats.ELPDData
            With `elpd`, `se` and `pareto_k`.
        """
        check_is_fitted(self, "draws_")
        return posterior.leave_one_out(self._subjects(X, y, groups))

    def summary(self, confidence: float = 0.95) -> Summary:
        """Effects, with shrinkage factors and the effective number of markers.

        Parameters
        ----------
        confidence : float, default=0.95
            The level of the intervals.

        Returns
        -------
        Summary
            It prints as a table.
        """
        check_is_fitted(self, "draws_")
        terms = self.preprocessor_.terms_
        return summarise(
            self.draws_,
            terms,
            self.shrinkage_,
            getattr(self, "case_", None),
            self.diagnostics_,
            confidence,
        )

    def save(self, path: str | Path, *, log_likelihood: bool = False) -> None:
        """Write the model as a netCDF file, which `arviz.from_netcdf` reads too.

        Parameters
        ----------
        path : path
            The file, such as "model.nc".
        log_likelihood : bool, default=False
            Add what `arviz.loo` and `arviz.compare` need. The file then holds each subject's
            outcome; otherwise it holds nothing of any subject.
        """
        storage.save(self, self.to_arviz(log_likelihood=log_likelihood), Path(path))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a file written by `save`. Neither Stan nor numba is needed.

        Parameters
        ----------
        path : path
            The file.

        Returns
        -------
        PanelClassifier or PanelRegressor
            Fitted, and ready to predict.
        """
        return storage.load(cls, Path(path))
