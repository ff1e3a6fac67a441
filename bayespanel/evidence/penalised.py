"""Lasso and ridge logistic regression along a path of penalties, with covariates left free."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit
from sklearn.linear_model import lasso_path

from .logistic import fit_logistic

# The normal prior that keeps a covariate finite when one of its levels holds a single class.
FREE_PENALTY = 1e-2


def _null_fit(free: np.ndarray, target: np.ndarray) -> np.ndarray:
    return fit_logistic(free, target, np.zeros((1, free.shape[1])), penalty=FREE_PENALTY).coef[0]


def lasso_penalties(
    free: np.ndarray, markers: np.ndarray, target: np.ndarray, count: int, smallest: float
) -> np.ndarray:
    """Penalties per subject, from the one at which a marker first enters to a share of it."""
    residual = target - expit(free @ _null_fit(free, target))
    largest = max(np.abs(residual @ markers).max(initial=0) / len(target), 1e-12)
    return largest * np.geomspace(1, smallest, count)


def lasso_fits(
    free: np.ndarray, markers: np.ndarray, target: np.ndarray, penalties: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield the coefficients, free columns first, that minimise mean loss + penalty * sum |beta|.

    Each Newton step is a weighted lasso on the markers in or near the model, with the free
    columns projected out.
    """
    n, fixed, coef = len(target), _null_fit(free, target), np.zeros(markers.shape[1])
    eta = free @ fixed
    for penalty in penalties:
        for _ in range(50):
            risk = expit(eta)
            near = np.flatnonzero(
                (coef != 0) | (np.abs((target - risk) @ markers) > 0.9 * n * penalty)
            )
            root = np.sqrt((risk * (1 - risk)).clip(min=1e-4))
            working = root[:, None] * np.column_stack(
                [eta + (target - risk) / root**2, markers[:, near]]
            )
            weighted = root[:, None] * free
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
            if np.mean((root * (eta - before)) ** 2) < 1e-7:
                break
        yield np.concatenate([fixed, coef])


def ridge_fits(
    free: np.ndarray, markers: np.ndarray, target: np.ndarray, penalties: np.ndarray
) -> Iterator[np.ndarray]:
    """Yield the coefficients that minimise mean loss + penalty * sum beta² / 2."""
    # Ridge is unchanged by rotation, so at most one column a subject is needed.
    left, sizes, right = np.linalg.svd(markers, full_matrices=False)
    design, n_free = np.column_stack([free, left * sizes]), free.shape[1]
    coef = np.zeros((1, design.shape[1]))
    for penalty in penalties:
        by_column = np.where(
            np.arange(design.shape[1]) < n_free, FREE_PENALTY, penalty * len(target)
        )
        coef = fit_logistic(design, target, coef, penalty=by_column, tolerance=1e-7).coef
        yield np.concatenate([coef[0, :n_free], coef[0, n_free:] @ right])
