"""Predictions from draws, in pieces small enough that no draws x subjects array is ever whole."""

from collections.abc import Iterator

import numpy as np
from scipy.special import log_expit, logsumexp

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


def _log_odds_of_mean(eta: np.ndarray) -> np.ndarray:
    odds = np.exp(eta.clip(-600, 600))
    control = 1 / (1 + odds)
    result = np.log(np.vecdot(odds, control) / control.sum(axis=1))
    if (far := np.abs(result) > 500).any():
        sums = [logsumexp(log_expit(sign * eta[far]), axis=1) for sign in (1, -1)]
        result[far] = sums[0] - sums[1]
    return result


def predictive_log_odds(intercept: np.ndarray, coef: np.ndarray, design: np.ndarray) -> np.ndarray:
    """The logit of each subject's mean risk, accurate however extreme it is."""
    result = np.empty(len(design))
    for rows, eta in linear_predictors(intercept, coef, design):
        result[rows] = np.concatenate(
            [_log_odds_of_mean(part) for part in np.array_split(eta, eta.size // _CACHED + 1)]
        )
    return result
