"""How much the luck of the training sets adds to the variance of a cross-validated measure.

Each subject trains the models that score the other folds, so the folds' errors are correlated.
That covariance is at most the part of the usual variance that comes from noise in the scores.
The jackknife over the folds' models, applied to the same few rows, measures that part.
"""

import numpy as np

from ..outcomes.binary import BinaryOutcome

_MOST_PROBES = 100  # of each class


def probe_rows(outcome: BinaryOutcome) -> np.ndarray:
    """The rows that every fold's model also scores."""
    by_class = (np.flatnonzero(outcome.is_case == side) for side in (True, False))
    return np.sort(np.concatenate([rows[:: -(-len(rows) // _MOST_PROBES)] for rows in by_class]))


def training_noise(probes: np.ndarray | None, outcome: BinaryOutcome, repeats: int) -> float:
    """The share, from 0 to 1, of the scores' variance within classes. `probes` is (fold, row)."""
    if probes is None:
        return 0.0
    if not np.isfinite(probes).all():  # the models are certain of their own training subjects
        return 1.0
    is_case = outcome.is_case[probe_rows(outcome)]
    by_class = (probes[:, is_case], probes[:, ~is_case])
    centred = np.hstack([scores - scores.mean(axis=1, keepdims=True) for scores in by_class])
    jackknife = (len(probes) / repeats - 1) * centred.var(axis=0).mean()
    return float(min(jackknife / max(centred.var(), 1e-12), 1))
