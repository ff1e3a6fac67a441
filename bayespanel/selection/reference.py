"""The fitted full model, as what small panels try to imitate (Piironen and others 2020)."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from ..base.messages import listed
from ..data.columns import Columns, column_list, require_columns
from ..data.frames import scoring_frame
from ..features.preprocessor import Preprocessor
from ..fitting.design import design_columns_of
from ..model.predictive import CELLS, LinearPosterior
from ..outcomes.blocks import centred_within
from ..outcomes.likelihood import Likelihood
from ..outcomes.matched import Conditional
from ..outcomes.newton import Fits, newton_fit
from ..outcomes.outcome import checked_weights
from ..outcomes.reading import names_in


class ReferenceModel(Protocol):
    """An estimator that small panels can imitate, as `PanelClassifier` and `PanelRegressor` are."""

    covariates: Columns
    markers: Columns
    diagnostics_: Any

    def design(self, X: Any) -> np.ndarray: ...

    def site_codes(self, X: Any) -> np.ndarray | None: ...

    def linear_posterior(self) -> LinearPosterior: ...

    def row_weights(self, X: Any, design: np.ndarray) -> np.ndarray: ...


class Exported(NamedTuple):
    """Projections as predictions use them, in the outcome's units. Each has a row a projection."""

    coef: np.ndarray  # the intercept for no site in particular, then the slopes
    site: np.ndarray  # what each site adds to that, and last a 0 for a new one


@dataclass(frozen=True, eq=False)
class Targets:
    """Mean responses to imitate: the posterior's, those of clusters of draws, or single draws'."""

    likelihood: Likelihood
    mean: np.ndarray  # (target, subject)
    share: np.ndarray  # (target,), summing to 1
    weight: np.ndarray  # (subject,)

    def pooled(self) -> "Targets":
        return replace(self, mean=(self.share @ self.mean)[None], share=np.ones(1))

    @cached_property
    def least_loss(self) -> np.ndarray:
        return self.likelihood.least_loss(self.mean, self.weight)

    def kl(self, loss: np.ndarray) -> np.ndarray:
        """KL divergence in nats a subject, from losses whose last axis is the target."""
        return ((loss - self.least_loss) @ self.share / self.weight.sum()).clip(min=0)

    def fit(
        self, design: np.ndarray, which: int | slice, start: np.ndarray, tolerance: float
    ) -> Fits:
        means = self.mean[which]
        return newton_fit(self.likelihood, design, means, self.weight, start, tolerance=tolerance)


