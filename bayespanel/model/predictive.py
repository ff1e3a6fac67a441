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


class LinearPosterior(NamedTuple):
    """Draws of a linear predictor in a preprocessor's design. They start with (chain, draw)."""

    likelihood: Likelihood
    preprocessor: Preprocessor
    intercept: np.ndarray
    coef: np.ndarray

    def predictive(self, design: np.ndarray) -> np.ndarray:
        """Each subject's posterior mean response, on the scale of the linear predictor."""
        result = np.empty(len(design))
        for rows, eta in linear_predictors(self.intercept, self.coef, design):
            parts = np.array_split(eta, eta.size // _CACHED + 1)
            result[rows] = np.concatenate([self.likelihood.predictive(part) for part in parts])
        return result
