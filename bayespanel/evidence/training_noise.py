"""How much the luck of the training sets adds to the variance of a cross-validated measure.

Each subject trains the models that score the other folds, so the folds' errors are correlated.
That covariance grows with the part of the scores that is noise, which a jackknife over the folds'
models, applied to the same few rows, measures. For a linear smoother it could at most double the
variance. Shrinkage and selection amplify a lucky sample, and so can do more.
"""

import numpy as np

from ..base.result import Estimate
from ..outcomes.outcome import Outcome

_MOST_PROBES = 100  # of each class
_FURTHER = 1.2
# The measures that improve with every subject learnt from, and the direction in which they do.
IMPROVING = {
    "lambda_bits": 1,
    "log_likelihood_bits": 1,
    "log_likelihood_gain_bits": 1,
    "calibration_slope": 1,
    "brier_score": -1,
    "r_squared": 1,
    "rmse": -1,
}
_MOST_NOISE = 3.0  # the jackknife overstates what is not smooth, such as a change of marker


def probe_rows(outcome: Outcome) -> np.ndarray:
    """The rows that every fold's model also scores."""
    by_class = (np.flatnonzero(outcome.strata == side) for side in (True, False))
    return np.sort(np.concatenate([rows[:: -(-len(rows) // _MOST_PROBES)] for rows in by_class]))


def training_noise(probes: np.ndarray | None, outcome: Outcome, repeats: int) -> float:
    """As a share of the scores' variance within classes. `probes` is (fold, row)."""
    if probes is None:
        return 0.0
    if not np.isfinite(probes).all():  # the models are certain of their own training subjects
        return _MOST_NOISE
    sides = outcome.sides[probe_rows(outcome)]
    by_class = [probes[:, sides == side] for side in np.unique(sides)[::-1]]
    centred = np.hstack([scores - scores.mean(axis=1, keepdims=True) for scores in by_class])
    jackknife = (len(probes) / repeats - 1) * centred.var(axis=0).mean()
    return float(min(jackknife / max(centred.var(), 1e-12), _MOST_NOISE))


def stretched(estimate: Estimate, direction: float) -> Estimate:
    """With one side longer: a fold's model learns from fewer subjects than the final one does."""
    value, lower, upper = estimate
    if direction > 0:
        upper = value + _FURTHER * (upper - value)
    elif direction < 0:
        lower = value - _FURTHER * (value - lower)
    return Estimate(value, lower, upper)
