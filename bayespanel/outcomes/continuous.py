"""A measured outcome, and the normal likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

from .classes import upper_half
from .likelihood import Expansion, Likelihood
from .outcome import Outcome, Trials

LOG_SIGMA_MEAN = -0.5  # the prior on log sigma, in the outcome's SDs, is normal with an SD of 1


class Gaussian(Likelihood):
    """`eta` is the mean, in units of the residual standard deviation."""

    code = 1

    def log_density(self, response: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return -0.5 * ((response - eta) ** 2 + np.log(2 * np.pi))

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return eta

    def link(self, mean: Any) -> Any:
        return mean

    def variance(self, mean: Any) -> Any:
        return np.ones_like(mean, dtype=float)

    def expand(self, response: np.ndarray, eta: np.ndarray, weight: np.ndarray) -> Expansion:
        loss = -self.log_density(response, eta) @ weight
        return Expansion(loss, (response - eta) * weight, self.variance(eta) * weight)

    def least_loss(self, response: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return -self.log_density(response, response) @ weight

    def predictive(self, eta: np.ndarray) -> np.ndarray:
        return eta.mean(axis=1)

    def simulate(self, eta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(eta)

    def gain_ceilings(self, mean: np.ndarray, moves: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return (moves * moves) @ weight / 2


GAUSSIAN = Gaussian()


@dataclass(frozen=True, eq=False, kw_only=True)
class ContinuousOutcome(Outcome):
    """`response` is in the user's units, and that of the `trials` is standardised."""

    likelihood = GAUSSIAN

    @property
    def y(self) -> np.ndarray:
        return self.response

    @property
    def sides(self) -> np.ndarray:
        return np.zeros(len(self), bool)

    @property
    def strata(self) -> np.ndarray:
        return upper_half(self.response)

    @cached_property
    def weight(self) -> np.ndarray:
        return self.fit_weight

    @property
    def sd(self) -> float:
        return float(np.average((self.response - self.mean) ** 2, weights=self.weight) ** 0.5)

    @cached_property
    def trials(self) -> Trials:
        standard = ((self.response - self.mean) / (self.sd or 1)).astype(np.float32)
        offset = np.zeros(len(self)) if self.offset is None else self.offset
        return Trials(GAUSSIAN, np.arange(len(self)), standard.astype(float), self.weight, offset)

    def log_likelihood(
        self, rows: np.ndarray, eta: np.ndarray, draws: Mapping[str, Any]
    ) -> np.ndarray:
        sigma = draws["sigma"].reshape(-1, 1)
        return self.weight[rows] * stats.norm.logpdf(self.response[rows], eta, sigma)

    def replicates(
        self, rows: np.ndarray, eta: np.ndarray, draws: Mapping[str, Any], rng: np.random.Generator
    ) -> np.ndarray:
        return rng.normal(eta, draws["sigma"].reshape(-1, 1))
