"""Ranking the real labels among labels resampled from a candidate, with common random numbers."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist

MOST_NEIGHBOURS = 50  # keeps memory linear in the number of subjects
LANDMARKS = 200


def _padded(values: np.ndarray, axis: int) -> np.ndarray:
    padding = [(0, -size % 4 if k == axis else 0) for k, size in enumerate(values.shape)]
    values = values.astype(np.float32, order="C", copy=False)
    return np.pad(values, padding) if padding[axis][1] else values


@dataclass(frozen=True, eq=False)
class Resamples:
    """Sample 0 is the real labels, written as uniforms that are below, or above, any risk."""

    uniforms: np.ndarray  # (padded subject, sample)
    wins_tie: np.ndarray  # (sample,) whether it counts as the smaller when it ties with sample 0
    n_subjects: int

    @classmethod
    def draw(cls, is_case: np.ndarray, count: int, rng: np.random.Generator) -> Self:
        uniforms = rng.random((len(is_case) + -len(is_case) % 4, count), np.float32)
        uniforms[: len(is_case), 0] = np.where(is_case, -1, 2)
        order = rng.permutation(count)
        return cls(uniforms, order < order[0], len(is_case))

    @classmethod
    def of_labels(cls, labels: np.ndarray, rng: np.random.Generator) -> Self:
        """Samples that are fixed, (subject, sample), the real one first."""
        order = rng.permutation(labels.shape[1])
        uniforms = _padded(np.where(labels, np.float32(-1), np.float32(2)), 0)
        return cls(uniforms, order < order[0], len(labels))

    def labels(self, risk: np.ndarray) -> np.ndarray:
        return self.uniforms[: self.n_subjects] < risk.astype(np.float32)[:, None]

    def p_values(self, discrepancy: np.ndarray) -> np.ndarray:
        """From (candidate, sample): the share of samples that rank no lower than the real one."""
        real = discrepancy[:, :1]
        below = (discrepancy < real) | ((discrepancy == real) & self.wins_tie)
        return (len(self.wins_tie) - below.sum(axis=1)) / len(self.wins_tie)

    def _norms(self, risks: np.ndarray, features: np.ndarray, whitening: np.ndarray) -> np.ndarray:
        from .kernels import squared_norms

        return squared_norms(self.uniforms, _padded(risks, 1), _padded(features, 1), whitening)

    def score(self, risks: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """The score statistic. `gradient` is (candidate or 1, subject, parameter)."""
        # Orthonormal columns span the same space, and keep float32 sums accurate.
        basis = np.linalg.qr(gradient)[0]
        weights, width = risks * (1 - risks), basis.shape[2]
        if len(basis) == 1:
            pairs = (basis[0, :, :, None] * basis[0, :, None]).reshape(-1, width * width)
            information = (weights @ pairs).reshape(-1, width, width)
        else:
            information = (basis.mT * weights[:, None]) @ basis
        whitening = np.linalg.inv(np.linalg.cholesky(information + 1e-9 * np.eye(width)))
        return self._norms(risks, basis, whitening)

    def kernel(self, risks: np.ndarray, features: np.ndarray) -> np.ndarray:
        """e'Ke for residuals e, where K is `features` times its transpose."""
        return self._norms(risks, features[None], np.eye(features.shape[1])[None])

    def neighbours(self, risks: np.ndarray, nearest: sparse.csr_array) -> np.ndarray:
        """The squared distance between the risks and the neighbours' average label."""
        count, distances = nearest.nnz // self.n_subjects, []
        for risk in risks:
            gaps = (
                nearest @ self.labels(risk).astype(np.float32)
                - (count * risk).astype(np.float32)[:, None]
            )
            distances.append(np.square(gaps).sum(axis=0))
        return np.array(distances)


def _standardised(X: np.ndarray) -> np.ndarray:
    spread = X.std(axis=0)
    return (
        (X - X.mean(axis=0)) / np.where(spread > 0, spread, 1) if X.size else np.zeros((len(X), 1))
    )


def nearest_neighbours(X: np.ndarray, count: int | None) -> sparse.csr_array:
    n = len(X)
    count = min(math.isqrt(n), MOST_NEIGHBOURS) if count is None else count
    if not 1 <= count <= n:
        raise ValueError(f"neighbours must lie between 1 and the number of subjects, {n}.")
    points = _standardised(X)
    found = KDTree(points).query(points, count)[1].ravel()
    return sparse.csr_array(
        (np.ones(n * count, np.float32), found, np.arange(n + 1) * count), (n, n)
    )


def kernel_features(X: np.ndarray) -> np.ndarray:
    """Features whose products approximate a Gaussian kernel of median width (Nyström's method).

    The first rows are the landmarks, so the rows must be in random order.
    """
    points = _standardised(X)
    landmarks = points[:LANDMARKS]
    distances = pdist(landmarks, "sqeuclidean")
    width = np.median(distances[distances > 0]) if distances.any() else 1.0
    similarity = np.exp(-cdist(points, landmarks, "sqeuclidean") / width)
    values, vectors = np.linalg.eigh(similarity[:LANDMARKS])
    kept = values > 1e-4 * values[-1]
    return similarity @ (vectors[:, kept] / np.sqrt(values[kept]))
