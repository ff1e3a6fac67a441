"""All that the embedded engine knows of the likelihood, and of weights and offsets.

Everywhere else `eta` is the table times the coefficients, which a move may zero or rescale.
The offset is added here.
"""

import math

import numpy as np

from ....outcomes.binary import LOGISTIC
from .arithmetic import bounded_exp, rough_expit, unit_log1p
from .compiler import inlined, kernel
from .polya_gamma import polya_gamma, polya_gamma_up_to_one
from .state import Data

COMPILED_LIKELIHOODS = (type(LOGISTIC),)


@inlined
def _plain_log_likelihood(data: Data, eta: np.ndarray) -> float:
    total = (eta.size - data.n_subjects) * math.log(2.0)  # cancels the padding
    # One logarithm serves a product of 512 factors, none above 2.
    for start in range(0, eta.size, 512):
        block, outcome = eta[start : start + 512], data.outcome[start : start + 512]
        product = 1.0
        for i in range(block.size):
            size = abs(block[i])
            total += (outcome[i] - 0.5) * block[i] - 0.5 * size
            product *= 1.0 + bounded_exp(-size)
        total -= math.log(product)
    return total


@kernel
def log_likelihood(data: Data, eta: np.ndarray) -> float:
    if data.is_plain:
        return _plain_log_likelihood(data, eta)
    total = 0.0
    for i in range(eta.size):
        log_odds = eta[i] + data.offset[i]
        size = abs(log_odds)
        density = (data.outcome[i] - 0.5) * log_odds - 0.5 * size - unit_log1p(bounded_exp(-size))
        total += data.weight[i] * density
    return total


@inlined
def to_residuals(data: Data, eta: np.ndarray) -> None:
    """Replace a float32 `eta` by the log-likelihood's gradient in it, to about four digits."""
    if data.is_plain:
        for i in range(eta.size):
            eta[i] = data.outcome[i] - rough_expit(eta[i])
    else:
        for i in range(eta.size):
            risk = rough_expit(eta[i] + np.float32(data.offset[i]))
            eta[i] = np.float32(data.weight[i]) * (data.outcome[i] - risk)


@kernel
def augment(
    rng: np.random.Generator, data: Data, eta: np.ndarray, omega: np.ndarray, kappa: np.ndarray
) -> None:
    """Draw omega and kappa, given which the log-likelihood is kappa eta - omega eta² / 2.

    Polson, Scott and Windle (2013), theorem 1.
    """
    for i in range(data.n_subjects):
        if data.is_plain:
            omega[i] = polya_gamma_up_to_one(rng, 1.0, eta[i])
        else:
            omega[i] = polya_gamma(rng, data.weight[i], eta[i] + data.offset[i])
    for i in range(data.n_subjects):
        kappa[i] = data.weight[i] * (data.outcome[i] - 0.5) - omega[i] * data.offset[i]


def augmentation_draws(data: Data) -> float:
    """How many random variates `augment` takes."""
    return float(np.ceil(data.weight).sum())


def working_weights(data: Data, eta: np.ndarray | float) -> np.ndarray:
    """The curvature of each subject's log-likelihood, kept above zero; 0 in the padding."""
    return data.weight * (LOGISTIC.variance(LOGISTIC.mean(eta + data.offset)) + 1e-6)


def rough_intercept(data: Data) -> float:
    """Near the best intercept of a model with no terms, and finite even if there is one class."""
    total = data.weight.sum()
    prevalence = (data.weight @ data.outcome + 0.5) / (total + 1)
    return float(LOGISTIC.link(prevalence) - data.weight @ data.offset / total)
