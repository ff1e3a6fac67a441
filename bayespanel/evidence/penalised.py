"""Lasso and ridge regression along a path of penalties, with covariates left free."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import lasso_path

from ..outcomes.likelihood import Likelihood
from ..outcomes.newton import newton_fit

# The normal prior that keeps a covariate finite when one of its levels holds a single class.
FREE_PENALTY = 1e-2


class Penalised(NamedTuple):
    """Penalties are per subject. Coefficients come with those of the free columns first."""

    likelihood: Likelihood
    free: np.ndarray
    markers: np.ndarray
    response: np.ndarray
    weight: np.ndarray

    def _fit(self, design: np.ndarray, start: np.ndarray, **options: Any) -> np.ndarray:
        arguments = self.likelihood, design, self.response, self.weight, start[None]
        return newton_fit(*arguments, **options).coef[0]

    def _null_fit(self) -> np.ndarray:
        return self._fit(self.free, np.zeros(self.free.shape[1]), penalty=FREE_PENALTY)

    def lasso_penalties(self, count: int, smallest: float) -> np.ndarray:
        """From the penalty at which a marker first enters to a share of it."""
        near = self.likelihood.expand(self.response, self.free @ self._null_fit(), self.weight)
        largest = max(np.abs(near.score @ self.markers).max(initial=0) / self.weight.sum(), 1e-12)
        return largest * np.geomspace(1, smallest, count)

    def lasso(self, penalties: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the coefficients that minimise mean loss + penalty * sum |beta|.

        Each Newton step is a weighted lasso on the markers in or near the model, with the free
        columns projected out.
        """
        likelihood, free, markers, response, weight = self
        n, fixed, coef = weight.sum(), self._null_fit(), np.zeros(markers.shape[1])
        eta = free @ fixed
        for penalty in penalties:
            for _ in range(50):
                mean = likelihood.mean(eta)
                residual, curvature = response - mean, likelihood.variance(mean).clip(min=1e-4)
                pull = np.abs((residual * weight) @ markers)
                near = np.flatnonzero((coef != 0) | (pull > 0.9 * n * penalty))
                root = np.sqrt(curvature * weight)[:, None]
                working = root * np.column_stack([eta + residual / curvature, markers[:, near]])
                weighted = root * free
                gram = weighted.T @ weighted + FREE_PENALTY * np.eye(len(fixed))
                explained = np.linalg.solve(gram, weighted.T @ working)
                # The extra rows carry the free columns' own penalty into the lasso.
                rest = np.vstack([working - weighted @ explained, FREE_PENALTY**0.5 * explained])
                if len(near):
                    coef[near] = lasso_path(
                        np.asfortranarray(rest[:, 1:]),
                        np.ascontiguousarray(rest[:, 0]),
                        alphas=np.array([penalty * n / len(rest)]),
                        coef_init=coef[near],
                        precompute=False,
                        check_input=False,
                        tol=1e-6,
                        max_iter=100_000,
                    )[1][:, 0]
                fixed = explained[:, 0] - explained[:, 1:] @ coef[near]
                eta, before = free @ fixed + markers[:, near] @ coef[near], eta
                if (curvature * weight) @ (eta - before) ** 2 < 1e-7 * n:
                    break
            yield np.concatenate([fixed, coef])

    def ridge(self, penalties: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the coefficients that minimise mean loss + penalty * sum beta² / 2."""
        # Ridge is unchanged by rotation, so at most one column a subject is needed.
        left, sizes, right = np.linalg.svd(self.markers, full_matrices=False)
        design, n_free = np.column_stack([self.free, left * sizes]), self.free.shape[1]
        coef, is_free = np.zeros(design.shape[1]), np.arange(design.shape[1]) < n_free
        for penalty in penalties:
            by_column = np.where(is_free, FREE_PENALTY, penalty * self.weight.sum())
            coef = self._fit(design, coef, penalty=by_column, tolerance=1e-7)
            yield np.concatenate([coef[:n_free], coef[n_free:] @ right])
