"""`evaluate`: the worth of anyone's probabilities, given as plain numbers."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logit

from ..base.messages import listed
from ..data.frames import require_aligned, row_index
from ..outcomes.reading import designed, read_outcome
from .evaluation import Evaluation
from .judged import Kind
from .predictions import Predictions


def _per_row(values: ArrayLike, n_rows: int, name: str, *, probability: bool) -> np.ndarray:
    array = np.asarray(values, dtype=float)
    if array.shape != (n_rows,) and not (array.ndim == 0 and name == "training_prevalence"):
        raise ValueError(
            f"{name} must hold one number for each of {n_rows} rows, not {array.shape}."
        )
    valid = (array > 0) & (array < 1) if probability else np.isfinite(array)
    if not valid.all():
        rule = "lie strictly between 0 and 1" if probability else "be finite"
        where = f" at positions {listed(np.flatnonzero(~valid))}" if array.ndim else ""
        advice = " If risks have rounded to 0 or 1, give log_odds instead." * (name == "risk")
        raise ValueError(f"{name} must {rule}, but does not{where}.{advice}")
    return np.broadcast_to(logit(array) if probability else array, (1, n_rows))


def given_log_odds(y: Any, risk: ArrayLike | None, log_odds: ArrayLike | None) -> np.ndarray:
    if (risk is None) == (log_odds is None):
        raise ValueError("Give either risk or log_odds.")
    given: Any = log_odds if risk is None else risk
    name = "log_odds" if risk is None else "risk"
    require_aligned(y, given, name)
    return _per_row(given, len(y), name, probability=risk is not None)


def evaluate(
    y: ArrayLike,
    risk: ArrayLike | None = None,
    *,
    training_prevalence: ArrayLike,
    case: Any = None,
    log_odds: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    matched_sets: ArrayLike | None = None,
    sampling_weights: ArrayLike | None = None,
    kind: Kind = "external",
    prevalence: float | None = None,
    confidence: float = 0.95,
) -> Evaluation:
    """Evaluate anyone's predicted probabilities. Nothing is flipped, clipped or recalibrated.

    Parameters
    ----------
    y : array of shape (subjects,), or TimeToEvent
        Each row's outcome.
    risk : array of shape (subjects,), optional
        Each subject's probability of being a case. Or give `log_odds`, which keeps the extremes.
    training_prevalence : float or array of shape (subjects,)
        The share of cases among those the model was trained on. Evidence is measured from it.
    case : label, optional
        Needed unless the labels are 0/1 or booleans.
    log_odds : array of shape (subjects,), optional
        In the place of `risk`. It keeps the extremes, which risks round to 0 or 1.
    groups : array of shape (subjects,), optional
        Who each row came from. A subject's rows then count as one observation.
    matched_sets : array of shape (subjects,), optional
        Each row's set of one case and its controls.
    sampling_weights : array of shape (subjects,), optional
        One over each row's chance of having been sampled.
    kind : {"external", "cross-validated", "apparent"}, default="external"
        How the predictions were made; it labels the result.
    prevalence : float, optional
        The prevalence in the population where the test will be used.
    confidence : float, default=0.95
        The level of the intervals.

    Returns
    -------
    Evaluation
        It prints each measure with its interval.

    Examples
    --------
    >>> import bayespanel as bp
    >>> bp.evaluate([1, 1, 0, 0], [0.8, 0.4, 0.5, 0.2], training_prevalence=0.5).c_statistic
    0.75
    """
    design = {"matched_sets": matched_sets, "sampling_weights": sampling_weights}
    design = {name: values for name, values in design.items() if values is not None}
    for name, values in design.items():
        require_aligned(y, values, name)
    columns = {name: pd.Series(np.asarray(values), name=name) for name, values in design.items()}
    outcome = designed(read_outcome(y, case, groups), **columns)
    n_rows = len(outcome.is_case)
    if kind not in ("apparent", "cross-validated", "external"):
        raise ValueError(f'kind takes "apparent", "cross-validated" or "external", not {kind!r}.')
    data = Predictions(
        outcome,
        given_log_odds(y, risk, log_odds),
        _per_row(training_prevalence, n_rows, "training_prevalence", probability=True),
        row_index(y, n_rows),
    )
    return Evaluation(data, kind, prevalence, confidence)