def project_onto(design: np.ndarray, targets: Targets, start: np.ndarray | None = None) -> Fits:
    """The coefficients on `design` whose means are closest in KL to each target."""
    if start is None:
        start = np.zeros((len(targets.mean), design.shape[1]))
        if len(start) > 1:  # the projection of the mean is near all the others
            start += project_onto(design, targets.pooled()).coef
    # Batches that stay in the processor's cache are quicker than one large one.
    size = max(CELLS // 32 // len(design), 2 * design.shape[1])
    batches = [slice(first, first + size) for first in range(0, len(start), size)]
    fits = [targets.fit(design, rows, start[rows], 1e-7) for rows in batches]
    return Fits(*map(np.concatenate, zip(*fits, strict=True)))


@dataclass(frozen=True, eq=False)
class Reference:
    """A fitted model with the design of the subjects on whom its risks are imitated."""

    model: ReferenceModel
    design: np.ndarray  # centred within any sites or matched sets
    weight: np.ndarray
    gaps: dict[str, np.ndarray]  # for each incomplete column, who lacks it
    uncentred: np.ndarray | None = None
    sites: np.ndarray | None = None
    matched: Conditional | None = None

    @classmethod
    def of(cls, model: ReferenceModel, X: Any, sample_weight: Any = None) -> "Reference":
        require_reference_model(model)
        design, frame = model.design(X), scoring_frame(model, X)
        weight = checked_weights(sample_weight, design)
        weight = model.row_weights(X, design) if weight is None else weight
        preprocessor = model.linear_posterior().preprocessor
        plain = cls(model, design, weight, preprocessor.gaps(frame))
        if (sites := model.site_codes(X)) is not None:
            centred, _ = centred_within(design, sites + 1, weight, preprocessor.n_covariates)
            return replace(plain, design=centred, uncentred=design, sites=sites)
        if (column := design_columns_of(model).get("matched_sets")) is not None:
            require_columns([column], frame.columns, "named as matched_sets")
            matched = Conditional(pd.factorize(names_in(frame[column], "set"))[0], weight > 0)
            centred, _ = centred_within(design, matched.sets, weight)
            return replace(plain, design=centred, uncentred=design, matched=matched)
        return plain

    @cached_property
    def posterior(self) -> LinearPosterior:
        """On the scale of the likelihood, as is all that is projected."""
        return self.model.linear_posterior().as_fitted()

    @property
    def likelihood(self) -> Likelihood:
        return self.matched or self.posterior.likelihood

    @property
    def _plain_design(self) -> np.ndarray:
        return self.design if self.uncentred is None else self.uncentred

    @cached_property
    def share_within(self) -> np.ndarray:
        """Of each column's variance, the share that lies within sites or sets."""
        if self.uncentred is None:
            return np.isfinite(self.preprocessor.of_terms("scale")) * 1.0
        within, whole = (self.weight @ (x * x) for x in (self.design, self.uncentred))
        return within / whole.clip(1e-300)

    @property
    def preprocessor(self) -> Preprocessor:
        return self.posterior.preprocessor

    def _runs(self, start: int, stop: int) -> dict[str, list[int]]:
        runs = groupby(range(start, stop), self.preprocessor.of_terms("column").__getitem__)
        return {name: list(positions) for name, positions in runs}

    @cached_property
    def columns(self) -> dict[str, list[int]]:
        """Each marker's straight terms in the design: one, or one a level for a category."""
        return self._runs(self.preprocessor.n_covariates, self.preprocessor.n_straight)

    @cached_property
    def bends(self) -> dict[str, list[int]]:
        return self._runs(self.preprocessor.n_straight, self.design.shape[1])

    def with_bends(self, marker: str) -> list[int]:
        return self.columns[marker] + self.bends.get(marker, [])

    def answered(self, markers: list[str]) -> np.ndarray:
        """Each row's share of the subjects, or 0 if it lacks one of these markers."""
        lacking = np.any([self.gaps[name] for name in markers if name in self.gaps], axis=0)
        return self.weight / self.weight.sum() * ~lacking

    def markers(self, names: Columns, role: str) -> list[str]:
        """`names` as a list, once each is known to be a marker of the model."""
        markers = column_list(names)
        if covariates := set(markers) & set(column_list(self.model.covariates)):
            raise ValueError(f"{listed(covariates)} is a covariate, and so is in every panel.")
        require_columns(markers, self.columns, role)
        return markers

    @cached_property
    def fixed(self) -> np.ndarray:
        """What every panel has before its terms: an intercept, and the sites' own as one column."""
        ones = np.ones((len(self.design), 1))
        if self.posterior.site_effect is None:
            return ones
        of_markers = (self._plain_design - self.design) @ self.mean_coef
        of_sites = self.posterior.site_effect.mean(axis=(0, 1), dtype=float)[self.sites]
        return np.column_stack([ones, of_sites + of_markers])

    @cached_property
    def mean_coef(self) -> np.ndarray:
        return self.posterior.coef.mean(axis=(0, 1), dtype=float)

    def submodel(self, positions: list[int]) -> np.ndarray:
        return np.column_stack([self.fixed, self.design[:, positions]])

    def exported(self, positions: Any, coef: np.ndarray, targets: Targets) -> Exported:
        """From coefficients on `submodel(positions)`, (projection, column)."""
        slopes = coef[:, self.fixed.shape[1] :]
        intercept, site = coef[:, :1] * (self.matched is None), np.zeros((len(coef), 1))
        if self.sites is not None and self.posterior.site_effect is not None:
            of_terms = slopes @ self._plain_design[:, positions].T
            problem = self.fixed[:, :1], targets.mean, self.weight, intercept
            intercept = newton_fit(self.likelihood, *problem, offset=of_terms).coef
            present, first = np.unique(self.sites, return_index=True)
            own = np.column_stack([self.fixed[first], self.design[np.ix_(first, positions)]])
            site = np.zeros((len(coef), self.posterior.site_effect.shape[2]))
            site[:, present] = coef @ own.T - of_terms[:, first] - intercept
            site[:, -1] = 0
        zero, unit = self.units
        return Exported(np.column_stack([zero + unit * intercept, unit * slopes]), unit * site)

    @cached_property
    def units(self) -> tuple[float, float]:
        whole = self.model.linear_posterior()
        return whole.zero, whole.unit

    def _targets(self, eta: np.ndarray) -> Targets:
        share = np.full(len(eta), 1 / len(eta))
        return Targets(self.likelihood, self.likelihood.mean(eta), share, self.weight)

    @cached_property
    def mean(self) -> Targets:
        if self.matched is not None:
            return self.draws(1000).pooled()
        return self._targets(self.posterior.predictive(self._plain_design, self.sites)[None])

    def predictors(self, count: int) -> np.ndarray:
        """Of about `count` draws, evenly spaced and as many from each chain; (draw, subject)."""
        chains, length = self.posterior.intercept.shape
        kept = np.unique(np.linspace(0, length - 1, max(count // chains, 1)).astype(int))
        pieces = self.posterior.only(kept).predictors(self._plain_design, self.sites)
        return np.vstack([eta for _, eta in pieces]).T.copy()

    def draws(self, count: int) -> Targets:
        return self._targets(self.predictors(count))

    def clusters(self, count: int) -> Targets:
        """The mean responses of `count` groups of draws that predict alike."""
        if count == 1:
            return self.mean
        from sklearn.cluster import KMeans

        draws = self.draws(max(400, 5 * count))
        few_subjects = draws.mean[:, :: len(self.design) // 1000 + 1]
        grouping = KMeans(min(count, len(few_subjects)), n_init=1, random_state=0)
        labels = grouping.fit_predict(few_subjects)
        members = np.unique(labels)[:, None] == labels
        means = members @ draws.mean / members.sum(axis=1)[:, None]
        return replace(draws, mean=means, share=members.mean(axis=1))


def require_reference_model(model: Any) -> None:
    if not hasattr(model, "linear_posterior"):
        raise ValueError(f"Projection needs a PanelClassifier, not a {type(model).__name__}.")
