"""Ranking markers one at a time, by s-NPC and s-CC (Li, Chen and Tong 2021)."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..data.columns import Columns
from ..data.frames import as_frame
from ..data.splits import ThreeWaySplit
from ..evidence.smoothing import binned, smoothed
from ..features.preprocessor import Preprocessor
from ..fitting.cohort import Cohort
from ..runtime.runner import run_tasks
from ..runtime.seeds import Seed, spawn_seeds
from .held_out import number_to_hold_out, protected_rows, split_three_ways
from .targets import Target, require_target

GRID = 256
CELLS = 2**19  # grid points or values handled at once


def _log_density_ratio(train: np.ndarray, protected: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Kernel estimates of log(other / protected) at `values`. Arrays are (marker, subject)."""
    classes = [train[:, protected], train[:, ~protected]]
    overall = train.std(axis=1) + 1e-12
    widths = [
        1.06 * np.maximum(c.std(axis=1), 0.05 * overall) * c.shape[1] ** -0.2 for c in classes
    ]
    margin = 4 * np.maximum(*widths)
    low = (train.min(axis=1) - margin)[:, None]
    step = (np.ptp(train, axis=1) + 2 * margin)[:, None] / (GRID - 1)
    densities = [
        smoothed(binned((c - low) / step, GRID), width / step[:, 0]) / c.shape[1]
        for c, width in zip(classes, widths, strict=True)
    ]
    ratio = np.log((densities[1] + 1e-10) / (densities[0] + 1e-10))
    position = ((values - low) / step).clip(0, GRID - 1)
    left = np.minimum(position.astype(int), GRID - 2)
    below, above = (np.take_along_axis(ratio, left + shift, axis=1) for shift in (0, 1))
    return below + (position - left) * (above - below)


def _split_errors(
    preprocessor: Preprocessor, cohort: Cohort, target: Target, split: ThreeWaySplit
) -> pd.DataFrame:
    frame = as_frame(cohort.X)
    fitted = clone(preprocessor).fit(frame.iloc[split.train])
    design, member = fitted.design(frame).T, protected_rows(cohort, target)
    position = len(split.cutoff) - 1 - target.allowed_misses(len(split.cutoff))
    prior_log_odds = np.log(member.mean() / (1 - member.mean()))
    errors, batch = [], max(CELLS // max(design.shape[1], GRID), 1)
    for markers in np.array_split(design, -(-len(design) // batch)):
        values = markers[:, np.concatenate([split.cutoff, split.test])]
        scores = _log_density_ratio(markers[:, split.train], member[split.train], values)
        held, tested = np.split(scores, [len(split.cutoff)], axis=1)
        threshold = np.partition(held, position, axis=1)[:, [position]]
        classical = member.mean() * (held > prior_log_odds).mean(axis=1)
        classical += (1 - member.mean()) * (tested <= prior_log_odds).mean(axis=1)
        errors.append(np.column_stack([(tested <= threshold).mean(axis=1), classical]))
    return pd.DataFrame(np.vstack(errors), fitted.terms_.index.rename("marker"), ["s_npc", "s_cc"])


def rank_markers(
    X: Any,
    y: Any,
    *,
    target: Target,
    case: Any = None,
    markers: Columns = None,
    n_splits: int = 11,
    groups: Any = None,
    n_jobs: int | None = None,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """Rank single markers by held-out errors of a kernel density ratio.

    Parameters
    ----------
    X : DataFrame or array of shape (subjects, columns)
        The subjects' values, in their own units.
    y : array of shape (subjects,)
        Each row's label.
    target : Sensitivity or Specificity
        The promise to keep.
    case : label, optional
        The label of a case. 0/1 and booleans need none.
    markers : list of str, optional
        By default every column.
    n_splits : int, default=11
        How many random splits to average over; at least 2.
    groups : array of shape (subjects,), optional
        Who each row came from. A subject's rows stay together, and count as one.
    n_jobs : int, optional
        Fits to run at once; -1 is one a core. It does not change the result.
    random_state : int, Generator or None, default=0
        The seed.

    Returns
    -------
    DataFrame
        The smallest `s_npc` first. That is the error in the other class with `target` kept. `s_cc`
        is the overall error of calling the likelier class, and so depends on the share of cases.
        Each has its `_split_se`.

    Examples
    --------
    >>> import bayespanel as bp
    >>> X, y = bp.datasets.load_breast_cancer()
    >>> X = X[["worst radius", "worst texture", "worst concave points", "mean symmetry"]]
    >>> ranks = bp.rank_markers(X, y, target=bp.Sensitivity(0.9), case="malignant")
    >>> set(ranks.index[:2]) == {"worst radius", "worst concave points"}
    True
    """
    if n_splits < 2:
        raise ValueError("n_splits must be at least 2.")
    cohort = Cohort.of(X, y, groups, case)
    if cohort.outcome.stands_for is not None:
        raise ValueError("rank_markers takes labels, not censored times. Use select_markers.")
    count = number_to_hold_out(cohort, require_target(target))
    tasks = [
        (
            Preprocessor(markers=markers),
            cohort,
            target,
            split_three_ways(cohort, target.protects_cases, count, seed),
        )
        for seed in spawn_seeds(random_state, n_splits)
    ]
    errors = pd.concat(run_tasks(_split_errors, tasks, n_jobs=n_jobs, label="Single markers"))
    by_marker = errors.groupby(level=0, sort=False)
    table = by_marker.mean().join(by_marker.sem().add_suffix("_split_se"))
    return table.sort_values(["s_npc", "s_cc"], kind="stable")
