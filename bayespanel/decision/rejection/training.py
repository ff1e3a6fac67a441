"""Minimising a method's loss over linear scores, for full labels or positive-unlabelled ones."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from .methods import Method

_FLAT = 1e-2  # keeps the preconditioner from stretching directions that the data barely span


class Supervision(NamedTuple):
    """The risk is loss(`labels`) + max(0, loss(`remainder`)); both are (class, subject)."""

    labels: np.ndarray
    remainder: np.ndarray | None

    @classmethod
    def of(
        cls, codes: np.ndarray, n_classes: int, positive: int, prior: float | None
    ) -> "Supervision":
        member = codes == np.arange(n_classes)[:, None]
        if prior is None:
            return cls(member / len(codes), None)
        # The unlabelled stand for everyone. Their loss as negatives, less the part due to the
        # positives among them, is the negatives' loss, which cannot be below 0
        # (Kiryo and others 2017).
        shares = member / member.sum(axis=1, keepdims=True)
        labels, remainder = np.zeros((2, *member.shape))
        labels[positive] = prior * shares[positive]
        remainder[1 - positive] = shares[1 - positive] - labels[positive]
        return cls(labels, remainder)

    def loss(self, method: Method, scores: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = method.loss(scores, self.labels)
        if self.remainder is not None and (rest := method.loss(scores, self.remainder))[0] > 0:
            return value + rest[0], gradient + rest[1]
        return value, gradient

    def zero_one_c(self, answers: np.ndarray, rejected: np.ndarray, cost: float) -> float:
        losses = np.where(rejected, cost, answers != np.arange(len(self.labels))[:, None])
        rest = 0.0 if self.remainder is None else max(np.vdot(self.remainder, losses), 0)
        return float(np.vdot(self.labels, losses) + rest)


class LinearScores:
    """A design on its principal axes, where a ridge is unchanged and steps scale axis by axis."""

    def __init__(self, design: np.ndarray) -> None:
        n, p = design.shape
        variances, vectors = np.linalg.eigh(
            (design.T @ design if p <= n else design @ design.T) / n
        )
        kept = variances > 1e-10
        self.variances = variances[kept]
        self.axes = (
            vectors[:, kept]
            if p <= n
            else design.T @ vectors[:, kept] / np.sqrt(n * self.variances)
        )
        self.rotated = np.vstack([np.ones(n), self.axes.T @ design.T])

    def fit(
        self, method: Method, supervision: Supervision, penalty: float, start: np.ndarray | None
    ) -> np.ndarray:
        """The weights, (output, 1 + axis), that minimise mean loss + penalty |w|² / 2."""
        ridge = np.append(0, np.full(len(self.variances), penalty))
        scale = (0.05 * (np.append(1, self.variances) + _FLAT) + ridge) ** -0.5

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            weights = flat.reshape(method.n_outputs, -1) * scale
            value, gradient = supervision.loss(method, weights @ self.rotated)
            pull = ridge * weights
            return value + np.vdot(pull, weights) / 2, (
                (gradient @ self.rotated.T + pull) * scale
            ).ravel()

        first = np.zeros((method.n_outputs, len(scale))) if start is None else start / scale
        options = {"maxiter": 300, "ftol": 1e-7, "gtol": 1e-4}
        found = minimize(objective, first.ravel(), jac=True, method="L-BFGS-B", options=options)
        return found.x.reshape(first.shape) * scale

    def coefficients(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return weights[:, 0], weights[:, 1:] @ self.axes.T
