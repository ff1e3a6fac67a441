"""A tall table's digest: one made-up row for each column, with nearly the same likelihood.

The rows have normal errors, so every move runs on them as it is. An iteration on the digest is only
a proposal, which one pass over the real table accepts or rejects.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from .likelihood import likelihood_of
from .state import GAUSSIAN_CODE, Data, Extras, Scratch, State, isolated, isolated_zeros, padded

MOST_COLUMNS = 6000  # the Gram matrix grows as their square
_CELLS = 2**22  # weighted at a time


def _gram(columns: np.ndarray, weight: np.ndarray) -> np.ndarray:
    total, root = np.zeros((len(columns),) * 2, order="F"), np.sqrt(weight).astype(np.float32)
    height = _CELLS // len(columns)
    for start in range(0, len(root), height):
        block = columns[:, start : start + height] * root[start : start + height]
        total += block @ block.T
    return total


def digest_of(data: Data, coefs: np.ndarray, offsets: np.ndarray) -> Data:
    """Each row's score and curvature are averaged over some draws, each with its offsets."""
    near = likelihood_of(data).expand(data.outcome, coefs @ data.columns + offsets, data.weight)
    gram = _gram(data.columns, near.curvature.mean(axis=0))
    # A marker and the halves of its bend are collinear, so fewer rows than columns may do.
    upper, order, rank, _ = dpstrf(gram, tol=1e-6 * gram.diagonal().max(), overwrite_a=True)
    upper, order, size = np.triu(upper[:rank]), order - 1, padded(max(rank, 1))
    score = data.columns @ near.score.mean(axis=0).astype(np.float32)
    columns = isolated_zeros(len(order) * size, np.float32).reshape(-1, size)
    columns[order, :rank] = upper.T
    outcome = coefs.mean(axis=0, dtype=float) @ columns
    outcome[:rank] += solve_triangular(upper[:, :rank], score[order[:rank]], trans="T")
    return data._replace(
        likelihood=GAUSSIAN_CODE,
        columns=columns,
        outcome=isolated(outcome.astype(np.float32)),
        weight=isolated(1.0 * (np.arange(size) < rank)),
        offset=isolated_zeros(size),
        is_plain=False,
        n_subjects=rank,
    )


class Shortcut(NamedTuple):
    """What one chain needs to make proposals on a digest."""

    data: Data
    state: State  # the chain's own arrays, but for `eta`
    work: Scratch
    before: State  # what a rejection goes back to

    @classmethod
    def of(cls, digest: Data, state: State, extras: Extras) -> "Shortcut":
        own = state._replace(eta=isolated_zeros(len(digest.outcome)))
        data = digest._replace(noise_precision=extras.noise_precision)
        return cls(data, own, Scratch.for_data(digest), State._make(map(isolated, own)))
