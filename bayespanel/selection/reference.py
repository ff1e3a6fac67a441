"""The fitted full model, as what small panels try to imitate (Piironen and others 2020)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from ..data.columns import Columns, column_list, require_columns
from ..data.messages import listed
from ..evidence.logistic import Fits, entropy, fit_logistic
from ..model.classifier import PanelClassifier
from ..model.predictive import CELLS, linear_predictors, predictive_log_odds


class Targets(NamedTuple):
    """Risks to imitate: the posterior mean, the means of clusters of draws, or single draws."""

    risk: np.ndarray  # (target, subject)
    weight: np.ndarray  # (target,), summing to 1
    entropy: np.ndarray  # (target,)

    @classmethod
    def of(cls, risk: np.ndarray, weight: np.ndarray | None = None) -> "Targets":
        risk = np.atleast_2d(risk)
        return cls(
            risk, np.full(len(risk), 1 / len(risk)) if weight is None else weight, entropy(risk)
        )

    def kl(self, loss: np.ndarray) -> np.ndarray:
        """KL divergence in nats a subject, from losses whose last axis is the target."""
        return ((loss - self.entropy) @ self.weight / self.risk.shape[1]).clip(min=0)


def project_onto(design: np.ndarray, targets: Targets, start: np.ndarray | None = None) -> Fits:
    """The coefficients on `design` whose risks are closest in KL to each target."""
    if start is None:
        start = np.zeros((len(targets.risk), design.shape[1]))
        if len(start) > 1:  # the projection of the mean is near all the others
            start += project_onto(design, Targets.of(targets.weight @ targets.risk)).coef
    # Batches that stay in the processor's cache are quicker than one large one.
    size = max(CELLS // 32 // len(design), 2 * design.shape[1])
    batches = [slice(first, first + size) for first in range(0, len(start), size)]
    fits = [
        fit_logistic(design, targets.risk[rows], start[rows], tolerance=1e-7) for rows in batches
    ]
    return Fits(*map(np.concatenate, zip(*fits, strict=True)))


@dataclass(frozen=True, eq=False)
class Reference:
    """A fitted model with the design of the subjects on whom its risks are imitated."""

    model: PanelClassifier
    design: np.ndarray

    @classmethod
    def of(cls, model: PanelClassifier, X: Any) -> "Reference":
        require_panel_classifier(model)
        return cls(model, model.design(X))

    @cached_property
    def columns(self) -> dict[str, list[int]]:
        """Each marker's positions in the design: one, or one a level for a category."""
        names, first = self.model.preprocessor_.arrays_["column"], len(self._covariates)
        runs = groupby(range(first, len(names)), names.__getitem__)
        return {name: list(positions) for name, positions in runs}

    def markers(self, names: Columns, role: str) -> list[str]:
        """`names` as a list, once each is known to be a marker of the model."""
        markers = column_list(names)
        if covariates := set(markers) & set(column_list(self.model.covariates)):
            raise ValueError(f"{listed(covariates)} is a covariate, and so is in every panel.")
        require_columns(markers, self.columns, role)
        return markers

    @cached_property
    def _covariates(self) -> np.ndarray:
        return np.arange(self.model.preprocessor_.n_covariates)

    def positions(self, markers: list[str]) -> np.ndarray:
        """Where the covariates and these markers are in the design."""
        return np.concatenate([self._covariates, *(self.columns[name] for name in markers)])

    def submodel(self, markers: list[str], design: np.ndarray | None = None) -> np.ndarray:
        """The intercept, the covariates and these markers, from `design` or the reference's own."""
        design = self.design if design is None else design
        return np.column_stack([np.ones(len(design)), design[:, self.positions(markers)]])

    @cached_property
    def mean(self) -> Targets:
        draws = self.model.draws_.posterior
        return Targets.of(
            expit(predictive_log_odds(draws["intercept"], draws["coef"], self.design))
        )

    def draws(self, count: int) -> Targets:
        """About `count` draws, evenly spaced and as many from each chain."""
        intercept, coef = (self.model.draws_.posterior[name] for name in ("intercept", "coef"))
        chains, length = intercept.shape
        kept = np.unique(np.linspace(0, length - 1, max(count // chains, 1)).astype(int))
        pieces = linear_predictors(intercept[:, kept], coef[:, kept], self.design)
        return Targets.of(expit(np.vstack([eta for _, eta in pieces]).T.copy()))

    def clusters(self, count: int) -> Targets:
        """The mean risks of `count` groups of draws that predict alike."""
        if count == 1:
            return self.mean
        from sklearn.cluster import KMeans

        risk = self.draws(max(400, 5 * count)).risk
        few_subjects = risk[:, :: risk.shape[1] // 1000 + 1]
        labels = KMeans(min(count, len(risk)), n_init=1, random_state=0).fit_predict(few_subjects)
        members = np.unique(labels)[:, None] == labels
        return Targets.of(members @ risk / members.sum(axis=1)[:, None], members.mean(axis=1))


def require_panel_classifier(model: Any) -> None:
    if not isinstance(model, PanelClassifier):
        raise ValueError(f"Projection needs a PanelClassifier, not a {type(model).__name__}.")
