"""Newton's method for many small logistic regressions at once, with outcomes anywhere in [0, 1].

Calibration, projection and the ridge comparator all rest on it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import entr

# Enough to make duplicate columns solvable; too little to move a coefficient that the data fix.
TINY_PENALTY = 1e-7


class Fits(NamedTuple):
    coef: np.ndarray  # (problem, column)
    log_odds: np.ndarray  # (problem, subject)
    loss: np.ndarray  # (problem,) cross-entropy in nats, summed over subjects


def entropy(risk: np.ndarray) -> np.ndarray:
    """The loss of a perfect fit, summed over the last axis: cross-entropy less this is KL."""
    return (entr(risk) + entr(1 - risk)).sum(axis=-1)


def _risk_and_loss(eta: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    bounded = eta.clip(-700, 700)
    total = 1 + np.exp(-bounded)
    loss = np.log(total).sum(axis=-1) + bounded.sum(axis=-1) - np.vecdot(eta, target)
    return 1 / total, loss + (eta - bounded).clip(min=0).sum(axis=-1) if eta.max() > 700 else loss


class _Design:
    """Products with a design that is shared, (subject, column), or each problem's own."""

    def __init__(self, values: np.ndarray, n_problems: int) -> None:
        self.values, self.width = values, values.shape[-1]
        # With many problems on one design, all their Hessians are one matrix product.
        self.pairs = None
        if values.ndim == 2 and n_problems > self.width:
            self.rows, self.columns = np.triu_indices(self.width)
            self.pairs = values[:, self.rows] * values[:, self.columns]

    def times(self, coef: np.ndarray) -> np.ndarray:
        if self.values.ndim == 2:
            return coef @ self.values.T
        return (self.values @ coef[..., None])[..., 0]

    def score(self, residual: np.ndarray) -> np.ndarray:
        if self.values.ndim == 2:
            return residual @ self.values
        return (residual[:, None] @ self.values)[:, 0]

    def hessian(self, weights: np.ndarray) -> np.ndarray:
        if self.pairs is None:
            return (self.values.mT * weights[:, None]) @ self.values
        hessian = np.empty((len(weights), self.width, self.width))
        upper = weights @ self.pairs
        hessian[:, self.rows, self.columns] = hessian[:, self.columns, self.rows] = upper
        return hessian


def fit_logistic(
    design: np.ndarray,
    target: np.ndarray,
    start: np.ndarray,
    *,
    penalty: float | np.ndarray = TINY_PENALTY,
    offset: float | np.ndarray = 0.0,
    tolerance: float = 1e-9,
) -> Fits:
    """Minimise cross-entropy plus half of `penalty` times each squared coefficient.

    Parameters
    ----------
    design : array of shape (subjects, columns) or (problems, subjects, columns)
    target : array of shape (subjects,) or (problems, subjects)
    start : array of shape (problems, columns)
    tolerance : float
        Stop once a step promises less than this many nats a subject.
    """
    coef, products = start.astype(float), _Design(design, len(start))
    diagonal = np.arange(products.width)

    def evaluate(coef: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        eta = products.times(coef) + offset
        risk, loss = _risk_and_loss(eta, target)
        return eta, risk, loss, loss + 0.5 * (penalty * coef**2).sum(axis=1)

    eta, risk, loss, objective = evaluate(coef)
    for _ in range(100):
        gradient = products.score(target - risk) - penalty * coef
        hessian = products.hessian(risk * (1 - risk))
        hessian[:, diagonal, diagonal] += penalty + 1e-13 * hessian[:, diagonal, diagonal] + 1e-12
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        promised = np.vecdot(step, gradient).max()
        for _ in range(60):
            eta, risk, loss, reached = evaluate(coef + step)
            if not (worse := ~(reached <= objective + 1e-11 * eta.shape[1])).any():
                break
            step[worse] /= 2
        coef, objective = coef + step, reached
        if promised < tolerance * eta.shape[1]:
            break
    return Fits(coef, eta, loss)
