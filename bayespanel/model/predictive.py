"""Predictions from draws, in pieces small enough that no draws x subjects array is ever whole."""

from collections.abc import Iterator

import numpy as np
from scipy.special import log_expit, logsumexp

CELLS = 2**20  # in one piece


def linear_predictors(
    intercept: np.ndarray, coef: np.ndarray, design: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield runs of subjects with their log odds, (subject, draw), the chains joined."""
    intercept, coef = intercept.ravel(), coef.reshape(intercept.size, -1)
    subjects, draws = max(CELLS // len(coef), 1), max(CELLS // max(coef.shape[1], 1), 1)
    for start in range(0, len(design), subjects):
        rows = slice(start, start + subjects)
        parts = [
            design[rows] @ coef[first : first + draws].T for first in range(0, len(coef), draws)
        ]
        yield rows, np.hstack(parts) + intercept


def predictive_log_odds(intercept: np.ndarray, coef: np.ndarray, design: np.ndarray) -> np.ndarray:
    """The logit of each subject's mean risk, accurate however extreme it is."""
    result = np.empty(len(design))
    for rows, eta in linear_predictors(intercept, coef, design):
        odds = np.exp(eta.clip(-600, 600))
        control = 1 / (1 + odds)
        result[rows] = np.log(np.einsum("ij,ij->i", odds, control) / control.sum(axis=1))
        if (far := np.abs(result[rows]) > 500).any():
            sums = [logsumexp(log_expit(sign * eta[far]), axis=1) for sign in (1, -1)]
            result[rows][far] = sums[0] - sums[1]
    return result
