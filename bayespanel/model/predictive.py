"""Predictions from draws, in pieces small enough that no draws x subjects array is ever whole."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..features.preprocessor import Preprocessor
from ..outcomes.likelihood import Likelihood

CELLS = 2**20  # in one piece
_CACHED = 2**16  # cells whose intermediate results stay in the processor's cache


def linear_predictors(
    intercept: np.ndarray, coef: np.ndarray, design: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield runs of subjects with their log odds, (subject, draw), the chains joined."""
    intercept, coef = intercept.ravel(), coef.reshape(intercept.size, -1)
    subjects, draws = max(CELLS // len(coef), 1), max(CELLS // max(coef.shape[1], 1), 1)
    for start in range(0, len(design), subjects):
        rows = slice(start, start + subjects)
        eta = np.empty((len(design[rows]), len(coef)))
        for first in range(0, len(coef), draws):
            np.matmul(design[rows], coef[first : first + draws].T, eta[:, first : first + draws])
        eta += intercept
        yield rows, eta


def evenly_spread(count: int) -> np.ndarray:
    """Numbers between 0 and 1 that do for random ones, but average out sooner."""
    return (0.5 + np.arange(count) * (5**0.5 - 1) / 2) % 1


class LinearPosterior(NamedTuple):
    """Draws of a linear predictor in a preprocessor's design. They start with (chain, draw)."""

    likelihood: Likelihood
    preprocessor: Preprocessor
    intercept: np.ndarray
    coef: np.ndarray
    site_effect: np.ndarray | None = None  # the last site stands for any that is new
    # The predictor is `zero` + `unit` times the one that the likelihood was given.
    zero: float = 0.0
    unit: float = 1.0

    def as_fitted(self) -> "LinearPosterior":
        if (self.zero, self.unit) == (0, 1):
            return self
        site = None if self.site_effect is None else self.site_effect / self.unit
        draws = (self.intercept - self.zero) / self.unit, self.coef / self.unit, site
        return LinearPosterior(self.likelihood, self.preprocessor, *draws)

    def only(self, draws: np.ndarray) -> "LinearPosterior":
        site = None if self.site_effect is None else self.site_effect[:, draws]
        return self._replace(
            intercept=self.intercept[:, draws], coef=self.coef[:, draws], site_effect=site
        )

    def predictors(
        self, design: np.ndarray, sites: np.ndarray | None = None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """As `linear_predictors`. A site of -1 is new, as all are if none is given."""
        for rows, eta in linear_predictors(self.intercept, self.coef, design):
            if self.site_effect is not None:
                by_site = self.site_effect.reshape(eta.shape[1], -1).T
                eta += by_site[-1 if sites is None else sites[rows]]
            yield rows, eta

    def predictive(self, design: np.ndarray, sites: np.ndarray | None = None) -> np.ndarray:
        """Each subject's posterior mean response, on the scale of the linear predictor."""
        result = np.empty(len(design))
        for rows, eta in self.predictors(design, sites):
            parts = np.array_split(eta, eta.size // _CACHED + 1)
            result[rows] = np.concatenate([self.likelihood.predictive(part) for part in parts])
        return result

    def variances(self, design: np.ndarray, sites: np.ndarray | None = None) -> np.ndarray:
        return np.concatenate([eta.var(axis=1) for _, eta in self.predictors(design, sites)])
