"""Newton's method for many small regressions at once, under any likelihood.

Calibration, projection and the ridge comparator all rest on it.
"""

from typing import NamedTuple

import numpy as np

from .likelihood import Expansion, Likelihood

# Enough to make duplicate columns solvable; too little to move a coefficient that the data fix.
TINY_PENALTY = 1e-7


class Fits(NamedTuple):
    coef: np.ndarray  # (problem, column)
    eta: np.ndarray  # (problem, subject)
    loss: np.ndarray  # (problem,) minus the weighted log-likelihood, in nats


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


def newton_fit(
    likelihood: Likelihood,
    design: np.ndarray,
    response: np.ndarray,
    weight: np.ndarray,
    start: np.ndarray,
    *,
    penalty: float | np.ndarray = TINY_PENALTY,
    offset: float | np.ndarray = 0.0,
    tolerance: float = 1e-9,
) -> Fits:
    """Minimise the loss plus half of `penalty` times each squared coefficient.

    Parameters
    ----------
    design : array of shape (subjects, columns) or (problems, subjects, columns)
    response : array of shape (subjects,) or (problems, subjects)
    weight : array of shape (subjects,)
    start : array of shape (problems, columns)
    tolerance : float
        Stop once a step promises less than this many nats a subject.
    """
    coef, products = start.astype(float), _Design(design, len(start))
    diagonal, subjects = np.arange(products.width), weight.sum()

    def evaluate(coef: np.ndarray) -> tuple[np.ndarray, Expansion, np.ndarray]:
        eta = products.times(coef) + offset
        near = likelihood.expand(response, eta, weight)
        return eta, near, near.loss + 0.5 * (penalty * coef**2).sum(axis=1)

    eta, near, objective = evaluate(coef)
    for _ in range(100):
        gradient = products.score(near.score) - penalty * coef
        hessian = products.hessian(near.curvature)
        hessian[:, diagonal, diagonal] += penalty + 1e-13 * hessian[:, diagonal, diagonal] + 1e-12
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        promised = np.vecdot(step, gradient).max()
        for _ in range(60):
            eta, near, reached = evaluate(coef + step)
            if not (worse := ~(reached <= objective + 1e-11 * subjects)).any():
                break
            step[worse] /= 2
        coef, objective = coef + step, reached
        if promised < tolerance * subjects:
            break
    return Fits(coef, eta, near.loss)
