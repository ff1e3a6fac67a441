"""All that the embedded engine knows of the likelihood, and of weights and offsets.

Everywhere else `eta` is the table times the coefficients, which a move may zero or rescale.
The offset is added here.
"""

import math

import numpy as np

from ....outcomes.binary import LOGISTIC
from ....outcomes.continuous import GAUSSIAN
from ....outcomes.likelihood import Likelihood
from . import sets
from .arithmetic import bounded_exp, rough_expit, unit_log1p
from .compiler import inlined, kernel
from .polya_gamma import polya_gamma, polya_gamma_up_to_one
from .state import CONDITIONAL_CODE, GAUSSIAN_CODE, Data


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
def log_likelihood_of_run(
    data: Data, eta: np.ndarray, start: int, stop: int, shift: float
) -> float:
    """Of some independent rows, with `shift` added. It leaves out what only `Extras` change."""
    eta, offset = eta[start:stop], data.offset[start:stop]
    outcome, weight, total = data.outcome[start:stop], data.weight[start:stop], 0.0
    if data.likelihood == GAUSSIAN_CODE:
        for i in range(eta.size):
            total += weight[i] * (outcome[i] - eta[i] - offset[i] - shift) ** 2
        return -0.5 * data.noise_precision[0] * total
    for i in range(eta.size):
        log_odds = eta[i] + offset[i] + shift
        size = abs(log_odds)
        density = (outcome[i] - 0.5) * log_odds - 0.5 * size - unit_log1p(bounded_exp(-size))
        total += weight[i] * density
    return total


@kernel
def log_likelihood(data: Data, eta: np.ndarray) -> float:
    if data.is_plain:
        return _plain_log_likelihood(data, eta)
    if data.likelihood == CONDITIONAL_CODE:
        return sets.log_likelihood(data, eta)
    return log_likelihood_of_run(data, eta, np.int64(0), eta.size, 0.0)


@inlined
def to_residuals(data: Data, eta: np.ndarray) -> None:
    """Replace a float32 `eta` by the log-likelihood's gradient in it, to about four digits."""
    if data.is_plain:
        for i in range(eta.size):
            eta[i] = data.outcome[i] - rough_expit(eta[i])
    elif data.likelihood == CONDITIONAL_CODE:
        sets.set_chances(data, eta)
        for i in range(eta.size):
            eta[i] = data.outcome[i] - data.odds[i]
    elif data.likelihood == GAUSSIAN_CODE:
        precision = data.noise_precision[0]
        for i in range(eta.size):
            eta[i] = precision * data.weight[i] * (data.outcome[i] - eta[i] - data.offset[i])
    else:
        for i in range(eta.size):
            risk = rough_expit(eta[i] + np.float32(data.offset[i]))
            eta[i] = np.float32(data.weight[i]) * (data.outcome[i] - risk)


@kernel
def augment(
    rng: np.random.Generator, data: Data, eta: np.ndarray, omega: np.ndarray, kappa: np.ndarray
) -> None:
    """Draw omega and kappa, given which the log-likelihood is kappa eta - omega eta² / 2.

    Polson, Scott and Windle (2013), theorem 1. Matched sets have no such form.
    """
    if data.likelihood == GAUSSIAN_CODE:
        for i in range(data.n_subjects):
            omega[i] = data.noise_precision[0] * data.weight[i]
            kappa[i] = omega[i] * (data.outcome[i] - data.offset[i])
        return
    for i in range(data.n_subjects):
        if data.is_plain:
            omega[i] = polya_gamma_up_to_one(rng, 1.0, eta[i])
        else:
            omega[i] = polya_gamma(rng, data.weight[i], eta[i] + data.offset[i])
    for i in range(data.n_subjects):
        kappa[i] = data.weight[i] * (data.outcome[i] - 0.5) - omega[i] * data.offset[i]


def likelihood_of(data: Data) -> Likelihood:
    """In NumPy. The normal one has a precision of 1."""
    if data.likelihood == CONDITIONAL_CODE:
        return sets.conditional_of(data)
    return GAUSSIAN if data.likelihood == GAUSSIAN_CODE else LOGISTIC


def augmentation_draws(data: Data) -> float:
    """How many random variates `augment` takes."""
    is_logistic = data.likelihood == LOGISTIC.code
    return float(np.ceil(data.weight).sum() if is_logistic else data.n_subjects)


def working_weights(data: Data, eta: np.ndarray | float) -> np.ndarray:
    """The curvature of each subject's log-likelihood, kept above zero; 0 in the padding."""
    eta = eta + data.offset
    if data.likelihood == GAUSSIAN_CODE:
        return np.broadcast_to(data.weight * data.noise_precision, eta.shape)
    if data.likelihood == CONDITIONAL_CODE:
        within = sets.conditional_of(data)
        return data.weight * (within.variance(within.mean(eta)) + 1e-6)
    return data.weight * (LOGISTIC.variance(LOGISTIC.mean(eta)) + 1e-6)


def rough_intercept(data: Data) -> float:
    """Near the best intercept of a model with no terms, and finite even if there is one class."""
    total = data.weight.sum()
    if data.likelihood != LOGISTIC.code:
        return float(data.weight @ (data.outcome - data.offset) / total)
    prevalence = (data.weight @ data.outcome + 0.5) / (total + 1)
    return float(LOGISTIC.link(prevalence) - data.weight @ data.offset / total)
